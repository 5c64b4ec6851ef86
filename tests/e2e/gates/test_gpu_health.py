"""Each fault of a GPU is found live, in its bundle, and in nvidia-smi's text and XML."""

import xml.etree.ElementTree as xml

import pytest

from bundles import collect, members, repack
from field import says
from harness import CORPUS, PROJECT, check_text, needs_corpus, run, run_json
from smi_report import as_text, as_xml, put, xml_path

ILL = "0000:02:00.0"
CHECKS = {
    *"recovery-action ecc memory-repairs inforom temperature slowdown power-limit twins".split(),
    *"pcie-replays compute-access fabric nvlinks nvlink-errors fabric-health".split(),
}
BESIDE_THE_POINT = {"evidence-missing", "p2p-unavailable", "acs-redirect"}
BY_MARGIN = {"operating_limit": None, "slowdown_limit": None, "operating_margin": 0, "slowdown_margin": -2}
IN_DEGREES = {
    "gpu_temp_slow_threshold": "89 C",
    "gpu_temp_max_gpu_threshold": "85 C",
    "gpu_temp_max_mem_threshold": "95 C",
}


def reads(**readings):
    return {"health": readings}


def mask(bits):
    return {"fabric": {"health": bits}}


def reason(name):
    return {f"clocks_event_reason_{name}": "Active"}


def action(words):
    return {"gpu_recovery_action": words}


def retired(single, double):
    counts = {"multiple_single_bit_retirement": single, "double_bit_retirement": double}
    shown = {f"{kind}/retired_count": str(count) for kind, count in counts.items()}
    return reads(retired_single_bit=single, retired_double_bit=double), shown


