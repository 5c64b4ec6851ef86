#pragma once

#include <optional>
#include <string>
#include <vector>

// What another program's test reported. These programs name a GPU by their own index alone, which need not be
// gpuvet's, so nothing here has a route.
namespace gpuvet::active {

enum class Tool { simple_p2p, nvbandwidth, dcgm, dcgm_links, nccl_tests, bandwidth_test, perftest };

enum class ToolFault {
  other,
  peer_data,
  host_data,
  no_peer_access,
  cuda,
  nvlink_down,
  nvlink_errors,
  memory_reset,
  memory_broken,
  pcie,
  heat,
  power,
  slow,
  fabric,
  xid,
  reset_needed,
  lost,
  software,
  setting,
  not_run,
  collapse,
  slow_host,
  slow_network,
  unchecked,
};

struct ToolProblem {
  ToolFault fault = ToolFault::other;
  bool failed = true; // Otherwise the program only warns.
  std::string test;
  std::vector<int> gpus;
  std::optional<int> link;
  std::string message;
};

// Of a copy one way. A missing end is the host.
struct ToolRate {
  std::string test;
  std::optional<int> from;
  std::optional<int> to;
  double rate = 0; // bytes per second
};

struct ToolRun {
  Tool tool = Tool::simple_p2p;
  std::vector<std::string> models; // the GPUs' names by index, where it gives them
  std::vector<int> device_ids;     // PCI device ids
  std::vector<std::string> passed; // the names of tests
  std::vector<ToolRate> rates;
  std::vector<ToolProblem> problems;
};

} // namespace gpuvet::active
