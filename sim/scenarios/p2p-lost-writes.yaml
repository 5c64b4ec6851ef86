# Every setting looks right and every call succeeds, but what one GPU writes to another never arrives.
extends: pcie-8gpu
cuda:
  peers: [{fault: lost-writes}]
