#include "gates/health/rules.hpp"

#include <algorithm>

namespace gpuvet::health {
namespace {

Coverage coverage_of_vitals(const DriverGpu& gpu, std::initializer_list<Vital> needed) {
  Coverage least = Coverage::not_applicable;
  for (const Vital vital : needed) {
    if (!gpu.health.vitals.is_unsupported(vital)) {
      least = std::max(least, seen_if(gpu.health.vitals[vital].has_value()));
    }
  }
  return least;
}

Coverage of_vitals(const Facts& facts, std::initializer_list<Vital> needed) {
  return of_each_nvidia_gpu(facts, [&](const DriverGpu& gpu) { return coverage_of_vitals(gpu, needed); });
}

// A limit comes in degrees, or as an offset that needs the margin.
Coverage coverage_of_heat_limit(const DriverGpu& gpu, Vital degrees, Vital offset) {
  const Vitals& vitals = gpu.health.vitals;
  if (vitals[degrees] >= k_lowest_heat_limit || (vitals[offset] && vitals[Vital::margin])) {
    return Coverage::seen;
  }
  const bool has_no_margin = vitals.is_unsupported(offset) || vitals.is_unsupported(Vital::margin);
  const bool has_no_degrees = vitals.is_unsupported(degrees) || vitals[degrees].has_value();
  return has_no_margin && has_no_degrees ? Coverage::not_applicable : Coverage::not_seen;
}

Coverage coverage_of_heat(const DriverGpu& gpu) {
  const Vitals& vitals = gpu.health.vitals;
  if (const Coverage core = coverage_of_vitals(gpu, {Vital::temperature}); core != Coverage::seen) {
    return core;
  }
  // The margin is to the nearest limit, the memory's included.
  const bool needs_memory = !vitals.is_unsupported(Vital::memory_temperature) &&
                            (vitals[Vital::operating_limit] || !vitals[Vital::margin]);
  return std::max({coverage_of_heat_limit(gpu, Vital::slowdown_limit, Vital::slowdown_margin),
                   coverage_of_heat_limit(gpu, Vital::operating_limit, Vital::operating_margin),
                   needs_memory ? coverage_of_vitals(gpu, {Vital::memory_temperature, Vital::memory_limit})
                                : Coverage::not_applicable});
}

// Nothing when the input does not show whether the GPU has NVLinks in use.
std::optional<bool> uses_nvlink(const Driver& driver, const DriverGpu& gpu) {
  if (gpu.mig_enabled == true || !may_have_nvlink(gpu.name)) {
    return false;
  }
  if (gpu.nvlinks) {
    return *gpu.nvlinks != 0 || is_module(gpu);
  }
  // A bridge needs a second card, and `nvidia-smi topo -m` shows every bridge.
  const auto count = std::ssize(driver.gpus);
  const auto unbridged =
      std::ranges::count_if(driver.pairs, [](const auto& entry) { return entry.second.nvlinks == 0; });
  const bool is_plain_card = !gpu.name.empty() && !is_module(gpu) && unbridged == count * (count - 1);
  return is_plain_card ? std::optional(false) : std::nullopt;
}

} // namespace

Coverage covers_recovery(const Facts& facts) {
  return of_vitals(facts, {Vital::recovery_action});
}

Coverage covers_ecc(const Facts& facts) {
  return of_vitals(facts, {Vital::ecc_enabled, Vital::memory_errors});
}

Coverage covers_repairs(const Facts& facts) {
  using enum Vital;
  return of_each_nvidia_gpu(facts, [&](const DriverGpu& gpu) {
    // The log stands in for the readings that MIG hides.
    return std::max(
        hides_remaps(gpu) ? seen_if(facts.seen.whole_log) : Coverage::not_applicable,
        coverage_of_vitals(gpu, {remapped_rows, remap_pending, remap_failed, retired_single_bit,
                                 retired_double_bit, retirement_pending, sram_worn_out, unrepairable_memory,
                                 channel_repair_pending, tpc_repair_pending}));
  });
}

Coverage covers_inforom(const Facts& facts) {
  return of_vitals(facts, {Vital::inforom_corrupt});
}

Coverage covers_temperature(const Facts& facts) {
  return of_each_nvidia_gpu(facts, coverage_of_heat);
}

Coverage covers_slowdown(const Facts& facts) {
  using enum Vital;
  return of_vitals(facts, {hardware_slowdown, thermal_slowdown, software_thermal_slowdown, power_brake});
}

Coverage covers_power_limit(const Facts& facts) {
  return of_vitals(facts, {Vital::power_limit, Vital::default_power_limit});
}

Coverage covers_twins(const Facts& facts) {
  const auto& gpus = facts.node.driver.gpus;
  return of_each_nvidia_gpu(facts, [&](const DriverGpu& gpu) {
    const bool has_twin =
        std::ranges::any_of(gpus, [&](const auto& entry) { return are_twins(gpu, entry.second); });
    if (gpus.size() < 2 || (!has_twin && !gpu.name.empty() && !gpu.name.ends_with("..."))) {
      return Coverage::not_applicable;
    }
    return std::max({seen_if(has_twin && gpu.memory && !gpu.vbios.empty()),
                     coverage_of_vitals(gpu, {Vital::compute_mode, Vital::own_generation}),
                     is_module(gpu) ? coverage_of_vitals(gpu, {Vital::slot_generation, Vital::slot_width})
                                    : Coverage::not_applicable});
  });
}

Coverage covers_replays(const Facts& facts) {
  return of_vitals(facts, {Vital::replays});
}

Coverage covers_usable(const Facts& facts) {
  return of_each_nvidia_gpu(facts, [](const DriverGpu& gpu) {
    const bool is_whole = gpu.mig_enabled == false || gpu.health.vitals.is_unsupported(Vital::mig_devices);
    return std::max(coverage_of_vitals(gpu, {Vital::compute_mode}),
                    is_whole ? Coverage::not_applicable
                             : seen_if(gpu.mig_enabled && gpu.health.vitals[Vital::mig_devices]));
  });
}

Coverage covers_fabric(const Facts& facts) {
  return of_each_nvidia_gpu(facts, [](const DriverGpu& gpu) {
    return !gpu.fabric && gpu.health.vitals.is_unsupported(Vital::fabric_state)
               ? Coverage::not_applicable
               : seen_if(gpu.fabric.has_value());
  });
}

Coverage covers_fabric_health(const Facts& facts) {
  return of_each_nvidia_gpu(facts, [](const DriverGpu& gpu) {
    using enum Vital;
    return !gpu.fabric && gpu.health.vitals.is_unsupported(fabric_state)
               ? Coverage::not_applicable
               : coverage_of_vitals(gpu, {clique, bandwidth_degraded, route_recovering, route_unhealthy,
                                          access_timed_out, fabric_misconfigured});
  });
}

Coverage covers_nvlinks(const Facts& facts) {
  return of_each_nvidia_gpu(facts, [&](const DriverGpu& gpu) {
    const auto uses = uses_nvlink(facts.node.driver, gpu);
    // Without its name, a module whose links are all down would look like a card with no bridge.
    return uses == false && !gpu.name.empty() ? Coverage::not_applicable : seen_if(uses && !gpu.name.empty());
  });
}

Coverage covers_link_errors(const Facts& facts) {
  return of_each_nvidia_gpu(facts, [&](const DriverGpu& gpu) {
    const auto& errors = gpu.health.link_errors;
    if (uses_nvlink(facts.node.driver, gpu) == false || gpu.nvlinks == 0 || (errors && errors->empty())) {
      return Coverage::not_applicable;
    }
    return seen_if(errors && std::ssize(*errors) >= gpu.nvlinks.value_or(0));
  });
}

} // namespace gpuvet::health
