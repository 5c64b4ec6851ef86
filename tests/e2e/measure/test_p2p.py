"""`gpuvet p2p` on simulated servers. Every rate here comes from the simulator's model."""

import os
import pty
import subprocess

import pytest

from harness import BINARY, environment

A, B, C = "0000:03:00.0", "0000:04:00.0", "0000:05:00.0"
TWO = [{"model": "switch", "devices": ["l40s", "l40s"]}]
THREE = [{"model": "switch", "devices": ["l40s", "l40s", "l40s"]}]
SOCKETS = [
    {"bus": "0000:00", "numa": 0, "devices": TWO},
    {"bus": "0000:80", "numa": 1, "devices": TWO},
]


def pair(outcome, source, target):
    return next(p for p in outcome.json["pairs"] if (p["from"], p["to"]) == (source, target))


def outcomes(entry):
    return {method: transfer["outcome"] for method, transfer in entry["transfers"].items()}


def rate(entry, method):
    return entry["transfers"][method]["bytes_per_second"]["median"] / 1e9


def settings(outcome):
    return {entry["program"]: entry["setting"] for entry in outcome.json["recommendations"]["settings"]}


def test_a_healthy_pair_is_verified_and_timed_every_way(machine):
    outcome = machine(devices=TWO).json("p2p")
    assert (outcome.code, outcome.json["simulated"], outcome.alarms()) == (0, True, {})
    for entry in outcome.json["pairs"]:
        assert outcomes(entry) == dict.fromkeys(
            ["copy", "write", "read", "flag", "both-ways", "staged"], "delivered"
        )
        ceiling = entry["route"]["ceiling_bytes_per_second"] / 1e9
        for method in ("copy", "write", "read"):
            assert 0.99 * ceiling < rate(entry, method) < ceiling
        assert rate(entry, "both-ways") == pytest.approx(2 * rate(entry, "copy"), rel=0.01)
        assert rate(entry, "staged") < 0.5 * ceiling
        assert entry["latency_seconds"]["median"] == pytest.approx(1.2e-6, rel=0.01)
        assert entry["staged_latency_seconds"]["median"] == pytest.approx(12e-6, rel=0.01)
    assert settings(outcome)["llama.cpp"] == "GGML_CUDA_P2P=1"


def test_whole_buffers_survive_when_the_simulator_computes_every_byte(machine):
    outcome = machine(devices=TWO, cuda={"computed": "1M"}).json("p2p", "--size", "1M", "--verify-only")
    assert outcome.code == 0
    assert pair(outcome, B, A)["transfers"]["write"] == {
        "outcome": "delivered",
        "bytes": 1 << 20,
        "wrong_bytes": 0,
        "first_wrong": 0,
        "bytes_per_second": None,
    }


def test_cmp90hx_blames_the_iommu_and_not_acs(machine):
    server = machine("cmp90hx")
    outcome = server.json("p2p", "--yes")
    assert (outcome.code, outcome.alarms()) == (1, {"p2p-slower-than-staged": "fail"})
    finding = outcome.one("p2p-slower-than-staged")
    assert "IOMMU" in finding["summary"] and "ACS" not in finding["summary"] + finding["advice"]
    assert any("ACS is not the cause" in line for line in finding["evidence"])
    for entry in outcome.json["pairs"]:
        assert (rate(entry, "copy"), rate(entry, "staged")) == pytest.approx((0.25, 1.6), rel=0.01)
        assert entry["route"]["ceiling_bytes_per_second"] == pytest.approx(3.35e9, rel=0.02)
    assert settings(outcome)["NCCL"] == "NCCL_P2P_DISABLE=1"

    for group_type in server.root.glob("sys/kernel/iommu_groups/*/type"):
        group_type.write_text("identity\n")
    outcome = server.json("p2p", "--yes")
    assert (outcome.code, outcome.alarms()) == (0, {})
    assert [rate(entry, "copy") for entry in outcome.json["pairs"]] == pytest.approx([3.35] * 20, rel=0.01)
    assert settings(outcome)["NCCL"] == "NCCL_P2P_LEVEL=SYS"


def test_the_ceiling_of_those_cards_at_gen2(machine):
    server = machine("cmp90hx", overrides={"cmp90hx": {"link": {"max_speed": 2}}})
    for entry in server.json("p2p", "--yes", "--verify-only", "--only", "0,4").json["pairs"]:
        assert entry["route"]["narrowest_link"] == "Gen2 x16"
        assert entry["route"]["ceiling_bytes_per_second"] == pytest.approx(6.70e9, rel=0.02)


