#include "gates/driver/module.hpp"
#include "gates/driver/rules.hpp"

#include <algorithm>

namespace gpuvet::driver {
namespace {

// RMForceP2PType was renumbered in this branch, which also added RMPcieP2PType.
constexpr int k_renumbered_branch = 575;
constexpr int k_static_bar1_branch = 565;

std::string pick(std::uint32_t value, std::initializer_list<std::string_view> meanings) {
  return std::string(value < meanings.size() ? meanings.begin()[value] : "a value that this driver ignores");
}

std::string meaning_of(const RegistryKey& key, int branch) {
  const auto name = to_lower(key.name);
  const std::uint32_t value = *key.value;
  if (name == "forcep2p") {
    const auto field = [&](int shift) { return pick(value >> shift & 3, {"off", "on", "left alone"}); };
    return fmt::format("reads {}, writes {}{}", field(0), field(4),
                       branch == 0 || branch >= k_static_bar1_branch ? ", atomics " + field(8) : "");
  }
  if (name == "rmforcep2ptype") {
    return branch == 0 ? "its meaning changed in 575, and the driver's version is unknown"
           : branch >= k_renumbered_branch
               ? pick(value, {"the default", "PCIe, which turns NVLink P2P off", "NVLink", "C2C"})
               : pick(value, {"the default", "the PCIe mailbox", "PCIe BAR1", "NVLink", "C2C"});
  }
  if (name == "rmpciep2ptype") {
    return branch != 0 && branch < k_renumbered_branch ? "ignored before 575"
                                                       : pick(value, {"the mailbox", "BAR1", "automatic"});
  }
  if (name == "rmforcestaticbar1") {
    return branch != 0 && branch < k_static_bar1_branch ? "ignored before 565"
                                                        : pick(value, {"off", "on", "automatic", "GPU only"});
  }
  if (name == "peermappingoverride") {
    return value == 0 ? "off" : "users without root may map other devices' registers";
  }
  if (name == "rmdisablefeaturedisablement") {
    return "undocumented; said to lift product restrictions";
  }
  return name == "clforcep2p" ? "not a key of the open driver" : "not decoded";
}

std::string describe_key(const RegistryKey& key, int branch) {
  return fmt::format("{}={}{}: {}", key.name, key.text, key.device.empty() ? "" : " for " + key.device,
                     key.value ? meaning_of(key, branch) : "malformed, so the driver drops it");
}

// Mistakes that the driver accepts in silence.
std::optional<std::string> key_mistake(const Node& node, const RegistryKey& key) {
  const auto name = to_lower(key.name);
  if (!key.value) {
    return "is malformed, so the driver drops it";
  }
  if (name == "forcep2p" && (*key.value & ~0x333U) != 0 && !contains(to_lower(key.text), "0x")) {
    return "is read as a decimal number; it needs 0x in front";
  }
  if (name == "rmforcestaticbar1" && key.value == 1U &&
      std::ranges::any_of(node.driver.gpus, [](const auto& entry) {
        return entry.second.bar1 && entry.second.bar1->total < entry.second.memory;
      })) {
    return "keeps a GPU from starting when its BAR1 is smaller than its memory";
  }
  return std::nullopt;
}

std::vector<std::string> option_differences(const ModuleOptions& stored, const ModuleOptions& loaded) {
  std::vector<std::string> lines;
  for (const auto& [name, option] : stored) {
    const auto now = loaded.find(name);
    const auto number = parse_module_number(option.value);
    if (now != loaded.end() && !name.starts_with("RegistryDwords") && number &&
        number != parse_module_number(now->second.value)) {
      lines.push_back(fmt::format("NVreg_{} is {} in {}, and {} in the loaded module", name, option.value,
                                  option.origin, now->second.value));
    }
  }
  const auto on_disk = registry_keys(stored);
  const auto in_module = registry_keys(loaded);
  for (const auto& [have, lack, place] : {std::tuple{&on_disk, &in_module, "only on disk"},
                                          {&in_module, &on_disk, "loaded, but not on disk"}}) {
    for (const RegistryKey& key : *have) {
      if (std::ranges::count(*lack, key) == 0) {
        lines.push_back(fmt::format("{}={} is {}", key.name, key.text, place));
      }
    }
  }
  return lines;
}

} // namespace

void check_registry(const Facts& facts, Findings& findings) {
  const Node& node = facts.node;
  const auto options = node.driver.loaded_options.value_or(ModuleOptions{});
  const auto keys = registry_keys(options);
  std::vector<std::string> decoded;
  decoded.reserve(keys.size());
  for (const RegistryKey& key : keys) {
    decoded.push_back(describe_key(key, node.driver.branch()));
  }
  const auto add = [&](std::string id, Severity severity, std::string summary, std::string observed,
                       std::string advice) {
    findings.push_back({.id = std::move(id),
                        .severity = severity,
                        .summary = std::move(summary),
                        .expected = "the driver's defaults",
                        .observed = std::move(observed),
                        .evidence = decoded,
                        .advice = std::move(advice)});
  };
  const std::size_t earlier = findings.size();
  const auto forced = registry_value(keys, "ForceP2P");
  if (forced && is_p2p_verified(facts)) {
    add("p2p-forced", Severity::info,
        "ForceP2P is set, and P2P was verified with these cards and this driver.",
        fmt::format("ForceP2P={:#x}", *forced), "`gpuvet p2p` tests it again.");
  } else if (forced && (*forced & 0x11) != 0) {
    add("p2p-forced", Severity::warn,
        "ForceP2P is set, so the driver's \"OK\" only echoes the key and proves nothing.",
        fmt::format("ForceP2P={:#x}", *forced), "Run `gpuvet p2p` to see whether the right bytes arrive.");
  }
  if (registry_value(keys, "PeerMappingOverride").value_or(0) != 0) {
    add("peer-mapping-override", Severity::warn,
        "PeerMappingOverride lets any user map other devices' registers into a GPU.",
        "PeerMappingOverride is on",
        "It is not a P2P switch, and it weakens security. Remove it unless a program is known to need it.");
  }
  for (const RegistryKey& key : keys) {
    if (const auto mistake = key_mistake(node, key)) {
      add("driver-options", Severity::warn,
          fmt::format("The registry key {}={} {}.", key.name, key.text, *mistake), "a mistaken key",
          "Correct it in modprobe.d, and reload the driver.");
    }
  }
  if (!keys.empty() && findings.size() == earlier) {
    add("driver-options", Severity::info,
        fmt::format("The driver was loaded with {}.", count_of(keys.size(), "registry key")), "keys are set",
        "Nothing to do, if they are meant.");
  }
  const auto remap = options.find("DmaRemapPeerMmio");
  if (remap != options.end() && remap->second.value == "0" &&
      std::ranges::count(facts.gpus, pci::IommuMode::translated, &pci::Function::iommu) != 0) {
    decoded = {"NVreg_DmaRemapPeerMmio=0"};
    add("driver-options", Severity::warn,
        "DmaRemapPeerMmio is 0 under a translating IOMMU, so every peer access will fault.",
        "peer BARs are not mapped in the IOMMU", "Remove the option, or give the GPUs identity domains.");
  }
}

void check_option_drift(const Facts& facts, Findings& findings) {
  const Driver& driver = facts.node.driver;
  const auto lines = driver.stored_options && driver.loaded_options
                         ? option_differences(*driver.stored_options, *driver.loaded_options)
                         : std::vector<std::string>{};
  if (!lines.empty()) {
    findings.push_back({.id = "driver-options",
                        .summary = "The nvidia module was loaded with other options than those on disk.",
                        .expected = "the options in modprobe.d",
                        .observed = count_of(lines.size(), "difference"),
                        .evidence = lines,
                        .advice = "Rebuild the initramfs and reboot. If several files set "
                                  "NVreg_RegistryDwords, only the last counts: merge them."});
  }
}

} // namespace gpuvet::driver
