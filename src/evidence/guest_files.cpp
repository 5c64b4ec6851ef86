// Reduces the configuration of Proxmox's and libvirt's guests to their PCI devices, before any of it is
// stored.
#include "base/units.hpp"
#include "evidence/collect_passthrough.hpp"
#include "evidence/paths.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace gpuvet {
namespace {

using GuestLines = std::set<std::string>;

// The message of a failed read has the path, and so the name of a guest or a node.
Failure unread_guest_file(const Error& error, std::string_view folder) {
  return failure(error.kind == Error::Kind::denied ? error.kind : Error::Kind::failed,
                 "the guests in {} cannot be read{}", folder,
                 error.kind == Error::Kind::denied ? " without root" : "");
}

// A guest may be deleted between the listing and the reading.
Reading read_guest_file(const Root& root, const std::string& path, std::string_view folder) {
  const auto text = root.read(path, 4 * k_mib);
  return text || text.is(Error::Kind::absent) ? Reading(text.value_or(""))
                                              : unread_guest_file(text.error(), folder);
}

std::string_view property_in(std::string_view list, std::string_view key) {
  std::string_view value;
  for (const auto part : split(list, ',')) {
    if (trim(before(part, "=")) == key) {
      value = trim(after(part, "=").value_or(""));
    }
  }
  return value;
}

// Proxmox's "01:00;0000:02:00.1", where an address without a function stands for every function.
std::vector<pci::Address> functions_in(const Root& root, std::string_view list) {
  std::vector<pci::Address> found;
  for (const auto part : split(list, ';')) {
    auto address = pci::parse_address(contains(part, ".") ? std::string(part) : fmt::format("{}.0", part));
    if (!address) {
      continue;
    }
    found.push_back(*address);
    while (!contains(part, ".") && ++address->function < 8) {
      if (root.read_link(paths::device(*address))) {
        found.push_back(*address);
      }
    }
  }
  return found;
}

// Both hypervisors let a guest have arguments for QEMU, such as "-device vfio-pci,host=01:00.0".
void add_qemu_arguments(std::string_view text, std::string_view guest, GuestLines& lines) {
  while (const auto rest = after(text, "vfio-pci,")) {
    text = *rest;
    if (const auto address =
            pci::parse_address(property_in(text.substr(0, text.find_first_of(" '\"")), "host"))) {
      lines.insert(fmt::format("unmanaged\t{}\t{}\t", *address, guest));
    }
  }
}

std::string guest_lines_text(const GuestLines& lines) {
  return join({lines.begin(), lines.end()}, "\n");
}

class ProxmoxFiles {
public:
  ProxmoxFiles(const Root& root, std::string_view node) : m_root(root), m_node(node) {}

  Reading read() {
    const auto folder = fmt::format("/etc/pve/nodes/{}/qemu-server", m_node);
    const auto names = m_root.list(folder);
    if (!names) { // Also while the cluster's file system is not mounted.
      return unread_guest_file(names.error(), "/etc/pve");
    }
    read_mappings(TRY(read_guest_file(m_root, "/etc/pve/mapping/pci.cfg", "/etc/pve")));
    for (const auto& name : *names) {
      if (const auto id = parse_decimal(before(name, ".conf")); id && name == fmt::format("{}.conf", *id)) {
        read_guest(std::to_string(*id),
                   TRY(read_guest_file(m_root, fmt::format("{}/{}", folder, name), "/etc/pve")));
      }
    }
    return guest_lines_text(m_lines);
  }

private:
  // A mapping's name starts a line, and below it each node has an indented "map" line for each device.
  void read_mappings(std::string_view text) {
    std::string name;
    for (const auto line : split_lines(text)) {
      if (!line.empty() && !is_blank(line.front())) {
        name = trim(line);
      }
      const auto map = trim(line).starts_with("map ") ? trim(line).substr(4) : "";
      const auto devices = functions_in(m_root, property_in(map, "path"));
      if (devices.empty() || property_in(map, "node") != m_node) {
        continue;
      }
      std::ranges::copy(devices, std::back_inserter(m_mappings[name]));
      const auto id = pci::parse_device_id(property_in(map, "id"));
      const auto group = parse_decimal(property_in(map, "iommugroup"));
      m_lines.insert(fmt::format("mapping\t{}\t{}\t{}", devices.front(), id ? id->str() : "",
                                 group ? std::to_string(*group) : ""));
    }
  }

  // What is pending counts from the next start on. Snapshots and templates do not start.
  void read_guest(const std::string& id, std::string_view text) {
    std::vector<std::pair<std::string_view, std::string_view>> settings;
    std::map<std::string_view, std::string_view> at_next_start;
    bool counts = true;
    for (const auto line : split_lines(text)) {
      const auto key = before(line, ":");
      const auto value = trim(after(line, ":").value_or(""));
      if (line.starts_with('[')) {
        counts = to_lower(trim(line)) == "[pending]";
      } else if (counts && key == "delete") {
        for (const auto name : split(value, ',')) { // A forced deletion starts with "!".
          at_next_start.erase(trim(after(name, "!").value_or(name)));
        }
      } else if (counts) {
        settings.emplace_back(key, value);
        at_next_start[key] = value;
      }
    }
    GuestLines devices;
    for (const auto& [key, value] : settings) {
      const bool stays = at_next_start[key] == value;
      if (key == "args") {
        add_qemu_arguments(value, id, devices);
        const auto aperture = decimal_after<int>(value, "opt/ovmf/X-PciMmio64Mb,string=");
        if (stays) {
          m_lines.insert(fmt::format("args\t\t{}\t{}", id, aperture.value_or(0)));
        }
      } else if (const auto slot = parse_decimal(after(key, "hostpci").value_or(""));
                 slot && key.starts_with("hostpci")) {
        m_lines.insert(fmt::format("slot\t\t{}\t{}", id, *slot));
        for (const auto& device : devices_in(value)) {
          devices.insert(
              fmt::format("{}\t{}\t{}\t{}", mode_of(value), device, id, stays ? std::to_string(*slot) : ""));
        }
      }
    }
    if (at_next_start["template"] != "1") {
      m_lines.merge(devices);
    }
  }

