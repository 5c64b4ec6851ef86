"""The rollout playbook. What a node has is read from its simulated driver, not from gpuvet."""

import time

import pytest

from deployed import DEPLOY, gpuvet_on
from harness import BUILD
from mig_support import devices, layout, mode, names, partitioned, run_on
from playbooks import Inventory
from runbooks import RUNBOOKS, Reader

STATE = {"version": 1, "mig": [{"gpus": "all", "instances": {"3g.20gb": 1, "2g.10gb": 1, "1g.5gb": 2}}]}
WANTED = ["1g.5gb", "1g.5gb", "2g.10gb", "3g.20gb"]
WHOLE = {"devices": [partitioned([{"profile": "7g.40gb", "start": 0}])]}
FIVE = [f"node{number}" for number in range(1, 6)]


class Fleet(Inventory):
    def roll_out(self, *options, state=STATE, **variables):
        return self.play("rollout.yml", *options, gpuvet_state=self.write("state.yaml", state), **variables)

    def hook(self, name, *tasks):
        """A hook that logs its call. `raw` is the cheapest module that runs on the node."""
        log = {"ansible.builtin.raw": f"echo {name} {{{{ inventory_hostname }}}} >>{self.folder}/hooks.log"}
        return {f"gpuvet_{name}_tasks": self.write(f"{name}.yml", [log, *tasks])}

    def hooks(self, *drain_tasks):
        return self.hook("drain", *drain_tasks) | self.hook("resume")

    def calls(self):
        log = self.folder / "hooks.log"
        return log.read_text().splitlines() if log.exists() else []

    def journal(self, name):
        return [change["status"] for change in self.servers[name].history()]

    def everything(self, *nodes):
        folders = ("sys", "etc", "var", "run", "sim/mig")
        return {name: self.servers[name].snapshot(folders) for name in nodes or self.servers}

    def fail_second_instance(self, name):
        self.servers[name].write("/sim/nth-call", "2 999 CreateGpuInstance\n")


@pytest.fixture
def fleet(tmp_path, machine):
    return Fleet(tmp_path, machine)


def test_five_nodes_get_a_layout_canary_first_and_a_second_run_changes_nothing(fleet):
    for name in FIVE:
        fleet.add(name)
    run = fleet.roll_out(gpuvet_batch=2, gpuvet_reason="ticket 4711", **fleet.hooks())
    assert (run.code, run.nodes("changed")) == (0, FIVE), run
    for server in fleet.servers.values():
        [change] = server.history()
        assert (names(server), change["status"]) == (WANTED, "confirmed")
        assert change["reason"] == "rollout: ticket 4711" and change["gates"]["driver"] == "pass"
    calls = iter(fleet.calls())
    for batch in (FIVE[:1], FIVE[1:3], FIVE[3:]):
        for hook in ("drain", "resume"):
            assert {next(calls) for _ in batch} == {f"{hook} {name}" for name in batch}

    before = fleet.everything(), fleet.calls()
    again = fleet.roll_out("--limit", "node1,node5", **fleet.hooks())
    assert (again.code, again.count("changed")) == (0, {"node1": 0, "node5": 0}), again
    assert (fleet.everything(), fleet.calls()) == before


def test_a_fault_in_the_canary_restores_it_and_the_other_four_are_untouched(fleet):
    canary, *_ = [fleet.add(name, **WHOLE) for name in FIVE]
    fleet.fail_second_instance("node1")
    earlier, others = layout(canary), fleet.everything(*FIVE[1:])
    run = fleet.roll_out(**fleet.hooks())
    assert (run.code, run.nodes("failed")) == (2, ["node1"]), run
    assert "This node is as it was" in run.out
    assert (layout(canary), fleet.journal("node1")) == (earlier, ["rolled-back"])
    assert fleet.everything(*FIVE[1:]) == others
    assert fleet.calls() == ["drain node1", "resume node1"]


def test_the_runbook_does_what_it_shows(fleet, tmp_path):
    servers = [fleet.add(name) for name in FIVE[:3]]
    (tmp_path / "deploy").symlink_to(DEPLOY)
    variables = fleet.prepare()
    Reader(tmp_path, {**variables, "PATH": f"{BUILD}:{variables['PATH']}"}).follow(
        RUNBOOKS / "fleet-rollout.md"
    )
    assert [names(server) for server in servers] == [["3g.20gb"] * 2] * 3


def test_check_mode_changes_nothing_and_names_the_steps_that_would_be_taken(fleet):
    fleet.add("done").apply(mig=STATE["mig"])
    due = fleet.add("due")
    before = fleet.everything()
    check = fleet.roll_out("--check", **fleet.hooks())
    assert (check.code, check.nodes("changed")) == (0, ["due"]), check
    assert (fleet.everything(), fleet.calls()) == (before, [])
    taken = [step["summary"] for step in due.apply(mig=STATE["mig"]).json["steps"]]
    assert taken and all(summary in check.out for summary in taken), check


def test_a_failure_in_a_later_batch_lets_its_neighbour_finish_and_starts_no_more(fleet):
    """The first node has the state already, so the second is the canary."""
    for name in FIVE:
        fleet.add(name)
    fleet.servers["node1"].apply(mig=STATE["mig"])
    untouched = fleet.everything("node1", "node5")
    slow = {"ansible.builtin.fail": {"msg": "too slow"}, "when": "inventory_hostname == 'node3'"}
    run = fleet.roll_out(gpuvet_batch=2, **fleet.hook("verify", slow), **fleet.hook("resume"))
    assert (run.code, run.nodes("failed")) == (2, ["node3"]), run
    assert [fleet.journal(name) for name in FIVE[1:4]] == [["confirmed"], ["rolled-back"], ["confirmed"]]
    assert (mode(fleet.servers["node3"]), names(fleet.servers["node4"])) == ((False, False), WANTED)
    assert fleet.everything("node1", "node5") == untouched
    assert fleet.calls()[:2] == ["verify node2", "resume node2"]
    assert sorted(fleet.calls()[4:]) == ["resume node3", "resume node4"]


