"""The output of simpleP2P, nvbandwidth, dcgmi diag and nccl-tests' other collectives, and NCCL's topology."""

import json

import pytest

from harness import CORPUS, check_text, needs_corpus, run, run_json
from pastes import PAIR, nccl_tests, sample

SIMPLE = sample("tool-simplep2p.txt")
WRONG = "Verification error @ element 1: val = nan, ref = 4.000000\n"
BANDWIDTH, BANDWIDTH_JSON = sample("tool-nvbandwidth.txt"), sample("tool-nvbandwidth.json")
PATTERN_ERROR = "ASSERT in expression h_errorFlag == 0 in void memcmpPatternHelper() : memcpy.cpp:9\n"
RULE = f"+{'-' * 27}+{'-' * 48}+\n"


def read(text):
    return run_json("p2p", "--from", "-", stdin=text)


def dcgm(*rows, ids="20b5,20b5"):
    """Messages are cut into pieces of 45 characters, as dcgmi does."""
    lines = []
    for name, text in [("Diagnostic", "Result"), ("GPU Device IDs Detected", ids), *rows]:
        for at in range(0, len(text), 45):
            lines.append(f"| {'' if at else name:<25} | {text[at:at + 45]:<46} |\n")
    return RULE + "".join(lines) + RULE


def failed(message, **options):
    return dcgm(("PCIe", "Fail - All"), ("Warning", message), **options)


def links_down(links):
    return ", ".join(f"GPU 0's NvLink link {link} is currently down Run a diagnostic." for link in links)


def dcgm_json(result):
    tests = [{"name": "PCIe", "results": [result]}]
    return json.dumps({"DCGM GPU Diagnostic": {"test_categories": [{"tests": tests}]}})


