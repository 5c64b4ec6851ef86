// NCCL's settings and choices, and the failures that it logs as INFO.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_nccl_setup_rows[] = {
    {.id = "nccl-connect-retry",
     .pattern = "returned Connection timed out, retrying|returned No route to host, retrying|returned "
                "Network is unreachable, retrying",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "ranks keep trying to connect",
     .cause = "A rank's connections to another get no answer, because NCCL chose an interface that does not "
              "join them or a firewall drops them.",
     .next = "Set NCCL_SOCKET_IFNAME to the shared interface, never docker0 or a veth, and open all TCP "
             "ports between the nodes.",
     .source = "nccl src/misc/socket.cc",
     .follows = "nccl-connect"},
    {.id = "nccl-peer-late",
     .pattern = "returned Connection refused, retrying",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "a rank is not listening yet",
     .cause =
         "A rank tries again to reach one that is not listening, which is harmless while the ranks start.",
     .next = "If it never ends, read the other rank's log, which has probably exited.",
     .source = "nccl src/misc/socket.cc",
     .is_wrapper = true},
    {.id = "nccl-virtual-interface",
     .pattern = "NET/Socket : Using*]veth*|NET/Socket : Using*]virbr*|NET/Socket : Using*]docker*|NET/Socket "
                ": Using*]br-*|NET/Socket : Using*]cni*|NET/Socket : Using*]flannel*",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "NCCL uses a virtual interface",
     .cause = "NCCL chose a container's or a bridge's interface, which is harmless on one node and hangs "
              "between several.",
     .next = "For several nodes, set NCCL_SOCKET_IFNAME to the interface that they share.",
     .source = "nccl src/transport/net_socket.cc",
     .same_as = "nccl-connect nccl-connect-retry"},
    {.id = "nccl-no-gdr",
     .pattern = "GPU Direct RDMA Disabled for HCA",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "no GPUDirect RDMA",
     .cause =
         "NCCL found neither nvidia-peermem nor DMA-BUF, so traffic between nodes goes through host memory.",
     .next =
         "For full speed between nodes, run `sudo modprobe nvidia-peermem`, or use the open kernel modules.",
     .source = "nccl src/graph/topo.cc"},
    {.id = "nccl-gdr-distance",
     .pattern = "GPU Direct RDMA Disabled for GPU*(distance",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "NIC is far from the GPU",
     .cause = "NCCL does not use GPUDirect RDMA between a GPU and a NIC that are far apart.",
     .next = "Nothing to do, if each GPU has a nearer NIC in `nvidia-smi topo -m`. In a guest, give "
             "NCCL_TOPO_FILE; NCCL_NET_GDR_LEVEL=SYS forces it.",
     .source = "nccl src/graph/paths.cc"},
    {.id = "nccl-simple-order",
     .pattern = "Could not find a path for pattern",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "NCCL uses a simple order",
     .cause = "NCCL found no best ring or tree and takes the GPUs in order, which works and may be slower.",
     .next = "In a guest, give NCCL_TOPO_FILE. Otherwise check that `nvidia-smi topo -m` shows every link.",
     .source = "nccl src/graph/search.cc"},
    {.id = "nccl-cumem-host",
     .pattern = "cuMem host allocations do not appear to be working",
     .layer = Layer::container,
     .weight = Weight::note,
     .brief = "NCCL falls back to /dev/shm",
     .cause = "NCCL cannot allocate host memory by NUMA node and uses /dev/shm, which is harmless if that is "
              "large enough.",
     .next = "Give a container `--cap-add SYS_NICE`, or set NCCL_CUMEM_HOST_ENABLE=0.",
     .source = "nccl src/misc/cudawrap.cc"},
    {.id = "nccl-topology-file",
     .pattern = "NCCL WARN XML Parse|NCCL WARN XML Mismatch|XML Topology has wrong version|XML Graph has "
                "wrong version|XML Import Channel : dev|Could not open XML graph file",
     .layer = Layer::application,
     .brief = "NCCL's topology file is wrong",
     .cause = "NCCL cannot use the topology or graph file that it was given.",
     .next = "Check NCCL_TOPO_FILE and NCCL_GRAPH_FILE, also in /etc/nccl.conf. The file must be for this "
             "kind of machine.",
     .source = "nccl src/graph/xml.cc"},
    {.id = "nccl-no-topology-file",
     .pattern = "Could not open XML topology file",
     .unless = "virtualTopology.xml",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "NCCL's topology file is missing",
     .cause = "NCCL_TOPO_FILE names a file that cannot be opened, so NCCL may choose slow routes in a guest.",
     .next = "Mount the file into the container, or unset the variable.",
     .source = "nccl src/graph/xml.cc"},
    {.id = "nccl-topology-size",
     .pattern = "tried to create too many nodes of type|too many Topo links|too many XML nodes|too many XML "
                "subnodes|XML parser is limited to",
     .layer = Layer::libraries,
     .brief = "too many devices for NCCL",
     .cause = "The machine has more devices than this NCCL has room for, most often because of many virtual "
              "functions.",
     .next = "Name the NICs to use in NCCL_IB_HCA, or update NCCL.",
     .source = "nccl src/graph/topo.cc"},
    {.id = "nccl-algorithm",
     .pattern = "No algorithm/protocol available|NCCL WARN Unrecognized element token|NCCL WARN Unrecognized "
                "prefix token",
     .layer = Layer::application,
     .brief = "no algorithm is left",
     .cause = "NCCL_ALGO or NCCL_PROTO is misspelt, or leaves no way to run this collective.",
     .next = "Unset both, also in /etc/nccl.conf.",
     .source = "nccl src/enqueue.cc"},
    {.id = "nccl-no-transport",
     .pattern = "No transport found for rank|NCCL WARN Rank*has no transport for",
     .layer = Layer::application,
     .brief = "no transport between two ranks",
     .cause = "NCCL has no way left between two ranks, because P2P, shared memory and the network are all "
              "off or unusable.",
     .next = "Unset NCCL_P2P_DISABLE, NCCL_SHM_DISABLE and NCCL_NET, and check that all ranks have the same "
             "settings.",
     .source = "nccl src/transport.cc"},
    {.id = "nccl-comm-id",
     .pattern = "Invalid NCCL_COMM_ID|Net : error encountered when getting address info",
     .layer = Layer::application,
     .brief = "NCCL's root address is wrong",
     .cause = "NCCL cannot read or resolve the address in NCCL_COMM_ID.",
     .next = "Write it as HOST:PORT, with a name that every node resolves.",
     .source = "nccl src/bootstrap.cc"},
    {.id = "nccl-bad-call",
     .pattern = "NCCL WARN Invalid rank requested|NCCL WARN Invalid device count requested|mismatchs with "
                "NCCL device|Trying to send to self without a matching recv|Trying to recv to self without a "
                "matching send|Attempt to use communicator before the previous operation|must either be all "
                "uncaptured or all captured|NCCL WARN comm*has already been destroyed",
     .layer = Layer::application,
     .brief = "the program misuses NCCL",
     .cause =
         "The program called NCCL with a wrong rank, device or order of calls. The machine is not at fault.",
     .next = "The quoted line names the mistake. Check the world size, and set each rank's GPU before its "
             "first collective.",
     .source = "nccl src/init.cc"},
    {.id = "nccl-old-gpu",
     .pattern = "FP8 reduction support begins with sm90|NCCL WARN cudaArch*exceeds device*",
     .layer = Layer::application,
     .brief = "GPU lacks what NCCL needs",
     .cause = "This GPU lacks a feature that the collective or this build of NCCL needs.",
     .next = "Use another data type, or an NCCL that was built for this GPU.",
     .source = "nccl src/enqueue.cc"},
    {.id = "nccl-merge-nics",
     .pattern = "Tried to merge too many NICs|Could not force merge NICs|Tried merging multiple devices "
                "together and failed",
     .layer = Layer::network,
     .brief = "NCCL cannot merge the NICs",
     .cause = "NCCL could not join several NICs into one device.",
     .next = "Set NCCL_NET_MERGE_LEVEL=LOC, or name NICs of one kind in NCCL_IB_HCA.",
     .source = "nccl src/graph/topo.cc"},
    {.id = "nccl-rails",
     .pattern = "There are mismatched physical devices between local",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "ranks use different rails",
     .cause = "Two ranks use NICs of different numbers, which fails where the rails are not joined.",
     .next = "Give every node the same NCCL_IB_HCA, and compare `ibstat` on both.",
     .source = "nccl src/transport/net_ib/connect.cc"},
    {.id = "nccl-gid",
     .pattern = "read failed in ncclIbRoceGetVersionNum|open failed in ncclIbRoceGetVersionNum",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "NCCL cannot read a GID's type",
     .cause = "NCCL cannot read the type of a RoCE GID, as in a container whose entries do not start at 0.",
     .next = "Update NCCL, or set NCCL_IB_GID_INDEX to a RoCE v2 entry of `show_gids`.",
     .source = "nccl src/transport/net_ib/connect.cc"},
    {.id = "nccl-collnet",
     .pattern = "Cannot initialize CollNet, using point-to-point",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "SHARP is not used",
     .cause = "NCCL cannot use SHARP in the switches, and goes on without it.",
     .next = "If SHARP is meant to be used, check that sharp_am runs. Otherwise unset NCCL_COLLNET_ENABLE.",
     .source = "nccl src/transport.cc"},
    {.id = "nccl-unix-socket",
     .pattern = "NCCL WARN UDS: |NCCL WARN ncclProxyClientGetFd|NCCL WARN ncclProxyCallBlockingUDS",
     .layer = Layer::container,
     .brief = "ranks cannot pass memory handles",
     .cause = "A rank cannot pass a memory handle to another on its node, because that one has exited or is "
              "in another network namespace.",
     .next = "Look for an earlier error in the other ranks. Otherwise run them in one container, or set "
             "NCCL_CUMEM_ENABLE=0.",
     .source = "nccl src/os/linux_ipcsocket.cc",
     .is_wrapper = true},
    {.id = "nccl-nvml",
     .pattern = "NCCL WARN nvmlDevice*failed|NCCL WARN nvmlInit*failed",
     .layer = Layer::driver,
     .brief = "NVML failed under NCCL",
     .cause = "NCCL could not ask the driver about a GPU, most often because one is lost or the container "
              "has lost its devices.",
     .next = "Run `nvidia-smi` where the job runs, and `sudo gpuvet check` on the host.",
     .source = "nccl src/misc/nvmlwrap.cc",
     .is_wrapper = true},
    {.id = "nccl-progress",
     .pattern = "NCCL INFO*- Init COMPLETE|NCCL INFO Connected all|NCCL INFO Launch mode|NCCL INFO Using "
                "network|NCCL INFO Bootstrap",
     .layer = Layer::libraries,
     .weight = Weight::silent,
     .source = "nccl src/init.cc",
     .is_wrapper = true},
};

} // namespace

Messages nccl_setup_messages() {
  return k_nccl_setup_rows;
}

} // namespace gpuvet::messages
