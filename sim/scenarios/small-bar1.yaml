# Resizable BAR is off in the firmware, so each card shows 256 MiB of its memory.
extends: pcie-8gpu
overrides:
  l40s: {bars: {1: 256M}}
