#pragma once

#include "base/units.hpp"
#include "evidence/claims.hpp"
#include "handout/shares.hpp"

namespace gpuvet {

struct DeviceClaim {
  std::string uuid;
  ClaimKey key;
  ClaimFile file;
};

struct ClaimedJob {
  std::vector<std::string> words;
  std::vector<std::string> environment;   // as NAME=VALUE
  void (*tell)(std::string_view message); // reports a failure to start, from the child that met it
};

constexpr const char* k_visible_devices = "CUDA_VISIBLE_DEVICES";

// The MIG devices that `selectors` name, or all, within the caller's CUDA_VISIBLE_DEVICES. None is an error.
Result<Shares> visible_mig_devices(const Node& node, const std::vector<std::string>& selectors);
// The error is `timed_out` when the device is not free.
Result<DeviceClaim> claim_device(const Root& root, const Share& share, Duration timeout);

// Claims a MIG device that matches `selector`. The error is `timed_out` when none came free within `wait`.
Result<DeviceClaim> claim_free_device(const Root& root, const std::string& selector, Duration timeout,
                                      Duration wait);

// Runs a command on the claimed device, and gives its status, as a shell would, as soon as it has ended.
// The claim passes to a keeper process, which stays until all that the command started has ended too.
Result<int> run_with_claim(const ClaimedJob& job, DeviceClaim claim);

} // namespace gpuvet
