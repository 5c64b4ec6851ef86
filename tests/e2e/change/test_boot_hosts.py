"""--at-boot on each kind of host. The simulator's tools write the menu that says what the next boot gets."""

import json
import tarfile

import pytest
from changes import AUDIO, GEFORCE, GPU0, GPU1, JUDGEMENTS, NIC, PORT0, PORT1, SMALL, Server
from changes import desired, ended, said, steps, stops
from gpusim.boot import LOADER_VARIABLE, next_parameters

from harness import BINARY

PORT2 = "0000:00:03.0"
GRUB = "/etc/default/grub.d/zz-gpuvet.cfg"
RESERVE = "/etc/gpuvet/reserve.sh"
SECRET = "ds=nocloud;s=hunter2"
THEIRS = f"pci=realloc,disable_acs_redir={PORT2} iommu.passthrough=0 {SECRET} pci=noaer"
IDENTITY = {"iommu": [{"device": "10de:26b9", "domain": "identity"}]}
DIRECT = {**IDENTITY, "acs": [{"between": [GPU0, GPU1], "redirect": False}]}
GUEST = {"drivers": [{"device": GPU1, "driver": "vfio-pci"}]}
COMMANDS = {
    "debian": "update-grub",
    "proxmox": "proxmox-boot-tool refresh",
    "proxmox-grub": "proxmox-boot-tool refresh",
    "suse": "pbl --config",
    "pop": "kernelstub",
    "arch": "grub-mkconfig -o /boot/grub/grub.cfg",
    "systemd-boot": "kernel-install add 6.12.0 /boot/vmlinuz-6.12.0",
}
INITRAMFS = {
    "debian": "update-initramfs -u -k all",
    "rhel": "dracut -f --regenerate-all",
    "arch": "mkinitcpio -P",
}


@pytest.fixture
def host(machine):
    return lambda boot="debian", **more: Server(machine(**{**SMALL, "boot": boot, **more}))


def activate(server, **sections):
    return server.apply("--at-boot", "--activate", **sections)


def calls(server):
    return server.read("/sim/boot/calls").splitlines() if (server.root / "sim/boot/calls").exists() else []


def holding(line):
    """The options that the kernel goes by: of each name, the last."""
    options = {}
    for word in line.split():
        name, _, value = word.partition("=")
        for option in value.split(",") if name == "pci" else [word]:
            key, _, value = option.partition("=")
            options["domain" if key in ("iommu", "iommu.passthrough") else key] = value
    return options


@pytest.mark.parametrize("name", [*COMMANDS, "rhel"])
def test_ours_takes_effect_theirs_survive_and_a_rollback_restores_the_files(host, name):
    theirs = THEIRS.replace(";", ",") if name == "rhel" else THEIRS
    server = host(name, cmdline=theirs)
    first = server.snapshot(["etc"])
    applied = activate(server, **DIRECT)
    assert ended(applied) == (4, "pending", True), applied
    wanted = {**holding(theirs), "domain": "pt", "disable_acs_redir": f"{PORT2};{PORT0};{PORT1}"}
    assert holding(next_parameters(server.root)) == wanted
    assert ended(activate(server, **DIRECT)) == (4, "pending", False)
    assert len(calls(server)) == 1 and calls(server)[0].startswith(COMMANDS.get(name, "grubby"))
    assert "hunter2" not in applied.out + server.read("/var/lib/gpuvet/000001.json")

    assert ended(server.rollback()) == (0, "rolled-back", True)
    assert holding(next_parameters(server.root)) == holding(theirs)
    assert server.snapshot(["etc"]) == first and server.writes() == []


@pytest.mark.parametrize("name", COMMANDS)
def test_without_consent_the_command_is_only_printed(host, name):
    server = host(name)
    assert f"`{COMMANDS[name]}`" in said(server.apply("--at-boot", **IDENTITY))
    assert f"`{COMMANDS[name]}`" in said(server.rollback()) and calls(server) == []


def test_the_printed_grubby_command_keeps_the_other_pci_options(host):
    server = host("rhel", cmdline="pci=realloc pci=noaer quiet")
    outcome = server.apply("--at-boot", **DIRECT)
    assert ended(outcome) == (4, "pending", False) and calls(server) == []
    assert server.shell("usr/sbin/" + said(outcome).split("`")[1]).code == 0
    wanted = f"quiet pci=realloc pci=noaer iommu=pt pci=disable_acs_redir={PORT0};{PORT1}"
    assert next_parameters(server.root) == wanted


