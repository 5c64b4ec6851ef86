#pragma once

#include "model/guests.hpp"

#include <array>

// Whether a device can go to a guest. `check`, `handout`, `topo --groups` and `plan --fix` share this answer.
namespace gpuvet::platform {

struct Condition {
  enum class Kind { iommu, interrupts, group, regions, reset, console, aperture, driver };
  enum class State { met, caution, unknown, blocked };

  Kind kind = Kind::iommu;
  State state = State::met;
  std::string observed; // a clause, such as "the IOMMU is off"
  std::string advice;   // empty when it is met
};

inline constexpr std::array k_condition_names{"iommu", "interrupt-remapping", "group",    "reserved-regions",
                                              "reset", "boot-console",        "aperture", "driver"};
inline constexpr std::array k_condition_states{"ok", "caution", "unknown", "blocked"};

std::string_view to_string(Condition::Kind kind);
std::string_view to_string(Condition::State state);

// In the order of `Kind`. Without an IOMMU, those that depend on it are left out.
std::vector<Condition> guest_conditions(const Node& node, const Relatives& relatives,
                                        const pci::Function& device);
Condition::State worst_of(const std::vector<Condition>& conditions);
Condition aperture_condition(const Node& node, std::uint64_t aperture);

// The members of its group whose host drivers nobody is going to unbind.
pci::Functions group_blockers(const Node& node, const Relatives& relatives, const pci::Function& device);
// Its guests, if any has a vGPU of it; otherwise empty.
std::string vgpu_guests(const Node& node, const pci::Function& device);
// Whether it has a driver, or none, with which its guest cannot start.
bool must_be_bound(const Node& node, const pci::Function& device);
std::vector<const Framebuffer*> framebuffers_inside(const Node& node, const pci::Function& device);

// What a physical function needs before it can have VFs, as sentences without the last full stop.
std::string vf_prerequisites(const pci::Function& physical);

} // namespace gpuvet::platform
