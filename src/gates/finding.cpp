#include "gates/finding.hpp"

#include "gates/waivers.hpp"
#include "pci/tree.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

Status status_of(Severity severity) {
  constexpr std::array statuses{Status::pass, Status::warn, Status::unknown, Status::fail};
  return statuses.at(static_cast<std::size_t>(severity));
}

Status status_of(Coverage coverage) {
  constexpr std::array statuses{Status::skipped, Status::pass, Status::unknown};
  return statuses.at(static_cast<std::size_t>(coverage));
}

// A port's fault concerns whatever is below it. A finding with no device may concern any.
bool shares_device(const pci::Tree& tree, const Finding& effect, const Finding& cause) {
  const auto is_touched = [&](const pci::Address& subject) {
    const pci::Function* function = tree.find(subject);
    return std::ranges::any_of(cause.subjects, [&](const pci::Address& origin) {
      return origin == subject || (function != nullptr && tree.is_below(*function, origin));
    });
  };
  return effect.subjects.empty() || cause.subjects.empty() ||
         std::ranges::any_of(effect.subjects, is_touched);
}

} // namespace

std::string_view to_string(Severity severity) {
  return severity == Severity::info ? "info" : to_string(status_of(severity));
}

std::string_view to_string(Status status) {
  constexpr std::array names{"skipped", "pass", "warn", "unknown", "fail"};
  return names.at(static_cast<std::size_t>(status));
}

std::string_view CheckResult::outcome() const {
  constexpr std::array names{"not-applicable", "pass", "warn", "not-seen", "fail"};
  return names.at(static_cast<std::size_t>(warned && status == Status::unknown ? Status::warn : status));
}

void Verdict::add(Gate gate, std::string_view check, Findings findings, Coverage coverage) {
  auto result = std::ranges::find_if(
      m_checks, [&](const CheckResult& known) { return known.gate == gate && known.id == check; });
  if (result == m_checks.end()) {
    result = m_checks.insert(result, {std::string(check), gate});
  }
  result->status = std::max(result->status, status_of(coverage));
  for (Finding& finding : findings) {
    finding.gate = gate;
    if (m_profile) {
      apply_profile_policy(*m_profile, finding);
    }
    result->status = std::max(result->status, status_of(finding.severity));
    result->warned = result->warned || finding.severity == Severity::warn;
    const auto place =
        std::ranges::upper_bound(m_findings, finding.severity, std::greater{}, &Finding::severity);
    m_findings.insert(place, std::move(finding));
  }
}

void Verdict::put_first(std::string_view id) {
  std::ranges::stable_sort(m_findings, std::greater{},
                           [&](const Finding& other) { return std::pair(other.severity, other.id == id); });
}

void Verdict::doubt_failures() {
  for (CheckResult& check : m_checks) {
    check.status = std::min(check.status, Status::unknown);
  }
  for (Finding& finding : m_findings) {
    finding.severity = std::min(finding.severity, Severity::unknown);
  }
}

void Verdict::link_causes(const pci::Tree& tree) {
  for (Finding& effect : m_findings) {
    for (const std::string& id : effect.follows) {
      const auto cause = std::ranges::find_if(m_findings, [&](const Finding& other) {
        return other.id == id && is_alarm(other) && &root_of(other) != &effect &&
               shares_device(tree, effect, other);
      });
      if (effect.caused_by.empty() && cause != m_findings.end()) {
        effect.caused_by = id;
        effect.cause_index = static_cast<std::size_t>(cause - m_findings.begin());
      }
    }
  }
}

const Finding& Verdict::root_of(const Finding& finding) const {
  const Finding* root = &finding;
  while (!root->caused_by.empty()) {
    root = &m_findings.at(root->cause_index);
  }
  return *root;
}

void Verdict::reword(const std::function<void(Finding&)>& change) {
  std::ranges::for_each(m_findings, change);
}

Status Verdict::status(Gate gate) const {
  Status worst = Status::skipped;
  for (const CheckResult& check : m_checks) {
    worst = check.gate == gate ? std::max(worst, check.status) : worst;
  }
  return worst;
}

Status Verdict::status() const {
  Status worst = Status::skipped;
  for (const CheckResult& check : m_checks) {
    worst = std::max(worst, check.status);
  }
  return worst == Status::skipped ? Status::unknown : worst;
}

} // namespace gpuvet
