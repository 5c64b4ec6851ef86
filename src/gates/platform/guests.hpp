#pragma once

#include "gates/rule.hpp"
#include "model/guests.hpp"

namespace gpuvet::platform {

// The conditions of each device that is on vfio, in a guest's configuration or named with --passthrough.
void check_guest_devices(const Facts& facts, const Relatives& relatives, Findings& findings);
// Guests and resource mappings that name a device which is no longer as they say.
void check_guest_files(const Facts& facts, Findings& findings);

Coverage covers_vfio(const Facts& facts);

} // namespace gpuvet::platform
