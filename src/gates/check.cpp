#include "gates/check.hpp"

#include "gates/driver/rules.hpp"
#include "gates/mig/drift.hpp"
#include "gates/platform/rules.hpp"
#include "gates/runtime/expectations.hpp"
#include "gates/runtime/rules.hpp"

#include <algorithm>

namespace gpuvet {

Verdict check_node(const Node& node, const std::optional<Profile>& profile) {
  const Facts facts(node);
  Verdict verdict;
  if (profile) {
    hold_against_profile(node, *profile, today(), verdict);
  }
  const auto& results = node.measurements.active;
  const bool shows_platform = node.source != Source::text || node.listed || node.log ||
                              (node.driver.answer.is(Error::Kind::not_collected) && !results);
  if (shows_platform) {
    verdict.add(Gate::platform, platform::judge(facts));
  }
  if (auto findings = driver::judge(facts)) {
    if (!shows_platform) { // nvidia-smi alone still shows each link's width, and can be cut short.
      platform::check_link_widths(facts, *findings);
      platform::check_gaps(facts, *findings);
    }
    verdict.add(Gate::driver, std::move(*findings));
  }
  if (profile && !profile->mig.empty()) {
    verdict.add(Gate::driver, mig_drift(node, profile->mig, MigExpectation::profile));
  }
  if (results) {
    verdict.add(Gate::runtime, runtime::judge(*results));
  }
  if (results && profile) {
    verdict.add(Gate::runtime, runtime::hold_against(*profile, node, *results));
  }
  return verdict;
}

bool fails(const Verdict& verdict, bool strict) {
  return verdict.status() == Status::fail ||
         (strict && std::ranges::count(verdict.findings(), Severity::warn, &Finding::severity) != 0);
}

} // namespace gpuvet