def test_a_yes_at_the_prompt_activates(host):
    server = host()
    server.write("/state.yaml", desired(**IDENTITY))
    arguments = ("apply", "-f", server.root / "state.yaml", "--at-boot")
    refused = server.run(*arguments, stdin="n\n")
    assert refused.code == 1 and "rebuilt by `update-grub`" in refused.out and calls(server) == []
    assert server.run(*arguments, stdin="y\n").code == 4 and calls(server) == ["update-grub"]


def test_a_change_can_be_activated_later_and_from_a_saved_plan(host):
    server = host()
    assert server.apply("--at-boot", **IDENTITY).code == 4
    assert server.plan("--at-boot", "--activate", "-o", server.root / "plan.json", **IDENTITY).code == 0
    assert server.json("apply", "-f", server.root / "plan.json", "--yes").code == 4
    assert holding(next_parameters(server.root))["domain"] == "pt"
    assert server.run("apply", "-f", "-", "--activate", stdin=desired(**IDENTITY)).code == 2


@pytest.mark.parametrize(
    "name, more, words",
    [
        ("nixos", {}, "boot.kernelParams"),
        ("unknown", {}, "a loader that gpuvet does not know"),
        ("debian", {"container": True}, "in a container"),
        ("systemd-boot", {"files": {"/etc/kernel/cmdline": None}}, "/etc/kernel/cmdline does not exist"),
        ("systemd-boot", {"files": {LOADER_VARIABLE.format("StubInfo"): "....stub"}}, "unified kernel image"),
        ("systemd-boot", {"files": {LOADER_VARIABLE.format("LoaderEntrySelected"): "....a"}}, "`options`"),
        ("suse", {"files": {"/etc/sysconfig/bootloader": "LOADER_TYPE=grub2-bls"}}, "YaST"),
        ("suse", {"files": {"/etc/default/grub": 'GRUB_CMDLINE_LINUX_DEFAULT="pci=$X"\n'}}, "not plain"),
        ("suse", {"files": {"/etc/default/grub": 'GRUB_CMDLINE_LINUX_DEFAULT="a\n'}}, "has no line"),
        ("rhel", {"cmdline": SECRET}, "drop a backslash"),
        ("pop", {"files": {"/etc/kernelstub/configuration": "{"}}, "no list of kernel_options"),
        ("rhel", {"files": {"/boot/loader/entries/old.conf": "title a\noptions pci=nomsi\n"}}, "differ"),
    ],
)
def test_a_host_that_is_not_understood_is_told_what_to_add(host, name, more, words):
    server = host(name, **more)
    first = server.snapshot(["etc", "boot"])
    outcome = activate(server, **IDENTITY)
    assert ended(outcome) == (4, "pending", False), outcome
    assert "`iommu=pt`" in said(outcome) and words in said(outcome)
    assert server.snapshot(["etc", "boot"]) == first and calls(server) == []


@pytest.mark.parametrize(
    "name, path, before, after",
    [
        ("proxmox", "/etc/kernel/cmdline", "root=x\npci=lost\n", "root=x iommu=pt\npci=lost\n"),
        ("systemd-boot", "/etc/kernel/cmdline", "root=x\n\tiommu=nopt a", "root=x\n\tiommu=pt a"),
        ("systemd-boot", "/etc/kernel/cmdline", "root=x -- iommu=a\n", "root=x iommu=pt -- iommu=a\n"),
        (
            "suse",
            "/etc/default/grub",
            "GRUB_CMDLINE_LINUX_DEFAULT=''",
            "GRUB_CMDLINE_LINUX_DEFAULT=' iommu=pt'",
        ),
        (
            "suse",
            "/etc/default/grub",
            'export GRUB_CMDLINE_LINUX_DEFAULT="a=\\"b c\\"" #"\n#GRUB_CMDLINE_LINUX_DEFAULT=""\n',
            'export GRUB_CMDLINE_LINUX_DEFAULT="a=\\"b c\\" iommu=pt" #"\n#GRUB_CMDLINE_LINUX_DEFAULT=""\n',
        ),
    ],
)
def test_the_hosts_file_changes_in_one_word(host, name, path, before, after):
    server = host(name, files={path: before})
    file = server.root / path[1:]
    file.chmod(0o600)
    assert server.apply("--at-boot", **IDENTITY).code == 4
    assert file.read_text() == after and file.stat().st_mode & 0o777 == 0o600
    assert server.rollback().code == 0 and file.read_text() == before


