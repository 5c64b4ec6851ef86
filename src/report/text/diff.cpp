#include "report/comparison_report.hpp"
#include "report/rate_cells.hpp"

#include <array>

namespace gpuvet {
namespace {

// When all the pairs of a route moved alike, its row says as much as their lines. An odd pair keeps its own.
bool is_told_by_route(const Diff& diff, const Difference& difference) {
  return difference.share && std::ranges::any_of(diff.routes, [&](const RouteGroup& group) {
           return group.pairs.size() > 2 && std::max(group.better, group.worse) == group.pairs.size() &&
                  std::ranges::count(group.pairs, difference.subject) != 0;
         });
}

} // namespace

std::string change_in_words(const Difference& difference) {
  if (difference.kind == Difference::Kind::missing || difference.kind == Difference::Kind::added) {
    return difference.before + difference.after;
  }
  return fmt::format("{}: {}{}{}{}", difference.property, difference.before,
                     difference.before.empty() ? "" : " -> ", difference.after,
                     difference.share ? fmt::format(" ({:+.0f}%)", 100 * *difference.share) : "");
}

Ink ink_of(Weight weight) {
  constexpr std::array inks{Ink::dim, Ink::yellow, Ink::red};
  return inks.at(static_cast<std::size_t>(weight));
}

std::string diff_title(const DiffReport& report) {
  const std::size_t count = report.diff.differences.size();
  return fmt::format("From {} to {}: {}", report.before, report.after,
                     count == 0 ? "no difference" : count_of(count, "difference"));
}

std::string boot_sentence(const Diff& diff) {
  if (diff.other_host) {
    return "These are different hosts, so serial numbers, UUIDs and MAC addresses are left out.";
  }
  return !diff.rebooted   ? "The input does not show whether a reboot lies between them."
         : *diff.rebooted ? "A reboot lies between them."
                          : "No reboot lies between them.";
}

std::vector<Row> route_rows(const Diff& diff) {
  std::vector<Row> rows = list_of(diff.routes, [](const RouteGroup& group) {
    return Row{group.route, std::to_string(group.pairs.size()), rate_cell(group.before),
               rate_cell(group.after), movement_cell(group)};
  });
  if (!rows.empty()) {
    rows.insert(rows.begin(), header_row({"Route", "Pairs", "Before", "After", "Change"}));
  }
  return rows;
}

std::string not_compared_sentence(const Diff& diff) {
  return fmt::format("Only one side shows, so not compared: {}.",
                     join({diff.not_compared.begin(), diff.not_compared.end()}, ", "));
}

std::string diff_text(const DiffReport& report, Style style) {
  constexpr std::size_t indent = 9;
  const Diff& diff = report.diff;
  Page page(style);
  page.paragraph((report.simulated ? "SIMULATED. " : "") + diff_title(report), {}, 0, Ink::bold);
  page.paragraph(boot_sentence(diff));
  page.blank_line();
  page.table(route_rows(diff));
  page.blank_line();
  std::size_t folded = 0;
  for (const Difference& difference : diff.differences) {
    if (!style.verbose && is_told_by_route(diff, difference)) {
      ++folded;
      continue;
    }
    page.paragraph(fmt::format("{}: {}", difference.subject, change_in_words(difference)),
                   {to_string(difference.kind), ink_of(difference.weight)}, indent);
  }
  if (folded != 0) {
    page.blank_line();
    page.paragraph(fmt::format("The table stands for {} in the rates of pairs; -v lists them.",
                               count_of(folded, "difference")),
                   {}, 0, Ink::dim);
  }
  if (!diff.not_compared.empty()) {
    page.blank_line();
    page.paragraph(not_compared_sentence(diff));
  }
  return page.str();
}

} // namespace gpuvet