  std::vector<pci::Address> devices_in(std::string_view value) {
    if (const auto mapping = property_in(value, "mapping"); !mapping.empty()) {
      return m_mappings[std::string(mapping)];
    }
    for (const auto part : split(value, ',')) {
      if (!contains(part, "=")) {
        return functions_in(m_root, part);
      }
    }
    return functions_in(m_root, property_in(value, "host"));
  }

  static std::string_view mode_of(std::string_view value) {
    if (!property_in(value, "mdev").empty()) {
      return "mediated";
    }
    return property_in(value, "driver") == "keep" ? "unmanaged" : "managed";
  }

  const Root& m_root;
  std::string_view m_node;
  std::map<std::string, std::vector<pci::Address>> m_mappings;
  GuestLines m_lines;
};

// libvirt writes name='value'. A file that was edited by hand may have other quotes and blanks.
std::string_view attribute_in(std::string_view tag, std::string_view name) {
  while (const auto rest = after(tag, "=")) {
    const auto words = split_words(before(tag, "="));
    const auto quoted = trim(*rest);
    const auto value = quoted.empty() ? quoted : before(quoted.substr(1), quoted.substr(0, 1));
    if (!words.empty() && words.back() == name) {
      return value;
    }
    tag = quoted.substr(std::min(value.size() + 2, quoted.size()));
  }
  return {};
}

bool is_plain_uuid(std::string_view text) {
  return text.size() == 36 && std::ranges::all_of(text, [](char c) { return c == '-' || hex_value(c) >= 0; });
}

std::optional<pci::Address> pci_address_in(std::string_view tag) {
  const auto field = [&](std::string_view name) { // As in C: 0x41, 0101 and 65 are one bus.
    const std::string text(attribute_in(tag, name));
    char* end = nullptr;
    const std::uint64_t number = std::strtoull(text.c_str(), &end, 0);
    return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
  };
  if (!field("bus") || !field("slot")) {
    return std::nullopt;
  }
  return pci::parse_address(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", field("domain").value_or(0),
                                        *field("bus"), *field("slot"), field("function").value_or(0)));
}

// An address inside <source> is the host's, in a hostdev, an interface or an NVMe disk. Any other is the
// guest's.
void read_domain(const Root& root, std::string_view xml, GuestLines& lines) {
  const auto uuid = before(after(xml, "<uuid>").value_or(""), "<");
  const auto guest = is_plain_uuid(uuid) ? uuid : "(no UUID)";
  bool in_source = false;
  bool is_managed = false;
  while (const auto rest = after(xml, "<")) {
    const auto tag = before(*rest, ">");
    const auto name = Scanner(tag).word();
    xml = after(*rest, rest->starts_with("!--") ? "-->" : ">").value_or("");
    if (name == "hostdev" || name == "interface" || name == "actual" ||
        !attribute_in(tag, "managed").empty()) {
      is_managed = attribute_in(tag, "managed") == "yes";
    }
    if (name == "source" || name == "/source") {
      in_source = name == "source" && !tag.ends_with('/');
    } else if (name == "qemu:arg") {
      add_qemu_arguments(tag, guest, lines);
    } else if (name == "address" && in_source) {
      const auto mdev = attribute_in(tag, "uuid");
      const auto link =
          is_plain_uuid(mdev) ? root.read_link(fmt::format("/sys/bus/mdev/devices/{}", mdev)) : "";
      if (const auto parent = paths::parent_in(link.value_or(""))) {
        lines.insert(fmt::format("mediated\t{}\t{}\t", *parent, guest));
      } else if (const auto device = pci_address_in(tag)) {
        lines.insert(fmt::format("{}\t{}\t{}\t", is_managed ? "managed" : "unmanaged", *device, guest));
      }
    }
  }
}

} // namespace

Reading read_proxmox_guests(const Root& root, std::string_view host_name) {
  if (const auto folder = root.list("/etc/pve"); folder.is(Error::Kind::absent)) {
    return Failure(folder.error());
  }
  return ProxmoxFiles(root, before(host_name, ".")).read();
}

// The second folder has the running guests, with what was plugged in since they started.
Reading read_libvirt_guests(const Root& root) {
  GuestLines lines;
  bool is_installed = false;
  for (const char* folder : {"/etc/libvirt/qemu", "/run/libvirt/qemu"}) {
    const auto names = root.list(folder);
    if (names.is(Error::Kind::absent)) {
      continue;
    }
    if (!names) {
      return unread_guest_file(names.error(), folder);
    }
    is_installed = true;
    for (const auto& name : *names) {
      if (name.ends_with(".xml")) {
        read_domain(root, TRY(read_guest_file(root, fmt::format("{}/{}", folder, name), folder)), lines);
      }
    }
  }
  return is_installed ? Reading(guest_lines_text(lines))
                      : failure(Error::Kind::absent, "libvirt is not installed");
}

} // namespace gpuvet
