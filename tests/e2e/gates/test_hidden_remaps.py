"""The driver gives no remapped rows for a GPU that has MIG instances, so the log stands in."""

import os

import pytest
from gpusim import journal
from harness import CORPUS, needs_corpus, run_json

XID = "NVRM: Xid (PCI:0000:0{}:00): {}, pid=7, name=job, Row Remapper"
SPLIT = {"model": "a100", "gpu": {"mig": True, "mig_instances": [{"profile": "3g.20gb", "start": 4}]}}


def repairs(outcome):
    return outcome.outcomes()["memory-repairs"], [it["severity"] for it in outcome.all("row-remap-hidden")]


@pytest.mark.parametrize(
    "description, expected",
    [
        ({}, ("pass", ["info"])),
        ({"log": [XID.format(1, 63)]}, ("warn", ["warn"])),
        ({"log": [XID.format(1, 64)]}, ("warn", ["warn"])),
        ({"log": [XID.format(2, 63)]}, ("pass", ["info"])),
        ({"log_wrapped": True}, ("not-seen", [])),
    ],
)
def test_the_log_stands_in(machine, description, expected):
    assert repairs(machine(devices=[SPLIT, "a100"], **description).check()) == expected


def test_a_healthy_partitioned_gpu_passes(machine):
    assert machine(devices=[SPLIT]).check("--strict").code == 0


def test_mig_without_instances_hides_nothing(machine):
    outcome = machine(
        devices=[{"model": "a100", "gpu": {"mig": True, "health": {"remap_failed": 1}}}]
    ).check()
    assert repairs(outcome) == ("fail", [])


@pytest.mark.skipif(not any(map(os.path.exists, journal.WRITERS)), reason="no systemd-journal-remote")
@pytest.mark.parametrize("xid, expected", [(63, ("pass", ["info"])), (64, ("warn", ["warn"]))])
def test_a_restart_cures_only_a_pending_remapping(machine, xid, expected):
    server = machine(devices=[SPLIT], journal=[{"hours_ago": 5, "log": [XID.format(1, xid)]}])
    assert repairs(server.check()) == expected


@needs_corpus
def test_a_real_report_with_no_log_does_not_pass():
    outcome = run_json("check", "--from", CORPUS / "nvidia-smi/exporter-h100-mig.multi.txt")
    assert repairs(outcome) == ("not-seen", [])
