"""Faults that the ring buffer has lost, and those of earlier boots. The journal and libsystemd are real."""

import os

import pytest
from bundles import collect
from changes import Server
from gpusim import journal
from harness import check_text, run_json
from outputs import unpacked

GPU = "0000:01:00.0"
XID = "NVRM: Xid (PCI:0000:01:00): {}, pid=7, name=fold-proteins, text"
FELL = [XID.format(79), f"NVRM: GPU {GPU}: GPU has fallen off the bus."]
FATAL_AER = "pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"

needs_journal = pytest.mark.skipif(
    not any(map(os.path.exists, journal.WRITERS)), reason="systemd-journal-remote is not installed"
)


def outcomes(outcome, *ids):
    return [outcome.outcomes()[name] for name in ids]


@needs_journal
def test_the_journal_has_what_the_ring_has_lost(machine, tmp_path):
    server = machine(devices=["l40s"], log=[XID.format(95) + "\nNVRM: more"], log_wrapped=True, journal=[])
    bundle = collect(server, tmp_path / "b.tgz", "--redact")
    for outcome in server.check(), run_json("check", "--from", bundle):
        assert (outcome.alarms(), outcome.one("xid")["codes"]) == ({"xid": "fail"}, {"95": 1})
    assert "fold-proteins" not in unpacked(bundle)


@needs_journal
def test_a_wrapped_log_passes_with_the_journal_and_keeps_its_secrets(machine, tmp_path):
    server = machine(devices=["l40s"], cmdline="password=hunter2hunter2", log_wrapped=True, journal=[])
    assert (server.check().code, server.check().alarms()) == (0, {})
    assert "hunter2" not in unpacked(collect(server, tmp_path / "b.tgz"))


@needs_journal
@pytest.mark.parametrize(
    "damage, history",
    [
        ({"files": {"/var/log/journal": None}}, "not-applicable"),
        ({"files": {"/usr/lib/libsystemd.so.0": None}}, "not-applicable"),
        ({"files": {"/dev/kmsg": "6,981234,900000000,-;journald had stopped before this\n"}}, "pass"),
        ({"hang": ["/usr/lib/libsystemd.so.0"]}, "not-seen"),
    ],
)
def test_without_the_whole_journal_a_wrapped_log_is_not_seen(machine, damage, history):
    outcome = machine(devices=["l40s"], log_wrapped=True, journal=[], **damage).check("--timeout", "8s")
    assert (outcome.code, outcomes(outcome, "xids", "fault-history")) == (3, ["not-seen", history])


def test_the_library_is_not_loaded_without_a_journal(machine):
    outcome = machine(devices=["l40s"], hang=["/usr/lib/libsystemd.so.0"]).check()
    assert (outcome.code, outcomes(outcome, "fault-history")) == (0, ["not-applicable"])


@needs_journal
def test_recent_boots_are_remembered_and_stop_no_change(machine, tmp_path):
    boots = [{"hours_ago": hours, "log": FELL} for hours in (2, 5, 9, 20, 24 * 8)]
    server = machine(devices=["l40s", "l40s"], journal=boots)
    bundle = collect(server, tmp_path / "b.tgz", "--redact")
    for outcome in server.check(), run_json("check", "--from", bundle), server.check("--redact"):
        finding = outcome.one("earlier-fault")
        assert (finding["severity"], finding["subjects"], finding["codes"]) == ("warn", [GPU], {"79": 4})
        assert finding["summary"].count("UTC") == 2
    assert "fold-proteins" not in unpacked(bundle) + outcome.out
    applied = Server(server).apply(links=[{"device": GPU, "generation": 2}])
    assert applied.code == 0, applied


@needs_journal
def test_a_flood_of_one_kind_hides_no_earlier_fault(machine):
    flood = [f"{XID.format(13)} {number:#x}" for number in range(20_100)]
    server = machine(devices=["l40s"], journal=[{"hours_ago": 5, "log": [XID.format(48), *flood]}])
    outcome = server.check("--timeout", "2m")
    assert (outcome.alarms(), outcome.one("earlier-fault")["codes"]) == ({"earlier-fault": "warn"}, {"48": 1})


