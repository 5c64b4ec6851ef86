#pragma once

#include "change/engine/journal.hpp"
#include "evidence/collect.hpp"
#include "gates/check.hpp"
#include "input/decode.hpp"
#include "mig/parted.hpp"

namespace gpuvet::change {

// A gate that makes traffic or asks a service, and leaves its results in its arguments. It runs before a
// change, for the record, and after it, when one that fails or cannot be decided rolls the change back.
using FurtherGate = std::function<Result<>(Node&, VerdictInputs&)>;

class Transaction;

// What the engine needs from whoever runs it.
struct Session {
  Root root;
  Journal journal;
  CollectOptions collect;           // Its extra_gpus count as GPUs.
  std::vector<std::string> watched; // further devices whose config space is read
  Duration write_timeout{120'000};

  std::string command = "apply";
  std::string reason;
  std::map<Gate, std::string> owners;
  std::vector<std::string> accepted;
  std::optional<Duration> confirm_within;
  bool dry_run = false;
  std::vector<FurtherGate> further_gates;
  // It has the last word on a change that has passed every gate, and may take the steps that were planned as
  // `deferred`. What comes back is the reasons to undo the change.
  std::function<std::vector<std::string>(Transaction&, const Node&)> once_verified;

  std::string firmware_export; // as read_firmware_export gives it

  // A desired state of MIG alone. The driver can show that it is met, far sooner than the whole machine is
  // read.
  std::optional<Desired> mig_only;

  // Shows the plan, and says whether to go on. It may add to the accepted judgements.
  std::function<bool(const Plan&, std::vector<std::string>& accepted)> approve;
  std::function<void(std::string_view)> progress;
};

struct Outcome {
  Standing standing = Standing::unchanged;
  Plan plan;            // with each step's progress
  bool changed = false; // This run left the machine different; of a plan, that it would.
  std::optional<Record> record;
  std::vector<std::string> problems; // what went wrong in this run
  Json p2p;                          // what a P2P recipe has brought
};

// How much of the machine a reading covers. Looking through every process is slow, and only steps need it.
enum class Depth { settings, users };

Result<Snapshot> read_machine(const Session& session, Depth depth);
// Plans, and holds the plan against the changes that are in force.
Result<Plan> plan_on(const Session& session, const Planner& planner, const Node& node);
// Reads this machine and plans, looking no deeper than the plan needs. It takes no lock.
Result<Plan> plan_here(const Session& session, const Planner& planner);

// An error means that nothing was changed. Whatever happens after the first write is an Outcome.
Result<Outcome> apply(const Session& session, const Planner& planner);

struct Hooks {
  mig::parted::Hooks by_name;
  std::map<std::string, std::string> variables; // for every hook that does not set them itself
  Duration limit;                               // for each
};

// Runs `change` between mig-parted's hooks, unless one before it fails. False says that the first or the last
// failed. No hook runs for a state that is invalid, or refused for a reason that stopping services would
// leave.
Result<bool> between_hooks(const Session& session, const Planner& planner, const Hooks& hooks,
                           const std::function<void()>& change);

// Leaves word that an `apply` has begun and has no record, so that a bare `rollback` spares the change
// before.
void note_attempt(const Session& session);
// With no id, these take the newest change that they could apply to.
Result<Outcome> confirm(const Session& session, std::optional<int> id);
Result<Outcome> rollback(const Session& session, std::optional<int> id);
// Closes a change that cannot be rolled back, and leaves the machine as it is. One that is in force is asked
// about.
Result<Outcome> abandon(const Session& session, std::optional<int> id);

} // namespace gpuvet::change
