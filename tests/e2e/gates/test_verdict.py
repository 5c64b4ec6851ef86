"""What a verdict claims: coverage, the opening answer, causes, waivers and drain reasons."""

import pytest
import yaml
from field import REDIRECT, screen, switch
from harness import check_text, run

TWO = ["l40s", "l40s"]
TOPO = "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV4\t0-7\nGPU1\tNV4\t X \t0-7\n"
HIDDEN = [{"model": "l40s", "gpu": {"hidden": True}}, "l40s"]


def xid(number, bus=2):
    return f"NVRM: Xid (PCI:0000:{bus:02x}:00): {number}, pid=7, name=python, text"


def check_with(server, tmp_path, **profile):
    path = tmp_path / "profile.yaml"
    path.write_text(yaml.safe_dump({"version": 1, **profile}))
    return server.check("--profile", path)


def waiver(**keys):
    return [{"finding": "xid", "reason": "known", "expires": "2999-01-01", **keys}]


@pytest.mark.parametrize("devices", [TWO, ["radeon"], [{"model": "l40s", "driver": "vfio-pci"}]])
def test_a_sound_machine_has_every_check_seen(machine, devices):
    outcome = machine(devices=devices, iommu="passthrough").check("--strict")
    assert (outcome.code, set(outcome.outcomes().values())) == (0, {"pass", "not-applicable"}), outcome
    assert outcome.outcomes()["xids"] == ("pass" if devices == TWO else "not-applicable")


def test_a_fragment_never_passes_and_says_how_to_get_the_rest():
    outcome = run("check", "--from", "-", stdin=TOPO)
    assert outcome.code == 3 and outcome.out.startswith("There is no fault in what was given")
    assert "`sudo gpuvet check`" in screen(outcome) and "; not seen: presence" in screen(outcome)
    assert 'errors="1"' in run("check", "--from", "-", "--format", "junit", stdin=TOPO).out


def test_the_pcie_side_alone_leaves_the_driver_undecided(machine):
    server = machine(devices=TWO)
    outcome = check_text(server.lspci("-nnvvv") + server.dmesg())
    gates = outcome.json["gates"]
    assert (outcome.code, gates["platform"], gates["driver"]) == (3, "pass", "unknown"), outcome


def test_a_missing_library_is_not_skipped(machine):
    outcome = machine(devices=TWO, nvidia={"library": False}).check()
    assert (outcome.json["gates"]["driver"], outcome.outcomes()["driver-answer"]) == ("unknown", "not-seen")


@pytest.mark.parametrize(
    "files",
    [
        {"/proc/self/cgroup": "0::/system.slice/slurmstepd.scope/job_41/step_0/user/task_0\n"},
        {"/proc/self/cgroup": "5:devices:/slurm/uid_1000/job_41/step_batch\n"},
        {"/.singularity.d/runscript": ""},
        {"/proc/self/environ": "HOME=/root\0ENROOT_PID=77\0"},
    ],
)
def test_gpus_that_a_job_hides_are_not_seen_and_no_fault(machine, files):
    outcome = machine(devices=HIDDEN, files=files).check("--strict")
    assert (outcome.code, outcome.one("gpu-unlisted")["severity"]) == (3, "info")


def test_slurms_own_health_check_is_in_no_job(machine):
    files = {"/proc/self/cgroup": "0::/system.slice/slurmd.service\n"}
    assert machine(devices=HIDDEN, files=files).check().alarms()["gpu-unlisted"] == "fail"


def test_acs_and_the_iommu_are_no_hazard_to_a_pair_without_p2p(machine):
    server = machine(devices=switch("rtx4090", "rtx4090", port=REDIRECT), iommu="translated")
    assert server.check().alarms() == {}
    for finding in "acs-redirect", "iommu-translated":
        assert server.json("plan", "--fix", finding).json["steps"]
    offered = machine(devices=switch(*TWO, port=REDIRECT), iommu="translated")
    assert offered.check().alarms() == {"acs-redirect": "warn", "iommu-translated": "warn"}


def test_the_drain_reason_of_a_redirect_is_brief(machine):
    server = machine(devices=switch(*TWO, port=REDIRECT))
    assert (
        "ACS redirects peer traffic (acs-redirect)" in server.run("check", "--strict", "--format", "npd").out
    )


def test_a_failed_reading_is_named(machine):
    server = machine(devices=["l40s", {"model": "l40s", "gpu": {"health": {"temperature": "denied"}}}])
    finding = server.check().one("evidence-missing")
    assert "/nvml/gpu/1/" in finding["summary"], finding
    assert any("nvmlDeviceGetTemperature" in line for line in finding["evidence"]), finding


