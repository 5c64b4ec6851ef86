#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_profile_topics[] = {
    {"device-missing", "A device of the profile is missing",
     "A GPU, NIC, drive or NVSwitch that the profile lists is not on the bus.",
     "Devices are matched by identity where the profile is pinned, then by slot and tree position, and by "
     "address last, so the devices that were renumbered are not blamed.",
     "If a firmware setting was just changed, undo it. Otherwise reseat the device."},
    {"device-moved", "A device has another address or place",
     "The device is there, but in another slot, or its bus was renumbered. Whatever names it by address now "
     "names something else.",
     "It is a warning, and a failure when the profile is pinned.",
     "Update VM definitions, udev rules and boot parameters, and capture the profile again."},
    {"device-unexpected", "A device is not in the profile",
     "The node has a GPU, NIC, drive or NVSwitch that the profile does not list.",
     "It fails for a GPU or under a pinned profile, and is otherwise a warning. A kind of device that the "
     "profile does not list at all is not checked.",
     "Remove the device, or add it to the profile."},
    {"profile-mismatch", "The node differs from its profile",
     "A BAR size, a link, ACS, the IOMMU mode, a driver, a VBIOS, a count or a required P2P pair is not as "
     "in the profile.",
     "Only what the profile states is compared. Link speed means the top speed of the path, so an idle link "
     "is no difference.",
     "`gpuvet diff` against a good node's bundle shows what else differs. If the change is meant, edit the "
     "profile."},
    {"profile-stale", "The profile needs a review",
     "It is past its review date, or was made on another firmware, kernel or driver, where a good node may "
     "look different.",
     "It is a warning, and the other expectations still apply.",
     "Verify one node on the new versions, and capture the profile again."},
    {"waiver-expired", "A waiver has expired", "The finding that it covered counts again.",
     "A waiver holds through its `expires` date, in UTC.",
     "Fix the cause and remove the waiver, or renew it."},
};

} // namespace

std::span<const Topic> profile_topics() {
  return k_profile_topics;
}

} // namespace gpuvet
