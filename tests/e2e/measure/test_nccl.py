"""`gpuvet nccl` against the simulated library."""

import os

import pytest

from harness import BUILD, check_text

SWITCH = [{"model": "switch", "devices": ["l40s", "l40s", "l40s"]}]
APART = ["l40s", "l40s"]
HOPPER = ["h100", "h100", "nvswitch"]
WHEEL = "lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2"


def runs(outcome):
    return {run["variant"]: run for run in outcome.json["nccl"]}


def advice(outcome):
    return [entry["setting"] for entry in outcome.json["recommendations"]["settings"]]


def test_three_variants_are_checked_and_timed(machine):
    outcome = machine(devices=SWITCH).json("nccl")
    assert (outcome.code, outcome.json["findings"]) == (0, [])
    transports = {variant: run["transports"] for variant, run in runs(outcome).items()}
    assert transports == {"p2p-disabled": {"SHM": 3}, "as-is": {"P2P": 3}, "p2p-forced": {"P2P": 3}}
    for run in runs(outcome).values():
        assert (run["version"], run["ranks"], run["transfer"]["outcome"]) == ("2.28.3", 3, "delivered")
        assert run["bus_bytes_per_second"] == pytest.approx(
            run["transfer"]["bytes_per_second"]["median"] * 4 / 3
        )
    assert runs(outcome)["as-is"]["bus_bytes_per_second"] == pytest.approx(28.6e9, rel=0.01)


@pytest.mark.false_alarm("F19")
def test_the_control_shows_that_p2p_was_not_in_use(machine):
    outcome = machine(devices=APART).json("nccl")
    assert (outcome.code, outcome.alarms()) == (0, {})
    assert "as is" in outcome.one("nccl-p2p-unused")["summary"]
    assert advice(outcome) == ["NCCL_P2P_LEVEL=SYS"]


def test_forcing_a_slow_route_is_advised_against(machine):
    outcome = machine(devices=APART, iommu="translated", cuda={"speeds": {"translated": 1}}).json(
        "nccl", "--yes"
    )
    assert "Do not raise NCCL_P2P_LEVEL" in outcome.one("nccl-p2p-slower")["advice"]
    assert advice(outcome) == ["its present settings"]


def test_wrong_sums_fail_and_nccls_diagnostics_agree(machine):
    cuda = {"nccl": 23102, "peers": [{"from": "0000:03:00.0", "fault": "corrupt"}]}
    outcome = machine(devices=SWITCH, cuda=cuda).json("nccl")
    assert outcome.alarms() == {"nccl-data": "fail", "nccl-diagnostics": "fail"}
    assert "only 4/6" in outcome.one("nccl-diagnostics")["observed"]
    assert runs(outcome)["as-is"]["bus_bytes_per_second"] is None
    assert advice(outcome) == ["NCCL_P2P_DISABLE=1"]
    assert machine(devices=SWITCH, cuda={"nccl": 23102}).json("nccl").alarms() == {}


def test_a_hang_ends_the_run_and_the_control_explains_it(machine):
    outcome = machine(devices=SWITCH, cuda={"peers": [{"fault": "mirror"}]}).json("nccl", "--deadline", "4s")
    assert outcome.alarms() == {"nccl-hang": "fail"}
    assert list(runs(outcome)) == ["p2p-disabled", "as-is"]
    assert "with P2P disabled it works, so P2P is the cause" in outcome.one("nccl-hang")["evidence"]


def test_an_error_quotes_nccls_warning(machine):
    outcome = machine(devices=SWITCH, cuda={"faults": {"ncclCommInitRank": 1}}).json("nccl")
    assert outcome.alarms() == {"nccl-error": "fail"}
    assert "Simulated failure in ncclCommInitRank" in outcome.all("nccl-error")[0]["evidence"]


def test_settings_for_tests_warn_and_do_not_spoil_the_forced_run(machine):
    server = machine(
        devices=SWITCH, files={"/etc/nccl.conf": "# NCCL_PROTO=LL\nNCCL_ALGO=Ring\nNCCL_SHM_DISABLE=0\n"}
    )
    outcome = server.json("nccl", env={"NCCL_P2P_DISABLE": "1"})
    evidence = outcome.one("test-setting")["evidence"]
    assert evidence == ["NCCL_P2P_DISABLE=1 in the environment", "NCCL_ALGO=Ring in /etc/nccl.conf"]
    assert (runs(outcome)["as-is"]["transports"], runs(outcome)["p2p-forced"]["transports"]) == (
        {"SHM": 3},
        {"P2P": 3},
    )


