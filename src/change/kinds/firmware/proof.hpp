#pragma once

#include "change/kinds/firmware/firmware.hpp"

namespace gpuvet::change::firmware {

// What one boot shows of a step.
struct Proof {
  enum class Outcome { holds, fails, unseen };

  Outcome outcome = Outcome::unseen;
  std::string words;
  bool has_effect = false; // The machine itself shows it, so the next boot must too.
};

Proof prove_step(const Step& step, const Node& baseline, const Node& now);
// The step is a rollback's, and the setting must be as in the baseline.
Proof prove_reversal(const Step& step, const Node& baseline, const Node& now);

// "IOMMU was Enabled, and is now Disabled", for each known setting that no step is about.
std::vector<std::string> other_settings_changed(const Steps& steps, const Node& earlier, const Node& now);
// The names of all other attributes that both boots show, with different values.
std::vector<std::string> other_attributes_changed(const Steps& steps, const Node& earlier, const Node& now);

} // namespace gpuvet::change::firmware
