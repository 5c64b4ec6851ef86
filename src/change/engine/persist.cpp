#include "change/engine/persist.hpp"

#include "change/engine/ownership.hpp"
#include "change/kinds/kinds.hpp"
#include "change/plan/hazards.hpp"
#include "change/plan/subset.hpp"
#include "change/recipes/recipe_plan.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

// The copy of gpuvet that a unit runs where it cannot reach the program, or cannot trust it.
struct ProgramCopy {
  std::string digest; // empty where no unit needs a copy
  std::string source;
};

// Has the units run `program`, or a copy of it.
Result<ProgramCopy> choose_program(const Root& root, const std::string& program, Persisted& persisted) {
  persisted.program = replaceable_through(program) ? paths::k_early_program : program;
  const bool is_copied = persisted.program == paths::k_early_program || is_mounted_late(root, program);
  return ProgramCopy{is_copied ? TRY(digest_of_program(Root(), program)) : "", program};
}

// The source serves the rollback of a step that removes the copy.
ProgramCopy installed_copy(const Node& node, const Persisted& persisted) {
  return {node.settings.own_file(paths::k_early_program).value_or(""),
          persisted.program == paths::k_early_program ? "/proc/self/exe" : persisted.program};
}

// Installs the state, or removes it when it holds no change. The links go in last and out first.
Result<Steps> installation_steps(const Node& node, const Persisted& persisted, const ProgramCopy& copy) {
  const bool wanted = !persisted.changes.empty();
  const bool has_early = std::ranges::any_of(persisted.changes, [](const PersistedChange& change) {
    return std::ranges::count(change.kept, BootStage::early, boot_stage_of) != 0;
  });
  Steps steps;
  TRY(add_file_step(steps, node, paths::k_persisted_state, wanted ? persisted_text(persisted) : ""));
  const bool runs_copy = has_early || (wanted && persisted.program == paths::k_early_program);
  TRY(add_file_step(steps, node, paths::k_early_program, runs_copy ? copy.digest : ""));
  if (!steps.empty() && steps.back().target.name == paths::k_early_program) {
    steps.back().kind = "program";
    steps.back().detail = {{"from", copy.source}};
  }
  const auto early_program = copy.digest.empty() ? persisted.program : paths::k_early_program;
  TRY(add_file_step(steps, node, paths::k_early_unit, has_early ? early_unit(early_program) : ""));
  TRY(add_file_step(steps, node, paths::k_restore_unit, wanted ? restore_unit(persisted.program) : ""));
  const auto beside = [](std::string_view unit) { return fmt::format("../{}", base_name(unit)); };
  TRY(add_file_step(steps, node, paths::k_early_unit_link, has_early ? beside(paths::k_early_unit) : ""));
  TRY(add_file_step(steps, node, paths::k_restore_unit_link, wanted ? beside(paths::k_restore_unit) : ""));
  if (!wanted) {
    std::ranges::reverse(steps);
  }
  return steps;
}

PersistedChange to_persist(const Record& record) {
  PersistedChange change{record.id, record.token, record.accepted, record.kept};
  for (const Step& step : net_steps(record.steps)) {
    if (find_step_kind(step.kind)->replaces_vfs) {
      change.new_vfs.push_back(step.target.key());
    }
  }
  return change;
}

Stops add_confirmed(Persisted& persisted, const Node& node, const std::vector<Record>& records) {
  Stops stops;
  for (const Record& record : records) {
    if (record.standing == Standing::pending || record.standing == Standing::unconfirmed) {
      stops.push_back(
          {"not-confirmed", fmt::format("Change {} is {}. Run `gpuvet confirm` or `gpuvet rollback` first.",
                                        record.id, to_string(record.standing))});
    }
    if (record.command == "apply" && record.standing == Standing::confirmed && !record.kept.empty() &&
        record.boot_id == node.host.boot_id &&
        std::ranges::none_of(persisted.changes,
                             [&](const PersistedChange& change) { return change.is(record); })) {
      persisted.changes.push_back(to_persist(record));
    }
  }
  return stops;
}

Result<Json> entries_json(const Persisted& persisted) {
  Json entries = Json::object();
  for (const MergedEntry& merged : TRY(merged_entries(persisted))) {
    entries[merged.item.section + merged.item.key] = merged.item.entry;
  }
  return entries;
}

