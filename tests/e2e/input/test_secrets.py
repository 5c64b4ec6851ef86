"""No output holds a credential, with or without an option."""

import gzip
import hashlib
import json

import pytest

from changes import GPU0, SMALL, desired
from chat_server import ChatServer
from harness import check_text, run, run_json
from outputs import judgement, reports, unpacked
from pastes import bug_report
from bundles import collect, members, repack

SECRET = "hunter"
JUDGED = "intel_iommu=on iommu=pt pci=realloc,noacs nvidia.NVreg_EnableMSI=0"
PARAMETERS = [
    "rd.iscsi.password=hunter",
    "K3S_TOKEN=K10::server:hunter",
    "https://user:hunter@example.org/seed",
    "ds=nocloud;s=https://example.org/hunter/",
    "netroot=iscsi:user:hunter@192.0.2.1::::iqn.2004-10.org.example",
    "root=live:https://user:hunter@example.org/image",
    "BOOT_IMAGE=http://example.org/vmlinuz?key=hunter",
    "NVIDIA_LICENCE=hunter",
    'motto="the hunter rides"',
    '"saying=a hunter sleeps"',
    "chant='one hunter sings'",
    "--join hunter",
    "hunterQmFzZTY0==",
    "-- hunter",
]
LINE = f"{JUDGED} {' '.join(PARAMETERS)}"
ECHOES = [
    f"Kernel command line: {LINE}",
    'Unknown kernel command line parameters "splash motto=the hunter rides", will be passed to user space.',
    "Booting kernel: `hunter' invalid for parameter `rd.iscsi.password'",
    "  with arguments:",
    "    hunter",
    "  with environment:",
    "    motto=the hunter rides",
    "stub: started with NVIDIA_LICENCE=hunter",
    f"audit: type=1327 audit(1.0:2): proctitle={SECRET}",
    "fetch: https://other:hunter@example.org failed\npassword=hunter",
]
MODULE_FILE = """options cifs key=hunter
# hunter
install x /bin/y \\
 hunter
options nvidia NVreg_A=1 b=hunter
"""
FIRMWARE = "/sys/class/firmware-attributes/x/attributes/{}/current_value"
FIRMWARE_SETTINGS = {"IscsiChapSecret": "hunter", "HttpDev1Uri": "https://user:hunter@example.org/boot.efi"}


def with_raw_files(path, **replaced):
    """Makes the bundle one of an earlier release, which stored what it read."""
    files = {**members(path), **{name: text.encode() for name, text in replaced.items()}}
    del files["SHA256SUMS"]
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    return repack({**files, "SHA256SUMS": sums.encode()}, path)


@pytest.fixture
def server(machine):
    files = {FIRMWARE.format(name): f"{value}\n" for name, value in FIRMWARE_SETTINGS.items()}
    files["/etc/modprobe.d/site.conf"] = MODULE_FILE
    server = machine(**{**SMALL, "cmdline": LINE, "log": ECHOES, "files": files})
    with (server.root / "dev/kmsg").open("a") as log:
        log.write("30,900,9000000,-;dracut-cmdline[1]: the rest of a long line: hunter\n")
    return server


@pytest.mark.parametrize("parameter", PARAMETERS)
def test_a_report_has_the_judged_parameters_and_no_credential(parameter):
    outcome = check_text(f"[0.0] Command line: {JUDGED} {parameter}\n")
    assert SECRET not in outcome.out and outcome.json["host"]["command_line"].startswith(JUDGED)


def test_parameters_after_an_apostrophe_are_still_judged():
    assert "no pci=noacs" in check_text("[0.0] Command line: a=it's pci=noacs\n").out


def test_no_format_holds_a_credential(server):
    text = reports(root=server.root) + server.json("topo").out + server.run("profile", "capture", "--pin").out
    assert SECRET not in text and "K3S_TOKEN=[withheld]" in text and "no pci=noacs" in text


def test_nor_does_a_report_of_pasted_text(server):
    wrapped = f"$ cat /proc/cmdline\n{JUDGED} K3S_TOKEN=K10\nhunter\n"
    for text in bug_report(server), server.dmesg(), f"BOOT_IMAGE=/vmlinuz {LINE}\n", wrapped:
        outcome = check_text(text)
        assert SECRET not in outcome.out and outcome.all("boot-parameter")


def test_nor_the_error_of_a_job():
    outcome = check_text("HF_TOKEN=hunter train: Error 802: system not yet initialized\n")
    assert SECRET not in outcome.out and outcome.all("cuda-error")


