# Four VFs of a NIC and one whole GPU, ready for guests. The rest of the GPU's IOMMU group follows it.
version: 1
sriov:
  - {device: mlx5_0, vfs: 4, autoprobe: false, vf_driver: vfio-pci}
drivers:
  - {device: gpu7, driver: vfio-pci}