# The finding and its severity, the simulated GPU, and what nvidia-smi shows.
FAULTS = [
    ("gpu-needs-reset fail", reads(recovery_action=1), action("Reset")),
    ("gpu-needs-reset fail", reads(recovery_action=4), action("Drain and Reset")),
    ("gpu-needs-reset fail", reads(temperature="reset-required"), {"gpu_temp": "GPU requires reset"}),
    ("gpu-needs-reset fail", reads(recovery_action=None, reset_required=1), action("GPU requires reset")),
    ("gpu-needs-reboot fail", reads(recovery_action=2), action("Reboot")),
    ("gpu-needs-drain warn", reads(recovery_action=3), action("Drain P2P")),
    ("ecc-uncorrectable fail", reads(uncorrectable=2), {"volatile/dram_uncorrectable": "2"}),
    ("ecc-uncorrectable fail", reads(sram_parity=1), {"sram_uncorrectable_parity": "1"}),
    ("ecc-uncorrectable fail", reads(sram_secded=1), {"sram_uncorrectable_secded": "1"}),
    ("ecc-off warn", reads(ecc=0, uncorrectable=None), {"current_ecc": "Disabled"}),
    ("row-remap-pending fail", reads(remap_pending=1), {"remapped_row_pending": "Yes"}),
    ("row-remap-failed fail", reads(remap_failed=1), {"remapped_row_failure": "Yes"}),
    ("remapped-rows warn", reads(remapped_rows=512), {"remapped_row_unc": "512"}),
    ("retired-pages fail", *retired(60, 3)),
    ("retired-pages warn", *retired(0, 16)),
    ("repair-pending fail", reads(retirement_pending=1), {"pending_blacklist": "Yes"}),
    ("repair-pending fail", reads(channel_repair=1), {"channel_repair_pending": "Yes"}),
    ("repair-pending fail", reads(tpc_repair=1), {"tpc_repair_pending": "Yes"}),
    ("sram-worn-out fail", reads(sram_threshold=1), {"sram_threshold_exceeded": "Yes"}),
    ("memory-unrepairable fail", reads(unrepairable=1), {"unrepairable_memory": "Yes"}),
    ("inforom-corrupt warn", reads(inforom_corrupt=1), {"img_version": "Corrupted infoROM"}),
    ("gpu-hot warn", reads(temperature=86), {**IN_DEGREES, "gpu_temp": "86 C"}),
    ("gpu-hot fail", reads(temperature=89), {**IN_DEGREES, "gpu_temp": "89 C"}),
    ("gpu-hot warn", reads(memory_temperature=96), {**IN_DEGREES, "memory_temp": "96 C"}),
    ("gpu-hot warn", reads(**BY_MARGIN, margin=-1), {"gpu_temp_tlimit": "-1 C"}),
    ("gpu-hot fail", reads(**BY_MARGIN, margin=-2), {"gpu_temp_tlimit": "-2 C"}),
    ("thermal-slowdown fail", reads(clock_events=0x48), reason("hw_thermal_slowdown")),
    ("thermal-slowdown warn", reads(clock_events=0x20), reason("sw_thermal_slowdown")),
    ("power-brake fail", reads(clock_events=0x88), reason("hw_power_brake_slowdown")),
    ("hardware-slowdown warn", reads(clock_events=0x08), reason("hw_slowdown")),
    ("power-limit warn", reads(power_limit=350_000), {"current_power_limit": "600.00 W"}),
    ("readings-failed info", reads(power_draw="error"), {"instant_power_draw": "Unknown Error"}),
    (
        "readings-failed fail",
        reads(power_draw="error", temperature="error"),
        {"fan_speed": "ERR!", "gpu_temp": "ERR!"},
    ),
    ("twin-memory warn", {"memory": "64G"}, {"fb_memory_usage/total": "65536 MiB"}),
    ("twin-vbios warn", {"vbios": "96.00.99.00.02"}, {"vbios_version": "96.00.99.00.02"}),
    ("twin-compute-mode warn", reads(compute_mode=3), {"compute_mode": "Exclusive_Process"}),
    ("twin-link warn", reads(own_generation=4), {"max_device_link_gen": "4"}),
    ("compute-prohibited warn", reads(compute_mode=2), {"compute_mode": "Prohibited"}),
    ("pcie-replays warn", {"replays": 9000}, {"replay_counter": "9000"}),
    ("mig-empty warn", {"mig": True}, {"current_mig": "Enabled"}),
    ("fabric-not-ready fail", {"fabric": {"state": "not-started"}}, {"state": "Not Started"}),
    ("fabric-not-ready fail", {"fabric": None}, {"state": "N/A", "status": "N/A"}),
    ("fabric-unhealthy fail", mask(0x1A9), {"bandwidth": "Degraded"}),
    ("fabric-unhealthy fail", mask(0x19A), {"route_unhealthy": "True"}),
    ("fabric-unhealthy fail", mask(0x4AA), {"incorrect_configuration": "No Partition"}),
    ("fabric-unhealthy warn", mask(0x1A6), {"route_recovery_in_progress": "True"}),
    ("fabric-unhealthy warn", mask(0x16A), {"access_timeout_recovery": "True"}),
    ("fabric-split warn", {"fabric": {"clique": 7}}, {"cliqueId": "7"}),
]
each_fault = pytest.mark.parametrize("expected, gpu, shown", FAULTS, ids=[fault[0] for fault in FAULTS])


def board(machine, gpu, **more):
    return machine(devices=["h100", {"model": "h100", "gpu": gpu}, "h100", "nvswitch"], **more)


def faults_in(outcome):
    """The findings that are about the machine, and are no consequence of another."""
    return [
        (f"{finding['id']} {finding['severity']}", finding["subjects"])
        for finding in outcome.json["findings"]
        if finding["id"] not in BESIDE_THE_POINT and not finding["caused_by"]
    ]


def outcomes(outcome):
    return {check: result for check, result in outcome.outcomes().items() if check in CHECKS}


def unseen(outcome):
    return {check for check, result in outcomes(outcome).items() if result == "not-seen"}


@each_fault
def test_a_fault_is_found_in_every_source(machine, tmp_path, expected, gpu, shown):
    server = board(machine, gpu)
    bundle = collect(server, tmp_path / "node.tar.gz", "--redact")
    pasted = [check_text(form({}, shown, {})) for form in (as_text, as_xml)]
    for outcome in server.check(), run_json("check", "--from", bundle), *pasted:
        assert faults_in(outcome) == [(expected, [ILL])], outcome
        assert "gpu1" in outcome.one(expected.split()[0])["summary"]


