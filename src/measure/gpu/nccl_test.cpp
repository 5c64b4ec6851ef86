// An NCCL job with a process for each GPU, and what its ranks say together.

#include "input/active/input.hpp"
#include "measure/gpu/nccl_rank.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

// A collective is as good as its worst rank.
Transfer worse_transfer(const Transfer& one, const Transfer& other) {
  const auto badness = [](const Transfer& it) {
    return std::tuple(it.failed(), it.outcome == Outcome::unchecked, it.rate ? -it.rate->median : 0);
  };
  return badness(other) > badness(one) ? other : one;
}

void add_rank(NcclRun& run, const NcclRun& rank) {
  run.transfer = worse_transfer(run.transfer, rank.transfer);
  run.sweep.resize(std::max(run.sweep.size(), rank.sweep.size()));
  for (std::size_t i = 0; i < run.sweep.size(); ++i) {
    run.sweep[i] = worse_transfer(run.sweep[i], i < rank.sweep.size() ? rank.sweep[i] : Transfer{});
  }
  for (const auto& [kind, channels] : rank.transports) {
    run.transports[kind] += channels;
  }
  for (const auto lines : {&NcclRun::diagnostics, &NcclRun::warnings}) {
    for (const std::string& line : rank.*lines) {
      add_unless_listed(run.*lines, line);
    }
  }
  run.nvls = run.nvls || rank.nvls;
}

std::optional<NcclRun> joint_run(const std::vector<Results>& ranks) {
  std::optional<NcclRun> run;
  for (const Results& rank : ranks) {
    if (!rank.nccl.empty()) {
      run ? add_rank(*run, rank.nccl.back()) : void(run = rank.nccl.back());
    }
  }
  if (!run) {
    return run;
  }
  std::erase_if(run->sweep, [](const Transfer& size) { return size.outcome == Outcome::unchecked; });
  if (const auto wrong = std::ranges::find_if(run->sweep, &Transfer::failed); wrong != run->sweep.end()) {
    run->transfer = *wrong;
  } else if (run->transfer.rate) {
    run->bus_rate = run->transfer.rate->median * 2 * (run->ranks - 1) / run->ranks;
  }
  return run;
}

} // namespace

Results test_nccl(const Launch& launch, const std::vector<std::string>& uuids, Variant variant) {
  const auto shared = share_with_workers<NcclJob>();
  if (!shared) {
    return {.stops = {{.reason = Reason::crash, .message = shared.error().message}}};
  }
  NcclJob& job = **shared;
  job.seed = random_seed();
  job.room = std::min(launch.request.size, k_largest_all_reduce);
  const auto ranks = supervise_all({.deadline = launch.request.deadline, .interdependent = true},
                                   uuids.size(), [&](std::size_t rank, Reporter& reporter) {
                                     return be_nccl_rank({launch.root, launch.node, launch.request, reporter},
                                                         uuids, rank, variant, job);
                                   });

  Results results;
  for (const Results& rank : ranks) {
    results.merge({.nccl_library = rank.nccl_library});
    // One is enough: the ranks fail alike, or because one of them did.
    if (results.stops.empty() && !rank.stops.empty()) {
      results.stops = {rank.stops.front()};
    }
  }
  if (auto run = joint_run(ranks)) {
    results.nccl.push_back(std::move(*run));
  }
  classify_causes(results);
  for (TestStop& stop : results.stops) {
    const bool failed = stop.reason == Reason::error || stop.reason == Reason::crash;
    stop.reason = failed && stop.step == k_loading_nccl ? Reason::bad_library : stop.reason;
    if (stop.reason == Reason::bad_library) {
      results.nccl.clear();
    }
  }
  return results;
}

} // namespace gpuvet::active
