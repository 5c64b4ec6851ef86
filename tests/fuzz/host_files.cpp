// The target `host-files`: a host's own configuration, and the exports of its firmware.

#include "evidence/boot_words.hpp"
#include "evidence/collect_passthrough.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"
#include "evidence/system_devices.hpp"
#include "input/bundled.hpp"
#include "input/decode_passthrough.hpp"
#include "input/firmware_export.hpp"
#include "input/privacy/withhold.hpp"
#include "support.hpp"

namespace gpuvet::fuzz {
namespace {

bool is_plain_word(std::string_view word) {
  return std::ranges::all_of(word, [](char c) { return is_alphanumeric(c) || contains("-_. ", {&c, 1}); });
}

bool decodes_guests(const char* path, const Reading& lines) {
  require(lines.has_value(), "guests' files that can be opened are read");
  Evidence evidence;
  evidence.put(path, lines);
  Node node;
  decode_passthrough(evidence, node);
  const Passthrough& found = node.passthrough;
  const auto devices = std::ranges::count_if(split_lines(*lines), [](std::string_view line) {
    return !line.starts_with("slot\t") && !line.starts_with("args\t");
  });
  require(std::cmp_equal(found.assignments.size() + found.mappings.size(), devices),
          "each stored device of a guest is decoded");
  return !found.assignments.empty();
}

// The lines of a guest and those of the mappings cannot be taken for each other, so one text serves as both.
bool run_proxmox(std::string_view bytes) {
  const Scratch scratch;
  scratch.put("/etc/pve/nodes/pve/qemu-server/100.conf", bytes);
  scratch.put("/etc/pve/mapping/pci.cfg", bytes);
  return decodes_guests(paths::k_proxmox_guests, read_proxmox_guests(scratch.root(), "pve"));
}

bool run_libvirt(std::string_view bytes) {
  const Scratch scratch;
  scratch.put("/etc/libvirt/qemu/guest.xml", bytes);
  return decodes_guests(paths::k_libvirt_guests, read_libvirt_guests(scratch.root()));
}

// A bundle may come from anyone, so the lines that the collector makes can hold anything too.
bool run_stored_lines(std::string_view bytes) {
  const pci::Address gpu = *pci::parse_address("0000:01:00.0");
  Evidence evidence;
  for (const char* path : {paths::k_proxmox_guests, paths::k_boot_words, paths::k_boot_kernels,
                           paths::k_system_devices, paths::k_open_devices}) {
    evidence.put(path, std::string(bytes));
  }
  for (const char* name : {".mdev-types", "nvidia/creatable_vgpu_types", "reset_method", "sriov_totalvfs"}) {
    evidence.put(paths::device(gpu, name), std::string(bytes));
  }
  Node node;
  node.tree.functions[gpu].address = gpu;
  decode_settings(evidence, node);
  decode_users(evidence, node);
  decode_passthrough(evidence, node);
  const auto& types = node.passthrough.devices.at(gpu).vgpu_types;
  require(std::ranges::all_of(node.passthrough.assignments, is_plain_word, &Assignment::id) &&
              std::ranges::all_of(types, is_plain_word, &VgpuType::id),
          "what reaches a command line is a plain word");
  return !types.empty();
}

bool edits_boot_file(std::string_view host_name, std::string_view text) {
  const BootHost& host = boot_host_named(host_name);
  const Scratch scratch;
  scratch.put(host.path, text);
  const auto stored = read_boot_words(scratch.root(), host);
  if (!accepts(stored)) {
    return false;
  }
  const auto written = [&](std::string_view old, const std::vector<std::string>& words) {
    auto edited = with_boot_words(old, host, words);
    require(edited.has_value(), "a boot file that was read can be edited");
    scratch.put(host.path, *edited);
    const auto again = read_boot_words(scratch.root(), host);
    require(again && again->words == words && again->earlier == stored->earlier,
            "an edited boot file has the words that were asked for");
    return std::move(*edited);
  };
  auto more = stored->words;
  more.emplace_back("pci=disable_acs_redir=0000:00:01.0;0000:00:02.0");
  // kernelstub's JSON is written anew.
  require(written(written(text, more), stored->words) == text || host.store == BootStore::kernelstub,
          "a rollback restores a boot file byte for byte");
  return true;
}

// gpuvet edits these two only through its own drop-in, and through grubby.
bool reads_boot_file(std::string_view host_name, std::string_view path, std::string_view text) {
  const Scratch scratch;
  scratch.put(path, text);
  scratch.put("/boot/grub2/grubenv", text);
  return accepts(read_boot_words(scratch.root(), boot_host_named(host_name)));
}

bool run_module_file(std::string_view bytes) {
  Evidence evidence;
  evidence.put("/etc/modprobe.d/local.conf", std::string(bytes));
  const auto options = find_stored_options(evidence);
  for (const Keep keep : {Keep::harmless, Keep::judged}) {
    // A backslash within a name hides it from the bundle's tables, which then withhold its value.
    require(contains(bytes, "\\") ||
                registry_keys(find_stored_options(shown_evidence(evidence, keep))) == registry_keys(options),
            "a bundle shows the driver's keys as the machine has them");
  }
  return !options.empty();
}

bool run_mounts(std::string_view bytes) {
  const Scratch scratch;
  for (const char* path :
       {"/proc/self/mountinfo", "/proc/swaps", "/proc/net/route", "/proc/net/ipv6_route"}) {
    scratch.put(path, bytes);
  }
  scratch.link("/sys/class/block/sda", "../../devices/pci0000:00/0000:00:17.0/block/sda");
  scratch.link("/sys/class/net/eth0", "../../devices/pci0000:00/0000:00:19.0/net/eth0");
  const auto lines = read_system_devices(scratch.root());
  require(lines && std::ranges::all_of(split_lines(*lines),
                                       [](auto line) { return std::ranges::count(line, '\t') == 1; }),
          "each line has a device and its use");
  return !lines->empty();
}

bool run_iomem(std::string_view bytes) {
  Evidence evidence;
  evidence.put("/proc/iomem", std::string(bytes));
  const Node node = decode_evidence(evidence, Source::live);
  require(decode_evidence(shown_evidence(evidence, Keep::judged), Source::bundle).framebuffers.size() ==
              node.framebuffers.size(),
          "a redacted bundle shows the same consoles");
  return !node.framebuffers.empty();
}

bool run_redfish(std::string_view bytes) {
  Node attached;
  read_redfish_settings(bytes, attached);
  const Scratch scratch;
  const auto kept = read_firmware_export(scratch.put("/bios.json", bytes));
  if (!accepts(kept)) {
    return false;
  }
  Node node;
  require(add_firmware_export(*kept, node) && !node.firmware_settings.empty(),
          "an export that was accepted gives settings");
  return true;
}

constexpr FileKind k_host_files[] = {
    {"proxmox", run_proxmox},
    {"libvirt", run_libvirt},
    {"stored", run_stored_lines},
    {"grub", [](std::string_view text) { return edits_boot_file("GRUB", text); }},
    {"first-line", [](std::string_view text) { return edits_boot_file("Proxmox on systemd-boot", text); }},
    {"cmdline", [](std::string_view text) { return edits_boot_file("systemd-boot", text); }},
    {"kernelstub", [](std::string_view text) { return edits_boot_file("Pop!_OS", text); }},
    {"drop-in",
     [](std::string_view text) {
       return reads_boot_file("Debian or Ubuntu", "/etc/default/grub.d/zzz.cfg", text);
     }},
    {"entry",
     [](std::string_view text) {
       return reads_boot_file("RHEL or Fedora", "/boot/loader/entries/linux.conf", text);
     }},
    {"modprobe", run_module_file},
    {"mounts", run_mounts},
    {"iomem", run_iomem},
    {"redfish", run_redfish}};

} // namespace

bool run_host_file(std::string_view bytes) {
  return run_marked(k_host_files, bytes);
}

} // namespace gpuvet::fuzz
