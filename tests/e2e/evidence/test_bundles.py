"""`collect`, and reading its bundles back."""

import gzip
import hashlib
import json
import resource
import signal
import subprocess

import pytest

import gpusim
from bundles import collect, members, repack
from harness import BINARY, PROJECT, environment, load_document, run, run_json

SAMPLE = PROJECT / "tests/samples/bundle-1.tar.gz"


@pytest.mark.parametrize("scenario", gpusim.scenario_names())
def test_a_bundle_gives_the_live_findings(machine, tmp_path, scenario):
    server = machine(scenario)
    deadline = ["--timeout", "4s" if scenario == "driver-hang" else "60s"]
    live = server.check(*deadline).json
    saved = run_json("check", "--from", collect(server, tmp_path / "node.tar.gz", *deadline)).json
    for report in live, saved:
        for finding in report["findings"]:
            if finding["id"] == "driver-hang":
                finding["evidence"] = []  # It quotes how long each run waited.
    assert {**saved, "source": "live"} == live and saved["simulated"]


def test_ordinary_tools_open_it(machine, tmp_path):
    (tmp_path / "bios.json").write_text('{"Attributes": {"Above4G": "Enabled"}}')
    attribute = "/sys/class/firmware-attributes/dell-wmi-sysman/attributes/" + "Long" * 30 + "/current_value"
    server = machine("pcie-8gpu", files={attribute: "Enabled\n"})
    path = collect(
        server, tmp_path / "b.tgz", "--owner", "ops", "--ticket", "T-7", "--attach", tmp_path / "bios.json"
    )
    assert path.stat().st_mode & 0o777 == 0o600
    subprocess.run(["tar", "xzf", path], cwd=tmp_path, check=True)
    folder = tmp_path / "gpuvet-bundle"
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
    assert (folder / f"evidence{attribute}").read_text() == "Enabled\n"
    assert (folder / "attachments/bios.json").read_text() == (tmp_path / "bios.json").read_text()

    dumped = subprocess.run(
        ["lspci", "-F", folder / "lspci.txt", "-nvvv"], capture_output=True, text=True
    ).stdout
    for label in "ACSCtl:", "LnkSta:", "current size":
        assert dumped.count(label) == server.lspci("-nvvv").count(label) > 0

    provenance = load_document((folder / "manifest.json").read_text())["provenance"]
    assert (provenance["host"], provenance["owner"], provenance["ticket"]) == ("pcie-8gpu", "ops", "T-7")
    assert all(provenance[key] for key in "time boot_id board bios kernel driver cuda gpuvet".split())
    assert run_json("check", "--from", folder).json["source"] == "bundle"


def test_collect_ends_when_a_read_hangs_and_says_what_it_lacks(machine, tmp_path):
    stuck = "/sys/bus/pci/devices/0000:01:00.0/config"
    path = collect(machine(devices=["l40s"], hang=[stuck]), tmp_path / "b.tgz")
    unreadable = {
        entry["path"]: entry["kind"] for entry in json.loads(members(path)["manifest.json"])["unreadable"]
    }
    assert unreadable[stuck] == "timed-out"
    assert run("check", "--from", path).code == 3


def test_a_failed_collect_leaves_the_earlier_file(machine, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    server = machine(devices=["l40s"])
    (folder := tmp_path / "out").mkdir()
    (path := folder / "b.tgz").write_text("earlier")
    assert server.run("collect", "-o", path, "--attach", tmp_path / "missing").code == 2
    process = subprocess.run(
        [BINARY, "collect", "-o", path],
        env=environment(server.root),
        preexec_fn=small_disk,
        capture_output=True,
    )
    assert process.returncode == 2 and b"File too large" in process.stderr
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("b.tgz", "earlier")]


def test_the_first_format_still_opens():
    outcome = run_json("check", "--from", SAMPLE)
    lacking = {"evidence-missing": "unknown"}  # It has no readings of the GPUs' health.
    assert outcome.alarms() == {"iommu-translated": "warn", "acs-redirect": "warn", **lacking}
    assert [gpu["name"] for gpu in outcome.json["gpus"]] == ["NVIDIA L40S"] * 2


def newer(files):
    return {**files, "manifest.json": files["manifest.json"].replace(b"bundle/1", b"bundle/2")}


def mistyped(files):
    manifest = files["manifest.json"].replace(b'"simulated": true', b'"simulated": 7')
    old, new = (hashlib.sha256(text).hexdigest().encode() for text in (files["manifest.json"], manifest))
    return {**files, "manifest.json": manifest, "SHA256SUMS": files["SHA256SUMS"].replace(old, new)}


CMDLINE = "evidence/proc/cmdline"


@pytest.mark.parametrize(
    "damage, link, cause",
    [
        (lambda files: {**files, CMDLINE: b"edited"}, None, f"{CMDLINE} does not match its checksum"),
        (lambda files: {k: v for k, v in files.items() if k != CMDLINE}, None, f"{CMDLINE} is missing"),
        (lambda files: {k: v for k, v in files.items() if k != "manifest.json"}, None, "no manifest.json"),
        (lambda files: {**files, "evidence/planted": b""}, None, "evidence/planted has no checksum"),
        (newer, None, "version 2"),
        (mistyped, None, "manifest.json: field 'simulated': type must be boolean"),
        (dict, CMDLINE, "is a link"),
    ],
)
def test_a_damaged_bundle_names_the_place(tmp_path, damage, link, cause):
    outcome = run("check", "--from", repack(damage(members(SAMPLE)), tmp_path / "b.tgz", link))
    assert outcome.code == 2 and cause in outcome.err


