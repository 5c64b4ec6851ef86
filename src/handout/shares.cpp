#include "handout/shares.hpp"

#include "evidence/collect_mig.hpp"
#include "mig/names.hpp"
#include "model/guests.hpp"
#include "model/mig_layout.hpp"
#include "model/selector.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// The two parts of "<gpu>:<index>". A vendor:device ends in four digits, and an address in a function.
std::optional<std::pair<std::string_view, std::uint64_t>> gpu_and_index(std::string_view selector) {
  const auto colon = selector.rfind(':');
  const bool has_form = colon != std::string_view::npos && colon != 0 && selector.size() - colon <= 3;
  const auto index = has_form ? parse_decimal(selector.substr(colon + 1)) : std::nullopt;
  return index ? std::optional(std::pair(selector.substr(0, colon), *index)) : std::nullopt;
}

bool names_mig_devices(std::string_view selector) {
  return to_lower(selector).starts_with("mig-") || mig::parse_name(selector) || gpu_and_index(selector);
}

// A bare number is the driver's index. So is gpuN where only the driver was read, as for `exec`.
Result<std::vector<std::string>> driver_indices(const Node& node, std::string_view selector) {
  const auto parts = gpu_and_index(selector);
  if (!parts || parse_decimal(parts->first)) {
    return std::vector{std::string(selector)};
  }
  if (to_lower(selector).starts_with("gpu") && parse_decimal(parts->first.substr(3)) && !node.listed) {
    return std::vector{std::string(selector.substr(3))};
  }
  return list_of(TRY(select_mig_gpus(node, parts->first)),
                 [&](const MigGpu* gpu) { return fmt::format("{}:{}", gpu->nvml_index, parts->second); });
}

bool names_share(std::string_view selector, const Share& share) {
  const auto lower = to_lower(selector);
  const auto name = mig::parse_name(selector);
  return lower == to_lower(share.uuid()) || lower == share.index() ||
         lower == to_lower(fmt::format("MIG-{}/{}/{}", share.gpu->uuid, share.device->instance_id,
                                       share.device->compute_id)) ||
         (name && mig::device_name(name->instance, name->compute_slices.value_or(name->slices)) ==
                      share.device->name);
}

Result<Shares> shares_of(const Node& node, const MigGpu& gpu) {
  if (!gpu.devices && !gpu.devices.is(Error::Kind::absent)) {
    return Failure(gpu.devices.error().within(label_of(node, gpu)));
  }
  if (!gpu.enabled()) {
    return Shares{{&gpu}};
  }
  Shares shares;
  if (gpu.devices) {
    for (const MigDevice& device : *gpu.devices) {
      shares.push_back({&gpu, &device});
    }
  }
  return shares;
}

Result<Shares> all_shares(const Node& node) {
  if (!node.mig.gpus) {
    return Failure(node.mig.gpus.error());
  }
  Shares shares;
  for (const MigGpu& gpu : *node.mig.gpus) {
    std::ranges::copy(TRY(shares_of(node, gpu)), std::back_inserter(shares));
  }
  return shares;
}

Result<Shares> named_mig_devices(const Node& node, std::string_view selector) {
  Shares named;
  std::vector<std::string> present;
  const auto forms = TRY(driver_indices(node, selector));
  for (const Share& share : TRY(all_shares(node))) {
    if (share.device == nullptr) {
      continue;
    }
    if (std::ranges::any_of(forms, [&](const auto& form) { return names_share(form, share); })) {
      named.push_back(share);
    } else {
      add_unless_listed(present, share.device->name);
    }
  }
  if (named.empty()) {
    return invalid("no MIG device matches '{}'; {}", selector,
                   present.empty() ? "there is none"
                                   : "there are " + join(present, ", ") + ", as `gpuvet mig list` shows");
  }
  return named;
}

Result<Shares> named_gpu_shares(const Node& node, std::string_view selector) {
  Shares named;
  for (const MigGpu* gpu : TRY(select_mig_gpus(node, selector))) {
    const auto shares = TRY(shares_of(node, *gpu));
    if (shares.empty()) {
      return failure(Error::Kind::absent, "{} has MIG on and no MIG device, so CUDA cannot use it",
                     label_of(node, *gpu));
    }
    named.insert(named.end(), shares.begin(), shares.end());
  }
  return named;
}

// The first error stays.
template <typename Items>
void add_new_items(Result<Items>& all, const Result<Items>& more) {
  if (!all || !more) {
    all = all ? more : all;
    return;
  }
  for (const auto& item : *more) {
    add_unless_listed(*all, item);
  }
}

Result<Selection> select_every_gpu(const Node& node) {
  if (node.gpus().empty()) {
    return invalid("the machine has no GPU{}",
                   node.tree.with_role(pci::Role::integrated_gpu).empty()
                       ? "; name the device to hand out"
                       : " but the processor's own; name that, or ask for its VFs with --vfs");
  }
  Selection all{all_shares(node)};
  if (all.shares && all.shares->empty()) {
    all.shares = failure(Error::Kind::absent, "the driver has no GPU or MIG device that CUDA can use");
  }
  for (const pci::Function* gpu : node.gpus()) {
    if (const auto checked = check_free_of_vfs(node, *gpu)) {
      all.functions->push_back(gpu);
    } else {
      all.kept_from_guests.push_back(checked.error());
    }
  }
  if (all.functions->empty()) {
    all.functions = Failure(all.kept_from_guests.front());
  }
  return all;
}

} // namespace

std::string Share::index() const {
  return device != nullptr ? fmt::format("{}:{}", gpu->nvml_index, device->index)
                           : std::to_string(gpu->nvml_index);
}

Result<std::vector<std::string>> Share::nodes() const {
  if (!gpu->minor_number) {
    return failure(Error::Kind::failed, "the driver does not give the device number of {}", gpu->address);
  }
  std::vector nodes{fmt::format("/dev/nvidia{}", *gpu->minor_number)};
  if (device != nullptr) {
    if (device->capability_nodes.empty()) {
      return failure(Error::Kind::failed, "{} does not give the device nodes of {}", k_mig_minors, uuid());
    }
    nodes.insert(nodes.end(), device->capability_nodes.begin(), device->capability_nodes.end());
  }
  return nodes;
}

Result<> check_free_of_vfs(const Node& node, const pci::Function& function) {
  const auto vfs = pci::to_strings(pci::addresses_of(vfs_of(node, function)));
  // Only root can read the count, and a paste may lack the VFs themselves.
  if (vfs.empty() && (!function.sriov || function.sriov->enabled == 0)) {
    return {};
  }
  return invalid(
      "{} has live VFs{}, which a guest that owned it would break; hand out VFs with --vfs or by address, or "
      "remove them first with an `sriov:` section and `gpuvet apply`",
      node.label(function), vfs.empty() ? "" : fmt::format(" ({})", join_some(vfs)));
}

Result<Selection> select_for_handout(const Node& node, const std::vector<std::string>& selectors) {
  if (selectors.empty()) {
    return select_every_gpu(node);
  }
  Selection selection;
  for (const auto& list : selectors) {
    for (const auto part : split(list, ',')) {
      const auto selector = trim(part);
      if (names_mig_devices(selector)) {
        add_new_items(selection.shares, {TRY(named_mig_devices(node, selector))});
        selection.functions = invalid(
            "{} is no PCI function; a virtual machine can have it only through a vGPU's VF", selector);
      } else {
        add_new_items(selection.functions, {TRY(select_all(node, selector))});
        add_new_items(selection.shares, named_gpu_shares(node, selector));
      }
    }
  }
  return selection;
}

} // namespace gpuvet