@pytest.mark.parametrize(
    "description, finding",
    [({"devices": APART, "cuda": {"nccl": None}}, "nccl-missing"), ({"devices": ["l40s"]}, "active-skipped")],
)
def test_what_cannot_run_does_not_pass(machine, description, finding):
    outcome = machine(**description).json("nccl")
    assert (outcome.code, outcome.alarms()) == (3, {finding: "unknown"})


def test_each_gpu_has_a_process_and_every_size_is_checked(machine):
    server = machine(devices=SWITCH, nvidia={"log_calls": True})
    outcome = server.json("nccl", "--size", "40M")
    calls = server.read("/sim/calls").split()
    assert [calls.count(name) for name in ("ncclGetUniqueId", "ncclGetVersion", "ncclCommInitRank")] == [
        3,
        9,
        9,
    ]
    for run in runs(outcome).values():
        assert [size["bytes"] >> 10 for size in run["sweep"]] == [1, 32, 512, 4 << 10, 32 << 10, 40 << 10]
        assert {size["outcome"] for size in run["sweep"]} == {"delivered"}
        assert run["transfer"] == run["sweep"][-1]
    assert "By size" in server.run("nccl", "--size", "1M").out


def test_a_fault_of_small_messages_alone_fails(machine):
    outcome = machine(devices=APART, cuda={"nccl_fault": "small-messages"}).check("--active")
    assert outcome.alarms("runtime") == {"nccl-data": "fail"}
    evidence = outcome.one("nccl-data")["evidence"]
    assert "at 256 MiB: right" in evidence and any(line.startswith("at 32 KiB: 16 B") for line in evidence)


def test_the_control_does_without_multicast(machine):
    found = runs(machine(devices=HOPPER).json("nccl"))
    assert (found["as-is"]["nvls"], found["p2p-disabled"]["nvls"]) == (True, False)
    assert found["p2p-disabled"]["bus_bytes_per_second"] < found["as-is"]["bus_bytes_per_second"] / 4

    outcome = machine(devices=HOPPER, cuda={"nccl_fault": "multicast"}).json("nccl")
    assert runs(outcome)["p2p-disabled"]["transfer"]["outcome"] == "delivered"
    assert all("multicast cannot be set up" in finding["summary"] for finding in outcome.all("nccl-error"))
    assert outcome.alarms() == {"nccl-error": "fail"}


@pytest.mark.parametrize("fault", ["crash", 1])
def test_ranks_do_not_wait_for_one_that_failed(machine, fault):
    outcome = machine(devices=SWITCH, cuda={"faults": {"ncclGetUniqueId": fault}}).json(
        "nccl", "--deadline", "1h"
    )
    assert outcome.alarms() == {"nccl-error": "fail"}


def install(server, path, content=None):
    file = server.root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content or (BUILD / "sim/libnccl.so.2").read_bytes())
    for part in [file, *file.parents[: len(file.relative_to(server.root).parents) - 1]]:
        part.chmod(0o755)
    return file


@pytest.mark.parametrize(
    "path, env",
    [
        (f"/srv/env/{WHEEL}", {"VIRTUAL_ENV": "/srv/env"}),
        ("/srv/env/lib/libnccl.so.2", {"CONDA_PREFIX": "/srv/env"}),
        (f"/srv/env/{WHEEL}", {"PATH": "/usr/bin:/srv/env/bin"}),
        ("/usr/local/" + WHEEL.replace("site-", "dist-"), {}),
    ],
)
def test_the_library_is_found_in_a_python_environment(machine, path, env):
    server = machine(devices=APART, cuda={"nccl": None})
    install(server, path)
    outcome = server.json("nccl", "--size", "1M", env=env)
    assert (outcome.code, outcome.json["nccl_library"]) == (0, path)


