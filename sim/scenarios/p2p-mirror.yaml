# Peer accesses land in the wrong memory. The writer reads its own data back, so a round trip looks perfect.
extends: pcie-8gpu
cuda:
  peers: [{fault: mirror}]