Result<Stops> add_in_place(Persisted& persisted, const Node& node, const Desired& desired,
                           const std::vector<std::string>& accepted) {
  const Plan plan = TRY(make_plan(node, desired));
  if (!plan.steps.empty()) {
    const Step& step = plan.steps.front();
    return Stops{
        {"not-confirmed", fmt::format("The machine does not have this state: {} is {}. Apply it first.",
                                      step.name(), show_value(step, step.before))}};
  }
  const Json before = TRY(entries_json(persisted));
  persisted.changes.push_back({.accepted = accepted, .kept = plan.kept});
  if (same_value(before, TRY(entries_json(persisted)))) {
    persisted.changes.pop_back();
  }
  return plan.stops;
}

// A boot would bring these back, although the machine has gone on without them.
Stops outdated_entries(const Node& node, const Persisted& persisted, const std::vector<MergedEntry>& entries,
                       const std::vector<Record>& records) {
  const auto blocking_stop = [](std::size_t, const Plan& earlier, const Plan& next) -> std::optional<Stop> {
    const Steps lacking = net_steps(next.steps);
    if (lacking.empty()) {
      return open_stop(earlier, next, {});
    }
    return Stop{"not-confirmed", fmt::format("{} is {}.", lacking.back().name(),
                                             show_value(lacking.back(), lacking.back().before))};
  };
  const auto name_of = [&](std::size_t index) {
    const PersistedChange& change = persisted.changes[entries[index].change];
    const bool is_here = std::ranges::any_of(
        records, [&](const Record& record) { return record.is_in_force() && change.is(record); });
    return fmt::format("The machine no longer has {}{}", entries[index].name(),
                       is_here ? fmt::format(" of change {}", change.id) : "");
  };
  Stops stops = plan_what_can_be({entries.size(),
                                  [&](const auto& chosen) { return plan_entries(node, entries, chosen); },
                                  blocking_stop},
                                 name_of)
                    .skipped;
  for (Stop& stop : stops) {
    stop.id = stop.id == "evidence-missing" ? stop.id : "not-confirmed";
    stop.message += " Apply it again, or keep the present value with `gpuvet persist -f FILE`.";
  }
  return stops;
}

// A port that was direct already has raised no judgement, and would raise it at boot, with nobody to ask.
Stops judgements_at_boot(const Node& node, Persisted& persisted, const std::vector<MergedEntry>& entries) {
  Stops stops;
  for (const MergedEntry& merged : entries) {
    const pci::Function* port =
        merged.item.section == "acs" && !merged.item.entry.value("redirect", true)
            ? node.tree.find(pci::parse_address(merged.item.entry.value("port", "")).value_or(pci::Address{}))
            : nullptr;
    for (const pci::Function* function : port != nullptr ? endpoints_below(node, *port) : pci::Functions{}) {
      Stops raised;
      if (claims_isolation(*port, *function)) {
        raised.push_back(
            {"isolation-loss",
             fmt::format("At every boot, the devices below {} would lose their isolation.", port->address)});
        if (is_peer(*function) && function->iommu == pci::IommuMode::translated) {
          raised.push_back(misdelivery_stop(node, *function, *port));
        }
      }
      for (const Stop& stop : raised) {
        if (std::ranges::count(merged.accepted, stop.id) == 0 && std::ranges::count(stops, stop) == 0) {
          stops.push_back(stop);
          persisted.changes[merged.change].accepted.push_back(stop.id);
        }
      }
    }
  }
  return stops;
}

Result<Plan> plan_installation(const Node& node, Persisted persisted, const std::vector<Record>& records,
                               const ProgramCopy& copy) {
  if (persisted.changes.empty()) {
    return Plan{
        .notes = {"No confirmed change of this boot needs restoring. Drop-ins persist by themselves, and "
                  "`gpuvet persist -f FILE` keeps a state that is already in place."}};
  }
  auto entries = TRY(merged_entries(persisted));
  if (auto stop = relocate(node, entries, true)) {
    return Plan{.stops = {std::move(*stop)}};
  }
  Plan plan{.stops = outdated_entries(node, persisted, entries, records)};
  std::ranges::move(judgements_at_boot(node, persisted, entries), std::back_inserter(plan.stops));
  plan.steps = TRY(installation_steps(node, persisted, copy));
  if (!plan.steps.empty()) {
    plan.notes.push_back(units_note(copy.source));
  }
  return plan;
}

bool has_value(const KeptEntry& item, const KeptEntry& like, const std::string& field) {
  return item.section == like.section && item.key == like.key && item.entry.contains(field) &&
         same_value(item.entry.at(field), like.entry.at(field));
}

