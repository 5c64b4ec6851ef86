// modprobe, DKMS and NVIDIA's installer.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_install_rows[] = {
    {.id = "modprobe-not-found",
     .pattern = "Module nvidia*not found|Module amdgpu not found",
     .unless = "peermem|nvidia_fs|nvidia-fs",
     .layer = Layer::driver,
     .brief = "no module for this kernel",
     .cause = "The GPU's module is not installed for the running kernel, as after a kernel upgrade for which "
              "it was not built.",
     .next = "Compare `dkms status` with `uname -r`. Install that kernel's headers and run `sudo dkms "
             "autoinstall`, or install its prebuilt module package.",
     .source = "kmod tools/modprobe.c, tools/modinfo.c",
     .follows = "dkms-build dkms-headers",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .explains = "driver-error driver-unbound"},
    {.id = "modprobe-key",
     .pattern = "could not insert*Key was rejected by service|could not insert*Required key not "
                "available|Key was rejected by service*nvidia*|nvidia*Key was rejected by service|The kernel "
                "module failed to load*Secure boot",
     .layer = Layer::kernel,
     .brief = "Secure Boot refused the module",
     .cause = "Secure Boot refused the module, because no enrolled key has signed it.",
     .next = "Enrol the key with `sudo mokutil --import` (DKMS keeps it in /var/lib/dkms/mok.pub or "
             "/var/lib/shim-signed/mok) and confirm it at the next boot, or install the distribution's "
             "signed modules.",
     .source = "kmod tools/modprobe.c",
     .follows = "module-rejected module-untrusted-key",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .explains = "driver-error driver-unbound"},
    {.id = "modprobe-denied",
     .pattern =
         "could not insert*nvidia*Operation not permitted|could not insert*amdgpu*Operation not permitted",
     .layer = Layer::kernel,
     .brief = "module loading not permitted",
     .cause = "The kernel did not permit loading the module, for want of root or because of lockdown.",
     .next = "Use sudo on the host. If `mokutil --sb-state` says enabled, sign the module; also check that "
             "it is not in module_blacklist=.",
     .source = "kmod tools/modprobe.c",
     .follows = "module-rejected module-blacklisted",
     .explains = "driver-error driver-unbound"},
    {.id = "modprobe-format",
     .pattern = "could not insert*Exec format error|could not insert*Invalid module format|nvidia*Invalid "
                "module format",
     .layer = Layer::driver,
     .brief = "module built for another kernel",
     .cause = "The module was built for another kernel, or with other headers or another compiler.",
     .next = "Compare `modinfo -F vermagic nvidia` with `uname -r`. Reinstall the kernel's headers, and "
             "rebuild the module with DKMS.",
     .source = "kmod tools/modprobe.c",
     .follows = "module-other-kernel module-relocation",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .explains = "driver-error driver-unbound"},
    {.id = "modprobe-no-device",
     .pattern = "could not insert*nvidia*No such device|nvidia.ko*No such device",
     .layer = Layer::driver,
     .brief = "module found no usable GPU",
     .cause = "The module loaded, and found no GPU that it could take.",
     .next = "`sudo dmesg | grep NVRM` says why: nouveau or vfio-pci holds the GPU, this branch does not "
             "support it, or a BAR is unassigned.",
     .source = "kmod tools/modprobe.c",
     .follows = "driver-unbound bar-unassigned gpu-lost no-gpu driver-error nvrm-bound-nouveau "
                "nvrm-bound-vfio nvrm-bound-other nvrm-no-gpu nvrm-legacy nvrm-unsupported nvrm-bar-invalid",
     .cases = {{{When::on_vfio, Weight::fail, "The module found no free GPU, because vfio-pci holds it.",
                 "To use it on the host, remove its ids from vfio-pci's options and rebuild the initramfs."},
                {When::on_nouveau, Weight::fail, "The module found no free GPU, because nouveau holds it.",
                 "Blacklist nouveau, rebuild the initramfs and reboot."},
                {When::driver_answers, Weight::warn}}}},
    {.id = "modprobe-symbol",
     .pattern = "could not insert*Unknown symbol in module|nvidia*Unknown symbol in module",
     .layer = Layer::driver,
     .brief = "module needs a missing symbol",
     .cause =
         "The module needs a symbol that no loaded module offers, so it was built against other versions.",
     .next = "`sudo dmesg | grep 'Unknown symbol'` names it. Rebuild the driver for this kernel, and remove "
             "any older copy.",
     .source = "kmod tools/modprobe.c",
     .follows = "module-symbol module-uvm-symbol module-display-symbol module-rdma-symbol"},
    {.id = "modprobe-peermem",
     .pattern = "could not insert*peermem*Invalid argument|could not insert*peermem*Unknown symbol in "
                "module|could not insert*nv_peer_mem|could not insert*nv_peer_mem*Unknown symbol in "
                "module|Module nvidia*peermem not found",
     .layer = Layer::driver,
     .brief = "nvidia-peermem does not load",
     .cause = "nvidia-peermem does not load, because the RDMA stack that it was built against is not "
              "MLNX_OFED's or DOCA's present one.",
     .next = "Install OFED first, and then rebuild NVIDIA's driver. With the kernel's own RDMA stack, use "
             "dma-buf instead, which needs the open modules and no peermem.",
     .source = "kmod tools/modprobe.c, nvidia-peermem.c",
     .follows = "peermem-symbols peermem-register"},
    {.id = "modprobe-in-use",
     .pattern =
         "Module nvidia*is in use|Module amdgpu is in use|appears to already be loaded in your "
         "kernel|appears to be already loaded in your kernel|Could not unload NVIDIA driver kernel "
         "modules|Could not stop NVIDIA persistence daemon|Could not stop NVIDIA fabric manager daemon",
     .layer = Layer::driver,
     .brief = "module is still in use",
     .cause = "The GPU's module cannot be unloaded while it is in use.",
     .next = "Stop whatever `sudo fuser -v /dev/nvidia*` lists, and the display manager. Then unload "
             "nvidia_drm, nvidia_modeset and nvidia_uvm before nvidia, or reboot.",
     .source = "kmod tools/rmmod.c, gpu-driver-container"},
    {.id = "modprobe-off",
     .pattern = "could not find module by name='off'|could not insert 'off'",
     .layer = Layer::driver,
     .brief = "module is switched off",
     .cause = "A file in modprobe.d turns the module off with an alias, as prime-select does.",
     .next = "Find it with `grep -r 'nvidia.*off' /etc/modprobe.d /lib/modprobe.d`, remove it, and rebuild "
             "the initramfs.",
     .source = "kmod libkmod-module.c",
     .explains = "driver-error driver-unbound"},
    {.id = "dkms-headers",
     .pattern = "Your kernel headers for kernel*cannot be found|Unable to find the kernel source tree|kernel "
                "headers for this kernel do*not seem to be installed|kernel source for this kernel does not "
                "seem to be installed|The kernel header file*does not exist|Unable to find a match: "
                "kernel-*|Unable to locate package linux-headers*",
     .layer = Layer::kernel,
     .brief = "kernel headers are missing",
     .cause = "The module cannot be built, because the kernel's headers are not installed.",
     .next =
         "Install linux-headers-$(uname -r) or kernel-devel-$(uname -r), and run `sudo dkms autoinstall`.",
     .source = "dkms dkms.in, nvidia-installer kernel.c",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .explains = "driver-error driver-unbound"},
    {.id = "dkms-build",
     .pattern =
         "Bad return status for module build on kernel|An error occurred while performing the step: "
         "\"Building kernel modules|The nvidia kernel module was not created|Failed to build the nvidia*",
     .layer = Layer::driver,
     .brief = "module did not compile",
     .cause = "The module did not compile, most often because the kernel is newer than the driver supports.",
     .next = "The first error in /var/lib/dkms/*/*/build/make.log or /var/log/nvidia-installer.log tells. "
             "Install a newer driver, or the compiler that built the kernel.",
     .source = "dkms dkms.in, nvidia-installer kernel.c",
     .follows = "dkms-headers build-compiler build-gpl build-realtime",
     .cases = {{{When::driver_answers, Weight::warn}}},
     .explains = "driver-error driver-unbound"},
    {.id = "dkms-differs",
     .pattern = "Diff between built and installed module|Differences between built and installed modules",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "installed module is not DKMS's",
     .cause = "The installed module is not the one that DKMS built, so two installations overlap.",
     .next =
         "`modinfo -n nvidia` shows which is used. Remove the other, and run `sudo dkms install --force`.",
     .source = "dkms dkms.in"},
    {.id = "dkms-broken",
     .pattern = "Could not locate dkms.conf file|Could not find module source directory|Missing the module "
                "source directory",
     .layer = Layer::driver,
     .brief = "DKMS tree is stale",
     .cause = "DKMS still lists a driver whose sources are gone, which stops its other builds.",
     .next = "Remove that version's folder from /var/lib/dkms, and run `sudo dkms autoinstall`.",
     .source = "dkms dkms.in"},
    {.id = "dkms-failed",
     .pattern = "One or more modules failed to install during autoinstall|dkms autoinstall*failed "
                "for|installed nvidia-dkms*script subprocess returned error|error processing package "
                "nvidia*|Building DKMS module: nvidia*FAILED",
     .layer = Layer::driver,
     .brief = "driver package did not install",
     .cause = "The driver's package did not install.",
     .next = "Paste the earlier lines, or /var/lib/dkms/nvidia/*/build/make.log.",
     .source = "dkms dkms.in, dpkg",
     .is_wrapper = true},
    {.id = "build-compiler",
     .pattern = "unrecognized command-line option*-ftrivial-auto-var-init*|unrecognized command-line "
                "option*-fmin-function-alignment*|Compiler version check failed|The CC version check "
                "failed|gcc-version-check failed",
     .layer = Layer::kernel,
     .brief = "compiler differs from the kernel's",
     .cause = "The module is compiled with an older compiler than the kernel was.",
     .next = "Install the one that `cat /proc/version` names, and point CC or /usr/bin/cc at it.",
     .source = "linux Makefile, nvidia conftest.sh"},
    {.id = "build-source-error",
     .pattern = "/var/lib/dkms/nvidia*.c:*: error:|/var/lib/dkms/nvidia*.h:*: error:|/var/lib/dkms/amdgpu*: "
                "error:|/kernel/nvidia*: error:|/kernel-open/nvidia*: error:",
     .layer = Layer::driver,
     .brief = "driver too old for kernel",
     .cause = "The driver's source does not compile against this kernel, which is most likely newer than it "
              "supports.",
     .next = "Install a newer driver, or boot the previous kernel.",
     .source = "gcc",
     .follows = "build-compiler"},
    {.id = "build-compiler-notice",
     .pattern = "the compiler differs from the one used to build the kernel",
     .layer = Layer::kernel,
     .weight = Weight::note,
     .brief = "compiler differs from the kernel's",
     .cause = "The module is built with another compiler than the kernel was, which matters only if the "
              "build fails.",
     .next = "If it fails, install the gcc that the next line names, and make `cc` point to it.",
     .source = "linux Makefile"},
    {.id = "build-gpl",
     .pattern = "GPL-incompatible module nvidia*uses GPL-only symbol",
     .layer = Layer::driver,
     .brief = "closed module uses GPL symbol",
     .cause = "This kernel keeps a symbol from NVIDIA's closed module.",
     .next = "Install a newer driver or the open modules, or boot the previous kernel.",
     .source = "linux scripts/mod/modpost.c"},
    {.id = "build-realtime",
     .pattern = "The kernel you are installing for is a PREEMPT_RT kernel|Failed PREEMPT_RT sanity check",
     .layer = Layer::kernel,
     .brief = "real-time kernel not supported",
     .cause = "This driver refuses to build for a real-time kernel.",
     .next = "Boot a standard kernel, or build with IGNORE_PREEMPT_RT_PRESENCE=1 at your own risk.",
     .source = "nvidia conftest.sh"},
    {.id = "installer-nouveau",
     .pattern = "The Nouveau kernel driver is currently in use",
     .layer = Layer::driver,
     .brief = "nouveau holds the GPU",
     .cause = "nouveau holds the GPU, so NVIDIA's driver cannot be installed.",
     .next = "Put `blacklist nouveau` in /etc/modprobe.d, rebuild the initramfs and reboot.",
     .source = "nvidia-installer misc.c"},
    {.id = "installer-x",
     .pattern = "You appear to be running an X server",
     .layer = Layer::driver,
     .brief = "X server is running",
     .cause = "NVIDIA's installer does not run beside an X server.",
     .next = "Run `sudo systemctl isolate multi-user.target` first.",
     .source = "nvidia-installer misc.c"},
    {.id = "installer-tools",
     .pattern = "Unable to find the development tool|You do not appear to have libc header files installed",
     .layer = Layer::kernel,
     .brief = "build tools are missing",
     .cause = "The tools that build the module are not installed.",
     .next = "Install gcc, make and the C library's headers.",
     .source = "nvidia-installer misc.c"},
    {.id = "installer-gpu",
     .pattern = "You do not appear to have an NVIDIA GPU supported by|will ignore this GPU|kernel modules "
                "are incompatible with*GPU*",
     .layer = Layer::driver,
     .brief = "driver does not support GPU",
     .cause = "This driver branch or kind of module does not support the GPU, or no GPU is visible.",
     .next = "Check `lspci -nn -d 10de:`. Maxwell, Pascal and Volta need the closed modules of branch 580 or "
             "older, and Blackwell needs the open ones.",
     .source = "nvidia-installer misc.c"},
    {.id = "installer-packaged",
     .pattern = "installed via an alternate method|alternate driver installation|installation was canceled "
                "due to the availability or presence of an alternate",
     .layer = Layer::driver,
     .brief = "driver already installed by packages",
     .cause = "The distribution's packages already provide a driver, and two installations break each other.",
     .next = "Keep to the packages, or remove them all first.",
     .source = "nvidia-installer misc.c"},
    {.id = "installer-load",
     .pattern = "Unable to load the kernel module*nvidia*|Unable to load the 'nvidia-drm' kernel "
                "module|Failed to initialize the NVIDIA kernel module",
     .layer = Layer::driver,
     .brief = "built module does not load",
     .cause = "NVIDIA's module does not load.",
     .next = "Paste `sudo dmesg | tail -30`, which has the kernel's reason.",
     .source = "nvidia-installer kernel.c",
     .is_wrapper = true},
    {.id = "installer-failed",
     .pattern = "Installation has failed*nvidia-installer.log|Install of driver component failed",
     .layer = Layer::driver,
     .brief = "NVIDIA's installer failed",
     .cause = "NVIDIA's installer failed.",
     .next = "Paste /var/log/nvidia-installer.log.",
     .source = "nvidia-installer install-from-cwd.c",
     .is_wrapper = true},
    {.id = "lspci-notice",
     .pattern = "Unable to load libkmod resources|pcilib: sysfs_read_vpd|pcilib: Error reading|<access "
                "denied>|read kernel buffer failed",
     .layer = Layer::kernel,
     .weight = Weight::silent,
     .source = "pciutils ls-kernel.c, lib/sysfs.c"},
};

} // namespace

Messages install_messages() {
  return k_install_rows;
}

} // namespace gpuvet::messages
