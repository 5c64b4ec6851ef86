#pragma once

#include "change/plan/draft.hpp"
#include "change/plan/kind.hpp"

namespace gpuvet::change {

Kind firmware_kind();
Kind iommu_kind();
Kind bars_kind();
Kind drivers_kind();
Kind sriov_kind();
Kind nvidia_kind();
Kind links_kind();
Kind acs_kind();
Kind mig_kind();

// Turns what the sections have left in the draft's shared members into steps.
Result<> add_shared_steps(Draft& draft);
void add_binding_steps(Draft& draft);
Result<> add_vf_steps(Draft& draft);
Result<> add_boot_steps(Draft& draft);

// Helpers of the planners.

// The devices of an entry's `device` key, after checking that it has no other keys than `keys`.
Result<pci::Functions> devices_of(const Draft& draft, const Yaml& entry,
                                  const std::vector<std::string>& keys);
// Keeps the entry for `persist`, with `device` in front of `values`. Where several functions share the
// setting, a later entry for any of those `sharing` it overrides this one.
void keep_for_device(Draft& draft, const std::string& section, const pci::Function& function,
                     const Json& values, const pci::Functions& sharing = {});
// Adds a stop, and gives false, unless the function's whole config space was seen.
bool require_registers(Draft& draft, const pci::Function& function);
bool has_bmc(const Node& node);
// Whether the GPUs can get their full BAR1 in the running machine, with no help from the firmware.
bool kernel_can_resize(const Node& node);
// The judgements on a change that can cut the machine off from its devices.
void stop_where_risky(Draft& draft);
Stops lockdown_stops(const Node& node, std::string_view advice);
pci::Functions group_members(const Node& node, const pci::Function& function);
pci::Functions endpoints_below(const Node& node, const pci::Function& port);
// Of a value of an `acs` step.
bool redirects(const Json& value);
// The kernel's form for a port whose bus may be renumbered: "0000:00:04.0/00.0/01.0".
std::string boot_name(const Target& port);

// The device that a step is about, on this node. Null for a VF that does not exist.
const pci::Function* function_of(const Node& node, const Step& step);
// Likewise on the machine. A VF that does not exist is `absent`.
Result<pci::Address> address_of(const Machine& machine, const Step& step);
// A last look, in the worker that is about to unbind.
Result<> check_unheld(const Machine& machine, const pci::Address& device);

// The step kinds that belong to no section: `file`, `symlink`, `program` and those of the boot.
std::vector<StepKind> file_step_kinds();

// Adds a step unless the file or link, which is one of gpuvet's own, has this content. Empty means absent.
Result<> add_file_step(Steps& steps, const Node& node, const std::string& path, const std::string& content);

} // namespace gpuvet::change
