"""A large log is folded as it is read, and must give what its lines say."""

import bz2
import gzip
import subprocess

import pytest
from harness import BINARY, PROJECT, check_text, run_json

BOOT = (PROJECT / "tests/samples/text/kernel-errors.log").read_text()
ERRORS = [line.split("] ", 1)[1] for line in BOOT.splitlines()]
CHATTER = 'audit: type=1400 audit({}): apparmor="STATUS" operation="profile_load" name="/usr/bin/man"'
XID = "NVRM: Xid (PCI:0000:01:00): {}, pid={}, name=python, Ch 00000008"
STAMPS = {
    "dmesg": "[{:5}.000001] ",
    "dated": "[Sun Feb 23 16:24:18 2025] ",
    "syslog": "Feb 23 16:24:18 node1 kernel: [{:5}.000001] ",
    "journal": "Feb 23 16:24:18 node1 kernel: ",
    "kmsg": "4,{0},{0}000001,-;",
}


def log_of(messages, stamp=STAMPS["dmesg"], start=0):
    return "".join(f"{stamp.format(start + n // 100)}{message}\n" for n, message in enumerate(messages))


def chatter(lines=25_000):
    return [CHATTER.format(n) for n in range(lines)]


def judged(outcome):
    keys = ("id", "severity", "subjects", "summary", "observed", "codes")
    return outcome.code, [{key: finding.get(key) for key in keys} for finding in outcome.json["findings"]]


@pytest.mark.parametrize("stamp", STAMPS.values(), ids=STAMPS)
def test_chatter_changes_no_finding(stamp):
    faults = ERRORS * 40
    small = log_of(faults, stamp)
    large = log_of([line for n, fault in enumerate(faults) for line in [fault, *chatter(40)]], stamp)
    assert len(small) < 2**20 and len(large) > 2**21
    assert len(check_text(small).alarms()) > 4 and judged(check_text(large)) == judged(check_text(small))


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")]
    + [lambda text: bz2.compress(gzip.compress(text.encode()))]
    + [lambda text: text.replace("\n", "\r\n").encode(), lambda text: text.replace(": ", ":\xa0").encode()],
    ids=["plain", "gzip", "utf-16", "packed-twice", "crlf", "no-break"],
)
def test_one_fault_is_found_among_many_of_another_kind(saved):
    storm = [XID.format(13, n) for n in range(20_000)]
    outcome = check_text(saved(log_of([*storm, XID.format(48, 1), *storm])))
    assert [finding["codes"] for finding in outcome.all("xid")] == [{"48": 1}, {"13": 40_000}]


def test_a_fault_before_a_reboot_stays_in_its_boot():
    stamp = STAMPS["syslog"]
    earlier = log_of([XID.format(119, n) for n in range(30)] + chatter(), stamp, start=500)
    outcome = check_text(earlier + log_of(["NVRM: loading", *chatter(100)], stamp))
    assert outcome.one("earlier-fault")["codes"] == {"119": 30} and not outcome.all("xid")


def test_the_last_word_on_a_recovery_decides():
    change = "NVRM: Xid (PCI:0000:01:00): 154, GPU recovery action changed from {} to {}"
    needed = change.format("0x0 (None)", "0x1 (GPU Reset Required)")
    over = change.format("0x1 (GPU Reset Required)", "0x0 (None)")
    assert check_text(log_of([over, needed] * 15_000)).one("xid")["severity"] == "fail"
    assert not check_text(log_of([needed, over] * 15_000)).all("xid")


def test_a_second_machine_is_named_with_its_own_line():
    stamp = STAMPS["journal"]
    outcome = check_text(log_of(chatter(), stamp) + log_of(chatter(20), stamp.replace("node1", "node2")))
    assert outcome.code == 2 and "line 25001" in outcome.err and "node2" in outcome.err


def test_the_count_of_a_syslog_is_read():
    line = f"Feb 23 16:24:18 node1 kernel: message repeated 12 times: [ {XID.format(48, 1)}]\n"
    assert check_text(line).one("xid")["codes"] == {"48": 12}


def test_a_last_line_without_its_newline_is_read(tmp_path):
    (tmp_path / "log").write_text(log_of([*chatter(), XID.format(48, 1)]).rstrip())
    assert run_json("check", "--from", tmp_path / "log").one("xid")["codes"] == {"48": 1}


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
def test_a_log_is_not_held_whole(tmp_path, pack):
    log = log_of(chatter(500) + ERRORS).encode() * 1200
    (tmp_path / "log").write_bytes(pack(log))
    command = ["prlimit", f"--data={48 << 20}", BINARY, "check", "--from", tmp_path / "log"]
    assert len(log) > 60 << 20
    if "sanitize" in str(BINARY):
        pytest.skip("the sanitizers reserve far more")
    assert subprocess.run(command, capture_output=True).returncode == 1


def test_a_large_log_whose_gzip_is_cut_is_no_pass():
    packed = gzip.compress(log_of([XID.format(13, 1), *chatter(60_000)]).encode())
    outcome = check_text(packed[:-1000])
    assert outcome.code == 3 and "the gzip data stops early" in outcome.out, outcome
