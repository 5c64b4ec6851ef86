#include "cli/saved_runtime.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "input/active/input.hpp"
#include "input/active/stored.hpp"
#include "input/privacy/job_output.hpp"
#include "model/active/routes.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet::cli {
namespace {

// `p2p` and `nccl` save the results alone, and a report of `check --active` holds them.
Result<active::Results> parse_saved_runtime(const std::string& text) {
  const Json document = TRY(parse_json(text));
  const bool is_report = document.contains("measurements");
  if (is_report && document["measurements"].is_null()) {
    return invalid("this report was made without --active, so it holds no results");
  }
  auto results = TRY(active::restore(is_report ? to_text(document["measurements"]) : text));
  rewrite_quoted_texts(results, [](std::string_view line) { return without_credentials(line); });
  active::classify_causes(results);
  return results;
}

// What has changed since the results were saved, or nothing.
std::string staleness_of(const active::Results& saved, const Node& node) {
  if (saved.boot_id.empty() || node.host.boot_id.empty()) {
    return "nothing shows that they are from this boot";
  }
  if (saved.boot_id != node.host.boot_id || saved.simulated != node.simulated) {
    return "they are from another boot or another machine";
  }
  active::Results now = saved;
  active::describe_routes(node, now);
  if (saved.driver != node.driver.module_version || saved.driver_keys != now.driver_keys) {
    return "the driver or its options have changed since";
  }
  for (const active::GpuResult& gpu : saved.gpus) {
    const pci::Function* function = node.tree.find(gpu.address);
    if (function == nullptr || gpu.translated != now.gpu(gpu.address)->translated ||
        gpu.bar1 != now.gpu(gpu.address)->bar1) {
      return fmt::format("{} has gone, or its BAR1 or IOMMU mode has changed since", saved.name(gpu.address));
    }
  }
  for (const active::PairResult& pair : saved.pairs) {
    const active::RouteFacts& route = now.pair(pair.from, pair.to)->route;
    const bool both_known = route.redirects_known && pair.route.redirects_known;
    if (route.over_nvlink != pair.route.over_nvlink ||
        (both_known && route.redirects != pair.route.redirects)) {
      return fmt::format("the route of {} has changed since", saved.name(pair));
    }
  }
  return "";
}

} // namespace

Option saved_runtime_option() {
  return {"--runtime", "FILE", "In place of --active: judge GPU tests that were saved earlier in this boot",
          true};
}

Result<> add_saved_runtime(Node& node, const Arguments& arguments) {
  if (!arguments.has("--runtime")) {
    return {};
  }
  if (arguments.has("--active") || node.measurements.active) {
    return invalid(
        "--runtime stands in for the GPU tests, so it cannot go with --active or with other results");
  }
  std::vector<active::Results> saved;
  for (const std::string& path : arguments.all("--runtime")) {
    const auto text = TRY(read_document_file(path, limits::k_journal_record_size));
    saved.push_back(TRY(parse_saved_runtime(text).within(input_name(path))));
    if (const auto reason = staleness_of(saved.back(), node); !reason.empty()) {
      return invalid(
          "{}: these results cannot stand in, because {}; save new ones with `gpuvet check --active "
          "--format json -o FILE` while the GPUs are idle",
          input_name(path), reason);
    }
  }
  std::ranges::stable_sort(saved, {}, &active::Results::started);
  active::Results all = std::move(saved.front());
  std::for_each(saved.begin() + 1, saved.end(), [&](active::Results& later) { all.merge(std::move(later)); });
  // Another file may have what one run could not see. The gate holds them all against the machine.
  std::erase_if(all.stops,
                [](const active::TestStop& stop) { return stop.reason == active::Reason::hidden; });
  all.stands_in = true;
  node.measurements.active = std::make_shared<active::Results>(std::move(all));
  return {};
}

} // namespace gpuvet::cli
