#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_runtime_topics[] = {
    {"active-declined", "The test was not agreed to",
     "Peer traffic can hang the GPUs or the machine under a translating IOMMU, with P2P forced, or after a "
     "GPU was lost.",
     "gpuvet asks first in those cases, and when it cannot tell whether a GPU is in use. Without a terminal "
     "the answer is no.",
     "Mend the cause, or pass `--yes` when the machine can afford a reboot."},
    {"active-skipped", "Something was not tested",
     "A device or a test did not apply: a MIG device has no peers, and an all-reduce needs two whole GPUs.",
     "It is a note. It is undecided when nothing at all was tested, when CUDA_VISIBLE_DEVICES hides a device "
     "that --only does not leave out, and when the results of --runtime lack a GPU or a pair.",
     "Test the whole machine, or name the GPUs with --only."},
    {"gpu-busy", "A GPU is in use",
     "A test would disturb the work, and the work would spoil the figures. The idle GPUs are tested all the "
     "same.",
     "A GPU or MIG device is busy when it has a compute process, or when over a quarter of its memory and "
     "over 1 GiB is in use. `--yes` does not override it.",
     "Test when the work has ended, or choose the idle GPUs with `--only`."},
    {"gpu-memory", "Too little memory is free for the test",
     "A context, the test's buffers or their pinned host memory could not be allocated.",
     "The buffers are halved until they fit, down to 1 MiB.", "End whatever holds the memory."},
    {"cuda-missing", "libcuda.so.1 is missing",
     "The library comes with the driver, not with the toolkit, and every CUDA program needs it.",
     "The dynamic loader's own search decides.",
     "Install the driver's compute libraries. A container needs `compute` in NVIDIA_DRIVER_CAPABILITIES."},
    {"cuda-stub", "libcuda.so.1 is a stub",
     "The toolkit has a stub for linking, and it was found before the driver's library.",
     "cuInit returns error 34.", "Take the `stubs` folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."},
    {"cuda-error", "A CUDA call failed",
     "CUDA could not start, or could not run a plain kernel or copy. The finding names the call and its "
     "error.",
     "A missing or disabled PTX compiler leaves the gate undecided, since programs that ship machine code "
     "may still work.",
     "Error 802 means that Fabric Manager is not ready, and 803 that the library and the module differ. "
     "Otherwise look for an Xid."},
    {"cuda-hang", "The driver hung",
     "A call that involves no P2P did not return. Nothing more is tested after that.",
     "Each step has the `--deadline`. Starting CUDA and creating a context get three times as long.",
     "Reset the GPUs or reboot, and look for an Xid."},
    {"cuda-device-count", "CUDA offers fewer devices than it should",
     "Programs cannot use a GPU that nvidia-smi shows, or the machine has another number of devices than its "
     "profile.",
     "CUDA's list is compared with NVML's, unless CUDA_VISIBLE_DEVICES is set. Each MIG device counts as "
     "one.",
     "Look for an Xid, at the MIG layout, and at a container's device files."},
    {"cuda-kernel", "A GPU computed wrong data",
     "A kernel wrote a pattern to the GPU's own memory, and something else was read back.",
     "The GPU checks the whole buffer, and the processor its start. This is no memory test: it covers one "
     "buffer.",
     "Take the GPU out of service, undo any overclock, and read its ECC counts."},
    {"cuda-isolation", "A device is not isolated",
     "A process limited by CUDA_VISIBLE_DEVICES saw a neighbour, or a MIG device allocated more than its "
     "share.",
     "Each device is tried from a process of its own. The variable prevents accidents; it is no security "
     "boundary.",
     "Look for a library that stands in for libcuda.so.1, or an MPS daemon."},
    {"host-data", "Transfers are damaged with no P2P involved",
     "Data that went between a GPU and host memory arrived wrong, so the link or the memory is at fault, not "
     "P2P routing.",
     "Copies to and from the host are checked, and so are staged copies between GPUs.",
     "Reseat the card, replace its riser, or lower the slot's speed."},
    {"host-slow", "Host transfers are slow",
     "Copies between a GPU and pinned host memory fall far short of the link.",
     "It warns when the faster direction is below half the ceiling, and neither a slow link nor throttling "
     "explains it. A guest is not judged.",
     "Look for other traffic on the switch, for empty memory channels, and for memory encryption."},
    {"p2p-data", "P2P does not deliver the data",
     "Every call succeeded, and the destination has the wrong bytes. Programs then hang, or print nonsense "
     "such as `!!!!`.",
     "Each buffer is filled and checked by the GPU that owns it, so a writer that reads its own data back "
     "does not pass. Copies, kernel writes and reads, advertised atomics and a flag between running kernels "
     "are tried in each direction.",
     "The finding names the likeliest cause on that route. Until it is mended, set NCCL_P2P_DISABLE=1 and "
     "leave GGML_CUDA_P2P unset."},
    {"p2p-hang", "A P2P transfer hung",
     "Peer access is advertised, and a transfer never ended. Nothing more is tested after that.",
     "The step that passed its `--deadline` is named, with its pair.",
     "Reset the GPUs or reboot. Then mend the cause that the finding names, or keep P2P off."},
    {"p2p-error", "A P2P call failed", "Peer access is advertised, but enabling or using it gave an error.",
     "A pair that cannot be mapped is not tested further, because its copies would quietly be staged.",
     "With a patched driver, check that BAR1 covers the GPU's memory."},
    {"p2p-unverified", "Nothing shows that P2P delivers",
     "The input has bandwidth figures, and no check of the data.",
     "p2pBandwidthLatencyTest never looks at what its copies deliver, and nor does nvbandwidth with -s. A "
     "broken route can show full speed.",
     "Run `gpuvet p2p`."},
    {"p2p-staged", "Copies go through host memory",
     "CUDA offers no peer access for these pairs, and stages their copies without saying so.",
     "It is a note: that is normal for GeForce cards and mixed models. The staged copy is checked, and never "
     "called P2P.",
     "List the pairs that must have P2P in a profile."},
    {"p2p-required", "A pair that must have P2P has none",
     "The profile lists the pair under `p2p`, and CUDA offers it no peer access.",
     "A required pair that was not tested leaves the gate undecided.",
     "`gpuvet route A B` shows the driver's reason."},
    {"p2p-route-hidden", "The route is not visible",
     "Without the PCI tree there is no ceiling to compare with, and no cause to name.",
     "It is a note, since the data is checked all the same.",
     "Mount the host's /sys in the container, or run gpuvet on the host."},
    {"p2p-slower-than-staged", "P2P is slower than copying through the host",
     "Programs that turn P2P on lose speed. A translating IOMMU is the usual cause.",
     "It warns below 90% of the staged rate and fails below 50%. Where only a socket crossing explains it, "
     "it stays a warning.",
     "Mend the cause that the finding names, or keep P2P off for those pairs."},
    {"p2p-near-slower", "Near GPUs are slower than far ones",
     "Pairs below one switch should be the fastest. When ACS redirects them, their traffic crosses the "
     "uplink twice.",
     "It warns below 80% of the median of the far pairs whose links are no better.",
     "See `gpuvet explain acs-redirect`."},
    {"p2p-cross-socket", "P2P between sockets is slower",
     "The link between processors carries less peer traffic than PCIe does.",
     "It is a note, below 80% of the median within a socket.", "Keep each job's GPUs on one socket."},
    {"p2p-below-ceiling", "P2P is far below its route's ceiling",
     "The ceiling is the narrowest link's rate, less the packet headers at the route's payload size. Over "
     "NVLink it is the number of links times the rate of one.",
     "It warns below half. A guest's PCIe routes have no such ceiling.",
     "Mend the cause that the finding names."},
    {"gpu-slow", "A GPU is slower than its peers",
     "It sends or receives more slowly, with every peer, than the other GPUs do over the same kind of route.",
     "It warns below 75% of their rate and fails below 50%. It needs three GPUs, and no profile.",
     "Power the machine off and on. If the GPU stays slow, reseat it, or have it replaced."},
    {"link-slow-under-load", "A link stays slow under load",
     "An idle GPU slows its link on purpose. This one did not come back up for a transfer.",
     "Every link above the GPU is read during host transfers, and the best reading counts. A port's target "
     "speed is respected.",
     "Reseat the card and its riser. If autonomous speed change is disabled, find what sets that bit."},
    {"gpu-throttled", "A GPU is throttled",
     "Heat or the power supply held its clocks down, which lowers every figure.",
     "NVML is asked during host transfers. Idleness and the ordinary power cap do not count.",
     "Check cooling, power cables and the supply."},
    {"errors-under-load", "The test provoked errors",
     "Replay counters, AER counters and the kernel log are compared before and after the test.",
     "An uncorrectable error, an Xid or an IOMMU fault fails. Ten corrected errors or replays warn; fewer "
     "are a note, as is a counter that cannot be read. A soak may count nine in each minute.",
     "Reseat the card and its riser, or lower the slot's speed."},
    {"nccl-missing", "NCCL is not installed",
     "gpuvet ships no libnccl.so.2. It looks on the loader's path, and then in the Python environments that "
     "only "
     "root or the caller can change.",
     "It leaves `gpuvet nccl` undecided. `check --active` only notes it.",
     "Name the library that your programs use, or their Python environment, with `--nccl-library`."},
    {"nccl-library", "The NCCL library cannot be used",
     "The library cannot be loaded, was built for a newer CUDA than the driver's, or has no code for these "
     "GPUs. "
     "That says nothing against the hardware.",
     "It leaves the gate undecided, since jobs may bring their own NCCL. In another program's output it "
     "fails.",
     "Install a build of NCCL that fits the driver and the GPUs, or name one with `--nccl-library`."},
    {"nccl-data", "NCCL gave wrong results", "A collective ended without an error, and its values are wrong.",
     "Every rank sends its own pattern and checks the whole sum, at sizes from 1 KiB up. In nccl-tests "
     "output, `#wrong` and the "
     "footer decide.",
     "If the run with P2P disabled is right, set NCCL_P2P_DISABLE=1 and run `gpuvet p2p`."},
    {"nccl-hang", "NCCL hung",
     "A collective never ended, which is how NCCL meets P2P writes that do not arrive.",
     "The control with P2P disabled runs first, so that it can show whether P2P is the cause.",
     "Reset the GPUs or reboot, then run `gpuvet p2p`."},
    {"nccl-error", "NCCL failed", "A call returned an error. NCCL's own warnings are the evidence.",
     "Pairs can pass while NCCL fails, because it also needs shared memory and, on NVSwitch machines, "
     "multicast.",
     "Enlarge /dev/shm in a container. After Fabric Manager was restarted, stop it, reset the GPUs and start "
     "it."},
    {"nccl-diagnostics", "NCCL's own diagnostics found a problem",
     "From 2.31, NCCL can test the pairs that it means to use. It reports a failure and carries on.",
     "It fails when a peer access did not pass. Any other line that is not `[OK]` warns, but for the notice "
     "that peer access was enabled for the test.",
     "Run `gpuvet p2p`."},
    {"nccl-p2p-unused", "NCCL did not use P2P",
     "The run went through host memory, so it neither proves nor blames P2P.",
     "NCCL's log decides; without it, a speed within 10% of the control's. It is a note, since NCCL avoids "
     "P2P across the processor by default.",
     "Compare with the run that forces P2P."},
    {"nccl-p2p-slower", "NCCL is slower with P2P", "The control, with P2P disabled, was faster.",
     "It needs a loss of over 10% at the same size. It warns for NCCL as it is set up, and is a note for "
     "forced P2P.",
     "Do not raise NCCL_P2P_LEVEL, and run `gpuvet p2p` for the cause."},
    {"nccl-unverified", "The NCCL run proves nothing",
     "nccl-tests ran without checking values, or with one rank.",
     "Its footer says OK in both cases, so that line alone does not pass.",
     "Run it with `-c 1` on two GPUs or more, or run `gpuvet nccl`."},
    {"runtime-saved", "Saved results stand in for the GPU tests",
     "`check --runtime` judged results from earlier in this boot, and sent no traffic now.",
     "It is a note. Results of another boot, driver or GPU are refused, and so are those of a route whose "
     "ACS or IOMMU setting has changed since.",
     "To test the GPUs as they are now, stop their work and run `gpuvet check --active`."},
    {"test-setting", "A setting for tests is in force",
     "Variables such as NCCL_P2P_DISABLE help to find a fault, and cost speed when they are forgotten.",
     "gpuvet's own environment, ~/.nccl.conf and /etc/nccl.conf are read. sudo drops most variables, and a "
     "service has its own.",
     "Remove it, unless a test shows that this machine needs it."},
    {"benchmark-incomplete", "The benchmark's output is incomplete",
     "The text was cut, or the benchmark hung.", "What is there is still judged.", "Paste all of it."},
};

} // namespace

std::span<const Topic> runtime_topics() {
  return k_runtime_topics;
}

} // namespace gpuvet
