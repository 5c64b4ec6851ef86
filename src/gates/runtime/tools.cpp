// The failures that other programs' tests report.

#include "gates/runtime/rules.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace gpuvet::runtime {
namespace {

using active::ToolFault;
using active::ToolProblem;
using active::ToolRun;
using ToolProblems = std::vector<const ToolProblem*>;

struct ToolWording {
  ToolFault fault;
  Severity most; // A mere warning of the program's stays one.
  const char* id;
  const char* brief;
  const char* claim; // after "dcgmi diag reports"
  const char* advice;
  const char* follows = ""; // ids, between blanks
};

constexpr ToolWording k_tool_wordings[] = {
    {ToolFault::other, Severity::fail, "tool-failed", "a diagnostic failed", "a problem",
     "Run `sudo gpuvet check --active` on the machine, which looks for the cause.", "gpu-lost xid"},
    {ToolFault::peer_data, Severity::fail, "p2p-data", "P2P delivers wrong data",
     "that P2P delivers wrong data",
     "`sudo gpuvet check --active` tells the usual causes apart: an IOMMU that translates, ACS, and a BAR1 "
     "too small for a patched driver. Until then, set NCCL_P2P_DISABLE=1.",
     "iommu-fault iommu-translated bar1-small p2p-doubtful p2p-forced acs-redirect"},
    {ToolFault::host_data, Severity::fail, "host-data", "host copies arrive damaged",
     "wrong data in a copy between the host and a GPU",
     "Suspect the link or the memory, and not P2P. `sudo gpuvet check --active` names the GPU.",
     "iommu-fault aer-errors"},
    {ToolFault::no_peer_access, Severity::info, "p2p-staged", "no P2P offered",
     "that no pair has peer access, so copies go through host memory",
     "This is normal for GeForce cards, mixed models and some chipsets. `gpuvet route A B` gives the "
     "driver's reason."},
    {ToolFault::cuda, Severity::fail, "cuda-error", "a CUDA call failed", "a failed CUDA call",
     "Run `sudo gpuvet check`, and look for an Xid in the kernel log.",
     "gpu-lost fabric-not-ready iommu-fault xid driver-message libraries-message hardware-message"},
    {ToolFault::nvlink_down, Severity::fail, "dcgm-nvlink", "NVLinks down", "NVLinks down",
     "`nvidia-smi nvlink -s` lists the links. Reset the GPUs; on PCIe cards, reseat the bridges. If they "
     "stay "
     "down, have the board serviced.",
     "nvlink-down fabric-not-ready"},
    {ToolFault::nvlink_errors, Severity::fail, "dcgm-nvlink", "faulty NVLinks", "faulty NVLinks",
     "`nvidia-smi nvlink -e` shows the counters. Reset the GPUs, and have the board serviced if it recurs.",
     "nvlink-down nvlink-errors"},
    {ToolFault::memory_reset, Severity::fail, "dcgm-memory-reset", "memory error needs a reset",
     "memory errors that need a reset", "Drain the GPU, reset it with `sudo nvidia-smi -r`, and test again.",
     "ecc-uncorrectable row-remap-pending xid"},
    {ToolFault::memory_broken, Severity::fail, "dcgm-memory", "faulty GPU memory", "faulty memory",
     "Take the GPU out of service, keep the output of `sudo nvidia-bug-report.sh`, and ask for a "
     "replacement.",
     "row-remap-failed sram-worn-out inforom-corrupt xid"},
    {ToolFault::pcie, Severity::fail, "dcgm-pcie", "slow or noisy PCIe link", "a slow or noisy PCIe link",
     "`sudo gpuvet check` names a link that is narrow, slow or counting errors, and `gpuvet p2p` measures "
     "each.",
     "link-width link-speed pcie-replays aer-errors acs-redirect"},
    {ToolFault::heat, Severity::fail, "dcgm-throttled", "GPU too hot", "overheating",
     "Look at the fans, the airflow and the heat sink. `nvidia-smi -q -d TEMPERATURE` shows the limits.",
     "thermal-slowdown gpu-hot"},
    {ToolFault::power, Severity::fail, "dcgm-throttled", "GPU short of power", "too little power",
     "`nvidia-smi -q -d POWER` shows whether the limit was lowered. Otherwise look at the power supplies.",
     "power-brake power-limit"},
    {ToolFault::slow, Severity::fail, "dcgm-throttled", "GPU below its speed", "less speed than it expects",
     "`nvidia-smi -q -d PERFORMANCE` says what holds the clocks down. Test again with the GPU idle."},
    {ToolFault::fabric, Severity::fail, "dcgm-fabric", "NVSwitch fabric at fault",
     "a fault of the NVSwitch fabric",
     "Read /var/log/fabricmanager.log. Stop nvidia-fabricmanager, reset the GPUs and start it again.",
     "fabric-not-ready"},
    {ToolFault::xid, Severity::fail, "dcgm-reset", "Xid during the diagnostic", "an Xid",
     "`sudo gpuvet check` finds it in the kernel log, and says what to do.", "gpu-lost xid"},
    {ToolFault::reset_needed, Severity::fail, "dcgm-reset", "GPU needs a reset",
     "that the driver asks for a reset",
     "Drain the node, and reset the GPU with `sudo nvidia-smi -r` or reboot.",
     "gpu-needs-reboot gpu-needs-reset xid"},
    {ToolFault::lost, Severity::fail, "dcgm-reset", "GPU off the bus", "a fall off the bus",
     "Power the node off and on. If it recurs, look at the GPU's power, cooling and seating.", "gpu-lost"},
    {ToolFault::software, Severity::fail, "dcgm-software", "driver installation at fault",
     "a fault in the driver's installation",
     "`sudo gpuvet check` judges the driver, its libraries and its device files.",
     "driver-unbound driver-version"},
    {ToolFault::setting, Severity::warn, "dcgm-software", "a setting that DCGM dislikes",
     "a setting that it objects to, which is no fault of the hardware",
     "Do as its message says, and test again. `sudo nvidia-smi -pm 1` turns persistence mode on."},
    {ToolFault::not_run, Severity::unknown, "active-skipped", "a test could not run",
     "that a test could not run", "Test again as root, with the GPUs idle."},
    {ToolFault::unchecked, Severity::unknown, "p2p-unverified", "no data was checked",
     "timings, but checked no data",
     "Run its copy tests without -s, or run `gpuvet p2p`. A broken route can show full speed."},
    {ToolFault::collapse, Severity::warn, "rate-collapse", "bandwidth collapses at large sizes",
     "bandwidth that collapses as the messages grow",
     "Between nodes, suspect the network: look for drops and pauses with `ethtool -S` or `perfquery`, and on "
     "RoCE check PFC and ECN. `sudo gpuvet check` finds the causes in a node, ACS and an IOMMU that "
     "translates.",
     "iommu-translated acs-redirect rdma-rate link-width link-speed"},
    {ToolFault::slow_host, Severity::warn, "host-slow", "slow host transfers",
     "pinned copies that are slower than four lanes of PCIe 3.0 could carry",
     "`sudo gpuvet check` names a link that is narrow or slow. If there is none, bind the test with numactl "
     "to "
     "the GPU's NUMA node.",
     "link-width link-speed aer-errors"},
    {ToolFault::slow_network, Severity::warn, "rdma-slow", "RDMA far below any link's rate",
     "large messages that are slower than the slowest RDMA link",
     "Compare with the rate in `ibstat`. If only GPU memory is slow, choose the NIC nearest to the GPU in "
     "`nvidia-smi topo -m`, and look for ACS with `sudo gpuvet check`. On RoCE, check PFC and the MTU.",
     "rdma-rate link-width link-speed acs-redirect iommu-translated"},
};

// Of modules, whose NVLinks are wired on the board: P100, V100, A100, A800, H100, H800, H20, H200 and
// Blackwell.
constexpr std::array k_module_device_ids{0x15f9, 0x1db0, 0x1db1, 0x1db5, 0x1db8, 0x20b0, 0x20b2,
                                         0x20b3, 0x20bd, 0x20f3, 0x2324, 0x2329, 0x232c, 0x2330,
                                         0x2335, 0x2339, 0x2901, 0x2941, 0x3182, 0x31c2};

Finding problem_finding(const ToolRun& run, const ToolWording& wording, const ToolProblems& problems) {
  constexpr std::size_t most_evidence = 8;
  const bool failed = std::ranges::any_of(problems, &ToolProblem::failed);
  Finding finding{.id = wording.id,
                  .severity = failed ? wording.most : std::min(wording.most, Severity::warn),
                  .expected = "a test that passes",
                  .advice = wording.advice,
                  .brief = wording.brief};
  std::set<int> gpus;
  for (const ToolProblem* problem : problems) {
    gpus.insert(problem->gpus.begin(), problem->gpus.end());
    if (finding.evidence.size() < most_evidence) {
      const bool names_test = !problem->test.empty() && run.tool != active::Tool::simple_p2p;
      auto line = fmt::format("{}{}{}", names_test ? problem->test : "", names_test ? ": " : "",
                              problem->message.empty() ? "it failed, and gives no reason" : problem->message);
      if (std::ranges::count(finding.evidence, line) == 0) {
        finding.evidence.push_back(std::move(line));
      }
    }
  }
  finding.observed = finding.evidence.front();
  const bool names_test = wording.fault == ToolFault::other && !problems.front()->test.empty();
  finding.summary = fmt::format("{} reports {}{}{}{}.", tool_name(run.tool), wording.claim,
                                names_test ? fmt::format(" in its test '{}'", problems.front()->test) : "",
                                gpus.empty() ? "" : ", on its ", tool_gpu_names(gpus));
  for (const auto id : split_words(wording.follows)) {
    finding.follows.emplace_back(id);
  }
  return finding;
}

// Older versions of DCGM fail every link that is down, though a PCIe card with no bridge has them all down.
void allow_for_no_bridge(const ToolRun& run, const ToolProblems& problems, Finding& finding) {
  std::map<std::vector<int>, std::set<int>> down;
  for (const ToolProblem* problem : problems) {
    down[problem->gpus].insert(problem->link.value_or(0));
  }
  const bool all_are_down = std::ranges::all_of(down, [](const auto& entry) {
    return entry.second.size() > 1 && std::cmp_equal(*entry.second.rbegin() + 1, entry.second.size());
  });
  if (std::ranges::find_first_of(run.device_ids, k_module_device_ids) != run.device_ids.end()) {
    return;
  }
  finding.severity = std::min(finding.severity, Severity::warn);
  if (all_are_down) {
    finding.severity = run.device_ids.empty() ? Severity::unknown : Severity::info;
    finding.summary += " That is expected of a PCIe card with no NVLink bridge";
    finding.summary +=
        run.device_ids.empty() ? ", and a fault only on an SXM module or a bridged card." : ".";
    finding.advice =
        "Nothing to do, if no bridge is fitted. `sudo gpuvet check` judges the links by the kind of GPU.";
  }
}

} // namespace

