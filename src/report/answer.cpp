#include "report/check_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

std::string_view first_sentence(std::string_view text) {
  const auto end = text.find(". ");
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

} // namespace

std::vector<FindingGroup> by_cause(const Verdict& verdict) {
  std::vector<FindingGroup> groups;
  for (const Finding& finding : verdict.findings()) {
    const Finding* root = &verdict.root_of(finding);
    auto group = std::ranges::find(groups, root, &FindingGroup::cause);
    if (group == groups.end()) {
      group = groups.insert(group, {root, {}, finding.severity});
    }
    if (root != &finding) {
      group->effects.push_back(&finding);
    }
  }
  // What was found matters more to the reader than what is missing.
  std::ranges::stable_partition(groups, [](const FindingGroup& group) { return is_alarm(*group.cause); });
  return groups;
}

std::string answer_of(const Node& node, const Verdict& verdict) {
  const auto groups = by_cause(verdict);
  if (groups.empty() || groups.front().cause->severity == Severity::info) {
    return verdict.status() == Status::pass ? "No fault was found."
                                            : "No fault was found, but not everything was seen.";
  }
  const Finding& cause = *groups.front().cause;
  const auto summary = cause.summary + (cause.summary.ends_with('.') ? "" : ".");
  const auto next = first_sentence(cause.advice);
  if (is_alarm(cause)) {
    return fmt::format("{} at the {} gate: {} {}",
                       groups.front().worst == Severity::fail ? "Fault" : "Warning", to_string(cause.gate),
                       summary, next);
  }
  return node.source == Source::text && cause.id == "evidence-missing"
             ? fmt::format("There is no fault in what was given, but it is only a part. {}", next)
             : fmt::format("Undecided: {} {}", summary, next);
}

std::string coverage_of(const Verdict& verdict, bool in_full) {
  constexpr std::size_t most = 5;
  std::vector<std::string> checked;
  std::vector<std::string> unseen;
  for (const CheckResult& check : verdict.checks()) {
    auto& list = check.status == Status::unknown ? unseen : checked;
    if (check.status != Status::skipped && std::ranges::count(list, check.id) == 0) {
      list.push_back(check.id);
    }
  }
  std::erase_if(checked, [&](const std::string& id) { return std::ranges::count(unseen, id) != 0; });
  const auto listed = [&](const std::vector<std::string>& ids) {
    return ids.empty() ? "nothing" : join_some(ids, in_full ? ids.size() : most);
  };
  return fmt::format("checked: {}; not seen: {}", listed(checked), listed(unseen));
}

} // namespace gpuvet
