#!/usr/bin/env bash
# The guest's side of test_changes.py: two boots. tests/support/lab.py supplies `step`.

devices=/sys/bus/pci/devices
accept=(--yes --accept 'virtual-machine,iommu-translated,isolation-loss,no-recovery-console')
route='acs: [{between: ["03:00.0", "81:00.0"], redirect: false}]'
guest='drivers: [{device: "06:00.0", driver: vfio-pci}]'

want() { printf '%s\n' 'version: 1' "$@" >/tmp/state.yaml; }
apply() { gpuvet apply -f /tmp/state.yaml "${accept[@]}" --format json "$@"; }
rollback() { gpuvet rollback --yes --format json "$@"; }

id_of() { sed -n 's/^  "id": \([0-9]*\),$/\1/p' "/lab/out/$1.out"; } # NAME

# Every setting, read without gpuvet.
settings() {
  local device driver start end
  for driver in /sys/bus/pci/drivers/*/0000:*; do
    device=${driver##*/} driver=${driver%/*}
    echo "$device driver ${driver##*/}"
  done
  grep -H . "$devices"/*/{driver_override,sriov_numvfs,sriov_drivers_autoprobe,iommu_group/type} |
    sed -E "s|^$devices/([^/]*)/([^:]*):|\\1 \\2 |"
  { read -r _ && read -r _ && read -r start end _; } <"$devices/0000:07:00.0/resource"
  echo "0000:07:00.0 bar2 $((end - start + 1))"
  setpci -v -d 1b36:000c ECAP_ACS+6.w CAP_EXP+30.w | sed -E 's/ \((e?cap).* = / \1 /'
}

round_trip() { # NAME SECTION...
  local name=$1 && shift
  want "$@"
  step "$name-before" settings
  step "$name-apply" apply
  step "$name-during" settings
  [[ $(<"/lab/out/$name-apply.code") == 0 ]] || return
  step "$name-again" apply
  step "$name-rollback" rollback
  step "$name-after" settings
}

# Runs a command, and counts its writes to sysfs in NAME-writes.
counted() { # NAME COMMAND...
  : >/tmp/writes
  LD_PRELOAD=/lab/out/faults.so step "$@"
  step "$1-writes" cat /tmp/writes
}

faults() {
  local n writes
  want "$guest"
  step faults-before settings
  for ((n = 1; n < 30; n++)); do
    # Killed before its first record, an apply leaves no change, and a shared journal's newest would be another.
    LAB_KILL_AT=$n counted "kill$n" apply --state-dir "/tmp/journal$n" 2>/dev/null
    step "kill$n-rollback" rollback --state-dir "/tmp/journal$n"
    step "kill$n-after" settings
    [[ $(<"/lab/out/kill$n.code") != 0 ]] || break
  done
  writes=$(<"/lab/out/kill$n-writes.out")
  for ((n = 1; n <= ${#writes}; n++)); do
    LAB_FAIL_AT=$n counted "fail$n" apply
    step "fail$n-after" settings
  done
  mkdir /tmp/full && mount -t tmpfs -o size=4k,mode=700 full /tmp/full && cat /dev/zero >/tmp/full/ballast 2>/dev/null
  counted full apply --state-dir /tmp/full
}

out_of_order() {
  step order-before settings
  want 'iommu: [{device: "81:00.0", domain: identity}]' && step order-domain apply
  want 'acs: [{port: "80:00.0", redirect: false}]' && step order-route apply
  counted order-refused rollback "$(id_of order-domain)"
  step order-second rollback "$(id_of order-route)"
  step order-first rollback "$(id_of order-domain)"
  step order-after settings
}

another_tool() {
  local count=$devices/0000:05:00.0/sriov_numvfs
  want 'sriov: [{device: "05:00.0", vfs: 2, vf_driver: none}]' && step tool-apply apply
  echo 0 >"$devices/0000:05:00.0/sriov_drivers_autoprobe" && echo 0 >"$count" && echo 4 >"$count"
  echo 1 >"$devices/0000:05:00.0/sriov_drivers_autoprobe"
  counted tool-refused rollback
  step tool-accepted rollback --accept changed-since
  step tool-after cat "$count"
}

hold_vfio_device() { # ADDRESS; holds it until its input ends
  python3 -IS -c '
import fcntl, os, struct, sys
container = os.open("/dev/vfio/vfio", os.O_RDWR)
number = os.path.basename(os.readlink(f"/sys/bus/pci/devices/{sys.argv[1]}/iommu_group"))
group = os.open(f"/dev/vfio/{number}", os.O_RDWR)
fcntl.ioctl(group, 0x3B68, struct.pack("i", container))  # VFIO_GROUP_SET_CONTAINER
fcntl.ioctl(container, 0x3B66, 3)  # VFIO_SET_IOMMU, type 1 version 2
fcntl.ioctl(group, 0x3B6A, bytearray(sys.argv[1].encode() + b"\0"))  # VFIO_GROUP_GET_DEVICE_FD
print("held", flush=True)
sys.stdin.readline()' "$1"
}

held() {
  modprobe vfio_iommu_type1
  coproc hold_vfio_device 0000:06:00.0
  local answer
  read -r answer <&"${COPROC[0]}"
  step holder echo "$answer"
  want 'drivers: [{device: "06:00.0", driver: virtio-pci}]'
  counted held apply
  counted held-rollback rollback "$(id_of lasting)"
  echo >&"${COPROC[1]}" && wait
}

run_units() { # NAME
  local unit command
  for unit in early restore; do
    read -ra command < <(sed -n 's/^ExecStart=//p' "/etc/systemd/system/gpuvet-$unit.service")
    counted "$1-$unit" "${command[@]}" --format json
    load_drives
  done
}

# The drives' serials show once their driver has asked them.
load_drives() {
  modprobe nvme
  for _ in {1..100}; do
    [[ $(cat /sys/class/nvme/nvme[01]/state) != $'live\nlive' ]] || break
    sleep 0.2
  done
}

first_boot() {
  # QEMU has no Resizable BAR, but lets the guest write the capability into unused config space.
  setpci -s 07:00.0 100.l=00010015 104.l=003ff000 108.l=00000822
  echo 1 >"$devices/0000:07:00.0/remove" && echo 1 >/sys/bus/pci/rescan
  load_drives

  out_of_order
  another_tool
  want 'sriov: [{device: "05:00.0", vfs: 2, vf_driver: vfio-pci}]' && step two-vfs apply
  round_trip ports "$route" 'iommu: [{device: "06:00.0", domain: identity}]' \
    'bars: [{device: "07:00.0", bar: 2, size: 32G}]'
  want 'links: [{device: "00:06.0", generation: 2}]' && step link apply
  round_trip guests 'drivers: [{device: "03:00.0", driver: vfio-pci}]' \
    'sriov: [{device: "05:00.0", vfs: 4, autoprobe: false, vf_driver: vfio-pci}]'
  round_trip shared 'iommu: [{device: "03:00.0", domain: identity}]'
  faults

  want 'drivers: [{device: "07:00.0", driver: vfio-pci}]'
  step saved gpuvet plan -f /tmp/state.yaml -o /lab/out/plan.json
  want "$route" "$guest" && step lasting apply
  step persist gpuvet persist --yes --format json
  step persisted settings
  held
  tar -cf /lab/out/disk.tar -C / etc/gpuvet var/lib/gpuvet etc/systemd/system/gpuvet-{early,restore}.service \
    etc/systemd/system/{sysinit.target.wants/gpuvet-early,multi-user.target.wants/gpuvet-restore}.service
  # The units run a copy where the checkout is not root's.
  [[ ! -e /usr/libexec/gpuvet-early ]] || tar -rf /lab/out/disk.tar -C / usr/libexec/gpuvet-early
  printf '%s\n' -set device.spare.serial=another >/lab/qemu
  : >/lab/reboot
}

second_boot() {
  tar -xf /lab/out/disk.tar -C /
  step fresh settings
  run_units boot
  step restored settings
  step reboot-rollback rollback
  step reboot-after settings
  step still-persisted cat /etc/gpuvet/persisted.json

  counted swapped gpuvet apply -f /lab/out/plan.json --yes --format json

  tar -xf /lab/out/disk.tar -C / etc
  echo 1 >"$devices/0000:04:00.0/remove"
  run_units moved

  mount -t securityfs security /sys/kernel/security && echo integrity >/sys/kernel/security/lockdown
  want "$route" && counted lockdown apply
}

step kernel uname -r
if ((LAB_BOOT == 1)); then first_boot; else second_boot; fi
