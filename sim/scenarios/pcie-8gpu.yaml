# A healthy two-socket server without NVLink: on each socket, a switch with four L40S cards, a NIC and a drive.
hostname: pcie-8gpu
dmi: {product_name: PCIe 8-GPU}
roots:
  - bus: "0000:00"
    numa: 0
    devices:
      - model: switch
        devices:
          - {model: l40s, slot: "1"}
          - {model: l40s, slot: "2"}
          - {model: l40s, slot: "3"}
          - {model: l40s, slot: "4"}
          - {model: connectx-7, slot: "5", serial: 0x0200005117000001}
          - nvme
      - bmc-vga
      - ethernet
  - bus: "0000:80"
    numa: 1
    devices:
      - model: switch
        devices:
          - {model: l40s, slot: "6"}
          - {model: l40s, slot: "7"}
          - {model: l40s, slot: "8"}
          - {model: l40s, slot: "9"}
          - {model: connectx-7, slot: "10", serial: 0x0200005117000002}
          - nvme