CUT = {"benchmark-incomplete": "unknown"}
UNCHECKED = {"p2p-unverified": "unknown"}
CASES = {
    "simple": (SIMPLE, {}),
    "simple-hip": (SIMPLE.replace("cuda", "hip").replace("NVIDIA L40S", ""), {}),
    "simple-wrong": (SIMPLE.replace("Test passed", WRONG + "Test failed!"), {"p2p-data": "fail"}),
    "simple-only-errors": (WRONG, {"p2p-data": "fail"}),
    "simple-only-verdict": (SIMPLE.replace("passed", "failed!"), {"p2p-data": "fail"}),
    "simple-then-passes": (WRONG + SIMPLE, {"p2p-data": "fail"}),
    "simple-hung": (SIMPLE.split("Copy data")[0], CUT),
    "simple-crawls": (SIMPLE.replace("24.50", "0.25"), {"p2p-slower-than-staged": "warn"}),
    "simple-no-access": ("Peer to Peer access is not available amongst GPUs in the system, waiving.\n", {}),
    "bandwidth": (BANDWIDTH, {}),
    "bandwidth-json": (BANDWIDTH_JSON, {}),
    "bandwidth-skips": ("$ ./nvbandwidth -s\n" + BANDWIDTH, UNCHECKED),
    "bandwidth-json-skips": ("$ /opt/nvbandwidth -js | tee out\n" + BANDWIDTH_JSON, UNCHECKED),
    "bandwidth-skips-later": ("$ nvbandwidth -i 5 \\\n  --skipVerification\n" + BANDWIDTH, UNCHECKED),
    "bandwidth-other-s": ("~/nvbandwidth make -s\n$ srun -s nvbandwidth -v | less -s\n" + BANDWIDTH, {}),
    "bandwidth-old": (BANDWIDTH.replace("v0.8", "v0.1"), UNCHECKED),
    "bandwidth-latency": (BANDWIDTH.replace("memcpy_", "latency_").replace("GB/s", "ns"), UNCHECKED),
    "bandwidth-host": (BANDWIDTH.replace("25.20", "12.40"), {"host-slow": "warn"}),
    "bandwidth-json-host": (BANDWIDTH_JSON.replace("25.20", "12.4"), {"host-slow": "warn"}),
    "bandwidth-pair": (BANDWIDTH.replace("26.10", " 2.10"), {"p2p-slower-than-staged": "warn"}),
    "bandwidth-wrong": (BANDWIDTH.split("memcpy CE GPU")[0] + PATTERN_ERROR, {"p2p-data": "fail"}),
    "bandwidth-wrong-host": (BANDWIDTH.split("memcpy CE CPU")[0] + PATTERN_ERROR, {"host-data": "fail"}),
    "bandwidth-json-wrong": (json.dumps({"nvbandwidth": {"error": PATTERN_ERROR}}), {"p2p-data": "fail"}),
    "bandwidth-cuda": (
        BANDWIDTH + "[CUDA_ERROR_UNKNOWN] unknown error in expression cuInit(0)\n",
        {"cuda-error": "fail"},
    ),
    "bandwidth-hung": (BANDWIDTH.split("memcpy CE GPU")[0], CUT),
    "bandwidth-json-cut": (BANDWIDTH_JSON.split("26.30")[0], CUT),
    "dcgm": (dcgm(("PCIe", "Pass - All"), ("Info", "GPU 0 has no PCIe replay"), ("EUD", "Skip - All")), {}),
    "dcgm-3": (sample("tool-dcgmi.txt"), {"dcgm-memory": "fail"}),
    "dcgm-4": (
        dcgm(("memory", "Fail"), ("", "GPU1: Fail"), ("Warning: GPU1", "Detected XID 48")),
        {"dcgm-reset": "fail"},
    ),
    "dcgm-4-warning": (
        dcgm(("software", "Pass"), ("", "GPU0: Pass"), ("Warning: GPU0", "Persistence mode for GPU 0")),
        {"dcgm-software": "warn"},
    ),
    "dcgm-no-reason": (dcgm(("PCIe", "Fail - All")), {"tool-failed": "fail"}),
    "dcgm-new-reason": (failed("Something that no version has said so far"), {"tool-failed": "fail"}),
    "dcgm-width": (failed("GPU 1 is running at PCI link width 8X, which is low"), {"dcgm-pcie": "fail"}),
    "dcgm-no-bridge": (failed(links_down(range(12))), {}),
    "dcgm-loose-bridge": (failed(links_down(range(4, 8))), {"dcgm-nvlink": "warn"}),
    "dcgm-module": (failed(links_down(range(12)), ids="20b2"), {"dcgm-nvlink": "fail"}),
    "dcgm-unknown-card": (failed(links_down(range(12)), ids=""), {"dcgm-nvlink": "unknown"}),
    "dcgm-no-bridge-and-more": (
        failed(links_down(range(12)) + ", GPU 0 unsuccessfully wrote data to GPU 1 in a peer-to-peer test"),
        {"p2p-data": "fail"},
    ),
    "dcgm-cut": (dcgm(("Denylist", "Pass"))[:-len(RULE)], CUT),
    "dcgm-json": (dcgm_json({"gpu_id": "0", "status": "Pass"}), {}),
    "dcgm-json-2": (
        dcgm_json({"gpu_ids": "0,1", "status": "Fail", "warnings": "There were thermal violations"}),
        {"dcgm-throttled": "fail"},
    ),
    "dcgm-json-4": (sample("tool-dcgmi.json"), {"dcgm-memory": "fail"}),
    "dcgm-json-cut": (sample("tool-dcgmi.json").split("test_summary")[0], {"dcgm-memory": "fail"}),
    "nccl": (nccl_tests(), {}),
    "nccl-check-off": (nccl_tests(wrong="N/A"), {"nccl-unverified": "unknown"}),
    "nccl-blank-redop": (nccl_tests("./alltoall_perf").replace("sum", ""), {}),
    "nccl-in-place-unchecked": (nccl_tests("./alltoall_perf").replace("99.00  0\n", "99.00  N/A\n"), {}),
    "nccl-timestamps": (
        nccl_tests(wrong="7")
        .replace("#wrong\n", "#wrong timestamp\n")
        .replace("  7\n", "  7 2025-01-15 12:00:00\n"),
        {"nccl-data": "fail"},
    ),
    "nccl-rows-only": (nccl_tests(wrong="7").split("#wrong\n")[1], {"nccl-data": "fail"}),
    "nccl-footer-only": ("# Out of bounds values : 4 FAILED\n", {"nccl-data": "fail", **CUT}),
    "nccl-failure-only": ("box: Test NCCL failure common.cu:9 'internal error'\n", {"nccl-error": "fail"}),
}
PREFIXES = ["[1,0]<stdout>:", " 3: ", "[pod/job-0/main] 2025-01-15T12:00:00.123456789Z ", "worker-1  | "]


