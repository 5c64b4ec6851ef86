# The third GPU's cooling cannot keep up with a long load.
extends: pcie-8gpu
cuda:
  gpus: {"0000:05:00.0": {heating: 0.5}}
