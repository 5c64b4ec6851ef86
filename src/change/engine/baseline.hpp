#pragma once

#include "change/plan/step.hpp"

// One boot, held against an earlier one. Devices are matched by identity, since buses may have new numbers.
namespace gpuvet::change {

struct BootReview {
  Stops stops;
  std::vector<std::string> harm;
  std::vector<std::string> notes;
};

// The devices that have gone, moved, come, or lost something that they had.
void review_devices(const Node& earlier, const Node& now, BootReview& review);
// The errors that the earlier boot did not have.
void review_errors(const Node& earlier, const Node& now, BootReview& review);
// The faults that do not count against a change, as fault_keys gives them in this boot.
std::vector<std::string> faults_carried_over(const Node& earlier, const Node& now,
                                             const std::vector<std::string>& known);
// Counts as GPUs, in both boots, the devices that had these addresses in the earlier one.
void name_gpus_in_both(const std::vector<std::string>& addresses, Node& earlier, Node& now);

} // namespace gpuvet::change
