#include "cli/verdict_output.hpp"

#include "cli/check_command.hpp"
#include "cli/console.hpp"
#include "report/check_report.hpp"
#include "report/html/html_report.hpp"
#include "report/monitoring/monitoring.hpp"

namespace gpuvet::cli {

std::vector<std::string> verdict_formats() {
  return {"text", "json", "html", "markdown", "prom", "nagios", "npd", "nfd", "junit"};
}

Options verdict_options() {
  return {
      {"-v,--verbose", "", "Show notes and all evidence in full"},
      output_option(),
      {"--expiry", "TIME", "With --format nfd: drop the labels unless they are renewed within this time"}};
}

Result<> check_verdict_options(const Arguments& arguments) {
  if (arguments.has("--expiry") && arguments.format() != "nfd") {
    return invalid("--expiry is for --format nfd");
  }
  TRY(arguments.duration("--expiry", {}));
  return {};
}

Result<Exit> deliver_verdict(const Arguments& arguments, const Node& node, const Verdict& verdict) {
  const auto format = arguments.format();
  const bool strict = arguments.has("--strict");
  const Moment now = std::chrono::system_clock::now();
  if (format == "nagios" || format == "npd") {
    const auto answer = (format == "nagios" ? nagios_answer : npd_answer)(node, verdict, strict);
    TRY(deliver(arguments, answer.text));
    return static_cast<Exit>(answer.status);
  }
  // These two carry the verdict as data, so their exit status says only that they were written.
  if (format == "prom" || format == "nfd") {
    const auto expires = arguments.has("--expiry")
                             ? std::optional(now + TRY(arguments.duration("--expiry", {})))
                             : std::nullopt;
    TRY(deliver(arguments,
                format == "prom" ? check_metrics(node, verdict, now) : check_labels(node, verdict, expires)));
    return Exit::ok;
  }
  TRY(deliver(arguments, format == "json"       ? check_json(node, verdict)
                         : format == "html"     ? check_html(node, verdict)
                         : format == "markdown" ? check_markdown(node, verdict)
                         : format == "junit"    ? check_junit(node, verdict, strict)
                                                : check_text(node, verdict, output_style(arguments))));
  return exit_of(verdict, strict);
}

} // namespace gpuvet::cli
