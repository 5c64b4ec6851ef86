#include "evidence/recorder.hpp"

#include "base/scanner.hpp"
#include "evidence/paths.hpp"

namespace gpuvet {
namespace {

// A message is one of these tags, then the key, the bytes, or "<kind> <code> <message>".
constexpr char k_tag_key = 'k';
constexpr char k_tag_value = 'v';
constexpr char k_tag_error = 'e';

std::string encode_reading(const Reading& reading) {
  if (reading) {
    return k_tag_value + *reading;
  }
  const Error& error = reading.error();
  return fmt::format("{}{} {} {}", k_tag_error, static_cast<int>(error.kind), error.code, error.message);
}

Reading decode_reading(std::string_view message) {
  Scanner scanner(message.substr(1));
  if (message.front() == k_tag_value) {
    return std::string(scanner.rest());
  }
  Error error;
  error.kind = static_cast<Error::Kind>(scanner.decimal<int>().value_or(0));
  scanner.skip(" ");
  error.code = scanner.decimal<int>().value_or(0);
  scanner.skip(" ");
  error.message = scanner.rest();
  return Failure(error);
}

} // namespace

const Reading& Recorder::record(const std::string& key, const std::function<Reading()>& read) {
  if (m_evidence.has(key)) {
    return m_evidence.get(key);
  }
  m_channel.send(k_tag_key + key);
  const Reading& reading = m_evidence.put(key, read());
  m_channel.send(encode_reading(reading));
  return reading;
}

std::string Recorder::file(const std::string& path, std::size_t most) {
  record(path, [&] { return m_device.read(path, most); });
  return m_evidence.text(path);
}

std::string Recorder::link(const std::string& path) {
  record(Evidence::link_key(path), [&] { return m_device.read_link(path); });
  return m_evidence.link_name(path);
}

std::vector<std::string> Recorder::list(const std::string& path) {
  record(Evidence::list_key(path), [&]() -> Reading { return join(TRY(m_root.list(path)), "\n"); });
  return m_evidence.list(path);
}

Result<> gather(const Root& root, Evidence& evidence, Deadline deadline, AfterStall after_stall,
                const std::function<void(Recorder&)>& collect) {
  const auto end = std::chrono::steady_clock::now() + deadline.total;
  const auto work = [&](const Channel& channel) {
    Recorder recorder(root, evidence, channel);
    collect(recorder);
  };
  while (true) {
    std::string pending;
    auto asked = std::chrono::steady_clock::now();
    auto outcome = run_worker(deadline, work, [&](std::string_view message) {
      if (message.front() == k_tag_key) {
        pending = message.substr(1);
        if (after_stall == AfterStall::stop) { // In some guests the clock is an emulated device, and slow.
          asked = std::chrono::steady_clock::now();
        }
      } else {
        evidence.put(std::exchange(pending, {}), decode_reading(message));
      }
    });
    if (after_stall == AfterStall::stop && outcome.is(Error::Kind::timed_out)) {
      const auto waited = std::chrono::ceil<Duration>(end - asked);
      evidence.put(paths::k_stall_wait,
                   fmt::format("{} {}", std::max(waited, Duration{}).count(), deadline.total.count()));
    }
    if (outcome || pending.empty()) {
      return outcome;
    }
    const Error stall = outcome.error().within(pending);
    evidence.put(pending, Failure(stall));
    deadline.total = std::chrono::ceil<Duration>(end - std::chrono::steady_clock::now());
    if (after_stall == AfterStall::stop || deadline.total.count() <= 0) {
      return Failure(stall);
    }
  }
}

} // namespace gpuvet
