#pragma once

#include "handout/guests.hpp"
#include "report/handout_report.hpp"

namespace gpuvet {

// Each writes what one guest needs. The notes are about that consumer alone.
Result<Snippet> proxmox_snippet(const Node& node, const Guest& guest);
Result<Snippet> libvirt_snippet(const Node& node, const Guest& guest);
Result<Snippet> qemu_snippet(const Node& node, const Guest& guest);

// The value of the -fw_cfg argument that gives OVMF a 64-bit aperture of this size.
std::string aperture_setting(std::uint64_t size);
// "0000-41-00-2"
std::string address_as_name(const pci::Function& function);
bool is_vgpu_vf(const pci::Function& function);

// "nvidia-558 (NVIDIA A10-1Q)", for each type of which one more can be made.
std::vector<std::string> available_vgpus(const Node& node, const pci::Function& function);

} // namespace gpuvet
