#include "measure/gpu/soak_watch.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

struct WatchedCounter {
  nvml::Field field;
  CountedError kind;
  bool per_link = false;
};

// Blackwell replaced the links' counters, and a GPU has one set or the other.
constexpr WatchedCounter k_watched_counters[] = {
    {nvml::Field::single_bit_errors, CountedError::corrected_memory},
    {nvml::Field::double_bit_errors, CountedError::uncorrectable_memory},
    {nvml::Field::remapped_uncorrectable, CountedError::remapped_rows},
    {nvml::Field::link_replays, CountedError::link, true},
    {nvml::Field::link_crc_errors, CountedError::link, true},
    {nvml::Field::link_symbol_errors, CountedError::link, true},
    {nvml::Field::link_recoveries, CountedError::retraining, true},
    {nvml::Field::link_integrity_errors, CountedError::retraining, true},
    {nvml::Field::link_successful_recoveries, CountedError::retraining, true},
    {nvml::Field::link_failed_recoveries, CountedError::failed_retraining, true},
};

constexpr std::pair<nvml::Throttle, Slowdown> k_watched_slowdowns[] = {
    {nvml::Throttle::hardware_thermal, Slowdown::hardware_thermal},
    {nvml::Throttle::power_brake, Slowdown::power_brake},
    {nvml::Throttle::software_thermal, Slowdown::software_thermal},
    {nvml::Throttle::hardware_slowdown, Slowdown::hardware},
};

// A GPU with no such sensor may answer 0.
template <typename Number>
std::optional<unsigned> as_degrees(const Result<Number>& reading) {
  return reading && *reading > 0 ? std::optional(static_cast<unsigned>(*reading)) : std::nullopt;
}

} // namespace

std::optional<SoakWatch> SoakWatch::begin(const nvml::Nvml& api, const pci::Address& address) {
  for (unsigned index = 0, count = api.count().value_or(0); index < count; ++index) {
    const auto gpu = api.device(index);
    if (!gpu || pci::parse_address(api.address(*gpu).value_or("")) != address) {
      continue;
    }
    SoakWatch watch(api, *gpu);
    watch.m_seen = {.address = address,
                    .first_temperature = as_degrees(api.temperature(*gpu)),
                    .limit = as_degrees(api.temperature_limit(*gpu, nvml::Threshold::operating)),
                    .memory_limit = as_degrees(api.temperature_limit(*gpu, nvml::Threshold::memory))};
    std::vector<unsigned> links;
    for (unsigned link = 0; link < nvml::k_max_nvlinks; ++link) {
      if (api.nvlink_active(*gpu, link).value_or(false)) {
        links.push_back(link);
      }
    }
    for (const WatchedCounter& counter : k_watched_counters) {
      for (const unsigned scope : counter.per_link ? links : std::vector{0U}) {
        watch.m_counters.push_back({.id = counter.field, .scope = scope});
      }
    }
    watch.count_errors();
    return watch;
  }
  return std::nullopt;
}

void SoakWatch::look_at_heat() {
  ++m_seen.looks;
  m_seen.hottest = std::max(m_seen.hottest, as_degrees(m_api->temperature(m_gpu)));
  const auto memory = m_api->fields(m_gpu, {{.id = nvml::Field::memory_temperature}});
  if (memory && memory->front().status == nvml::Status::success) {
    m_seen.hottest_memory =
        std::max(m_seen.hottest_memory, as_degrees(Result<long long>(nvml::number_in(memory->front()))));
  }
  const auto bits = m_api->lasting_clock_events(m_gpu).value_or(0);
  for (const auto& [reason, slowdown] : k_watched_slowdowns) {
    if ((bits & static_cast<unsigned long long>(reason)) != 0) {
      ++m_seen.slowdowns[slowdown];
    }
  }
}

// Somebody may reset a counter meanwhile, so each rise is taken from the reading before.
void SoakWatch::count_errors() {
  for (const auto& field : m_api->fields(m_gpu, m_counters).value_or(std::vector<nvml::FieldValue>{})) {
    const auto* counter = std::ranges::find(k_watched_counters, field.id, &WatchedCounter::field);
    if (field.status == nvml::Status::success && counter != std::end(k_watched_counters)) {
      const long long now = nvml::number_in(field);
      long long& latest = m_latest.try_emplace({field.id, field.scope}, now).first->second;
      m_seen.errors[counter->kind] += now > latest ? static_cast<std::uint64_t>(now - latest) : 0;
      latest = now;
    }
  }
}

} // namespace gpuvet::active