@pytest.mark.parametrize("form", ["[0.0] Command line: ro {}\n", "$ cat /proc/cmdline\n{}\n"])
@pytest.mark.parametrize("parameter", ["K3S_TOKEN=hunter{}", "root=iscsi:user:hunter{}@192.0.2.1"])
def test_nor_the_refusal_of_two_machines(form, parameter):
    outcome = check_text("$ dmesg\n".join(form.format(parameter.format(n)) for n in (1, 2)))
    assert outcome.code == 2 and "mixes two machines" in outcome.err and SECRET not in outcome.err


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_no_bundle_holds_a_credential(server, tmp_path, options):
    (tmp_path / "dmesg.txt").write_text(f"[0.0] Command line: {LINE}\nexport HF_TOKEN='the hunter'\n")
    (tmp_path / "bios.json").write_text(
        r'{"Attributes": {"SetupPassword": "a\"hunter", "Uri": "http:\/\/u:hunter@h", "Above4G": "On"}}'
    )
    attached = ["--attach", tmp_path / "dmesg.txt", "--attach", tmp_path / "bios.json"]
    bundle = collect(server, tmp_path / "b.tgz", *attached, *options)
    assert SECRET not in unpacked(bundle)
    assert json.loads(members(bundle)["attachments/bios.json"])["Attributes"]["Above4G"] == "On"
    assert b"options nvidia NVreg_A=1" in members(bundle)["evidence/etc/modprobe.d/site.conf"]
    assert judgement(run_json("check", "--from", bundle)) == judgement(server.check())