def test_a_consequence_folds_under_its_cause(machine):
    server = machine(devices=HIDDEN, log=[xid(119, bus=1)])
    outcome = server.check()
    assert (outcome.one("gpu-unlisted")["caused_by"], outcome.one("xid")["caused_by"]) == ("xid", None)
    text = screen(server.run("check"))
    assert text.startswith("SIMULATED: Fault at the driver gate:") and "Xid 119" in text.split("GPUs:")[0]
    assert "causes gpu-unlisted (fail)" in text and "fail gpu-unlisted" not in text
    assert "is a symptom of xid" in server.run("plan", "--fix", "gpu-unlisted").err


def test_another_gpus_fault_explains_nothing(machine):
    assert machine(devices=HIDDEN, log=[xid(119)]).check().one("gpu-unlisted")["caused_by"] is None


def test_the_fix_of_a_tests_finding_points_to_a_cause_in_sight(machine):
    outcome = machine(devices=TWO, iommu="translated").run("plan", "--fix", "p2p-data")
    assert outcome.code == 2 and "gpuvet plan --fix iommu-translated" in outcome.err


def test_a_waiver_hides_no_different_or_later_fault(machine, tmp_path):
    server = machine(devices=TWO, log=[xid(119)])
    refused = check_with(server, tmp_path, waivers=waiver())
    assert refused.code == 1
    keys = yaml.safe_load("{" + refused.one("xid")["advice"].split("`")[-2] + "}")
    assert keys["codes"] == {"119": 1} and check_with(server, tmp_path, waivers=waiver(**keys)).code == 0

    for log in [xid(48)], [xid(119), xid(120)], [xid(119), xid(119)]:
        assert check_with(machine(devices=TWO, log=log), tmp_path, waivers=waiver(**keys)).code == 1
    (server.root / "proc/sys/kernel/random/boot_id").write_text("ffffffff-0000-0000-0000-000000000000\n")
    assert check_with(server, tmp_path, waivers=waiver(**keys)).code == 1


def test_a_waiver_does_not_make_the_unseen_pass(machine, tmp_path):
    server = machine(devices=TWO, nvidia={"library": False})
    assert check_with(server, tmp_path, waivers=waiver(finding="evidence-missing")).code == 3


@pytest.mark.parametrize("severity, code, status", [("fail", 1, "fail"), ("info", 0, "pass")])
def test_a_profile_sets_a_findings_severity(machine, tmp_path, severity, code, status):
    server = machine(devices=TWO, iommu="translated")
    outcome = check_with(server, tmp_path, severities={"iommu-translated": severity})
    assert (outcome.code, outcome.outcomes()["iommu-translation"]) == (code, status)


@pytest.mark.parametrize("severities", [{"no-such": "fail"}, {"xid": "unknown"}, ["xid"]])
def test_a_wrong_severity_is_refused(machine, tmp_path, severities):
    assert check_with(machine(devices=TWO), tmp_path, severities=severities).code == 2


def test_a_drain_reason_and_the_metrics_name_the_device(machine):
    server = machine(devices=TWO, log=[xid(48)])
    assert server.run("check", "--format", "npd").out.startswith("SIMULATED gpu1 Xid 48 double-bit ECC")
    sample = 'gpuvet_device_findings{id="xid",severity="fail",pci="0000:02:00.0",device="gpu1"} 1'
    assert sample in server.run("check", "--format", "prom").out.splitlines()


TABLE = """| NVIDIA-SMI 575.51.03 |
|   0  NVIDIA L40S   Off |   00000000:07:00.0 Off |   Off |
| Processes:   |
"""


@pytest.mark.parametrize(
    "line, finding",
    [
        ("[ 1.5] pcieport 0000:00:01.0: AER: Uncorrected (Fatal) error received: 0000:07:00.0", "aer-errors"),
        ("[ 1.5] DMAR: [DMA Write] Request device [07:00.0] fault addr 0x1000", "iommu-fault"),
        ("CUDA_DEBUG=1 ./bench: Test failed!", "unread-failure"),
        ("[INFO] Test FAILED: data mismatch", "unread-failure"),
        ("gpu 3: 1543 errors", "unread-failure"),
        ("$ nvidia-smi\nNo devices were found", "gpu-unlisted"),
    ],
)
def test_a_sound_table_hides_no_fault_beside_it(line, finding):
    assert finding in check_text(f"{TABLE}{line}\n").alarms()


@pytest.mark.parametrize(
    "line", [xid(48) + " --token=hunter2secret", r"Error: failed {\"password\": \"hunter2secret\"}"]
)
def test_a_quoted_line_loses_its_credentials(line):
    outcome = check_text(line + "\n")
    assert "[withheld]" in outcome.out and "hunter2" not in outcome.out


def test_an_xid_does_not_advise_a_reset_that_cannot_help(machine):
    server = machine(devices=[{"model": "h100", "gpu": {"health": {"remap_failed": 1}}}], log=[xid(64, 1)])
    assert "Replace the GPU" in server.check().json["answer"]


def test_a_tuned_consumer_card_is_no_alarm(machine):
    tuned = {"model": "rtx4090", "gpu": {"health": {"power_limit": 100_000}}}
    assert machine(devices=[tuned, "rtx4090"]).check().one("power-limit")["severity"] == "info"
