#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_soak_topics[] = {
    {"soak-memory", "A GPU's memory loses data",
     "The soak wrote a pattern to all free memory and read something else back. ECC did not correct it, or "
     "the "
     "GPU has no ECC.",
     "One wrong bit fails, and ends the soak. The offset counts within the memory that the soak took, and is "
     "no "
     "physical address.",
     "Take the GPU out of service and undo any overclock. If it fails again, have it replaced."},
    {"soak-data", "A link damages data under a long load",
     "A transfer to the host or to a peer was right in the short test, and wrong later.",
     "Every transfer is checked by the GPU that owns the destination. One wrong bit fails, and ends the "
     "soak.",
     "Reseat the card, its riser and any NVLink bridge, or lower the slot's speed."},
    {"soak-errors", "A GPU counted errors during a soak",
     "The GPU's own counters of memory errors or NVLink errors rose, whether or not the data was right.",
     "An uncorrectable memory error, a newly remapped row or a failed retraining fails, and ends the soak. A "
     "retraining, 100 link errors or 10 corrected memory errors warn; fewer are a note.",
     "Reset the GPU and soak it again. If the errors come back, have it serviced."},
    {"soak-heat", "A GPU overheats or is throttled during a soak",
     "Heat builds up over minutes, so a GPU can pass a short test and still slow every long job.",
     "NVML is asked twice a second while the memory is under load, and a slowdown counts when it is seen "
     "twice. "
     "A thermal slowdown in hardware or the power brake fails, and ends the soak. Any other slowdown warns, "
     "as "
     "does a temperature above the operating limit. The ordinary power cap does not count.",
     "Check the cooling, the power supplies and the power cables."},
    {"soak-unwatched", "A soak could not watch a GPU",
     "NVML did not list the GPU, so its heat and its error counts are unknown.",
     "It leaves the gate undecided. A reading that the GPU does not support is no alarm.",
     "Make `nvidia-smi` work, and soak again."},
    {"soak-unfinished", "A soak did not run to its end",
     "It was interrupted, a fault ended it, or the short tests before it failed.",
     "Only a soak that loaded every device for the whole time can pass. What it found until then is judged.",
     "Mend any fault, and run it again."},
};

} // namespace

std::span<const Topic> soak_topics() {
  return k_soak_topics;
}

} // namespace gpuvet
