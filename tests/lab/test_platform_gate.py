"""The platform gate under a real kernel. The lab's three "GPUs" are QEMU test devices with 32 GiB BARs."""

import pytest

from lab import run_in_lab

CHECK = """
step check gpuvet check --gpu 1b36:0005 --format json
step topo gpuvet topo --gpu 1b36:0005 --format json
lspci -nnvvv >/tmp/lspci 2>/dev/null; dmesg >/tmp/dmesg
step pasted gpuvet check --gpu 1b36:0005 --format json --from /tmp/lspci /tmp/dmesg
"""


def test_starved_address_space_names_the_shortfall(tmp_path):
    steps = run_in_lab(tmp_path, CHECK, "-s", "mmio-starved")
    for outcome in steps["check"], steps["pasted"]:
        assert outcome.code == 1
        first, second = outcome.all("bar-unassigned")
        assert first["subjects"] == ["0000:03:00.0", "0000:04:00.0"]
        assert (
            "root bus 0000:00 needs 64.00 GiB and offers 32 GiB, a shortfall of 32.00 GiB" in first["summary"]
        )
        assert "X-PciMmio64Mb,string=131072" in first["advice"]
        assert second["subjects"] == ["0000:81:00.0"]
    assert "has 36 address bits" in steps["check"].all("bar-unassigned")[0]["advice"]


def test_translation_an_unprivileged_run_and_a_lost_gpu(tmp_path):
    steps = run_in_lab(
        tmp_path,
        CHECK
        + """
cp "$(command -v gpuvet)" /tmp/gpuvet
step user setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/gpuvet check --gpu 1b36:0005 --format json
setpci -s 02:00.0 CAP_EXP+18.w=0400:0400 # Cuts the slot's power.
step lost gpuvet check --gpu 1b36:0005 --format json
""",
    )
    assert (steps["check"].code, steps["check"].alarms()) == (0, {"iommu-translated": "warn"})
    assert steps["pasted"].alarms() == {"iommu-translated": "warn"}
    assert steps["check"].json["host"]["role"] == "guest"
    assert not steps["check"].json["simulated"]

    routes = {(route["from"][5:], route["to"][5:]): route for route in steps["topo"].json["routes"]}
    assert (routes["03:00.0", "04:00.0"]["class"], routes["03:00.0", "04:00.0"]["redirects"]) == ("PIX", [])
    assert routes["03:00.0", "81:00.0"]["redirects"] == ["0000:00:04.0", "0000:80:00.0"]
    assert steps["topo"].device("05:00.0")["sriov"]["total"] == 4

    assert steps["user"].code == 3
    assert "the kernel log and ACS on" in steps["user"].one("evidence-missing")["summary"]
    assert (steps["lost"].code, steps["lost"].one("gpu-lost")["subjects"]) == (1, ["0000:03:00.0"])


@pytest.mark.parametrize("scenario, mode", [("iommu-pt", "identity"), ("iommu-off", "off")])
def test_no_translation_is_no_alarm(tmp_path, scenario, mode):
    steps = run_in_lab(tmp_path, CHECK, "-s", scenario)
    for outcome in steps["check"], steps["pasted"]:
        assert (outcome.code, outcome.alarms(), outcome.all("iommu-translated")) == (0, {}, [])
    assert steps["topo"].device("03:00.0")["iommu"] == mode
