"""The driver gate, from the simulated NVML and from nvidia-smi's text."""

import pytest

from harness import check_text, run_json

TWO = ["l40s", "l40s"]
UNDECIDED = {"evidence-missing": "unknown"}
OPTIONS = "/etc/modprobe.d/nvidia.conf"


@pytest.mark.parametrize("scenario", ["hgx-a100", "pcie-8gpu"])
def test_healthy_scenarios_pass_with_no_warning(machine, scenario):
    outcome = machine(scenario).check()
    assert (outcome.code, outcome.json["status"], outcome.json["gates"]["driver"]) == (0, "pass", "pass")
    assert len({gpu["uuid"] for gpu in outcome.json["gpus"]}) == 8


def test_a_hung_driver_leaves_the_platform_verdict(machine):
    outcome = machine("driver-hang", overrides={"switch-port": {"acs": 0x1D}}).check("--timeout", "4s")
    assert (outcome.code, outcome.alarms()) == (1, {"driver-hang": "fail", "acs-redirect": "warn"})


@pytest.mark.parametrize("call", ["nvmlInit", "nvmlDeviceGetHandleByIndex", "nvmlShutdown"])
def test_a_slow_start_without_the_persistence_daemon_is_undecided(machine, call):
    outcome = machine(devices=TWO, nvidia={"faults": {call: "hang"}}).check("--timeout", "3s")
    assert outcome.alarms() == {"driver-hang": "unknown"}


def test_ubuntus_daemon_keeps_no_gpu_started(machine):
    files = {"/proc/900/cmdline": "/usr/bin/nvidia-persistenced\0--no-persistence-mode\0--verbose\0"}
    pid = {"/run/nvidia-persistenced/nvidia-persistenced.pid": "900"}
    server = machine(devices=TWO, nvidia={"faults": {"nvmlInit": "hang"}}, files={**pid, **files})
    outcome = server.check("--timeout", "3s")
    assert outcome.alarms() == {"driver-hang": "unknown"} and "-pm 1" in outcome.one("driver-hang")["advice"]


def test_nvml_is_left_alone_when_the_module_is_not_loaded(machine):
    server = machine(devices=TWO, nvidia={"log_calls": True})
    calls = server.root / "sim/calls"
    assert server.check().code == 0 and "nvmlInit" in calls.read_text()
    calls.write_text("")
    (server.root / "proc/driver/nvidia/version").unlink()
    assert server.check().code == 3 and calls.read_text() == ""


@pytest.mark.parametrize(
    "description, alarms",
    [
        ({"devices": [{"model": "l40s", "driver": None}, "l40s"]}, {"driver-unbound": "fail"}),
        ({"devices": [{"model": "radeon", "driver": None}]}, {"driver-unbound": "fail"}),
        ({"devices": [{"model": "l40s", "driver": "nouveau"}]}, {"driver-unbound": "warn"}),
        ({"devices": [{"model": "l40s", "driver": "vfio-pci"}, "l40s"]}, {}),
        ({"devices": ["radeon", "arc"]}, {}),
        ({"devices": [{"model": "l40s", "gpu": {"hidden": True}}, "l40s"]}, {"gpu-unlisted": "fail"}),
        ({"devices": [{"model": "l40s", "gpu": {"hidden": True}}, "l40s"], "container": True}, UNDECIDED),
        ({"devices": [{"model": "l40s", "gpu": {"uuid": "GPU-1"}}] * 2}, {"gpu-unlisted": "fail"}),
        ({"devices": TWO, "nvidia": {"library_version": "535.1.2"}}, {"driver-version": "fail"}),
        (
            {"devices": TWO, "nvidia": {"faults": {"nvmlDeviceGetBAR1MemoryInfo": 15}}},
            {"gpu-unlisted": "fail"},
        ),
        ({"devices": TWO, "nvidia": {"faults": {"nvmlDeviceGetBAR1MemoryInfo": 999}}}, UNDECIDED),
        ({"devices": TWO, "nvidia": {"faults": {"nvmlDeviceGetHandleByIndex": 4}}}, UNDECIDED),
        ({"devices": TWO, "nvidia": {"library": False}}, {"evidence-missing": "unknown"}),
        ({"devices": TWO, "nvidia": {"faults": {"nvmlInit": 999}}}, {"driver-error": "fail"}),
        ({"devices": TWO, "nvidia": {"faults": {"nvmlDeviceGetName": "crash"}}}, {"driver-error": "fail"}),
        ({"devices": TWO, "nvidia": {"hidden_symbols": ["nvmlDeviceGetNvLinkRemoteDeviceType"]}}, {}),
        ({"devices": [{"model": "l40s", "gpu": {"bar1_total": "256M"}}]}, {"bar1-mismatch": "warn"}),
        (
            {"devices": [{"model": "l40s", "bars": {1: "256M"}, "gpu": {"bar1_used": "250M"}}]},
            {"bar1-full": "warn"},
        ),
        ({"devices": [{"model": "l40s", "gpu": {"bar1_used": "63G"}}]}, {}),
        (
            {"devices": TWO, "log": ["NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x25:0x65:1)"]},
            {"driver-error": "warn"},
        ),
    ],
)
def test_driver_faults(machine, description, alarms):
    assert machine(**description).check().alarms("driver") == alarms


