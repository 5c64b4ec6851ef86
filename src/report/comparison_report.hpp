// What `fleet` and `diff` print.
#pragma once

#include "compare/diff.hpp"
#include "fleet/analysis.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

std::string fleet_text(const fleet::Analysis& analysis, Style style);
std::string fleet_json(const fleet::Analysis& analysis);

// The sentences that the text and the HTML page share.
std::string fleet_title(const fleet::Analysis& analysis);
// The finding and its number of nodes, then clues such as "All have BIOS 2.4".
std::string outlier_sentence(const fleet::Analysis& analysis, const fleet::Outlier& outlier);
std::string hardware_sentence(const fleet::HardwareOutlier& outlier);
// All that is known of the first group, and of any other what sets it apart from its reference.
std::string group_sentence(const fleet::Analysis& analysis, const fleet::FleetGroup& group);
std::vector<std::string> member_names(const fleet::FleetGroup& group);
// Under a profile: how many nodes differ from it, and what is odd about one, with at most `most` findings.
std::string profile_sentence(const fleet::Analysis& analysis);
std::string odd_node_sentence(const fleet::Member& node, std::size_t most);
std::string repeated_hosts_sentence(const fleet::Analysis& analysis);

struct DiffReport {
  std::string before; // what the two sources are called
  std::string after;
  bool simulated = false;
  Diff diff;
};

std::string diff_text(const DiffReport& report, Style style);
std::string diff_json(const DiffReport& report);

Ink ink_of(Weight weight);
std::string diff_title(const DiffReport& report);
// Whether the two sides are one host, and one boot.
std::string boot_sentence(const Diff& diff);
// With a heading. Empty when no pair was measured on both sides.
std::vector<Row> route_rows(const Diff& diff);
std::string not_compared_sentence(const Diff& diff);
// "BAR 1: 64 GiB -> 256 MiB"
std::string change_in_words(const Difference& difference);

} // namespace gpuvet
