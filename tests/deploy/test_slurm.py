"""The health check, against a real slurmctld on loopback."""

import contextlib
import getpass
import os
import re
import subprocess

import pytest

from deployed import DEPLOY, HEALTHY, LOST_GPU, UNREADABLE, gpuvet_on, path_with, write_script
from harness import Outcome
from servers import free_ports, program, serving

# Slurm binds to the address of the machine's own name, which nss_wrapper makes localhost.
ON_LOOPBACK = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTNAME": "localhost"}

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge
SlurmUser={user}
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdTimeout=0
MailProg=/bin/true
MpiDefault=none
NodeName=gpu1 NodeAddr=127.0.0.1
PartitionName=all Nodes=gpu1
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def scontrol(self, *arguments):
        command = [program("scontrol"), *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60)

    def set(self, state, reason):
        self.scontrol("update", "NodeName=gpu1", f"State={state}", f"Reason={reason}").check_returncode()

    def node(self):
        """The states that keep jobs away, and the reason."""
        shown = self.scontrol("show", "node", "gpu1").stdout
        reason = re.search(r"Reason=(.*) \[", shown)
        return re.findall("DOWN|DRAIN|FAIL", re.search(r" State=(\S+)", shown)[1]), reason and reason[1]

    def health_check(self, gpuvet, defaults="", node="gpu1"):
        (self.folder / "defaults").write_text(defaults)
        variables = {"SLURMD_NODENAME": node, "GPUVET_DEFAULTS": str(self.folder / "defaults")}
        variables |= {**self.environment, "PATH": path_with(gpuvet, program("scontrol"))}
        script = DEPLOY / "slurm/gpuvet-health-check"
        done = subprocess.run([script], env=variables, capture_output=True, text=True, timeout=120)
        return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    cluster = Cluster(folder)
    settings = CONFIGURATION.format(folder=folder, ports=free_ports(2), user=getpass.getuser())
    (folder / "slurm.conf").write_text(settings)
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    munged = [program("munged"), "--foreground", "--force", "--origin=127.0.0.1", f"--socket={folder}/munge"]
    munged += [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
    # A missing library would only be warned of.
    name = subprocess.run(["hostname"], env=ON_LOOPBACK, capture_output=True, text=True)
    assert (name.stdout, name.stderr) == ("localhost\n", "")
    with contextlib.ExitStack() as stack:
        stack.enter_context(serving(munged, folder / "munged.log", (folder / "munge").exists))
        stack.enter_context(
            serving(
                [program("slurmctld-wlm", "slurmctld"), "-D", "-i"],
                folder / "slurmctld.log",
                lambda: "Running as primary" in (folder / "slurmctld.log").read_text(),
                env=cluster.environment | ON_LOOPBACK,
            )
        )
        yield cluster


@pytest.fixture
def cluster(controller):
    # With no slurmd the node's state is UNKNOWN, and only by way of DOWN does it become IDLE.
    controller.set("DOWN", "starting")
    controller.scontrol("update", "NodeName=gpu1", "State=RESUME").check_returncode()
    assert controller.node() == ([], None)
    return controller


@pytest.fixture
def node(machine):
    return lambda description: gpuvet_on(machine(**description))


def test_a_fault_drains_with_its_finding_and_a_repair_resumes(cluster, node):
    healthy, broken = node(HEALTHY), node(LOST_GPU)
    assert (cluster.health_check(healthy).err, cluster.node()) == ("", ([], None))
    assert "drained gpu1" in cluster.health_check(broken).err
    states, reason = cluster.node()
    assert states == ["DRAIN"] and reason.startswith("gpuvet: SIMULATED gpu1 fell off the bus")
    assert cluster.health_check(broken).err == "", "draining again would reset the time of the reason"
    assert "resumed gpu1" in cluster.health_check(healthy).err
    assert cluster.node() == ([], None)


@pytest.mark.parametrize(
    "state, reason", [("DRAIN", "disk swap"), ("DRAIN", "see Reason=gpuvet: x"), ("DOWN", "retired")]
)
def test_a_node_that_somebody_else_took_out_is_left_alone(cluster, node, state, reason):
    cluster.set(state, reason)
    for description in (LOST_GPU, HEALTHY):
        assert cluster.health_check(node(description)).code == 0
        assert cluster.node() == ([state], reason)


def test_a_drain_that_somebody_took_over_is_theirs(cluster, node):
    cluster.health_check(node(LOST_GPU))
    cluster.set("DRAIN", "card on order")
    cluster.health_check(node(HEALTHY))
    assert cluster.node() == (["DRAIN"], "card on order")


def test_a_repair_does_not_bring_up_a_node_that_is_also_down(cluster, node):
    cluster.health_check(node(LOST_GPU))
    cluster.set("DOWN", cluster.node()[1])
    cluster.health_check(node(HEALTHY))
    assert cluster.node()[0] == ["DOWN"]


def test_no_verdict_neither_drains_nor_resumes_unless_asked(cluster, node, tmp_path):
    unreadable = node(UNREADABLE)
    assert cluster.health_check(node(HEALTHY), 'GPUVET_OPTIONS="--profile absent.yaml"').code == 1
    assert cluster.health_check(write_script(tmp_path / "bin/gpuvet", "kill -KILL $$")).code == 1
    assert (cluster.health_check(unreadable).code, cluster.node()) == (1, ([], None))
    cluster.health_check(unreadable, 'GPUVET_DRAIN_UNKNOWN="yes"')
    drained = cluster.node()
    assert drained[0] == ["DRAIN"] and drained[1].startswith("gpuvet: SIMULATED evidence-missing: ")
    assert (cluster.health_check(unreadable).code, cluster.node()) == (1, drained)


def test_a_warning_drains_only_when_strict_and_a_new_finding_replaces_the_reason(cluster, node):
    hazard = node({"extends": "acs-redirect"})
    assert (cluster.health_check(hazard).code, cluster.node()) == (0, ([], None))
    cluster.health_check(hazard, 'GPUVET_OPTIONS="--strict --timeout 20s"')
    assert "ACS redirects peer traffic (acs-redirect)" in cluster.node()[1]
    cluster.health_check(node(LOST_GPU))
    assert cluster.node()[1].startswith("gpuvet: SIMULATED gpu1 fell off the bus")


def test_a_node_that_slurm_does_not_know_is_reported(cluster, node):
    outcome = cluster.health_check(node(LOST_GPU), node="gpu9")
    assert outcome.code == 1 and "scontrol show failed for node gpu9" in outcome.err, outcome


@pytest.mark.parametrize(
    "state, drains",
    [("MIXED+REBOOT_REQUESTED", True), ("MIXED+POWER_DOWN", True), ("DOWN+REBOOT_ISSUED", False)],
)
def test_a_node_that_waits_for_a_reboot_or_to_power_down_is_still_in_service(node, tmp_path, state, drains):
    """These states need running jobs, so scontrol is a stand-in here."""
    gpuvet = node(LOST_GPU)
    write_script(
        gpuvet.with_name("scontrol"), f'echo "$*" >>{tmp_path}/calls; echo "   State={state} Threads=1"'
    )
    assert Cluster(tmp_path).health_check(gpuvet).code == 0
    assert ("State=DRAIN" in (tmp_path / "calls").read_text()) == drains
