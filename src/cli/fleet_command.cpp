#include "cli/check_command.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "fleet/peers.hpp"
#include "fleet/reader.hpp"
#include "input/load.hpp"
#include "report/check_report.hpp"
#include "report/comparison_report.hpp"
#include "report/html/html_report.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

Result<Exit> run_fleet(const Arguments& arguments) {
  const auto profile = TRY(profile_option(arguments));
  // Through its report, so that a node lands in the same group whichever way it came.
  const auto judge = [&](const std::string& path) -> Result<std::string> {
    const Node node = TRY(load_files({path})).node;
    return check_json(node, judge_node(node, profile));
  };
  const auto paths = arguments.all("PATH");
  auto census = fleet::read_fleet(paths, judge, profile);
  fleet::compare_with_peers(census, profile);
  const auto analysis = fleet::analyse(std::move(census));
  if (analysis.nodes == 0) {
    return analysis.unreadable.empty()
               ? invalid("{}: holds no file", join_some(paths))
               : invalid("no report or bundle could be read; {}: {}", analysis.unreadable.front().path,
                         analysis.unreadable.front().reason);
  }
  const auto format = arguments.format();
  TRY(deliver(arguments, format == "json"   ? fleet_json(analysis)
                         : format == "html" ? fleet_html(analysis)
                                            : fleet_text(analysis, output_style(arguments))));
  const bool warned = std::ranges::count(analysis.outliers, Severity::warn, &fleet::Outlier::severity) != 0;
  if (analysis.status() == Status::fail || (arguments.has("--strict") && warned)) {
    return Exit::failed;
  }
  if (arguments.has("--strict") && profile && !profile->floors.empty() && analysis.nodes_with_rates() == 0) {
    tell("the result is undecided, because --strict needs rates for the profile's floors; make the reports "
         "with `check --active`");
    return Exit::undecided;
  }
  return analysis.status() == Status::unknown ? Exit::undecided : Exit::ok;
}

} // namespace

std::vector<Command> fleet_commands() {
  return {{"fleet",
           "Group many nodes' reports or bundles, and show what sets the outliers apart",
           {{"PATH", "PATH", "A node's JSON report, bundle or bug report, or a folder of them", true, true},
            {"--profile", "FILE", "Hold every node against a profile, with one line for each odd node"},
            {"--strict", "", "Exit with 1 on warnings too"},
            {"-v,--verbose", "", "Show every group and every node's name"},
            output_option()},
           run_fleet,
           {"text", "json", "html"}}};
}

} // namespace gpuvet::cli
