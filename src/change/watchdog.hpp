#pragma once

#include "change/engine.hpp"

namespace gpuvet::change {

// Starts a process of its own session that outlives this one. Once the lock is free, it rolls the change
// back if that was interrupted, or else when its deadline passes unconfirmed.
Result<> start_watchdog(const Session& session, int id);

// Why no new change can start; nothing when one can. With the lock held, a running record was interrupted.
std::optional<Outcome> unfinished_business(const Session& session, const std::vector<Record>& records);

// `rollback`, for a caller that holds the lock.
Result<Outcome> roll_back_locked(const Session& session, Record record, std::string_view why);

} // namespace gpuvet::change
