#include "gates/coverage.hpp"
#include "gates/platform/rules.hpp"

namespace gpuvet::platform {
namespace {

using pci::Function;

constexpr const char* k_collect_the_rest =
    "Run `sudo gpuvet check` on the machine, or `sudo gpuvet collect` for a bundle to check elsewhere.";

// What one step of the user's would bring to light.
struct Unseen {
  std::vector<std::string> things;
  std::vector<std::string> evidence;
  pci::Functions subjects;
};

std::string why_unseen(const std::string& thing, const Error& error) {
  return error.message.starts_with(thing) ? error.message : fmt::format("{}: {}", thing, error.message);
}

class GapReport {
public:
  explicit GapReport(const Facts& facts) : m_facts(facts), m_node(facts.node) {}

  void report(Findings& findings) {
    note_all();
    for (const auto& [advice, unseen] : m_by_advice) {
      findings.push_back({.id = "evidence-missing",
                          .severity = Severity::unknown,
                          .subjects = pci::addresses_of(unseen.subjects),
                          .summary = fmt::format("Could not see {}.", join_some(unseen.things, 6)),
                          .expected = "all of it in the input",
                          .observed = "not seen",
                          .evidence = unseen.evidence,
                          .advice = advice});
    }
  }

private:
  void note_all() {
    for (const Gap& gap : m_node.gaps) {
      note(gap.subject, gap.error);
    }
    // Of a fragment, a list of all that it lacks would only bury what it shows.
    if (!m_facts.seen.collected && !m_node.listed && !m_facts.seen.whole_log) {
      return;
    }
    if (!m_node.log) {
      note("the kernel log", m_node.log.error());
    } else if (m_facts.seen.collected && !m_facts.seen.whole_log) {
      note("the start of this boot's log, so earlier faults may be gone",
           {Error::Kind::absent, "the kernel's ring buffer has wrapped, and no journal holds the whole boot"},
           {},
           "Give gpuvet the journal, in /var/log/journal or /run/log/journal, or boot with log_buf_len=16M.");
    }
    if (!m_facts.seen.device_list && m_node.gaps.empty()) {
      note("the full list of devices", k_not_in_input);
    }
    note_gpus();
    note_routes();
  }

  static inline const Error k_not_in_input{Error::Kind::not_collected, "not in the input"};

  std::string advice_for(const Error& error) const {
    if (!m_facts.seen.collected) {
      return k_collect_the_rest;
    }
    if (error.kind == Error::Kind::timed_out) {
      return "The kernel is stuck on a device, often in an unbind that waits for its user. Look for "
             "processes in state D, and check again; --timeout allows more time.";
    }
    if (m_node.host.in_container) {
      return "Run gpuvet as root on the host, or in a privileged container that has /dev/kmsg.";
    }
    return error.kind == Error::Kind::denied
               ? "Run gpuvet as root."
               : "Check that /sys, /proc and /dev are mounted, and run gpuvet as root.";
  }

  void note(const std::string& thing, const Error& error, const pci::Functions& subjects = {},
            const std::string& advice = {}) {
    Unseen& unseen = m_by_advice[advice.empty() ? advice_for(error) : advice];
    unseen.things.push_back(thing);
    unseen.evidence.push_back(why_unseen(thing, error));
    for (const Function* subject : subjects) {
      add_once(unseen.subjects, subject);
    }
  }

  void note_functions(std::string_view thing, std::string_view noun, const pci::Functions& functions) {
    pci::Functions asleep;
    pci::Functions unread;
    for (const Function* function : functions) {
      (function->asleep ? asleep : unread).push_back(function);
    }
    if (!asleep.empty()) {
      note(fmt::format("{} {}", thing, count_of(asleep.size(), noun)), {Error::Kind::not_collected, "asleep"},
           asleep, "Reading a sleeping device wakes it, so gpuvet did not. Add --wake to allow that.");
    }
    if (!unread.empty()) {
      note(fmt::format("{} {}", thing, count_of(unread.size(), noun)),
           unread.front()->config_error.value_or(k_not_in_input), unread);
    }
  }

  void note_gpus() {
    pci::Functions no_bars;
    pci::Functions no_link;
    pci::Functions no_place;
    for (const Function* gpu : m_facts.gpus) {
      if (!gpu->bars_known) {
        no_bars.push_back(gpu);
      }
      if (!is_link_seen(*gpu)) {
        no_link.push_back(gpu);
      }
      if (!m_node.tree.root_bus(*gpu)) {
        no_place.push_back(gpu);
      }
    }
    note_functions("the BARs of", "GPU", no_bars);
    note_functions("the link of", "GPU", no_link);
    note_functions("the path to", "GPU", no_place);
  }

  void note_routes() {
    pci::Functions no_acs;
    pci::Functions no_mode;
    for (const Pair& pair : m_facts.pairs) {
      if (!pair.uses_pcie()) {
        continue;
      }
      for (const Function* port : pair.route.unread) {
        add_once(no_acs, port);
      }
      if (pair.route.from->iommu == pci::IommuMode::unknown) {
        add_once(no_mode, pair.route.from);
      }
    }
    note_functions("ACS on", "port", no_acs);
    if (!no_mode.empty()) {
      note(fmt::format("the IOMMU mode of {}", count_of(no_mode.size(), "device")), k_not_in_input, no_mode);
    }
  }

  const Facts& m_facts;
  const Node& m_node;
  std::map<std::string, Unseen> m_by_advice;
};

} // namespace

void check_evidence(const Facts& facts, Findings& findings) {
  GapReport(facts).report(findings);
}

Finding unseen_checks_finding(const Facts& facts, const std::vector<CheckResult>& checks) {
  std::vector<std::string> ids;
  ids.reserve(checks.size());
  for (const CheckResult& check : checks) {
    ids.push_back(check.id);
  }
  Finding finding{
      .id = "evidence-missing",
      .severity = Severity::unknown,
      .summary = fmt::format("Could not see what {} need{}.", count_of(ids.size(), "check"),
                             ids.size() == 1 ? "s" : ""),
      .expected = "all of it in the input",
      .observed = "not seen",
      .evidence = {"not seen: " + join_some(ids, 6)},
      .advice = facts.node.source == Source::live
                    ? "A reading failed or was hidden. `sudo gpuvet collect`, run outside any container "
                      "or job, saves each reason under `unreadable` in its manifest.json."
                    : k_collect_the_rest};
  constexpr std::size_t most_readings = 8;
  const auto& failed = facts.node.failed_readings;
  for (const Gap& reading : std::span(failed).first(std::min(failed.size(), most_readings))) {
    finding.evidence.push_back(why_unseen(reading.subject, reading.error));
  }
  if (!failed.empty()) {
    finding.summary += fmt::format(" Reading {} failed.", join_some(list_of(failed, &Gap::subject), 2));
    finding.observed = count_of(failed.size(), "failed reading");
    finding.advice =
        "Run `sudo gpuvet check` again, outside any container or job. If the reading still fails, "
        "`sudo dmesg` may show why.";
  }
  return finding;
}

} // namespace gpuvet::platform
