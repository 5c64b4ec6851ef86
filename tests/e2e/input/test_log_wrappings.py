"""Which lines are the kernel's, whatever stands around them."""

import json

import pytest
from harness import check_text, run

XID = "NVRM: Xid (PCI:0000:0a:00): 48, pid='<unknown>', name=<unknown>, DBE"
MESSAGES = {
    "xid": XID,
    "sxid": "nvidia-nvswitch3: SXid (PCI:0000:0a:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
    "aer-errors": "pcieport 0000:09:01.0: AER: Uncorrected (Fatal) error received: 0000:0a:00.0",
    "iommu-fault": "DMAR: [DMA Write NO_PASID] Request device [0a:00.0] fault addr 0x1000",
}
WRAPPINGS = [
    "kernel: {}",
    "Tue Apr 15 16:50:03 2025] {}",
    "[Di Mär  4 16:50:03 2025] {}",
    "[Apr15 16:50] {}",
    "5月 06 17:46:08 box kernel: {}",
    "Tue 2025-05-06 17:46:08 UTC box kernel: {}",
    "[pod/gpu-7/agent] 2025-05-06T17:46:08.123456789Z stdout F [ 1234.567890] {}",
    "agent-1  | {}",
    "[1,3]<stdout>:{}",
    " 12: [Sun Feb 23 16:24:18 2025] {}",
    "[rank3]: {}",
    "/var/log/kern.log:412:May  6 17:46:08 box kernel: [ 1234.567890] {}",
    "dmesg.txt:{}",
    'time=17:46:08 level=warn msg="{}" node=a',
    "It printed `{}`.",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_message_is_found_behind_any_prefix(wrapping):
    outcome = check_text("".join(wrapping.format(line) + "\n" for line in MESSAGES.values()))
    for finding, line in MESSAGES.items():
        assert outcome.one(finding)["subjects"] == ["0000:0a:00.0"]
        assert line.endswith(outcome.one(finding)["evidence"][0].removeprefix("log: "))


@pytest.mark.parametrize(
    "document",
    [
        {"MESSAGE": XID, "_TRANSPORT": "kernel"},
        {"log": f"[    9.000000] usb 1-1: new device\n[   10.000000] {XID}\n", "stream": "stdout"},
        {"log": json.dumps({"lines": ["nothing", XID]})},
    ],
)
def test_a_message_is_found_in_json(document):
    text = json.dumps(document).replace("<", "\\u003c") + "\n"
    assert check_text(text * 2).one("xid")["evidence"] == [f"log: {XID}"]


@pytest.mark.parametrize(
    "line, finding",
    [
        ("NVRM: Xid (PCI:0000:xx:00): 79, GPU has fallen off the bus.", "gpu-lost"),
        ("Xid (PCI:<redacted>): 119", "xid"),
        ("node: pcieport <bdf>: AER: Uncorrected (Fatal) error received: <bdf>", "aer-errors"),
        ("DMAR: [DMA Write NO_PASID] Request device [xx:00.0] fault addr ...", "iommu-fault"),
        ("NVRM: BAR1 is 0M @ 0x0 (PCI:0000:XX:00.0)", "bar-unassigned"),
    ],
)
def test_an_address_may_be_blanked_out(line, finding):
    seen = check_text(line + "\n").one(finding)
    assert seen["subjects"] == [] and seen["severity"] in ("warn", "fail")


@pytest.mark.parametrize(
    "line",
    [
        "[Feb 25 2025 13:59:45] [INFO] [tid 1808] multicast group 0 is freed.",
        "[node1:27907] 7 more processes have sent help message",
        "[2026-04-22 21:34:20] step 3 done",
        "[Sun Feb 23 16:24:18 2025] Epoch 3",
        "2025-01-17T15:36:15.345059Z starting",
        "2025-01-17 15:36:15 Launching kernel: add",
        "loss: [0.123456] at step 3",
        "kernel: 6.8.0-45-generic",
        "[    22.123] (II) Loading extension GLX",
    ],
)
def test_other_programs_lines_are_no_kernel_log(line):
    outcome = run("check", "--from", "-", stdin=line + "\n")
    assert outcome.code == 2 and "not recognised" in outcome.err


END = "[    9.000000] Freeing unused kernel image (initmem) memory: 3244K\n"


@pytest.mark.parametrize(
    "change, outcome",
    [
        (lambda log: log, "pass"),
        (lambda log: log.replace("[    1.000000] ", ""), "pass"),
        (lambda log: "".join(f"node1: {line}\n" for line in log.splitlines()), "pass"),
        (lambda log: "$ dmesg | grep -v Xid\n" + log, "not-seen"),
        (lambda log: log.splitlines(keepends=True)[0] + END, "not-seen"),
        (lambda log: log.split("\n", 1)[1], "not-seen"),
    ],
)
def test_only_a_whole_log_shows_that_there_was_no_xid(machine, change, outcome):
    checks = check_text(change(machine(devices=["l40s"]).dmesg() + END)).json["checks"]
    assert [check["outcome"] for check in checks if check["id"] == "xids"] == [outcome]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_line_that_mail_wrapped_is_read_with_either_line_end(newline):
    lines = [
        "[    3.000001] amdgpu 0000:41:00.0: Direct firmware load for",
        "amdgpu/navi10_sos.bin failed with error -2",
        "[    3.000002] amdgpu 0000:41:00.0: Fatal error during GPU init",
    ]
    assert "firmware" in check_text(newline.join(lines) + newline).json["answer"]
