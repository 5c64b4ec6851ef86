#include "model/privacy/boot_line.hpp"

#include "base/text.hpp"
#include "model/privacy/secret_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuvet {
namespace {

// Those that bear on GPUs, and whose spelling is checked.
constexpr std::string_view k_spelt_parameters[] = {"iommu",
                                                   "intel_iommu",
                                                   "amd_iommu",
                                                   "iommu.passthrough",
                                                   "iommu.strict",
                                                   "pcie_aspm",
                                                   "pcie_ports",
                                                   "pcie_port_pm",
                                                   "pcie_acs_override",
                                                   "vfio_pci.ids",
                                                   "vfio_pci.enable_sriov",
                                                   "nvidia_drm.modeset",
                                                   "nouveau.modeset",
                                                   "i915.enable_guc",
                                                   "i915.max_vfs",
                                                   "i915.force_probe",
                                                   "xe.max_vfs",
                                                   "xe.force_probe",
                                                   "module_blacklist",
                                                   "modprobe.blacklist"};

// What else the rules, the planners and `fleet` read. A final * stands for any ending.
constexpr std::string_view k_judged_parameters[] = {"pci",
                                                    "pcie_*",
                                                    "pciehp.*",
                                                    "pci_stub.ids",
                                                    "xen_pciback.*",
                                                    "iommu.*",
                                                    "amd_iommu_*",
                                                    "iommufd.*",
                                                    "vfio.*",
                                                    "vfio_pci.*",
                                                    "vfio_iommu_type1.*",
                                                    "nvidia.NVreg_*",
                                                    "nvidia_current.NVreg_*",
                                                    "nvidia_drm.*",
                                                    "nvidia_modeset.*",
                                                    "nvidia_uvm.*",
                                                    "nvidia_peermem.*",
                                                    "nouveau.*",
                                                    "amdgpu.*",
                                                    "i915.*",
                                                    "xe.*",
                                                    "rd.driver.blacklist",
                                                    "rd.blacklist",
                                                    "initcall_blacklist",
                                                    "gpuvet.restore"};

// The kernel's and the initramfs's tuning, which `diff` should tell of and which takes no credential.
constexpr std::string_view k_harmless_parameters[] = {"BOOT_IMAGE",
                                                      "acpi",
                                                      "apparmor",
                                                      "audit",
                                                      "cgroup_disable",
                                                      "cgroup_enable",
                                                      "clocksource",
                                                      "console",
                                                      "cpufreq.*",
                                                      "crashkernel",
                                                      "debug",
                                                      "default_hugepagesz",
                                                      "earlycon",
                                                      "earlyprintk",
                                                      "fsck.*",
                                                      "hugepages",
                                                      "hugepagesz",
                                                      "ibt",
                                                      "idle",
                                                      "init_on_alloc",
                                                      "init_on_free",
                                                      "initrd",
                                                      "intel_idle.*",
                                                      "intel_pstate",
                                                      "amd_pstate",
                                                      "intremap",
                                                      "irqaffinity",
                                                      "isolcpus",
                                                      "kvm.*",
                                                      "kvm_amd.*",
                                                      "kvm_intel.*",
                                                      "lockdown",
                                                      "loglevel",
                                                      "maxcpus",
                                                      "mem",
                                                      "mem_encrypt",
                                                      "memhp_default_state",
                                                      "memmap",
                                                      "mitigations",
                                                      "net.ifnames",
                                                      "biosdevname",
                                                      "nmi_watchdog",
                                                      "noapic",
                                                      "nohz",
                                                      "nohz_full",
                                                      "nokaslr",
                                                      "nomodeset",
                                                      "nopat",
                                                      "nosmt",
                                                      "nosplash",
                                                      "numa",
                                                      "numa_balancing",
                                                      "nvme_core.*",
                                                      "panic",
                                                      "preempt",
                                                      "processor.max_cstate",
                                                      "quiet",
                                                      "rcu_nocbs",
                                                      "rd.driver.pre",
                                                      "rd.lvm.lv",
                                                      "resume",
                                                      "rhgb",
                                                      "ro",
                                                      "root",
                                                      "rootfstype",
                                                      "rootwait",
                                                      "rw",
                                                      "selinux",
                                                      "single",
                                                      "splash",
                                                      "swiotlb",
                                                      "systemd.unified_cgroup_hierarchy",
                                                      "thunderbolt.*",
                                                      "transparent_hugepage",
                                                      "tsc",
                                                      "video",
                                                      "vt.handoff"};

bool lists_parameter(const auto& table, std::string_view name) {
  return std::ranges::any_of(table, [&](std::string_view entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1)) : name == entry;
  });
}