@needs_corpus
@each_fault
def test_one_edited_field_of_a_real_report(expected, gpu, shown):
    log = xml.parse(CORPUS / "nvidia-smi/nv-8xh100.qx.xml").getroot()
    for ending, value in shown.items():
        put(log.find("gpu"), xml_path(ending), value)
    assert faults_in(check_text(xml.tostring(log) + b"\n")) == [(expected, ["0000:53:00.0"])]


@pytest.mark.parametrize(
    "gpu, shown",
    [
        ({}, {}),
        (mask(0x1AA), {"aggregate/dram_uncorrectable": "9", "dram_correctable": "500"}),
        (reads(remapped_rows=4, retired_double_bit=15), {"remapped_row_unc": "4"}),
        (reads(temperature=85), {"gpu_temp": "87 C", "gpu_temp_tlimit": "0 C"}),
        (reads(slowdown_limit=-2, operating_limit=0, memory_limit=0), {"gpu_temp_tlimit": "0 C"}),
        (reads(clock_events=0x04, passing_slowdown=1), reason("sw_power_cap")),
        ({"replays": 900, "memory": "81500M"}, {"replay_counter": "1400"}),
    ],
)
def test_what_a_sound_gpu_may_show(machine, gpu, shown):
    live = board(machine, gpu).check("--strict")
    assert (live.code, faults_in(live), unseen(live)) == (0, [], set())
    for form in as_text, as_xml:
        pasted = check_text(form({}, shown, {}))
        assert (faults_in(pasted), unseen(pasted)) == ([], {"nvlinks", "nvlink-errors"})


def test_a_cap_on_all_gpus_is_a_note_unless_it_is_deep():
    for limit, severity in ("500.00 W", "info"), ("200.00 W", "warn"):
        capped = {"current_power_limit": limit}
        assert check_text(as_text(capped, capped)).one("power-limit")["severity"] == severity


def test_cards_may_differ_where_modules_may_not():
    card = {"product_name": "NVIDIA L40S", "state": "N/A"}
    other = {**card, "max_link_gen": "3", "vbios_version": "95.02.66.00.01"}
    assert faults_in(check_text(as_text(card, other, card))) == [("twin-vbios info", [ILL])]
    assert faults_in(check_text(as_text({}, {"max_link_gen": "3"}, {}))) == [("twin-link warn", [ILL])]


def test_advice_says_whether_to_reset_or_to_replace(machine):
    reset = f"`sudo nvidia-smi -r -i {ILL}`"
    says(board(machine, reads(recovery_action=1)).run("check"), reset, never=["cables", "offer"], code=1)
    says(board(machine, reads(remap_failed=1)).run("check"), "Replace the GPU", never=[reset], code=1)
    says(board(machine, {"replays": 9000}).run("check"), "baseboard", never=["riser"])
    says(machine(devices=[{"model": "l40s", "gpu": {"replays": 10_000}}]).run("check"), "riser")


@pytest.mark.parametrize("call", ["nvmlDeviceGetHandleByIndex", "nvmlDeviceGetMemoryInfo"])
def test_any_call_may_ask_for_a_reset(machine, call):
    alarms = machine(devices=["l40s"], nvidia={"faults": {call: 16}}).check().alarms()
    assert alarms["gpu-needs-reset"] == "fail" and "gpu-unlisted" not in alarms


def test_what_a_card_lacks_does_not_apply(machine):
    outcome = machine(devices=["rtx4090"]).check()
    applies = {check for check, result in outcomes(outcome).items() if result != "not-applicable"}
    assert outcome.code == 0 and applies == {
        *"recovery-action inforom temperature slowdown power-limit pcie-replays compute-access".split()
    }


def test_an_older_driver_is_judged_by_what_it_has(machine):
    newer = "SramEccErrorStatus RepairStatus UnrepairableMemoryFlag_v1 MarginTemperature"
    hidden = [f"nvmlDeviceGet{name}" for name in newer.split() + ["CurrentClocksEventReasons"]]
    outcome = board(machine, reads(clock_events=0x80), nvidia={"hidden_symbols": hidden}).check()
    assert (faults_in(outcome), unseen(outcome)) == ([("power-brake fail", [ILL])], set())


