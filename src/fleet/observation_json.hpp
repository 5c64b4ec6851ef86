#pragma once

#include "base/json.hpp"
#include "gates/profile/observation.hpp"

// The field `observed` of a report. Serial numbers and the like stay out of it.
namespace gpuvet::fleet {

Json observation_json(const Observation& seen);
// It throws as Json::at does. A report of an earlier gpuvet gives only the host and its versions.
Observation observation_in(const Json& report);
// A node with nothing but the report's GPUs and their MIG modes.
Node mig_modes_in(const Json& report);

pci::Address address_in(const Json& value);

} // namespace gpuvet::fleet
