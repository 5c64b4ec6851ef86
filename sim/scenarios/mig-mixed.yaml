# Three boards whose MIG grids have 4, 8 and 12 units, all with MIG off.
hostname: mig-mixed
devices: [a30, h100, rtx-pro-6000, bmc-vga, ethernet, nvme]
overrides:
  a30: {gpu: {nvlinks: 0}}
  h100: {gpu: {nvlinks: 0, fabric: null}}