// A later change that only repeated a value would bring it back at boot. One that an earlier change set
// stays.
void forget_repeats(std::span<const PersistedChange> earlier, const KeptEntry& item,
                    std::span<PersistedChange> later) {
  const auto says_what = [](const auto& field) {
    return !contains_any(' ' + field.key() + ' ', {" device ", " port ", " vf ", " bar ", " gpus "});
  };
  for (const auto& field : item.entry.items()) {
    const auto repeats = [&](const KeptEntry& other) { return has_value(other, item, field.key()); };
    if (!says_what(field) || std::ranges::any_of(earlier, [&](const auto& change) {
          return std::ranges::any_of(change.kept, repeats);
        })) {
      continue;
    }
    for (PersistedChange& change : later) {
      for (KeptEntry& other : change.kept) {
        if (repeats(other) && other.entry.erase(field.key()) != 0 && field.key() == "vfs") {
          other.entry.erase("vf_driver");
          other.entry.erase("vf_msix");
        }
      }
      std::erase_if(change.kept, [&](const KeptEntry& other) {
        const auto fields = other.entry.items();
        return std::none_of(fields.begin(), fields.end(), says_what);
      });
    }
  }
}

} // namespace

std::string units_note(const std::string& program) {
  const auto weak = replaceable_through(program);
  return (weak ? fmt::format(
                     "A user other than root can write to {}, so the units run a copy of gpuvet, {}, at "
                     "every boot. Run `gpuvet persist` after an upgrade to renew it.",
                     *weak, paths::k_early_program)
               : fmt::format("The units run {} at every boot, so keep it there.", program)) +
         " `systemctl daemon-reload` makes systemd see them now.";
}

Result<Outcome> persist(Session session, const std::string& program, const std::optional<Desired>& in_place) {
  session.command = "persist";
  TRY(watch_persisted(session));
  const auto records = TRY(session.journal.read_all());
  for (const Record& record : records | std::views::filter(&Record::is_in_force)) {
    watch_kept(session, record.kept);
  }
  if (in_place) {
    watch_kept(session, TRY(make_plan(TRY(read_machine(session, Depth::settings)).node, *in_place)).kept);
  }
  return apply(session, [&](const Node& node) -> Result<Plan> {
    Persisted persisted = TRY(persisted_on(node));
    const ProgramCopy copy = TRY(choose_program(session.root, program, persisted));
    Stops stops = add_confirmed(persisted, node, records);
    if (stops.empty() && in_place) {
      stops = TRY(add_in_place(persisted, node, *in_place, session.accepted));
    }
    Plan plan = stops.empty() ? TRY(plan_installation(node, std::move(persisted), records, copy))
                              : Plan{.stops = stops};
    if (const auto file = in_place ? Yaml::parse(in_place->name, in_place->text) : invalid("none");
        file && file->find("nvidia") != nullptr) {
      plan.notes.emplace_back("The nvidia section is not restored by the units. `gpuvet apply --at-boot` "
                              "stores options that are only loaded.");
    }
    return plan;
  });
}

Result<Outcome> remove_persisted(Session session) {
  session.command = "persist";
  return apply(session, [](const Node& node) -> Result<Plan> {
    const Persisted persisted = persisted_on(node).value_or(Persisted{});
    if (const auto stop = keys_resting_on(node, persisted)) {
      return Plan{.stops = {*stop}};
    }
    return Plan{.steps = TRY(installation_steps(node, {}, installed_copy(node, persisted)))};
  });
}

bool is_persisted(Session session, const Record& record) {
  return std::ranges::any_of(watch_persisted(session).value_or(Persisted{}).changes,
                             [&](const PersistedChange& change) { return change.is(record); });
}

Result<Steps> steps_to_keep(const Root& root, const Node& node, const Record& record,
                            const std::string& program) {
  Persisted persisted = TRY(persisted_on(node));
  const ProgramCopy copy = TRY(choose_program(root, program, persisted));
  persisted.changes.push_back(to_persist(record));
  return installation_steps(node, persisted, copy);
}

Result<Steps> steps_to_forget(const Node& node, const Record& record) {
  Persisted persisted = TRY(persisted_on(node));
  auto& changes = persisted.changes;
  const auto own =
      std::ranges::find_if(changes, [&](const PersistedChange& change) { return change.is(record); });
  if (own == changes.end()) {
    return Steps{};
  }
  for (const KeptEntry& item : own->kept) {
    forget_repeats({changes.begin(), own}, item, {own + 1, changes.end()});
  }
  changes.erase(own);
  std::erase_if(changes, [](const PersistedChange& change) { return change.kept.empty(); });
  Steps steps = TRY(installation_steps(node, persisted, installed_copy(node, persisted)));
  // Units that stay are left as they are.
  std::erase_if(steps, [](const Step& step) {
    return step.target.name != paths::k_persisted_state && !step.after.at("content").is_null();
  });
  return steps;
}

} // namespace gpuvet::change
