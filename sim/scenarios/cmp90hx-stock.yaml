# The five mining cards as they come: no registry key, and so no P2P.
extends: cmp90hx
nvidia: {params: {EnableResizableBar: 0}, registry: ""}
# This figure is made up. It stands for the slow peer traffic between two older sockets.
cuda:
  speeds: {socket: 1.0}
