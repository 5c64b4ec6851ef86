#pragma once

#include "model/active/results.hpp"
#include "nvidia/nvml.hpp"

namespace gpuvet::active {

// Follows one GPU's heat, clocks and error counters through NVML. What NVML will not say stays unknown.
class SoakWatch {
public:
  // Nothing when NVML does not list the GPU. `api` must have been initialised.
  static std::optional<SoakWatch> begin(const nvml::Nvml& api, const pci::Address& address);

  // For the time of a load, since a GPU cools and regains its clocks within moments.
  void look_at_heat();
  void count_errors();

  const WatchedGpu& seen() const { return m_seen; }

private:
  SoakWatch(const nvml::Nvml& api, nvml::Device gpu) : m_api(&api), m_gpu(gpu) {}

  const nvml::Nvml* m_api;
  nvml::Device m_gpu;
  std::vector<nvml::FieldValue> m_counters;
  std::map<std::pair<nvml::Field, unsigned>, long long> m_latest; // by field and link
  WatchedGpu m_seen;
};

} // namespace gpuvet::active