std::string_view tool_name(active::Tool tool) {
  constexpr std::array names{"simpleP2P",  "nvbandwidth",   "dcgmi diag", "dcgmi nvlink",
                             "nccl-tests", "bandwidthTest", "perftest"};
  return names.at(static_cast<std::size_t>(tool));
}

std::string tool_gpu_names(const std::set<int>& gpus) {
  std::vector<std::string> names;
  std::ranges::transform(gpus, std::back_inserter(names), [](int gpu) { return fmt::format("GPU {}", gpu); });
  return join_some(names);
}

Coverage covers_tools(const Facts& facts) {
  const auto& results = facts.node.measurements.active;
  return results && !results->tools.empty() ? Coverage::seen : Coverage::not_applicable;
}

void check_tools(const Results& results, Findings& findings) {
  for (const ToolRun& run : results.tools) {
    for (const ToolWording& wording : k_tool_wordings) {
      ToolProblems problems;
      for (const ToolProblem& problem : run.problems) {
        if (problem.fault == wording.fault) {
          problems.push_back(&problem);
        }
      }
      if (problems.empty()) {
        continue;
      }
      Finding finding = problem_finding(run, wording, problems);
      if (wording.fault == ToolFault::nvlink_down) {
        allow_for_no_bridge(run, problems, finding);
      }
      add_new(findings, std::move(finding));
    }
    check_tool_rates(run, findings);
  }
}

} // namespace gpuvet::runtime
