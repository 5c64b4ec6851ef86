#include "base/files.hpp"
#include "base/units.hpp"
#include "compare/profile.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr int k_profile_version = 1;

Result<std::string> optional_text(const Yaml& map, std::string_view key) {
  const Yaml* value = map.find(key);
  return value != nullptr ? value->text() : std::string();
}

template <typename Parse>
auto parsed_as(const Yaml& value, Parse parse, std::string_view example)
    -> Result<std::decay_t<decltype(*parse(""))>> {
  const auto text = TRY(value.text());
  if (const auto result = parse(text)) {
    return *result;
  }
  return value.error(fmt::format("expected {}, found '{}'", example, text));
}

Result<Date> date_at(const Yaml& value) {
  return parsed_as(value, parse_date, "a date such as 2027-01-31");
}

Result<pci::Address> address_at(const Yaml& value) {
  return parsed_as(value, pci::parse_address, "a PCI address such as 0000:41:00.0");
}

Result<std::map<std::string, std::string>> text_mapping(const Yaml* section,
                                                        const std::vector<std::string>& keys) {
  std::map<std::string, std::string> values;
  if (section == nullptr) {
    return values;
  }
  TRY(section->expect_keys(keys));
  for (const auto& key : keys) {
    if (auto value = TRY(optional_text(*section, key)); !value.empty()) {
      values[key] = std::move(value);
    }
  }
  return values;
}

Result<std::string> one_of(const Yaml& value, const std::vector<std::string>& words) {
  auto word = to_lower(TRY(value.text()));
  if (std::ranges::count(words, word) == 0) {
    return value.error(fmt::format("expected one of {}, found '{}'", join(words, ", "), word));
  }
  return word;
}

// Gives the form that traits_of gives.
Result<std::string> read_trait(const Yaml& value, Property::Unit unit) {
  using enum Property::Unit;
  switch (unit) {
  case text: return value.text();
  case gigabits: return fmt::format("{:g} Gb/s", TRY(value.real()));
  case version: return to_lower(TRY(value.text()));
  case flag: return in_words(TRY(value.flag()), unit);
  case size: return format_size(TRY(value.size()));
  case iommu_mode: return one_of(value, {"off", "identity", "translated"});
  case acs_words: {
    std::vector<std::string> words;
    for (const Yaml* word : TRY(value.items())) {
      words.push_back(
          fmt::format("{:#06x}", TRY(parsed_as(*word, parse_hex, "a control word such as 0x001d"))));
    }
    return fmt::format("[{}]", join(words, ", "));
  }
  default: return std::to_string(TRY(value.number()));
  }
}

// "bars" holds "bars.0" to "bars.5".
Result<> read_trait_group(const Yaml& group, Traits& traits) {
  const auto prefix = group.key() + '.';
  std::vector<std::string> members;
  for (const Property& row : properties()) {
    if (row.profile_key.starts_with(prefix)) {
      members.emplace_back(row.profile_key.substr(prefix.size()));
    }
  }
  if (members.empty()) {
    return {};
  }
  TRY(group.expect_keys(members));
  for (const Yaml* member : TRY(group.entries())) {
    const auto key = prefix + member->key();
    traits[key] = TRY(read_trait(*member, find_property(&Property::profile_key, key)->unit));
  }
  return {};
}

Result<ProfileDevice> read_profile_device(const Yaml& entry) {
  std::vector<std::string> keys{"role", "id",     "slot", "position",   "address",
                                "uuid", "serial", "mac",  "pcie_serial"};
  for (const Property& row : properties()) {
    if (!row.profile_key.empty()) {
      add_unless_listed(keys, std::string(before(row.profile_key, ".")));
    }
  }
  TRY(entry.expect_keys(keys));
  ProfileDevice device;
  Placement& placement = device.placement;
  placement.role =
      *tracked_role_named(TRY(one_of(*TRY(entry.at("role")), {"gpu", "nic", "nvme", "nvswitch"})));
  placement.slot = TRY(optional_text(entry, "slot"));
  placement.position = to_lower(TRY(optional_text(entry, "position")));
  for (const Yaml* value : TRY(entry.entries())) {
    const std::string& key = value->key();
    if (value->is_null()) {
      continue;
    }
    if (key == "id") {
      placement.id = TRY(parsed_as(*value, pci::parse_device_id, "vendor:device, such as 10de:2330"));
    } else if (key == "address") {
      placement.address = TRY(address_at(*value));
    } else if (key == "uuid" || key == "serial" || key == "mac" || key == "pcie_serial") {
      placement.identity[key] = TRY(value->text());
    } else if (const Property* row = find_property(&Property::profile_key, key)) {
      device.traits[key] = TRY(read_trait(*value, row->unit));
    } else {
      TRY(read_trait_group(*value, device.traits));
    }
  }
  return device;
}

Result<std::vector<int>> read_p2p_group(const Yaml& entry, const Profile& profile) {
  std::vector<int> group;
  for (const Yaml* member : TRY(entry.items())) {
    group.push_back(TRY(read_gpu_number(TRY(member->text()), *member, profile)));
  }
  return group;
}