@pytest.mark.parametrize(
    "fault, wrong",
    [
        ("lost-writes", {"copy": "unchanged", "write": "unchanged"}),
        ("mirror", {"copy": "mirrored", "write": "mirrored", "read": "zeros"}),
        ("corrupt", {"copy": "corrupt", "write": "corrupt", "read": "corrupt"}),
        ("stale-flag", {"flag": "unseen"}),
        ("lost-atomics", {"atomics": "unchanged"}),
    ],
)
def test_a_fault_in_one_direction_is_found_there_alone(machine, fault, wrong):
    server = machine(
        devices=THREE,
        overrides={"l40s": {"gpu": {"p2p": {"atomics": "OK"}}}},
        cuda={"peers": [{"from": B, "to": A, "fault": fault}]},
    )
    outcome = server.json("p2p", "--group", "2")
    assert (outcome.code, outcome.alarms()) == (1, {"p2p-data": "fail"})
    assert outcome.one("p2p-data")["subjects"] == [A, B]
    broken = pair(outcome, B, A)
    assert {method: how for method, how in outcomes(broken).items() if how != "delivered"} == wrong
    assert broken["transfers"]["copy"]["bytes_per_second"] is None
    assert outcomes(pair(outcome, A, B))["atomics"] == "delivered"
    assert outcome.json["recommendations"]["groups"][0]["gpus"] == [A, C]
    assert settings(outcome)["vLLM"] == "--disable-custom-all-reduce"


@pytest.mark.false_pass("P6")
def test_a_staged_copy_is_never_called_p2p(machine):
    server = machine(devices=["rtx4090", "rtx4090"])
    outcome = server.json("p2p")
    assert (outcome.code, outcome.alarms()) == (0, {})
    assert [outcomes(entry) for entry in outcome.json["pairs"]] == [{"staged": "delivered"}] * 2
    assert outcome.one("p2p-staged")["severity"] == "info"
    assert "2 directed pairs had no P2P to test" in server.run("p2p", "--verify-only").out


def test_access_that_cannot_be_enabled_is_not_tested_by_staging(machine):
    outcome = machine(devices=TWO, cuda={"peers": [{"from": A, "fault": "no-mapping"}]}).json("p2p")
    assert outcome.alarms() == {"p2p-error": "fail"}
    assert outcomes(pair(outcome, A, B)) == {"staged": "delivered"}


def test_ten_gpus_stay_within_the_limit_of_eight_peers(machine):
    outcome = machine(devices=[{"model": "l40s", "count": 10}]).json("p2p", "--verify-only")
    assert (outcome.code, len(outcome.json["pairs"])) == (0, 90)


def test_one_gpu_gets_host_and_local_copies(machine):
    server = machine(devices=["h100"])
    (gpu,) = server.json("p2p").json["gpus"]
    assert outcomes(gpu) == dict.fromkeys(["to-gpu", "from-gpu", "local-copy", "local-kernel"], "delivered")
    assert "kernel's copy" in server.run("p2p").out


@pytest.mark.incident("near-slower-than-far")
def test_near_pairs_slower_than_far_ones_blame_acs(machine):
    outcome = machine(roots=SOCKETS, overrides={"switch-port": {"acs": 0x1D}}).json("p2p")
    assert outcome.alarms() == {"p2p-near-slower": "warn"}
    assert "ACS" in outcome.one("p2p-near-slower")["summary"]


@pytest.mark.incident("slow-across-sockets")
def test_a_slow_socket_crossing_keeps_p2p_within_a_socket(machine):
    outcome = machine(roots=SOCKETS, cuda={"speeds": {"socket": 3}}).json("p2p")
    assert (outcome.code, outcome.alarms()) == (0, {"p2p-slower-than-staged": "warn"})
    assert "between sockets" in outcome.one("p2p-slower-than-staged")["summary"]
    assert settings(outcome)["NCCL"] == "NCCL_P2P_LEVEL=PHB"
    assert outcome.json["recommendations"]["groups"][0]["gpus"] == [A, B]


@pytest.mark.incident("speed-change-disabled")
def test_a_link_is_judged_under_load(machine):
    held = {"link": {"speed": 2, "autonomous_speed_disable": True}}
    outcome = machine(devices=TWO, overrides={B: held}).json("p2p")
    finding = outcome.one("link-slow-under-load")
    assert (finding["subjects"], finding["observed"], finding["expected"]) == ([B], "Gen2 x16", "Gen4 x16")
    assert "bit 5" in finding["advice"]
    assert "a link above gpu1" in outcome.one("p2p-below-ceiling")["summary"]


