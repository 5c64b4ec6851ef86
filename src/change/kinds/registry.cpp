#include "change/kinds/registry.hpp"

#include "base/units.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

constexpr int k_renumbered_branch = 575;
constexpr int k_static_bar1_branch = 565;

const std::vector<std::string>& known_keys() {
  static const std::vector<std::string> keys{
      "ForceP2P",          "RMForceP2PType",      "RMPcieP2PType",
      "RMForceStaticBar1", "PeerMappingOverride", "RMDisableFeatureDisablement"};
  return keys;
}

// The driver takes any name without a word, so a slip would pass for success.
Result<std::string> key_name(Draft& draft, const Yaml& entry) {
  const std::string& name = entry.key();
  const auto is_plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    return entry.error("a registry key has only letters, digits and _");
  }
  const bool is_loaded =
      registry_value(registry_keys(draft.node.driver.loaded_options.value_or(ModuleOptions{})), name)
          .has_value();
  for (const auto& known : known_keys()) {
    const auto distance = edit_distance(to_lower(name), to_lower(known));
    if (distance == 0) {
      return known;
    }
    if (distance <= 2 && name != "CLForceP2P" && !is_loaded && !entry.is_null()) {
      return entry.error(fmt::format("the driver would silently ignore this key; did you mean {}?", known));
    }
  }
  return name;
}

// Each word's place in the list is its value.
std::vector<std::string> words_of(const std::string& key, int branch) {
  if (key == "RMForceP2PType") {
    return branch < k_renumbered_branch
               ? std::vector<std::string>{"default", "mailbox", "bar1", "nvlink", "c2c"}
               : std::vector<std::string>{"default", "pcie", "nvlink", "c2c"};
  }
  if (key == "RMPcieP2PType") {
    return {"mailbox", "bar1", "auto"};
  }
  return key == "RMForceStaticBar1" ? std::vector<std::string>{"off", "on", "auto"}
                                    : std::vector<std::string>{};
}

Result<> add_word(RegistryWishes& wishes, const Yaml& entry, const std::string& key, int branch) {
  auto word = to_lower(TRY(entry.text()));
  if (key == "RMForceP2PType" && branch == 0) {
    return entry.error("this key was renumbered in driver 575, and no driver is loaded; give its number");
  }
  // From 575 this key only chooses PCIe, and a second one chooses how.
  if (key == "RMForceP2PType" && branch >= k_renumbered_branch && (word == "mailbox" || word == "bar1")) {
    wishes.emplace("RMPcieP2PType", word == "bar1" ? 1 : 0);
    word = "pcie";
  }
  const auto words = words_of(key, branch);
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    return entry.error(fmt::format("expected a number{}{}, found '{}'", words.empty() ? "" : " or one of ",
                                   join(words, ", "), word));
  }
  wishes[key] = found - words.begin();
  return {};
}

bool is_force_value(std::uint32_t value) {
  return (value & ~0x333U) == 0 && (value & value >> 1 & 0x111U) == 0;
}

Result<> check_for_driver(Draft& draft, const Yaml& place, const std::string& key, std::uint32_t value) {
  const int branch = draft.node.driver.branch();
  const int since = key == "RMPcieP2PType"       ? k_renumbered_branch
                    : key == "RMForceStaticBar1" ? k_static_bar1_branch
                                                 : 0;
  if (branch != 0 && branch < since) {
    return place.error(fmt::format("{} came with driver {}, and {} would silently ignore it", key, since,
                                   draft.node.driver.module_version));
  }
  if (key == "ForceP2P" && !is_force_value(value)) {
    return place.error(
        fmt::format("ForceP2P is {:#x}; it takes three hexadecimal digits from 0 to 2, as in 0x11", value));
  }
  const auto words = words_of(key, branch);
  if (key == "RMForceP2PType" && branch != 0) {
    if (value >= words.size()) {
      return place.error(fmt::format("driver {} has no RMForceP2PType {}", branch, value));
    }
    draft.note(fmt::format(
        "On driver {}, RMForceP2PType={} means {}. The numbers changed in 575, so apply the state "
        "again after an upgrade across it.",
        branch, value, words[value]));
  }
  if (std::ranges::count(known_keys(), key) == 0) {
    draft.note(fmt::format(
        "{} is not a key that gpuvet knows. The driver accepts any name, so reading it back shows "
        "only that it was passed.",
        key));
  }
  return {};
}

// Of the stock module, only Hopper's and Blackwell's code maps peers through BAR1.
bool has_stock_bar1_p2p(const pci::Function& gpu) {
  return (gpu.device >= 0x2300 && gpu.device < 0x2400) || gpu.device >= 0x2900;
}