@pytest.mark.parametrize("weakness", ["file", "folder", "link", "owner"])
def test_a_library_that_another_user_could_replace_is_loaded_only_when_named(machine, weakness):
    server = machine(devices=APART, cuda={"nccl": None}, nvidia={"log_calls": True})
    file = install(server, f"/home/alice/env/{WHEEL}")
    if weakness == "owner" and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    elif weakness == "owner":
        os.chown(server.root / "home/alice", 1234, 1234)
    elif weakness == "link":
        target = install(server, "/scratch/libnccl.so.2")
        target.parent.chmod(0o1777)
        file.unlink()
        file.symlink_to(target)
    else:
        (file if weakness == "file" else server.root / "home").chmod(0o777)
    env = {"VIRTUAL_ENV": "/home/alice/env"}
    outcome = server.json("nccl", env=env)
    assert outcome.alarms() == {"nccl-missing": "unknown"} and "nccl" not in server.read("/sim/calls")
    assert f"the library is /home/alice/env/{WHEEL}" in outcome.one("nccl-missing")["evidence"]
    assert server.json("nccl", "--size", "1M", "--nccl-library", "/home/alice/env/").code == 0


def test_a_named_library_comes_first_and_a_wrong_name_is_refused(machine):
    server = machine(devices=APART)
    install(server, "/opt/nccl/libnccl.so.2")
    for place in "/opt/nccl", "/opt/nccl/libnccl.so.2":
        outcome = server.check("--active", "--nccl-library", place)
        assert outcome.json["measurements"]["nccl_library"] == "/opt/nccl/libnccl.so.2"
    for place, complaint in ("/opt", "has no libnccl.so.2"), ("/nowhere", "is no file or folder"):
        outcome = server.run("nccl", "--nccl-library", place)
        assert outcome.code == 2 and complaint in outcome.err


@pytest.mark.parametrize(
    "cuda, content, observed",
    [
        ({"nccl_fault": "old-driver"}, None, "driver version is insufficient"),
        ({}, b"not a library", "cannot be loaded"),
        ({}, "libnvidia-ml.so.1", "has no nccl"),
        ({"faults": {"ncclGetVersion": "crash"}}, None, "died"),
    ],
)
def test_an_unusable_library_is_no_fault_of_the_hardware(machine, cuda, content, observed):
    server = machine(devices=APART, cuda=cuda)
    other = (BUILD / "sim" / content).read_bytes() if isinstance(content, str) else content
    install(server, "/home/alice/libnccl.so.2", other)
    outcome = server.json("nccl", "--nccl-library", "/home/alice")
    assert (outcome.code, outcome.alarms(), outcome.json["nccl"]) == (3, {"nccl-library": "unknown"}, [])
    assert observed in outcome.one("nccl-library")["observed"]
    redacted = server.check("--active", "--nccl-library", "/home/alice", "--redact")
    assert redacted.alarms("runtime") == {"nccl-library": "unknown"} and "alice" not in redacted.out


def nccl_tests(*lines, failed=True):
    head = "# nThread 1 nGpus 2 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 validation: 1"
    end = (
        "node: Test NCCL failure common.cu:1005 'unhandled cuda error (run with NCCL_DEBUG=INFO for details)'"
    )
    return "\n".join([head, *lines, end if failed else "", ""])


@pytest.mark.parametrize(
    "warning, finding, words",
    [
        (
            "transport/nvls.cc:379 (nvlsAllocateMem) NCCL WARN Cuda failure 1 'invalid argument'",
            "nccl-error",
            "multicast",
        ),
        (
            "transport/multicast.cc:88 (ncclMcImport) NCCL WARN Cuda failure 401 'bad state'",
            "nccl-error",
            "multicast",
        ),
        ("enqueue.cc:47 NCCL WARN Cuda failure 'named symbol not found'", "nccl-library", "library"),
    ],
)
def test_the_warnings_of_newer_versions_name_their_cause(warning, finding, words):
    found = check_text(nccl_tests(f"node:7:7 [0] {warning}")).one(finding)
    assert found["severity"] == "fail" and words in found["summary"]


@pytest.mark.parametrize(
    "line, severity",
    [
        ("[INFO] p2p: 54/56 directed GPU P2P edges verified", "fail"),
        ("[INFO] p2p: only 54/56 GPU-to-GPU peer accesses passed verification", "fail"),
        ("[INFO] p2p: setup failed on rank 1 result=2", "warn"),
        ("[INFO] p2p: temporarily enabled context-wide CUDA peer access rank=0 cudaDev=0", None),
        ("[OK]   p2p: all 56 directed GPU P2P edges verified", None),
    ],
)
def test_the_diagnostics_of_each_version_are_weighed(line, severity):
    outcome = check_text(nccl_tests(f"node:7 NCCL DIAG {line}", failed=False))
    assert outcome.alarms().get("nccl-diagnostics") == severity
