# The server that nvml_client.cpp expects.
roots:
  - devices:
      - model: switch
        devices:
          - {model: h100, gpu: {uuid: GPU-first, nvlinks_down: [1]}}
          - h100
      - nvswitch
  - {numa: 1, devices: [rtx4090, {model: rtx4090, lost: true}]}