def test_a_rollback_keeps_what_the_owner_added_meanwhile(host):
    server = host("proxmox", cmdline="quiet")
    assert activate(server, **IDENTITY).code == 4
    server.write("/etc/kernel/cmdline", server.read("/etc/kernel/cmdline") + " nomodeset\n")
    assert server.rollback().code == 0 and next_parameters(server.root) == "quiet nomodeset"


@pytest.mark.parametrize("name", ["debian", "proxmox"])
def test_a_port_leaves_the_hosts_own_list(host, name):
    server = host(name, cmdline=f"pci=realloc,disable_acs_redir={PORT2}", overrides={PORT2: {"acs": 0}})
    assert activate(server, acs=[{"port": PORT2, "redirect": True}]).code == 4
    options = holding(next_parameters(server.root))
    assert not options.get("disable_acs_redir") and "realloc" in options


@pytest.mark.parametrize(
    "more, words",
    [
        ({"cmdline": "pci=config_acs=xx111x1@pci:0:0"}, "has the last word"),
        ({"cmdline": "iommu=off", "iommu": "none"}, "no later parameter can undo"),
    ],
)
def test_a_parameter_that_cannot_be_overridden_is_named(host, more, words):
    outcome = host(**more).run("plan", "-f", "-", "--at-boot", stdin=desired(**DIRECT))
    assert outcome.code == 2 and words in outcome.err


def test_a_failing_tool_leaves_the_first_files_and_can_be_run_again(host):
    server = host(files={"/sim/boot/broken": "update-grub\n"})
    first = server.snapshot(["etc"])
    outcome = activate(server, **IDENTITY)
    assert outcome.code == 5 and "No space left" in said(outcome) and not (server.root / GRUB[1:]).exists()
    server.write("/sim/boot/broken", "")
    assert server.rollback().code == 0 and server.snapshot(["etc"]) == first
    assert "domain" not in holding(next_parameters(server.root))


def test_a_kill_after_the_tool_has_run_is_rolled_back(host):
    server = host()
    tool = server.root / "usr/sbin/update-grub"
    (server.root / "update-grub").symlink_to(tool.readlink())
    tool.unlink()
    # The tool's parent is the worker, whose parent is gpuvet.
    tool.write_text(
        f"#!/bin/sh\ncd {server.root}\n./update-grub\n[ -e killed ] && exit\n: >killed\n"
        "read -r _ _ _ gpuvet _ </proc/$PPID/stat\nkill -9 $gpuvet $PPID\n"
    )
    tool.chmod(0o755)
    server.write("/state.yaml", desired(**IDENTITY))
    with server.start(BINARY, "apply", "-f", "state.yaml", "--at-boot", "--activate", "--yes") as process:
        assert process.wait() == -9
    assert holding(next_parameters(server.root))["domain"] == "pt"
    assert ended(server.rollback()) == (0, "rolled-back", True)
    assert "domain" not in holding(next_parameters(server.root))


def test_the_drop_in_of_the_last_release_is_rolled_back_or_taken_over(host):
    old = f'# Written by gpuvet\nGRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX pci=disable_acs_redir={PORT2}"\n'
    server = host(cmdline="iommu.passthrough=0", files={GRUB: old})
    assert activate(server, **DIRECT).code == 4
    assert holding(next_parameters(server.root))["disable_acs_redir"] == f"{PORT2};{PORT0};{PORT1}"
    assert server.rollback().code == 0 and server.read(GRUB) + "\n" == old