@needs_journal
def test_a_history_that_was_cut_is_not_seen_and_keeps_what_was_read(machine, tmp_path):
    kinds = [f"NVRM: Xid (PCI:{number:04x}:81:00): 13, text" for number in range(20_100)]
    server = machine(devices=["l40s"], journal=[{"hours_ago": 5, "log": [*kinds, XID.format(48)]}])
    bundle = collect(server, tmp_path / "b.tgz", "--redact", "--timeout", "2m")
    outcome = run_json("check", "--from", bundle)
    assert (outcome.code, outcome.alarms()) == (3, {"earlier-fault": "warn", "evidence-missing": "unknown"})
    assert "read back only to" in outcome.one("evidence-missing")["evidence"][0]
    assert outcome.one("earlier-fault")["codes"] == {"48": 1}


@needs_journal
@pytest.mark.parametrize(
    "line, codes",
    [
        (XID.format(48), {"48": 1}),
        (XID.format(31), None),
        (FATAL_AER, {"aer-fatal": 1}),
        (FATAL_AER.replace("00:01.0", "00:1c.0"), None),
        ("nvidia-nvswitch0: SXid (PCI:0000:85:00.0): 20034, Fatal, Link 30 LTSSM Fault Up", {"20034": 1}),
    ],
)
def test_only_hardware_faults_are_remembered(machine, line, codes):
    outcome = machine(devices=["l40s"], journal=[{"hours_ago": 3, "log": [line]}]).check()
    assert [finding["codes"] for finding in outcome.all("earlier-fault")] == ([codes] if codes else [])
    assert outcome.code == 0


def test_a_rescan_leaves_a_warning(machine):
    bridge = "pci 0000:00:01.0: PCI bridge to [bus 01]"
    again = f"pci {GPU}: [10de:26b9] type 00 class 0x030200"
    outcome = machine(devices=["l40s"], log=[bridge, FATAL_AER, *FELL, again]).check()
    assert outcome.alarms() == {"earlier-fault": "warn"}
    assert outcome.one("earlier-fault")["codes"] == {"79": 1, "aer-fatal": 1}
    assert "rescan" in outcome.one("earlier-fault")["summary"]


@pytest.mark.parametrize(
    "then, now, shown",
    [
        ("May  6 17:46:08", "May  7 09:00:00", "May 6 17:46:08"),
        ("Dec 31 17:46:08", "Jan  2 09:00:00", "Dec 31 17:46:08"),
        ("2025-05-06T17:46:08+0000", "2025-05-07T09:00:00+0000", "2025-05-06 17:46:08"),
        ("mai 06 17:46:08", "mai 07 09:00:00", "mai 6 17:46:08"),
        ("Apr  6 17:46:08", "May  7 09:00:00", None),
        ("2024-05-06T17:46:08+0000", "2025-05-07T09:00:00+0000", None),
    ],
)
def test_a_pasted_journal_dates_its_earlier_boots(then, now, shown):
    outcome = check_text(f"{then} box kernel: {FELL[0]}\n-- Boot 0123 --\n{now} box kernel: NVRM: loading\n")
    assert not outcome.all("gpu-lost")
    assert [shown in finding["summary"] for finding in outcome.all("earlier-fault")] == [True] * bool(shown)


@pytest.mark.parametrize("date, codes", [("Sat Sep 13", [{"48": 1}]), ("Thu Nov 13", [])])
def test_a_bug_report_counts_each_fault_once(date, codes):
    old = f"Sep 12 07:55:37 box kernel: [9000.000001] {XID.format(48)}\n"
    new = f"Sep 13 07:00:00 box kernel: [  22.000001] {XID.format(119)}\n"
    sections = [
        f"Start of NVIDIA bug report log file.\nDate: {date} 09:50:48 AM UTC 2025\n",
        f"Scanning kernel log files for NVIDIA kernel messages:\n  /var/log/kern.log:\n{old}{new}"
        f"  journalctl -b -1:\n{old.replace('[9000.000001] ', '')}",
        f"dmesg:\n[  22.000001] {XID.format(119)}\n",
        "End of NVIDIA bug report log file.\n",
    ]
    outcome = check_text("".join("_" * 44 + "\n\n" + section for section in sections))
    assert [finding["codes"] for finding in outcome.all("earlier-fault")] == codes
    assert outcome.one("xid")["codes"] == {"119": 1}
