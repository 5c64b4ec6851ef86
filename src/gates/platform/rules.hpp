#pragma once

#include "gates/rule.hpp"

namespace gpuvet::platform {

void check_presence(const Facts& facts, Findings& findings);
void check_unassigned_bars(const Facts& facts, Findings& findings);
void check_aperture_sizes(const Facts& facts, Findings& findings);
void check_identical_maps(const Facts& facts, Findings& findings);
void check_iommu_faults(const Facts& facts, Findings& findings);
void check_translation(const Facts& facts, Findings& findings);
void check_redirects(const Facts& facts, Findings& findings);
void check_acs_override(const Facts& facts, Findings& findings);
void check_guest_rdma(const Facts& facts, Findings& findings);
void check_link_widths(const Facts& facts, Findings& findings);
void check_link_speeds(const Facts& facts, Findings& findings);
void check_bus_errors(const Facts& facts, Findings& findings);
void check_boot_parameters(const Facts& facts, Findings& findings);
void check_sriov(const Facts& facts, Findings& findings);
void check_vfio(const Facts& facts, Findings& findings);
void check_evidence(const Facts& facts, Findings& findings);
Finding unseen_checks_finding(const Facts& facts, const std::vector<CheckResult>& checks);

// What the kernel's log says that the VF BARs of a physical function need; zero when it does not say.
std::uint64_t vf_bar_demand(const Node& node, const pci::Function& physical);

// What one function's error registers, counters and log lines show.
struct BusErrors {
  bool uncorrectable = false;
  std::vector<std::string> evidence;
};

BusErrors bus_errors_of(const Node& node, const pci::Function& function);

} // namespace gpuvet::platform
