#pragma once

#include "base/dates.hpp"
#include "pci/address.hpp"

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Profiles name these too, so they lie below the gates.
namespace gpuvet {

enum class Gate { platform, driver, runtime, application };
inline constexpr std::array k_gates{Gate::platform, Gate::driver, Gate::runtime, Gate::application};

inline std::string_view to_string(Gate gate) {
  constexpr std::array names{"platform", "driver", "runtime", "application"};
  return names.at(static_cast<std::size_t>(gate));
}

// From harmless to worst. `fail` means broken now; a hazard predicted from configuration is `warn`.
enum class Severity { info, warn, unknown, fail };

// Turns a finding into a note.
struct Waiver {
  std::string finding;
  std::vector<pci::Address> devices; // It covers a finding whose subjects are all here; empty covers any.
  std::string reason;
  Date expires;
  std::map<std::string, std::size_t> codes; // the logged faults that it covers, each up to a count
  std::string boot;                         // the start of the id of the boot in which they were logged
  std::optional<Severity> severity;         // the worst that it accepts
};

} // namespace gpuvet