@pytest.mark.parametrize(
    "reading, check",
    [("sram_threshold", "memory-repairs"), ("uncorrectable", "ecc"), ("recovery_action", "recovery-action")],
)
def test_a_reading_that_one_gpu_refuses_is_not_seen(machine, reading, check):
    outcome = board(machine, reads(**{reading: "denied"})).check()
    assert (outcome.code, unseen(outcome)) == (3, {check})


def test_no_reading_can_be_lost_without_a_trace(machine, tmp_path):
    files = members(collect(board(machine, mask(0x1AA)), tmp_path / "node.tar.gz"))
    entries = "fields sram repairs unrepairable inforom_corrupt temperature operating_limit slowdown_limit"
    entries += " hbm_limit clock_events compute_mode own_generation clique_and_health link_errors replays"
    for entry in entries.split() + ["fabric", "memory", "vbios", "name", "mig", "nvlink/3/active"]:
        rest = {name: content for name, content in files.items() if not name.endswith(f"/gpu/1/{entry}")}
        sums = [line for line in files["SHA256SUMS"].splitlines(True) if line.split()[1].decode() in rest]
        rest["SHA256SUMS"] = b"".join(sums)
        assert len(rest) == len(files) - 1
        assert unseen(run_json("check", "--from", repack(rest, tmp_path / "less.tar.gz"))), entry


def test_a_line_that_the_text_lacks_is_not_seen_unless_its_driver_is_older():
    text = as_text({"unrepairable_memory": None})
    assert "memory-repairs" in unseen(check_text(text))
    assert "memory-repairs" not in unseen(check_text(text.replace("590.48.01", "580.105.08")))


def test_a_bundle_of_the_first_format_lacks_the_readings():
    outcome = run_json("check", "--from", PROJECT / "tests/samples/bundle-1.tar.gz")
    assert unseen(outcome) >= {"recovery-action", "ecc", "memory-repairs", "temperature", "slowdown"}


def test_a_report_of_one_section_adds_to_a_full_one():
    section = f"====NVSMI LOG====\nAttached GPUs : 2\nGPU 0000{ILL}\n    Remapped Rows\n"
    section += "        Pending : Yes\n"
    assert faults_in(check_text(as_text({}, {}) + section)) == [("row-remap-pending fail", [ILL])]


@pytest.mark.parametrize(
    "errors, readings, after, expected",
    [
        ("0", "N/A 29C P0 ERR! / 250W", "", "readings-failed info"),
        ("0", "ERR! ERR! P0 30W / 250W", "", "readings-failed fail"),
        ("3", "N/A 29C P0 30W / 250W", "", "ecc-uncorrectable fail"),
        ("0", "N/A 29C P0 30W / 250W", f"WARNING: infoROM is corrupted at gpu {ILL}", "inforom-corrupt warn"),
    ],
)
def test_the_plain_table(errors, readings, after, expected):
    table = f"| NVIDIA-SMI 575.51.03 |\n|   0  NVIDIA L40S   Off |   0000{ILL} Off |   {errors} |\n"
    table += f"| {readings} | 1MiB / 46068MiB | 0% Default |\n+---+\n| Processes: |\n{after}\n"
    assert faults_in(check_text(table)) == [(expected, [ILL])]


@needs_corpus
@pytest.mark.parametrize("name", ["nv-8xh100.qx.xml", "gpud-4090.q.txt", "exporter-h100-mig.multi.txt"])
def test_real_reports_of_sound_machines(name):
    results = outcomes(run_json("check", "--from", CORPUS / "nvidia-smi" / name))
    needs_more = {"nvlinks", "nvlink-errors"} | ({"memory-repairs"} if "-mig" in name else set())
    assert {results[check] for check in CHECKS - needs_more} <= {"pass", "not-applicable"}


@needs_corpus
def test_one_real_err_is_a_note():
    outcome = run_json("check", "--from", CORPUS / "threads/err-power-reading.txt")
    assert [fault for fault, _ in faults_in(outcome)] == ["readings-failed info"]


@needs_corpus
def test_a_real_pending_remap():
    outcome = run("check", "--from", CORPUS / "nvidia-smi/gpud-a10-remap-pending.q.txt")
    says(outcome, "row-remap-pending", "`sudo nvidia-smi -r -i 0000:07:00.0`", code=1)
