#include "change/plan/undo_plan.hpp"

#include "base/units.hpp"
#include "change/engine/transaction.hpp"
#include "change/kinds/firmware/firmware.hpp"
#include "change/kinds/probing.hpp"
#include "change/plan/hazards.hpp"
#include "change/plan/subset.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

// What the others plan depends on who will have each device, and with which options.
constexpr std::string_view k_aimed_first[] = {"driver", "nvidia-module"};

std::ptrdiff_t aiming_rank(const Saved& saved) {
  return std::ranges::find(k_aimed_first, saved.back.kind) - std::begin(k_aimed_first);
}

bool was_asked_for(const Record& record) {
  return record.command != "restore" && record.is_in_force();
}

// New VFs end whatever was set on the old ones, and what is set on a VF ends with it.
bool overlaps(const Step& own, const Step& later) {
  return own.setting_key() == later.setting_key() || replaces_vfs_of(own, later.target) ||
         replaces_vfs_of(later, own.target);
}

} // namespace

UndoPlanner::UndoPlanner(const Node& node, const Record& record, const std::vector<Record>& records,
                         const Runner& runner)
    : m_node(node), m_record(record), m_records(records), m_saved(saved_values(record)) {
  std::ranges::stable_sort(m_saved, {}, aiming_rank);
  Steps steps;
  for (Saved& saved : m_saved) {
    if (auto stop = relocate(node, saved.back.target)) {
      m_out_of_reach.emplace(steps.size(), std::move(*stop));
    }
    steps.push_back(saved.back);
  }
  const auto values = runner.read_all(steps);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const pci::Function* function = function_of(node, steps[i]);
    if (values[i]) {
      m_saved[i].back.before = *values[i];
    } else if (!steps[i].target.is_in_driver() || function == nullptr || function->driver == "nvidia") {
      m_out_of_reach.emplace(
          i, Stop{"evidence-missing",
                  fmt::format("{} cannot be read: {}.", steps[i].name(), values[i].error().message)});
    }
  }
  for (const Record& earlier : records) {
    for (const pci::Function* gpu : earlier.boot_id == node.host.boot_id ? node.gpus() : pci::Functions{}) {
      if (const auto minor = earlier.earlier_minors.find(device_target(node, *gpu).key());
          minor != earlier.earlier_minors.end()) {
        m_first_minors.emplace(gpu->address, minor->second);
      }
    }
  }
}

Result<Plan> UndoPlanner::towards(const std::set<std::size_t>& chosen) const {
  const PlanOptions options;
  Draft draft(m_node, options);
  draft.first_minors = m_first_minors;
  draft.earlier_hazards = m_record.earlier_hazards;
  // While the module is away, a GPU's binding is what tells its next load whether to take the GPU.
  const auto module =
      std::ranges::find(m_saved, "nvidia-module", [](const Saved& saved) { return saved.back.kind; });
  const bool awaits_module =
      module != m_saved.end() && !chosen.contains(module - m_saved.begin()) && !m_node.driver.loaded_options;
  // A step from a journal that somebody edited can lack a field.
  return TRY(read_fields([&]() -> Result<Plan> {
    for (const std::size_t index : chosen) {
      const Saved& saved = m_saved[index];
      const StepKind* kind = find_step_kind(saved.back.kind);
      if (const auto stop = m_out_of_reach.find(index); stop != m_out_of_reach.end()) {
        draft.stop(stop->second.id, stop->second.message);
      } else if (const auto* gpu = function_of(m_node, saved.back);
                 awaits_module && saved.back.kind == "driver" && gpu != nullptr && is_nvidia_gpu(*gpu)) {
        draft.stop("cannot-restore", "it waits for NVIDIA's module.");
      } else if (saved.back.awaited && !saved.is_met()) {
        draft.add(Phase::route, saved.back);
      } else if (!saved.back.awaited && kind->aim != nullptr) {
        kind->aim(saved, draft);
      }
    }
    TRY(add_shared_steps(draft));
    Plan plan = std::move(draft).finish();
    hold_to_own_ports(m_node, m_records, plan);
    // Somebody has opened the port since. A record with no token does not say what was open before.
    for (const Stop& caution : m_record.token.empty() ? Stops{} : plan.cautions) {
      if (!caution.is_judgement()) {
        std::erase(plan.notes, caution.message);
        plan.stops.push_back({"isolation-loss", caution.message});
      }
    }
    std::ranges::move(others_changes(m_record, m_saved, plan.steps), std::back_inserter(plan.stops));
    return plan;
  }));
}

