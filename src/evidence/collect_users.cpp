#include "evidence/collect_users.hpp"

#include "base/units.hpp"
#include "evidence/paths.hpp"
#include "evidence/system_devices.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {
namespace {

using Names = std::vector<std::string>;

bool is_device_file(std::string_view target) {
  constexpr std::string_view prefixes[] = {
      "/dev/nvidia",      "/dev/vfio/", "/dev/dri/",   "/dev/snd/",
      "/dev/infiniband/", "/dev/nvme",  "/dev/accel/", "anon_inode:[vfio-device]"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return target.starts_with(prefix); });
}

// A mapping keeps a device open after its descriptor has been closed.
Names mapped_devices(const Root& root, const std::string& pid) {
  const auto maps = root.read(fmt::format("/proc/{}/maps", pid), 64 * k_mib).value_or("");
  Names paths;
  for (const auto line : split_lines(maps)) {
    if (const auto fields = contains(line, " /dev/") ? split_words(line) : std::vector<std::string_view>{};
        fields.size() > 5) {
      paths.emplace_back(fields[5]);
    }
  }
  return paths;
}

} // namespace

Reading read_open_devices(const Root& root) {
  std::set<std::string> lines;
  for (const auto& pid : TRY(root.list("/proc"))) {
    if (!parse_decimal(pid)) {
      continue;
    }
    const auto descriptors = root.list(fmt::format("/proc/{}/fd", pid));
    if (descriptors.is(Error::Kind::denied)) {
      return failure(Error::Kind::denied, "only root can see what other processes have open");
    }
    const auto name = printable(line_of(root, fmt::format("/proc/{}/comm", pid)));
    if (name.starts_with("nv-fabricmanage")) {
      lines.insert(fmt::format("{}\t{}\t-", pid, name));
    }
    Names targets = mapped_devices(root, pid);
    for (const auto& fd : descriptors.value_or(Names{})) {
      const auto target = root.read_link(fmt::format("/proc/{}/fd/{}", pid, fd));
      // The kernel also denies the links of a process that has just ended.
      if (target.is(Error::Kind::denied) && root.list(fmt::format("/proc/{}/fd", pid))) {
        return failure(Error::Kind::denied, "what process {} has open cannot be seen without CAP_SYS_PTRACE",
                       pid);
      }
      targets.push_back(target.value_or(""));
    }
    for (const auto& path : targets) {
      if (is_device_file(path)) {
        lines.insert(
            fmt::format("{}\t{}\t{}", pid, replace_all(name, "\t", " "), before(path, " (deleted)")));
      }
    }
  }
  return join({lines.begin(), lines.end()}, "\n");
}

Reading read_device_files(const Root& root, const pci::Address& device) {
  const auto link_name = [&](std::string_view name) {
    return std::string(base_name(root.read_link(paths::device(device, name)).value_or("")));
  };
  Names files;
  const auto add_each = [&](std::string_view folder, std::initializer_list<std::string_view> forms) {
    for (const auto& name : names_in(root, paths::device(device, folder))) {
      for (const auto form : forms) {
        files.push_back(replace_all(form, "@", folder == "sound" ? after(name, "card").value_or("") : name));
      }
    }
  };
  add_each("drm", {"/dev/dri/@"});
  add_each("accel", {"/dev/accel/@"});
  add_each("infiniband_verbs", {"/dev/infiniband/@"});
  add_each("vfio-dev", {"/dev/vfio/devices/@"});
  add_each("nvme", {"/dev/@", "/dev/@n*"});
  add_each("sound", {"/dev/snd/controlC@", "/dev/snd/pcmC@D*", "/dev/snd/hwC@D*"});
  const auto driver = link_name("driver");
  if (contains(driver, "vfio")) {
    files.push_back("/dev/vfio/" + link_name("iommu_group"));
  } else if (driver == "nvidia") {
    const auto information = line_of(root, fmt::format("/proc/driver/nvidia/gpus/{}/information", device));
    const auto minor = parse_decimal(before(after(information, "Device Minor:").value_or(""), "\n"));
    files.push_back(minor ? fmt::format("/dev/nvidia{}", *minor) : "/dev/nvidia*");
  }
  return join(files, "\n");
}

void collect_users(Recorder& recorder) {
  const Root& root = recorder.root();
  recorder.file(paths::k_first_kernel_thread);
  recorder.file(paths::k_reset_tool, 0);
  recorder.record(paths::k_system_devices, [&] { return read_system_devices(root); });
  const auto open =
      recorder.record(paths::k_open_devices, [&] { return read_open_devices(root); }).value_or("");
  for (const auto& name : recorder.list(paths::k_pci_devices)) {
    const auto address = pci::parse_address(name);
    const auto driver = address ? recorder.evidence().link_name(paths::device(*address, "driver")) : "";
    // Asking for an NVIDIA GPU's number wakes it, which only a holder is worth.
    if (!open.empty() && !driver.empty() && driver != "pcieport" &&
        (driver != "nvidia" || contains(open, "/dev/nvidia"))) {
      recorder.record(paths::device(*address, paths::k_device_files),
                      [&] { return read_device_files(root, *address); });
    }
  }
}

} // namespace gpuvet
