# A healthy HGX board: eight A100s on six NVSwitches, each pair behind a switch with a NIC and a drive.
cpu: amd
hostname: hgx-a100
dmi: {product_name: HGX A100 8-GPU}
roots:
  - {bus: "0000:00", numa: 0, devices: &tray [{model: switch, devices: [a100, a100, connectx-7, nvme]}]}
  - {bus: "0000:20", numa: 0, devices: [bmc-vga, ethernet, nvme]}
  - {bus: "0000:40", numa: 0, devices: *tray}
  - {bus: "0000:80", numa: 1, devices: *tray}
  - {bus: "0000:a0", numa: 1, devices: [{model: switch, devices: [{model: nvswitch, count: 6}]}]}
  - {bus: "0000:c0", numa: 1, devices: *tray}
overrides:
  amd-root-port: {link: {max_speed: 4}}
  switch: {id: "1000:c010", link: {max_speed: 4}}
  switch-port: {id: "1000:c010", link: {max_speed: 4}}
