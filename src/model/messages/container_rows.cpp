// Container runtimes, Kubernetes and Slurm.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_container_rows[] = {
    {.id = "docker-no-toolkit",
     .pattern = "could not select device driver*gpu|nvidia-container-runtime-hook*executable file not "
                "found|failed to discover GPU vendor from CDI",
     .layer = Layer::container,
     .brief = "container toolkit is missing",
     .cause = "Docker has no way to hand out GPUs, because NVIDIA's container toolkit is missing or Docker "
              "has not been restarted since.",
     .next = "Install nvidia-container-toolkit, then run `sudo nvidia-ctk runtime configure "
             "--runtime=docker` and `sudo systemctl restart docker`.",
     .source = "moby daemon/devices.go"},
    {.id = "docker-no-runtime",
     .pattern = "unknown or invalid runtime name: nvidia|Unknown runtime specified nvidia|no runtime for "
                "\"nvidia\" is configured|no runtime for \\\"nvidia\\\" is configured|RuntimeClass "
                "\"nvidia\" not found|nvidia-container-runtime*no such file or "
                "directory|nvidia-container-runtime*executable file not found",
     .layer = Layer::container,
     .brief = "nvidia runtime not configured",
     .cause = "The container engine has no working runtime called nvidia.",
     .next = "Install nvidia-container-toolkit, run `sudo nvidia-ctk runtime configure --runtime=ENGINE`, "
             "and restart the engine.",
     .source = "moby daemon/runtime_unix.go, containerd pkg/cri"},
    {.id = "cdi-unresolvable",
     .pattern = "unresolvable CDI devices|could not resolve CDI devices",
     .layer = Layer::container,
     .brief = "CDI specification is missing",
     .cause = "No CDI specification describes the GPU that was asked for.",
     .next = "Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`; `nvidia-ctk cdi list` shows "
             "the names.",
     .source = "container-device-interface pkg/cdi/cache.go",
     .follows = "cdi-bad-spec"},
    {.id = "cdi-stale",
     .pattern = "failed to stat CDI host device|cannot stat*libnvidia-*No such file|cannot "
                "stat*libcuda.so.*No such file|cannot stat*libEGL_nvidia*No such file|failed to fulfil mount "
                "request*nvidia*|detection error: open failed*libnvidia*",
     .layer = Layer::container,
     .brief = "CDI specification is stale",
     .cause = "The container is to get a driver file or device that is not there, as after a driver upgrade.",
     .next = "Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml` again. `sudo nvidia-modprobe "
             "-u -c 0` makes missing device files.",
     .source = "container-device-interface pkg/cdi/cache.go"},
    {.id = "container-cuda-version",
     .pattern = "unsatisfied condition: cuda*|requirement error: unsatisfied condition",
     .layer = Layer::container,
     .brief = "image needs a newer driver",
     .cause = "The image needs a newer CUDA than the host's driver supports.",
     .next = "Upgrade the driver, or use an image for the CUDA version in the header of `nvidia-smi`.",
     .source = "libnvidia-container src/cli/dsl.c"},
    {.id = "container-unknown-device",
     .pattern = "nvidia-container-cli: device error*unknown device",
     .layer = Layer::container,
     .brief = "container asks for unknown GPU",
     .cause = "The container asks for a GPU or MIG device that the driver does not list.",
     .next = "Compare NVIDIA_VISIBLE_DEVICES with `nvidia-smi -L`. After MIG changes or a replaced card, "
             "restart the device plugin.",
     .source = "libnvidia-container src/cli/common.c",
     .follows = "gpu-lost gpu-unlisted"},
    {.id = "container-file-exists",
     .pattern = "mount error: file creation failed",
     .layer = Layer::container,
     .brief = "image holds driver files",
     .cause = "The toolkit cannot mount the driver's files, because the image holds its own or the target is "
              "read-only.",
     .next = "Rebuild the image without libnvidia-* and libcuda.so, and with the default runtime.",
     .source = "libnvidia-container src/nvc_mount.c"},
    {.id = "container-cgroup",
     .pattern = "mount error: failed to add device rules|cgroup subsystem devices not "
                "found|bpf_prog_query(BPF_CGROUP_DEVICE) failed|failed to get device cgroup mount path",
     .layer = Layer::container,
     .brief = "toolkit cannot set device rules",
     .cause =
         "The toolkit may not change the container's device cgroup, as in a rootless or nested container.",
     .next = "Use CDI, or set `no-cgroups = true` in /etc/nvidia-container-runtime/config.toml and pass the "
             "devices yourself.",
     .source = "libnvidia-container src/cgroup.c"},
    {.id = "container-ldconfig",
     .pattern = "nvidia-container-cli: ldcache error",
     .layer = Layer::container,
     .brief = "toolkit cannot run ldconfig",
     .cause = "The toolkit could not run ldconfig for the container.",
     .next = "Make `ldconfig` in /etc/nvidia-container-runtime/config.toml name the host's real program, "
             "with a leading @, and upgrade the toolkit.",
     .source = "libnvidia-container src/nvc_ldcache.c"},
    {.id = "container-rpc",
     .pattern = "driver rpc error: timed out|driver error: timed out|driver error: failed to process "
                "request|driver rpc error: failed to process request",
     .layer = Layer::driver,
     .brief = "driver does not answer toolkit",
     .cause = "The driver did not answer the container toolkit, because it starts slowly or is not working.",
     .next = "If `nvidia-smi` is slow on the host, run `sudo systemctl enable --now nvidia-persistenced`. If "
             "it fails, run `sudo gpuvet check`.",
     .source = "libnvidia-container src/driver.c",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch driver-hang"},
    {.id = "container-wsl",
     .pattern = "WSL environment detected but no adapters were found",
     .layer = Layer::container,
     .brief = "WSL sees no GPU",
     .cause = "WSL offers no GPU to Linux.",
     .next = "Install NVIDIA's driver in Windows, and run `wsl --update`.",
     .source = "libnvidia-container src/nvc.c"},
    {.id = "container-hook",
     .pattern = "nvidia-container-cli: *error|error running prestart hook*nvidia*|error running "
                "hook*Auto-detected mode|error running prestart hook*Auto-detected mode",
     .layer = Layer::container,
     .brief = "NVIDIA's container hook failed",
     .cause = "NVIDIA's hook could not prepare the container.",
     .next = "Run `sudo nvidia-container-cli -k -d /dev/tty info` on the host, which gives the reason.",
     .source = "runc libcontainer, libnvidia-container src/cli",
     .is_wrapper = true},
    {.id = "plugin-no-runtime",
     .pattern = "did you configure the NVIDIA Container Toolkit|did you set the docker default runtime "
                "to|Incompatible platform detected|Incompatible strategy detected|Detected non-NVML "
                "platform|invalid device discovery strategy",
     .layer = Layer::container,
     .brief = "device plugin lacks NVIDIA runtime",
     .cause = "The device plugin's pod has no driver libraries, because NVIDIA's runtime did not start it.",
     .next =
         "Run `sudo nvidia-ctk runtime configure --runtime=containerd --set-as-default` and restart "
         "containerd, or give the pod the `nvidia` RuntimeClass. On a node without GPUs, this is harmless.",
     .source = "k8s-device-plugin cmd/nvidia-device-plugin",
     .follows = "nvml-9 nvml-18 nvml-cgroup nvml-12"},
    {.id = "plugin-no-devices",
     .pattern = "No devices found. Waiting indefinitely",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "device plugin finds no GPU",
     .cause = "The device plugin finds no GPU to offer.",
     .next = "Run `nvidia-smi -L` on the node, and read the plugin's earlier lines.",
     .source = "k8s-device-plugin cmd/nvidia-device-plugin",
     .is_wrapper = true},
    {.id = "plugin-xid",
     .pattern = "XidCriticalError: Xid=*marking device as unhealthy",
     .layer = Layer::hardware,
     .brief = "GPU withdrawn after an Xid",
     .cause = "The device plugin took a GPU out of service after an Xid.",
     .next = "`gpuvet explain xid NUMBER` says what to do. Afterwards restart the plugin, which never takes "
             "a GPU back by itself.",
     .source = "k8s-device-plugin internal/rm/health.go",
     .follows = "xid gpu-lost"},
    {.id = "plugin-unhealthy",
     .pattern = "device marked unhealthy|Marking all devices as unhealthy|marking it as unhealthy|cannot "
                "allocate unhealthy devices nvidia.com*|Allocate failed due to*nvidia.com/*|Could not "
                "determine device placement*Marking it unhealthy",
     .layer = Layer::driver,
     .brief = "Kubernetes has no healthy GPU",
     .cause = "Kubernetes holds a GPU to be unhealthy, or its plugin has not registered yet.",
     .next = "Run `sudo gpuvet check` on the node, then restart the device plugin.",
     .source = "k8s-device-plugin internal/plugin/server.go, kubernetes devicemanager",
     .is_wrapper = true},
    {.id = "plugin-mig",
     .pattern = "has no MIG devices configured|device with migEnabled=true was not configured correctly|must "
                "be configured with the same migEnabled value|more than one MIG device type present on "
                "node|No MIG devices associated with|Invalid configuration detected for mig-strategy=single",
     .layer = Layer::container,
     .brief = "MIG layout and strategy differ",
     .cause = "The node's MIG layout does not fit the device plugin's strategy.",
     .next = "Every GPU in MIG mode needs instances, and `single` needs the same ones on all GPUs. Create "
             "them, or use `mixed`.",
     .source = "k8s-device-plugin internal/rm/device_map.go"},
    {.id = "k8s-insufficient",
     .pattern = "Insufficient nvidia.com/*|Insufficient amd.com/gpu",
     .layer = Layer::container,
     .brief = "no node offers that GPU",
     .cause = "No node has a free GPU of the kind that the pod asks for.",
     .next = "`kubectl describe node` shows what is allocatable and what is taken. If it is 0, read the "
             "device plugin's log.",
     .source = "kubernetes noderesources/fit.go",
     .follows = "plugin-no-runtime plugin-xid plugin-mig nvml-12 gpu-lost"},
    {.id = "operator-symlinks",
     .pattern = "error creating symlink creator|Failed to create symlinks under /dev/char",
     .layer = Layer::container,
     .brief = "operator cannot make device links",
     .cause = "The GPU Operator's validator cannot make the links in /dev/char.",
     .next = "Upgrade the operator, or set DISABLE_DEV_CHAR_SYMLINK_CREATION=true for the validator.",
     .source = "gpu-operator cmd/nvidia-validator/main.go"},
    {.id = "operator-kernel",
     .pattern = "Could not resolve Linux kernel version|Could not locate Linux kernel version string",
     .layer = Layer::kernel,
     .brief = "no headers for this kernel",
     .cause = "The driver container finds no headers for the node's kernel in its repositories.",
     .next = "Upgrade the node to a kernel that is still published, or use a precompiled driver image.",
     .source = "gpu-driver-container nvidia-driver"},
    {.id = "slurm-gres-count",
     .pattern = "gres/gpu count reported lower than configured|gres/gpu count too low|Waiting for gres.conf "
                "file /dev/nvidia*|can't stat gres.conf file /dev/nvidia*|gres/gpu count mismatch on node|is "
                "not a valid character or block device, fix your gres.conf",
     .layer = Layer::container,
     .brief = "Slurm finds too few GPUs",
     .cause = "slurmd finds fewer GPUs than it is configured with.",
     .next = "Compare `slurmd -G` with `nvidia-smi -L`. If a GPU is missing, run `sudo gpuvet check`; "
             "otherwise start nvidia-persistenced before slurmd.",
     .source = "slurm src/interfaces/gres.c",
     .follows = "driver-unbound gpu-lost bar-unassigned driver-version no-gpu modprobe-not-found "
                "modprobe-key modprobe-format modprobe-no-device dkms-build dkms-headers module-rejected "
                "nvrm-api-mismatch gpu-unlisted"},
    {.id = "slurm-no-nvml",
     .pattern = "configured to autodetect nvml functionality, but|configured with nvml functionality, but",
     .layer = Layer::container,
     .brief = "Slurm cannot use NVML",
     .cause = "Slurm was built without NVML, or does not find it on this node.",
     .next = "Install Slurm's NVML plugin, or use AutoDetect=nvidia or File= lines in gres.conf.",
     .source = "slurm src/interfaces/gpu.c"},
};

} // namespace

Messages container_messages() {
  return k_container_rows;
}

} // namespace gpuvet::messages
