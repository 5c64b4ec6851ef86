#include "input/probe/attached_runs.hpp"

#include "base/clean_text.hpp"
#include "base/limits.hpp"
#include "input/probe/run_json.hpp"

namespace gpuvet::probe {
namespace {

struct AttachedRuns : TextReader {
  // A damaged run must not make the rest of its bundle unreadable.
  Result<> read_attachments(const std::map<std::string, std::string>& by_name) override {
    for (const auto& [name, content] : by_name) {
      if (const auto text = saved_run_in(content)) {
        auto run = parse_run(*text);
        found.probes[name] = run ? std::make_shared<Run>(std::move(*run)) : nullptr;
      }
    }
    return {};
  }
  Result<> add_to(Node& node) override {
    node.measurements.probes = std::move(found.probes);
    return {};
  }
  Measurements found;
};

} // namespace

std::optional<std::string> saved_run_in(std::string_view bytes) {
  const auto text =
      bytes.size() <= limits::k_probe_run_size ? clean_text(std::string(bytes)).value_or("") : "";
  // A report of `check` may hold such a document too.
  if (!contains(text, "\"gpuvet.probe/") || contains(text, "\"gpuvet.report")) {
    return std::nullopt;
  }
  return clean_document(text).value_or(text);
}

std::unique_ptr<TextReader> attached_runs_reader() {
  return std::make_unique<AttachedRuns>();
}

} // namespace gpuvet::probe
