#pragma once

#include "change/engine/engine.hpp"

namespace gpuvet::change {

// `confirm` for a firmware change that is pending, or whose rollback is. The caller holds the lock.
Result<Outcome> confirm_firmware(const Session& session, const Record& record, Snapshot now);

} // namespace gpuvet::change
