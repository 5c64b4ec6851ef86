# Forces P2P between CMP cards by hand. UNTRIED ON HARDWARE.
#
# Prefer `sudo gpuvet apply --fix p2p-unavailable`, which writes the keys to disk only once the data has arrived.
# This file writes them at once, so they survive a crash.
#
#   gpuvet plan -f geforce-p2p.yaml
#   sudo gpuvet apply -f geforce-p2p.yaml --confirm-within 10m
#   sudo gpuvet p2p        # with ForceP2P the driver always says OK, so only this shows that data arrives
#   sudo gpuvet confirm    # or: sudo gpuvet rollback
#
# Some recipes also set PeerMappingOverride and RMDisableFeatureDisablement. Neither is a P2P switch, both
# lift a safeguard, and they are left out on purpose.
version: 1
nvidia:
  options:
    NVreg_EnableResizableBar: 1
  registry:
    ForceP2P: 0x11            # reads and writes on, atomics off
    RMForceP2PType: mailbox   # encoded for the installed driver; needs no large BAR1
iommu:
  - {device: "10de:220d", domain: identity}   # CMP 90HX; `gpuvet topo` shows your cards' id
