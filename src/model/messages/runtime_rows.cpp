// Podman, CDI, the GPU Operator, Slurm, Apptainer, enroot, LXC, WSL, ESXi and Xen.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_runtime_rows[] = {
    {.id = "cdi-unsupported",
     .pattern = "stat nvidia.com/*no such file|stat amd.com/gpu*no such file|nvidia.com/gpu*is not an "
                "absolute path|could not select device driver*cdi|nvidia.com/gpu*not a device node",
     .layer = Layer::container,
     .brief = "runtime does not know CDI",
     .cause = "The container engine took a CDI device's name for a path, because it is too old for CDI or "
              "has it turned off.",
     .next = "Use Podman 4.1 or later, or Docker 25 or later with the `cdi` feature on.",
     .source = "Podman"},
    {.id = "cdi-bad-spec",
     .pattern = "failed to parse CDI Spec|failed to load CDI Spec|invalid CDI Spec|the spec version must be "
                "at least|unknown field*additionalGids|conflicting device*nvidia.com/*",
     .layer = Layer::container,
     .brief = "CDI specification is unusable",
     .cause = "The container engine rejects a CDI specification, which is newer than the engine, damaged or "
              "duplicated.",
     .next = "Keep one specification in /etc/cdi and /var/run/cdi, made by `sudo nvidia-ctk cdi generate`. "
             "Upgrade the engine if it rejects a field or version.",
     .source = "container-device-interface"},
    {.id = "cdi-failed",
     .pattern = "CDI device injection failed|setting up CDI devices|failed to inject CDI devices|failed to "
                "generate CDI spec",
     .layer = Layer::container,
     .brief = "CDI devices were not added",
     .cause = "The GPU could not be described or added to the container through CDI.",
     .next = "Run `nvidia-smi` on the host, then `sudo nvidia-ctk cdi generate "
             "--output=/etc/cdi/nvidia.yaml` and `nvidia-ctk cdi list`.",
     .source = "container-device-interface",
     .is_wrapper = true},
    {.id = "container-hook-missing",
     .pattern =
         "nvidia-cdi-hook*No such file|error executing hook*nvidia*|nvidia-ctk*no such file or directory",
     .layer = Layer::container,
     .brief = "NVIDIA's hook did not run",
     .cause = "The runtime could not run a hook of NVIDIA's container toolkit.",
     .next = "Reinstall the toolkit, and generate the CDI specification again. Rootless Podman's old hook "
             "needs `no-cgroups = true`.",
     .source = "nvidia-container-toolkit",
     .is_wrapper = true},
    {.id = "container-hook-direct",
     .pattern = "invoking the NVIDIA Container Runtime Hook directly",
     .layer = Layer::container,
     .brief = "this mode needs NVIDIA's runtime",
     .cause = "The toolkit is in CSV or CDI mode, in which `--gpus` alone does not work.",
     .next = "Add `--runtime=nvidia`.",
     .source = "nvidia-container-toolkit"},
    {.id = "container-no-node",
     .pattern = "error gathering device information*/dev/nvidia*|error gathering device "
                "information*/dev/dri*|error gathering device information*/dev/infiniband*",
     .layer = Layer::container,
     .brief = "device node is missing",
     .cause = "The container asks for a device node that the host does not have.",
     .next = "Load the device's driver on the host. `sudo nvidia-modprobe -u -c 0` creates NVIDIA's nodes.",
     .source = "nvidia-container-toolkit"},
    {.id = "container-small-shm",
     .pattern = "The SHMEM allocation limit is set to the default",
     .layer = Layer::container,
     .weight = Weight::note,
     .brief = "/dev/shm has its default size",
     .cause = "The container has 64 MB of shared memory, which is too little for NCCL and data loaders.",
     .next = "Start it with `--ipc=host` or a larger `--shm-size`.",
     .source = "nvidia-container-toolkit"},
    {.id = "container-compat",
     .pattern = "CUDA Forward Compatibility mode ENABLED|CUDA Minor Version Compatibility mode ENABLED",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "image is newer than driver",
     .cause = "The image's CUDA is newer than the host's driver, and runs in a mode of compatibility.",
     .next = "Upgrade the host's driver if a call fails as unsupported.",
     .source = "nvidia-container-toolkit"},
    {.id = "container-old-driver",
     .pattern = "This container was built for NVIDIA Driver Release|No supported GPU(s) detected to run this "
                "container|which is not yet supported in this version of the container",
     .layer = Layer::libraries,
     .brief = "image does not fit host",
     .cause = "The image does not support this host's driver or GPU.",
     .next = "Choose a release of the image whose notes list this driver and GPU.",
     .source = "nvidia-container-toolkit"},
    {.id = "operator-pod",
     .pattern =
         "nvidia-*CrashLoopBackOff|gpu-feature-discovery*CrashLoopBackOff|nvidia-*RunContainerError|nvidia-"
         "cuda-validator*Init:Error|nvidia-operator-validator*Init:Error|dcgm-exporter*CrashLoopBackOff",
     .layer = Layer::container,
     .brief = "an NVIDIA pod keeps failing",
     .cause = "A pod of NVIDIA's stack keeps failing, and those that depend on it wait.",
     .next = "Read `kubectl logs --all-containers --previous` of the first that fails, in this order: "
             "driver, toolkit, validator, device plugin.",
     .source = "gpu-operator",
     .is_wrapper = true},
    {.id = "operator-image",
     .pattern = "nvidia-driver-daemonset*ImagePullBackOff|nvidia-driver-daemonset*ErrImagePull|nvcr.io/"
                "nvidia/driver*not found|nvcr.io/nvidia/driver*manifest unknown",
     .layer = Layer::container,
     .brief = "driver image cannot be pulled",
     .cause = "The driver's image cannot be pulled, usually because none exists for this version and "
              "operating system.",
     .next = "Read the tag in `kubectl describe pod`. Choose a version that has one, or install the driver "
             "on the host and set driver.enabled=false.",
     .source = "gpu-operator"},
    {.id = "operator-waiting",
     .pattern = "failed to validate the driver, retrying|nvidia driver is not ready|waiting for nvidia "
                "container stack to be setup|GPU resources are not yet discovered by the node|error "
                "validating driver installation|failed to validate driver:",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "operator waits for the driver",
     .cause = "The GPU Operator waits for the driver or the toolkit, which is normal for the first minutes.",
     .next = "If it lasts, read the log of the nvidia-driver-daemonset pod on that node.",
     .source = "gpu-operator",
     .is_wrapper = true},
    {.id = "slurm-gres-request",
     .pattern = "Invalid generic resource (gres) specification|Invalid Trackable RESource (TRES) "
                "specification|Step requested GRES but job doesn't have GRES|Invalid GRES job "
                "specification|Invalid GRES step specification|Not enough gpus to bind for gpus per task",
     .layer = Layer::container,
     .brief = "Slurm knows no such resource",
     .cause = "The job asks for a resource or a GPU type that Slurm does not know.",
     .next = "Compare the request with `sinfo -o '%N %G'`, and check GresTypes in slurm.conf.",
     .source = "Slurm"},
    {.id = "slurm-no-node",
     .pattern = "Requested node configuration is not available",
     .layer = Layer::container,
     .brief = "no node fits the request",
     .cause = "No node of the partition has the GPUs, CPUs and memory that the job asks for.",
     .next = "Compare the request with `sinfo -o '%P %N %G %c %m'`.",
     .source = "Slurm"},
    {.id = "slurm-gres-file",
     .pattern = "Ignoring file-less GPU|gres/gpu*lacks File parameter|GRES gpu*does not match any system "
                "device|Discarding the following config-only GPU|gres.conf duplicate records for|gres.conf "
                "for GRES*more configured than expected|has mismatching Cores or Links from the device "
                "found|autodetected GPUs are being ignored|configured in slurm.conf does not match what was "
                "detected",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "gres.conf and GPUs differ",
     .cause = "Slurm's configuration lists a GPU that it cannot tie to a device.",
     .next = "Run `sudo slurmd -G`, and make Type and File in gres.conf agree with it.",
     .source = "Slurm"},
    {.id = "slurm-gres-cores",
     .pattern = "core affinity*doesn't match socket boundaries|Invalid GRES data for gpu, Cores|invalid GRES "
                "core specification",
     .layer = Layer::container,
     .brief = "GPU's cores do not fit",
     .cause = "The cores that Slurm has for a GPU do not match the node's sockets.",
     .next = "Compare `slurmd -C` with slurm.conf and gres.conf. With several NUMA nodes in a socket, count "
             "each as a socket.",
     .source = "Slurm"},
    {.id = "apptainer-no-driver",
     .pattern = "Could not find any nv files on this host|Could not find any nv libraries on this host|Could "
                "not find any rocm files on this host",
     .layer = Layer::container,
     .weight = Weight::warn,
     .brief = "Apptainer found no driver files",
     .cause = "Apptainer found none of the GPU driver's files to bind into the container.",
     .next = "Run it on a node with a GPU, where `ldconfig -p` lists the driver's libraries.",
     .source = "Apptainer"},
    {.id = "apptainer-glibc",
     .pattern = "GLIBC_*not found*/.singularity.d/libs*",
     .layer = Layer::container,
     .brief = "host's libraries need newer glibc",
     .cause = "A library that Apptainer bound from the host needs a newer glibc than the image has.",
     .next = "Use a newer base image, or take that library out of nvliblist.conf.",
     .source = "Apptainer"},
    {.id = "enroot-hook",
     .pattern = "98-nvidia.sh exited with return code|99-mellanox.sh exited with return "
                "code|lxc/hooks/nvidia*exited with|Command not found: nvidia-container-cli|The NVIDIA "
                "container tools couldn't be found",
     .layer = Layer::container,
     .brief = "container's device hook failed",
     .cause = "The hook that gives the container its GPUs or NICs failed.",
     .next = "Install libnvidia-container-tools, and run `nvidia-container-cli info` on the host.",
     .source = "enroot, pyxis, LXC",
     .is_wrapper = true},
    {.id = "pyxis-failed",
     .pattern =
         "pyxis: couldn't start container|pyxis: container start failed|spank_pyxis.so: task_init() failed",
     .layer = Layer::container,
     .brief = "pyxis started no container",
     .cause = "pyxis could not start the job's container.",
     .next = "Read the lines of enroot's log that it prints above.",
     .source = "enroot, pyxis, LXC",
     .is_wrapper = true},
    {.id = "lxc-device",
     .pattern = "Failed to mount*/dev/nvidia*|Device /dev/nvidia*does not exist",
     .layer = Layer::container,
     .brief = "device node is missing",
     .cause = "The container started before the host had created NVIDIA's device nodes.",
     .next = "Run `nvidia-smi` and `nvidia-modprobe -u -c 0` at boot, before the containers start.",
     .source = "enroot, pyxis, LXC"},
    {.id = "lxc-mount-hook",
     .pattern = "Failed to run mount hooks",
     .layer = Layer::container,
     .brief = "an LXC mount hook failed",
     .cause = "A mount hook of the container failed, which with nvidia.runtime set is usually NVIDIA's.",
     .next = "Run `nvidia-smi` and `nvidia-container-cli info` on the host, and start the container with "
             "debug logging.",
     .source = "LXC",
     .is_wrapper = true},
    {.id = "container-not-wsl",
     .pattern = "dxcore initialization failed, continuing assuming a non-WSL",
     .layer = Layer::container,
     .weight = Weight::silent,
     .source = "libnvidia-container"},
    {.id = "container-stat",
     .pattern = "mount error: stat failed|mount error: mount operation failed",
     .layer = Layer::container,
     .brief = "a driver file is missing",
     .cause = "A file of the driver that the container is to receive is missing on the host.",
     .next = "Run `sudo ldconfig` and `nvidia-container-cli list`. For a node in /dev, run `sudo "
             "nvidia-modprobe -u -c 0`.",
     .source = "libnvidia-container"},
    {.id = "wsl-link",
     .pattern = "/usr/lib/wsl/lib/libcuda.so*is not a symbolic link",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "WSL's libcuda is a copy",
     .cause = "ldconfig remarks that WSL's libcuda is a file and not a link, which is harmless.",
     .next = "Leave it, and install no Linux driver inside WSL.",
     .source = "WSL"},
    {.id = "tensorflow-no-numa",
     .pattern = "Your kernel may have been built without NUMA support|could not open file to read NUMA "
                "node|Could not identify NUMA node of platform GPU",
     .layer = Layer::libraries,
     .weight = Weight::note,
     .brief = "GPU has no NUMA node",
     .cause = "TensorFlow cannot read the GPU's NUMA node, which is normal under WSL and on Jetson.",
     .next = "Nothing needs doing.",
     .source = "TensorFlow"},
    {.id = "esxi-power-on",
     .pattern = "Module*DevicePowerOn*power on failed|total number of pages needed*exceeds limit",
     .layer = Layer::hypervisor,
     .brief = "ESXi cannot attach the device",
     .cause = "ESXi could not start a device of the guest. With a GPU, its BARs usually exceed the guest's "
              "MMIO space.",
     .next = "Read vmware.log. Boot the guest with EFI, set pciPassthru.use64bitMMIO to TRUE, and raise "
             "pciPassthru.64bitMMIOSizeGB above the sum of the BARs.",
     .source = "ESXi"},
    {.id = "esxi-vgpu",
     .pattern = "Could not initialize plugin*libnvidia-vgx.so|amount of graphics resource available in the "
                "parent resource pool is insufficient",
     .layer = Layer::hypervisor,
     .brief = "ESXi cannot start the vGPU",
     .cause = "ESXi has no GPU that can take this vGPU profile.",
     .next = "Run `nvidia-smi` on the host, set its graphics type to Shared Direct, and check which profiles "
             "the GPU already runs.",
     .source = "ESXi"},
    {.id = "xen-assign",
     .pattern = "libxl*PCI device*is not assignable|xc_assign_device failed",
     .layer = Layer::hypervisor,
     .brief = "Xen cannot assign the device",
     .cause = "Xen cannot give the device to the guest.",
     .next = "Run `xl pci-assignable-add ADDRESS`, and check in `xl dmesg` that the IOMMU is on.",
     .source = "Xen"},
};

} // namespace

Messages runtime_messages() {
  return k_runtime_rows;
}

} // namespace gpuvet::messages
