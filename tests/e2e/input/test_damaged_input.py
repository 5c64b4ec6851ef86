"""What was damaged on its way, or could not be read, never passes for healthy and raises no alarm."""

import gzip
import re
import textwrap

import pytest

from harness import check_text, run, run_json
from pastes import PAIR, sample

REPORT = sample("nvidia-smi-q.txt")
XID = (
    "[  100.000000] NVRM: Xid (PCI:0000:01:00): 119, pid=7, name=python, Timeout waiting for RPC from GSP!\n"
)
BOOT = """[    0.000000] Linux version 6.5.0
[    0.500000] pci_bus 0000:00: root bus resource [mem 0x80000000-0xdfffffff window]
[    0.500000] pci_bus 0000:00: root bus resource [mem 0x10000000000-0x1ffffffffff window]
[    0.600000] pci 0000:00:01.0: [10de:2684] type 00 class 0x030000
[    0.600000] pci 0000:00:01.0: reg 0x10: [mem 0x80000000-0x80ffffff]
[    0.600000] pci 0000:00:01.0: reg 0x14: [mem 0x10000000000-0x107ffffffff 64bit pref]
[    2.000000] Freeing unused kernel image (initmem) memory: 4792K
"""


def unseen(outcome):
    return " ".join(line for finding in outcome.all("evidence-missing") for line in finding["evidence"])


@pytest.mark.parametrize("width", [72, 80, 86])
def test_log_lines_that_were_wrapped_or_cut_unassign_no_bar(width):
    assert "bar-unassigned" not in check_text(BOOT).alarms() and "cut" not in unseen(check_text(BOOT))
    for parts in slice(None), slice(1):
        lines = [part for line in BOOT.splitlines() for part in textwrap.wrap(line, width)[parts]]
        outcome = check_text("\n".join([*lines, ""]))
        is_rejoined = parts.stop is None and width <= 80
        assert outcome.code == 3 and "bar-unassigned" not in outcome.alarms(), outcome
        assert ("cut or wrapped" in unseen(outcome)) != is_rejoined, outcome


@pytest.mark.parametrize("blanks, replacement", [("^ +", ""), (" +", " ")])
def test_text_without_its_indentation_is_read_only_where_it_is_clear(machine, blanks, replacement):
    def flattened(text):
        return re.sub(blanks, replacement, text, flags=re.MULTILINE)

    assert check_text(flattened(REPORT)).out == check_text(REPORT).out
    refused = run("topo", "--from", "-", stdin=flattened(machine(**PAIR).lspci("-tv")))
    assert refused.code == 2 and "lost its indentation" in refused.err, refused


@pytest.mark.parametrize("between", ["", "And here is my dmesg:\n", "➜  ~ sudo dmesg\n"])
def test_a_printed_file_ends_where_other_output_starts(between):
    outcome = check_text(f"{REPORT}$ cat /proc/cmdline\nroot=/dev/sda iommu=pt\n\n{between}{XID}")
    assert outcome.alarms()["xid"] == "fail" and "iommu=pt" in outcome.json["host"]["command_line"]


def test_what_is_skipped_in_a_folder_is_named(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/report").write_text(REPORT)
    assert run_json("check", "--from", tmp_path / "folder").outcomes()["whole-input"] == "not-applicable"
    (tmp_path / "log").write_text(XID)
    (tmp_path / "folder/linked").symlink_to(tmp_path / "log")
    (tmp_path / "folder/log.7z").write_bytes(b"7z\xbc\xaf\x27\x1c" + XID.encode())
    outcome = run_json("check", "--from", tmp_path / "folder")
    assert outcome.code == 3 and "linked: a link" in unseen(outcome) and "log.7z: packed" in unseen(outcome)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_that_would_need_a_guess_is_named(tmp_path, encoding):
    (tmp_path / "report").write_text(REPORT)
    for data, cause in [
        (XID.encode(encoding), "binary data, or UTF-16 without a byte-order mark"),
        (f"\ufeff{REPORT}".encode(encoding) + XID.encode(), "plain text was appended to UTF-16"),
    ]:
        refused = check_text(data)
        assert refused.code == 2 and cause in refused.err, refused
        (tmp_path / "log").write_bytes(data)
        outcome = run_json("check", "--from", tmp_path)
        assert outcome.code == 3 and f"log: {cause}" in unseen(outcome), outcome


def test_text_that_was_appended_to_gzip_is_not_lost():
    refused = check_text(gzip.compress(REPORT.encode()) + XID.encode())
    assert refused.code == 2 and "other data follows" in refused.err


def test_quoting_needs_no_space(machine):
    listing = machine(**PAIR).lspci("-nnvvv")
    assert check_text(textwrap.indent(listing, ">")).out == check_text(listing).out


def test_a_gpu_that_fell_off_is_missed_though_the_log_has_lost_its_boot(machine):
    fell = "NVRM: Xid (PCI:0000:03:00): 79, pid=1, GPU has fallen off the bus."
    lost = machine(devices=["l40s", "l40s"], log=[fell]).check().one("gpu-lost")
    assert (lost["severity"], lost["subjects"]) == ("fail", ["0000:03:00.0"])


@pytest.mark.parametrize(
    "line, advice",
    [
        ("NVRM: API mismatch: the client has the version 535.1, but", "another driver version"),
        ("NVRM: GPU0 Check failed: GPU lost from the bus [NV_ERR_GPU_IS_LOST]", "stopped answering"),
    ],
)
def test_one_line_of_a_drivers_fault_is_named_without_its_gpu(line, advice):
    assert advice in check_text(f"[  100.000000] {line}\n").one("driver-error")["advice"]
