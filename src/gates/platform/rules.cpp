#include "gates/platform/rules.hpp"

namespace gpuvet::platform {

Findings judge(const Facts& facts) {
  // Causes come before what they could explain.
  constexpr Rule rules[] = {
      check_presence,        check_unassigned_bars, check_iommu_faults, check_translation,
      check_redirects,       check_acs_override,    check_guest_rdma,   check_aperture_sizes,
      check_identical_maps,  check_link_widths,     check_link_speeds,  check_bus_errors,
      check_boot_parameters, check_sriov,           check_vfio,         check_evidence};
  Findings findings;
  for (const Rule rule : rules) {
    rule(facts, findings);
  }
  return findings;
}

} // namespace gpuvet::platform
