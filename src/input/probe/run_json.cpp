#include "input/probe/run_json.hpp"

#include "model/messages/programs.hpp"

#include <algorithm>

namespace gpuvet::probe {
namespace {

constexpr std::array<std::string_view, 10> k_fault_names{
    "client", "unreachable", "tls", "timeout", "http", "stream", "model", "model-choice", "nan", "held-back"};
constexpr std::array k_fit_fields{std::pair{"long_words", &Fit::long_words},
                                  std::pair{"answer_tokens", &Fit::answer_tokens},
                                  std::pair{"max_tokens", &Fit::max_tokens}};

Json fault_json(const std::optional<Fault>& fault) {
  if (!fault) {
    return nullptr;
  }
  return {{"kind", k_fault_names.at(static_cast<std::size_t>(fault->kind))},
          {"detail", fault->detail},
          {"status", nonzero_or_null(fault->status)}};
}

Json reply_json(const Reply& reply) {
  return {{"fault", fault_json(reply.fault)},
          {"text", reply.text},
          {"reasoning", reply.reasoning},
          {"truncated", reply.truncated},
          {"tokens", reply.tokens},
          {"tokens_estimated", reply.tokens_estimated},
          {"first_token_ms", or_null(reply.first_token_ms)},
          {"total_ms", reply.total_ms}};
}

std::uint64_t count_in(const Json& object, std::string_view key, double least = 0, double most = 1e18) {
  return read_field(object, std::string(key),
                    [&](const Json& value) { return amount_of<std::uint64_t>(value, least, most); });
}

double time_in(const Json& object, const char* key) {
  return read_field(object, key, [](const Json& value) { return amount_of<double>(value, 0, 1e12); });
}

std::optional<double> optional_time_in(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(time_in(object, key));
}

Workload workload_from(const Json& object) {
  Workload workload{.prompts = count_in(object, "prompts")};
  for (const WorkloadField& setting : k_settings) {
    workload.*setting.value =
        count_in(object, setting.name, static_cast<double>(setting.least), static_cast<double>(setting.most));
  }
  for (const Json& question : list_in(object, "questions")) {
    workload.questions.push_back(
        {field_in<std::string>(question, "prompt"), field_in<std::string>(question, "expect")});
  }
  return workload;
}

std::optional<Fault> fault_in(const Json& parent, const char* key) {
  if (parent.at(key).is_null()) {
    return std::nullopt;
  }
  const Json& object = object_in(parent, key);
  return Fault{named_in<Fault::Kind>(k_fault_names, object, "kind"), field_in<std::string>(object, "detail"),
               object.at("status").is_null() ? 0 : static_cast<int>(count_in(object, "status", 0, 999))};
}

Reply reply_from(const Json& object) {
  return {.fault = fault_in(object, "fault"),
          .text = field_in<std::string>(object, "text"),
          .reasoning = field_in<std::string>(object, "reasoning"),
          .truncated = field_in<bool>(object, "truncated"),
          .tokens = count_in(object, "tokens"),
          .tokens_estimated = field_in<bool>(object, "tokens_estimated"),
          .first_token_ms = optional_time_in(object, "first_token_ms"),
          .total_ms = time_in(object, "total_ms")};
}

Json fit_json(const Fit& fit) {
  Json object = {{"completions", fit.completions}};
  for (const auto& [name, field] : k_fit_fields) {
    object[name] = or_null(fit.*field);
  }
  return object;
}

Fit fit_from(const Json& object) {
  Fit fit{.completions = field_in<bool>(object, "completions")};
  for (const auto& [name, field] : k_fit_fields) {
    fit.*field = object.at(name).is_null() ? std::nullopt : std::optional(count_in(object, name));
  }
  return fit;
}

messages::Sighting sighting_from(const Json& object) {
  const messages::Message* row = messages::find_message(field_in<std::string>(object, "id"));
  if (row == nullptr) {
    reject_field("id", "no message has it");
  }
  return {.row = row,
          .device = pci::parse_address(text_in(object, "device")),
          .count = count_in(object, "count"),
          .line = field_in<std::string>(object, "line"),
          .known_words = field_in<std::string>(object, "known_words")};
}

Launch launch_from(const Json& object) {
  Launch launch{.killed = field_in<bool>(object, "killed"),
                .survivors = field_in<std::vector<std::string>>(object, "survivors"),
                .still_answers = field_in<bool>(object, "still_answers"),
                .p2p_off = field_in<bool>(object, "p2p_off"),
                .last_lines = field_in<std::vector<std::string>>(object, "last_lines")};
  if (!object.at("exit_status").is_null()) {
    launch.exit_status = static_cast<int>(count_in(object, "exit_status", 0, 255));
  }
  launch.messages.list = list_of(list_in(object, "messages"), sighting_from);
  return launch;
}

// Earlier documents of this version lack some fields.
bool has_later_field(const Json& document, const char* key) {
  return document.contains(key) && !document.at(key).is_null();
}

Run run_from(const Json& document) {
  Run run{.url = field_in<std::string>(document, "url"),
          .started = field_in<std::string>(document, "started"),
          .model = text_in(document, "model")};
  run.workload = workload_from(object_in(document, "workload"));
  for (const auto& [name, field] : k_deployment_fields) {
    run.deployment.*field = text_in(object_in(document, "deployment"), name);
  }
  run.obstacle = fault_in(document, "obstacle");
  run.ready_seconds = optional_time_in(document, "ready_seconds");
  for (const Json& answer : list_in(document, "answers")) {
    run.answers.push_back({field_in<std::string>(answer, "name"), field_in<std::string>(answer, "expect"),
                           reply_from(object_in(answer, "reply"))});
  }
  for (const Json& round : list_in(document, "rounds")) {
    Round& added = run.rounds.emplace_back(Round{.seconds = time_in(round, "seconds")});
    std::ranges::transform(list_in(round, "replies"), std::back_inserter(added.replies), reply_from);
    if (added.seconds == 0 || added.replies.empty()) {
      reject_field("rounds", "each takes some time, and has replies");
    }
  }
  if (!run.rounds.empty() && run.answers.empty()) {
    reject_field("answers", "a run that was timed has some");
  }
  if (has_later_field(document, "fit")) {
    run.fit = fit_from(object_in(document, "fit"));
  }
  if (has_later_field(document, "launch")) {
    run.launch = launch_from(object_in(document, "launch"));
  }
  if (has_later_field(document, "control")) {
    run.control = std::make_shared<Run>(run_from(object_in(document, "control")));
  }
  return run;
}

} // namespace

Json launch_json(const Launch& launch) {
  const auto sighting_json = [](const messages::Sighting& sighting) {
    return Json{{"id", sighting.row->id},
                {"device", sighting.device ? Json(sighting.device->str()) : Json()},
                {"count", sighting.count},
                {"line", sighting.line},
                {"known_words", sighting.known_words}};
  };
  return {{"exit_status", or_null(launch.exit_status)},
          {"killed", launch.killed},
          {"survivors", launch.survivors},
          {"still_answers", launch.still_answers},
          {"p2p_off", launch.p2p_off},
          {"messages", list_of(launch.messages.list, sighting_json)},
          {"last_lines", launch.last_lines}};
}

Result<Launch> parse_launch(std::string_view text) {
  const Json object = TRY(parse_json(text));
  return read_fields([&] { return launch_from(object); });
}

Json run_json(const Run& run) {
  Json workload = {{"prompts", run.workload.prompts}};
  for (const WorkloadField& setting : k_settings) {
    workload[std::string(setting.name)] = run.workload.*setting.value;
  }
  workload["questions"] = Json::array();
  for (const Question& question : run.workload.questions) {
    workload["questions"].push_back({{"prompt", question.prompt}, {"expect", question.expect}});
  }
  Json deployment;
  for (const auto& [name, field] : k_deployment_fields) {
    deployment[name] = or_null(run.deployment.*field);
  }
  Json answers = Json::array();
  for (const Answer& answer : run.answers) {
    answers.push_back(
        {{"name", answer.name}, {"expect", answer.expect}, {"reply", reply_json(answer.reply)}});
  }
  Json rounds = Json::array();
  for (const Round& round : run.rounds) {
    Json replies = Json::array();
    for (const Reply& reply : round.replies) {
      replies.push_back(reply_json(reply));
    }
    rounds.push_back({{"seconds", round.seconds}, {"replies", std::move(replies)}});
  }
  return {{"schema", "gpuvet.probe/1"},
          {"url", run.url},
          {"started", run.started},
          {"model", or_null(run.model)},
          {"deployment", deployment},
          {"workload", workload},
          {"obstacle", fault_json(run.obstacle)},
          {"ready_seconds", or_null(run.ready_seconds)},
          {"answers", std::move(answers)},
          {"rounds", std::move(rounds)},
          {"fit", fit_json(run.fit)},
          {"launch", run.launch ? launch_json(*run.launch) : Json()},
          {"control", run.control ? run_json(*run.control) : Json()}};
}

Result<Run> parse_run(std::string_view text) {
  const Json document = TRY(parse_document(text, "probe", 1));
  return read_fields([&] { return run_from(document); });
}

} // namespace gpuvet::probe
