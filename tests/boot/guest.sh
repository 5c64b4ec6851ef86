#!/usr/bin/env bash
# The guest's side of test_boot.py, which appends the name of one of the last functions. It runs at every boot.

accept=(--yes --accept 'virtual-machine,isolation-loss,no-recovery-console' --format json)

want() { printf '%s\n' 'version: 1' "$@" >/root/state.yaml; }
apply() { gpuvet apply -f /root/state.yaml "${accept[@]}" "$@"; }
confirm() { gpuvet confirm --format json "$@"; }
rollback() { gpuvet rollback "${accept[@]}" "$@"; }
again() { : >/lab/reboot; }

# /usr/local is a file system of its own.
install_gpuvet() {
  cp /lab/out/gpuvet /usr/local/bin/
  cp -n /lab/out/lib/* /usr/lib/x86_64-linux-gnu/
}

# The machine, read without gpuvet.
state() {
  local device
  sed 's/^/cmdline /' /proc/cmdline
  lspci -D -vv -d 1b36:000c 2>/dev/null | awk '/^0000/ { port = $1 } /ACSCtl/ { print port, $4, $5 }'
  lspci -D -k 2>/dev/null | awk '/^0000/ { device = $1 } /driver in use/ { print device, "driver", $NF }'
  for device in /sys/bus/pci/devices/*; do
    [[ ! -e $device/iommu_group ]] || echo "${device##*/} domain $(<"$device/iommu_group/type")"
  done
}

files() {
  find /etc /boot /usr/libexec -type f ! -name 'initrd.img*' ! -name linux ! -name 'vmlinuz*' ! -name '*.mod' \
    ! -name random-seed ! -name NvVars -exec md5sum {} + | sort -k 2
  find /etc -type l | sort
}

units() { systemctl show --value -p ActiveState gpuvet-early.service gpuvet-restore.service; }

round_trip() { # COMMAND...
  case $LAB_BOOT in
  1)
    install_gpuvet
    "$@" # The disk's first menu was not made by the host's own tool.
    step first-state state
    step first-files files
    want 'iommu: [{device: "1b36:0005", domain: identity}]' 'acs: [{between: ["03:00.0", "81:00.0"], redirect: false}]'
    step apply apply --at-boot --activate
    again
    ;;
  2)
    step confirm confirm
    step state state
    step repeat apply --at-boot --activate
    step rollback rollback
    again
    ;;
  3)
    step undone confirm
    step last-state state
    step last-files files
    ;;
  esac
}

grub() { round_trip update-grub; }

systemd_boot() {
  local activate=(kernel-install add "$(uname -r)" /boot/vmlinuz-*)
  mount /boot/efi
  round_trip "${activate[@]}"
  case $LAB_BOOT in
  3) sed -i 's/$/ intel_iommu=off/' /etc/kernel/cmdline && "${activate[@]}" && again ;;
  4)
    step off-state state
    want 'iommu: [{device: "03:00.0", domain: identity}]'
    step on-apply apply --at-boot --activate
    again
    ;;
  5) step on-confirm confirm && step on-state state ;;
  esac
}

move_a_port() { printf '%s\n' -set device.rp3.addr=9 >/lab/qemu; }

persisted() {
  case $LAB_BOOT in
  1)
    install_gpuvet
    step first-state state
    step first-files files
    want 'sriov: [{device: "05:00.0", vfs: 2, vf_driver: vfio-pci}]' 'drivers: [{device: "06:00.0", driver: vfio-pci}]'
    step apply apply
    step persist gpuvet persist "${accept[@]}"
    again
    ;;
  2)
    step units units
    step state state
    step journal journalctl -b -o cat -u 'gpuvet-*'
    move_a_port && again
    ;;
  3)
    step moved-units units
    step moved-state state
    step moved-journal journalctl -b -o cat -u 'gpuvet-*'
    : >/lab/qemu && again
    ;;
  4) step rollback rollback 1 && again ;;
  5) step last-state state && step last-files files ;;
  esac
}

# 07:00.0 is a twin of 05:00.0, and their driver loads from the initramfs.
reserved() {
  case $LAB_BOOT in
  1)
    install_gpuvet
    step first-state state
    step first-files files
    want 'drivers: [{device: "07:00.0", driver: vfio-pci}]'
    step apply apply --at-boot --activate
    move_a_port && again
    ;;
  2)
    step state state
    step log dmesg
    step confirm confirm
    step rollback rollback
    : >/lab/qemu && again
    ;;
  3) step undone confirm && step last-state state && step last-files files ;;
  esac
}
