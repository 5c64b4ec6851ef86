"""Nodes against a profile that was captured from a good one, with noise in every simulated rate.

GPUVET_ACCEPTANCE_RUNS=20 checks the good node that many times.
"""

import json
import os
import random

import pytest
import yaml

import gpusim
from harness import Machine, run, run_json

GPU, NIC, DRIVE = "0000:03:00.0", "0000:07:00.0", "0000:09:00.0"
SWITCH = {"model": "switch", "devices": [{"model": "a100", "count": 4}, "connectx-7", "connectx-7", "nvme"]}
BOARD = {"devices": [SWITCH, "nvswitch"]}
SLOW_GPU = {"peers": [{"from": GPU, "fault": "slow"}, {"to": GPU, "fault": "slow"}]}
RUNS = int(os.environ.get("GPUVET_ACCEPTANCE_RUNS", 3))


def noise(seed=None):
    return {"GPUSIM_NOISE": str(random.randrange(1 << 32) if seed is None else seed)}


def accept(server, profile, *options, seed=1):
    return server.json("check", "--active", "--strict", "--profile", profile, *options, env=noise(seed))


def capture(server, path, *options, seed=0):
    outcome = server.json("profile", "capture", "-o", path, *options, env=noise(seed))
    assert (outcome.code, outcome.err) == (0, ""), outcome
    return path


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    root = tmp_path_factory.mktemp("good") / "machine"
    gpusim.generate(BOARD, root)
    return Machine(root)


@pytest.fixture(scope="module")
def profile(good):
    return capture(good, good.root.with_name("profile.yaml"), "--active")


def each(model, **keys):
    return {"overrides": {model: keys}}


# Where it can, a fault hits every device of its kind, so that no twin gives it away.
BAD_NODES = {
    "one-slow-gpu": ({"cuda": SLOW_GPU}, "rate-below-floor", "each involves gpu0"),
    "nvlink-crawls": ({"cuda": {"speeds": {"nvlink": 6}}}, "rate-below-floor", "13 rates are low."),
    "nvlink-a-third-slower": ({"cuda": {"speeds": {"nvlink": 15}}}, "rate-below-floor", "13 rates are low."),
    "less-memory": (each("a100", gpu={"memory": "36G"}), "profile-mismatch", "36 GiB, and the profile wants"),
    "drive-at-gen1": (each("nvme", link={"speed": 1}), "profile-mismatch", "speed of nvme0 is Gen1"),
    "drive-without-driver": (each("nvme", driver=None), "profile-mismatch", f"driver of {DRIVE} is none"),
    "smaller-drive": (
        each("nvme", nvme={"model": "SAMSUNG MZQL2960HCJR-00A07"}),
        "profile-mismatch",
        "model of nvme0 is SAMSUNG MZQL2960HCJR-00A07",
    ),
    "port-down": (each(NIC, rdma={"state": "down"}), "profile-mismatch", "Port 1 of mlx5_0 is down"),
    "nic-without-driver": (each(NIC, driver=None), "profile-mismatch", "wants mlx5_core"),
    "no-subnet-manager": (each(NIC, rdma={"state": "init"}), "profile-mismatch", "mlx5_0 is not active"),
    "ports-slow": (each("connectx-7", rdma={"rate": 200}), "profile-mismatch", "is 200 Gb/s"),
    "old-nic-firmware": (
        each("connectx-7", rdma={"firmware": "28.9.4000"}),
        "version-old",
        "28.9.4000, and the profile wants 28.39.1002 or newer",
    ),
    "no-gpudirect": ({"nvidia": {"open": False}}, "profile-mismatch", "GPUDirect RDMA is not possible"),
    "no-nccl": ({"cuda": {"nccl": None}}, "nccl-required", "requires NCCL, and it was not run"),
    "old-bios": ({"dmi": {"bios_version": "1.9"}}, "version-old", "BIOS of the host is 1.9"),
    "old-driver": ({"nvidia": {"version": "570.86.10"}}, "version-old", "driver of the host is 570.86.10"),
}


@pytest.mark.parametrize("name", BAD_NODES)
def test_a_bad_node_fails_and_its_report_fails_in_a_fleet(machine, profile, tmp_path, name):
    fault, finding_id, words = BAD_NODES[name]
    server = machine(**BOARD, **fault, hostname=name)
    outcome = accept(server, profile)
    finding = outcome.one(finding_id)
    assert (outcome.code, finding["severity"]) == (1, "fail") and words in finding["summary"], outcome
    # That node has the proprietary module in place of the profile's.
    swap = {"profile-stale"} if name == "no-gpudirect" else set()
    assert {"profile-stale", "evidence-missing"} & set(outcome.alarms()) == swap, outcome

    (tmp_path / "report.json").write_text(server.json("check", "--active", env=noise(1)).out)
    survey = run_json("fleet", tmp_path / "report.json", "--profile", profile)
    assert (survey.code, survey.json["groups"][0]["findings"]) == (1, outcome.alarms())


