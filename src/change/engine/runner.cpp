#include "change/engine/runner.hpp"

#include "base/worker.hpp"
#include "change/engine/lock.hpp"

namespace gpuvet::change {
namespace {

std::string encode_answer(const Result<Json>& answer) {
  return to_text(answer ? Json{{"value", *answer}}
                        : Json{{"kind", static_cast<int>(answer.error().kind)},
                               {"message", answer.error().message},
                               {"code", answer.error().code}});
}

Result<Json> decode_answer(std::string_view message) {
  const Json answer = TRY(parse_json(message));
  if (answer.contains("value")) {
    return answer.at("value");
  }
  return Failure(Error{static_cast<Error::Kind>(field_in<int>(answer, "kind")),
                       field_in<std::string>(answer, "message"), field_in<int>(answer, "code")});
}

Result<Json> read_step(const Machine& machine, const Step& step) {
  return find_step_kind(step.kind)->read(machine, step);
}

// The answer is whether the write is pending.
Result<Json> write_step(const Machine& machine, const Step& step) {
  WriterLock(WriterLock::path_in(machine.root())).hold_until_exit();
  if (TRY(find_step_kind(step.kind)->write(machine, step)) == Written::pending) {
    return Json(true);
  }
  const Json present = TRY(read_step(machine, step).within("reading back"));
  if (!satisfies(step, present, step.after)) {
    return failure(Error::Kind::failed, "the write reported success, but it reads back as {}",
                   show_value(step, present));
  }
  return Json(false);
}

Result<Json> rehearse_step(const Machine& machine, const Step& step) {
  WriterLock(WriterLock::path_in(machine.root())).hold_until_exit();
  TRY(find_step_kind(step.kind)->rehearse(machine, step));
  return Json();
}

} // namespace

std::vector<Result<Json>> Runner::in_worker(std::span<const Step> steps, Duration limit,
                                            const Task& task) const {
  std::vector<Result<Json>> answers;
  const auto work = [&](const Channel& channel) {
    const Machine machine(m_root, WriterLock::path_in(m_root));
    for (const Step& step : steps) {
      // A step from a journal that somebody edited can lack a field.
      const auto answer = read_fields([&] { return encode_answer(task(machine, step)); });
      channel.send(answer ? *answer : encode_answer(Failure(answer.error())));
    }
  };
  const auto outcome =
      run_worker({limit * static_cast<int>(steps.size()), limit}, work,
                 [&](std::string_view message) { answers.push_back(decode_answer(message)); });
  while (answers.size() < steps.size()) {
    answers.emplace_back(
        Failure(outcome ? Error{Error::Kind::failed, "the worker gave no answer"} : outcome.error()));
  }
  return answers;
}

Result<Json> Runner::read(const Step& step) const {
  return in_worker({&step, 1}, m_read_limit, read_step).front();
}

std::vector<Result<Json>> Runner::read_all(const Steps& steps) const {
  return steps.empty() ? std::vector<Result<Json>>{} : in_worker(steps, m_read_limit, read_step);
}

Result<Written> Runner::write(const Step& step) const {
  const Duration limit = m_write_limit * find_step_kind(step.kind)->patience;
  return TRY(in_worker({&step, 1}, limit, write_step).front()).get<bool>() ? Written::pending : Written::done;
}

Result<> Runner::rehearse(const Step& step) const {
  if (!step.awaited && find_step_kind(step.kind)->rehearse != nullptr) {
    TRY(in_worker({&step, 1}, m_write_limit, rehearse_step).front());
  }
  return {};
}

} // namespace gpuvet::change
