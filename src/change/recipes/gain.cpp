#include "change/recipes/gain.hpp"

#include "gates/runtime/rules.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

using active::Method;
using active::Variant;

// Less than either is within the noise of a short test.
constexpr double k_clear_gain = 1.1;
constexpr double k_clear_loss = 0.9;
// A rule of thumb: a tensor split exchanges data in every layer, and pays from about PCIe 3.0 x16 up.
constexpr double k_tensor_split_rate = 10e9;

double staged_rate_in(const active::Results& results, const pci::Address& from, const pci::Address& to) {
  const active::PairResult* pair = results.pair(from, to);
  return pair == nullptr ? 0 : pair->transfers.rate(Method::staged).value_or(0);
}

void add_pair_gains(const active::Results& before, const std::vector<pci::Address>& gpus, P2pGain& gain) {
  const active::Results& after = gain.results;
  std::vector<std::string> unproven;
  for (const pci::Address& from : gpus) {
    for (const pci::Address& to : gpus) {
      if (from == to) {
        continue;
      }
      const active::PairResult* pair = after.pair(from, to);
      const double staged = std::max(staged_rate_in(before, from, to), staged_rate_in(after, from, to));
      if (pair == nullptr || !pair->verified() || !runtime::direct_rate(*pair) || staged <= 0) {
        unproven.push_back(fmt::format("{}->{}", after.name(from), after.name(to)));
      } else if (!pair->route.over_nvlink) {
        gain.pairs.push_back(
            {from, to, staged, *runtime::direct_rate(*pair), pair->route.kind == pci::RouteClass::sys});
      }
    }
  }
  if (!unproven.empty()) {
    gain.problems.push_back("P2P was not verified for " + join_some(unproven));
  }
}

// Programs can be kept to one socket, so a loss between sockets alone does not count against the recipe.
void require_gain(P2pGain& gain) {
  for (const PairGain& pair : gain.pairs) {
    if (!pair.crosses_sockets && pair.factor() < k_clear_loss) {
      gain.problems.push_back(
          fmt::format("P2P is slower than copying through the host: {}->{} moves {}, against {}",
                      gain.results.name(pair.from), gain.results.name(pair.to), format_rate(pair.direct),
                      format_rate(pair.staged)));
      return;
    }
  }
  if (std::ranges::none_of(gain.pairs, [](const PairGain& pair) { return pair.factor() >= k_clear_gain; })) {
    gain.problems.emplace_back("P2P brings no gain: no pair is a tenth faster than copying through the host");
  }
}

// The cards of each socket that has several, most first; none when one socket has them all.
std::vector<runtime::GpuGroup> socket_groups(const P2pGain& gain, const std::vector<pci::Address>& gpus) {
  std::vector<runtime::GpuGroup> groups;
  for (const pci::Address& gpu : gpus) {
    runtime::GpuGroup group;
    std::ranges::copy_if(gpus, std::back_inserter(group.members), [&](const pci::Address& other) {
      return other == gpu || gain.results.pair(gpu, other)->route.kind != pci::RouteClass::sys;
    });
    if (group.members.front() != gpu || group.members.size() < 2 || group.members.size() == gpus.size()) {
      continue;
    }
    group.slowest = std::numeric_limits<double>::infinity();
    for (const active::PairResult& pair : gain.results.pairs) {
      if (std::ranges::count(group.members, pair.from) != 0 &&
          std::ranges::count(group.members, pair.to) != 0) {
        group.slowest = std::min(group.slowest, runtime::direct_rate(pair).value_or(0));
      }
    }
    group.reason =
        fmt::format("they share a socket, and their slowest pair moves {}", format_rate(group.slowest));
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(), [](const runtime::GpuGroup& group) {
    return std::pair(group.members.size(), group.slowest);
  });
  return groups;
}

std::vector<runtime::ProgramSetting> program_settings(const P2pGain& gain) {
  const bool crossing_loses =
      std::ranges::any_of(gain.pairs, [](const PairGain& pair) { return pair.factor() < k_clear_loss; });
  double slowest = std::numeric_limits<double>::infinity();
  for (const PairGain& pair : gain.pairs) {
    slowest = crossing_loses && pair.crosses_sockets ? slowest : std::min(slowest, pair.direct);
  }
  const bool is_fast = slowest >= k_tensor_split_rate;
  const auto why =
      fmt::format("the slowest pair{} moves {}, which is {} to split tensors; `gpuvet probe` can "
                  "compare the two ways",
                  crossing_loses ? " within a socket" : "", format_rate(slowest),
                  is_fast ? "likely enough" : "likely too little");
  std::vector<runtime::ProgramSetting> settings{
      {"llama.cpp", fmt::format("GGML_CUDA_P2P=1 and --split-mode {}", is_fast ? "tensor" : "layer"), why},
      {"vLLM", is_fast ? "--tensor-parallel-size" : "--pipeline-parallel-size", "for the same reason"}};
  if (crossing_loses) {
    settings.push_back({"across sockets",
                        "leave GGML_CUDA_P2P unset and use --split-mode layer; give vLLM "
                        "--pipeline-parallel-size and --disable-custom-all-reduce",
                        "P2P between the sockets is slower than copying through the host"});
  }
  for (const runtime::ProgramSetting& setting : runtime::recommend(gain.results, {}).settings) {
    if (setting.program == "NCCL") {
      settings.push_back(setting);
    }
  }
  return settings;
}

} // namespace

P2pGain weigh_gain(const active::Results& before, const active::Results& after,
                   const std::vector<pci::Address>& gpus) {
  const active::NcclRun* earlier = before.run(Variant::as_is);
  P2pGain gain{.results = after, .earlier_bus_rate = earlier != nullptr ? earlier->bus_rate : std::nullopt};
  add_pair_gains(before, gpus, gain);
  if (gain.problems.empty()) {
    require_gain(gain);
  }
  if (gain.problems.empty()) {
    gain.advice = {socket_groups(gain, gpus), program_settings(gain)};
  }
  return gain;
}

} // namespace gpuvet::change
