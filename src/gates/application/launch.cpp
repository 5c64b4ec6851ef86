// The start, the output and the end of a server that gpuvet started.

#include "base/text.hpp"
#include "gates/application/rules.hpp"
#include "gates/messages/rules.hpp"

#include <csignal>
#include <cstring>

namespace gpuvet::application {
namespace {

std::string server_ending(int status) {
  constexpr int signal_base = 128;
  return status > signal_base && status - signal_base < SIGRTMIN
             ? fmt::format("status {} ({})", status, ::strsignal(status - signal_base))
             : fmt::format("status {}", status);
}

const char* server_ending_advice(int status) {
  switch (status) {
  case 0:
    return "The command must keep the server in the foreground. If it started a container or a service, "
           "that is still running: stop it, and leave out `-d`.";
  case 126:
  case 127:
    return "Give the program's whole path. Under sudo, PATH is root's, and has no Python environment.";
  case 128 + SIGKILL: return "Look in `dmesg` for the kernel's killer of processes that run out of memory.";
  default: return "Run the command by hand, and read all its output. Then run `gpuvet check` for an Xid.";
  }
}

Finding exit_finding(const probe::Run& run, int status) {
  Finding finding{
      .id = "llm-exited",
      .severity = Severity::fail,
      .summary = fmt::format("The server's command ended with {} {}", server_ending(status),
                             run.ready_seconds ? "during the probe" : "before the server was ready"),
      .expected = "a server that runs until gpuvet stops it",
      .observed = server_ending(status),
      .evidence = list_of(run.launch->last_lines, [](const auto& line) { return "output: " + line; }),
      .advice = server_ending_advice(status),
      .brief = "model server ended"};
  if (finding.evidence.empty()) {
    finding.evidence = {"none of its output is kept"};
  }
  return finding;
}

void judge_leftovers(const probe::Run& run, Findings& findings) {
  if (const auto& survivors = run.launch->survivors; !survivors.empty()) {
    findings.push_back(
        {.id = "llm-leftover",
         .severity = Severity::fail,
         .summary = fmt::format("The server cannot be stopped: {} survived SIGKILL", join_some(survivors)),
         .expected = "no process of the server left",
         .observed = fmt::format("{} left", survivors.size()),
         .evidence = survivors,
         .advice =
             "Such a process is stuck in a driver, or belongs to another user. Run `sudo gpuvet check`, "
             "and reboot if it stays.",
         .brief = "model server cannot be stopped"});
  } else if (run.launch->still_answers) {
    findings.push_back(
        {.id = "llm-leftover",
         .severity = Severity::unknown,
         .summary =
             fmt::format("A server still answers at {} after the command has ended, so the answers may "
                         "be another server's",
                         run.url),
         .expected = "no answer once the server has been stopped",
         .observed = "an answer",
         .evidence = {"every process that the command started has ended"},
         .advice =
             "Find it with `ss -ltnp` or `docker ps`, and stop it. A container outlives a killed client.",
         .brief = "another server has the address"});
  }
}

// The table's rules, on these lines alone. Whoever owns the cause, it is the application that has failed.
Findings output_findings(Node node, const probe::Launch& launch) {
  node.log = failure(Error::Kind::not_collected, "judged already");
  node.measurements = {};
  node.output = {.messages = launch.messages};
  Verdict verdict;
  messages::check_messages(Facts(node), verdict);
  return verdict.findings();
}

} // namespace

void judge_launch(const probe::Run& run, const Standard& /*standard*/, Findings& findings) {
  const probe::Launch& launch = *run.launch;
  if (launch.exit_status) {
    findings.push_back(exit_finding(run, *launch.exit_status));
  } else if (run.ready_seconds && launch.survivors.empty() && !launch.still_answers) {
    findings.push_back(
        {.id = "llm-started",
         .severity = Severity::info,
         .summary =
             fmt::format("The server was ready {:.1f} s after its start, and has been {}", *run.ready_seconds,
                         launch.killed ? "killed, since it did not end on SIGTERM" : "stopped again"),
         .expected = "a server that starts and stops",
         .observed = fmt::format("its first token after {:.1f} s", *run.ready_seconds),
         .evidence = {fmt::format("{} at {}", run.model, run.url)},
         .advice = "Nothing to do. `ready` in a profile's `application.limits` puts a limit on this time.",
         .brief = "model server started"});
  }
  judge_leftovers(run, findings);
  if (run.control && run.control->launch) {
    judge_leftovers(*run.control, findings);
  }
}

void check_started_server(const Node& node, const ProbeResult& probe, Verdict& verdict) {
  const auto& [run, standard] = probe;
  if (!run.launch) {
    return;
  }
  Findings control;
  judge_control(run, standard, control);
  const Findings printed = output_findings(node, *run.launch);
  Findings launch;
  judge_launch(run, standard, launch);
  for (const Finding& message : printed) {
    if (message.severity == Severity::fail && run.launch->exit_status) {
      launch.front().follows.push_back(message.id);
    }
  }
  if (run.control) {
    verdict.add(Gate::application, "llm-control", std::move(control));
  }
  verdict.add(Gate::application, "llm-output", printed);
  verdict.add(Gate::application, "llm-launch", std::move(launch));
}

} // namespace gpuvet::application
