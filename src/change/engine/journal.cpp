#include "change/engine/journal.hpp"

#include "base/files.hpp"
#include "base/limits.hpp"
#include "change/engine/lock.hpp"
#include "change/engine/ownership.hpp"
#include "change/plan/kind.hpp"
#include "evidence/collect_changes.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

namespace gpuvet::change {
namespace {

constexpr std::array k_standing_names{"unchanged",        "planned",     "refused",        "running",
                                      "unconfirmed",      "pending",     "confirmed",      "rolling-back",
                                      "rollback-pending", "rolled-back", "partly-changed", "abandoned"};

// The user database is left alone: looking a name up can wait for a directory server.
std::string operator_name() {
  for (const char* variable : {"SUDO_USER", "LOGNAME", "USER"}) {
    if (const char* name = std::getenv(variable); name != nullptr && *name != '\0') {
      return fmt::format("{} (uid {})", name, ::getuid());
    }
  }
  return fmt::format("uid {}", ::getuid());
}

Record record_from(const Json& json) {
  using Words = std::vector<std::string>;
  Record record{.id = field_in<int>(json, "id"),
                .standing = named_in<Standing>(k_standing_names, json, "status"),
                .token = optional_text_in(json, "token"),
                .command = text_in(json, "command"),
                .reason = text_in(json, "reason"),
                .boot_id = text_in(json, "boot_id"),
                .accepted = field_in<Words>(json, "accepted"),
                .named_gpus = field_in<Words>(json, "named_gpus"),
                .steps = steps_from(list_in(json, "steps")),
                .undo = steps_from(list_in(json, "undo")),
                .kept = kept_from(list_in(json, "kept")),
                .earlier_faults = field_in<Words>(json, "earlier_faults"),
                .problems = field_in<Words>(json, "problems"),
                .gates = json.at("gates"),
                .evidence = field_in<Words>(json, "evidence")};
  if (json.contains("earlier_hazards")) {
    record.earlier_hazards = field_in<Words>(json, "earlier_hazards");
    record.earlier_minors = field_in<std::map<std::string, int>>(json, "earlier_minors");
  }
  if (json.contains("inspections")) {
    record.owners = owners_from(object_in(json, "owners"));
    record.inspections = list_of(list_in(json, "inspections"), inspection_from);
    record.earlier_test_faults = field_in<Words>(json, "earlier_test_faults");
  }
  if (const auto deadline = nullable_in<std::int64_t>(json, "deadline_ms")) {
    record.deadline = Time(Duration(*deadline));
  }
  for (const Json& event : list_in(json, "events")) {
    record.events.push_back({text_in(event, "time"), text_in(event, "who"), text_in(event, "what")});
  }
  return record;
}

} // namespace

std::string_view to_string(Standing standing) {
  return k_standing_names.at(static_cast<std::size_t>(standing));
}

Time time_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

bool Record::is_unsettled() const {
  return standing == Standing::running || standing == Standing::rolling_back ||
         standing == Standing::partly_changed;
}

bool Record::is_in_force() const {
  return standing == Standing::unconfirmed || standing == Standing::pending ||
         standing == Standing::confirmed;
}

bool Record::has_undone_itself() const {
  return (standing == Standing::rolled_back || standing == Standing::rollback_pending) &&
         std::ranges::none_of(events,
                              [](const Event& event) { return before(event.what, ":") == k_rollback_event; });
}

void Record::log(std::string what) {
  events.push_back({format_time(time_now()), operator_name(), std::move(what)});
}

Json record_json(const Record& record) {
  Json events = Json::array();
  for (const Event& event : record.events) {
    events.push_back({{"time", event.time}, {"who", event.who}, {"what", event.what}});
  }
  return {{"schema", "gpuvet.change/1"},
          {"id", record.id},
          {"status", to_string(record.standing)},
          {"token", record.token},
          {"command", record.command},
          {"reason", or_null(record.reason)},
          {"boot_id", or_null(record.boot_id)},
          {"events", events},
          {"accepted", record.accepted},
          {"named_gpus", record.named_gpus},
          {"deadline_ms", record.deadline ? Json(record.deadline->time_since_epoch().count()) : Json()},
          {"steps", steps_json(record.steps)},
          {"undo", steps_json(record.undo)},
          {"kept", kept_json(record.kept)},
          {"earlier_faults", record.earlier_faults},
          {"earlier_hazards", record.earlier_hazards},
          {"earlier_minors", record.earlier_minors},
          {"problems", record.problems},
          {"gates", record.gates},
          {"owners", owners_json(record.owners)},
          {"inspections", list_of(record.inspections, inspection_json)},
          {"earlier_test_faults", record.earlier_test_faults},
          {"evidence", record.evidence}};
}

Result<Record> parse_record(std::string_view text) {
  const Json document = TRY(parse_document(text, "change", 1));
  Record record = TRY(read_fields([&] { return record_from(document); }));
  for (const Steps* steps : {&record.steps, &record.undo}) {
    for (const Step& step : *steps) {
      if (find_step_kind(step.kind) == nullptr) {
        return invalid("it has a step of the kind '{}'; use a newer gpuvet", step.kind);
      }
    }
  }
  return record;
}

std::string Journal::path_of(int id, std::string_view ending) const {
  return fmt::format("{}/{:06}{}", m_folder, id, ending);
}

Result<std::vector<Record>> Journal::read_all() const {
  std::vector<Record> records;
  TRY(check_trusted(m_folder));
  auto names = list_folder(m_folder);
  if (names.is(Error::Kind::absent)) {
    return records;
  }
  for (const auto& name : TRY(std::move(names))) {
    const auto id = Scanner(name).decimal<int>();
    if (id && name == base_name(path_of(*id, ".json"))) {
      records.push_back(TRY(read(*id)));
    }
  }
  return records;
}

Result<Record> Journal::read(int id) const {
  const auto path = path_of(id, ".json");
  TRY(check_trusted(m_folder));
  TRY(check_trusted(path));
  auto text = read_file(path, limits::k_journal_record_size);
  if (text.is(Error::Kind::absent)) {
    return invalid("there is no change {} in {}; `gpuvet history` lists them", id, m_folder);
  }
  return parse_record(TRY(std::move(text))).within(path + ": this record of the journal cannot be used");
}

Result<> Journal::save(const Record& record) const {
  TRY(make_folders(m_folder, 0700));
  TRY(check_trusted(m_folder));
  // `check` looks for this file, so that it need not read the journal.
  const auto unfinished = path_of(record.id, paths::k_unfinished_ending);
  TRY(write_file(path_of(record.id, ".json"), to_text(record_json(record)), 0600));
  if (record.is_unsettled()) {
    std::ignore = Descriptor::open(unfinished, O_RDONLY | O_CREAT | O_NOFOLLOW, 0600);
  } else {
    ::unlink(unfinished.c_str());
  }
  return {};
}

Result<std::string> Journal::attach(int id, std::string_view name, std::string_view bytes) const {
  TRY(make_folders(m_folder, 0700));
  TRY(check_trusted(m_folder));
  auto path = path_of(id, fmt::format("-{}", name));
  TRY(write_file(path, bytes, 0600));
  return path;
}

} // namespace gpuvet::change