@pytest.mark.parametrize(
    "xid, severity, origin",
    [
        (13, "info", "application"),
        (32, "warn", "PCIe bus"),
        (48, "fail", "memory"),
        (119, "fail", "firmware"),
        (7, "warn", "another"),
    ],
)
def test_xids_are_told_apart(machine, xid, severity, origin):
    log = [
        f"NVRM: Xid (PCI:0000:02:00 GPU-I:01): {xid}, pid=7, name=python, text",
        "nvidia-nvswitch0: SXid (PCI:0000:09:00.0): 48, x",
    ]
    finding = machine(devices=TWO, log=log).check().one("xid")
    assert (finding["severity"], finding["subjects"]) == (severity, ["0000:02:00.0"])
    assert origin in finding["summary"]


def test_nvlinks_are_counted_against_identical_gpus(machine):
    server = machine("hgx-a100", overrides={"0000:03:00.0": {"gpu": {"nvlinks_down": [0, 1]}}})
    assert server.check().one("nvlink-down")["subjects"] == ["0000:03:00.0"]
    assert [server.json("route", *pair).json["nvlinks"] for pair in (("0", "1"), ("1", "2"))] == [10, 12]


@pytest.mark.false_alarm("F17")
def test_f17_links_with_no_bridge_are_no_alarm_and_a_bridge_is_no_pcie_hazard(machine):
    bridged = [
        {"model": "rtx3090", "gpu": {"nvlink_peer": peer}} for peer in ("0000:02:00.0", "0000:01:00.0")
    ]
    assert machine(devices=bridged, iommu="translated").check().alarms() == {}
    assert machine(devices=bridged + ["rtx3090"]).check().alarms() == {}


@pytest.mark.false_alarm("F16")
def test_f16_no_p2p_on_geforce_is_explained_and_no_alarm(machine):
    server = machine(devices=["rtx4090", "rtx4090"])
    finding = server.check().one("p2p-unavailable")
    assert (finding["severity"], finding["observed"]) == ("info", "CNS")
    assert "CNS: the driver does not accept" in server.run("route", "gpu0", "gpu1").out


def test_a_forced_ok_proves_nothing(machine):
    outcome = machine("cmp90hx").check()
    assert outcome.alarms("driver") == {"p2p-forced": "warn", "peer-mapping-override": "warn"}
    assert "ForceP2P=0x111: reads on, writes on, atomics on" in outcome.one("p2p-forced")["evidence"]


@pytest.mark.parametrize("version, meaning", [("570.133.20", "PCIe BAR1"), ("575.51.03", "NVLink")])
def test_keys_are_decoded_for_the_drivers_version(machine, version, meaning):
    outcome = machine(devices=TWO, nvidia={"version": version, "registry": "RMForceP2PType=2"}).check()
    assert outcome.one("driver-options")["evidence"] == [f"RMForceP2PType=2: {meaning}"]