@pytest.mark.parametrize(
    "description",
    [
        {"overrides": {B: {"port": {"link": {"target_speed": 2}}}}},
        {"cuda": {"gpus": {B: {"throttle": "power-cap"}}}},
    ],
)
def test_a_deliberate_cap_is_no_alarm(machine, description):
    assert machine(devices=TWO, **description).json("p2p").alarms() == {}


def test_a_throttled_gpu_explains_its_slow_pair(machine):
    cuda = {"gpus": {B: {"throttle": "thermal"}}, "peers": [{"from": B, "fault": "slow"}]}
    outcome = machine(devices=TWO, cuda=cuda).json("p2p")
    assert outcome.one("gpu-throttled")["subjects"] == [B]
    assert "gpu1 is throttled" in outcome.one("p2p-slower-than-staged")["summary"]


def test_a_slowdown_counts_only_if_it_outlasts_the_change_of_clocks(machine):
    outcome = machine(devices=TWO, cuda={"gpus": {B: {"throttle": "slowdown"}}}).json("p2p")
    assert outcome.one("gpu-throttled")["subjects"] == [B]


def test_a_driver_that_is_slow_to_start_is_asked_again(machine):
    server = machine(devices=TWO, files={"/sim/nth-call": "1 hang GetHandleByIndex\n"})
    outcome = server.json("p2p", "--verify-only", "--timeout", "3s")
    assert (outcome.code, outcome.alarms(), server.read("/sim/nth-call")[0]) == (0, {}, "0")


def test_a_compatibility_library_on_the_wrong_gpu_is_named(machine):
    outcome = machine(devices=TWO, cuda={"faults": {"cuInit": 804}}).json("p2p")
    assert "cuda-compat" in outcome.one("cuda-error")["advice"]


def test_a_bad_link_shows_in_the_host_control(machine):
    cuda = {
        "gpus": {B: {"fault": "link"}, C: {"fault": "slow-link"}},
        "peers": [{"to": B, "fault": "corrupt"}],
    }
    outcome = machine(devices=THREE, cuda=cuda).json("p2p")
    assert outcome.one("host-data")["subjects"] == [B]
    assert outcome.one("host-slow")["subjects"] == [C]
    assert "not P2P routing" in outcome.one("p2p-data")["advice"]


def test_a_container_that_hides_sysfs_is_still_tested(machine):
    hidden = {"container": True, "files": {"/sys/bus/pci/devices": None}}
    outcome = machine(devices=TWO, cuda={"peers": [{"from": A, "fault": "slow"}]}, **hidden).json("p2p")
    assert outcomes(pair(outcome, B, A))["flag"] == "delivered"
    assert "container" in outcome.one("p2p-route-hidden")["summary"]
    assert "container" in outcome.one("p2p-slower-than-staged")["summary"]


def test_only_errors_that_the_test_provoked_count(machine):
    xid = "NVRM: Xid (PCI:0000:03:00): 31, pid=7, name=x, MMU Fault"
    earlier = {"devices": TWO, "log": [xid], "overrides": {A: {"aer": {"correctable": {"BadTLP": 50}}}}}
    quiet = machine(**earlier)
    assert quiet.json("p2p", "--verify-only").json["errors"] == []

    replayed = (quiet.root / "sim/driver.json").read_text().replace('"replays": 0', '"replays": 40', 1)
    writes = {
        f"/sys/bus/pci/devices/{A}/aer_dev_correctable": "BadTLP 80\nTOTAL_ERR_COR 80\n",
        "/dev/kmsg": f"4,9000,99000000,-;{xid}\n",
        "/sim/driver.json": replayed,
    }
    outcome = machine(**earlier, cuda={"traffic_writes": writes}).json("p2p", "--verify-only")
    assert outcome.alarms() == {"errors-under-load": "fail"}
    counts = {error["what"]: error["count"] for error in outcome.json["errors"]}
    assert counts == {"correctable AER errors": 30, f"log: {xid}": 1, "PCIe replays": 40}


