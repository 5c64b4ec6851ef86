// Sorts the pairs by what a change should do to them, and gathers their rates.

#include "change/plan/kind.hpp"
#include "change/plan/one_pair.hpp"
#include "change/record/dossier.hpp"
#include "model/active/routes.hpp"

namespace gpuvet::change {
namespace {

using active::Results;
using active::RouteFacts;

// One pair at one moment.
struct PairView {
  const active::GpuResult* from;
  const active::GpuResult* to;
  RouteFacts route;
};

// A kind of step that changes routes, and how a pair shows it.
struct RouteSetting {
  std::string_view kind;
  const char* name;
  bool (*differs)(const PairView& before, const PairView& after); // at all
  bool (*matters)(const PairView& before, const PairView& after); // to the way that its traffic takes
};

constexpr std::array k_route_settings{
    // One port that still redirects keeps a pair on its detour, but perhaps in one direction only.
    RouteSetting{"acs", "ACS",
                 [](const PairView& a, const PairView& b) {
                   return (a.route.detoured || b.route.detoured) &&
                          a.route.redirects.size() != b.route.redirects.size();
                 },
                 [](const PairView& a, const PairView& b) { return a.route.detoured != b.route.detoured; }},
    RouteSetting{
        "iommu-domain", "the IOMMU's mode",
        [](const PairView& a, const PairView& b) {
          return a.from->translated != b.from->translated || a.to->translated != b.to->translated;
        },
        [](const PairView& a, const PairView& b) { return a.route.translated != b.route.translated; }},
    RouteSetting{"link-speed", "a link's speed or width",
                 [](const PairView& a, const PairView& b) { return a.route.link != b.route.link; },
                 [](const PairView& a, const PairView& b) { return a.route.link != b.route.link; }}};

// How far the steps reach.
class Reach {
public:
  explicit Reach(const Steps& steps) : m_steps(net_steps(steps)), m_is_whole(reaches_whole_machine(steps)) {}

  bool has(std::string_view kind) const { return std::ranges::count(m_steps, kind, &Step::kind) != 0; }
  bool is_whole_machine() const { return m_is_whole; }

  bool spares_host_copies() const { return !has("iommu-domain") && !has("link-speed") && !has("firmware"); }

  // Its BAR, its driver or its MIG mode.
  bool changes_gpu(const active::GpuResult& gpu) const {
    return std::ranges::any_of(m_steps, [&](const Step& step) {
      const bool is_it =
          step.target.uuid.empty() ? step.target.address == gpu.address.str() : step.target.uuid == gpu.uuid;
      return is_it && std::ranges::count(k_route_settings, step.kind, &RouteSetting::kind) == 0;
    });
  }

private:
  Steps m_steps;
  bool m_is_whole;
};

// The exhibits of one moment that hold results of GPU tests.
std::vector<const Exhibit*> tested_at(const Dossier& dossier, Moment moment) {
  std::vector<const Exhibit*> tested;
  for (const Exhibit& exhibit : dossier.exhibits) {
    if (exhibit.inspection.moment == moment && exhibit.node && exhibit.node->measurements.active) {
      tested.push_back(&exhibit);
    }
  }
  return tested;
}

const probe::Run* probe_in(const Exhibit& exhibit) {
  return !exhibit.node || exhibit.node->measurements.probes.empty()
             ? nullptr
             : exhibit.node->measurements.probes.begin()->second.get();
}

class EffectFinder {
public:
  explicit EffectFinder(const Dossier& dossier) : m_dossier(dossier), m_reach(dossier.record.steps) {
    for (const PairRole role : k_pair_roles) {
      m_effects.pairs[role] = {};
    }
  }

  Effects find() && {
    if (const auto after = tested_at(m_dossier, Moment::after); !after.empty()) {
      add_pairs(*after.back()->node);
    }
    add_workloads();
    const Exhibit* before = m_dossier.at(Moment::before);
    for (const Exhibit& exhibit : m_dossier.exhibits) {
      const bool measured =
          exhibit.node && (exhibit.node->measurements.active || probe_in(exhibit) != nullptr);
      if (before != nullptr && measured && exhibit.inspection.moment == Moment::after) {
        add_confounders(before->inspection, exhibit.inspection);
      }
    }
    return std::move(m_effects);
  }

private:
  // The pair that `results` have between these addresses, as another node shows it.
  static std::optional<PairView> view_of(const Node& node, const Results& results, const active::Ends& ends) {
    const Results& own = *node.measurements.active;
    const auto from = later_address(results, own, ends.first);
    const auto to = later_address(results, own, ends.second);
    if (!from || !to) {
      return std::nullopt;
    }
    const active::PairResult* pair = own.pair(*from, *to);
    return PairView{own.gpu(*from), own.gpu(*to),
                    pair != nullptr ? pair->route : active::route_facts(node, *from, *to)};
  }

  PairRole role_of(const PairView& before, const PairView& after) {
    if (m_reach.is_whole_machine() || m_reach.changes_gpu(*before.from) || m_reach.changes_gpu(*before.to)) {
      return before.route.over_nvlink && !m_reach.is_whole_machine() ? PairRole::touched : PairRole::affected;
    }
    PairRole role = PairRole::control;
    for (const RouteSetting& setting : k_route_settings) {
      if (before.route.over_nvlink || !setting.differs(before, after)) {
        continue;
      }
      if (!m_reach.has(setting.kind)) {
        add_unless_listed(m_effects.confounders, setting.name);
      } else if (setting.matters(before, after)) {
        role = PairRole::affected;
      } else if (role == PairRole::control) {
        role = PairRole::touched;
      }
    }
    return role;
  }

