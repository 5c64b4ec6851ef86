#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_profile_topics[] = {
    {"device-missing", "A device is missing",
     "A GPU, NIC, drive or NVSwitch that the profile lists, or that was there before a firmware change, is "
     "not on the bus. A new layout of buses can leave a card out, and a BIOS update can reset a slot's "
     "bifurcation.",
     "Devices are matched by identity where the profile is pinned, then by slot and tree position, and by "
     "address last, so the devices that were renumbered are not blamed. After a firmware change it stops "
     "`confirm`, and cannot be accepted.",
     "If a firmware setting was just changed, undo it, as `gpuvet rollback` says; if the device was meant to "
     "go, `gpuvet rollback ID --abandon` closes that change. Otherwise reseat the device."},
    {"device-moved", "A device has another address or place",
     "The device is there, but in another slot, or its bus was renumbered. Whatever names it by address now "
     "names something else.",
     "It is a warning, and a failure when the profile is pinned. After a firmware change it is a judgement "
     "of `confirm`.",
     "Update VM definitions, udev rules and boot parameters, and capture the profile again. After a firmware "
     "change, then pass `--accept device-moved`, or roll back."},
    {"device-unexpected", "A device is not in the profile",
     "The node has a GPU, NIC, drive or NVSwitch that the profile does not list.",
     "It fails for a GPU or under a pinned profile, and is otherwise a warning. A kind of device that the "
     "profile does not list at all is not checked.",
     "Remove the device, or add it to the profile."},
    {"profile-mismatch", "The node differs from its profile",
     "A BAR size, a link, ACS, the IOMMU mode, a driver, a VBIOS, a drive's model, a count, GPUDirect RDMA "
     "or a required P2P pair is not as in the profile; or a GPU's memory, a drive's link or an RDMA port is "
     "below its minimum.",
     "Only what the profile states is compared. A GPU's link speed means the top speed of its path, so an "
     "idle link is no difference. Memory may be 2% short, since drivers keep back different amounts.",
     "`gpuvet diff` against a good node's bundle shows what else differs. If the change is meant, edit the "
     "profile."},
    {"version-old", "A version is older than the profile allows",
     "The BIOS, the GPU driver or the kernel is older than `min_versions` says, or a NIC's firmware is older "
     "than its `min_firmware`.",
     "Numbers are compared as numbers, and a BIOS's date decides where its version does not. A newer version "
     "passes.",
     "Update the node."},
    {"version-unordered", "Two versions cannot be ordered",
     "The node's version and the profile's minimum follow different schemes, or the one with the higher "
     "number has the earlier date.",
     "gpuvet does not guess, so the gate is undecided.",
     "Look both up in the maker's release notes. Then update the node, or write its version into the "
     "profile."},
    {"nccl-required", "NCCL did not run, and the profile requires it",
     "The profile has `nccl: true`, and the GPU tests hold no checked all-reduce.",
     "It fails when the GPUs were ready and NCCL could not be used. It is undecided when the test was not "
     "tried.",
     "Install NCCL, or put the folder of libnccl.so.2 on LD_LIBRARY_PATH."},
    {"rate-below-floor", "A rate is below the profile's floor",
     "A copy between the host and a GPU, a copy between two GPUs, or NCCL's all-reduce is slower than "
     "`floors` allows.",
     "The best sample counts, since other traffic can only slow one. A floor whose rate was not measured, or "
     "only with too little data, leaves the gate undecided.",
     "`gpuvet p2p` shows every rate beside its route and ceiling."},
    {"rate-below-fleet", "A node is slower than most of its kind",
     "`fleet --profile` found a rate below 80% of the median of the nodes with the same model and GPUs.",
     "It is a warning, and needs three such nodes with measured rates.",
     "Run `gpuvet p2p` on the node, and `gpuvet diff` against a good node's bundle."},
    {"fewer-gpus", "A node has fewer GPUs than most of its model",
     "`fleet` found a node with only some of the GPUs that most nodes of its model have. A card that never "
     "appeared on the bus leaves no other trace.",
     "It is a warning. Such nodes count as another configuration when there are several, and more than one "
     "for "
     "every three full nodes. Virtual machines are not compared, and a profile that lists the GPUs decides "
     "instead.",
     "Run `gpuvet diff` against a good node's bundle, and reseat the card that is missing. If the node was "
     "built so, give `fleet` each configuration by itself."},
    {"profile-untested", "What the profile asks for was not tested",
     "Floors and NCCL are tested only with `--active`, and the `application` section only with `--url`.",
     "The result is undecided when the profile holds nothing else, and in `fleet` when other nodes had the "
     "test. Otherwise the report only says what was left out.",
     "Check the node again with the option that the finding names."},
    {"profile-stale", "The profile needs a review",
     "It is past its review date, or was made on another firmware, kernel or driver, where a good node may "
     "look different.",
     "It is a warning, and the other expectations still apply.",
     "Update a node that is older. For newer versions, verify one node and capture the profile again."},
    {"waiver-expired", "A waiver has expired", "The finding that it covered counts again.",
     "A waiver holds through its `expires` date, in UTC.",
     "Fix the cause and remove the waiver, or renew it."},
};

} // namespace

std::span<const Topic> profile_topics() {
  return k_profile_topics;
}

} // namespace gpuvet
