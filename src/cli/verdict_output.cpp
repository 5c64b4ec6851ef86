#include "cli/verdict_output.hpp"

#include "cli/check_command.hpp"
#include "cli/console.hpp"
#include "report/check_report.hpp"
#include "report/html/html_report.hpp"
#include "report/monitoring/monitoring.hpp"

namespace gpuvet::cli {
namespace {

constexpr std::chrono::hours k_label_lifetime{2}; // An hourly job renews them in time.

// Nothing for labels that stay.
Result<std::optional<Moment>> label_expiry(const Arguments& arguments, Moment now) {
  if (arguments.text("--expiry") == "never") {
    return std::optional<Moment>();
  }
  return std::optional<Moment>(now + TRY(arguments.duration("--expiry", k_label_lifetime)));
}

} // namespace

std::vector<std::string> verdict_formats() {
  return {"text", "json", "html", "markdown", "prom", "nagios", "npd", "nfd", "junit"};
}

Options verdict_options() {
  return {{"-v,--verbose", "", "Show notes and all evidence in full"},
          output_option(),
          {"--expiry", "TIME",
           "With --format nfd: drop the labels unless they are renewed within this time, or `never` (default "
           "2h)"}};
}

Result<> check_verdict_options(const Arguments& arguments) {
  if (arguments.has("--expiry") && arguments.format() != "nfd") {
    return invalid("--expiry is for --format nfd");
  }
  TRY(label_expiry(arguments, {}));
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
    const auto expires = TRY(label_expiry(arguments, now));
    TRY(deliver(arguments,
                format == "prom" ? check_metrics(node, verdict, now) : check_labels(node, verdict, expires)));
    if (format == "nfd" && !arguments.has("--expiry")) {
      tell(fmt::format("these labels expire in {} hours unless they are written again; --expiry sets another "
                       "time, or never",
                       k_label_lifetime.count()));
    }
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
