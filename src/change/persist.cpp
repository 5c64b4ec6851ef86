#include "change/persist.hpp"

#include "change/kinds/binding.hpp"
#include "change/kinds/files.hpp"
#include "change/ownership.hpp"
#include "change/transaction.hpp"
#include "change/units.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace gpuvet::change {
namespace {

Result<Persisted> parse_persisted(const Reading& text) {
  if (text.is(Error::Kind::absent)) {
    return Persisted{};
  }
  const Json document = TRY(parse_document(TRY(text), "persisted", 1).within(paths::k_persisted_state));
  return read_fields([&] {
           Persisted persisted{.program = field_in<std::string>(document, "program")};
           for (const Json& change : list_in(document, "changes")) {
             persisted.changes.push_back({field_in<int>(change, "id"),
                                          field_in<std::vector<std::string>>(change, "accepted"),
                                          kept_from(list_in(change, "kept"))});
           }
           return persisted;
         })
      .within(paths::k_persisted_state);
}

std::string persisted_text(const Persisted& persisted) {
  Json changes = Json::array();
  for (const PersistedChange& change : persisted.changes) {
    changes.push_back({{"id", change.id}, {"accepted", change.accepted}, {"kept", kept_json(change.kept)}});
  }
  return to_text({{"schema", "gpuvet.persisted/1"}, {"program", persisted.program}, {"changes", changes}});
}

bool is_early(const KeptEntry& item) {
  if (item.section == "drivers") {
    return !item.entry.contains("vf") && is_stub_driver(item.entry.value("driver", ""));
  }
  return item.section == "iommu" || item.section == "bars";
}

// Installs the state, or removes it when it holds no change. The links go in last and out first.
Result<Steps> installation_steps(const Node& node, const Persisted& persisted) {
  const bool wanted = !persisted.changes.empty();
  const bool has_early = std::ranges::any_of(persisted.changes, [](const PersistedChange& change) {
    return std::ranges::any_of(change.kept, is_early);
  });
  Steps steps;
  TRY(add_file_step(steps, node, paths::k_persisted_state, wanted ? persisted_text(persisted) : ""));
  TRY(add_file_step(steps, node, paths::k_early_unit, has_early ? early_unit(persisted.program) : ""));
  TRY(add_file_step(steps, node, paths::k_restore_unit, wanted ? restore_unit(persisted.program) : ""));
  const auto beside = [](std::string_view unit) { return fmt::format("../{}", base_name(unit)); };
  TRY(add_link_step(steps, node, paths::k_early_unit_link, has_early ? beside(paths::k_early_unit) : ""));
  TRY(add_link_step(steps, node, paths::k_restore_unit_link, wanted ? beside(paths::k_restore_unit) : ""));
  if (!wanted) {
    std::ranges::reverse(steps);
  }
  return steps;
}

void readdress(Json& value, const std::map<std::string, std::string>& addresses) {
  if (value.is_structured()) {
    for (Json& part : value) {
      readdress(part, addresses);
    }
  } else if (const auto found = addresses.find(value.is_string() ? value.get<std::string>() : "");
             found != addresses.end()) {
    value = found->second;
  }
}

// The entry with each device at its present address.
Result<Json> located_entry(const Node& node, const KeptEntry& item, Stage stage) {
  std::map<std::string, std::string> addresses;
  for (const Target& device : item.devices) {
    // No UUID shows before the driver has loaded.
    if (stage == Stage::all || !device.path.empty()) {
      addresses[device.address] = TRY(locate(node, device))->address.str();
    }
  }
  Json entry = item.entry;
  readdress(entry, addresses);
  return entry;
}

// The latest word on each key. An entry for one VF ends with the VFs that it was made for.
std::vector<KeptEntry> merged_entries(const Persisted& persisted) {
  std::vector<KeptEntry> merged;
  for (const PersistedChange& change : persisted.changes) {
    for (const KeptEntry& item : change.kept) {
      std::erase_if(merged, [&](const KeptEntry& earlier) {
        return item.section == "sriov" && earlier.entry.contains("vf") &&
               earlier.key.starts_with(item.key + " VF") &&
               (item.entry.contains("vf_driver") || earlier.entry.at("vf") >= item.entry.value("vfs", 65536));
      });
      const auto same = std::ranges::find_if(merged, [&](const KeptEntry& earlier) {
        return earlier.section == item.section && earlier.key == item.key;
      });
      if (same == merged.end()) {
        merged.push_back(item);
      } else {
        same->entry.update(item.entry);
        same->devices = item.devices;
      }
    }
  }
  return merged;
}

void watch_kept(Session& session, const std::vector<KeptEntry>& kept) {
  for (const KeptEntry& item : kept) {
    for (const Target& device : item.devices) {
      session.watched.push_back(device.id);
    }
  }
}

// Config space is read only of the devices that are asked for, so the state is needed before the machine.
Result<Persisted> watch_persisted(Session& session) {
  TRY(check_trusted(session.root.resolve(paths::k_persisted_state)));
  auto persisted = TRY(parse_persisted(session.root.read(paths::k_persisted_state, 16 * k_mib)));
  for (const PersistedChange& change : persisted.changes) {
    watch_kept(session, change.kept);
  }
  return persisted;
}

Result<Plan> plan_persist(const Node& node, const std::vector<Record>& records, const std::string& program) {
  Persisted persisted = TRY(persisted_on(node));
  persisted.program = program;
  Plan plan;
  for (const Record& record : records) {
    if (record.standing == Standing::pending || record.standing == Standing::unconfirmed) {
      plan.stops.push_back(
          {"not-confirmed", fmt::format("Change {} is {}. Run `gpuvet confirm` or `gpuvet rollback` first.",
                                        record.id, to_string(record.standing))});
    }
    if (record.command == "apply" && record.standing == Standing::confirmed && !record.kept.empty() &&
        record.boot_id == node.host.boot_id &&
        std::ranges::count(persisted.changes, record.id, &PersistedChange::id) == 0) {
      persisted.changes.push_back({record.id, record.accepted, record.kept});
    }
  }
  if (!plan.stops.empty()) {
    return plan;
  }
  if (persisted.changes.empty()) {
    plan.notes.emplace_back(
        "No confirmed change of this boot needs restoring. Drop-ins persist by themselves.");
    return plan;
  }
  const Plan lacking = TRY(plan_restore(node, persisted, Stage::all));
  if (!lacking.steps.empty()) {
    const Step& step = lacking.steps.front();
    plan.stops.push_back(
        {"not-confirmed", fmt::format("The machine no longer has what was confirmed: {} of {} is {}. Apply "
                                      "the state again, or roll that change back.",
                                      step.kind, step.target.str(), show_value(step, step.before))});
  } else if (lacking.is_refused()) {
    plan.stops = lacking.stops;
  }
  plan.steps = TRY(installation_steps(node, persisted));
  if (!plan.steps.empty()) {
    plan.notes.push_back(fmt::format("The units are enabled, and run {} at every boot: keep it there. "
                                     "`systemctl daemon-reload` makes systemd see them now.",
                                     program));
    if (const auto weak = replaceable_through(program)) {
      plan.notes.push_back(
          fmt::format("A user other than root can write to {}, and so run anything as root at "
                      "boot. Install gpuvet, and run `persist` from there.",
                      *weak));
    }
  }
  return plan;
}

} // namespace