@pytest.mark.parametrize(
    "text, kept",
    [
        ("*** /proc/cmdline\n*** ls: -r--r--r-- /proc/cmdline\niommu=pt site=hunter\n", "iommu=pt site="),
        (json.dumps({"command_line": 'iommu=pt a="b hunter"', "role": "guest"}), '[withheld]", "role"'),
        ("site=hunter netroot=iscsi:user:hunter@192.0.2.1 iommu=pt\n", "iommu=pt"),
        ('GRUB_CMDLINE_LINUX="iommu=pt site=hunter"\nGRUB_TIMEOUT=5\n', '[withheld]"\nGRUB_TIMEOUT=5'),
        ("  linux /vmlinuz root=UUID=1-2 site=hunter\n", "linux /vmlinuz root=UUID=1-2"),
        ("users:\n  - password: hunter\n    name: ada\n", "name: ada"),
        ('curl -H "Authorization: Bearer hunter" -v\n', '" -v'),
        ("vllm serve --api-key hunter --max-tokens 64\n", "--max-tokens 64"),
        ("Authorization: Bearer hunter\nAccept: all\n", "Accept: all"),
        ("git clone https://user:a/b@hunter@example.org/x.git now\n", "@example.org/x.git now"),
        ('{"env": "A_TOKEN=hunter", "max_tokens": 64}', '", "max_tokens": 64}'),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_an_attachment_loses_its_credentials_and_no_more(machine, tmp_path, text, kept, packed):
    (tmp_path / "extra").write_bytes(gzip.compress(text.encode()) if packed else text.encode())
    bundle = collect(machine(devices=["l40s"]), tmp_path / "b.tgz", "--attach", tmp_path / "extra")
    stored = members(bundle)["attachments/extra"]
    shown = (gzip.decompress(stored) if packed else stored).decode()
    assert SECRET not in shown and kept in shown


def test_a_withheld_address_stays_in_the_messages_about_that_device(machine, tmp_path):
    log = ["pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"]
    server = machine(devices=["l40s"], cmdline="watched=0000:00:01.0", log=log)
    saved = run_json("check", "--from", collect(server, tmp_path / "b.tgz"))
    assert saved.json["findings"] == server.check().json["findings"] and log[0] in saved.out
    assert "watched=[withheld]" in saved.out


def test_a_bundle_gives_the_live_plan_for_module_options(machine, tmp_path):
    files = {"/etc/modprobe.d/nvidia.conf": "install nvidia modprobe -i nvidia-current key=hunter\n"}
    server = machine(**SMALL, files=files)
    state = desired(nvidia={"registry": {"RMForceP2PType": 1}})
    steps = server.json("plan", "-f", "-", stdin=state).json["steps"]
    for options in [], ["--redact"]:
        bundle = collect(server, tmp_path / "b.tgz", *options)
        assert run_json("plan", "--from", bundle, "-f", "-", stdin=state).json["steps"] == steps
        assert SECRET not in unpacked(bundle)
    assert "options nvidia-current" in str(steps)


def test_nor_do_the_journals_bundles(server):
    state = desired(drivers=[{"device": GPU0, "driver": "vfio-pci"}])
    outcome = server.run("apply", "-f", "-", "--yes", "--accept", "no-recovery-console", stdin=state)
    bundles = list((server.root / "var/lib/gpuvet").rglob("*.tar.gz"))
    assert bundles and not any(SECRET in unpacked(path) for path in bundles), outcome


def test_earlier_bundles_and_reports_keep_their_credentials_to_themselves(server, machine, tmp_path):
    old = with_raw_files(collect(server, tmp_path / "old.tgz"), **{"evidence/proc/cmdline": LINE})
    report = server.check().json
    report["host"]["command_line"] = LINE
    (tmp_path / "old.json").write_text(json.dumps(report))
    other = collect(machine(**SMALL), tmp_path / "other.tgz")
    text = reports("--from", old)
    for name in "text", "json", "html":
        text += run("diff", old, other, "--format", name).out
        text += run("fleet", old, tmp_path / "old.json", other, "-v", "--format", name).out
    assert SECRET not in text and "pci=realloc" in text


def test_diff_withholds_the_credentials_of_firmware(server, machine, tmp_path):
    attribute = FIRMWARE.format("Above4G")
    other = collect(machine(**SMALL, files={attribute: "On\n"}), tmp_path / "other.tgz")
    outcome = server.json("diff", other)
    assert SECRET not in outcome.out and "https://[withheld]@example.org/boot.efi" in outcome.out
    for name, value in ("a", None), ("b", SECRET):
        (tmp_path / name).write_text(json.dumps({"Attributes": {"ChapSecret": value}}))
    outcome = run_json("diff", tmp_path / "a", tmp_path / "b")
    assert outcome.code == 1 and SECRET not in outcome.out


@pytest.mark.parametrize(
    "before, after, shown",
    [
        ("quiet", "quiet K3S_TOKEN=hunter", "quiet K3S_TOKEN=[withheld]"),
        ("quiet", "quiet nosmt", "quiet nosmt"),
        ("hugepages=4", "hugepages=8", "hugepages=8"),
    ],
)
def test_diff_still_tells_of_other_parameters(machine, tmp_path, before, after, shown):
    bundle = collect(machine(devices=["l40s"], cmdline=before), tmp_path / "b.tgz")
    (difference,) = machine(devices=["l40s"], cmdline=after).json("diff", bundle).json["differences"]
    assert difference["after"].endswith(shown)


def test_a_redirect_is_quoted_without_its_credentials():
    target = "http://user:hunter@127.0.0.1/login?key=hunter"
    with ChatServer(on_models=lambda request: request.send(307, "", Location=target)) as moved:
        outcome = run_json("probe", "--url", moved.url)
    assert SECRET not in outcome.out and "127.0.0.1/login" in outcome.one("llm-http")["observed"]


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_an_earlier_bundle_does_not_differ_from_a_new_one(server, tmp_path, options):
    old, new = (collect(server, tmp_path / name, *options) for name in ("old.tgz", "new.tgz"))
    paths = ["/proc/cmdline", "/etc/modprobe.d/site.conf", *map(FIRMWARE.format, FIRMWARE_SETTINGS)]
    with_raw_files(old, **{f"evidence{path}": server.read(path) for path in paths})
    assert run("diff", old, new).code == 0 and SECRET in unpacked(old) and SECRET not in unpacked(new)
    assert [server.run("diff", bundle).code for bundle in (old, new)] == [0, 0]


@pytest.mark.parametrize(
    "words, secret",
    [
        ("mysql -uroot -p{}", "hunter2x"),
        ("sshpass -p {} ssh node1", "hunter2x"),
        ("curl -u admin:{}", "hunter2x"),
        ("login {}", "hf_" + "abcdefghijklmnopqrstuvwxyzABCDEFGH"),
        ("with '{}'", "q7Zk2LmX9vB4nR8tY1wE5uI3"),
        ("as {}", "9f86d081884c7d659a2feaa0c55ad015"),
    ],
)
def test_a_quoted_failure_holds_no_unlabelled_secret(words, secret):
    outcome = check_text(f"nvmlDeviceGetBAR1MemoryInfo step failed: {words.format(secret)}\n")
    assert "nvmlDeviceGetBAR1MemoryInfo step failed" in outcome.out and secret not in outcome.out


@pytest.mark.parametrize(
    "failure",
    [
        "Unable to determine the device handle for GPU0000:01:00.0: Unknown Error",
        "Failed to initialize NVML: Unknown Error",
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver",
    ],
)
def test_redaction_drops_what_follows_an_error_of_nvidia_smi(failure):
    outcome = check_text(f"{failure} in alice's job\n", "--redact")
    assert outcome.code == 1 and "alice" not in outcome.out
