// Modules, packages and services while a driver is set up, and the shell's limits.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_setup_rows[] = {
    {.id = "modprobe-alias",
     .pattern =
         "could not find module by name='nvidia*|could not insert 'nvidia*Function not implemented|could not "
         "insert 'nvidia*No such file or directory|could not load module*nvidia*No such file",
     .layer = Layer::driver,
     .brief = "module's file is missing",
     .cause = "An alias or a dependency names an NVIDIA module whose file is not installed for this kernel. "
              "Without its uvm module, CUDA fails while nvidia-smi works.",
     .next = "Compare `dkms status` with `uname -r`, and reinstall the driver's package. Remove the stale "
             "aliases that `grep -r nvidia /etc/modprobe.d` shows, and run `sudo depmod`.",
     .source = "kmod libkmod/libkmod-module.c, tools/modprobe.c",
     .follows = "dkms-build dkms-headers",
     .explains = "driver-error driver-unbound"},
    {.id = "modprobe-refused",
     .pattern =
         "could not insert 'nvidia*|could not insert 'amdgpu*|Error running install command*nvidia*|could "
         "not insert module*nvidia*|Failed to insert module 'nvidia*|Failed to find module 'nvidia*",
     .layer = Layer::driver,
     .brief = "module did not load",
     .cause = "A GPU's module did not load.",
     .next = "The reason is at the end of `sudo dmesg`. Check `dkms status`, and `modprobe -c` for an "
             "install rule or a bad option.",
     .source = "kmod",
     .is_wrapper = true},
    {.id = "persistenced-failed",
     .pattern =
         "Failed to start NVIDIA Persistence Daemon|nvidia-persistenced failed to "
         "initialize|nvidia-persistenced.service: Failed with result|Failed to start nvidia-persistenced",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "nvidia-persistenced did not start",
     .cause = "nvidia-persistenced did not start, usually because the driver is not working.",
     .next = "Run `nvidia-smi`, and read `journalctl -u nvidia-persistenced`.",
     .source = "nvidia-persistenced",
     .is_wrapper = true},
    {.id = "persistenced-socket",
     .pattern = "nvidia-persistenced/socket*no such file|nvidia-persistenced/socket*no such device",
     .layer = Layer::container,
     .brief = "nvidia-persistenced's socket is gone",
     .cause = "The container is to receive the socket of nvidia-persistenced, which is not running.",
     .next = "Run `sudo systemctl start nvidia-persistenced`, or generate the CDI specification again.",
     .source = "nvidia-persistenced"},
    {.id = "apt-depends",
     .pattern =
         "nvidia-* : Depends:|nvidia-* : Conflicts:|nvidia-* : Breaks: *nvidia*|cuda* : Depends:|amdgpu* : "
         "Depends:|rocm* : Depends:|Depends: nvidia*to be installed|Depends: libnvidia*to be installed",
     .layer = Layer::driver,
     .brief = "GPU packages conflict",
     .cause = "apt cannot satisfy the GPU packages, usually because two repositories or driver branches are "
              "mixed.",
     .next = "See where they come from with `apt policy PACKAGE` and `apt-mark showhold`. Keep one "
             "repository and one branch, and purge the rest.",
     .source = "apt, dpkg"},
    {.id = "dpkg-overwrite",
     .pattern = "which is also in package*nvidia*|which is also in package*cuda*|conflicts with file from "
                "package*nvidia*|nvidia*conflicts with file from package",
     .layer = Layer::driver,
     .brief = "two packages own one file",
     .cause = "Packages of two driver versions or repositories hold the same file.",
     .next = "Remove the older package that the line names, then finish the installation.",
     .source = "apt, dpkg"},
    {.id = "apt-cuda-key",
     .pattern = "NO_PUBKEY A4B469963BF863CC|Conflicting values set for option "
                "Signed-By*nvidia*|developer.download.nvidia.com*is not signed",
     .layer = Layer::driver,
     .brief = "NVIDIA's repository key is wrong",
     .cause = "apt lacks the key of NVIDIA's repository, or lists the repository twice with different keys.",
     .next = "Remove the duplicate that `grep -r nvidia /etc/apt/sources.list*` shows, and install the "
             "current keyring package.",
     .source = "apt, dpkg"},
    {.id = "package-unknown",
     .pattern = "Unable to locate package nvidia*|Unable to locate package cuda*|No match for argument: "
                "nvidia*|No match for argument: cuda*|Version*for 'nvidia-*was not found",
     .layer = Layer::driver,
     .brief = "no repository has the package",
     .cause = "No configured repository offers this package or version.",
     .next = "Add NVIDIA's repository for this release and architecture, and refresh the package lists.",
     .source = "apt, dpkg"},
    {.id = "dnf-depends",
     .pattern =
         "nothing provides*needed by*nvidia*|nvidia*is filtered out by modular filtering|package*nvidia*but "
         "none of the providers can be installed|filtered out by modular filtering*nvidia*",
     .layer = Layer::driver,
     .brief = "dnf cannot resolve the driver",
     .cause = "dnf cannot resolve the driver's packages, for want of a repository or because another module "
              "stream is enabled.",
     .next = "Enable EPEL for DKMS. Run `sudo dnf module reset nvidia-driver`, and enable one stream.",
     .source = "dnf"},
    {.id = "ofed-build",
     .pattern = "Failed to build MLNX_OFED_LINUX for|MLNX_OFED_LINUX does not have drivers available for "
                "this kernel|current MLNX_OFED_LINUX is intended for",
     .layer = Layer::driver,
     .brief = "OFED does not fit the system",
     .cause = "This release of MLNX_OFED does not fit the kernel or the distribution.",
     .next =
         "Install the kernel's headers and a release that lists this system, with `--add-kernel-support`.",
     .source = "MLNX_OFED"},
    {.id = "smi-needs-root",
     .pattern = "Insufficient Permissions*Terminating early|The current user does not have permission to "
                "change clocks|Failed to set power management limit*Insufficient Permissions|Unable to set "
                "persistence mode*Insufficient Permissions",
     .layer = Layer::application,
     .brief = "the setting needs root",
     .cause = "Only root on the host may change this setting of a GPU.",
     .next = "Run the command with sudo, outside any container.",
     .source = "nvidia-smi"},
    {.id = "smi-setting",
     .pattern =
         "Provided power limit*is not a valid power limit|Changing power management limit is not "
         "supported|Setting applications clocks is not supported|Setting locked GPU clocks is not supported",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "GPU refuses the setting",
     .cause = "The GPU does not offer this setting or value, so nothing changed.",
     .next = "Read the allowed values with `nvidia-smi -q -d POWER,SUPPORTED_CLOCKS`.",
     .source = "nvidia-smi"},
    {.id = "memlock-tiny",
     .pattern = "max locked memory*-l) 64|max locked memory*-l) 32|Max locked "
                "memory*65536*bytes|locked-in-memory size (kbytes)*64|memorylocked 64 kbytes",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "locked memory is limited",
     .cause = "A process may lock at most 64 KiB of memory, which is too little for RDMA, so NCCL and MPI "
              "fail over InfiniBand or RoCE.",
     .next = "Set memlock to unlimited in /etc/security/limits.conf, `LimitMEMLOCK=infinity` in the service "
             "that starts jobs, or `--ulimit memlock=-1` for Docker.",
     .source = "bash, linux",
     .follows = "ib-memlock",
     .cases = {{{When::no_rdma_nic, Weight::note}}}},
    {.id = "memlock-low",
     .pattern =
         "max locked memory*-l) 8192|max locked memory*-l) 16384|max locked memory*-l) 65536|Max locked "
         "memory*8388608*bytes|Max locked memory*16777216*bytes|Max locked memory*67108864*bytes",
     .layer = Layer::container,
     .weight = Weight::note,
     .brief = "locked memory has its default limit",
     .cause = "A process may lock at most 64 MiB of memory. That matters only to RDMA and to passthrough.",
     .next = "For those, set memlock to unlimited in /etc/security/limits.conf or in the service that starts "
             "jobs.",
     .source = "bash, linux",
     .follows = "ib-memlock"},
    {.id = "memlock-denied",
     .pattern =
         "max locked memory: cannot modify limit|error setting rlimit*MEMLOCK|Can't propagate RLIMIT_MEMLOCK",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "locked-memory limit cannot rise",
     .cause = "The hard limit on locked memory is lower than the job asks for.",
     .next = "Set `LimitMEMLOCK=infinity` in the service that starts the job, and restart it.",
     .source = "bash, linux"},
    {.id = "sample-failed",
     .pattern = "Result = FAIL",
     .layer = Layer::libraries,
     .brief = "a CUDA sample failed",
     .cause = "A CUDA sample failed.",
     .next = "The error stands a few lines above. Run `sudo gpuvet check` on the machine.",
     .source = "cuda-samples",
     .is_wrapper = true},
    {.id = "sample-passed",
     .pattern = "Result = PASS",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "a CUDA sample passed",
     .cause = "A CUDA sample ran to its end, which shows that CUDA starts and says nothing of speed.",
     .next = "Run `sudo gpuvet check` to judge the machine.",
     .source = "cuda-samples"},
    {.id = "sample-bandwidth",
     .pattern = "Host to Device Bandwidth,*Device(s)|Device to Host Bandwidth,*Device(s)",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "bandwidthTest's figures",
     .cause = "These are figures of bandwidthTest, which does not say what its link could carry. Pinned "
              "copies should reach about 12 GB/s on PCIe 3.0 x16, and twice that with each later generation.",
     .next = "If they are lower, bind the test with numactl to the NUMA node that `nvidia-smi topo -m` gives "
             "for the GPU, and check the link with `sudo gpuvet check`.",
     .source = "cuda-samples",
     .same_as = "host-slow"},
    {.id = "sample-wrong-data",
     .pattern = "Result verification failed at element",
     .layer = Layer::hardware,
     .brief = "a sample read wrong data",
     .cause = "A CUDA sample read back wrong data.",
     .next = "Run `sudo gpuvet check --active` on the machine.",
     .source = "cuda-samples"},
    {.id = "sample-unknown-sm",
     .pattern = "MapSMtoCores for SM*is undefined|MapSMtoArchName for SM*is undefined",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "sample is older than GPU",
     .cause = "The sample is older than the GPU, so its count of cores is a guess.",
     .next = "Build a current release of cuda-samples.",
     .source = "cuda-samples"},
    {.id = "debugger-api-error",
     .pattern = "Cuda API error detected",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "a CUDA call returned an error",
     .cause = "cuda-gdb saw a CUDA call return an error, which the program may well handle.",
     .next = "Convert the code to decimal, and run `gpuvet explain cuda CODE`.",
     .source = "cuda-gdb",
     .is_wrapper = true},
};

} // namespace

Messages setup_messages() {
  return k_setup_rows;
}

} // namespace gpuvet::messages
