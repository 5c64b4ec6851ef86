#include "base/text.hpp"
#include "gates/catalogue.hpp"
#include "gates/profile/untested.hpp"
#include "report/comparison_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::size_t k_fleet_indent = 9;
constexpr std::size_t k_most_rows = 10;
constexpr std::size_t k_most_alarms = 3;

std::string clue_sentence(const fleet::Clue& clue, std::size_t nodes, std::size_t other_nodes) {
  return fmt::format("{} {} {}, {}.", nodes == 1 ? "It has" : "All have",
                     fleet::traits().at(clue.trait).label, join(clue.values, " or "),
                     clue.others == 0 ? "and no other node is known to"
                                      : fmt::format("like {} of the {} others", clue.others, other_nodes));
}

std::string_view known_or_not(const fleet::TraitValue& value) {
  return value.text.empty() ? "unknown" : std::string_view(value.text);
}

void add_verdict_differences(const fleet::Fingerprint& own, const fleet::Fingerprint& other,
                             std::vector<std::string>& parts) {
  for (const auto& [id, severity] : own.findings) {
    if (const auto same = other.findings.find(id); same == other.findings.end() || same->second != severity) {
      parts.push_back(fmt::format("{} ({})", id, to_string(severity)));
    }
  }
  for (const auto& [id, severity] : other.findings) {
    if (!own.findings.contains(id)) {
      parts.push_back("no " + id);
    }
  }
  for (std::size_t i = 0; i < k_gates.size(); ++i) {
    if (const bool skipped = own.gates.at(i) == Status::skipped;
        skipped != (other.gates.at(i) == Status::skipped)) {
      parts.push_back(fmt::format("{} gate {}", to_string(k_gates.at(i)), skipped ? "skipped" : "checked"));
    }
  }
}

// Prints the first few of `rows`, or with --verbose all.
template <typename Rows, typename Put>
void put_some(Page& page, std::string_view title, const Rows& rows, Put put) {
  if (rows.empty()) {
    return;
  }
  page.title(title);
  const std::size_t shown = page.style().verbose ? rows.size() : std::min(rows.size(), k_most_rows);
  for (std::size_t i = 0; i < shown; ++i) {
    put(rows[i], i + 1);
  }
  if (shown < rows.size()) {
    page.line({fmt::format("and {} more, with --verbose", rows.size() - shown), Ink::dim});
  }
}

void put_names(Page& page, const std::vector<std::string>& names) {
  page.paragraph(page.style().verbose ? join(names, ", ") : join_some(names, 6), {}, k_fleet_indent,
                 Ink::dim);
}

// Lines are not wrapped, so that grep finds all of a node's.
void put_odd_nodes(Page& page, const fleet::Analysis& analysis) {
  page.paragraph(profile_sentence(analysis));
  std::vector<Row> rows;
  for (const auto& [node, status] : analysis.odd_nodes()) {
    rows.push_back({{to_string(status), ink_of(status)},
                    node->name,
                    odd_node_sentence(*node, page.style().verbose ? node->alarms.size() : k_most_alarms)});
  }
  if (!rows.empty()) {
    page.title("Odd nodes");
    page.table(rows);
  }
}

void put_fleet_groups(Page& page, const fleet::Analysis& analysis) {
  put_some(page, "Findings", analysis.outliers, [&](const fleet::Outlier& outlier, std::size_t) {
    page.paragraph(outlier_sentence(analysis, outlier),
                   {to_string(outlier.severity), ink_of(outlier.severity)}, k_fleet_indent);
    put_names(page, analysis.names(outlier.groups));
  });
  put_some(page, "Odd hardware", analysis.odd_hardware,
           [&](const fleet::HardwareOutlier& outlier, std::size_t) {
             page.paragraph(hardware_sentence(outlier), {"info", Ink::dim}, k_fleet_indent);
             put_names(page, analysis.names(outlier.groups));
           });
  put_some(page, "Groups", analysis.groups, [&](const fleet::FleetGroup& group, std::size_t number) {
    const Status status = group.fingerprint.status;
    page.paragraph(fmt::format("Group {}, {}. {}", number, count_of(group.members.size(), "node"),
                               group_sentence(analysis, group)),
                   {to_string(status), ink_of(status)}, k_fleet_indent);
    put_names(page, member_names(group));
  });
}

} // namespace

std::string profile_sentence(const fleet::Analysis& analysis) {
  return fmt::format(
      "Held against the profile {}, with measured rates for {} of {}.{}", analysis.profile.value_or(""),
      analysis.nodes_with_rates(), count_of(analysis.nodes, "node"),
      analysis.untested.empty() ? ""
                                : fmt::format(" Not tested on any node: {}.", describe(analysis.untested)));
}