Result<Waiver> read_waiver(const Yaml& entry, const ProfileChecks& checks) {
  TRY(entry.expect_keys({"finding", "devices", "severity", "codes", "boot", "reason", "expires"}));
  const Yaml* id = TRY(entry.at("finding"));
  Waiver waiver{.finding = TRY(id->text()),
                .reason = TRY(TRY(entry.at("reason"))->text()),
                .expires = TRY(date_at(*TRY(entry.at("expires")))),
                .boot = TRY(optional_text(entry, "boot"))};
  if (const auto topic = checks.finding_id(waiver.finding); !topic) {
    return id->error(topic.error().message);
  }
  if (trim(waiver.reason).empty()) {
    return entry.error("a waiver needs a reason");
  }
  if (const Yaml* severity = entry.find("severity")) {
    waiver.severity = TRY(one_of(*severity, {"warn", "fail"})) == "warn" ? Severity::warn : Severity::fail;
  }
  if (const Yaml* devices = entry.find("devices")) {
    for (const Yaml* device : devices->is_scalar() ? std::vector{devices} : TRY(devices->items())) {
      waiver.devices.push_back(TRY(address_at(*device)));
    }
  }
  if (const Yaml* codes = entry.find("codes")) {
    for (const Yaml* code : TRY(codes->entries())) {
      waiver.codes[code->key()] = TRY(code->number());
    }
  }
  return waiver;
}

Result<> read_severities(const Yaml& section, const ProfileChecks& checks, Profile& profile) {
  for (const Yaml* entry : TRY(section.entries())) {
    if (const auto topic = checks.finding_id(entry->key()); !topic) {
      return entry->error(topic.error().message);
    }
    const auto word = TRY(one_of(*entry, {"info", "warn", "fail"}));
    profile.severities[entry->key()] = word == "info"   ? Severity::info
                                       : word == "warn" ? Severity::warn
                                                        : Severity::fail;
  }
  return {};
}

Result<> read_profile_lists(const Yaml& file, const ProfileChecks& checks, Profile& profile) {
  const auto items_of = [&](std::string_view key) {
    return file.find(key) != nullptr ? file.find(key)->items() : std::vector<const Yaml*>{};
  };
  if (file.find("devices") != nullptr) {
    profile.devices.emplace();
  }
  for (const Yaml* entry : TRY(items_of("devices"))) {
    profile.devices->push_back(TRY(read_profile_device(*entry)));
  }
  for (const Yaml* entry : TRY(items_of("p2p"))) {
    profile.p2p.push_back(TRY(read_p2p_group(*entry, profile)));
  }
  for (const Yaml* entry : TRY(items_of("waivers"))) {
    profile.waivers.push_back(TRY(read_waiver(*entry, checks)));
  }
  if (const Yaml* section = file.find("floors")) {
    profile.floors = TRY(read_floors(*section, profile));
  }
  return {};
}

} // namespace

Result<int> read_gpu_number(std::string_view name, const Yaml& place, const Profile& profile) {
  const auto gpus = !profile.devices ? 0 : std::ranges::count_if(*profile.devices, [](const auto& device) {
    return device.placement.role == pci::Role::gpu;
  });
  const auto lower = to_lower(name);
  const auto index = parse_decimal(lower.substr(lower.starts_with("gpu") ? 3 : 0));
  if (!index || std::cmp_greater_equal(*index, gpus)) {
    return place.error(fmt::format("'{}' is not one of the {} under devices", lower,
                                   count_of(static_cast<std::size_t>(gpus), "GPU")));
  }
  return static_cast<int>(*index);
}

Result<Profile> read_profile(const std::string& path, const ProfileChecks& checks) {
  const Yaml file = TRY(Yaml::load(path));
  TRY(file.expect_version(k_profile_version));
  TRY(file.expect_keys({"version", "name", "revision", "review_by", "pinned", "owners", "host", "versions",
                        "min_versions", "devices", "cuda_devices", "p2p", "gpudirect_rdma", "nccl", "floors",
                        "waivers", "severities", "mig", "application"}));
  Profile profile{
      .name = TRY(optional_text(file, "name")),
      .revision = TRY(optional_text(file, "revision")),
      .host = TRY(text_mapping(file.find("host"), {"model", "board", "board_revision", "serial"})),
      .versions =
          TRY(text_mapping(file.find("versions"), {"bios", "kernel", "driver", "module", "srcversion"})),
      .min_versions = TRY(text_mapping(file.find("min_versions"), {"bios", "kernel", "driver"}))};
  profile.name = profile.name.empty() ? std::string(base_name(input_name(path))) : profile.name;
  const auto owners =
      TRY(text_mapping(file.find("owners"), {"platform", "driver", "runtime", "application"}));
  for (const Gate gate : k_gates) {
    if (const auto owner = owners.find(std::string(to_string(gate))); owner != owners.end()) {
      profile.owners[gate] = owner->second;
    }
  }
  if (const Yaml* date = file.find("review_by")) {
    profile.review_by = TRY(date_at(*date));
  }
  for (const auto& [key, flag] : {std::pair{"pinned", &profile.pinned},
                                  {"gpudirect_rdma", &profile.gpudirect_rdma},
                                  {"nccl", &profile.nccl}}) {
    if (const Yaml* value = file.find(key)) {
      *flag = TRY(value->flag());
    }
  }
  if (const Yaml* count = file.find("cuda_devices")) {
    profile.cuda_devices = static_cast<int>(std::min<std::uint64_t>(TRY(count->number()), 1U << 20));
  }
  if (const Yaml* section = file.find("mig")) {
    profile.mig = TRY(mig::parse_section(*section));
  }
  if (const Yaml* section = file.find("application")) {
    TRY(checks.application(*section));
    profile.has_application = true;
  }
  if (const Yaml* section = file.find("severities")) {
    TRY(read_severities(*section, checks, profile));
  }
  TRY(read_profile_lists(file, checks, profile));
  return profile;
}

} // namespace gpuvet
