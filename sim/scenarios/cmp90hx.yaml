# Five mining cards at Gen1 on two older sockets. P2P is forced and ACS is cleared, but the IOMMU translates.
hostname: cmp90hx
dmi: {product_name: Dual Xeon E5}
iommu: translated
payload: 128
roots:
  - {bus: "0000:00", numa: 0, devices: [{model: cmp90hx, count: 2}, nvme, ethernet, bmc-vga]}
  - {bus: "0000:80", numa: 1, devices: [{model: cmp90hx, count: 3}]}
overrides:
  host-bridge: {id: "8086:6f00"}
  root-port: {id: "8086:6f08", link: {max_speed: 3}, acs: 0x0011}
nvidia:
  version: "610.43.03"
  cuda: 13030
  params: {EnableResizableBar: 1}
  registry: ForceP2P=0x111;RMForceP2PType=1;RMPcieP2PType=0;RMForceStaticBar1=1;PeerMappingOverride=1
# Modelled on one owner's report: 0.25 GB/s translated. The links give the rest: 1.6 staged, 3.35 direct.
cuda:
  speeds: {translated: 0.25}
