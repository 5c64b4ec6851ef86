# What Linux leaves when an IOMMU is on: every switch port sends peer traffic up to the CPU.
extends: pcie-8gpu
overrides:
  switch-port: {acs: 0x001d}
