#include "evidence/collect_users.hpp"

#include "evidence/paths.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {
namespace {

using Names = std::vector<std::string>;

constexpr int k_deepest_stack = 8;

Names names_in(const Root& root, const std::string& folder) {
  return root.list(folder).value_or(Names{});
}

std::string line_of(const Root& root, const std::string& path) {
  return std::string(trim(root.read(path, 4 * k_mib).value_or("")));
}

bool is_device_file(std::string_view target) {
  constexpr std::string_view prefixes[] = {
      "/dev/nvidia",      "/dev/vfio/", "/dev/dri/",   "/dev/snd/",
      "/dev/infiniband/", "/dev/nvme",  "/dev/accel/", "anon_inode:[vfio-device]"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return target.starts_with(prefix); });
}

// Follows what the system rests on down to sysfs folders, whose paths name the PCI devices above them.
class SystemDevices {
public:
  explicit SystemDevices(const Root& root) : m_root(root) {}

  Reading read() {
    const auto mounts = m_root.read("/proc/self/mountinfo", 64 * k_mib).value_or("");
    for (const auto line : split_lines(mounts)) {
      add_mount(split_words(line), split_words(after(line, " - ").value_or("")));
    }
    const auto swaps = line_of(m_root, "/proc/swaps");
    for (const auto line : split_lines(swaps)) {
      add_disk_file(before(line, " "), "holds swap");
    }
    const auto command_line = ' ' + line_of(m_root, "/proc/cmdline");
    add_disk_file(before(after(command_line, " root=").value_or(""), " "), "holds the file system at /");
    add_default_routes();
    return join({m_lines.begin(), m_lines.end()}, "\n");
  }

private:
  void add(const std::string& path, const std::string& use) {
    if (const auto folder = m_root.read_link(path)) {
      m_lines.insert(fmt::format("{}\t{}", *folder, use));
    }
  }

  void add_mount(const std::vector<std::string_view>& fields, const std::vector<std::string_view>& source) {
    if (fields.size() < 5 || source.size() < 2 || !m_seen_mounts.emplace(fields[2]).second) {
      return;
    }
    const auto use = fmt::format("holds the file system at {}", fields[4]);
    add_disk(
        std::string(base_name(m_root.read_link(fmt::format("/sys/dev/block/{}", fields[2])).value_or(""))),
        use, 0);
    add_disk_file(source[1], use); // Btrfs makes its device numbers up.
    if (source[0] == "btrfs") {
      for (const auto& volume : names_in(m_root, "/sys/fs/btrfs")) {
        for (const auto& disk : names_in(m_root, fmt::format("/sys/fs/btrfs/{}/devices", volume))) {
          add_disk(disk, "holds a mounted Btrfs file system", 0);
        }
      }
    } else if (source[0] == "zfs") { // Nothing in sysfs says which disks a pool has.
      for (const auto& disk : names_in(m_root, "/sys/block")) {
        add_disk(disk, "may hold a mounted ZFS pool", 0);
      }
    }
  }

  void add_disk_file(std::string_view path, const std::string& use) {
    if (path.starts_with("/dev/")) {
      add_disk(std::string(base_name(m_root.read_link(path).value_or(std::string(path)))), use, 0);
    }
  }

  void add_disk(const std::string& name, const std::string& use, int depth) {
    if (name.empty() || depth > k_deepest_stack) {
      return;
    }
    const auto path = "/sys/class/block/" + name;
    const auto folder = m_root.read_link(path).value_or("");
    add(path, use);
    // A partition's folder lies in its disk's, and only the disk lists what it is built on.
    for (const char* list : {"/slaves", "/../slaves"}) {
      for (const auto& lower : names_in(m_root, path + list)) {
        add_disk(lower, use, depth + 1);
      }
    }
    // With native multipath, a namespace belongs to a subsystem, and that links to its controllers.
    if (const auto subsystem = after(folder, "/nvme-subsystem/")) {
      for (const auto& controller :
           names_in(m_root, fmt::format("/sys/class/nvme-subsystem/{}", before(*subsystem, "/")))) {
        add("/sys/class/nvme/" + controller, use);
      }
    } else if (const auto number = decimal_after(name, "nvme"); number && folder.empty()) {
      add(fmt::format("/sys/class/nvme/nvme{}", *number), use);
    }
  }

  void add_default_routes() {
    const auto routes = line_of(m_root, "/proc/net/route");
    for (const auto line : split_lines(routes)) {
      if (const auto fields = split_words(line); fields.size() > 7 && fields[7] == "00000000") {
        add_interface(std::string(fields[0]), 0);
      }
    }
    const auto routes6 = line_of(m_root, "/proc/net/ipv6_route");
    for (const auto line : split_lines(routes6)) {
      if (const auto fields = split_words(line);
          fields.size() > 9 && fields[1] == "00" && fields[9] != "lo") {
        add_interface(std::string(fields[9]), 0);
      }
    }
  }

  // Bonds, bridges and VLANs link to what they are built on.
  void add_interface(const std::string& name, int depth) {
    add("/sys/class/net/" + name, "carries the default route");
    for (const auto& entry : names_in(m_root, "/sys/class/net/" + name)) {
      if (entry.starts_with("lower_") && depth < k_deepest_stack) {
        add_interface(std::string(*after(entry, "lower_")), depth + 1);
      }
    }
  }

  const Root& m_root;
  std::set<std::string> m_lines;
  std::set<std::string> m_seen_mounts;
};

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
    for (const auto& fd : descriptors.value_or(Names{})) {
      const auto target = root.read_link(fmt::format("/proc/{}/fd/{}", pid, fd));
      // The kernel also denies the links of a process that has just ended.
      if (target.is(Error::Kind::denied) && root.list(fmt::format("/proc/{}/fd", pid))) {
        return failure(Error::Kind::denied, "what process {} has open cannot be seen without CAP_SYS_PTRACE",
                       pid);
      }
      if (const auto path = target.value_or(""); is_device_file(path)) {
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
  recorder.record(paths::k_system_devices, [&] { return SystemDevices(root).read(); });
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