def test_keys_on_disk_against_those_loaded(machine):
    files = {
        OPTIONS: 'options nvidia NVreg_RegistryDwords="RMPcieP2PType=1"\n',
        "/etc/modprobe.d/z.conf": "# a comment\noptions nvidia NVreg_EnableResizableBar=1 \\\n"
        ' NVreg_RegistryDwords="A=1; B=0x2"\n',
        "/usr/lib/modprobe.d/z.conf": "options nvidia NVreg_EnableMSI=0\n",
    }
    drift = (
        machine(devices=TWO, nvidia={"registry": "RMPcieP2PType=1;B=2"}, files=files)
        .check()
        .all("driver-options")[0]
    )
    assert drift["evidence"] == [
        "NVreg_EnableResizableBar is 1 in /etc/modprobe.d/z.conf, and 0 in the loaded module",
        "A=1 is only on disk",
        "RMPcieP2PType=1 is loaded, but not on disk",
    ]


def test_a_key_without_0x_is_decimal(machine):
    findings = machine(devices=TWO, nvidia={"registry": "ForceP2P=11"}).check().all("driver-options")
    assert "needs 0x" in findings[0]["summary"]


TABLE = "| NVIDIA-SMI 575.51.03 |\n|   0  NVIDIA L40S   Off |   00000000:01:00.0 Off |   Off |\n"
QUERY_GPU = """
GPU 00000000:0{0}:00.0
    Product Name                          : NVIDIA H100 80GB HBM3
    GPU UUID                              : GPU-{0}
    PCI
        Device Id                         : 0x233010DE
        GPU Link Info
            Link Width
                Max                       : 16x
                Current                   : 16x
    FB Memory Usage
        Total                             : 81559 MiB
    BAR1 Memory Usage
        Total                             : {1} MiB
    Fabric
        State                             : {2}
        Status                            : N/A
"""
XML_GPU = """<gpu id="00000000:0{0}:00.0"><product_name>NVIDIA H100 80GB HBM3</product_name>
<uuid>GPU-{0}</uuid>
<pci><pci_device_id>233010DE</pci_device_id></pci><fb_memory_usage><total>81559 MiB</total></fb_memory_usage>
<bar1_memory_usage><total>{1} MiB</total></bar1_memory_usage><fabric><state>{2}</state></fabric></gpu>
"""
QUERY = "==============NVSMI LOG==============\nDriver Version : 550.54.15\nAttached GPUs : 2\n{}"
XML = '<?xml version="1.0" ?>\n<nvidia_smi_log><driver_version>550.54.15</driver_version>\n'
XML += "<attached_gpus>2</attached_gpus>{}</nvidia_smi_log>\n"


@pytest.mark.parametrize("report, gpu", [(QUERY, QUERY_GPU), (XML, XML_GPU)], ids=["text", "xml"])
def test_the_query_report(report, gpu):
    text = report.format(gpu.format(1, 131072, "Completed") + gpu.format(2, 256, "In Progress"))
    outcome = check_text(text)
    assert (outcome.json["gates"]["platform"], outcome.json["host"]["driver"]) == ("unknown", "550.54.15")
    assert [(gpu["id"], gpu["uuid"]) for gpu in outcome.json["gpus"]] == [
        ("10de:2330", "GPU-1"),
        ("10de:2330", "GPU-2"),
    ]
    assert outcome.alarms() == {"fabric-not-ready": "fail", "bar1-mismatch": "warn"}
    assert outcome.one("fabric-not-ready")["subjects"] == ["0000:02:00.0"]
    assert check_text(text[: text.index("81559")]).code == 3


def test_the_matrix_the_list_and_the_links_join_an_lspci_listing(machine):
    server = machine(devices=["a100", "a100", "a100"], iommu="translated")
    links = "".join(
        f"GPU {n}: A100 (UUID: GPU-{n})\n"
        + "".join(f"\t Link {k}: {state}\n" for k, state in enumerate(states))
        for n, states in enumerate([["25 GB/s"] * 2, ["25 GB/s", "<inactive>"], ["<inactive>"] * 2])
    )
    text = server.lspci("-nnvvv") + links
    text += "$ nvidia-smi topo -m\n\tGPU0\tGPU1\tGPU2\tCPU Affinity\n"
    text += "GPU0\t X \tNV1\tPHB\t0-7\nGPU1\tNV1\t X \tPHB\t0-7\n"
    text += "$ nvidia-smi topo -p2p w\n\tGPU0\tGPU1\tGPU2\nGPU0\tX\tOK\tTNS\n$ exit\n"
    routes = run_json("topo", "--from", "-", stdin=text).json["routes"]
    assert [(route["nvlinks"], route["p2p"]["write"]) for route in routes[:2]] == [(1, "OK"), (0, "TNS")]
    assert check_text(text).one("nvlink-down")["subjects"] == ["0000:02:00.0"]


