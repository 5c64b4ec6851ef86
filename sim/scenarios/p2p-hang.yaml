# Peer access is advertised everywhere, but no transfer from the third GPU to the second ever ends.
extends: pcie-8gpu
cuda:
  peers: [{from: "0000:05:00.0", to: "0000:04:00.0", fault: hang}]
