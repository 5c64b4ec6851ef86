#include "handout/claim.hpp"

#include "evidence/collect_nvml.hpp"
#include "handout/shares.hpp"
#include "input/decode.hpp"
#include "model/mig_layout.hpp"

#include <algorithm>
#include <thread>

namespace gpuvet {
namespace {

constexpr Duration k_claim_retry{250};

// A scheduler that has set the variable has chosen which devices this job may use.
bool is_visible(const Share& share) {
  const char* variable = std::getenv(k_visible_devices);
  if (variable == nullptr) {
    return true;
  }
  return std::ranges::any_of(split(variable, ','), [&](std::string_view part) {
    const auto word = trim(part);
    return word == share.uuid() || word == std::to_string(share.gpu->nvml_index) ||
           (word.starts_with("GPU-") && share.gpu->uuid.starts_with(word)) ||
           word == fmt::format("MIG-{}/{}/{}", share.gpu->uuid, share.device->instance_id,
                               share.device->compute_id);
  });
}

ClaimKey claim_key(const Share& share) {
  return {share.gpu->address, share.device->instance_id, share.device->compute_id};
}

// A change may have destroyed the device between the reading and the claim. From the claim on, none can.
Result<bool> still_exists(const Root& root, const Share& share, Duration timeout) {
  const MigState now = decode_mig(collect_mig(root, timeout, MigDetail::all, share.gpu->uuid));
  if (!now.gpus) {
    return invalid("{}", now.gpus.error().message);
  }
  const auto identity = [](const MigDevice& device) {
    return std::tie(device.uuid, device.name, device.instance_id, device.compute_id);
  };
  const MigGpu* gpu = now.find(share.gpu->address);
  return gpu != nullptr && gpu->devices &&
         std::ranges::count(*gpu->devices, identity(*share.device), identity) != 0;
}

// A profile's id, as `mig profiles` prints it, stands for its name on each board.
std::string with_profile_names(const Node& node, const std::string& selector) {
  const auto id = parse_decimal(selector);
  std::vector<std::string> names;
  for (const MigGpu& gpu : *node.mig.gpus) {
    for (const mig::Profile& profile : gpu.profiles.value_or(mig::Profiles{})) {
      if (id && profile.id == id && gpu.devices &&
          std::ranges::count(*gpu.devices, profile.name, &MigDevice::name) != 0) {
        add_unless_listed(names, profile.name);
      }
    }
  }
  return names.empty() ? selector : join(names, ",");
}

Result<Shares> mig_devices_of_kind(const Node& node, const std::string& selector) {
  const auto named = with_profile_names(node, selector);
  if (parse_decimal(named)) {
    return invalid("--mig: no MIG device has the profile id {}; `gpuvet mig list` shows those that exist",
                   named);
  }
  return TRY(select_for_handout(node, {named})).shares;
}

// A GPU that cannot be seen into may have devices, so "every" would not be true.
Result<Shares> every_mig_device(const Node& node) {
  if (!node.mig.unreachable.empty()) {
    return invalid("{}", node.mig.unreachable.front().message);
  }
  Shares shares;
  for (const MigGpu& gpu : *node.mig.gpus) {
    if (gpu.enabled() && !gpu.devices) {
      return invalid("{}: {}", gpu.address, gpu.devices.error().message);
    }
    for (std::size_t i = 0; gpu.enabled() && i < gpu.devices->size(); ++i) {
      shares.push_back({&gpu, &gpu.devices->at(i)});
    }
  }
  return shares;
}

Result<DeviceClaim> try_to_claim(const Root& root, const std::string& selector, Duration timeout) {
  const Node node = load_mig_node(root, timeout, MigDetail::all);
  std::vector<std::string> reasons;
  for (const Share& share : TRY(visible_mig_devices(node, {selector}))) {
    auto claim = claim_device(root, share, timeout);
    if (!claim.is(Error::Kind::timed_out)) {
      return claim;
    }
    reasons.push_back(claim.error().message);
  }
  return failure(Error::Kind::timed_out, "no {} device is free: {}", selector, join_some(reasons));
}

} // namespace

Result<Shares> visible_mig_devices(const Node& node, const std::vector<std::string>& selectors) {
  if (!node.mig.gpus) {
    return invalid("{}", node.mig.gpus.error().message);
  }
  auto shares =
      TRY(selectors.empty() ? every_mig_device(node) : mig_devices_of_kind(node, join(selectors, ",")));
  if (shares.empty()) {
    return invalid("this machine has no MIG device; `gpuvet mig list` shows its GPUs");
  }
  if (!std::ranges::all_of(shares, &Share::device)) {
    return invalid("--mig: '{}' is not a MIG device; give a profile, such as 1g.5gb", join(selectors, ","));
  }
  std::erase_if(shares, [](const Share& share) { return !is_visible(share); });
  if (shares.empty()) {
    return invalid("{} hides every {} device", k_visible_devices,
                   selectors.empty() ? "MIG" : join(selectors, ","));
  }
  return shares;
}

Result<DeviceClaim> claim_device(const Root& root, const Share& share, Duration timeout) {
  const auto not_free = [&](const std::string& reason) {
    return failure(Error::Kind::timed_out, "{} {}", share.index(), reason);
  };
  const auto& processes = share.device->processes;
  if (!processes) {
    return not_free(fmt::format("cannot be seen into ({})", processes.error().message));
  }
  if (!processes->empty()) {
    return not_free("runs " + describe(processes->front()));
  }
  auto file = TRY(ClaimFile::open(root));
  if (!TRY(file.claim(claim_key(share)))) {
    return not_free(share.device->claimed() ? "is " + describe_claim(*share.device->claimants)
                                            : "is being claimed or changed by another gpuvet");
  }
  if (!TRY(still_exists(root, share, timeout))) {
    return not_free("has just been destroyed");
  }
  return DeviceClaim{share.uuid(), claim_key(share), std::move(file)};
}

Result<DeviceClaim> claim_free_device(const Root& root, const std::string& selector, Duration timeout,
                                      Duration wait) {
  const auto end = std::chrono::steady_clock::now() + wait;
  auto claim = try_to_claim(root, selector, timeout);
  while (claim.is(Error::Kind::timed_out) && std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(k_claim_retry);
    claim = try_to_claim(root, selector, timeout);
  }
  return claim;
}

} // namespace gpuvet
