// NCCL's warnings about the GPUs, the host and the job. RCCL prints the same.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_nccl_rows[] = {
    {.id = "nccl-nvls",
     .pattern = "nvls.cc*NCCL WARN Cuda failure|Failed to bind NVLink SHARP|nvls.cc*the operation cannot be "
                "performed in the present state|multicast.cc*NCCL WARN Cuda failure",
     .unless = "out of memory|system not yet initialized",
     .layer = Layer::driver,
     .brief = "NVLink multicast is broken",
     .cause = "NVLink multicast cannot be set up, as after Fabric Manager was restarted without a GPU reset.",
     .next = "Stop nvidia-fabricmanager, reset the GPUs with `sudo nvidia-smi -r` and start it again, or "
             "reboot. Until then, set NCCL_NVLS_ENABLE=0.",
     .source = "nccl src/transport/nvls.cc",
     .follows = "fabric-not-ready",
     .same_as = "nccl-error"},
    {.id = "nccl-shm",
     .pattern = "failed to extend /dev/shm*|Error while creating shared memory segment|posix_fallocate "
                "failed*No space left|failed to create shared memory file|Could not map /dev/shm*",
     .layer = Layer::container,
     .brief = "/dev/shm is too small",
     .cause = "NCCL could not make its shared memory, because /dev/shm is too small or full.",
     .next = "`df -h /dev/shm` shows the room. Give a container `--shm-size=1g` or `--ipc=host`, and a pod "
             "an emptyDir with `medium: Memory` at /dev/shm.",
     .source = "nccl src/misc/shmutils.cc",
     .same_as = "nccl-error"},
    {.id = "nccl-shm-attach",
     .pattern = "Error while attaching to shared memory segment",
     .layer = Layer::container,
     .brief = "ranks do not share /dev/shm",
     .cause = "A rank cannot open another's shared memory, because they see different /dev/shm folders or "
              "the file was removed.",
     .next = "Give all containers of a node `--ipc=host`, and set RemoveIPC=no in logind.conf. "
             "NCCL_SHM_DISABLE=1 avoids it.",
     .source = "nccl src/misc/shmutils.cc",
     .follows = "nccl-shm"},
    {.id = "nccl-duplicate-gpu",
     .pattern = "Duplicate GPU detected|Multiple Ranks are using the same GPU|multiple ranks using the same "
                "NVML device",
     .layer = Layer::application,
     .brief = "two ranks on one GPU",
     .cause = "Two ranks of the job use the same GPU, which NCCL does not allow.",
     .next = "Have each process select its own GPU before NCCL starts, as with "
             "`torch.cuda.set_device(LOCAL_RANK)`, and start no more ranks than there are GPUs. MIG "
             "instances of one GPU count as the same.",
     .source = "nccl src/init.cc"},
    {.id = "nccl-versions",
     .pattern = "Mismatched NCCL version detected",
     .layer = Layer::libraries,
     .brief = "ranks use different NCCL versions",
     .cause = "The ranks of the job loaded different versions of NCCL.",
     .next = "Use one image or environment on every node; NCCL_DEBUG=VERSION prints each one's.",
     .source = "nccl src/init.cc"},
    {.id = "nccl-nic-counts",
     .pattern = "Detected mixed local Net device counts|Detected mixed local CollNet device counts",
     .layer = Layer::network,
     .weight = Weight::warn,
     .brief = "nodes have different NIC counts",
     .cause = "The nodes of the job see different numbers of NICs, so one has a port that is down or hidden.",
     .next = "Compare `ibstat` and NCCL_IB_HCA on the nodes.",
     .source = "nccl src/init.cc"},
    {.id = "nccl-no-net",
     .pattern = "Failed to initialize any NET plugin|NCCL WARN Error: network*not found",
     .layer = Layer::libraries,
     .brief = "no NCCL network plugin starts",
     .cause = "NCCL was told to use a network that it cannot start.",
     .next = "Unset NCCL_NET, or install its plugin and RDMA libraries. NCCL_DEBUG=INFO says why each was "
             "passed over.",
     .source = "nccl src/plugin/net.cc"},
    {.id = "nccl-bootstrap-mismatch",
     .pattern = "Bootstrap Root : mismatch in|ranks has already checked in",
     .layer = Layer::application,
     .brief = "ranks disagree about the job",
     .cause = "The ranks disagree about their number, or two have the same rank.",
     .next = "Check WORLD_SIZE and RANK on each node, and end the processes of any earlier run.",
     .source = "nccl src/bootstrap.cc"},
    {.id = "nccl-truncated",
     .pattern = "Message truncated : receiv*|NET/IB*collective mismatch error|posted incorrect receive "
                "info|Mismatched collective detected|this may be caused by a collective mismatch",
     .layer = Layer::application,
     .brief = "ranks run different collectives",
     .cause = "The ranks sent messages of different sizes, so they run different collectives or have "
              "different NCCL settings.",
     .next = "Make the NCCL_ variables and versions equal on all nodes, and run with "
             "TORCH_DISTRIBUTED_DEBUG=DETAIL.",
     .source = "nccl src/transport/net_socket.cc"},
    {.id = "nccl-nvlink-p2p",
     .pattern = "P2P is disabled between NVLINK connected GPUs",
     .layer = Layer::hardware,
     .brief = "no P2P despite NVLink",
     .cause = "The driver offers no P2P between GPUs that NVLink joins, so a link or the fabric is down.",
     .next = "Run `nvidia-smi nvlink -s` and `sudo gpuvet check`, then reset the GPUs. "
             "NCCL_IGNORE_DISABLED_P2P=1 only hides it.",
     .source = "nccl src/graph/paths.cc",
     .follows = "nvlink-down fabric-not-ready xid"},
    {.id = "nccl-peer-failed",
     .pattern = "failed to peer with device|cudaIpcGetMemHandle failed|failed to open CUDA IPC handle|failed "
                "to get CUDA IPC handle to device",
     .layer = Layer::driver,
     .brief = "GPU peer mapping failed",
     .cause = "NCCL could not map one GPU's memory into another rank.",
     .next = "Containers of one job must share their IPC and PID namespaces and see each other's GPUs. "
             "Otherwise `gpuvet p2p` tests the pair, and NCCL_P2P_DISABLE=1 avoids it.",
     .source = "nccl src/transport/p2p.cc",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data bar1-small"},
    {.id = "nccl-p2p-off",
     .pattern = "Could not enable P2P between dev|P2P is disabled between connected GPUs",
     .layer = Layer::driver,
     .weight = Weight::note,
     .brief = "NCCL runs without P2P",
     .cause = "The driver offers no P2P between some GPUs, so NCCL copies through the host, which works and "
              "is slower.",
     .next = "`nvidia-smi topo -p2p r` gives the reason for each pair.",
     .source = "nccl src/transport/p2p.cc"},
    {.id = "nccl-host-memory",
     .pattern = "Failed to CUDA host alloc|NCCL WARN Failed to malloc|Unrecoverable error detected: malloc(",
     .layer = Layer::container,
     .brief = "no host memory for NCCL",
     .cause = "NCCL could not get pinned host memory.",
     .next = "Raise the job's memory limit and `ulimit -l`. In a container or guest without NUMA, set "
             "NCCL_CUMEM_HOST_ENABLE=0.",
     .source = "nccl src/include/alloc.h"},
    {.id = "nccl-sysfs",
     .pattern = "Could not find real path of /sys*|NCCL WARN Attribute*of node*not found|NCCL WARN Could not "
                "find real path of",
     .layer = Layer::container,
     .brief = "NCCL cannot read the topology",
     .cause = "NCCL cannot read the PCI tree from /sys, or its topology file does not fit the machine.",
     .next = "Mount the host's /sys in the container, and check NCCL_TOPO_FILE. Under WSL or Hyper-V, "
             "upgrade NCCL.",
     .source = "nccl src/graph/xml.cc"},
    {.id = "nccl-topology",
     .pattern = "Could not find any local path from gpu|Could not find NET with id|Could not find NIC for "
                "rank|No path computed to go from|does not loop back to start|Error : ring*does not contain "
                "rank|Could not find intermediate GPU between GPU rank|could not find CPU close to GPU|NCCL "
                "WARN Failed to find reverse path|NCCL WARN Could not find node of type|NCCL WARN Could not "
                "find rev link|NCCL WARN ncclTopoRankToIndex could not find rank",
     .layer = Layer::libraries,
     .brief = "NCCL finds no route",
     .cause = "NCCL could not build routes over the devices that it sees.",
     .next = "Check that every node has the same GPUs and NICs, remove a stale NCCL_TOPO_FILE or "
             "NCCL_GRAPH_FILE, and upgrade NCCL.",
     .source = "nccl src/graph"},
    {.id = "nccl-mnnvl",
     .pattern = "MNNVL*is available but not working|MNNVL*is available but not supported",
     .layer = Layer::driver,
     .brief = "multi-node NVLink lacks IMEX",
     .cause = "NVLink between nodes is there, and IMEX does not let this job share memory over it.",
     .next = "Check `nvidia-imex-ctl -N`, and that the job has a channel in /dev/nvidia-caps-imex-channels. "
             "NCCL_MNNVL_ENABLE=0 uses the network instead.",
     .source = "nccl src/mnnvl.cc"},
    {.id = "nccl-threads",
     .pattern =
         "NCCL WARN*Too many open files|NCCL WARN Thread creation failed|NCCL WARN*pthread_create failed",
     .layer = Layer::container,
     .brief = "process limit too low",
     .cause = "NCCL ran into the limit on open files or threads.",
     .next = "Raise `ulimit -n`, `ulimit -u` and the container's PID limit.",
     .source = "nccl src/include/checks.h"},
    {.id = "nccl-cuda",
     .pattern = "ncclUnhandledCudaError|unhandled cuda error|unhandled cuda error (run with NCCL_DEBUG=INFO",
     .layer = Layer::application,
     .brief = "CUDA failed inside NCCL",
     .cause = "A CUDA call failed inside NCCL, and the text does not show which.",
     .next = "Run the job with NCCL_DEBUG=WARN, and paste the first warning. If NCCL_P2P_DISABLE=1 avoids "
             "it, run `sudo gpuvet check --active`.",
     .source = "nccl src/init.cc",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-system",
     .pattern = "ncclSystemError|unhandled system error|unhandled system error (run with NCCL_DEBUG=INFO",
     .layer = Layer::network,
     .brief = "system call failed inside NCCL",
     .cause = "A system call failed inside NCCL, most often for a small /dev/shm, a wrong interface or a low "
              "limit on locked memory.",
     .next = "Run the job with NCCL_DEBUG=WARN, and paste the first warning.",
     .source = "nccl src/init.cc",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-internal",
     .pattern = "ncclInternalError|please report this issue to the NCCL developers|NCCL*internal error",
     .layer = Layer::libraries,
     .brief = "internal check of NCCL failed",
     .cause = "A check inside NCCL failed, most often because the nodes differ in their devices or settings.",
     .next = "Run the job with NCCL_DEBUG=WARN, and paste the first warning.",
     .source = "nccl src/init.cc",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-usage",
     .pattern = "ncclInvalidUsage|ncclInvalidArgument|NCCL*invalid usage|invalid usage (run with "
                "NCCL_DEBUG|invalid argument (run with NCCL_DEBUG",
     .layer = Layer::application,
     .brief = "NCCL was called wrongly",
     .cause = "The job called NCCL wrongly, as with two ranks on one GPU.",
     .next = "Run the job with NCCL_DEBUG=WARN, and paste the first warning.",
     .source = "nccl src/init.cc",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-remote",
     .pattern = "ncclRemoteError|remote process exited or there was a network error",
     .layer = Layer::network,
     .brief = "another rank or network failed",
     .cause = "Another rank exited, or the network between the ranks failed.",
     .next = "Find the rank that failed first, and paste its output with NCCL_DEBUG=WARN.",
     .source = "nccl src/init.cc",
     .follows = "acs-redirect iommu-fault iommu-translated guest-rdma p2p-data",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-peer-gone",
     .pattern = "NCCL*Connection closed by remote peer|socketProgress: Connection closed by remote peer|NCCL "
                "WARN*Connection reset by peer|NCCL WARN*Broken pipe|Socket recv failed while polling|Error "
                "encountered progressing operation|Failed to execute operation*from rank|NCCL WARN*Could not "
                "receive type from localRank|NCCL WARN*Call to recv*failed|NET/Socket : socket progress "
                "error|NCCL WARN Proxy Call to rank",
     .layer = Layer::application,
     .brief = "another rank went away",
     .cause = "Another rank closed its connection, so it probably failed first.",
     .next =
         "Read the output of the peer that the line names, and look for a kill for memory in its `dmesg`.",
     .source = "nccl src/misc/socket.cc",
     .is_wrapper = true,
     .same_as = "nccl-error"},
    {.id = "nccl-no-plugin",
     .pattern =
         "Plugin: Could not find|No plugin found|Plugin load returned|Failed to find ncclNet*|Failed to find "
         "ncclCollNet*|Plugin load (libnccl*|Failed to open libmlx5|Failed to open mlx5dv symbols",
     .layer = Layer::libraries,
     .weight = Weight::silent,
     .source = "nccl src/plugin/plugin_open.cc"},
};

} // namespace

Messages nccl_messages() {
  return k_nccl_rows;
}

} // namespace gpuvet::messages
