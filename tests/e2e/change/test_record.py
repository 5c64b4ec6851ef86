"""`history ID`: what a change did, and whether it caused a difference."""

import hashlib
import json
import shutil
from pathlib import Path

import gpusim
import pytest

from changes import Server, ended, said, steps
from chat_server import ChatServer
from harness import BINARY, PROJECT, Machine, run, run_json
from records import CLEAR_ACS, GPU0, GPU1, ONE_PAIR, REDIRECTING, TWO_SWITCHES, scale_rates

JOURNAL = "var/lib/gpuvet"


def record_of(server, number=1):
    return server.json("history", number).json["record"]


def roles(record):
    found = {}
    for pair in record["pairs"]:
        found.setdefault((pair["role"], pair["movement"]), []).append(pair["pair"])
    return found


def gate(record, name):
    return [record["gates"][name][moment] for moment in ("before", "after", "reverted")]


@pytest.fixture(scope="module")
def proven(tmp_path_factory):
    """A server whose one change was measured before, after and reverted."""
    root = tmp_path_factory.mktemp("proven") / "machine"
    gpusim.generate(TWO_SWITCHES, root)
    server = Server(Machine(root))
    people = ["--reason", "ticket 4711", "--owner", "Ada", "--owner", "application=ML team"]
    with ChatServer() as model:
        gates = ["--active", "--url", model.url, "--requests", "5", "--concurrency", "1"]
        assert ended(server.json(*ONE_PAIR, *gates, *people)) == (0, "confirmed", True)
        assert ended(server.rollback(*gates)) == (0, "rolled-back", True)
    return server


@pytest.fixture
def journal(proven, tmp_path):
    return Path(shutil.copytree(proven.root / JOURNAL, tmp_path / "journal"))


def test_a_record_holds_every_gate_and_the_pairs_beside_their_controls(proven):
    record = record_of(proven)
    assert record["conclusion"] == "caused"
    assert roles(record).keys() == {("affected", "better"), ("control", "noise")}
    assert roles(record)["affected", "better"] == ["gpu0->gpu1", "gpu1->gpu0"]
    assert [entry["owner"] for entry in record["gates"].values()] == ["Ada", "Ada", "Ada", "ML team"]
    assert all(None not in gate(record, name) for name in record["gates"])
    assert {"nccl_bytes_per_second", "tokens_per_second"} < {it["figure"] for it in record["workloads"]}
    assert "NCCL all-reduce (algorithm bandwidth)" in proven.run("history", "1", "--format", "markdown").out
    assert all(it[moment]["median"] for it in record["workloads"] for moment in ("before", "reverted"))
    assert [it["moment"] for it in record["inspections"]] == ["before", "after", "reverted"]
    for it in record["inspections"]:
        assert hashlib.sha256(Path(it["path"]).read_bytes()).hexdigest() == it["sha256"]
        assert it["versions"]["driver"] and it["boot_id"]


def test_the_markdown_is_ready_for_a_ticket(proven):
    text = proven.run("history", 1, "--format", "markdown").out
    for part in (
        "**SIMULATED",
        "**The change caused the difference: 2 pairs got better.**",
        "- **Reason:** ticket 4711",
        "| acs | 0000:02:00.0 | 001d (redirect) | 0011 (direct) | done |",
        "| application | ML team | pass | pass | pass |",
        "| affected | PIX redirected -> PIX | gpu0->gpu1, gpu1->gpu0 | 14.3 GB/s | 28.6 GB/s | 14.3 GB/s |",
        "No reboot lies between",
        f"]({(proven.root / JOURNAL / '000001-before.tar.gz').as_uri()})",
    ):
        assert part in text
    assert proven.run("history", "--format", "markdown").code == 2


def affected(factor, others=1):
    return lambda *ends: factor if set(ends) == {GPU0, GPU1} else others


def one_control(factor, rest=affected(1)):
    return lambda *ends: factor if ends[0] == GPU0 and ends[1].startswith("0000:07") else rest(*ends)


