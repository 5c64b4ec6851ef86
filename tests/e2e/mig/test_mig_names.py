"""The ways to name MIG devices, profiles and boards."""

import pytest
from changes import Server
from mig_support import BALANCED, devices, partitioned, uuids


def test_a_device_by_its_gpu_and_index(machine):
    server = machine(devices=["radeon", partitioned(BALANCED)])
    [uuid] = uuids(server, "3g.20gb")
    [gpu] = [device["bdf"] for device in server.json("topo").json["devices"] if device["gpu_index"] == 1]
    for selector in "gpu1:3", f"{gpu}:3", "0:3":
        assert server.run("handout", selector, "--for", "cuda").out == f"CUDA_VISIBLE_DEVICES={uuid}\n"
    assert [server.run("handout", selector).code for selector in ("gpu0:3", "gpu1:9")] == [2, 2]


@pytest.mark.parametrize("selector", ["9", "gpu0:3"])
def test_exec_takes_the_same_names(machine, selector):
    server = machine(devices=[partitioned(BALANCED)])
    outcome = server.run("exec", "--mig", selector, "--", "printenv", "CUDA_VISIBLE_DEVICES")
    assert outcome.out.split() == list(uuids(server, "3g.20gb")), outcome


def test_a_profile_by_its_id(machine):
    server = Server(machine(devices=["a100"]))
    assert server.run("mig", "fit", "9,2x19", "14@2").out == (
        server.run("mig", "fit", "3g.20gb", "2x1g.5gb", "2g.10gb@2").out
    )
    unknown = server.run("mig", "fit", "18")
    assert unknown.code == 2 and "19 (1g.5gb)" in unknown.err
    layout = [{"gpus": "all", "instances": {19: 2, 9: 1}}]
    assert server.apply(mig=layout).code == 0
    assert sorted(devices(server, 0).values()) == ["1g.5gb", "1g.5gb", "3g.20gb"]
    assert server.plan("--check", mig=layout).code == 0
    assert server.run("persist", "--yes").code == server.check("--strict").code == 0


@pytest.mark.parametrize(
    "model, balanced",
    [
        ("A800-40GB", "2x1g.5gb,2g.10gb,3g.20gb"),
        ("A800-80GB", "2x1g.10gb,2g.20gb,3g.40gb"),
        ("H800-80GB", "2x1g.10gb,2g.20gb,3g.40gb"),
        ("H800-NVL", "2x1g.12gb,2g.24gb,3g.47gb"),
        ("H20", "2x1g.12gb,2g.24gb,3g.48gb"),
        ("GH200-144GB", "2x1g.18gb,2g.36gb,3g.72gb"),
        ("GB300", "2x1g.35gb,2g.70gb,3g.139gb"),
    ],
)
def test_the_balanced_layout_of_mig_parted_fills_each_board(machine, model, balanced):
    server = machine(devices=["l40s"])
    outcome = server.run("mig", "fit", "--model", model, balanced)
    assert outcome.code == 0 and "assumed" in outcome.out, outcome
    assert server.run("mig", "fit", "--model", model, balanced, "19").code == 1


@pytest.mark.parametrize("fault", [{"lost": True}, {"lost": True, "gpu": {"hidden": True}}])
def test_a_lost_gpu_leaves_the_list_undecided(machine, fault):
    server = machine(devices=[partitioned(BALANCED), {"model": "a100", **fault}])
    outcome = server.run("mig", "list")
    assert outcome.code == 3 and "3g.20gb" in outcome.out and "fallen off the bus" in outcome.err, outcome
    assert [server.run("mig", "list", gpu).code for gpu in ("gpu0", "gpu1")] == [0, 3]
