#include "handout/consumers.hpp"

#include "mig/names.hpp"
#include "model/mig_layout.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {
namespace {

// Why CUDA's numbers for the node's devices are not their positions in address order; nothing where they are.
std::optional<std::string_view> numbering_mismatch(const std::vector<MigGpu>& gpus) {
  if (std::ranges::any_of(gpus, &MigGpu::enabled)) {
    return "CUDA has no number for each MIG device";
  }
  if (std::ranges::any_of(gpus, [&](const MigGpu& gpu) { return gpu.name != gpus.front().name; })) {
    return "CUDA numbers GPUs of different models by their speed";
  }
  return std::nullopt;
}

bool is_wholly_chosen(const MigGpu& gpu, const Shares& shares) {
  const auto chosen = static_cast<std::size_t>(std::ranges::count(shares, &gpu, &Share::gpu));
  if (!gpu.enabled()) {
    return chosen == 1;
  }
  return gpu.devices ? chosen == gpu.devices->size() : gpu.devices.is(Error::Kind::absent);
}

} // namespace

// Slurm hides only the devices that gres.conf lists. Any other stays in every job's sight, and so must come
// last in CUDA's order.
Result<SlurmDevices> slurm_devices(const Node& node, Shares shares) {
  std::ranges::sort(shares, {}, [](const Share& share) {
    return std::pair(share.gpu->address, share.device != nullptr ? share.device->index : 0);
  });
  const auto& gpus = *node.mig.gpus;
  for (const MigGpu& gpu : gpus) {
    if (!is_wholly_chosen(gpu, shares) &&
        (numbering_mismatch(gpus) || gpu.address < shares.back().gpu->address)) {
      return invalid(
          "Slurm's jobs could land on what is left out of {}, because Slurm gives them numbers and "
          "hides only the devices in gres.conf; name no device, to hand out all of them",
          label_of(node, gpu));
    }
  }
  return SlurmDevices{shares, node.mig.unreachable.empty() ? numbering_mismatch(gpus)
                                                           : "the driver cannot reach every GPU"};
}

bool fills_instance(const MigDevice& device) {
  return !mig::parse_name(device.name).value_or(mig::Name{}).compute_slices;
}

// The device plugin looks at the whole node, whatever was selected here.
Result<ResourceCounts> single_strategy(const Node& node, const Shares& shares) {
  std::set<std::string> kinds;
  for (const MigGpu& gpu : *node.mig.gpus) {
    if (!gpu.enabled()) {
      kinds.insert("whole GPUs");
    } else if (!gpu.devices || gpu.devices->empty()) {
      return invalid("it needs MIG devices on every GPU that has MIG on, and {} has none", gpu.address);
    } else {
      std::ranges::transform(*gpu.devices, std::inserter(kinds, kinds.end()), &MigDevice::name);
    }
  }
  if (kinds.size() > 1) {
    return invalid("it needs one kind of device on the node, and this has {}",
                   join({kinds.begin(), kinds.end()}, ", "));
  }
  return ResourceCounts{{"nvidia.com/gpu", static_cast<int>(shares.size())}};
}

ResourceCounts mixed_strategy(const Shares& shares) {
  ResourceCounts counts;
  for (const Share& share : shares) {
    if (share.device == nullptr) {
      ++counts["nvidia.com/gpu"];
    } else if (fills_instance(*share.device)) {
      ++counts["nvidia.com/mig-" + replace_all(share.device->name, "+", ".")];
    }
  }
  return counts;
}

} // namespace gpuvet
