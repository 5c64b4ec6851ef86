#include "mig/parted.hpp"

#include "base/scanner.hpp"
#include "mig/names.hpp"
#include "mig/packing.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gpuvet::mig::parted {
namespace {

using Values = std::vector<const Yaml*>;

Result<> expect_v1(const Yaml& document, std::string_view key) {
  const Yaml* version = TRY(document.at(key));
  const auto text = TRY(version->text());
  return text == "v1" ? Result<>()
                      : version->error(fmt::format("this is '{}', and gpuvet reads mig-parted's v1", text));
}

Result<Values> items_at(const Yaml& parent, std::string_view key) {
  const Yaml* list = parent.find(key);
  return list != nullptr ? list->items() : Values{};
}

// "0x20B010DE", or with the subsystem "0x20B010DE:0x134F10DE".
Result<bool> filter_matches(const Yaml& filter, const Gpu& gpu) {
  const auto text = to_lower(TRY(filter.text()));
  Scanner scanner(text);
  const auto id = text.starts_with("0x") ? scanner.hex<std::uint32_t>() : std::nullopt;
  const auto subsystem = scanner.skip(":") ? scanner.hex<std::uint32_t>() : gpu.subsystem;
  if (!id || !subsystem || !scanner.done()) {
    return filter.error(
        fmt::format("'{}' is not a device and a vendor id, as in 0x20B010DE", TRY(filter.text())));
  }
  return id == gpu.id && subsystem == gpu.subsystem;
}

Result<std::vector<std::size_t>> pass_filter(const Yaml* filter, const std::vector<Gpu>& gpus) {
  const Values filters = filter == nullptr     ? Values{}
                         : filter->is_scalar() ? Values{filter}
                                               : TRY(filter->items());
  std::vector<std::size_t> passing;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    bool passes = filters.empty();
    for (const Yaml* one : filters) {
      passes |= TRY(filter_matches(*one, gpus[index]));
    }
    if (passes) {
      passing.push_back(index);
    }
  }
  return passing;
}

// One file serves many kinds of server, so an entry whose filter suits no GPU here is for another kind.
Result<std::vector<std::size_t>> chosen_gpus(const Yaml& item, const std::vector<Gpu>& gpus) {
  auto passing = TRY(pass_filter(item.find("device-filter"), gpus));
  const Yaml* devices = TRY(item.at("devices"));
  if (devices->is_scalar()) {
    if (TRY(devices->text()) != "all") {
      return devices->error("expected `all`, or a list of GPUs such as [0, 1]");
    }
    return passing;
  }
  std::vector<std::size_t> chosen;
  for (const Yaml* device : TRY(devices->items())) {
    const auto index = TRY(device->number());
    if (index >= gpus.size() && !passing.empty()) {
      return device->error(
          fmt::format("there is no GPU {}; the driver has {}", index, count_of(gpus.size(), "GPU")));
    }
    if (std::ranges::count(passing, index) != 0) {
      chosen.push_back(index);
    }
  }
  return chosen;
}

Result<Entry> config_entry(const Yaml& item) {
  TRY(item.expect_keys({"devices", "device-filter", "mig-enabled", "mig-devices"}));
  Entry entry{.enabled = TRY(TRY(item.at("mig-enabled"))->flag()), .place = place_of(item)};
  if (entry.enabled || item.find("mig-devices") != nullptr) {
    const Yaml* counts = TRY(item.at("mig-devices"));
    entry.instances = TRY(parse_counts(*counts));
    if (!entry.enabled && !entry.instances->empty()) {
      return counts->error("devices need `mig-enabled: true`");
    }
    if (entry.instances->empty() && !TRY(counts->entries()).empty()) {
      return counts->error("every count is zero; write {} for no devices");
    }
  }
  return entry;
}

Result<const Yaml*> find_label(const Yaml& configs, const std::string& label) {
  const auto all = TRY(configs.entries());
  std::vector<std::string> labels;
  for (const Yaml* config : all) {
    if (config->key() == label || (label.empty() && all.size() == 1)) {
      return config;
    }
    labels.push_back(config->key());
  }
  if (all.empty()) {
    return configs.error("there is no config here");
  }
  if (label.empty()) {
    return configs.error("choose one with -c: " + join_some(labels, 12));
  }
  const auto nearest = nearest_words(label, labels);
  return configs.error(fmt::format("there is no config '{}'; {}", label,
                                   nearest.empty() ? "there are " + join_some(labels, 12)
                                                   : "did you mean " + join(nearest, " or ") + "?"));
}

// Its ProfileID is NVML's index, not the id that nvidia-smi shows.
Result<InstanceRequest> saved_instance(const Yaml& instance, const Gpu& gpu) {
  const Yaml* index = TRY(instance.at("ProfileID"));
  const auto profile = std::ranges::find(gpu.profiles, TRY(index->number()), &Profile::index);
  if (profile == gpu.profiles.end()) {
    return index->error(fmt::format("{} has no such profile", gpu.address));
  }
  const auto start = TRY(TRY(TRY(instance.at("Placement"))->at("Start"))->number());
  InstanceRequest request{profile->name, static_cast<int>(std::min<std::uint64_t>(start, k_most_units)),
                          std::vector<int>{}, place_of(instance)};
  for (const Yaml* compute : TRY(items_at(instance, "ComputeInstances"))) {
    const auto slices = compute_slices_of(TRY(TRY(compute->at("ProfileID"))->number()));
    if (!slices) {
      return compute->error("there is no such compute profile");
    }
    request.compute->push_back(*slices);
  }
  return request;
}

