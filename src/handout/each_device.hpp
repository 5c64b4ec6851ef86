#pragma once

#include "handout/claim.hpp"

namespace gpuvet {

// One MIG device's part in `exec --each`.
struct DeviceRun {
  std::string index; // "0:1"
  std::string profile;
  std::string uuid;
  // As a shell gives it. An error says why the command did not run there.
  Result<int> status = failure(Error::Kind::not_collected, "it was not started");
  Duration time{};
};

struct EachRequest {
  std::vector<std::string> selectors; // none for every MIG device
  Duration timeout;
  Duration wait; // for all of them to come free
};

// Runs the job on all the devices at once, each under its own claim and with no input. Every line of output
// gets its device's index in front.
Result<std::vector<DeviceRun>> run_on_each_device(const Root& root, const EachRequest& request,
                                                  const ClaimedJob& job);

} // namespace gpuvet