def test_a_node_that_is_cut_off_rolls_itself_back_and_is_not_resumed(fleet):
    canary = fleet.add("canary")
    fleet.add("other")
    cut = fleet.hook("verify", {"ansible.builtin.set_fact": fleet.unreachable()})
    run = fleet.roll_out(gpuvet_confirm_within="1s", **cut, **fleet.hooks())
    assert (run.code, run.nodes("unreachable")) == (4, ["canary"]), run
    deadline = time.monotonic() + 120
    while fleet.journal("canary") != ["rolled-back"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert (mode(canary), fleet.journal("other")) == ((False, False), [])
    assert fleet.calls() == ["drain canary", "verify canary"]


def test_a_pending_change_stays_drained_until_the_next_run_finishes_it(fleet):
    canary = fleet.add("canary")
    canary.hold(812, "nvidia-persiste", "/dev/nvidia0")
    run = fleet.roll_out(**fleet.hooks())
    assert run.code == 2 and "exited with 4" in run.out and "nvidia-persiste" in run.out, run
    [change] = canary.history()
    assert (change["status"], change["deadline_ms"], mode(canary)) == ("pending", None, (False, True))
    assert fleet.calls() == ["drain canary"]

    canary.release(812)
    run = fleet.roll_out(**fleet.hooks())
    assert (run.code, names(canary), set(fleet.journal("canary"))) == (0, WANTED, {"confirmed"}), run
    assert fleet.calls()[-1] == "resume canary"


def test_a_partly_changed_node_stays_drained_and_blocks_the_next_run(fleet):
    bind = {"version": 1, "drivers": [{"device": "gpu0", "driver": "vfio-pci"}]}
    gpuvet_on(fleet.add("canary"), GPUSIM_FAULT="write:4+:EIO")
    accept = ["no-recovery-console", "isolation-loss"]
    run = fleet.roll_out(state=bind, gpuvet_accept=accept, **fleet.hooks())
    assert run.code == 2 and "exited with 5" in run.out and "may be partly changed" in run.out, run
    assert (fleet.journal("canary"), fleet.calls()) == (["partly-changed"], ["drain canary"])

    run = fleet.roll_out(state=bind, gpuvet_accept=accept)
    assert run.code == 2 and "Change 1 is open" in run.out, run


def test_a_busy_gpu_needs_a_drain_hook_and_the_result_is_persisted(fleet):
    server = fleet.add("busy", **WHOLE)
    run_on(server, next(iter(devices(server))))
    options = {"gpuvet_persist": True}
    run = fleet.roll_out("--check", **options)
    assert run.code == 2 and "Nothing was changed. mig-busy" in run.out, run

    end_jobs = {"ansible.builtin.raw": f"rm {server.root}/sim/processes"}
    run = fleet.roll_out(**options, **fleet.hooks(end_jobs))
    assert (run.code, names(server)) == (0, WANTED), run
    assert "3g.20gb" in server.read("/etc/gpuvet/persisted.json")


def test_a_node_that_misses_the_profile_afterwards_is_rolled_back(fleet):
    server = fleet.add("node")
    profile = {"version": 1, "mig": [{"gpus": "all", "enabled": False}]}
    run = fleet.roll_out(gpuvet_profile=fleet.write("profile.yaml", profile))
    assert run.code == 2 and "mig-drift" in run.out, run
    assert (fleet.journal("node"), mode(server)) == (["rolled-back"], (False, False))


def test_the_options_of_the_check_judge_the_node_after_the_change_and_not_before(fleet):
    server = fleet.add("node")
    run = fleet.roll_out(gpuvet_check_options=["--no-such-option"])
    assert (run.code, fleet.journal("node"), mode(server)) == (2, ["rolled-back"], (False, False)), run


def test_mixed_hardware_is_refused_before_any_change(fleet):
    fleet.add("old")
    fleet.add("new", dmi={"board_version": "{{ 6 * 7 }}"})
    fleet.add("larger", devices=["a100", "a100"])
    before = fleet.everything()
    run = fleet.roll_out(**fleet.hooks())
    assert run.code == 2, run
    assert "revision 1.0, 1 x 10de:20b0: old]" in run.out and "2 x 10de:20b0: larger]" in run.out, run
    assert "revision {{ 6 * 7 }}, 1 x 10de:20b0: new]" in run.out, "a machine's text is no template"
    assert (fleet.everything(), fleet.calls()) == (before, [])


def test_what_the_last_node_would_refuse_stops_the_first(fleet):
    fleet.add("first")
    last = fleet.add("last", **WHOLE)
    run_on(last, next(iter(devices(last))))
    before = fleet.everything()
    run = fleet.roll_out()
    assert run.code == 2 and "Nothing was changed. mig-busy" in run.out, run
    assert fleet.everything() == before


@pytest.mark.parametrize(
    "variables, message",
    [
        ({"state": {"version": 1, "mig": [{"gpus": "all", "instances": {"9g.99gb": 1}}]}}, "9g.99gb"),
        ({"gpuvet_resume_tasks": "absent.yml"}, "No such file: absent.yml"),
    ],
)
def test_bad_input_is_named(fleet, variables, message):
    fleet.add("node")
    run = fleet.roll_out(**variables)
    assert (run.code, fleet.journal("node")) == (2, []) and message in run.out, run