# The change has doubled the affected pairs, so a factor of 0.5 takes its effect away.
@pytest.mark.parametrize(
    "after, reverted, conclusion, words",
    [
        (affected(0.51), None, "noise", "noise"),
        (one_control(1.07, affected(0.5)), None, "noise", "by chance"),
        (one_control(1.07), None, "caused", "by chance"),
        (affected(0.25), None, "caused", "got worse"),
        (affected(1, others=1.3), None, "inconclusive", "controls moved as well"),
        (one_control(0.5), None, "inconclusive", "controls moved as well"),
        (affected(0.535, others=1.04), None, "inconclusive", "controls scatter"),
        (affected(0.5, others=1.3), None, "inconclusive", "only pairs whose route"),
        (lambda *ends: 0.25 if ends == (GPU0, GPU1) else 1, None, "inconclusive", "some worse"),
        (lambda *ends: 0.5 if ends == (GPU0, GPU1) else 1, None, "inconclusive", "half of the pairs"),
        (affected(1), affected(2), "inconclusive", "did not bring the earlier rates back"),
        (affected(1), affected(1, others=0.7), "inconclusive", "after the rollback"),
        (affected(1), affected(1.08), "caused", "went back"),
    ],
)
def test_only_a_clean_difference_is_put_down_to_the_change(journal, after, reverted, conclusion, words):
    entry = json.loads((journal / "000001.json").read_text())
    bundles = [journal / it["bundle"] for it in entry["inspections"]]
    if not reverted:
        del entry["inspections"][2]
    (journal / "000001.json").write_text(json.dumps(entry))
    for bundle, factor in zip(bundles, (affected(1), after, reverted or affected(1))):
        scale_rates(bundle, factor)
    record = run_json("history", 1, "--state-dir", journal).json["record"]
    assert record["conclusion"] == conclusion
    assert words in " ".join([record["summary"], *record["reasons"]])


def test_ranges_that_overlap_around_distant_medians_are_not_called_noise(journal):
    scale_rates(journal / "000001-after.tar.gz", affected(1), lowest=1e9)
    record = run_json("history", 1, "--state-dir", journal).json["record"]
    assert record["conclusion"] == "inconclusive" and "too widely" in record["summary"]


def test_a_lost_bundle_costs_only_its_rates(journal):
    (journal / "000001-before.tar.gz").unlink()
    (journal / "000001-after.tar.gz").write_text("damaged")
    record = run_json("history", 1, "--state-dir", journal).json["record"]
    assert record["conclusion"] == "not-measured" and None not in gate(record, "runtime")
    assert [bool(it["unreadable"]) for it in record["inspections"]] == [True, True, False]


def test_an_old_journal_gives_what_it_can(journal):
    entry = json.loads((journal / "000001.json").read_text())
    Path(journal / entry["inspections"][2]["bundle"]).replace(journal / "000001-rolled-back.tar.gz")
    entry["evidence"][2] = "/var/lib/gpuvet/000001-rolled-back.tar.gz"
    for key in "inspections", "owners", "earlier_test_faults":
        del entry[key]
    (journal / "000001.json").write_text(json.dumps(entry))
    record = run_json("history", 1, "--state-dir", journal, "--owner", "Bo").json["record"]
    assert gate(record, "platform") == ["warn"] * 3 and record["gates"]["driver"]["owner"] == "Bo"
    assert record["inspections"][0]["findings"][0]["id"] == "acs-redirect"


@pytest.mark.parametrize("sample", ["change-1", "change-killed-1", "change-mig-1"])
def test_the_samples_of_version_1_have_a_record(tmp_path, sample):
    text = (PROJECT / f"tests/samples/{sample}.json").read_text()
    number = json.loads(text)["id"]
    (tmp_path / f"{number:06}.json").write_text(text)
    assert run_json("history", number, "--state-dir", tmp_path).json["record"]["conclusion"] == "not-measured"
    for form in "text", "markdown", "html":
        assert (
            "No speed was measured" in run("history", number, "--state-dir", tmp_path, "--format", form).out
        )


