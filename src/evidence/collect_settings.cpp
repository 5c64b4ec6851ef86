#include "evidence/collect_settings.hpp"

#include "base/sha256.hpp"
#include "evidence/boot_words.hpp"
#include "evidence/paths.hpp"

#include <fcntl.h>

namespace gpuvet {
namespace {

constexpr std::uint8_t k_cap_msix = 0x11;

Result<unsigned> read_config_pair(const Descriptor& config, const pci::Address& device, std::size_t offset) {
  const auto bytes = TRY(config.read_at(offset, 2));
  if (bytes.size() != 2) {
    return failure(Error::Kind::denied, "{}: only root can read past the first 64 bytes", device);
  }
  return static_cast<std::uint8_t>(bytes[0]) | unsigned{static_cast<std::uint8_t>(bytes[1])} << 8;
}

void collect_vfs(Recorder& recorder, const pci::Address& physical) {
  const auto file = [&](std::string_view name) { return recorder.file(paths::device(physical, name)); };
  if (file("sriov_totalvfs").empty()) {
    return;
  }
  file("sriov_numvfs");
  file("sriov_drivers_autoprobe");
  const bool has_shares = parse_decimal(file("sriov_vf_total_msix")).value_or(0) != 0;
  for (int number = 0;; ++number) {
    const auto vf =
        pci::parse_address(recorder.link(paths::device(physical, fmt::format("virtfn{}", number))));
    if (!vf) {
      return;
    }
    if (has_shares) {
      recorder.record(paths::device(*vf, paths::k_msix_vectors), [&]() -> Reading {
        return std::to_string(TRY(read_msix_vectors(recorder.root(), *vf)));
      });
    }
  }
}

void collect_boot(Recorder& recorder) {
  const Root& root = recorder.root();
  const Reading& host =
      recorder.record(paths::k_boot_host, [&] { return Reading(detect_boot_host(root).name); });
  recorder.record(paths::k_boot_words, [&]() -> Reading {
    const auto stored = TRY(read_boot_words(root, boot_host_named(TRY(host))));
    return fmt::format("{}\n{}\n", join(stored.earlier, " "), join(stored.words, " "));
  });
  const Reading& initramfs = recorder.record(paths::k_boot_initramfs, [&] {
    const InitramfsTool* tool = detect_initramfs_tool(root);
    return Reading(tool != nullptr ? tool->name : "");
  });
  if (const InitramfsTool* tool = initramfs_tool_named(initramfs.value_or(""))) {
    for (const InitramfsFile& file : tool->files) {
      recorder.file(file.path);
    }
  }
  recorder.record(paths::k_boot_kernels, [&] { return Reading(join(installed_kernels(root), "\n")); });
  recorder.record(paths::k_boot_iommu_tables, [&]() -> Reading {
    auto tables = TRY(root.list("/sys/firmware/acpi/tables"));
    std::erase_if(tables,
                  [](const auto& name) { return !contains_any(name, {"DMAR", "IVRS", "IORT", "VIOT"}); });
    return join(tables, "\n");
  });
  recorder.record(paths::k_early_program, [&] { return digest_of_program(root, paths::k_early_program); });
}

} // namespace

Result<std::string> digest_of_program(const Root& root, const std::string& path) {
  return sha256(TRY(root.read(path, 1024 * k_mib)));
}

void collect_settings(Recorder& recorder) {
  collect_boot(recorder);
  for (const char* path : paths::k_own_files) {
    recorder.file(path);
  }
  for (const char* path : paths::k_own_links) {
    recorder.link(path);
  }
  recorder.file(paths::k_sriov_manage, 0);
  recorder.file(paths::k_vfio_sriov);
  recorder.list(paths::k_pci_drivers);
  recorder.list(paths::k_ipmi);
  for (const auto& name : recorder.list(paths::k_pci_devices)) {
    const auto address = pci::parse_address(name);
    const auto kind =
        address ? recorder.evidence().hex(paths::device(*address, "class")).value_or(0) >> 8 : 0;
    if (!address || kind == 0x0600 || kind == 0x0604) { // Host bridges and ports keep their drivers.
      continue;
    }
    recorder.file(paths::device(*address, "driver_override"));
    if (kind == 0x0300) {
      recorder.file(paths::device(*address, "boot_vga"));
    }
    collect_vfs(recorder, *address);
  }
  recorder.record(paths::k_settings_collected, [] { return Reading(""); });
}

Result<std::size_t> find_capability(const Root& root, const pci::Address& device, std::uint8_t id) {
  const auto config = TRY(root.open(paths::device(device, "config"), O_RDONLY));
  std::size_t at = TRY(read_config_pair(config, device, 0x34)) & 0xfcU;
  // A list can hold 48 entries, so a longer walk is a loop.
  for (int steps = 0; at >= 0x40 && steps < 48; ++steps) {
    const unsigned header = TRY(read_config_pair(config, device, at));
    if ((header & 0xffU) == id) {
      return at;
    }
    at = (header >> 8) & 0xfcU;
  }
  return failure(Error::Kind::absent, "{} shows no capability {:#x}", device, id);
}

Result<int> read_msix_vectors(const Root& root, const pci::Address& device) {
  const std::size_t at = TRY(find_capability(root, device, k_cap_msix));
  const auto config = TRY(root.open(paths::device(device, "config"), O_RDONLY));
  return static_cast<int>(TRY(read_config_pair(config, device, at + 2)) & 0x7ffU) + 1;
}

} // namespace gpuvet
