# Forces P2P between GeForce or CMP cards.
#
# UNTRIED ON HARDWARE. The published recipes for these cards use a patched kernel module, and it is not
# established that NVIDIA's own moves any data with these keys. gpuvet patches no driver.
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