def test_a_busy_gpu_is_refused_even_with_yes(machine):
    server = machine(
        devices=THREE, overrides={B: {"gpu": {"uuid": "GPU-00000000-0000-0000-0000-00000000000b"}}}
    )
    (server.root / "sim/processes").write_text("4242 GPU-00000000-0000-0000-0000-00000000000b 1048576\n")
    outcome = server.json("p2p", "--yes")
    assert (outcome.code, outcome.one("gpu-busy")["subjects"]) == (3, [B])
    assert [gpu["bdf"] for gpu in outcome.json["gpus"]] == [A, C]
    assert server.json("p2p", "--only", "0,2").code == 0


def test_the_callers_visible_devices_are_honoured(machine):
    server = machine(devices=THREE)
    outcome = server.json("p2p", "--verify-only", env={"CUDA_VISIBLE_DEVICES": "2,1"})
    assert (outcome.code, [(gpu["index"], gpu["bdf"]) for gpu in outcome.json["gpus"]]) == (
        3,
        [(1, B), (2, C)],
    )
    assert server.json("p2p", env={"CUDA_VISIBLE_DEVICES": ""}).alarms() == {"active-skipped": "unknown"}


def test_a_predicted_crash_sends_no_traffic_without_agreement(machine):
    server = machine(devices=TWO, iommu="translated", nvidia={"log_calls": True})
    outcome = server.json("p2p")
    assert (outcome.code, outcome.alarms()) == (3, {"active-declined": "unknown"})
    assert "cuDevicePrimaryCtxRetain" not in (server.root / "sim/calls").read_text()
    # With no peer access there is no peer traffic, and nothing to ask.
    assert machine(devices=["rtx4090", "rtx4090"], iommu="translated").json("p2p").code == 0


@pytest.mark.parametrize("answer, code", [(b"y\n", 0), (b"\n", 3)])
def test_a_terminal_is_asked_and_shown_progress(machine, answer, code):
    server = machine(devices=TWO, iommu="translated")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    process = subprocess.run(
        [BINARY, "p2p"],
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        env=environment(server.root),
        timeout=120,
    )
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(keyboard, 65536)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == code
    assert b"the IOMMU translates for gpu0" in shown
    assert (b"] verifying P2P" in shown) == (b"Copies from row to column" in process.stdout) == (code == 0)


@pytest.mark.parametrize(
    "cuda, finding, severity",
    [
        ({"library": False}, "cuda-missing", "fail"),
        ({"faults": {"cuInit": 34}}, "cuda-stub", "fail"),
        ({"faults": {"cuInit": 802}}, "cuda-error", "fail"),
        ({"faults": {"cuModuleLoadData": 221}}, "cuda-error", "unknown"),
        ({"faults": {"cuMemAlloc": 2}}, "gpu-memory", "unknown"),
        ({"faults": {"cuDevicePrimaryCtxRetain": 46}}, "gpu-busy", "unknown"),
        ({"gpus": {B: {"fault": "prohibited"}}}, "gpu-busy", "unknown"),
        ({"faults": {"cuLaunchKernel": "crash"}}, "cuda-error", "fail"),
        ({"faults": {"cuLaunchKernel": 0}}, "cuda-error", "fail"),
        ({"faults": {"cuCtxEnablePeerAccess": 0}}, "p2p-error", "fail"),
        ({"gpus": {B: {"fault": "absent"}}}, "cuda-device-count", "fail"),
    ],
)
def test_a_broken_runtime_is_a_named_finding(machine, cuda, finding, severity):
    assert machine(devices=TWO, cuda=cuda).json("p2p").alarms() == {finding: severity}


def test_buffers_shrink_to_the_memory_that_there_is(machine):
    outcome = machine(devices=TWO, overrides={B: {"gpu": {"memory": "20M"}}}).json("p2p")
    assert (outcome.code, pair(outcome, A, B)["transfers"]["copy"]["bytes"]) == (0, 8 << 20)
    assert machine(devices=TWO, overrides={B: {"gpu": {"memory": "1M"}}}).json("p2p").alarms() == {
        "gpu-memory": "unknown"
    }


def test_a_machine_with_no_gpu_is_undecided(machine):
    outcome = machine(devices=["nvme"]).json("p2p")
    assert (outcome.code, outcome.alarms()) == (3, {"active-skipped": "unknown"})


@pytest.mark.parametrize(
    "option, value",
    [("--size", "12"), ("--size", "big"), ("--only", "7"), ("--group", "1"), ("--deadline", "0")],
)
def test_a_bad_option_is_named(machine, option, value):
    outcome = machine(devices=TWO).run("p2p", option, value)
    assert outcome.code == 2 and option in outcome.err and value in outcome.err
