#pragma once

#include "change/kinds/kinds.hpp"

namespace gpuvet::change {

constexpr const char* k_no_driver = "none";
constexpr const char* k_default_driver = "default"; // whichever the kernel picks, if any

// These take a device only when driver_override tells them to.
bool is_stub_driver(std::string_view name);
// The driver that gives this device to a guest: vfio-pci, or a variant of it.
std::string vfio_driver_for(const pci::Function& function);
Result<std::string> parse_driver(const Yaml& value);
// Loads the driver's module before anything else happens, unless it is there.
void need_driver(Draft& draft, const std::string& name);
Step binding_step(Target target, const Binding& before, const Binding& after);

// What the draft makes of a device that is no VF.
Binding planned_binding(const Draft& draft, const pci::Function& function);

// What a device would have after the `earlier` steps.
std::string driver_after(const Node& node, const pci::Function& function, std::span<const Step> earlier);
int vf_count_after(const Node& node, const pci::Function& function, std::span<const Step> earlier);
int vf_count(const Node& node, const pci::Function& function);

// `driver` and `module-load`.
std::vector<StepKind> binding_step_kinds();

// `sriov-vfs`, `sriov-autoprobe` and `sriov-msix`.
std::vector<StepKind> sriov_step_kinds();

void aim_vf_count(const Saved& saved, Draft& draft);

} // namespace gpuvet::change