// Those that wrote the same settings, and those whose settings are what a stop is about.
Stops UndoPlanner::later_changes(const Plan& plan) const {
  std::set<std::string> in_the_way;
  for (const Stop& stop : plan.stops) {
    in_the_way.insert(stop.settings.begin(), stop.settings.end());
  }
  if (std::ranges::any_of(plan.steps, is_growth)) {
    in_the_way.insert(setting_key(named_target("nvidia"), "nvidia-module"));
  }
  const Steps own = net_steps(m_record.steps);
  Stops stops;
  for (const Record& later : std::views::reverse(m_records)) {
    for (const Step& step :
         later.id > m_record.id && was_asked_for(later) ? net_steps(later.steps) : Steps{}) {
      const bool is_same = std::ranges::any_of(own, [&](const Step& other) { return overlaps(other, step); });
      // A firmware change is undone towards its baseline, which has none of the later ones.
      const bool rests_on_it =
          in_the_way.contains(step.setting_key()) || (firmware::is_step(step) && firmware::has_steps(own));
      if (step.may_have_written() && (is_same || rests_on_it)) {
        stops.push_back(
            {"superseded",
             fmt::format("Change {0} has since changed {1}{2}. Undo that first, with "
                         "`gpuvet rollback {0}`.",
                         later.id, step.name(), is_same ? " too" : ", which rests on this change")});
        break;
      }
    }
  }
  return stops;
}

Result<Plan> UndoPlanner::whole() const {
  const auto all = std::views::iota(std::size_t{0}, m_saved.size());
  Plan plan = TRY(towards({all.begin(), all.end()}));
  std::ranges::move(sizes_at_stake(m_records, plan.steps), std::back_inserter(plan.stops));
  if (Stops later = later_changes(plan); !later.empty()) {
    // The later change is who has changed the values, and no judgement gets past it.
    std::erase_if(plan.stops, [](const Stop& stop) { return stop.id == "changed-since"; });
    plan.stops.insert(plan.stops.begin(), later.begin(), later.end());
  }
  return plan;
}

Plan UndoPlanner::possible(const std::vector<std::string>& accepted, const Steps& failed) const {
  const auto blocking_stop = [&](std::size_t, const Plan& earlier, const Plan& next) -> std::optional<Stop> {
    for (const Step& step : failed) {
      if (std::ranges::any_of(next.steps, [&](const Step& again) {
            return again.setting_key() == step.setting_key() && same_value(again.after, step.after);
          })) {
        return Stop{"cannot-restore",
                    fmt::format("it needs the step on {} that has failed.", step.target.str())};
      }
    }
    return open_stop(earlier, next, accepted);
  };
  return plan_what_can_be({m_saved.size(), [&](const auto& chosen) { return towards(chosen); }, blocking_stop,
                           [&](const Plan& whole) { return !blocking_stop(0, {}, whole); }},
                          [&](std::size_t index) {
                            const Step& back = m_saved[index].back;
                            return fmt::format("{} is {}, and should be {}", back.name(),
                                               show_value(back, back.before), show_value(back, back.after));
                          });
}

Stops sizes_at_stake(const std::vector<Record>& records, const Steps& steps) {
  Stops stops;
  for (const Step& growth : steps | std::views::filter(is_growth)) {
    for (const Record& record : std::views::reverse(records) | std::views::filter(was_asked_for)) {
      const auto set = std::ranges::find(record.steps, growth.setting_key(), &Step::setting_key);
      if (set != record.steps.end() && same_value(set->after, growth.before)) {
        stops.push_back(
            {"driver-resizes",
             fmt::format("With NVreg_EnableResizableBar=1 the driver would grow BAR 1 of {}, which "
                         "change {} has set to {}. Roll that back first, or ask for `size: max`.",
                         growth.target.str(), record.id,
                         format_size(field_in<std::uint64_t>(growth.before, "size")))});
        break;
      }
    }
  }
  return stops;
}

} // namespace gpuvet::change