bool has_only(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) { return is_alphanumeric(c) || contains(marks, {&c, 1}); });
}

std::string in_kernel_spelling(std::string_view name) {
  return replace_all(name, "-", "_");
}

} // namespace

std::vector<std::string_view> boot_words(std::string_view line) {
  std::vector<std::string_view> words;
  while (!(line = trim(line)).empty()) {
    std::size_t length = 0;
    for (bool quoted = false; length < line.size() && (quoted || !is_blank(line[length])); ++length) {
      quoted = quoted != (line[length] == '"');
    }
    words.push_back(line.substr(0, length));
    line.remove_prefix(length);
  }
  return words;
}

std::optional<std::string_view> parameter_meant_by(std::string_view name) {
  const auto spelt = in_kernel_spelling(name);
  if (lists_parameter(k_spelt_parameters, spelt)) {
    return std::nullopt;
  }
  for (const auto known : k_spelt_parameters) {
    const bool near_in_length = spelt.size() <= known.size() + 1 && known.size() <= spelt.size() + 1;
    // One edit cannot change both ends.
    const bool shares_an_end = spelt.starts_with(known.front()) || spelt.ends_with(known.back());
    if (near_in_length && shares_an_end && edit_distance(spelt, known) == 1) {
      return known;
    }
  }
  return std::nullopt;
}

bool is_judged_parameter(std::string_view name) {
  const auto spelt = in_kernel_spelling(name);
  return parameter_meant_by(name) || lists_parameter(k_spelt_parameters, spelt) ||
         (has_only(spelt, "_.") && lists_parameter(k_judged_parameters, spelt));
}

std::string shown_parameter(std::string_view word, Keep keep) {
  constexpr std::size_t longest_name = 64;
  const auto bare = replace_all(word, "\"", "");
  const auto name = before(bare, "=");
  const auto value = after(bare, "=");
  // A quote that is never closed has swallowed the parameters after it.
  const bool is_one_word = std::ranges::count(word, '"') % 2 == 0 || !contains(word, " ");
  if (word == "--" || (is_one_word && is_judged_parameter(name))) {
    return std::string(word);
  }
  // The root file system and the kernel's image can be URLs or iSCSI targets too.
  const bool is_local = has_only(bare, "_.,:=/()+-^\\") && !contains(bare, "//");
  if (is_local && (keep == Keep::harmless || !value) &&
      lists_parameter(k_harmless_parameters, in_kernel_spelling(name))) {
    return std::string(word);
  }
  // A word that stands alone may be the value of the one before it, and Base64 ends in "=".
  const bool has_name = value && value->find_first_not_of('=') != std::string_view::npos && !name.empty() &&
                        name.size() <= longest_name && has_only(name, "_.-") && without_tokens(name) == name;
  return has_name ? fmt::format("{}={}", name, k_withheld) : std::string(k_withheld);
}

std::string shown_parameters(std::string_view line, Keep keep) {
  std::vector<std::string> shown;
  for (const auto word : boot_words(line)) {
    // The name of a site's own parameter can name the site.
    const auto bare = replace_all(word, "\"", "");
    const auto name = before(bare, "=");
    const bool is_known = word == "--" || is_judged_parameter(name) ||
                          lists_parameter(k_harmless_parameters, in_kernel_spelling(name));
    shown.push_back(keep == Keep::harmless || is_known ? shown_parameter(word, keep)
                                                       : std::string(k_withheld));
  }
  return join(shown, " ");
}

} // namespace gpuvet
