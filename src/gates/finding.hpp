#pragma once

#include "pci/address.hpp"

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

enum class Gate { platform, driver, runtime, application };
constexpr std::array k_gates{Gate::platform, Gate::driver, Gate::runtime, Gate::application};

// Both run from harmless to worst. `fail` means broken now; a hazard predicted from configuration is `warn`.
enum class Severity { info, warn, unknown, fail };
enum class Status { skipped, pass, warn, unknown, fail };

std::string_view to_string(Gate gate);
std::string_view to_string(Severity severity);
std::string_view to_string(Status status);

struct Finding {
  std::string id; // a topic of the catalogue
  Severity severity = Severity::warn;
  std::vector<pci::Address> subjects;
  std::string summary;
  std::string expected;
  std::string observed;
  std::vector<std::string> evidence;
  std::string advice;
  Gate gate = Gate::platform; // set by Verdict::add
};

using Findings = std::vector<Finding>;

// The outcome of the gates. One that was never added is skipped.
class Verdict {
public:
  void add(Gate gate, Findings findings);

  Status status(Gate gate) const;
  // The worst gate; unknown when every gate was skipped.
  Status status() const;
  // Worst first.
  const Findings& findings() const { return m_findings; }

private:
  std::array<Status, k_gates.size()> m_statuses{};
  Findings m_findings;
};

} // namespace gpuvet
