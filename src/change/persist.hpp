#pragma once

#include "change/engine.hpp"

namespace gpuvet::change {

// A confirmed change that is made again at every boot.
struct PersistedChange {
  int id = 0;
  std::vector<std::string> accepted;
  std::vector<KeptEntry> kept;
};

struct Persisted {
  std::string program; // the gpuvet that the units run
  std::vector<PersistedChange> changes;
};

// Nothing persisted is an empty list of changes.
Result<Persisted> persisted_on(const Node& node);

enum class Stage {
  early, // before any driver has loaded: bindings, IOMMU domains and BARs
  all,
};

// The steps that the machine lacks of the persisted state. A device that differs is a stop.
Result<Plan> plan_restore(const Node& node, const Persisted& persisted, Stage stage);

// Installs this boot's confirmed changes, and the units that run `program` to restore them.
Result<Outcome> persist(Session session, const std::string& program);
Result<Outcome> remove_persisted(Session session);
// What the units run.
Result<Outcome> restore(Session session, Stage stage);

// The steps that take one change out of the persisted state; none when it is not there.
Result<Steps> steps_to_forget(const Node& node, int id);

} // namespace gpuvet::change
