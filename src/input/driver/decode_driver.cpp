#include "input/driver/decode_driver.hpp"

#include "evidence/paths.hpp"
#include "input/driver/decode_module.hpp"
#include "input/driver/gpu_facts.hpp"
#include "input/driver/nvml_health.hpp"
#include "input/driver/stall.hpp"
#include "pci/roles.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::uint64_t k_most_driver_gpus = 256;

// `failed` when the GPU is out of reach. Any other kind leaves it undecided. Any call may say
// that the GPU needs a reset, which goes into `health`.
std::optional<Error> worst_error_of(const Evidence& evidence, const std::string& folder, GpuHealth& health) {
  std::optional<Error> doubt;
  for (auto at = evidence.entries().lower_bound(folder);
       at != evidence.entries().end() && at->first.starts_with(folder); ++at) {
    const auto& [key, reading] = *at;
    if (!reading.is(Error::Kind::failed) && !reading.is(Error::Kind::denied)) {
      continue;
    }
    const auto name = std::string_view(key).substr(folder.size());
    const auto status = static_cast<nvml::Status>(reading.error().code);
    const bool identifies = name == "handle" || name == "address" || name == "uuid";
    if (status == nvml::Status::reset_required) {
      health.ask_for(Recovery::reset);
      continue;
    }
    if (status == nvml::Status::gpu_lost || (identifies && reading.is(Error::Kind::failed))) {
      return reading.error();
    }
    if (!doubt && (identifies || (status == nvml::Status::unknown &&
                                  contains_any(name, {"memory", "bar1", "fabric", "active"})))) {
      doubt = Error{Error::Kind::denied, reading.error().message};
    }
  }
  return doubt;
}

DriverGpu decode_driver_gpu(const Evidence& evidence, const std::string& folder) {
  DriverGpu gpu;
  gpu.error = worst_error_of(evidence, folder, gpu.health);
  gpu.lacks_bar1 = evidence.get(folder + "bar1").is(Error::Kind::absent);
  for (const GpuFact& fact : gpu_facts()) {
    if (fact.decoder.from_nvml != nullptr) {
      fact.decoder.from_nvml(evidence.text(folder + fact.nvml.entry), gpu);
    }
  }
  decode_nvml_health(evidence, folder, gpu);
  return gpu;
}

// Returns the direct links to each other GPU. Old drivers do not name the kind of a link's far end.
std::map<pci::Address, int> decode_nvlinks(const Evidence& evidence, const std::string& folder,
                                           const pci::Tree& tree, DriverGpu& gpu) {
  std::map<pci::Address, int> peers;
  int active = 0;
  // Older bundles end at the usual number, whatever the GPU has.
  const auto was_asked = [&](unsigned link) {
    return evidence.has(fmt::format("{}nvlink/{}/active", folder, link));
  };
  const bool has_more = was_asked(nvml::k_usual_nvlinks) || was_asked(nvml::k_usual_nvlinks + 1);
  bool exists = true;
  for (unsigned link = 0; link < (exists && has_more ? nvml::k_max_nvlinks : nvml::k_usual_nvlinks); ++link) {
    const auto key = fmt::format("{}nvlink/{}/", folder, link);
    const auto state = evidence.decimal(key + "active");
    exists = state.has_value();
    if (!exists && !evidence.get(key + "active").is(Error::Kind::absent)) {
      return {};
    }
    if (state == 0U) {
      gpu.health.links_down.insert(static_cast<int>(link));
    }
    if (state != 1U) {
      continue;
    }
    ++active;
    const auto peer = pci::parse_address(evidence.text(key + "peer"));
    const pci::Function* far_end = peer ? tree.find(*peer) : nullptr;
    if (evidence.decimal(key + "type") == static_cast<std::uint64_t>(nvml::LinkPeer::nvswitch) ||
        (far_end != nullptr && far_end->class_code == pci::k_class_other_bridge)) {
      ++gpu.nvlinks_to_switch;
    } else if (peer) {
      ++peers[*peer];
    }
  }
  if (evidence.decimal(folder + "links_to_switch") == static_cast<std::uint64_t>(active)) {
    gpu.nvlinks_to_switch = active;
  }
  gpu.nvlinks = active;
  return peers;
}

void decode_driver_pairs(const Evidence& evidence, int from, const std::map<pci::Address, int>& peers,
                         Driver& driver) {
  const DriverGpu& source = driver.gpus.at(from);
  for (const auto& [to, target] : driver.gpus) {
    if (to == from) {
      continue;
    }
    const auto status = [&](std::string_view kind) -> std::optional<P2pStatus> {
      const auto code = evidence.decimal(fmt::format("/nvml/p2p/{}/{}/{}", from, to, kind));
      return code ? std::optional(static_cast<P2pStatus>(std::min<std::uint64_t>(*code, 6))) : std::nullopt;
    };
    DriverPair& pair = driver.pairs[{from, to}] = {status("read"), status("write"), status("atomics")};
    pair.lacks_status = evidence.get(fmt::format("/nvml/p2p/{}/{}/read", from, to)).is(Error::Kind::absent);
    if (source.nvlinks && target.nvlinks && target.address) {
      const auto direct = peers.find(*target.address);
      pair.nvlinks = (direct == peers.end() ? 0 : direct->second) +
                     std::min(source.nvlinks_to_switch, target.nvlinks_to_switch);
    }
  }
}

