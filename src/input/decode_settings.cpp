#include "base/scanner.hpp"
#include "evidence/boot_hosts.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/paths.hpp"
#include "input/decode.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// Words, where quotes protect spaces.
std::vector<std::string> split_quoted(std::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (!is_blank(c) || quoted) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

void add_options(std::string_view line, std::string_view prefix, const std::string& origin,
                 ModuleOptions& options) {
  for (const auto& word : split_quoted(line)) {
    if (const auto value = after(word, "="); value && word.starts_with(prefix)) {
      options[std::string(before(word, "=").substr(prefix.size()))] = {std::string(*value), origin};
    }
  }
}

// For modprobe, a backslash continues a line, and before any other character it stands for nothing.
std::string without_backslashes(std::string_view text) {
  std::string plain;
  while (const auto rest = after(text, "\\")) {
    plain.append(before(text, "\\")).append(rest->starts_with('\n') ? "" : rest->substr(0, 1));
    text = rest->substr(rest->empty() ? 0 : 1);
  }
  return plain.append(text);
}

// modprobe reads the files of all its folders in name order, and an earlier folder hides a later one's
// namesake. It skips hidden files.
std::map<std::string, std::string> modprobe_files(const Evidence& evidence) {
  std::map<std::string, std::string> by_name;
  for (const std::string_view folder : paths::k_modprobe_folders) {
    const auto prefix = fmt::format("{}/", folder);
    for (auto at = evidence.entries().lower_bound(prefix);
         at != evidence.entries().end() && at->first.starts_with(prefix); ++at) {
      if (at->second && at->first.ends_with(".conf") && !base_name(at->first).starts_with('.')) {
        by_name.emplace(base_name(at->first), at->first);
      }
    }
  }
  return by_name;
}

DeviceSettings decode_device_settings(const Evidence& evidence, const pci::Address& address) {
  const auto path = [folder = paths::device(address, "")](std::string_view file) {
    return folder + std::string(file);
  };
  const auto number = [&](std::string_view file) {
    const auto value = evidence.decimal(path(file));
    return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
  };
  DeviceSettings device{.driver_override = parse_driver_override(evidence.text(path("driver_override"))),
                        .boot_vga = number("boot_vga") == 1,
                        .lacks_sriov = evidence.get(path("sriov_totalvfs")).is(Error::Kind::absent),
                        .total_vfs = number("sriov_totalvfs"),
                        .vf_count = number("sriov_numvfs"),
                        .autoprobe = number("sriov_drivers_autoprobe") != 0,
                        .msix_pool = number("sriov_vf_total_msix").value_or(0),
                        .msix_vectors = number(paths::k_msix_vectors)};
  while (const auto vf =
             pci::parse_address(evidence.link_name(path(fmt::format("virtfn{}", device.vfs.size()))))) {
    device.vfs.push_back(*vf);
  }
  return device;
}

BootSettings decode_boot_settings(const Evidence& evidence, const Node& node) {
  const auto strings = [](const std::vector<std::string_view>& views) {
    return std::vector<std::string>(views.begin(), views.end());
  };
  // The firmware's table decides, since a guest can have Intel's IOMMU beside any processor.
  const auto tables = evidence.text(paths::k_boot_iommu_tables);
  BootSettings boot{.kernels = strings(split_lines(evidence.text(paths::k_boot_kernels))),
                    .is_intel = tables.empty() ? contains(evidence.text("/proc/cpuinfo"), "GenuineIntel")
                                               : contains(tables, "DMAR"),
                    .firmware_has_iommu = !tables.empty()};
  if (node.host.in_container) {
    boot.words = invalid("it runs in a container, whose files are not those that the host boots from");
    return boot;
  }
  boot.host = evidence.text(paths::k_boot_host);
  boot.initramfs = evidence.text(paths::k_boot_initramfs);
  if (const Reading& stored = evidence.get(paths::k_boot_words)) {
    boot.earlier_words = strings(split_words(before(*stored, "\n")));
    boot.words = strings(split_words(after(*stored, "\n").value_or("")));
  } else if (!stored.is(Error::Kind::not_collected)) {
    boot.words = Failure(stored.error());
  }
  return boot;
}

} // namespace

std::string parse_driver_override(const std::string& text) {
  return text == "(null)" ? "" : text;
}

ModuleOptions parse_loaded_options(std::string_view params) {
  ModuleOptions options;
  for (const auto line : split_lines(params)) {
    if (const auto value = after(line, ":")) {
      options[std::string(trim(before(line, ":")))] = {replace_all(trim(*value), "\"", ""),
                                                       paths::k_nvidia_params};
    }
  }
  return options;
}

ModuleOptions find_stored_options(const Evidence& evidence) {
  ModuleOptions options;
  for (const auto& [name, path] : modprobe_files(evidence)) {
    const auto text = without_backslashes(evidence.text(path));
    for (const auto line : split_lines(text)) {
      Scanner scanner(line);
      const auto module = scanner.word() == "options" ? replace_all(scanner.word(), "-", "_") : "";
      if (module == "nvidia" || module == "nvidia_current") { // Debian renames the module.
        add_options(scanner.rest(), "NVreg_", path, options);
      }
    }
  }
  add_options(evidence.text("/proc/cmdline"), "nvidia.NVreg_", "the kernel's command line", options);
  return options;
}

void decode_settings(const Evidence& evidence, Node& node) {
  Settings& settings = node.settings;
  settings.complete = evidence.has(paths::k_settings_collected);
  for (const auto& [address, function] : node.tree.functions) {
    settings.devices[address] = decode_device_settings(evidence, address);
  }
  for (const char* path : paths::k_own_files) {
    settings.own_files.emplace(path, evidence.get(path));
  }
  for (const char* path : paths::k_own_links) {
    settings.own_files.emplace(path, evidence.link(path));
  }
  settings.own_files.emplace(paths::k_early_program, evidence.get(paths::k_early_program));
  settings.boot = decode_boot_settings(evidence, node);
  if (const InitramfsTool* tool = initramfs_tool_named(settings.boot.initramfs)) {
    for (const InitramfsFile& file : tool->files) {
      settings.own_files.emplace(file.path, evidence.get(file.path));
    }
  }
  settings.pci_drivers = evidence.list(paths::k_pci_drivers);
  settings.has_ipmi = !evidence.list(paths::k_ipmi).empty();
  settings.has_sriov_manage = evidence.get(paths::k_sriov_manage).has_value();
  settings.vfio_allows_vfs = evidence.text(paths::k_vfio_sriov) == "Y";
  settings.nvidia_is_renamed = std::ranges::any_of(evidence.entries(), [](const auto& entry) {
    return contains(entry.first, "/modprobe.d/") && entry.second && contains(*entry.second, "nvidia-current");
  });
}

} // namespace gpuvet
