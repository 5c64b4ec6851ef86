#include "gates/profile/untested.hpp"
#include "report/check_report.hpp"
#include "report/measurements_report.hpp"
#include "report/names.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::size_t k_finding_indent = 9;
constexpr std::size_t k_field_indent = 19;
constexpr std::size_t k_most_evidence = 4;

void put_expectations(Page& page, const ProfileOutcome& profile) {
  page.blank_line();
  page.paragraph(profile_tally(profile));
  if (page.style().verbose) {
    page.table(expectation_rows(profile), 2);
  }
}

bool is_shown(const Finding& finding, Style style) {
  return style.verbose || finding.cause != Finding::Cause::routine || finding.severity != Severity::info;
}

// `fixed_by` names the finding that gave each fix first.
void put_details(Page& page, const FindingGroup& group, std::map<std::string, std::string>& fixed_by) {
  const Finding& finding = *group.cause;
  const bool verbose = page.style().verbose;
  const auto field = [&](std::string_view name, std::string_view text, Ink ink = Ink::plain) {
    page.paragraph(text, {std::string(k_finding_indent, ' ').append(name), Ink::dim}, k_field_indent, ink);
  };
  if (finding.id != "evidence-missing") {
    field("expected", finding.expected);
    field("observed", finding.observed);
  }
  const auto& evidence = finding.evidence;
  const std::size_t shown =
      verbose || evidence.size() <= k_most_evidence + 1 ? evidence.size() : k_most_evidence;
  for (std::size_t i = 0; i < shown; ++i) {
    field(i == 0 ? "evidence" : "", evidence[i]);
  }
  if (shown < evidence.size()) {
    field("", fmt::format("and {} more, with --verbose", evidence.size() - shown), Ink::dim);
  }
  for (const Finding* effect : group.effects) {
    field("causes",
          fmt::format("{} ({}): {}", effect->id, to_string(effect->severity), summary_with_waiver(*effect)));
  }
  const auto [first, is_new] = fixed_by.emplace(finding.advice, finding.id);
  field("fix", is_new ? finding.advice : fmt::format("As for {} above.", first->second), Ink::bold);
}

} // namespace

std::string findings_tally(const Findings& findings, Gate gate) {
  std::vector<std::string> parts;
  for (const auto& [severity, noun] : {std::pair{Severity::fail, "failure"},
                                       {Severity::unknown, "open question"},
                                       {Severity::warn, "warning"},
                                       {Severity::info, "note"}}) {
    const auto count = std::ranges::count_if(
        findings, [&](const Finding& f) { return f.gate == gate && f.severity == severity; });
    if (count != 0) {
      parts.push_back(count_of(static_cast<std::size_t>(count), noun));
    }
  }
  return join(parts, ", ");
}

std::string profile_tally(const ProfileOutcome& profile) {
  return fmt::format("Profile {}{}: {} of {} met.{}", profile.name,
                     profile.revision.empty() ? "" : ", revision " + profile.revision,
                     std::ranges::count_if(profile.expectations, &Expectation::met),
                     count_of(profile.expectations.size(), "expectation"),
                     profile.untested.empty() ? ""
                                              : fmt::format(" Not tested: {}.", describe(profile.untested)));
}

std::vector<Row> expectation_rows(const ProfileOutcome& profile) {
  std::vector<Row> rows{{"", "", {"expected", Ink::bold}, {"observed", Ink::bold}}};
  for (const Expectation& entry : profile.expectations) {
    rows.push_back({entry.subject,
                    entry.property,
                    entry.expected,
                    {entry.observed.value_or("not seen"), entry.met() ? Ink::green : Ink::red}});
  }
  return rows;
}

std::string summary_with_waiver(const Finding& finding) {
  return finding.waiver ? fmt::format("{} Waived until {}: {}", finding.summary,
                                      format_date(finding.waiver->expires), finding.waiver->reason)
                        : finding.summary;
}

void put_findings(Page& page, const Verdict& verdict) {
  std::map<std::string, std::string> fixed_by;
  bool after_brief = false;
  const auto put = [&](const FindingGroup& group) {
    const Finding& finding = *group.cause;
    if (!is_shown(finding, page.style())) {
      return;
    }
    const bool brief = finding.severity == Severity::info && !page.style().verbose;
    if (!brief || !after_brief) {
      page.blank_line();
    }
    after_brief = brief;
    page.paragraph(fmt::format("{}: {}", finding.id, summary_with_waiver(finding)),
                   {to_string(finding.severity), ink_of(finding.severity)}, k_finding_indent);
    if (!brief) {
      put_details(page, group, fixed_by);
    }
  };
  for (const FindingGroup& group : by_cause(verdict)) {
    put(group);
    for (const Finding* effect : group.effects) {
      if (page.style().verbose) {
        put({effect});
      }
    }
  }
}

std::string check_text(const Node& node, const Verdict& verdict, Style style) {
  Page page(style);
  page.paragraph((node.simulated ? "SIMULATED: " : "") + answer_of(node, verdict), {}, 0, Ink::bold);
  page.blank_line();
  put_heading(page, node);
  page.paragraph(gpu_census(node), "GPUs:", 6);
  page.blank_line();
  Findings shown = verdict.findings();
  std::erase_if(shown, [&](const Finding& finding) { return !is_shown(finding, style); });
  std::vector<Row> gates;
  for (const Gate gate : k_gates) {
    const Status status = verdict.status(gate);
    gates.push_back({to_string(gate), {to_string(status), ink_of(status)}, findings_tally(shown, gate)});
    if (const auto& profile = verdict.profile(); profile && profile->owners.contains(gate)) {
      gates.back().emplace_back("owner: " + profile->owners.at(gate), Ink::dim);
    }
  }
  page.table(gates, 2);
  page.paragraph(coverage_of(verdict, style.verbose), {}, 2, Ink::dim);
  if (node.measurements.active) {
    put_test_summary(page, *node.measurements.active);
  }
  if (verdict.profile()) {
    put_expectations(page, *verdict.profile());
  }
  put_findings(page, verdict);
  if (!shown.empty()) {
    const Finding& first = *by_cause(verdict).front().cause;
    page.blank_line();
    page.line({"More on each finding: gpuvet explain " + (is_shown(first, style) ? first : shown.front()).id,
               Ink::dim});
  }
  return page.str();
}

} // namespace gpuvet
