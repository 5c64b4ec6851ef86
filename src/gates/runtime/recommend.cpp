#include "gates/runtime/recommend.hpp"

#include "gates/runtime/rules.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::runtime {
namespace {

using active::Variant;

// NCCL_P2P_LEVEL's values, nearest first. NCCL's PHB covers a whole NUMA node.
constexpr std::array k_nccl_levels{"NVL", "PIX", "PXB", "PHB", "SYS"};
constexpr std::size_t k_default_nccl_level = 2;
constexpr double k_worthwhile_gain = 1.1;

// A pair with no known route counts as nearest, so that only disabling P2P is sure to avoid it.
std::size_t nccl_level(const PairResult& pair) {
  constexpr std::array<std::size_t, 5> by_class{1, 2, 3, 3, 4};
  return pair.route.over_nvlink || !pair.route.kind ? 0
                                                    : by_class.at(static_cast<std::size_t>(*pair.route.kind));
}

bool stopped_on(const Results& results, const PairResult& pair) {
  return std::ranges::any_of(results.stops, [&](const active::TestStop& stop) {
    return stop.stage == active::TestStage::p2p && stop.subjects == std::vector{pair.from, pair.to};
  });
}

struct PairHealth {
  Pairs good;
  Pairs bad;
  Pairs unproven;
  std::string complaint;
};

PairHealth health_of(const Results& results) {
  PairHealth health;
  bool only_slow = true;
  for (const PairResult& pair : results.pairs) {
    const bool fails = pair.broken() || stopped_on(results, pair);
    only_slow = only_slow && !fails;
    if (pair.advertised) {
      (fails || slower_than_staged(pair) ? health.bad
       : pair.verified()                 ? health.good
                                         : health.unproven)
          .push_back(&pair);
    }
  }
  health.complaint = fmt::format("P2P {} for {}", only_slow ? "is slower than staging" : "does not work",
                                 pair_names(results, health.bad));
  return health;
}

ProgramSetting nccl_from_pairs(const PairHealth& health) {
  const auto level_of = [](const PairResult* pair) { return nccl_level(*pair); };
  if (!health.bad.empty()) {
    std::size_t limit = level_of(std::ranges::min(health.bad, {}, level_of));
    for (const PairResult* pair : health.unproven) {
      limit = std::min(limit, level_of(pair));
    }
    if (std::ranges::none_of(health.good, [&](const PairResult* pair) { return level_of(pair) < limit; })) {
      return {"NCCL", "NCCL_P2P_DISABLE=1", health.complaint};
    }
    return {"NCCL", fmt::format("NCCL_P2P_LEVEL={}", k_nccl_levels.at(limit - 1)),
            health.complaint + ", and nearer pairs are sound"};
  }
  const std::size_t farthest = level_of(std::ranges::max(health.good, {}, level_of));
  const bool far_pairs_gain = std::ranges::all_of(health.good, [&](const PairResult* pair) {
    const auto staged = pair->transfers.rate(active::Method::staged);
    return level_of(pair) <= k_default_nccl_level ||
           (staged && direct_rate(*pair) > k_worthwhile_gain * *staged);
  });
  if (farthest > k_default_nccl_level && far_pairs_gain) {
    return {"NCCL", fmt::format("NCCL_P2P_LEVEL={}", k_nccl_levels.at(farthest)),
            "P2P across the processor beats staging here, and NCCL's default avoids it; confirm the gain "
            "with `gpuvet nccl`"};
  }
  return {"NCCL", "its defaults", "P2P works wherever it is offered"};
}

// A measured all-reduce says more about NCCL than copies do.
std::optional<ProgramSetting> nccl_from_runs(const Results& results) {
  const auto sound_rate = [&](Variant variant) {
    const active::NcclRun* run = results.run(variant);
    return run != nullptr && run->transfer.outcome == active::Outcome::delivered ? run->bus_rate.value_or(0)
                                                                                 : 0;
  };
  const double control = sound_rate(Variant::p2p_disabled);
  const double as_is = sound_rate(Variant::as_is);
  const double forced = sound_rate(Variant::p2p_forced);
  if (control == 0 || results.run(Variant::as_is) == nullptr) {
    return std::nullopt;
  }
  const auto gain = [&](double rate) {
    return fmt::format("bus bandwidth is then {}, and as is {}", format_rate(rate),
                       as_is > 0 ? format_rate(as_is) : "it fails");
  };
  if (forced > k_worthwhile_gain * std::max(as_is, control)) {
    return ProgramSetting{"NCCL", "NCCL_P2P_LEVEL=SYS", gain(forced)};
  }
  if (control > k_worthwhile_gain * as_is) {
    return ProgramSetting{"NCCL", settings_without_p2p(results), gain(control)};
  }
  return ProgramSetting{"NCCL", "its present settings",
                        "neither forcing nor disabling P2P is clearly faster"};
}

// NCCL's setting comes first.
std::vector<ProgramSetting> settings_from_pairs(const Results& results) {
  const PairHealth health = health_of(results);
  const ProgramSetting no_llama_p2p{"llama.cpp", "leave GGML_CUDA_P2P unset",
                                    health.complaint + "; any value turns it on, 0 included"};
  if (!health.bad.empty()) {
    return {nccl_from_pairs(health),
            {"vLLM", "--disable-custom-all-reduce",
             health.complaint + ", and vLLM's own all-reduce ignores NCCL's settings"},
            no_llama_p2p};
  }
  if (!health.unproven.empty() || results.pairs.empty()) {
    return {};
  }
  if (health.good.empty()) {
    const char* why = "there is no P2P, and splitting by layers moves far less data between GPUs";
    return {{"NCCL", "its defaults", "it falls back to host memory by itself"},
            {"vLLM", "compare --pipeline-parallel-size with --tensor-parallel-size", why},
            {"llama.cpp", "--split-mode layer", why}};
  }
  return {nccl_from_pairs(health),
          {"vLLM", "its defaults",
           "P2P works; that it turns its own all-reduce off beyond two PCIe GPUs is normal"},
          {"llama.cpp", "GGML_CUDA_P2P=1", "every pair that offers P2P delivered the right data"}};
}

} // namespace

Recommendations recommend(const Results& results, const std::vector<std::size_t>& group_sizes) {
  Recommendations advice{.settings = settings_from_pairs(results)};
  if (auto measured = nccl_from_runs(results); measured && health_of(results).bad.empty()) {
    (advice.settings.empty() ? advice.settings.emplace_back() : advice.settings.front()) =
        std::move(*measured);
  }
  for (const std::size_t size : group_sizes.empty() ? std::vector<std::size_t>{2, 4, 8} : group_sizes) {
    if (auto group = best_group(results, size);
        group && (size < results.gpus.size() || !group_sizes.empty()) && !results.hung()) {
      advice.groups.push_back(std::move(*group));
    }
  }
  return advice;
}

} // namespace gpuvet::runtime
