// All that is known of one change, for its ticket.
#pragma once

#include "change/engine/journal.hpp"
#include "compare/movement.hpp"

namespace gpuvet::change {

// An inspection, with what its bundle holds.
struct Exhibit {
  Inspection inspection;
  std::string path; // of the bundle
  std::string sha256;
  std::string trouble; // why the bundle cannot be read
  std::shared_ptr<const Node> node;
};

// What the change should do to a pair. The steps and the routes decide, and never the rates.
enum class PairRole {
  affected,
  control,
  touched, // Some of its ports changed, and its route did not. It is no evidence either way.
};
inline constexpr std::array k_pair_roles{PairRole::affected, PairRole::control, PairRole::touched};

// A figure of NCCL or of the model server. It has no control.
struct WorkloadRates {
  std::string name;
  const probe::Metric* metric = nullptr; // null for a rate in bytes
  Rate before;
  Rate after;
  Rate reverted;

  Movement moved_to(const Rate& later) const;
};

struct Effects {
  std::map<PairRole, std::vector<PairRates>> pairs; // It has every role.
  std::vector<WorkloadRates> workloads;
  std::vector<std::string> confounders; // what else changed between the measurements
};

struct Conclusion {
  enum class Kind { caused, noise, inconclusive, not_measured };

  Kind kind = Kind::not_measured;
  std::string headline;
  std::vector<std::string> reasons;
};

struct Dossier {
  Record record;
  std::vector<Exhibit> exhibits; // oldest first
  Effects effects;
  Conclusion conclusion;

  // The latest of that moment, or null.
  const Exhibit* at(Moment moment) const;
  // What the latest inspection of that moment to run the gate found, or null.
  const Inspection* judged(Moment moment, Gate gate) const;
  bool is_simulated() const;
};

std::string_view to_string(PairRole role);
std::string_view to_string(Conclusion::Kind kind);

// A bundle that is gone or damaged leaves out only what it held.
Dossier compile_dossier(const Journal& journal, Record record);

// The parts of compile_dossier.
Effects find_effects(const Dossier& dossier);
Conclusion draw_conclusion(const Dossier& dossier);

} // namespace gpuvet::change
