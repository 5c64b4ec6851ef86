// The part of a transaction that runs the gates, and keeps what they said.

#include "base/files.hpp"
#include "change/engine/harm.hpp"
#include "change/engine/transaction.hpp"
#include "gates/rule.hpp"
#include "input/active/stored.hpp"
#include "input/bundled.hpp"
#include "input/privacy/withhold.hpp"
#include "input/probe/run_json.hpp"

#include <unistd.h>

namespace gpuvet::change {
namespace {

// The file holds the id of the boot in which the gates began.
constexpr std::string_view k_testing_mark = "testing";

Moment moment_at(Standing standing) {
  const bool undone = standing == Standing::rolling_back || standing == Standing::rollback_pending ||
                      standing == Standing::rolled_back;
  return undone ? Moment::reverted : Moment::after;
}

std::vector<int> others_in_force(const Journal& journal, int id) {
  std::vector<int> ids;
  for (const Record& record : journal.read_all().value_or(std::vector<Record>{})) {
    if (record.id != id && record.command == "apply" && record.is_in_force()) {
      ids.push_back(record.id);
    }
  }
  return ids;
}

// Leaving a gate's options out must not make up for its failure.
std::vector<std::string> unanswered_failures(const Record& record, const Verdict& verdict) {
  std::vector<std::string> failures;
  for (const auto& [gate, option] : {std::pair{Gate::runtime, "--active"}, {Gate::application, "--url"}}) {
    std::map<Moment, Status> latest;
    for (const Inspection& inspection : record.inspections) {
      if (const auto found = inspection.gates.find(gate);
          found != inspection.gates.end() && found->second != Status::skipped) {
        latest[inspection.moment] = found->second;
      }
    }
    if (verdict.status(gate) == Status::skipped && latest[Moment::after] == Status::fail &&
        latest[Moment::before] != Status::fail) {
      failures.push_back(fmt::format("the {} gate failed when it last ran with this change; confirm with {} "
                                     "to run it again, or roll back",
                                     to_string(gate), option));
    }
  }
  return failures;
}

} // namespace

GateResults try_gates_before(const Session& session, const Node& node, int id) {
  GateResults found;
  const auto mark = session.journal.path_of(id, fmt::format("-{}", k_testing_mark));
  if (const auto boot = read_file(mark, k_kib); boot && *boot != node.host.boot_id) {
    found.remarks.emplace_back("The tests were left out before the change: the last attempt ended in them, "
                               "and the machine has rebooted since.");
    session.progress(found.remarks.back());
    return found;
  }
  session.progress("running the gates before the change");
  std::ignore = session.journal.attach(id, k_testing_mark, node.host.boot_id);
  Node measured = node;
  for (const FurtherGate& gate : session.further_gates) {
    if (Interruptions::seen()) {
      break;
    }
    // After a hang, more traffic could take the machine with it.
    if (measured.measurements.active && measured.measurements.active->hung()) {
      found.remarks.emplace_back("A GPU test hung, so the gates after it did not run.");
      break;
    }
    if (const auto ran = gate(measured, found.inputs); !ran) {
      found.remarks.push_back(fmt::format("A gate could not run: {}.", ran.error().message));
    }
  }
  found.measurements = measured.measurements;
  return found;
}

void forget_gates_before(const Session& session, int id) {
  ::unlink(session.journal.path_of(id, fmt::format("-{}", k_testing_mark)).c_str());
}

// A change that waits for a reset or reboot has left nothing to inspect yet.
bool Transaction::is_waiting(Moment moment, const Node& node) const {
  const Steps& steps = moment == Moment::reverted ? m_record.undo : m_record.steps;
  return moment != Moment::before && (m_has_taken_steps || node.host.boot_id == m_record.boot_id) &&
         std::ranges::count(steps, Progress::pending, &Step::progress) != 0 &&
         !shortfall(steps).pending.empty();
}

bool Transaction::begin_visit(Moment moment, const Node& node) {
  if (m_visit && m_visit->moment == moment) {
    return false;
  }
  m_visit = Visit{.moment = moment, .is_listed = !is_waiting(moment, node)};
  if (m_visit->is_listed) {
    m_record.inspections.push_back({.moment = moment,
                                    .time = format_time(time_now()),
                                    .other_changes = others_in_force(m_session.journal, m_record.id)});
  }
  return true;
}

void Transaction::keep(const Node& node, const Verdict& verdict, const GateResults& found) {
  if (m_visit->is_listed) {
    m_record.inspections.back().take_from(node, verdict);
    m_record.inspections.back().remarks = found.remarks;
  }
  m_visit->found = found;
}

void Transaction::note_gates(const Verdict& verdict) {
  m_record.gates = Json::object();
  for (const Gate gate : k_gates) {
    m_record.gates[std::string(to_string(gate))] = to_string(verdict.status(gate));
  }
}

Result<> Transaction::save_bundle() {
  auto& attachments = m_visit->bundle->attachments;
  if (const auto& results = m_visit->found.measurements.active) {
    attachments["active-tests.json"] = shown_attachment(active::store(*results), Keep::harmless).value_or("");
  }
  if (const auto& probed = m_visit->found.inputs.probe) {
    attachments["probe.json"] =
        shown_attachment(to_text(probe::run_json(probed->run)), Keep::harmless).value_or("");
  }
  m_visit->bundle->provenance["ticket"] = m_record.reason;
  const auto path =
      TRY(m_session.journal.attach(m_record.id, m_visit->file, TRY(pack_bundle(*m_visit->bundle))));
  add_unless_listed(m_record.evidence, path);
  if (m_visit->is_listed) {
    m_record.inspections.back().bundle = base_name(path);
  }
  return {};
}

Result<> Transaction::attach(std::string_view name, const Snapshot& snapshot) {
  const Moment moment = name == to_string(Moment::before) ? Moment::before : moment_at(m_record.standing);
  if (begin_visit(moment, snapshot.node)) {
    keep(snapshot.node, check_node(snapshot.node), {});
  }
  m_visit->bundle = bundle_of(snapshot);
  // An earlier inspection keeps its bundle, and with that its measurements.
  const auto is_taken = [&] {
    const auto path = m_session.journal.path_of(m_record.id, "-" + m_visit->file);
    return std::ranges::count(m_record.inspections, base_name(path), &Inspection::bundle) != 0;
  };
  m_visit->file = fmt::format("{}.tar.gz", name);
  for (int number = 2; is_taken(); ++number) {
    m_visit->file = fmt::format("{}-{}.tar.gz", name, number);
  }
  return save_bundle();
}

void Transaction::keep_baseline(const Node& node, const GateResults& found) {
  Node measured = node;
  measured.measurements = found.measurements;
  const Verdict verdict = check_node(measured, found.inputs);
  begin_visit(Moment::before, node);
  keep(node, verdict, found);
  m_record.earlier_test_faults = fault_keys(node, verdict);
  std::erase_if(m_record.earlier_test_faults, [&](const std::string& key) {
    return std::ranges::count(m_record.earlier_faults, key) != 0;
  });
}

void Transaction::inspect_again(const Snapshot& snapshot) {
  const GateResults found = m_visit->found;
  Node measured = snapshot.node;
  measured.measurements = found.measurements;
  const Verdict verdict = check_node(measured, found.inputs);
  note_gates(verdict);
  keep(snapshot.node, verdict, found);
  if (m_visit->bundle) {
    m_visit->bundle = bundle_of(snapshot);
    std::ignore = save_bundle();
  }
}

std::vector<std::string> Transaction::judge(const Node& node, std::vector<std::string> known,
                                            const Steps& steps) {
  const Moment moment = moment_at(m_record.standing);
  // A rollback may bring back what the tests found before the change. The change itself must pass them.
  if (moment == Moment::reverted) {
    append(known, m_record.earlier_test_faults);
  }
  begin_visit(moment, node);
  Verdict verdict = check_node(node);
  auto faults = new_faults(node, verdict, known, steps);
  Node measured = node;
  GateResults found;
  for (const FurtherGate& gate : m_session.further_gates) {
    // No traffic is sent through a machine that has just failed.
    if (!faults.empty() || (measured.measurements.active && measured.measurements.active->hung())) {
      found.remarks.emplace_back("A gate failed, so the gates after it did not run.");
      break;
    }
    const auto ran = gate(measured, found.inputs);
    verdict = check_node(measured, found.inputs);
    faults = ran ? new_faults(node, verdict, known, steps)
                 : std::vector{"a gate could not run: " + ran.error().message};
  }
  append(known, m_record.earlier_test_faults);
  if (!faults.empty() && new_faults(node, verdict, known, steps).size() < faults.size() &&
      !m_record.earlier_test_faults.empty()) {
    faults.emplace_back("the tests failed before the change too; to keep a change that does not cure them, "
                        "make it without --active and --url");
  }
  if (faults.empty() && moment == Moment::after) {
    faults = unanswered_failures(m_record, verdict);
  }
  note_gates(verdict);
  found.measurements = measured.measurements;
  keep(node, verdict, found);
  const bool has_results = found.measurements.active || found.inputs.probe;
  if (const auto saved = m_visit->bundle && has_results ? save_bundle() : Result<>(); !saved) {
    m_session.progress("the measurements cannot be saved: " + saved.error().message);
  }
  // A `confirm` that is refused journals nothing else.
  if (!faults.empty() && !m_has_taken_steps) {
    std::ignore = m_session.journal.save(m_record);
  }
  return faults;
}

} // namespace gpuvet::change
