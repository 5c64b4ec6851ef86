#include "base/text.hpp"
#include "report/html/html_report.hpp"
#include "report/html/web_page.hpp"

namespace gpuvet {
namespace {

constexpr std::size_t k_unfolded_names = 12;

void add_nodes_card(Element section, const Cell& badge, std::string_view title, std::string_view sentence,
                    const std::vector<std::string>& names) {
  const Element card = section.add("article", "card", "");
  const Element heading = card.add("h3");
  add_badge(heading, badge.text, badge.ink);
  heading.append_text(title);
  card.add("p", sentence);
  Element list = card;
  if (names.size() > k_unfolded_names) {
    list = card.add("details");
    list.add("summary", join_some(names));
  }
  list.add("p", "fixed faint", join(names, ", "));
}

} // namespace

std::string fleet_html(const fleet::Analysis& analysis) {
  const WebPage page(fleet_title(analysis), analysis.simulated);
  const Element tiles = page.main().add("div", "tiles", "");
  for (const Status status : {Status::pass, Status::warn, Status::unknown, Status::fail}) {
    const std::size_t count = analysis.count(status);
    add_tile(tiles, to_string(status), {std::to_string(count), count == 0 ? Ink::dim : ink_of(status)}, "");
  }
  if (!analysis.unreadable.empty()) {
    add_tile(tiles, "not read", {std::to_string(analysis.unreadable.size()), Ink::magenta}, "");
  }
  page.main().add("p", "faint", repeated_hosts_sentence(analysis));
  if (analysis.profile) {
    const Element section = page.section("odd", "Odd nodes");
    section.add("p", profile_sentence(analysis));
    std::vector<Row> rows{{"Status", "Node", "What is odd"}};
    for (const auto& [node, status] : analysis.odd_nodes()) {
      rows.push_back(
          {{to_string(status), ink_of(status)}, node->name, odd_node_sentence(*node, node->alarms.size())});
    }
    if (rows.size() > 1) {
      add_table(section, rows, Heading::first_row);
    }
  }
  if (!analysis.outliers.empty()) {
    const Element section = page.section("findings", "Findings");
    for (const fleet::Outlier& outlier : analysis.outliers) {
      add_nodes_card(section, {to_string(outlier.severity), ink_of(outlier.severity)}, outlier.id,
                     outlier_sentence(analysis, outlier), analysis.names(outlier.groups));
    }
  }
  if (!analysis.odd_hardware.empty()) {
    const Element section = page.section("hardware", "Odd hardware");
    for (const fleet::HardwareOutlier& outlier : analysis.odd_hardware) {
      add_nodes_card(section, {"info", Ink::dim}, fleet::traits().at(outlier.trait).label,
                     hardware_sentence(outlier), analysis.names(outlier.groups));
    }
  }
  const Element groups = page.section("groups", "Groups");
  for (std::size_t i = 0; i < analysis.groups.size(); ++i) {
    const fleet::FleetGroup& group = analysis.groups[i];
    add_nodes_card(groups, {to_string(group.fingerprint.status), ink_of(group.fingerprint.status)},
                   fmt::format("Group {}, {}", i + 1, count_of(group.members.size(), "node")),
                   group_sentence(analysis, group), member_names(group));
  }
  if (!analysis.unreadable.empty()) {
    std::vector<Row> rows{{"File", "Reason"}};
    for (const fleet::Unreadable& file : analysis.unreadable) {
      rows.push_back({file.path, file.reason});
    }
    add_table(page.section("unreadable", "Not read"), rows, Heading::first_row);
  }
  return page.str();
}

} // namespace gpuvet