def test_a_cut_bundle_is_refused_whole():
    packed = SAMPLE.read_bytes()
    for cut in packed[: len(packed) // 2], packed[:-4], gzip.decompress(packed)[:9000]:
        outcome = run("check", "--from", "-", stdin=cut)
        assert outcome.code == 2 and "damaged" in outcome.err


def test_a_bundle_cannot_be_joined_with_a_paste():
    assert "cannot be joined" in run("check", "--from", SAMPLE, "-", stdin="00:00.0 0600: 8086:09a2\n").err


PLANTED = {
    "host": "larch-07",
    "domain": "corp.example",
    "user": "wendeline",
    "home": "gustavo",
    "owner": "Ops Fennel",
    "dmi": "SYS4711XQ",
    "gpu": "1653922004711",
    "uuid": "5f1c2b3a-1111-4222-8333-9c8d7e6f5a4b",
    "root": "0a1b2c3d-aaaa-4bbb-8ccc-0d1e2f3a4b5c",
    "nvme": "S64HNE0T4711",
    "usb": "4C530001230911",
    "mac": "0c:42:a1:5e:6f:70",
    "bare mac": "0c42a15e6f70",
    "ipv4": "192.0.2.77",
    "ipv6": "2001:db8::4711",
    "pcie": "b8e924030047119a",
    "tag": "7XK9Q42",
    "bmc": "JMX20394LM",
    "volume": "larch--07",
    "guid": "b8cef60300112233",
    "filer": "heron-nas",
    "initiator": "com.example:01:4711",
}


def test_redaction_leaves_no_identifier_and_the_same_findings(machine, tmp_path):
    p = PLANTED
    server = machine(
        "cmp90hx",
        hostname=f"{p['host']}.{p['domain']}",
        dmi={"product_serial": p["dmi"]},
        cmdline=f"root=UUID={p['root']} ip={p['ipv4']}::::{p['host']} pci=disable_acs_redir=0000:00:01.0",
        overrides={
            "0000:01:00.0": {"gpu": {"serial": p["gpu"], "uuid": f"GPU-{p['uuid']}"}},
            "nvme": {"nvme": {"serial": p["nvme"]}, "serial": int(p["pcie"], 16)},
            "ethernet": {"net": {"name": f"enx{p['bare mac']}", "address": p["mac"]}},
        },
        log=[
            f"NVRM: GPU at PCI:0000:01:00: GPU-{p['uuid']}",
            f"NVRM: Xid (PCI:0000:01:00): 31, pid=7, name={p['user']}, in /home/{p['home']}/run",
            f"EXT4-fs: mounted /dev/mapper/{p['volume']}--vg-root, node GUID 0x{p['guid']}",
            f"nfs: server {p['filer']} not responding; login as iqn.2004-10.{p['initiator']}",
            f"usb 1-1: SerialNumber: {p['usb']}",
            f"nfs: server {p['host'].upper()} at [{p['ipv6']}]:2049, {p['ipv4']}:111, for {p['home']}",
            f"igb 0000:04:00.0 eth0: {p['mac'].upper()} on {p['dmi']}, SN {p['pcie']}",
        ],
        files={
            "/etc/machine-id": "0123456789abcdef0123456789abcdef\n",
            "/etc/passwd": f"root:x:0:0::/root:\n{p['user']}:x:1000:1000::/:\nnvidia:x:1001:1::/:\n",
            f"/etc/modprobe.d/{p['user']}.conf": f"# by {p['user']}@{p['host']}\n",
            "/sys/class/firmware-attributes/x/attributes/SvcTag/current_value": p["tag"] + "\n",
        },
    )
    export = tmp_path / f"{p['host']}.json"
    export.write_text(
        json.dumps({"SerialNumber": p["bmc"], "Address": p["ipv4"], "Note": f"a\n{p['tag']} {p['mac']}"})
    )
    arguments = ["--attach", export, "--owner", p["owner"], "--ticket", f"T-1 {p['host']}"]
    plain = collect(server, tmp_path / "plain.tgz", *arguments)
    redacted = collect(server, tmp_path / "redacted.tgz", *arguments, "--redact")

    in_config = bytes.fromhex(p["pcie"])[::-1].hex(" ")
    before, after = (
        gzip.decompress(path.read_bytes()).decode(errors="replace").lower() for path in (plain, redacted)
    )
    for value in [*p.values(), in_config[:11], in_config[12:]]:
        assert value.lower() in before and value.lower() not in after, value

    def findings(path):
        return [
            (f["id"], f["severity"], f["subjects"], f["summary"])
            for f in run_json("check", "--from", path).json["findings"]
        ]

    assert findings(redacted) == findings(plain) != []
    files = members(redacted)
    assert files["evidence/nvml/gpu/0/uuid"] in files["evidence/dev/kmsg"]
    assert run("diff", redacted, collect(server, tmp_path / "again.tgz", *arguments, "--redact")).code == 0


@pytest.mark.parametrize(
    "content",
    [b"\x89PNG\r\n\x1a\n", gzip.compress(b"text", mtime=0), b"100: 03 00 01 00\n"],
)
def test_redaction_refuses_what_it_cannot_scrub(machine, tmp_path, content):
    (tmp_path / "extra").write_bytes(content)
    outcome = machine(devices=["l40s"]).run(
        "collect", "-o", tmp_path / "b.tgz", "--redact", "--attach", tmp_path / "extra"
    )
    assert outcome.code == 2 and "extra: --redact" in outcome.err and not (tmp_path / "b.tgz").exists()
