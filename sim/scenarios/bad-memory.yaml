# One cell of the second GPU's memory is bad. It lies far past the buffers of the short tests.
extends: pcie-8gpu
cuda:
  gpus: {"0000:04:00.0": {bad_cell: 20G}}
