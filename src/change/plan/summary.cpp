#include "change/plan/summary.hpp"

#include "change/plan/kind.hpp"
#include "gates/catalogue.hpp"

namespace gpuvet::change {

std::string summary_of(const Steps& steps) {
  // What is only changed in passing is among the risks, unless there is nothing else.
  const Steps net = net_steps(steps);
  std::vector<std::pair<std::string, std::vector<std::string>>> targets;
  for (const Step& step : net.empty() ? steps : net) {
    const auto known = std::ranges::find(targets, step.kind, [](const auto& entry) { return entry.first; });
    add_unless_listed(known != targets.end()
                          ? known->second
                          : targets.emplace_back(step.kind, std::vector<std::string>{}).second,
                      step.target.str());
  }
  return join(list_of(targets,
                      [](const auto& entry) {
                        return fmt::format("{} of {}", entry.first, join_some(entry.second, 2));
                      }),
              "; ");
}

std::string summary_of(const Plan& plan) {
  if (plan.steps.empty()) {
    return {};
  }
  const Effect latest = std::ranges::max(list_of(plan.steps, &Step::effect));
  return fmt::format(
      "In {}, this changes {}. It {}.", count_of(plan.steps.size(), "step"), summary_of(plan.steps),
      latest == Effect::live ? "takes effect at once" : fmt::format("needs a {}", to_string(latest)));
}

std::vector<std::string> risks_of(const Plan& plan) {
  std::vector<std::string> risks;
  for (const Stop& stop : plan.stops) {
    const auto topic = find_topic(stop.id);
    add_unless_listed(risks, fmt::format("{} ({})", topic ? (*topic)->title : "A stop condition", stop.id));
  }
  // Steps of one kind disturb alike, each on its own device.
  std::vector<std::string> kinds;
  for (const Step& step : plan.steps) {
    if (step.disturbs.empty() || std::ranges::count(kinds, step.kind) != 0) {
      continue;
    }
    kinds.push_back(step.kind);
    std::vector<std::string> others;
    for (const Step& other : plan.steps) {
      if (other.kind == step.kind && !other.disturbs.empty() && other.target.str() != step.target.str()) {
        add_unless_listed(others, other.target.str());
      }
    }
    risks.push_back(fmt::format("{} disturbs: {}{}", step.name(), step.disturbs,
                                others.empty() ? "" : fmt::format(" (likewise for {} more)", others.size())));
  }
  return risks;
}

} // namespace gpuvet::change
