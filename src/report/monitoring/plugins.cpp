#include "gates/check.hpp"
#include "report/monitoring/monitoring.hpp"
#include "report/text/terminal.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::size_t k_npd_bytes = 80;
// NRPE 2 carries 1 kB, which the first line and its data must fit. Nagios itself reads 4 kB.
constexpr std::size_t k_nagios_line_bytes = 800;
constexpr std::size_t k_nagios_bytes = 4096;

// With --strict a warning counts as a failure, and so outranks what is unknown.
const Finding* deciding_finding(const Verdict& verdict, bool strict) {
  const Findings& findings = verdict.findings();
  const auto warning = std::ranges::find(findings, Severity::warn, &Finding::severity);
  if (strict && verdict.status() != Status::fail && warning != findings.end()) {
    return &*warning;
  }
  return findings.empty() || findings.front().severity == Severity::info ? nullptr : &findings.front();
}

std::string simulation_mark(const Node& node) {
  return node.simulated ? "SIMULATED " : "";
}

// "gpu0,gpu1,+6 ", or nothing.
std::string leading_devices(const Node& node, const Finding& finding, std::size_t most_named) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(finding.subjects.size(), most_named); ++i) {
    names.push_back(node.short_name(finding.subjects[i]));
  }
  const auto others = finding.subjects.size() - names.size();
  return names.empty() ? "" : join(names, ",") + (others == 0 ? " " : fmt::format(",+{} ", others));
}

// A drain reason is read in a narrow column, so the device and the cause come first. Alerts match the id,
// so that is never what is cut.
std::string drain_reason(const Node& node, const Finding& finding) {
  if (finding.brief.empty()) {
    return fmt::format("{}{}: {}", leading_devices(node, finding, 2), finding.id, finding.summary);
  }
  const auto id = fmt::format(" ({})", finding.id);
  const std::size_t room = k_npd_bytes - 1 - simulation_mark(node).size() - id.size();
  const bool has_room = leading_devices(node, finding, 2).size() + finding.brief.size() <= room;
  return shorten(leading_devices(node, finding, has_room ? 2 : 1) + finding.brief, room) + id;
}

std::string id_and_summary(const Node& /*node*/, const Finding& finding) {
  return fmt::format("{}: {}", finding.id, finding.summary);
}

std::string headline(const Node& node, const Verdict& verdict, bool strict,
                     std::string (*word)(const Node&, const Finding&)) {
  const std::string mark = simulation_mark(node);
  if (const Finding* finding = deciding_finding(verdict, strict)) {
    // A failure is named by its cause only where that fails too, since a warning alone drains no node.
    const Finding& root = verdict.root_of(*finding);
    return mark + word(node, root.severity >= finding->severity ? root : *finding);
  }
  return mark + (verdict.status() == Status::pass ? "no fault found" : "not every check was seen");
}

// Whatever follows a bar is read as performance data.
std::string nagios_line(std::string_view text) {
  return shorten(replace_all(printable(text), "|", "/"), k_nagios_line_bytes);
}

std::string npd_line(std::string_view text) {
  return shorten(printable(text), k_npd_bytes - 1) + '\n';
}

} // namespace

PluginAnswer nagios_answer(const Node& node, const Verdict& verdict, bool strict) {
  constexpr std::array words{"OK", "WARNING", "CRITICAL", "UNKNOWN"};
  const int status = fails(verdict, strict)                ? 2
                     : verdict.status() == Status::unknown ? 3
                     : verdict.status() == Status::warn    ? 1
                                                           : 0;
  const auto count = [&](Severity severity) {
    return std::ranges::count(verdict.findings(), severity, &Finding::severity);
  };
  std::string text =
      fmt::format("GPUVET {} - {} | failures={};;;0 unknowns={};;;0 warnings={};;;0\n", words.at(status),
                  nagios_line(headline(node, verdict, strict, id_and_summary)), count(Severity::fail),
                  count(Severity::unknown), count(Severity::warn));
  for (const Finding& finding : verdict.findings()) {
    const auto line = nagios_line(fmt::format("{} {}: {} {}", to_string(finding.severity), finding.id,
                                              finding.summary, finding.advice));
    if (finding.severity == Severity::info || text.size() + line.size() >= k_nagios_bytes) {
      break;
    }
    text += line + '\n';
  }
  return {text, status};
}

PluginAnswer npd_answer(const Node& node, const Verdict& verdict, bool strict) {
  return {npd_line(headline(node, verdict, strict, drain_reason)), fails(verdict, strict)                ? 1
                                                                   : verdict.status() == Status::unknown ? 2
                                                                                                         : 0};
}

std::optional<PluginAnswer> plugin_error(std::string_view format, std::string_view message) {
  if (format == "nagios") {
    return PluginAnswer{fmt::format("GPUVET UNKNOWN - {}\n", nagios_line(message)), 3};
  }
  return format == "npd" ? std::optional(PluginAnswer{npd_line(message), 2}) : std::nullopt;
}

} // namespace gpuvet
