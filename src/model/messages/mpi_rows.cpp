// Open MPI, UCX, NVSHMEM, GDRCopy, GPUDirect Storage and perftest.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_mpi_rows[] = {
    {.id = "mpi-openib",
     .pattern = "There was an error initializing an OpenFabrics device|No preset parameters were found for "
                "the device|No OpenFabrics connection schemes reported|btl_openib_allow_ib MCA "
                "parameter|unable to find any relevant network interfaces|There is at least non-excluded one "
                "OpenFabrics device found|One or more nonexistent OpenFabrics devices",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "Open MPI's old transport failed",
     .cause = "Open MPI's openib transport cannot use this NIC, which is harmless where UCX or NCCL carries "
              "the data.",
     .next = "Pass `--mca pml ucx --mca btl ^openib`.",
     .source = "Open MPI"},
    {.id = "mpi-slots",
     .pattern = "There are not enough slots available in the system|All nodes which are allocated for this "
                "job are already filled|The requested number of processes exceeds the allocated",
     .layer = Layer::application,
     .brief = "more ranks than slots",
     .cause = "mpirun was asked for more ranks than the hosts have slots.",
     .next = "Give each host its slots, as in `-H node1:8,node2:8`.",
     .source = "Open MPI"},
    {.id = "mpi-root",
     .pattern = "has detected an attempt to run as root",
     .layer = Layer::application,
     .brief = "mpirun refuses root",
     .cause = "mpirun refuses to run as root.",
     .next = "Run it as another user, or pass `--allow-run-as-root`.",
     .source = "Open MPI"},
    {.id = "mpi-launch",
     .pattern = "was unable to reliably start one or more daemons|ORTE has lost communication with a remote "
                "daemon|PRTE has lost communication with a remote daemon|does not know how to route a "
                "message to the specified daemon",
     .layer = Layer::network,
     .brief = "mpirun cannot reach a node",
     .cause = "mpirun could not start or keep its daemon on another node.",
     .next =
         "Check SSH without a password, the firewall, and that each node has the same Open MPI on its PATH.",
     .source = "Open MPI",
     .is_wrapper = true},
    {.id = "mpi-unreachable",
     .pattern = "At least one pair of MPI processes are unable to reach each other|Open MPI failed to TCP "
                "connect to a peer|received unexpected process identifier|Open MPI failed to handshake with "
                "a connecting peer|Open MPI accepted a TCP connection from what appears|Open MPI detected an "
                "inbound MPI TCP connection request|because at least one MPI process is unreachable",
     .layer = Layer::network,
     .brief = "MPI ranks cannot connect",
     .cause = "MPI's ranks cannot reach each other, often because it chose an interface such as docker0.",
     .next = "Name the cluster's interface with `--mca btl_tcp_if_include`.",
     .source = "Open MPI"},
    {.id = "mpi-pmi",
     .pattern = "OMPI was not built with SLURM's PMI|appears to have been direct launched using",
     .layer = Layer::libraries,
     .brief = "MPI and Slurm share no PMI",
     .cause = "Open MPI cannot talk to the srun that started it.",
     .next = "Run `srun --mpi=list`, and use `--mpi=pmix` or mpirun.",
     .source = "Open MPI"},
    {.id = "ucx-unavailable",
     .pattern = "UCX*transport*is not available|UCX*transports*are not available|UCX*network device*not "
                "available|not available, please use one or more of",
     .unless = "DEBUG",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "UCX lacks a named transport",
     .cause = "UCX_TLS or UCX_NET_DEVICES names something that UCX does not have here.",
     .next = "Compare them with `ucx_info -d`. The CUDA transports need a UCX that was built with CUDA.",
     .source = "UCX"},
    {.id = "ucx-worker",
     .pattern = "Failed to create UCP worker|ucp_ep_create*failed|PML ucx cannot be selected",
     .layer = Layer::network,
     .brief = "UCX did not start",
     .cause = "UCX could not start, or could not connect to a peer.",
     .next = "Read the UCX ERROR above it, and check `ucx_info -d` and `ulimit -l` on each node.",
     .source = "UCX",
     .is_wrapper = true},
    {.id = "nvshmem-ibgda",
     .pattern = "init failed for transport: IBGDA|no active IB device that supports GPU-initiated "
                "communication|cannot allocate mlx5dv_devx_uar|cannot allocate buffer on the specified "
                "memory type|is not enumerated as an mlx5 device",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "NVSHMEM cannot use IBGDA",
     .cause = "NVSHMEM cannot let the GPU drive the NIC.",
     .next = "IBGDA needs an mlx5 NIC with nvidia-peermem or dma-buf, and either PeerMappingOverride=1 in "
             "NVreg_RegistryDwords or GDRCopy. A container needs /dev/infiniband.",
     .source = "NVSHMEM"},
    {.id = "nvshmem-connect",
     .pattern = "NULL value Unable to create ah|mlx5dv_devx_obj_modify for INIT2RTR_QP|create DCT share err",
     .layer = Layer::network,
     .brief = "NVSHMEM cannot address its peer",
     .cause = "NVSHMEM could not set up a path to its peer.",
     .next = "Check NVSHMEM_HCA_LIST, NVSHMEM_IB_GID_INDEX and NVSHMEM_IB_TRAFFIC_CLASS against `ibv_devinfo "
             "-v`.",
     .source = "NVSHMEM"},
    {.id = "nvshmem-failed",
     .pattern = "Unable to initialize any transports|nvshmem detect topo failed|nvshmem setup connections "
                "failed|connect EPS failed|building transport map failed|nvshmem initialization "
                "failed|DeepEP error: CPU recv timeout|DeepEP timeout check failed",
     .layer = Layer::network,
     .brief = "NVSHMEM cannot reach its peers",
     .cause = "NVSHMEM did not reach all its peers.",
     .next = "Set NVSHMEM_DEBUG=INFO, and test the path with `ib_write_bw --use_cuda`.",
     .source = "NVSHMEM",
     .is_wrapper = true},
    {.id = "gds-no-module",
     .pattern =
         "nvidia-fs.ko driver not loaded|Driver not registered with nvidia-fs|nvidia-fs driver is not loaded",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "GPUDirect Storage lacks a module",
     .cause = "GPUDirect Storage lacks nvidia-fs, or a storage driver that works with it.",
     .next = "Run `sudo modprobe nvidia_fs`, install the NVMe or NFS modules of OFED, and check with "
             "`gdscheck -p`.",
     .source = "cuFile"},
    {.id = "gds-file",
     .pattern = "GPUDirect Storage not supported on current file",
     .layer = Layer::libraries,
     .brief = "file cannot use GPUDirect Storage",
     .cause = "GPUDirect Storage does not support this file's file system or device.",
     .next = "Run `gdscheck -p`. Use XFS, or ext4 with data=ordered, on a supported device.",
     .source = "cuFile",
     .follows = "gds-no-module"},
    {.id = "gds-compatible",
     .pattern = "cufio*running in compatible mode|using cuFile posix read/write with compat mode",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "cuFile copies through the host",
     .cause = "cuFile runs in its compatible mode, and copies through the host's memory.",
     .next = "For direct transfers, see what `gdscheck -p` lists as unsupported.",
     .source = "cuFile"},
    {.id = "gdrcopy-missing",
     .pattern =
         "GDRCopy library not found|gdr_open error: Is gdrdrv driver installed|GDRCopy open call failed",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "GDRCopy is not available",
     .cause = "GDRCopy's library or module is missing. Most programs go on without it.",
     .next = "If it is needed, install it, load gdrdrv, and give the container /dev/gdrdrv.",
     .source = "GDRCopy"},
    {.id = "perftest-no-device",
     .pattern = "Did not detect devices|No IB devices found|IB device mlx*not found|Unable to find the "
                "Infiniband/RoCE device|Failed to get IB devices list",
     .unless = "INFO|DEBUG",
     .layer = Layer::network,
     .brief = "no such RDMA device",
     .cause = "The tool finds no RDMA device, or none of that name.",
     .next = "Run `ibv_devices`, and load mlx5_ib and ib_uverbs. A container needs /dev/infiniband.",
     .source = "perftest, rdma-core"},
    {.id = "perftest-connect",
     .pattern =
         "Unable to open file descriptor for socket connection|Unable to init the socket connection|Failed "
         "to exchange data between server and clients|Unable to perform rdma_client function|Couldn't listen "
         "to port|Couldn't read remote address|Unable to read from socket/rdma_cm|Unable to perform "
         "rdma_server function|Failed to exchange negotiation parameters",
     .layer = Layer::network,
     .brief = "perftest cannot reach its partner",
     .cause = "perftest did not reach its partner, or the partner stopped.",
     .next = "Start the server first, with the same version and options, and open TCP port 18515.",
     .source = "perftest, rdma-core",
     .is_wrapper = true},
    {.id = "perftest-no-cuda",
     .pattern = "unrecognized option '--use_cuda*|CUDA DMA-BUF cannot be used without CUDA|Perftest supports "
                "CUDA latency tests with|DMA-BUF is not supported on this GPU",
     .layer = Layer::application,
     .brief = "perftest cannot use GPU memory",
     .cause = "This build, test or GPU does not support perftest's CUDA options as given.",
     .next = "Build perftest with CUDA_H_PATH set, and run `ib_write_bw --use_cuda=0`. dma-buf needs the "
             "open kernel module.",
     .source = "perftest, rdma-core"},
    {.id = "perftest-clock",
     .pattern = "Conflicting CPU frequency values detected",
     .layer = Layer::kernel,
     .weight = Weight::note,
     .brief = "CPU's clock varies",
     .cause = "perftest sees the CPU's clock vary, which can blur its timing.",
     .next = "Pass `-F`, or set the performance governor.",
     .source = "perftest, rdma-core"},
};

} // namespace

Messages mpi_messages() {
  return k_mpi_rows;
}

} // namespace gpuvet::messages
