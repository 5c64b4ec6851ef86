#include "change/plan/draft.hpp"

#include "change/plan/guests.hpp"
#include "change/plan/hazards.hpp"
#include "change/plan/kind.hpp"
#include "model/selector.hpp"

#include <algorithm>

namespace gpuvet::change {

void Draft::add(Phase phase, Step step) {
  m_steps.emplace(phase, std::move(step));
}

void Draft::stop(std::string id, std::string message, std::vector<std::string> settings) {
  add_unless_listed(m_plan.stops, {std::move(id), std::move(message), std::move(settings)});
}

void Draft::note(std::string text) {
  add_unless_listed(m_plan.notes, std::move(text));
}

void Draft::keep(std::string section, std::string key, Json entry, std::vector<Target> devices) {
  m_plan.kept.push_back({std::move(section), std::move(key), std::move(entry), std::move(devices)});
}

Result<> Draft::claim(const Yaml& place, const std::string& setting, const std::string& value) {
  const std::string& first = m_claims.emplace(setting, value).first->second;
  if (first != value) {
    return place.error(
        fmt::format("this makes {} {}, and an earlier entry makes it {}", setting, value, first));
  }
  return {};
}

Result<pci::Functions> Draft::select(const Yaml& selector) const {
  auto found = select_all(node, trim(TRY(selector.text())));
  if (!found) {
    return selector.error(found.error().message);
  }
  for (const pci::Function* function : *found) {
    if (function->reads_all_ones) {
      return selector.error(fmt::format("{} has fallen off the bus; see `gpuvet check`", function->address));
    }
  }
  return found;
}

Plan Draft::finish() && {
  for (auto& [phase, step] : m_steps) {
    const auto guard = find_step_kind(step.kind)->guard;
    for (Stop& found : guard != nullptr && !step.awaited ? guard(node, step, m_plan.steps) : Stops{}) {
      stop(std::move(found.id), std::move(found.message), std::move(found.settings));
    }
    m_plan.steps.push_back(std::move(step));
  }
  judge_end_state(node, m_plan, earlier_hazards);
  note_guests(node, m_plan);
  if (m_causes.size() > 1) {
    note(fmt::format("This plan changes several suspected causes at once ({}). If the fault goes, you will "
                     "not know which one it was: consider applying and measuring them one at a time.",
                     join({m_causes.begin(), m_causes.end()}, ", ")));
  }
  return std::move(m_plan);
}

} // namespace gpuvet::change