void decode_nvml(const Evidence& evidence, Node& node) {
  Driver& driver = node.driver;
  if (!evidence.has("/nvml/load")) {
    return;
  }
  driver.answer = {};
  for (const char* step : {paths::k_nvml_collected, "/nvml/load", "/nvml/init", "/nvml/count"}) {
    if (const auto& reading = evidence.get(step); driver.answer && !reading) {
      driver.answer = Failure(reading.error());
    }
  }
  const auto& init = evidence.get("/nvml/init");
  driver.version_mismatch = !init && init.error().code == static_cast<int>(nvml::Status::library_mismatch);
  driver.library_version = after(evidence.text("/nvml/nvml_version"), ".").value_or("");
  if (const auto cuda = evidence.decimal("/nvml/cuda_version")) {
    driver.cuda_version = fmt::format("{}.{}", *cuda / 1000, *cuda % 1000 / 10);
  }
  const auto count =
      static_cast<int>(std::min(evidence.decimal("/nvml/count").value_or(0), k_most_driver_gpus));
  driver.lists_all = driver.answer.has_value();
  std::map<int, std::map<pci::Address, int>> peers;
  for (int index = 0; index < count; ++index) {
    const auto folder = fmt::format("/nvml/gpu/{}/", index);
    driver.gpus[index] = decode_driver_gpu(evidence, folder);
    peers[index] = decode_nvlinks(evidence, folder, node.tree, driver.gpus[index]);
  }
  for (const auto& [index, direct] : peers) {
    decode_driver_pairs(evidence, index, direct, driver);
  }
}

// "NVRM version: NVIDIA UNIX [Open Kernel Module for] x86_64 [Kernel Module]  535.230.02  ..."
std::string module_version_in(std::string_view text) {
  for (const auto word : split_words(before(text, "\n"))) {
    if (is_digit(word.front()) && contains(word, ".")) {
      return std::string(word);
    }
  }
  return {};
}

bool are_modprobe_files_read(const Evidence& evidence) {
  const auto is_known = [&](const std::string& path) {
    return evidence.get(path) || evidence.get(path).is(Error::Kind::absent);
  };
  return std::ranges::all_of(paths::k_modprobe_folders, [&](const char* folder) {
    return is_known(Evidence::list_key(folder)) &&
           std::ranges::all_of(evidence.list(folder), [&](const std::string& name) {
             return !name.ends_with(".conf") || is_known(fmt::format("{}/{}", folder, name));
           });
  });
}

// Text that numbers the GPUs without their addresses counts them in bus order, if it has them all.
void place_numbered_gpus(Node& node) {
  pci::Functions bound = node.gpus();
  std::erase_if(bound, [](const pci::Function* gpu) {
    return gpu->vendor != pci::k_vendor_nvidia || gpu->driver.value_or("nvidia") != "nvidia";
  });
  const auto has_address = [](const auto& entry) { return entry.second.address.has_value(); };
  if (node.inventory == Inventory::complete && bound.size() == node.driver.gpus.size() &&
      std::ranges::none_of(node.driver.gpus, has_address)) {
    auto next = bound.begin();
    for (auto& [index, gpu] : node.driver.gpus) {
      gpu.address = (*next++)->address;
    }
  }
}

} // namespace

void decode_driver(const Evidence& evidence, Node& node) {
  Driver& driver = node.driver;
  if (const auto& version = evidence.get(paths::k_nvidia_version)) {
    driver.module_loaded = true;
    driver.module_version = module_version_in(*version);
  } else if (version.is(Error::Kind::absent)) {
    driver.module_loaded = false;
  } else if (version.is(Error::Kind::timed_out)) {
    driver.answer = Failure(version.error());
  }
  if (!driver.module_loaded && !node.host.modules.empty()) {
    driver.module_loaded = node.host.modules.contains("nvidia");
  }
  if (const auto& params = evidence.get(paths::k_nvidia_params)) {
    driver.loaded_options = parse_loaded_options(*params);
  }
  // A container has its own /etc, and a paste shows only the files that it quotes.
  if (auto stored = find_stored_options(evidence);
      node.source == Source::text ? !stored.empty()
                                  : !node.host.in_container && are_modprobe_files_read(evidence)) {
    driver.stored_options = std::move(stored);
  }
  decode_nvidia_module(evidence, driver);
  decode_nvml(evidence, node);
  if (driver.answer.is(Error::Kind::timed_out)) {
    driver.stall = decode_stall(evidence, driver.answer.error());
  }
}

void join_driver_to_bus(Node& node) {
  if (node.source == Source::text) {
    place_numbered_gpus(node);
  }
  for (const auto& [index, gpu] : node.driver.gpus) {
    pci::Function* function = gpu.address ? node.tree.find(*gpu.address) : nullptr;
    if (function == nullptr && gpu.address && node.inventory != Inventory::complete) {
      function = &node.tree.ensure(*gpu.address);
    }
    if (function == nullptr) {
      continue;
    }
    // A log may have named the address without saying what is there.
    if (!function->class_code && !function->is_bridge()) {
      function->vendor = function->vendor.value_or(pci::k_vendor_nvidia);
      function->role = pci::Role::gpu;
    }
    function->uuid = gpu.uuid;
    function->memory = gpu.memory;
    function->driver = function->driver.value_or("nvidia");
    function->unit_serial = gpu.serial;
    // The driver knows cards that are newer than pci.ids.
    function->name = gpu.name.empty() || gpu.name.ends_with("...") ? function->name : gpu.name;
    if (gpu.id && !function->device) {
      function->device = gpu.id->device;
    }
    if (!function->link && gpu.width != 0 && gpu.max_width != 0) {
      function->link = pci::LinkEnd{.max_width = gpu.max_width, .width = gpu.width};
    }
  }
}

} // namespace gpuvet