@pytest.mark.parametrize(
    "text, finding",
    [
        (
            "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 535.183\n",
            "driver-version",
        ),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "driver-error"),
        ("Unable to determine the device handle for GPU2: 0000:0F:00.0: Unknown Error\n", "gpu-unlisted"),
        ("Unable to determine the device handle for gpu 0000:41:00.0: Unknown Error\n", "gpu-unlisted"),
        (TABLE + "| ERR!  ERR! ERR!  ERR! / ERR! |  2MiB / 49140MiB | ERR! |\n", "readings-failed"),
        ("GPU 00000000:01:00.0\n    GPU Recovery Action : Reset\n", "gpu-needs-reset"),
        ("No devices were found\n", "gpu-unlisted"),
    ],
)
def test_nvidia_smis_own_errors(text, finding):
    assert check_text(text).alarms() == {finding: "fail"}


@pytest.mark.parametrize(
    "text",
    [
        "==============NVSMI LOG==============\nDriver Version : 550.54.15\n",
        "\tGPU0\tGPU1\nGPU0\t X \tPHB\n",
    ],
)
def test_output_that_shows_nothing_does_not_pass(text):
    assert check_text(text).alarms() == UNDECIDED


def test_a_missing_permission_is_named_and_decides_nothing():
    outcome = check_text("Failed to initialize NVML: Insufficient Permissions\n")
    assert (outcome.code, outcome.alarms()) == (3, {**UNDECIDED, "container-message": "warn"})


@pytest.mark.parametrize("text", [TABLE, "GPU 0: NVIDIA L40S (UUID: GPU-1)\n"])
def test_a_list_that_may_be_cut_neither_passes_nor_fails(machine, text):
    assert check_text(machine(devices=TWO).lspci("-nnvvv") + text).alarms("driver") == UNDECIDED


def test_a_container_does_not_excuse_a_gpu_that_failed_to_start(machine):
    log = ["NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x25:0x65:1)"]
    server = machine(devices=[{"model": "l40s", "gpu": {"hidden": True}}, "l40s"], container=True, log=log)
    assert server.check().alarms()["gpu-unlisted"] == "fail"


def test_the_last_recovery_action_stands(machine):
    line = "NVRM: Xid (PCI:0000:01:00): 154, GPU recovery action changed from {} to {}"
    states = "0x0 (None)", "0x1 (GPU Reset Required)"
    log = ["NVRM: Xid (PCI:0000:01:00): 31, pid=1, x", line.format(*states)]
    assert machine(devices=TWO, log=log).check().alarms() == {"xid": "fail"}
    assert machine(devices=TWO, log=log + [line.format(*reversed(states))]).check().alarms() == {}


def test_a_wrapped_log_does_not_pass(machine):
    server = machine(devices=TWO, files={"/dev/kmsg": "6,981234,5,-;eth0: link up\n"})
    outcome = server.check()
    assert (outcome.code, outcome.outcomes()["xids"]) == (3, "not-seen")
    assert "ring buffer has wrapped" in outcome.one("evidence-missing")["evidence"][0]


def test_a_check_asks_the_driver_only_what_it_judges(machine):
    server = machine(devices=["h100"] * 8 + ["nvswitch"] * 4, nvidia={"log_calls": True})
    live = server.check()
    assert live.code == 0 and len(server.read("sim/calls").splitlines()) <= 600
    server.run("collect", "-o", server.root / "all.tar.gz")
    whole = server.check("--from", server.root / "all.tar.gz")
    assert (live.json["gpus"], live.outcomes()) == (whole.json["gpus"], whole.outcomes())