@pytest.mark.parametrize("cpu, parameters", [("intel", "intel_iommu=on iommu=pt"), ("amd", "iommu=pt")])
def test_the_iommu_is_turned_on(host, machine, cpu, parameters):
    server = host("proxmox", cpu=cpu, iommu="none")
    outcome = activate(server, **IDENTITY)
    assert outcome.code == 4 and "The firmware offers no IOMMU" in said(outcome)
    assert next_parameters(server.root) == parameters
    off = {**SMALL, "boot": "proxmox", "cpu": cpu, "iommu": "none", "cmdline": parameters}
    assert server.reboot_into(machine(**off)).json("confirm").code == 1
    booted = server.reboot_into(machine(**{**off, "iommu": "passthrough"}))
    assert ended(booted.json("confirm")) == (0, "confirmed", False)
    assert ended(booted.rollback()) == (4, "rollback-pending", True)
    assert ended(booted.reboot_into(machine(**{**off, "cmdline": ""})).json("confirm"))[1] == "rolled-back"


def test_the_firmwares_table_says_whose_iommu_it_is(host):
    server = host(cpu="amd", iommu="none", files={"/sys/firmware/acpi/tables/DMAR": "DMAR"})
    assert "The IOMMU is off now" in said(activate(server, **IDENTITY))
    assert next_parameters(server.root) == "intel_iommu=on iommu=pt"


def run_initramfs(built, booted):
    """Runs the script that the tool has put in the initramfs, and then loads the listed modules."""
    image = built.root / "boot/initramfs"
    assert any("/gpuvet-reserve.sh" in hook.read_text() for hook in (image / "early").iterdir())
    script = (image / "gpuvet-reserve.sh").read_text()
    rooted = script.replace("/sys/", f"{booted.root}/sys/").replace("/proc/", f"{booted.root}/proc/")
    modules = "grep -v '^#' etc/modules-load.d/gpuvet.conf | xargs sbin/modprobe -a"
    assert booted.shell(f"({rooted}); {modules}").code == 0


@pytest.mark.parametrize("name", INITRAMFS)
def test_one_of_two_twins_is_reserved_in_the_initramfs(host, machine, name):
    server = host(name)
    first = server.snapshot(["etc", "usr/lib/dracut"])
    assert ended(activate(server, **GUEST)) == (4, "pending", True)
    assert ended(activate(server, **GUEST)) == (4, "pending", False)
    assert calls(server) == [INITRAMFS[name]] and server.writes() == []

    booted = server.reboot_into(machine(**SMALL, boot=name))
    assert booted.shell(f"cp -a {server.root}/usr/lib/dracut usr/lib/; true").code == 0
    assert booted.json("confirm").code == 1
    run_initramfs(server, booted)
    assert (booted.driver(GPU0), booted.driver(GPU1)) == ("nvidia", "vfio-pci")
    assert ended(booted.json("confirm")) == (0, "confirmed", False)
    assert ended(booted.rollback()) == (4, "rollback-pending", True)
    assert calls(booted) == [INITRAMFS[name]] and not list((booted.root / "boot/initramfs/early").iterdir())
    assert booted.snapshot(["etc", "usr/lib/dracut"]) == first


@pytest.mark.parametrize(
    "change", [{"overrides": {GPU1: {"id": "10de:2330"}}}, {"cmdline": "gpuvet.restore=0"}]
)
def test_the_initramfs_spares_another_card_and_can_be_told_to_do_nothing(host, machine, change):
    server = host()
    assert activate(server, **GUEST).code == 4
    booted = server.reboot_into(machine(**SMALL, **change))
    run_initramfs(server, booted)
    assert booted.driver(GPU1) == "nvidia"


def test_a_whole_card_is_reserved_with_the_iommu_and_given_back(host):
    server = host("proxmox", iommu="none")
    assert activate(server, drivers=[{"device": GEFORCE, "driver": "vfio-pci"}]).code == 4
    assert calls(server) == ["update-initramfs -u -k all", "proxmox-boot-tool refresh"]
    assert next_parameters(server.root) == "intel_iommu=on"
    assert all(f"{PORT2}/*:{address[-4:]}" in server.read(RESERVE) for address in (GEFORCE, AUDIO))
    assert activate(server, drivers=[{"device": GEFORCE, "driver": "default"}]).code == 0
    assert not (server.root / RESERVE[1:]).exists()


