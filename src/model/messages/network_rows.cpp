// What NCCL, UCX, MPI and Gloo say about InfiniBand, RoCE and sockets.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_network_rows[] = {
    {.id = "ib-status-12",
     .pattern = "Got completion*error 12|Got completion*status=12|IBV_WC_RETRY_EXC_ERR|transport retry "
                "counter exceeded|Transport retry count exceeded|RETRY EXCEEDED ERROR|Failed status 12|The "
                "InfiniBand retry count between two MPI processes",
     .layer = Layer::network,
     .brief = "RDMA peer does not answer",
     .cause = "RDMA packets got no answer from the peer (status 12), so the fault lies in the network or the "
              "peer died.",
     .next = "Run `ib_write_bw` between the two NICs. If it fails on RoCE, check NCCL_IB_GID_INDEX, routes, "
             "MTU and PFC, and that NCCL_IB_HCA names only NICs that reach each other. If it fails only at "
             "times, look for a flapping link with `mlxlink`, and raise NCCL_IB_TIMEOUT.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h, Open MPI",
     .follows = "rdma-link-lost acs-redirect iommu-fault"},
    {.id = "ib-status-4",
     .pattern = "Got completion*error 4|Got completion*status=4|IBV_WC_LOC_PROT_ERR|local protection "
                "error|Local protection on",
     .layer = Layer::kernel,
     .brief = "NIC cannot reach GPU memory",
     .cause = "The NIC cannot reach GPU memory (status 4), as when ACS or the IOMMU is on its route.",
     .next = "Run `sudo gpuvet check`, which judges each route between a GPU and a NIC. Until that is "
             "mended, set NCCL_NET_GDR_LEVEL=0.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .same_as = "nccl-error"},
    {.id = "ib-status-5",
     .pattern =
         "Got completion*error 5|Got completion*status=5|IBV_WC_WR_FLUSH_ERR|Work Request Flushed Error",
     .layer = Layer::network,
     .brief = "RDMA queue was flushed",
     .cause = "An RDMA request was thrown away (status 5), because its queue had already failed.",
     .next = "Find the first completion with another status, on this rank or its peer.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h",
     .is_wrapper = true},
    {.id = "ib-status-13",
     .pattern = "Got completion*error 13|Got completion*status=13|IBV_WC_RNR_RETRY_EXC_ERR|RNR retry counter "
                "exceeded",
     .layer = Layer::network,
     .brief = "RDMA peer was not ready",
     .cause = "The peer posted no receive in time (status 13), so its process has stalled.",
     .next = "Look at the peer's process with `py-spy dump`, and at its GPU with `sudo gpuvet check`.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h"},
    {.id = "ib-status-10",
     .pattern = "Got completion*error 10|Got completion*status=10|IBV_WC_REM_ACCESS_ERR|remote access error",
     .layer = Layer::network,
     .brief = "RDMA peer refused access",
     .cause = "The peer's NIC refused access to its memory (status 10), because that was freed or cannot be "
              "reached.",
     .next = "If the peer did not exit first, run `sudo gpuvet check` on it, for ACS and the IOMMU.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data ib-status-4"},
    {.id = "ib-status-11",
     .pattern = "Got completion*error 11|Got completion*status=11|IBV_WC_REM_OP_ERR|remote operation error",
     .layer = Layer::network,
     .brief = "RDMA failed at the peer",
     .cause = "The peer's NIC could not finish the transfer (status 11), as when ACS or the IOMMU blocks its "
              "way to the GPU.",
     .next =
         "Run `sudo gpuvet check` on the peer. NCCL_NET_GDR_LEVEL=0 tells whether GPUDirect is the cause.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data ib-status-4"},
    {.id = "ib-status-9",
     .pattern = "Got completion*error 9|Got completion*status=9|IBV_WC_REM_INV_REQ_ERR|remote invalid "
                "request error|Got completion*error 1|Got completion*status=1|IBV_WC_LOC_LEN_ERR",
     .layer = Layer::network,
     .brief = "RDMA ends disagree on size",
     .cause = "The two ends of an RDMA connection disagree about a message's size or kind.",
     .next = "Compare `active_mtu` in `ibv_devinfo`, and NCCL's version and settings, on both nodes.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h"},
    {.id = "ib-status-2",
     .pattern = "Got completion*error 2|Got "
                "completion*status=2|IBV_WC_LOC_QP_OP_ERR|IBV_WC_FATAL_ERR|IBV_WC_GENERAL_ERR",
     .layer = Layer::driver,
     .brief = "NIC rejected a request",
     .cause = "The local NIC rejected or failed a request.",
     .next = "Look for mlx5 errors in `sudo dmesg`, and match the NIC's firmware to its driver. Set "
             "NCCL_IB_ADAPTIVE_ROUTING=0 to rule that feature out.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h"},
    {.id = "ib-completion",
     .pattern = "Got completion from peer|Got completion with error|Got CQE with error|Completion with error "
                "at|got completion with error",
     .layer = Layer::network,
     .brief = "an RDMA transfer failed",
     .cause = "An RDMA transfer ended with an error.",
     .next = "Run `ib_write_bw` between the two nodes, and `sudo gpuvet check` on both.",
     .source = "nccl src/transport/net_ib, rdma-core verbs.h",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "ib-memlock",
     .pattern =
         "ibv_reg_mr*Cannot allocate memory|ibv_create_cq*Cannot allocate memory|ibv_create_qp*Cannot "
         "allocate memory|Please set max locked memory|libibverbs*RLIMIT_MEMLOCK is|configured to only allow "
         "registering part of your physical memory|(openib) BTL failed to initialize while trying to",
     .layer = Layer::container,
     .brief = "locked-memory limit too low",
     .cause = "RDMA could not pin memory, because the limit on locked memory is too low.",
     .next = "`ulimit -l` must say unlimited inside the job. Use `--ulimit memlock=-1` for Docker, and "
             "LimitMEMLOCK=infinity for slurmd or containerd.",
     .source = "nccl src/misc/ibvwrap.cc, ucx ib_md.c, libibverbs init.c, Open MPI"},
    {.id = "ib-register",
     .pattern = "Call to ibv_reg_mr*failed|Call to ibv_reg_dmabuf_mr failed|ibv_reg_mr(*failed: Bad "
                "address|Couldn't allocate MR|Peermem is not supported, and device|Unable to use GIN: "
                "Peermem is not supported|Couldn't enable GPUDirect RDMA",
     .unless = "Cannot allocate memory",
     .layer = Layer::driver,
     .brief = "NIC cannot register GPU memory",
     .cause = "The NIC could not register memory, as when nvidia-peermem is missing or BAR1 is full.",
     .next = "Run `sudo modprobe nvidia-peermem`, and check `ulimit -l` and BAR1 in `nvidia-smi -q -d "
             "MEMORY`. NCCL_NET_GDR_LEVEL=0 avoids GPUDirect.",
     .source = "nccl src/misc/ibvwrap.cc",
     .follows = "gpudirect-unavailable peermem-symbols peermem-pin nvrm-bar1-full bar1-full bar1-small"},
    {.id = "ib-modify-qp",
     .pattern = "ibv_modify_qp failed|Failed to modify QP*to RTR|ibv_create_ah*failed",
     .unless = "retrying",
     .layer = Layer::network,
     .brief = "no RDMA path to peer",
     .cause = "An RDMA connection could not be set up, because the GID index is wrong or the NICs have no "
              "route to each other.",
     .next = "`show_gids` lists the entries. Set NCCL_IB_GID_INDEX to the RoCE v2 one, or unset it from NCCL "
             "2.21 on, and name only connected NICs in NCCL_IB_HCA.",
     .source = "nccl src/misc/ibvwrap.cc"},
    {.id = "ib-create",
     .pattern = "Call to ibv_create_qp failed|Call to ibv_create_cq failed|Call to ibv_alloc_pd "
                "failed|mlx5dv_create_qp failed|Couldn't allocate PD|Couldn't create CQ|Unable to create QP",
     .unless = "Cannot allocate memory",
     .layer = Layer::driver,
     .brief = "NIC refused a queue",
     .cause =
         "The NIC refused a new queue, for want of resources or because its library does not fit its driver.",
     .next = "Check `ulimit -l` and `sudo dmesg`, and give a container the rdma-core version of its host.",
     .source = "nccl src/misc/ibvwrap.cc, perftest"},
    {.id = "ib-open",
     .pattern = "NET/IB : Unable to open device|Call to ibv_open_device failed|NET/IB : Unable to "
                "query|Couldn't get context for the device",
     .layer = Layer::container,
     .brief = "RDMA device cannot be opened",
     .cause = "The job sees an RDMA NIC, and may not open it.",
     .next =
         "Give the container /dev/infiniband and the IPC_LOCK capability. `ibv_devinfo` must work inside it.",
     .source = "nccl src/transport/net_ib, perftest"},
    {.id = "ib-none",
     .pattern = "NET/IB : No device found|Failed to open libibverbs.so",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "NCCL found no RDMA NIC",
     .cause = "NCCL found no usable RDMA NIC, which is harmless on one node and slow between several.",
     .next = "For several nodes, `ibv_devinfo` must show an active port inside the job. Check libibverbs, "
             "/dev/infiniband and NCCL_IB_HCA.",
     .source = "nccl src/transport/net_ib"},
    {.id = "ib-provider",
     .pattern = "no userspace device-specific driver found|libibverbs*couldn't load driver|does not support "
                "the kernel ABI",
     .layer = Layer::libraries,
     .weight = Weight::warn,
     .brief = "RDMA provider library missing",
     .cause = "libibverbs has no provider that fits a NIC's kernel driver.",
     .next = "Install ibverbs-providers, from the same source and version as libibverbs.",
     .source = "rdma-core libibverbs/init.c"},
    {.id = "ib-mixed",
     .pattern = "Attempted to connect incompatible devices|Attempted to merge incompatible devices|device is "
                "incompatible with the local",
     .layer = Layer::network,
     .brief = "InfiniBand and RoCE mixed",
     .cause = "NCCL tried to join an InfiniBand port with an Ethernet one.",
     .next = "Name NICs of one link layer in NCCL_IB_HCA; `ibstat` shows each one's.",
     .source = "nccl src/transport/net_ib"},
    {.id = "ib-port-event",
     .pattern = "async event*port error|Got async event*port error|Got async error event*port error",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "RDMA port went down",
     .cause = "An RDMA port went down while the job ran.",
     .next = "`mlxlink -d DEVICE -c -m` shows its errors and its module. Clean or replace the cable.",
     .source = "nccl src/transport/net_ib"},
    {.id = "ib-benign-event",
     .pattern = "async event*client reregistration|async event*port active|async event*GID table "
                "change|NET/IB*GID table changed",
     .layer = Layer::network,
     .weight = Weight::note,
     .brief = "RDMA fabric was reconfigured",
     .cause = "The subnet manager or an address changed while the job ran, which NCCL survives.",
     .next = "If it recurs, look for a flapping port or a restarting subnet manager.",
     .source = "nccl src/transport/net_ib"},
    {.id = "ib-fatal-event",
     .pattern = "NET/IB*async fatal event|communicator encountered a fatal error|async event*local "
                "catastrophic error|async event*local access violation|NET/IB: Fatal error",
     .layer = Layer::network,
     .brief = "RDMA NIC reported fatal event",
     .cause = "The RDMA NIC reported a fatal event on the device or on a queue.",
     .next = "Run `sudo gpuvet check`, which reads the NIC's messages and judges its route to the GPUs.",
     .source = "nccl src/transport/net_ib",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data ib-status-4 ib-status-12"},
    {.id = "ib-no-sm",
     .pattern = "ibwarn*can't open UMAD port|Port number*state is Down|sminfo: iberror",
     .layer = Layer::network,
     .brief = "InfiniBand port not usable",
     .cause = "The InfiniBand port is down, has no subnet manager, or lacks the ib_umad module.",
     .next = "`ibstat` tells them apart: Down needs a cable, and Initializing needs opensm. Otherwise run "
             "`sudo modprobe ib_umad`.",
     .source = "rdma-core libibmad, perftest"},
    {.id = "nccl-no-interface",
     .pattern = "no socket interface found|NET/Socket : no interface found|No usable listening interface "
                "found|NET/IB : No IP interface found|verify NCCL_OOB_NET_IFNAME",
     .layer = Layer::network,
     .brief = "no network interface for NCCL",
     .cause = "NCCL finds no network interface, so NCCL_SOCKET_IFNAME names none that exists here.",
     .next = "Set it to an interface that `ip -br addr` shows as up on every node, or unset it.",
     .source = "nccl src/bootstrap.cc"},
    {.id = "nccl-socket-family",
     .pattern = "WARN*Address family not supported by protocol",
     .layer = Layer::network,
     .brief = "no usable IP interface",
     .cause = "NCCL found no interface with an address that this machine or container can use.",
     .next =
         "Give it an IPv4 interface, name that in NCCL_SOCKET_IFNAME, and set NCCL_SOCKET_FAMILY=AF_INET.",
     .source = "nccl src/misc/socket.cc"},
    {.id = "umad-missing",
     .pattern = "is ib_umad module loaded",
     .unless = "nvlsm",
     .layer = Layer::driver,
     .brief = "ib_umad is not loaded",
     .cause = "InfiniBand's management tools need the ib_umad module, which is not loaded.",
     .next = "Run `sudo modprobe ib_umad`, and start the tool or the subnet manager again.",
     .source = "rdma-core libibumad/umad.c"},
    {.id = "nccl-connect",
     .pattern = "NCCL WARN*No route to host|NCCL WARN*Network is unreachable|NCCL WARN*Connection timed "
                "out|NCCL WARN*Connection refused|socketStartConnect: Connect to*failed|socketStartConnect: "
                "exceeded|socketPollConnect*failed|socketPollConnect*returned|NCCL WARN Net : Connect "
                "to|NCCL WARN Call to connect|NCCL WARN*exceeded error retry count|NCCL WARN Connect "
                "to*failed|NCCL WARN*Software caused connection abort",
     .unless = "retrying|ibv_",
     .layer = Layer::network,
     .brief = "ranks cannot reach each other",
     .cause = "A rank cannot connect to another, because NCCL chose an interface that does not join them, a "
              "firewall is between them, or the other has exited.",
     .next = "See whose address the line holds. Set NCCL_SOCKET_IFNAME to the shared interface, never "
             "docker0 or a loopback, and open all TCP ports between the nodes.",
     .source = "nccl src/misc/socket.cc"},
    {.id = "nccl-wrong-magic",
     .pattern = "socketFinalizeAccept: wrong magic|socketFinalizeAccept: wrong type|socketFinalizeAccept: "
                "handshake receive from",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "stranger connected to NCCL",
     .cause = "Something that is no rank of this job connected to one of NCCL's ports.",
     .next = "End the processes of any earlier run, and keep port scanners away from the job's nodes.",
     .source = "nccl src/misc/socket.cc"},
    {.id = "efa-plugin",
     .pattern = "aws-ofi-nccl initialization failed|NET/OFI*No eligible providers|NET/OFI*Unable to find a "
                "protocol that worked",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "EFA plugin did not start",
     .cause = "NCCL's libfabric plugin found no EFA device, so traffic between nodes falls back to TCP.",
     .next = "`fi_info -p efa` must list one inside the job. On one node or without EFA, this is harmless.",
     .source = "aws-ofi-nccl src/nccl_ofi_net.c"},
    {.id = "efa-completion",
     .pattern = "NET/OFI*completed with error|NET/OFI*Unable to register memory",
     .layer = Layer::network,
     .brief = "libfabric transfer failed",
     .cause = "A transfer over EFA or another libfabric provider failed.",
     .next = "Check that the peer still runs, that the security group allows all traffic within itself, and "
             "that `ulimit -l` is unlimited.",
     .source = "aws-ofi-nccl src/nccl_ofi_net.c"},
    {.id = "gloo-connect",
     .pattern = "Gloo connectFullMesh failed|gloo*Unable to find address for|gloo*Connection refused",
     .layer = Layer::network,
     .brief = "Gloo cannot connect the ranks",
     .cause =
         "Gloo cannot connect the ranks, most often because the host's name resolves to a loopback address.",
     .next = "Set GLOO_SOCKET_IFNAME to the interface that joins the nodes.",
     .source = "gloo transport/tcp"},
    {.id = "gloo-peer-gone",
     .pattern = "gloo*Connection closed by peer|gloo*Connection reset by peer",
     .layer = Layer::application,
     .brief = "another rank went away",
     .cause = "Another rank closed its connection, so it probably failed first.",
     .next = "Find the rank that failed first, and paste its output.",
     .source = "gloo transport/tcp",
     .is_wrapper = true},
    {.id = "ucx-unreachable",
     .pattern = "UCX*Destination is unreachable|UCX*no active messages transport|UCX*no usable "
                "transports/devices|UCX*No transports selected to",
     .layer = Layer::network,
     .brief = "UCX has no usable transport",
     .cause = "UCX has no transport that reaches the peer.",
     .next = "Compare UCX_TLS and UCX_NET_DEVICES with what `ucx_info -d` lists on both nodes.",
     .source = "ucx src/ucp/wireup/select.c"},
    {.id = "mpi-abort",
     .pattern = "MPI_ABORT was invoked|mpirun detected that one or more processes exited|mpirun noticed that "
                "process rank|Primary job*terminated normally, but|srun: error: *Exited with exit code|An "
                "MPI communication peer process has unexpectedly disconnected|It looks like MPI_INIT failed "
                "for some reason",
     .layer = Layer::application,
     .brief = "a rank of the job failed",
     .cause = "A rank of the job failed, and the launcher ended the others.",
     .next = "Paste that rank's own output, which comes earlier.",
     .source = "open-mpi help-mpi-api.txt, slurm srun",
     .is_wrapper = true},
};

} // namespace

Messages network_messages() {
  return k_network_rows;
}

} // namespace gpuvet::messages