@pytest.mark.parametrize("scenario", ["hgx-a100", "pcie-8gpu"])
def test_a_good_node_passes_every_time(machine, tmp_path, scenario):
    seeds = random.sample(range(1 << 32), RUNS + 1)
    profile = capture(machine(scenario), tmp_path / "profile.yaml", "--active", seed=seeds.pop())
    assert set(yaml.safe_load(profile.read_text())["floors"]) == {
        "all_reduce",
        *(f"gpu{n}" for n in range(8)),
    }
    sibling, rates = machine(scenario, hostname="sibling"), set()
    for seed in seeds:
        outcome = accept(sibling, profile, seed=seed)
        assert (outcome.code, outcome.alarms()) == (0, {}), (seed, profile.read_text())
        assert all(entry["met"] for entry in outcome.json["profile"]["expectations"])
        rates.add(outcome.json["measurements"]["nccl"][0]["bus_bytes_per_second"])
    assert len(rates) == RUNS


def test_a_better_node_passes(machine, profile):
    overrides = {
        "connectx-7": {"rdma": {"firmware": "28.100.1"}},
        "a100": {"gpu": {"memory": "40536M"}},  # as an older driver counts it
    }
    outcome = accept(machine(**BOARD, overrides=overrides, cuda={"speeds": {"nvlink": 24.5}}), profile)
    assert (outcome.code, outcome.alarms()) == (0, {})


def test_capture_without_traffic_records_all_but_the_floors(good, profile, tmp_path):
    plain, active = (yaml.safe_load(path.read_text()) for path in (capture(good, tmp_path / "p"), profile))
    assert active.pop("floors") and plain == active
    assert (plain["nccl"], plain["gpudirect_rdma"]) == (True, True)
    assert good.check("--profile", profile, "--strict").code == 0


def test_what_the_good_node_lacks_is_not_required(machine, tmp_path):
    spare = {"rdma": {"state": "down"}}
    server = machine(**BOARD, cuda={"nccl": None}, overrides={"connectx-7": spare})
    captured = server.run("profile", "capture", "--active", "-o", tmp_path / "p")
    assert captured.code == 0 and "does not require NCCL" in captured.err
    assert accept(server, tmp_path / "p").code == accept(machine(**BOARD), tmp_path / "p").code == 0


@pytest.mark.parametrize(
    "cuda, code, words",
    [
        (SLOW_GPU, 1, "gpu0 (0000:03:00.0) sends and receives"),
        ({"gpus": {GPU: {"fault": "prohibited"}}}, 3, "measured"),
    ],
)
def test_floors_come_only_from_a_sound_and_whole_run(machine, tmp_path, cuda, code, words):
    outcome = machine(**BOARD, cuda=cuda).run("profile", "capture", "--active", "-o", tmp_path / "p")
    assert outcome.code == code and words in outcome.err and not (tmp_path / "p").exists()


def test_the_margin(good, profile, tmp_path):
    usual, wide = (
        yaml.safe_load(path.read_text())["floors"]["gpu0"]["gpu1"]
        for path in (profile, capture(good, tmp_path / "p", "--active", "--margin", "60"))
    )
    assert wide == pytest.approx(usual / 2, rel=0.001)
    assert good.run("profile", "capture", "--margin", "10").code == 2
    assert good.run("profile", "capture", "--active", "--margin", "100").code == 2


@pytest.mark.parametrize("options", [["--size", "1M"], ["--only", "0,1"], ["--only", "0"]])
def test_a_smaller_test_is_undecided(good, profile, options):
    outcome = accept(good, profile, *options)
    assert (outcome.code, set(outcome.alarms().values())) == (3, {"unknown"}), outcome


@pytest.mark.parametrize(
    "cuda, alarms, slow",
    [
        (SLOW_GPU, {"gpu-slow": "fail", "p2p-below-ceiling": "warn"}, [GPU]),
        ({"peers": [{"to": GPU, "fault": "slow"}]}, {"gpu-slow": "fail", "p2p-below-ceiling": "warn"}, [GPU]),
        (
            {"peers": [{"from": GPU, "to": "0000:04:00.0", "fault": "slow"}]},
            {"p2p-below-ceiling": "warn"},
            [],
        ),
        ({"speeds": {"nvlink": 6}}, {"p2p-below-ceiling": "warn"}, []),
    ],
    ids=["both-ways", "receiving", "one-pair", "all-pairs"],
)
def test_slow_nvlink_needs_no_profile(machine, cuda, alarms, slow):
    outcome = machine(**BOARD, cuda=cuda).json("check", "--active", env=noise(2))
    assert outcome.alarms() == alarms
    assert [finding["subjects"][0] for finding in outcome.all("gpu-slow")] == slow
    assert outcome.one("p2p-below-ceiling")["caused_by"] == ("gpu-slow" if slow else None)
    assert {pair["route"]["ceiling_bytes_per_second"] for pair in outcome.json["measurements"]["pairs"]} == {
        12 * 25e9
    }


