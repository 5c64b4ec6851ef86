#pragma once

#include "base/result.hpp"
#include "mig/profile.hpp"

namespace gpuvet::mig {

// What public listings of a board show. A live driver always overrides it.
struct Model {
  std::string name;
  std::vector<std::uint16_t> device_ids;
  bool placements_seen = false; // Otherwise they are taken to be those of every other seven-slice board.
  Profiles profiles;
};

std::vector<Model> known_models();
// Takes any case, and any run of words that only one name has, such as RTX-PRO-6000.
Result<Model> find_model(std::string_view name);
std::optional<Model> model_of(std::uint16_t device_id);

} // namespace gpuvet::mig
