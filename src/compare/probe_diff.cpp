#include "compare/diff.hpp"

namespace gpuvet {
namespace {

void diff_probe_speed(const probe::Run& before, const probe::Run& after, const std::string& subject,
                      Diff& diff) {
  for (const probe::Metric& metric : probe::metrics()) {
    const Rate earlier = probe_rate(before, metric);
    const Rate later = probe_rate(after, metric);
    const Movement way = movement(earlier, later, k_probe_noise, metric.is_time());
    if (const auto share = share_moved(earlier, later); share && way != Movement::noise) {
      const Weight loss = metric.is_time() ? Weight::medium : Weight::high;
      diff.differences.push_back({.weight = way == Movement::worse ? loss : Weight::low,
                                  .subject = subject,
                                  .property = std::string(metric.title),
                                  .before = metric.format(earlier.spread->median),
                                  .after = metric.format(later.spread->median),
                                  .share = share});
    }
  }
}

void diff_probe_run(const probe::Run& before, const probe::Run& after, const std::string& subject,
                    const Alarms& alarms, Diff& diff) {
  const auto compare = [&](std::string_view name, Weight weight, const auto& read) {
    diff.compare({.weight = weight, .subject = subject, .property = std::string(name)}, read(before),
                 read(after));
  };
  if (alarms.of_probe) {
    compare("findings", Weight::high, alarms.of_probe);
  }
  if (!before.model.empty() && !after.model.empty()) {
    compare("model", Weight::medium, [](const probe::Run& run) { return run.model; });
  }
  for (const auto& field : probe::k_deployment_fields) {
    compare(replace_all(field.first, "_", " "), Weight::low, [&](const probe::Run& run) {
      return (run.deployment.*field.second).empty() ? "not stated" : run.deployment.*field.second;
    });
  }
  if (!is_same_workload(before, after)) {
    diff.not_compared.insert("the speed of the model server under the same model and workload");
  } else if (before.is_complete() != after.is_complete()) {
    diff.not_compared.insert("the speed of the model server");
  } else {
    diff_probe_speed(before, after, subject, diff);
  }
}

} // namespace

void diff_probes(const Node& before, const Node& after, const Alarms& alarms, Diff& diff) {
  const auto& earlier = before.measurements.probes;
  const auto& later = after.measurements.probes;
  const bool by_name = earlier.size() > 1 || later.size() > 1;
  const auto leave_out = [&](const std::string& name) { diff.not_compared.insert("the probe run " + name); };
  for (const auto& [name, run] : earlier) {
    const auto other = by_name ? later.find(name) : later.begin();
    if (other == later.end() || run == nullptr || other->second == nullptr) {
      leave_out(name);
    } else {
      diff_probe_run(*run, *other->second, by_name ? fmt::format("model server ({})", name) : "model server",
                     alarms, diff);
    }
  }
  for (const auto& [name, run] : later) {
    if (run == nullptr || (by_name ? !earlier.contains(name) : earlier.empty())) {
      leave_out(name);
    }
  }
}

} // namespace gpuvet
