#pragma once

#include "base/dates.hpp"
#include "change/engine/inspection.hpp"
#include "change/plan/plan.hpp"

#include <chrono>
#include <map>

namespace gpuvet::change {

// Where a change stands.
enum class Standing {
  unchanged, // There was nothing to do.
  planned,   // It was only shown.
  refused,   // Nothing was written.
  running,   // With the lock free, this means that it was interrupted.
  unconfirmed,
  pending, // It waits for a reset or reboot.
  confirmed,
  rolling_back,
  rollback_pending, // It is undone, once the machine has been reset or rebooted.
  rolled_back,
  partly_changed,
  abandoned, // The operator took it over.
};

std::string_view to_string(Standing standing);

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

Time time_now();

// What an event says when somebody has asked for the rollback. A reason may follow, after a colon.
constexpr std::string_view k_rollback_event = "rollback";

struct Event {
  std::string time;
  std::string who;
  std::string what;
};

// One change, as the journal holds it.
struct Record {
  int id = 0;
  Standing standing = Standing::running;
  std::string token;   // It tells this change from those of other journals. Older records have none.
  std::string command; // apply, persist or restore
  std::string reason;
  std::string boot_id; // of the boot in which it was last verified
  std::vector<Event> events;
  std::vector<std::string> accepted;
  std::vector<std::string> named_gpus; // by address
  std::optional<Time> deadline;

  Steps steps;
  Steps undo;
  std::vector<KeptEntry> kept;
  std::vector<std::string> earlier_faults;   // what the gates already held against the machine
  std::vector<std::string> earlier_hazards;  // see hazard_keys
  std::map<std::string, int> earlier_minors; // the N of each GPU's /dev/nvidiaN, by its target's key
  std::vector<std::string> problems;
  Json gates; // by name, after the change
  std::vector<std::string> evidence;
  std::map<Gate, std::string> owners;
  std::vector<Inspection> inspections;          // oldest first; older records have none
  std::vector<std::string> earlier_test_faults; // what the further gates added to `earlier_faults`

  // The machine is in no state that anyone chose.
  bool is_unsettled() const;
  bool is_in_force() const;
  // It was undone by its own `apply` or by its timer, and not on anybody's word.
  bool has_undone_itself() const;
  // Adds an event, by this process's user and at this time.
  void log(std::string what);
};

Json record_json(const Record& record);
Result<Record> parse_record(std::string_view text);

// A folder with one file for each change, which is replaced whole and synced at every step.
class Journal {
public:
  explicit Journal(std::string folder) : m_folder(std::move(folder)) {}

  // Oldest first. A damaged record is an error: it may be the one that is unsettled.
  Result<std::vector<Record>> read_all() const;
  Result<Record> read(int id) const;
  Result<> save(const Record& record) const;
  // Stores a file beside the record, and gives its path.
  Result<std::string> attach(int id, std::string_view name, std::string_view bytes) const;
  std::string path_of(int id, std::string_view ending) const;

private:
  std::string m_folder;
};

} // namespace gpuvet::change
