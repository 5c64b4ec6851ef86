#include "base/files.hpp"
#include "change/engine/engine.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "change/kinds/mig/requests.hpp"
#include "change/plan/hazards.hpp"
#include "change/plan/undo_plan.hpp"
#include "evidence/collect_module.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"
#include "input/driver/gpu_facts.hpp"
#include "input/firmware_export.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// A reading that hangs is stored as that error, which is what the planners go by.
void gather_more(const Session& session, Evidence& evidence, const char* marker,
                 void (*collector)(Recorder&)) {
  if (!evidence.has(marker)) {
    const Duration limit = session.collect.timeout;
    std::ignore = gather(session.root, evidence, {limit, limit / 2}, AfterStall::resume, collector);
  }
}

Result<Snapshot> decode_machine(const Session& session, Evidence evidence, Depth depth) {
  gather_more(session, evidence, paths::k_settings_collected, collect_settings);
  if (session.command != "restore" && is_folder(session.root.resolve(paths::k_firmware_attributes))) {
    gather_more(session, evidence, Evidence::list_key(paths::k_firmware_attributes).c_str(),
                collect_firmware_attributes);
  }
  if (depth == Depth::users) {
    gather_more(session, evidence, paths::k_open_devices, collect_users);
    gather_more(session, evidence, paths::k_installed_module, collect_packed_module);
  }
  Snapshot snapshot = decode_live(std::move(evidence), session.root);
  TRY(add_named_gpus(snapshot.node, session.collect.extra_gpus));
  firmware::recall_changes(session.journal.read_all().value_or(std::vector<Record>{}), snapshot.node);
  if (!session.firmware_export.empty()) {
    TRY(add_firmware_export(session.firmware_export, snapshot.node));
    snapshot.attachments["bios-attributes.json"] = session.firmware_export;
  }
  return snapshot;
}

} // namespace

Result<Snapshot> read_machine(const Session& session, Depth depth) {
  CollectOptions options = session.collect;
  options.extra_gpus.insert(options.extra_gpus.end(), session.watched.begin(), session.watched.end());
  options.thorough = depth == Depth::users; // Such a reading is kept as a bundle.
  options.watch_changes = false;
  return decode_machine(session, collect(session.root, options, nvml_queries()), depth);
}

Result<Plan> plan_on(const Session& session, const Planner& planner, const Node& node) {
  Plan plan = TRY(planner(node));
  if (session.confirm_within && firmware::has_steps(plan.steps)) {
    return invalid("--confirm-within cannot go with a firmware step, since only a person can undo that");
  }
  if (session.command == "apply" && !plan.steps.empty()) {
    const auto records = session.journal.read_all().value_or(std::vector<Record>{});
    hold_to_own_ports(node, records, plan);
    std::ranges::move(sizes_at_stake(records, plan.steps), std::back_inserter(plan.stops));
  }
  return plan;
}

Result<Plan> plan_here(const Session& session, const Planner& planner) {
  if (session.mig_only && is_mig_met(load_mig_node(session.root, session.collect.timeout, MigDetail::layout),
                                     *session.mig_only)) {
    return Plan{.desired = session.mig_only};
  }
  Snapshot first = TRY(read_machine(session, Depth::settings));
  Plan plan = TRY(planner(first.node));
  if (plan.steps.empty() && plan.skipped.empty()) {
    return plan;
  }
  return plan_on(session, planner,
                 TRY(decode_machine(session, std::move(first.evidence), Depth::users)).node);
}

} // namespace gpuvet::change
