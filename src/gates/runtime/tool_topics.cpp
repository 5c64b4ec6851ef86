#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_tool_topics[] = {
    {"tool-failed", "Another program's test failed",
     "`dcgmi diag` or nvbandwidth reports a failure whose kind gpuvet does not know, or gives no reason for "
     "it.",
     "The program's own verdict decides, and its message is quoted.",
     "Run `sudo gpuvet check --active` on the machine."},
    {"rate-collapse", "Bandwidth collapses at large sizes",
     "In a table of nccl-tests or perftest, bandwidth should rise with the message's size and then stay "
     "level.",
     "It warns when the two largest sizes both reach less than 40% of what a smaller one did.",
     "Look for drops and pauses in the network, and for ACS or an IOMMU that translates in the node."},
    {"rdma-slow", "RDMA is far below any link's rate",
     "ib_write_bw, ib_read_bw or ib_send_bw measured less than the slowest InfiniBand or RoCE link carries.",
     "It warns when no message of 64 KiB or more reaches 5 Gb/s.",
     "Compare with the rate in `ibstat`, and test host memory and GPU memory apart."},
    {"dcgm-nvlink", "DCGM reports NVLinks down or faulty",
     "Older versions of DCGM fail their PCIe test for each link that is down, even on a card with no bridge.",
     "On an SXM module it fails. On a PCIe card it is a note when the links are down from the first on, and "
     "a "
     "warning otherwise. Without the table's device ids, the first case is undecided.",
     "Reset the GPUs, reseat any bridge, and then have the board serviced."},
    {"dcgm-memory-reset", "DCGM reports memory errors that need a reset",
     "A double-bit error has occurred, or a row or a page waits to be taken out of use.",
     "DCGM's message decides.", "Drain the GPU, reset it and test again."},
    {"dcgm-memory", "DCGM reports faulty memory",
     "A test read wrong values, or the GPU has run out of spare rows or pages.", "DCGM's message decides.",
     "Have the GPU replaced."},
    {"dcgm-pcie", "DCGM reports a slow or noisy PCIe link",
     "The link is narrower or slower than DCGM expects, or it replays packets.",
     "DCGM's own thresholds decide.", "`sudo gpuvet check` names the link."},
    {"dcgm-throttled", "DCGM reports a GPU that is held back",
     "Under load the GPU grew too hot, got too little power or missed its speed.",
     "DCGM's own thresholds decide.", "Look at the cooling, the power limit and the power supplies."},
    {"dcgm-fabric", "DCGM reports a fault of the fabric",
     "An NVSwitch has errors, or Fabric Manager has not set the GPUs up.", "DCGM's message decides.",
     "Read Fabric Manager's log, reset the GPUs and start it again."},
    {"dcgm-reset", "DCGM reports a GPU that needs a reset",
     "The GPU logged an Xid or fell off the bus, or the driver asks for its recovery.",
     "DCGM's message decides.", "`sudo gpuvet check` says whether a reset is enough."},
    {"dcgm-software", "DCGM objects to the installation",
     "A library or a device file is missing, or a setting such as persistence mode is not as DCGM wants it.",
     "A missing part fails, and a setting warns.", "Do as DCGM's message says, and test again."},
};

} // namespace

std::span<const Topic> tool_topics() {
  return k_tool_topics;
}

} // namespace gpuvet