@pytest.mark.parametrize("case", CASES)
def test_a_programs_output_gets_its_verdict_behind_any_prefix_and_once_saved(case):
    text, alarms = CASES[case]
    outcome = read(text)
    assert outcome.alarms() == alarms
    assert read(outcome.out).json["findings"] == outcome.json["findings"]
    for prefix in PREFIXES:
        assert read("".join(prefix + line for line in text.splitlines(True))).alarms() == alarms, prefix


def test_another_table_of_failures_is_not_dcgms():
    assert run("p2p", "--from", "-", stdin="| Test | Result |\n| boot | Fail |\n").code == 2


@pytest.mark.parametrize("text", [WRONG, "box: Test NCCL failure common.cu:9 'internal error'\n"])
def test_a_failure_folds_under_the_iommu_that_explains_it(machine, text):
    server = machine(**PAIR)
    outcome = check_text(server.lspci("-nnvvv") + server.dmesg() + text)
    (failure,) = [finding for finding in outcome.json["findings"] if finding["gate"] == "runtime"]
    assert failure["caused_by"] == "iommu-translated"


@pytest.mark.parametrize(
    "scenario, effect, cause",
    [
        ("acs-redirect", "p2p-near-slower", "acs-redirect"),
        ("cmp90hx", "p2p-slower-than-staged", "iommu-translated"),
    ],
)
def test_a_measured_fault_folds_under_its_cause(machine, scenario, effect, cause):
    outcome = machine(scenario).check("--active", "--yes")
    assert {finding["caused_by"] for finding in outcome.all(effect)} == {cause}


def test_the_closing_line_gives_the_reason_for_a_failure(machine):
    closing = machine("cmp90hx").run("p2p", "--yes").out.split("\n\n")[-1]
    assert closing.split()[:5] == ["fail", "P2P", "slower", "than", "staging."]


def route_class(text, first, second):
    return run_json("route", first, second, "--from", "-", stdin=text).json["class"]


def test_nccls_topology_gives_the_routes():
    text = sample("tool-nccl-topology.xml")
    assert [route_class(text, "gpu0", other) for other in ("gpu1", "gpu2")] == ["PIX", "SYS"]
    assert not check_text(text).all("gpudirect-unavailable")
    assert "mlx5_0" in check_text(text.replace('gdr="1"', 'gdr="0"')).one("gpudirect-unavailable")["summary"]


@needs_corpus
@pytest.mark.parametrize("name, gpus", [("aws-p4d", 8), ("azure-ndv5", 8), ("stone-4090", 4)])
def test_real_topologies(name, gpus):
    outcome = run_json("check", "--from", CORPUS / f"nccl-topo/{name}.xml")
    assert len(outcome.json["gpus"]) == gpus
    assert set(outcome.alarms().values()) <= {"unknown"}


@needs_corpus
@pytest.mark.parametrize(
    "name, alarms",
    [
        ("threads/simplep2p-hip.txt", {}),
        ("threads/simplep2p-nan.txt", {"p2p-data": "fail"}),
        ("threads/nvbandwidth-gen4.txt", {}),
        ("threads/dcgmi-diag-no-nvlink.txt", {"dcgm-nvlink": "unknown"}),
        ("p2p/superbench-nvbandwidth.log", {}),
        ("nccl-tests/superbench-alltoall.log", {"nccl-unverified": "unknown"}),
    ],
)
def test_real_output(name, alarms):
    assert run_json("p2p", "--from", CORPUS / name).alarms() == alarms