def test_a_second_slow_gpu_does_not_hide_the_first(machine):
    slow = [GPU, "0000:04:00.0"]
    peers = [{end: gpu, "fault": "slow"} for gpu in slow for end in ("from", "to")]
    outcome = machine("hgx-a100", cuda={"peers": peers}).check("--active")
    assert [finding["subjects"][0] for finding in outcome.all("gpu-slow")] == slow


def test_a_profile_without_the_new_keys_keeps_its_meaning(machine, tmp_path):
    (tmp_path / "p").write_text(
        'version: 1\nversions: {bios: "2.1 01/15/2025"}\ndevices: [{role: nvme, generation: 4}]\n'
    )
    faults = {"dmi": {"bios_version": "1.9"}, "cuda": {"nccl": None}, **each("nvme", link={"speed": 1})}
    outcome = machine(**BOARD, **faults).check("--active", "--profile", tmp_path / "p")
    assert (outcome.code, outcome.alarms()) == (0, {"profile-stale": "warn"})
    assert "update the node" in outcome.one("profile-stale")["advice"]


@pytest.fixture(scope="module")
def report(good):
    return good.check().out


def survey_bios(report, folder, versions, least):
    for name, bios in versions.items():
        document = json.loads(report)
        document["host"].update(name=name, bios=bios)
        (folder / name).write_text(json.dumps(document))
    (folder / ".profile").write_text(json.dumps({"version": 1, "min_versions": {"bios": least}}))
    odd = run_json("fleet", folder, "--profile", folder / ".profile").json["profile"]["odd_nodes"]
    return {node["name"]: (node["status"], node["findings"][0]["id"]) for node in odd}


@pytest.mark.parametrize(
    "older, newer",
    [
        ("2.9.4 01/15/2025", "2.10.0 01/15/2025"),
        ("535.98", "535.104.05"),
        ("570", "570.26"),
        ("22.9.4000", "22.39.1002"),
        ("1.4 02/01/2023", "1.4a 02/01/2023"),
        ("1.4a", "1.4b"),
        ("1.4c", "2.0"),
        ("v1.9", "1.10"),
        ("2.0-rc1", "2.0"),
        ("0904", "1203"),
        ("F9", "F12"),
        ("U32 11/13/2019", "U32 01/23/2021"),
        ("F31n (SCP: 2.10.20220810) 09/30/2022", "F31 01/05/2023"),
        ("1.90 12/20/2022", "1.A0 03/01/2023"),
        ("-[IVE148M-2.41]- 10/31/2019", "-[IVE160M-2.70]- 07/17/2020"),
        ("SE5C620.86B.02.01.0008.031920191559", "SE5C620.86B.02.01.0012.070720200218"),
        ("1." + "9" * 30, "1." + "1" * 31),
    ],
)
def test_versions_in_order(report, tmp_path, older, newer):
    versions = {"older": older, "newer": newer}
    assert survey_bios(report, tmp_path, versions, newer) == {"older": ("fail", "version-old")}
    assert survey_bios(report, tmp_path, versions, older) == {}


@pytest.mark.parametrize(
    "one, other",
    [
        ("R05 01/15/2025", "M10 01/15/2025"),
        ("L1.23", "P1.20"),
        ("F31a", "F31"),
        ("2.4 01/15/2025", "2.5 06/01/2024"),
        ("Default string", "2.1"),
        ("-", "2.1"),
    ],
)
def test_versions_that_cannot_be_ordered(report, tmp_path, one, other):
    versions = {"one": one, "other": other}
    assert survey_bios(report, tmp_path, versions, one) == {"other": ("unknown", "version-unordered")}
    assert survey_bios(report, tmp_path, versions, other) == {"one": ("unknown", "version-unordered")}


@pytest.mark.parametrize(
    "text, message",
    [
        ("floors: {gpu2: {to_host: 1}}", "floors.gpu2: 'gpu2' is not one of the 2 GPUs"),
        ("floors: {gpu0: {gpu0: 1}}", "a GPU is not its own peer"),
        ("floors: {gpu0: {host: 1}}", "expected from_host, to_host or a peer"),
        ("floors: {gpu0: {gpu1: 21000000000}}", "expected a rate in GB/s"),
        ("floors: {gpu0: {gpu1: -1}}", "floors.gpu0.gpu1: expected"),
        ("floors: {all_reduce: {ranks: 2}}", "the key 'rate' is missing"),
        ("min_versions: {bois: 1}", "did you mean bios?"),
        ("nccl: maybe", "nccl: expected"),
    ],
)
def test_a_bad_key_is_named(tmp_path, text, message):
    (tmp_path / "p").write_text(f"version: 1\ndevices: [{{role: gpu}}, {{role: gpu}}]\n{text}\n")
    outcome = run("check", "--profile", tmp_path / "p", "--from", "-", stdin="00:00.0 0600: 8086:09a2\n")
    assert outcome.code == 2 and message in outcome.err, outcome
