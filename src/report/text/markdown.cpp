#include "base/version.hpp"
#include "report/check_report.hpp"
#include "report/names.hpp"
#include "report/topology_report.hpp"

#include <cctype>

namespace gpuvet {

// Every use follows other text on its line, so only inline markup has to be disarmed.
std::string markdown_text(std::string_view raw) {
  const auto text = printable(raw);
  const auto is_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool emphasis = text[i] == '_' && !(is_word(i - 1) && is_word(i + 1));
    const bool link = text.compare(i, 3, "://") == 0 || (i >= 3 && text.compare(i - 3, 4, "www.") == 0);
    if (emphasis || link || contains("\\`*[]<>|&~#$@", text.substr(i, 1))) {
      escaped += '\\';
    }
    escaped += text[i];
  }
  return escaped;
}

namespace {

// Nothing in the text can close a block that is made by indenting.
std::string code_block(const std::vector<std::string_view>& lines) {
  std::string block;
  for (const auto line : lines) {
    block += line.empty() ? "\n" : fmt::format("    {}\n", printable(line));
  }
  return block;
}

std::string finding_markdown(const Finding& finding) {
  std::string text = fmt::format("\n### {}: `{}`\n\n", to_string(finding.severity), finding.id);
  text += fmt::format("- **Finding:** {}\n", markdown_text(summary_with_waiver(finding)));
  for (const auto& [name, value] : {std::pair{"Expected", &finding.expected},
                                    {"Observed", &finding.observed},
                                    {"Caused by", &finding.caused_by},
                                    {"Fix", &finding.advice}}) {
    text += value->empty() ? "" : fmt::format("- **{}:** {}\n", name, markdown_text(*value));
  }
  if (!finding.evidence.empty()) {
    text += "\nEvidence:\n\n" + code_block({finding.evidence.begin(), finding.evidence.end()});
  }
  return text;
}

} // namespace

std::string check_markdown(const Node& node, const Verdict& verdict) {
  std::string text = fmt::format("## gpuvet {}: {}\n\n", program_version(), to_string(verdict.status()));
  text += fmt::format("**Answer:** {}\n\n", markdown_text(answer_of(node, verdict)));
  text += fmt::format("- **Machine:** {}\n", markdown_text(heading_of(node)));
  for (const auto& [name, value] : host_facts(node)) {
    text += fmt::format("- **{}:** {}\n", name, markdown_text(value));
  }
  if (const auto& profile = verdict.profile()) {
    text += fmt::format("- **Expectations:** {}\n", markdown_text(profile_tally(*profile)));
  }
  text += fmt::format("- **Coverage:** {}\n", coverage_of(verdict, false));
  text += "\n| Gate | Status | Findings |\n|---|---|---|\n";
  for (const Gate gate : k_gates) {
    text += fmt::format("| {} | {} | {} |\n", to_string(gate), to_string(verdict.status(gate)),
                        findings_tally(verdict.findings(), gate));
  }
  for (const Finding& finding : verdict.findings()) {
    text += finding_markdown(finding);
  }
  if (!node.tree.functions.empty()) {
    const auto topology = topology_text(node, {});
    text +=
        "\n<details><summary>Topology</summary>\n\n" + code_block(split_lines(topology)) + "\n</details>\n";
  }
  return text;
}

} // namespace gpuvet