void note_forcing(Draft& draft, const pci::Function& gpu, const RegistryWishes& changing) {
  const auto value_of = [&](const char* key) {
    return changing.contains(key) ? changing.at(key).value_or(0) : 0;
  };
  const bool is_old = draft.node.driver.branch() < k_renumbered_branch;
  const bool wants_bar1 = value_of("RMPcieP2PType") == 1 || (is_old && value_of("RMForceP2PType") == 2);
  const auto* listed = draft.node.driver.gpu_at(gpu.address);
  if (wants_bar1 && !has_stock_bar1_p2p(gpu)) {
    draft.note("BAR1 P2P on these GPUs needs a patched module: no key enables it in NVIDIA's own before "
               "Hopper. gpuvet patches no driver.");
  }
  if (value_of("ForceP2P") != 0) {
    draft.note("With ForceP2P the driver's \"OK\" only echoes the key. Run `gpuvet p2p` to see whether data "
               "arrives.");
  }
  if (value_of("ForceP2P") != 0 && listed != nullptr && contains_any(listed->name, {"GeForce", "CMP"})) {
    draft.note(
        "These keys go to disk untested. `gpuvet apply --fix p2p-unavailable` picks the keys for GeForce "
        "and CMP cards, and keeps them only once the data has arrived.");
  }
  if ((wants_bar1 || value_of("RMForceP2PType") == 1) && listed != nullptr && listed->nvlinks > 0) {
    draft.note(
        "Forcing PCIe turns P2P over NVLink off, and behind NVSwitches there is nothing to fall back on.");
  }
}

std::vector<std::string> pairs_without(const std::string& dwords, const RegistryWishes& wishes) {
  std::vector<std::string> pairs;
  const auto list = replace_all(dwords, " ", "");
  for (const auto pair : split(list, ';')) {
    const auto is_named = [&](const auto& wish) {
      return to_lower(wish.first) == to_lower(before(pair, "="));
    };
    if (!pair.empty() && std::ranges::none_of(wishes, is_named)) {
      pairs.emplace_back(pair);
    }
  }
  return pairs;
}

} // namespace

Result<RegistryWishes> parse_registry(Draft& draft, const Yaml& section) {
  RegistryWishes wishes;
  for (const Yaml* entry : TRY(section.entries())) {
    const auto key = TRY(key_name(draft, *entry));
    if (entry->is_null()) {
      wishes[key] = std::nullopt;
    } else if (const auto number = entry->number(); number && *number <= UINT32_MAX) {
      wishes[key] = *number;
    } else {
      TRY(add_word(wishes, *entry, key, draft.node.driver.branch()));
    }
  }
  return wishes;
}

RegistryWishes unmet_in(const std::string& dwords, const RegistryWishes& wishes) {
  const auto keys = registry_keys({{"RegistryDwords", {dwords}}});
  RegistryWishes unmet = wishes;
  std::erase_if(unmet, [&](const auto& wish) { return registry_value(keys, wish.first) == wish.second; });
  return unmet;
}

std::string merge_registry(const std::string& dwords, const RegistryWishes& wishes) {
  const auto unmet = unmet_in(dwords, wishes);
  auto pairs = pairs_without(dwords, unmet);
  for (const auto& [key, value] : unmet) {
    if (value) {
      pairs.push_back(*value < 10 ? fmt::format("{}={}", key, *value) : fmt::format("{}={:#x}", key, *value));
    }
  }
  return unmet.empty() ? dwords : join(pairs, ";");
}

Result<> judge_registry(Draft& draft, const Yaml& section, const RegistryWishes& changing,
                        bool driver_resizes) {
  for (const auto& [key, value] : changing) {
    if (value) {
      TRY(check_for_driver(draft, section, key, *value));
    }
    if (key == "PeerMappingOverride" && value > 0U) {
      draft.stop("unsafe-driver-key",
                 "PeerMappingOverride is no P2P switch: it lets any user map other devices' "
                 "registers into a GPU, which lifts a security measure.");
    } else if (key == "RMDisableFeatureDisablement" && value > 0U) {
      draft.stop("unsafe-driver-key",
                 "RMDisableFeatureDisablement is undocumented, and is said to lift product "
                 "restrictions in the GPU's firmware.");
    }
  }
  const bool maps_all = changing.contains("RMForceStaticBar1") && changing.at("RMForceStaticBar1") == 1U;
  for (const pci::Function* gpu : draft.node.gpus()) {
    if (gpu->vendor != pci::k_vendor_nvidia || gpu->passed_through()) {
      continue;
    }
    note_forcing(draft, *gpu, changing);
    const pci::Bar* aperture = gpu->aperture();
    const auto* resizable = aperture != nullptr ? gpu->resizable_bar(aperture->index) : nullptr;
    const bool may_grow = (driver_resizes || draft.detached.contains(gpu->address)) && resizable != nullptr &&
                          resizable->largest() >= gpu->memory;
    if (maps_all && aperture != nullptr && aperture->size < gpu->memory && !may_grow) {
      return section.error(fmt::format(
          "with RMForceStaticBar1=1, {} would fail to start: its BAR1 of {} is smaller than its {} of memory",
          draft.node.label(*gpu), format_size(aperture->size.value_or(0)), format_size(*gpu->memory)));
    }
  }
  return {};
}

} // namespace gpuvet::change
