#pragma once

#include "model/node.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

std::string check_text(const Node& node, const Verdict& verdict, Style style);
std::string check_json(const Node& node, const Verdict& verdict);
std::string check_markdown(const Node& node, const Verdict& verdict);
std::string markdown_text(std::string_view raw);

// A finding and those that it explains.
struct FindingGroup {
  const Finding* cause = nullptr;
  std::vector<const Finding*> effects;
  Severity worst = Severity::info;
};

// The group that matters most comes first.
std::vector<FindingGroup> by_cause(const Verdict& verdict);
// The sentences that a report opens with: the layer at fault, the cause and the next step.
std::string answer_of(const Node& node, const Verdict& verdict);
// "checked: presence and 30 more; not seen: xids"
std::string coverage_of(const Verdict& verdict, bool in_full);

// "1 failure, 2 notes"
std::string findings_tally(const Findings& findings, Gate gate);
std::string profile_tally(const ProfileOutcome& profile);
// The first row is the heading.
std::vector<Row> expectation_rows(const ProfileOutcome& profile);
std::string summary_with_waiver(const Finding& finding);

// Notes take one line each, and long evidence is shortened, unless the style is verbose.
void put_findings(Page& page, const Verdict& verdict);

} // namespace gpuvet