def test_a_change_without_tests_claims_nothing_and_leaks_nothing(machine):
    server = Server(machine(**TWO_SWITCHES))
    reason = "see https://ada:hunter2@tracker.example/1 | <b>now</b> " + "x" * 5000
    assert server.run(*CLEAR_ACS, "--reason", reason).code == 0
    record = record_of(server)
    assert (record["conclusion"], record["pairs"]) == ("not-measured", [])
    assert record["summary"].startswith("The platform gate went from warn to pass.")
    assert gate(record, "runtime") == [None] * 3
    for form in "markdown", "html":
        text = server.run("history", 1, "--format", form).out
        assert "hunter2" not in text and "<b>" not in text and "x" * 1001 not in text


def test_two_gpus_are_held_against_their_copies_through_the_host(machine):
    server = Server(machine(devices=[REDIRECTING, "bmc-vga"]))
    assert server.run(*CLEAR_ACS, "--active").code == 0
    record = record_of(server)
    assert record["conclusion"] == "caused"
    assert {pair["route"] for pair in record["pairs"] if pair["role"] == "control"} == {"through the host"}


def test_a_failing_baseline_is_changed_and_only_its_rollback_proves_the_cause(machine):
    description = {"iommu": "translated", "cuda": {"speeds": {"translated": 0.25}}}
    server = Server(machine(devices=[{"model": "l40s", "count": 2}, "bmc-vga"], **description))
    assert server.run("apply", "--fix", "iommu-translated", "--yes", "--active").code == 0
    assert record_of(server)["conclusion"] == "inconclusive"
    assert ended(server.rollback("--active")) == (0, "rolled-back", True)
    record = record_of(server)
    assert (record["conclusion"], gate(record, "runtime")) == ("caused", ["fail", "pass", "fail"])


def test_a_baseline_that_hangs_does_not_keep_the_change_from_being_tried(machine):
    peers = [{"from": GPU1, "to": GPU0, "fault": "hang"}]
    server = Server(machine(devices=[REDIRECTING, "bmc-vga"], cuda={"peers": peers}))
    outcome = server.json(*CLEAR_ACS, "--active", "--deadline", "2s")
    assert ended(outcome) == (1, "rolled-back", False) and "failed before the change too" in said(outcome)
    assert {step["progress"] for step in outcome.json["steps"]} == {"done"}
    record = record_of(server)
    assert record["conclusion"] in ("inconclusive", "not-measured")
    assert gate(record, "runtime") == ["fail", "fail", None]
    assert gate(record, "platform") == ["warn", "pass", "warn"]


def test_tests_that_took_the_machine_down_are_not_run_first_again(machine):
    server = Server(machine(**TWO_SWITCHES))
    with ChatServer(on_models=lambda _: process.kill()) as model:
        with server.start(BINARY, *CLEAR_ACS, "--url", model.url) as process:
            process.communicate(timeout=120)
    assert process.returncode == -9 and server.history() == []
    server = server.reboot_into(machine(**TWO_SWITCHES))
    assert server.run(*CLEAR_ACS, "--active").code == 0
    record = record_of(server)
    assert gate(record, "runtime") == [None, "pass", None]
    assert "left out" in record["inspections"][0]["remarks"][0]
    assert not list((server.root / JOURNAL).glob("*testing"))


