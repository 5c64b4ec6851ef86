#pragma once

#include "change/engine/persisted.hpp"
#include "change/plan/kind.hpp"

#include <string>

namespace gpuvet::change {

// Installs this boot's confirmed changes, and the units that run `program` to restore them. A state that is
// `in_place` is added to them.
Result<Outcome> persist(Session session, const std::string& program, const std::optional<Desired>& in_place);
Result<Outcome> remove_persisted(Session session);
// What the units run. A device that differs stops everything, and any other stop only what depends on it.
Result<Outcome> restore(Session session, BootStage stage);

// Says which gpuvet the units will run.
std::string units_note(const std::string& program);

bool is_persisted(Session session, const Record& record);
// The steps that add one change to the persisted state.
Result<Steps> steps_to_keep(const Root& root, const Node& node, const Record& record,
                            const std::string& program);
// The steps that take one change out of the persisted state; none when it is not there.
Result<Steps> steps_to_forget(const Node& node, const Record& record);

// Whether the program is on a file system that systemd mounts only once udev has found its disk.
bool is_mounted_late(const Root& root, const std::string& program);
// The systemd units that restore the persisted state by running `program`.
std::string early_unit(const std::string& program);
std::string restore_unit(const std::string& program);

} // namespace gpuvet::change