Result<Persisted> persisted_on(const Node& node) {
  return parse_persisted(node.evidence->get(paths::k_persisted_state));
}

Result<Plan> plan_restore(const Node& node, const Persisted& persisted, Stage stage) {
  Json state = {{"version", 1}};
  for (const KeptEntry& item : TRY(read_fields([&] { return merged_entries(persisted); }))) {
    const auto entry = located_entry(node, item, stage);
    if (!entry) {
      return Plan{
          .stops = {{"identity-changed", entry.error().message + ". Run `gpuvet persist --remove`, and "
                                                                 "apply the state to the new hardware."}}};
    }
    if (stage == Stage::all || is_early(item)) {
      state[item.section].push_back(*entry);
    }
  }
  return make_plan(node, {"the persisted state", state_yaml(state)});
}

Result<Outcome> persist(Session session, const std::string& program) {
  session.command = "persist";
  TRY(watch_persisted(session));
  const auto records = TRY(session.journal.read_all());
  for (const Record& record : records | std::views::filter(&Record::is_in_force)) {
    watch_kept(session, record.kept);
  }
  return apply(session, [&](const Node& node) { return plan_persist(node, records, program); });
}

Result<Outcome> remove_persisted(Session session) {
  session.command = "persist";
  return apply(session, [](const Node& node) -> Result<Plan> {
    return Plan{.steps = TRY(installation_steps(node, {}))};
  });
}

Result<Outcome> restore(Session session, Stage stage) {
  session.command = "restore";
  const Persisted persisted = TRY(watch_persisted(session));
  for (const PersistedChange& change : persisted.changes) {
    session.accepted.insert(session.accepted.end(), change.accepted.begin(), change.accepted.end());
  }
  // The console was seen, or done without, when the change was confirmed. Its driver may not be loaded yet.
  session.accepted.emplace_back("no-recovery-console");
  return apply(session, [&](const Node& node) { return plan_restore(node, persisted, stage); });
}

Result<Steps> steps_to_forget(const Node& node, int id) {
  Persisted persisted = TRY(persisted_on(node));
  if (std::erase_if(persisted.changes, [&](const PersistedChange& change) { return change.id == id; }) == 0) {
    return Steps{};
  }
  return installation_steps(node, persisted);
}

} // namespace gpuvet::change
