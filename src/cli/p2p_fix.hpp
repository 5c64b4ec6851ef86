#pragma once

#include "cli/change_session.hpp"

// `plan` and `apply` with `--fix p2p-unavailable`.
namespace gpuvet::cli {

Option recipe_option();
bool is_p2p_fix(const Arguments& arguments);

Result<change::Planner> p2p_planner(const Arguments& arguments, const change::Session& session);
Result<Exit> apply_p2p_fix(const Arguments& arguments, const ChangeConsole& console,
                           const change::Session& session, const change::Planner& planner);

} // namespace gpuvet::cli