std::string devices_block(const std::optional<Layout>& layout) {
  if (!layout) {
    return "      mig-enabled: false\n";
  }
  std::map<std::string, int> counts;
  for (const Instance& instance : *layout) {
    for (const Compute& compute : instance.compute) {
      ++counts[device_name(instance.profile, compute.slices)];
    }
  }
  std::string text =
      fmt::format("      mig-enabled: true\n      mig-devices:{}\n", counts.empty() ? " {}" : "");
  for (const auto& [name, count] : counts) {
    text += fmt::format("        {}: {}\n", yaml_string(name), count);
  }
  return text;
}

Result<Hook> read_hook(const Yaml& item) {
  TRY(item.expect_keys({"command", "args", "envs", "workdir"}));
  Hook hook{TRY(TRY(item.at("command"))->text())};
  for (const Yaml* argument : TRY(items_at(item, "args"))) {
    hook.arguments.push_back(TRY(argument->text()));
  }
  if (const Yaml* variables = item.find("envs")) {
    for (const Yaml* variable : TRY(variables->entries())) {
      hook.environment[variable->key()] = variable->is_null() ? "" : TRY(variable->text());
    }
  }
  if (const Yaml* folder = item.find("workdir")) {
    hook.folder = TRY(folder->text());
  }
  return hook;
}

} // namespace

bool is_config(const Yaml& document) {
  return document.find("mig-configs") != nullptr;
}

bool is_checkpoint(const Yaml& document) {
  return document.find("MigState") != nullptr;
}

Result<Section> read_config(const Yaml& document, const std::string& label, const std::vector<Gpu>& gpus) {
  TRY(document.expect_keys({"version", "mig-configs"}));
  TRY(expect_v1(document, "version"));
  const Yaml* config = TRY(find_label(*TRY(document.at("mig-configs")), label));
  std::map<std::size_t, Entry> entries; // mig-parted applies each entry in turn, so the last one counts.
  for (const Yaml* item : TRY(config->items())) {
    Entry entry = TRY(config_entry(*item));
    for (const std::size_t index : TRY(chosen_gpus(*item, gpus))) {
      entry.gpus = {gpus[index].address};
      entries[index] = entry;
    }
  }
  if (entries.empty()) {
    std::vector<std::string> ids;
    for (const Gpu& gpu : gpus) {
      add_unless_listed(ids, fmt::format("0x{:08X}", gpu.id));
    }
    return config->error("no entry matches a GPU of this machine, which has " +
                         (ids.empty() ? "none" : join(ids, ", ")));
  }
  Section section;
  for (auto& [index, entry] : entries) {
    if (gpus[index].has_mig || entry.enabled) {
      section.push_back(std::move(entry));
    }
  }
  return section;
}

Result<Section> read_checkpoint(const Yaml& document, const std::vector<Gpu>& gpus) {
  TRY(expect_v1(document, "Version"));
  Section section;
  for (const Yaml* device : TRY(TRY(TRY(document.at("MigState"))->at("Devices"))->items())) {
    const auto uuid = TRY(TRY(device->at("UUID"))->text());
    const auto gpu = std::ranges::find(gpus, uuid, &Gpu::uuid);
    if (gpu == gpus.end()) {
      return device->error(fmt::format("this machine has no GPU {}", uuid));
    }
    Entry entry{{uuid}, TRY(TRY(device->at("MigMode"))->number()) != 0, Requests{}, place_of(*device)};
    for (const Yaml* instance : entry.enabled ? TRY(items_at(*device, "GpuInstances")) : Values{}) {
      entry.instances->push_back(TRY(saved_instance(*instance, *gpu)));
    }
    if (gpu->has_mig || entry.enabled) {
      section.push_back(std::move(entry));
    }
  }
  return section;
}

std::string write_config(const std::string& label, const std::vector<Gpu>& gpus,
                         const std::vector<std::optional<Layout>>& layouts) {
  using Group = std::pair<std::uint32_t, std::string>;
  std::vector<Group> groups;
  groups.reserve(gpus.size());
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    groups.emplace_back(gpus[index].id, devices_block(layouts.at(index)));
  }
  std::string text = fmt::format("version: v1\nmig-configs:\n  {}:\n", yaml_string(label));
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    if (std::find(groups.begin(), group, *group) != group) {
      continue;
    }
    std::vector<std::size_t> members;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      if (groups[index] == *group) {
        members.push_back(index);
      }
    }
    const auto same_model = static_cast<std::size_t>(std::ranges::count(gpus, group->first, &Gpu::id));
    text += fmt::format("    - devices: {}\n",
                        members.size() == same_model ? "all" : fmt::format("[{}]", fmt::join(members, ", ")));
    text += same_model == gpus.size() ? "" : fmt::format("      device-filter: \"0x{:08X}\"\n", group->first);
    text += group->second;
  }
  return text;
}

Result<Hooks> read_hooks(const Yaml& document) {
  TRY(document.expect_keys({"version", "hooks"}));
  TRY(expect_v1(document, "version"));
  const Yaml* all = TRY(document.at("hooks"));
  TRY(all->expect_keys({"apply-start", "pre-apply-mode", "pre-apply-config", "apply-exit"}));
  Hooks hooks;
  for (const Yaml* list : TRY(all->entries())) {
    for (const Yaml* item : TRY(list->items())) {
      hooks[list->key()].push_back(TRY(read_hook(*item)));
    }
  }
  return hooks;
}

} // namespace gpuvet::mig::parted
