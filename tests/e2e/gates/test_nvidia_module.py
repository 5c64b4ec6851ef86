"""Which build of NVIDIA's module is loaded, which one modprobe would load, and who notices a swap."""

import gzip
import lzma
import subprocess

import pytest
from changes import Server, ended, stops

from harness import run_json

CARDS = ["rtx4090"] * 2
FOLDER = "/lib/modules/6.8.0-60-generic"
FILE = f"{FOLDER}/updates/dkms/nvidia.ko"


def zstd(image):
    """One frame with one block that is stored as it is."""
    size = len(image)
    return (
        b"\x28\xb5\x2f\xfd\xa0" + size.to_bytes(4, "little") + (size << 3 | 1).to_bytes(3, "little") + image
    )


def module_of(outcome):
    return outcome.json["host"]["driver_module"]


def test_the_module_is_recorded_and_survives_redaction(machine, tmp_path):
    server = machine(devices=CARDS, nvidia={"open": False})
    known = module_of(server.check())
    assert known["loaded"] == known["installed"] and known["taint"] == "POE"
    assert (known["loaded"]["kind"], known["loaded"]["path"]) == ("proprietary", FILE)
    assert known["loaded"]["srcversion"] == server.read("/sys/module/nvidia/srcversion")
    notes = subprocess.run(["readelf", "-n", f"{server.root}{FILE}"], capture_output=True, text=True).stdout
    assert f"Build ID: {known['installed']['build_id']}\n" in notes
    assert server.run("collect", "--redact", "-o", tmp_path / "b.tar.gz").code == 0
    assert module_of(run_json("check", "--from", tmp_path / "b.tar.gz")) == known


@pytest.mark.parametrize(
    "nvidia, severity",
    [
        ({"installed": {"open": False}}, "warn"),
        ({"installed": {"version": "580.65.06"}}, "warn"),
        ({"patched": True, "installed": {"patched": False}}, "warn"),
        ({"installed": {"patched": True}}, "info"),
    ],
)
def test_another_module_on_disk(machine, nvidia, severity):
    outcome = machine(devices=CARDS, nvidia=nvidia).check()
    assert outcome.one("module-replaced")["severity"] == severity
    assert module_of(outcome)["loaded"]["path"] is None


@pytest.mark.parametrize(
    "name, pack, kind",
    [
        ("nvidia.ko.xz", lzma.compress, "proprietary"),
        ("nvidia.ko.zst", zstd, "proprietary"),
        ("nvidia-current.ko.gz", gzip.compress, "proprietary"),
        ("nvidia.ko.xz", lambda image: lzma.compress(image)[:-20], None),
        ("nvidia.ko", lambda image: image[:-20], None),
    ],
)
def test_packed_and_damaged_files(machine, name, pack, kind):
    server = Server(machine(devices=CARDS, nvidia={"installed": {"open": False}}))
    file = server.root / FILE.lstrip("/")
    file.with_name(name).write_bytes(pack(file.read_bytes()))
    server.write(
        f"{FOLDER}/modules.dep", f"kernel/forcedeth-nvidia.ko:\nupdates/dkms/{name}: kernel/drm.ko\n"
    )
    outcome = server.check()
    assert module_of(outcome)["installed"]["kind"] == kind
    assert outcome.alarms() == ({"module-replaced": "warn"} if kind else {})


def test_a_reload_stops_before_it_loads_another_module(machine):
    server = Server(machine(devices=CARDS, nvidia={"patched": True, "installed": {"patched": False}}))
    wish = {"nvidia": {"options": {"NVreg_EnableMSI": 0}}}
    outcome = server.apply(**wish)
    assert (ended(outcome), stops(outcome), server.writes()) == (
        (1, "refused", False),
        {"different-module"},
        [],
    )
    assert server.apply(accept="different-module", **wish).code == 0
    after = server.check()
    assert after.all("module-replaced") == [] and after.one("p2p-unavailable")


@pytest.mark.parametrize(
    "nvidia, label", [({"open": False}, "NVIDIA module"), ({"patched": True}, "NVIDIA module's build")]
)
def test_diff_notices_a_swap(machine, tmp_path, nvidia, label):
    assert machine(devices=["l40s"]).run("collect", "-o", tmp_path / "b.tar.gz").code == 0
    outcome = machine(devices=["l40s"], nvidia=nvidia).json("diff", tmp_path / "b.tar.gz")
    assert outcome.code == 1 and label in [entry["property"] for entry in outcome.json["differences"]]


def test_a_profile_notices_a_swap(machine, tmp_path):
    profile = tmp_path / "profile.yaml"
    assert (
        machine(devices=["l40s"], nvidia={"open": False}).run("profile", "capture", "-o", profile).code == 0
    )
    assert (
        "module open"
        in machine(devices=["l40s"]).check("--profile", profile).one("profile-stale")["observed"]
    )