@pytest.mark.parametrize("kernel, conclusion", [("6.12.0", "caused"), ("6.14.0", "inconclusive")])
def test_a_change_at_boot_is_measured_when_it_is_confirmed(machine, kernel, conclusion):
    server = Server(machine(**TWO_SWITCHES, kernel="6.12.0"))
    assert server.run(*ONE_PAIR, "--at-boot", "--active").code == 4
    assert gate(record_of(server), "platform") == ["warn", None, None]
    direct = {port: {"acs": 0x11} for port in ("0000:02:00.0", "0000:02:01.0")}
    parameter = "pci=disable_acs_redir=0000:00:01.0/00.0/00.0;0000:00:01.0/00.0/01.0"
    server = server.reboot_into(machine(**TWO_SWITCHES, kernel=kernel, overrides=direct))
    server.write("/proc/cmdline", f"{server.read('/proc/cmdline')} {parameter}\n")
    assert ended(server.json("confirm", "--active"))[:2] == (0, "confirmed")
    record = record_of(server)
    assert len({it["boot_id"] for it in record["inspections"]}) == 2
    assert record["conclusion"] == conclusion
    assert record["also_changed"] == ([] if conclusion == "caused" else ["Kernel 6.12.0 -> 6.14.0"])


def test_a_plan_opens_with_its_summary_and_its_risks(machine):
    server = machine(**TWO_SWITCHES)
    lines = server.run("plan", "--fix", "acs-redirect", "--between", "gpu0,gpu1").out.splitlines()
    assert lines[0].startswith("In 2 steps, this changes acs of 0000:02:00.0 and 0000:02:01.0.")
    assert lines[1] == "risk  Devices would lose their isolation (isolation-loss)"
    assert "needs a reboot" in server.json("plan", "--fix", "acs-redirect", "--at-boot").json["summary"]


def test_a_fix_is_narrowed_to_one_pair(machine):
    server = machine(**TWO_SWITCHES, iommu="translated")
    plan = ["plan", "--fix", "iommu-translated", "--between"]
    assert {target for _, target in steps(server.json(*plan, "gpu0, gpu1"))} == {GPU0, GPU1}
    assert steps(server.json("plan", "--fix", "acs-redirect", "--between", "gpu0,gpu2")) == []
    for pair in "gpu0", "gpu0,gpu0", "gpu0,gpu9", "gpu0,gpu1,gpu2", "":
        outcome = server.run(*plan, pair)
        assert outcome.code == 2 and "--between" in outcome.err
    assert server.run("plan", "-f", "-", "--between", "gpu0,gpu1", stdin="version: 1").code == 2


@pytest.mark.parametrize("symptom", ["p2p-hang", "p2p-slower-than-staged", "nccl-hang"])
def test_the_fix_of_a_symptom_points_to_its_cause(machine, symptom):
    assert "plan --fix acs-redirect" in machine(**TWO_SWITCHES).run("plan", "--fix", symptom).err
    assert f"gpuvet explain {symptom}" in said(machine(devices=["l40s"]).json("plan", "--fix", symptom))


def test_a_signal_in_the_tests_before_a_change_stops_it(machine):
    server = Server(machine(**TWO_SWITCHES))
    with ChatServer(on_models=lambda _: process.terminate()) as model:
        with server.start(BINARY, *CLEAR_ACS, "--url", model.url) as process:
            text = "".join(process.communicate(timeout=120))
    assert process.returncode == 1 and "interrupted" in text and server.writes() == []
    assert not list((server.root / JOURNAL).glob("*testing"))


def test_a_gate_that_failed_is_not_passed_by_leaving_it_out(machine):
    server = Server(machine(**TWO_SWITCHES))
    assert server.run(*CLEAR_ACS, "--active", "--confirm-within", "1h").code == 0
    with ChatServer() as model:
        gone = model.url
    assert server.run("confirm", "--url", gone).code == 1
    plain = server.run("confirm")
    assert plain.code == 1 and "confirm with --url" in " ".join(plain.out.split())
    with ChatServer() as model:
        assert server.run("confirm", "--url", model.url, "--requests", "5", "--concurrency", "1").code == 0


def test_a_credential_in_the_reason_is_not_journalled(machine):
    server = Server(machine(**TWO_SWITCHES))
    assert server.run(*CLEAR_ACS, "--reason", "see token=hunter2").code == 0
    assert "see token=" in server.run("history").out and "hunter2" not in server.run("history", "1").out
