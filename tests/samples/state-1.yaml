version: 1
iommu:
  - {device: gpu0, domain: identity}
  - {device: gpu1, domain: identity}
acs:
  - {between: [gpu0, gpu1], redirect: false}
sriov:
  - {device: "0000:04:00.0", vfs: 2, autoprobe: false, vf_driver: vfio-pci}
drivers:
  - {device: gpu1, driver: vfio-pci}
bars:
  - {device: gpu2, size: 1G}
links:
  - {device: gpu0, generation: 3}
nvidia:
  options: {NVreg_EnableResizableBar: 1}
  registry: {ForceP2P: 0x11, RMForceP2PType: mailbox}
