#include "compare/profile.hpp"

namespace gpuvet {
namespace {

std::string mapping_yaml(std::string_view key, const std::map<std::string, std::string>& values) {
  std::string text = values.empty() ? "" : fmt::format("{}:\n", key);
  for (const auto& [name, value] : values) {
    text += fmt::format("  {}: {}\n", name, yaml_string(value));
  }
  return text;
}

std::string device_yaml(const ProfileDevice& device) {
  const Placement& placement = device.placement;
  std::vector<std::string> place{fmt::format("role: {}", to_string(placement.role))};
  for (const auto& [key, value] : {std::pair{"id", placement.id ? placement.id->str() : ""},
                                   {"slot", placement.slot},
                                   {"position", placement.position},
                                   {"address", placement.address ? placement.address->str() : ""}}) {
    if (!value.empty()) {
      place.push_back(fmt::format("{}: {}", key, yaml_string(value)));
    }
  }
  std::map<std::string_view, std::vector<std::string>> groups; // "bars.1" goes into "bars"
  std::vector<std::string> link;
  std::vector<std::string> rest;
  for (const auto& [key, value] : device.traits) {
    using enum Property::Unit;
    const Property& row = *find_property(&Property::profile_key, key);
    const auto bare = row.unit == size ? replace_all(value, " ", "") : replace_all(value, " Gb/s", "");
    if (const auto index = after(key, ".")) {
      groups[before(key, ".")].push_back(fmt::format("{}: {}", *index, bare));
    } else if (row.unit == text || row.unit == version || row.unit == iommu_mode) {
      rest.push_back(fmt::format("{}: {}", key, yaml_string(value)));
    } else {
      (row.gate == Gate::driver ? rest : link).push_back(fmt::format("{}: {}", key, bare));
    }
  }
  for (const auto& [key, members] : groups) {
    link.push_back(fmt::format("{}: {{{}}}", key, join(members, ", ")));
  }
  std::vector<std::string> identity;
  identity.reserve(placement.identity.size());
  for (const auto& [kind, value] : placement.identity) {
    identity.push_back(fmt::format("{}: {}", kind, yaml_string(value)));
  }
  std::vector<std::string> lines{join(place, ", "), join(link, ", "), join(rest, ", "), join(identity, ", ")};
  std::erase(lines, "");
  return fmt::format("  - {{{}}}\n", join(lines, ",\n     "));
}

std::string devices_yaml(const std::vector<ProfileDevice>& devices) {
  std::string text = "\n# position is the root bus, then each device.function on the way down. width and "
                     "generation are the\n"
                     "# path's narrowest; acs is each port's control word from the root down. min_ports is "
                     "in Gb/s.\ndevices:\n";
  std::string previous;
  for (const ProfileDevice& device : devices) {
    if (std::exchange(previous, device.placement.name) != device.placement.name && !previous.empty()) {
      text += fmt::format("  # {}\n", printable(previous));
    }
    text += device_yaml(device);
  }
  return text;
}

std::string waivers_yaml(const std::set<std::string>& ids, Date expiry) {
  std::string text = fmt::format("\n# A waiver turns a finding into a note until it expires. {}\nwaivers:\n",
                                 ids.empty() ? "For example:" : "These warnings stood at capture:");
  for (const auto& id : ids.empty() ? std::set<std::string>{"link-width"} : ids) {
    text += fmt::format("#  - {{finding: {}, severity: warn, reason: say why, expires: {}}}\n", id,
                        format_date(expiry));
  }
  return text;
}

} // namespace

std::string profile_yaml(const Profile& profile, const std::string& mig_section,
                         const std::set<std::string>& warnings, const ProfileSections& kept) {
  const Date review = profile.review_by.value_or(today());
  std::string text = fmt::format(
      "# A gpuvet hardware profile, for `gpuvet check --profile`. Whatever you delete is not checked.\n"
      "name: {}\nrevision: {}  # of the hardware\nreview_by: {}\n"
      "pinned: {}  # true: tied to one node's serials, UUIDs and addresses\n\nowners:  # who to call when a "
      "gate fails\n",
      yaml_string(profile.name), yaml_string(profile.revision), format_date(review), profile.pinned);
  for (const Gate gate : k_gates) {
    text += fmt::format("  {}: {}\n", to_string(gate),
                        yaml_string(profile.owners.contains(gate) ? profile.owners.at(gate) : ""));
  }
  text += '\n' + mapping_yaml("host", profile.host);
  if (!profile.versions.empty()) {
    text += "\n# On other versions the profile is stale, which is a warning.\n" +
            mapping_yaml("versions", profile.versions);
  }
  if (!profile.min_versions.empty()) {
    text += "\n# A node with an older version fails.\n" + mapping_yaml("min_versions", profile.min_versions);
  }
  if (profile.devices) {
    text += devices_yaml(*profile.devices);
  }
  if (profile.cuda_devices) {
    text += fmt::format("\ncuda_devices: {}\n", *profile.cuda_devices);
  }
  text += "\n# Every pair within a group must have P2P. gpuN counts the GPUs above.\np2p:\n";
  for (const auto& group : profile.p2p) {
    std::vector<std::string> names;
    names.reserve(group.size());
    for (const int index : group) {
      names.push_back(fmt::format("gpu{}", index));
    }
    text += fmt::format("  - [{}]\n", join(names, ", "));
  }
  text += fmt::format("\ngpudirect_rdma: {}  # true: the NICs must be able to reach GPU memory\n"
                      "nccl: {}  # true: `check --active` must be able to run NCCL\n{}",
                      profile.gpudirect_rdma, profile.nccl, floors_yaml(profile.floors));
  text += (mig_section.empty() ? "" : "\n") + mig_section;
  for (const auto& [key, section] : kept) {
    text += key == "waivers" ? "" : '\n' + section;
  }
  return text + "\nversion: 1  # below all that is checked, so that a copy that was cut short is refused\n" +
         (kept.contains("waivers") ? '\n' + kept.at("waivers") : waivers_yaml(warnings, review));
}

} // namespace gpuvet
