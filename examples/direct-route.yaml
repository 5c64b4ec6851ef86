# Lets two GPUs meet in their switch. Translation must stop first, or DMA can be misdelivered.
# Apply it with --accept isolation-loss.
version: 1
iommu:
  - {device: gpu0, domain: identity}
  - {device: gpu1, domain: identity}
acs:
  - {between: [gpu0, gpu1], redirect: false}