  void add_pair(const Node& latest, const active::Ends& ends) {
    const Results& results = *latest.measurements.active;
    const auto rate_at = [&](Moment moment, decltype(pair_rate)* read = pair_rate) {
      return pooled(list_of(tested_at(m_dossier, moment), [&](const Exhibit* exhibit) {
        const auto view = view_of(*exhibit->node, results, ends);
        return view ? read(*exhibit->node->measurements.active, view->from->address, view->to->address)
                    : Rate{};
      }));
    };
    const auto baseline = tested_at(m_dossier, Moment::before);
    const auto before = baseline.empty() ? std::nullopt : view_of(*baseline.back()->node, results, ends);
    const auto after = view_of(latest, results, ends);
    if (!before || !after) {
      return;
    }
    const auto name = fmt::format("{}->{}", results.name(ends.first), results.name(ends.second));
    m_effects.pairs[role_of(*before, *after)].push_back({name, route_kind(before->route, after->route),
                                                         rate_at(Moment::before), rate_at(Moment::after),
                                                         rate_at(Moment::reverted)});
    m_staged.push_back({name, "through the host", rate_at(Moment::before, staged_rate),
                        rate_at(Moment::after, staged_rate), rate_at(Moment::reverted, staged_rate)});
  }

  // A pair that hung has no entry of its own, so the GPUs are gone through.
  void add_pairs(const Node& latest) {
    for (const active::GpuResult& from : latest.measurements.active->gpus) {
      for (const active::GpuResult& to : latest.measurements.active->gpus) {
        if (&from != &to) {
          add_pair(latest, {from.address, to.address});
        }
      }
    }
    // Where no pair is left for a control, the copies that do without P2P can be one.
    auto& controls = m_effects.pairs[PairRole::control];
    if (controls.empty() && m_reach.spares_host_copies()) {
      controls = std::move(m_staged);
    }
  }

  void add_workload(std::string name, const probe::Metric* metric,
                    const std::function<Rate(const Exhibit&)>& read) {
    const auto rate_at = [&](Moment moment) {
      return pooled(list_of(m_dossier.exhibits, [&](const Exhibit& exhibit) {
        return exhibit.inspection.moment == moment && exhibit.node ? read(exhibit) : Rate{};
      }));
    };
    WorkloadRates rates{std::move(name), metric, rate_at(Moment::before), rate_at(Moment::after),
                        rate_at(Moment::reverted)};
    if (rates.before.state != Rate::State::unmeasured || rates.after.state != Rate::State::unmeasured) {
      m_effects.workloads.push_back(std::move(rates));
    }
  }

  // Each run is held against the first, and one that did other work is left out.
  void add_workloads() {
    const active::NcclRun* first_nccl = nullptr;
    add_workload("NCCL all-reduce (algorithm bandwidth)", nullptr, [&](const Exhibit& exhibit) {
      const Results* results = exhibit.node->measurements.active.get();
      const active::NcclRun* run = results != nullptr ? results->run(active::Variant::as_is) : nullptr;
      const bool is_timed = run != nullptr && run->transfer.rate;
      first_nccl = first_nccl == nullptr && is_timed ? run : first_nccl;
      const bool differs =
          is_timed && (run->ranks != first_nccl->ranks || run->transfer.bytes != first_nccl->transfer.bytes);
      return results == nullptr || differs ? Rate{} : nccl_rate(*results);
    });
    const probe::Run* first_run = nullptr;
    for (const probe::Metric& metric : probe::metrics()) {
      // The tails of a few dozen requests scatter too much to conclude from.
      if (metric.percentile <= 50) {
        add_workload(fmt::format("model server's {}", metric.title), &metric, [&](const Exhibit& exhibit) {
          const probe::Run* run = probe_in(exhibit);
          first_run = first_run == nullptr ? run : first_run;
          return run != nullptr && is_same_workload(*first_run, *run) ? probe_rate(*run, metric) : Rate{};
        });
      }
    }
  }

  void add_confounders(const Inspection& before, const Inspection& after) {
    for (const VersionRow& row : k_versions) {
      const bool is_meant = std::string_view(row.name) == "bios" && m_reach.has("firmware");
      if (!is_meant && before.versions.contains(row.name) && after.versions.contains(row.name) &&
          before.versions.at(row.name) != after.versions.at(row.name)) {
        add_unless_listed(
            m_effects.confounders,
            fmt::format("{} {} -> {}", row.label, before.versions.at(row.name), after.versions.at(row.name)));
      }
    }
    std::vector<int> others;
    std::ranges::set_symmetric_difference(before.other_changes, after.other_changes,
                                          std::back_inserter(others));
    for (const int id : others) {
      add_unless_listed(m_effects.confounders, fmt::format("change {}", id));
    }
  }

  const Dossier& m_dossier;
  Reach m_reach;
  Effects m_effects;
  std::vector<PairRates> m_staged;
};

} // namespace

Movement WorkloadRates::moved_to(const Rate& later) const {
  return metric != nullptr ? movement(before, later, k_probe_noise, metric->is_time())
                           : movement(before, later);
}

Effects find_effects(const Dossier& dossier) {
  return EffectFinder(dossier).find();
}

} // namespace gpuvet::change