def test_what_the_system_needs_is_not_reserved(host):
    server = host()
    (interface,) = (server.root / f"sys/bus/pci/devices/{NIC}/net").iterdir()
    route = f"Iface\tDestination\n{interface.name}\t00000000\t0100090A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n"
    server.write("/proc/net/route", route)
    assert stops(activate(server, drivers=[{"device": NIC, "driver": "vfio-pci"}])) == {"system-device"}


@pytest.mark.parametrize(
    "name, files", [("unknown", {}), ("arch", {"/etc/mkinitcpio.d/linux.preset": 'ALL_config="/etc/a"\n'})]
)
def test_an_initramfs_that_cannot_be_extended_gets_no_file(host, name, files):
    outcome = activate(host(name, files=files), **GUEST)
    assert ended(outcome) == (4, "pending", False) and "gpuvet persist" in said(outcome)


@pytest.mark.parametrize("driver", ["vfio-pci", "nvgrace-gpu-vfio-pci"])
def test_a_grace_gpu_gets_its_variant_of_vfio(host, driver):
    server = host(cpu="grace", overrides={GPU1: {"id": "10de:2342"}})
    state = {"drivers": [{"device": GPU1, "driver": driver}]}
    assert server.apply(**state).code == 0 and server.driver(GPU1) == "nvgrace_gpu_vfio_pci"
    assert ended(server.apply(**state)) == (0, "unchanged", False)
    assert server.rollback().code == 0 and server.driver(GPU1) == "nvidia"


def test_a_bundle_plans_alike_and_holds_no_other_parameter(host, tmp_path):
    server = host("proxmox", cmdline=THEIRS)
    assert server.run("collect", "--redact", "-o", tmp_path / "a.tar.gz").code == 0
    with tarfile.open(tmp_path / "a.tar.gz") as bundle:
        assert not any(b"hunter2" in bundle.extractfile(file).read() for file in bundle if file.isfile())
    live, bundled = (
        server.plan("--at-boot", *more, **DIRECT) for more in ([], ["--from", tmp_path / "a.tar.gz"])
    )
    assert steps(live) == steps(bundled) and ("boot-options", "/etc/kernel/cmdline") in steps(bundled)


def test_the_early_unit_gets_a_copy_of_a_program_that_is_mounted_late(host):
    server = host(files={"/proc/self/mountinfo": f"30 1 8:4 / {BINARY.parent} rw - ext4 /dev/sda4 rw\n"})
    copy = server.root / "usr/libexec/gpuvet-early"
    assert server.apply(**GUEST).code == 0
    assert ended(server.json("persist", "--yes", "--accept", JUDGEMENTS)) == (0, "confirmed", True)
    assert ended(server.json("persist", "--yes")) == (0, "unchanged", False)
    assert copy.read_bytes() == BINARY.read_bytes() and copy.stat().st_mode & 0o111
    assert "ExecStart=/usr/libexec/gpuvet-early " in server.read("/etc/systemd/system/gpuvet-early.service")
    late = server.read("/etc/systemd/system/gpuvet-restore.service").splitlines()
    assert f"RequiresMountsFor=/var/lib/gpuvet {BINARY}" in late
    before = " ".join(line.removeprefix("Before=") for line in late if line.startswith("Before=")).split()
    assert {"nvidia-dcgm.service", "nvidia-cdi-refresh.service"} <= set(before)
    assert len(json.dumps(server.history())) < 100_000

    assert server.json("persist", "--remove", "--yes").code == 0 and not copy.exists()
    assert server.rollback("3").code == 0 and copy.exists()
    assert server.rollback("1").code == 0 and not copy.exists()


def test_a_later_drop_in_that_would_cancel_ours_is_named(host):
    theirs = "/etc/default/grub.d/zz-local.cfg"
    server = host(files={theirs: 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"\n'})
    outcome = server.run("apply", "--fix", "iommu-translated", "--at-boot", "--activate", "--yes")
    assert theirs in outcome.out + outcome.err and not (server.root / GRUB[1:]).exists()


def test_a_rollback_rebuilds_the_menu_that_a_later_change_activated(host):
    server = host("proxmox")
    assert server.apply("--at-boot", **IDENTITY).code == 4 and activate(server, **IDENTITY).code == 4
    assert "iommu=pt" in next_parameters(server.root)
    server.rollback("2")
    server.rollback("1")
    assert "iommu=pt" not in next_parameters(server.root)
