#pragma once

#include "model/gate.hpp"

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {
namespace pci {
struct Tree;
}

// From harmless to worst.
enum class Status { skipped, pass, warn, unknown, fail };

// Whether the input shows what a check needs. A later value outweighs an earlier one.
enum class Coverage { not_applicable, seen, not_seen };

std::string_view to_string(Severity severity);
std::string_view to_string(Status status);

// One thing that a profile asks for.
struct Expectation {
  Gate gate = Gate::platform;
  std::string subject;
  std::optional<pci::Address> address;
  std::string property;
  std::string expected;
  std::optional<std::string> observed;
  std::optional<std::partial_ordering> order; // of what was observed, where a least value is expected

  bool met() const {
    return observed && (order ? std::is_gteq(*order) : to_lower(*observed) == to_lower(expected));
  }
};

// What a profile asks of a gate that did not run.
struct UntestedPart {
  Gate gate = Gate::runtime;
  std::string what;   // "13 floors and NCCL"
  std::string option; // the option of `check` that tests it
};

struct ProfileOutcome {
  std::string name;
  std::string revision;
  std::map<Gate, std::string> owners;
  std::vector<Expectation> expectations;
  std::vector<Waiver> waivers; // those in date
  std::map<std::string, Severity> severities;
  std::string boot; // the node's boot id, which a waiver may name
  std::vector<UntestedPart> untested;
};

struct Finding {
  // Tells apart the findings of one id.
  enum class Cause {
    none,
    shared_iommu_group,
    no_p2p,  // It would be a hazard if the driver offered P2P.
    routine, // Sound machines of this kind always get the note.
  };

  std::string id; // a topic of the catalogue
  Severity severity = Severity::warn;
  std::vector<pci::Address> subjects;
  std::string summary;
  std::string expected;
  std::string observed;
  std::vector<std::string> evidence;
  std::string advice;
  // What replaces the advice for GPUs on a baseboard, which have no slot, riser, bridge or power cable.
  std::string board_advice;
  Cause cause = Cause::none;
  std::string brief;                        // the cause in a few words, for a drain reason
  std::map<std::string, std::size_t> codes; // each logged fault and its count, which a waiver must name
  std::vector<std::string> follows;         // the ids that would explain this finding, likeliest first

  // Verdict sets the rest.
  Gate gate = Gate::platform;
  std::optional<Waiver> waiver;
  std::string caused_by;       // one of `follows`, or empty
  std::size_t cause_index = 0; // where that finding stands in the verdict
};

inline bool is_alarm(const Finding& finding) {
  return finding.severity == Severity::warn || finding.severity == Severity::fail;
}

using Findings = std::vector<Finding>;

struct CheckResult {
  std::string id;
  Gate gate = Gate::platform;
  Status status = Status::skipped;
  bool warned = false; // A part of the input can show a hazard, and still leave the gate undecided.

  // "pass", "warn", "fail", "not-seen" or "not-applicable"
  std::string_view outcome() const;
};

// The outcome of the checks. A gate is as good as its worst check, and skipped when none applies.
class Verdict {
public:
  // Its waivers and severities apply to the findings that are added afterwards.
  void set_profile(ProfileOutcome outcome) { m_profile = std::move(outcome); }
  void add(Gate gate, std::string_view check, Findings findings, Coverage coverage = Coverage::seen);
  // Moves the findings of one id in front of the others of their severity.
  void put_first(std::string_view id);
  // Finds each finding's cause. Nothing may be added or moved afterwards.
  void link_causes(const pci::Tree& tree);
  // Makes every failure so far undecided.
  void doubt_failures();
  // For the wording only: the gates keep their statuses.
  void reword(const std::function<void(Finding&)>& change);

  const std::optional<ProfileOutcome>& profile() const { return m_profile; }

  Status status(Gate gate) const;
  // The worst gate; unknown when every gate was skipped.
  Status status() const;
  // Worst first.
  const Findings& findings() const { return m_findings; }
  const std::vector<CheckResult>& checks() const { return m_checks; }
  // The first cause in the chain that leads to `finding`, which may be itself.
  const Finding& root_of(const Finding& finding) const;

private:
  std::vector<CheckResult> m_checks;
  Findings m_findings;
  std::optional<ProfileOutcome> m_profile;
};

} // namespace gpuvet