std::string odd_node_sentence(const fleet::Member& node, std::size_t most) {
  constexpr std::size_t longest = 400;
  // The summaries of these give the value themselves.
  constexpr std::array with_values{
      "profile-mismatch", "version-old",      "device-missing", "nccl-required", "gpu-slow",
      "rate-below-floor", "rate-below-fleet", "rdma-rate",      "rdma-errors",   "fewer-gpus"};
  std::vector<std::string> parts;
  for (const fleet::Alarm& alarm : node.alarms) {
    if (parts.size() == most) {
      parts.push_back(fmt::format("And {} more.", node.alarms.size() - most));
      break;
    }
    const bool lacks_value =
        alarm.severity != Severity::unknown && std::ranges::count(with_values, alarm.id) == 0;
    parts.push_back(shorten(fmt::format("{}: {}{}", alarm.id, alarm.summary,
                                        lacks_value ? fmt::format(" Observed: {}.", alarm.observed) : ""),
                            longest));
  }
  return parts.empty() ? "Not every check was seen." : join(parts, " ");
}

std::string fleet_title(const fleet::Analysis& analysis) {
  return fmt::format("{} in {}", count_of(analysis.nodes, "node"), count_of(analysis.groups.size(), "group"));
}

std::string outlier_sentence(const fleet::Analysis& analysis, const fleet::Outlier& outlier) {
  const auto topic = find_topic(outlier.id); // A newer gpuvet may have written the report.
  std::string text = fmt::format(
      "{} on {}{}{}.", outlier.id, outlier.nodes == analysis.nodes && analysis.nodes > 1 ? "all " : "",
      count_of(outlier.nodes, "node"), topic ? fmt::format(": {}", (*topic)->title) : "");
  for (const fleet::Clue& clue : outlier.clues) {
    text += ' ' + clue_sentence(clue, outlier.nodes, analysis.nodes - outlier.nodes);
  }
  return text;
}

std::string hardware_sentence(const fleet::HardwareOutlier& outlier) {
  return fmt::format("{} {} on {}, where {} of that model have {}.", fleet::traits().at(outlier.trait).label,
                     outlier.value, count_of(outlier.nodes, "node"), outlier.usual_nodes, outlier.usual);
}

std::string group_sentence(const fleet::Analysis& analysis, const fleet::FleetGroup& group) {
  const fleet::Fingerprint& own = group.fingerprint;
  const fleet::Fingerprint blank{.gates = own.gates};
  const fleet::Fingerprint& other =
      group.reference ? analysis.groups.at(*group.reference).fingerprint : blank;
  std::vector<std::string> parts;
  for (std::size_t trait = 0; trait < fleet::traits().size(); ++trait) {
    if (own.values.at(trait) != other.values.at(trait)) {
      parts.push_back(
          fmt::format("{} {}{}", fleet::traits().at(trait).label, known_or_not(own.values.at(trait)),
                      group.reference ? fmt::format(" (not {})", known_or_not(other.values.at(trait))) : ""));
    }
  }
  add_verdict_differences(own, other, parts);
  const auto lead = group.reference ? fmt::format("Like group {}, but with ", *group.reference + 1) : "";
  return fmt::format("{}{}.", lead, parts.empty() ? "another verdict" : join(parts, "; "));
}

std::vector<std::string> member_names(const fleet::FleetGroup& group) {
  return list_of(group.members, &fleet::Member::name);
}

std::string repeated_hosts_sentence(const fleet::Analysis& analysis) {
  return analysis.repeated_hosts.empty()
             ? ""
             : fmt::format(
                   "Several files carry the host name {}. Each counts as a node, and goes by its path.",
                   join_some(analysis.repeated_hosts));
}

std::string fleet_text(const fleet::Analysis& analysis, Style style) {
  std::vector<std::string> counts;
  for (const Status status : {Status::pass, Status::warn, Status::unknown, Status::fail}) {
    if (const std::size_t count = analysis.count(status); count != 0) {
      counts.push_back(fmt::format("{} {}", count, to_string(status)));
    }
  }
  Page page(style);
  page.paragraph(
      fmt::format("{}{}: {}{}", analysis.simulated ? "SIMULATED " : "", fleet_title(analysis),
                  join(counts, ", "),
                  analysis.unreadable.empty()
                      ? ""
                      : fmt::format("; {} not read", count_of(analysis.unreadable.size(), "file"))),
      {}, 0, Ink::bold);
  if (!analysis.repeated_hosts.empty()) {
    page.paragraph(repeated_hosts_sentence(analysis), {}, 0, Ink::dim);
  }
  if (analysis.profile) {
    put_odd_nodes(page, analysis);
  }
  if (!analysis.profile || style.verbose) {
    put_fleet_groups(page, analysis);
  }
  put_some(page, "Not read", analysis.unreadable, [&](const fleet::Unreadable& file, std::size_t) {
    page.paragraph(fmt::format("{}: {}", file.path, file.reason), {"unknown", Ink::magenta}, k_fleet_indent);
  });
  return page.str();
}

} // namespace gpuvet
