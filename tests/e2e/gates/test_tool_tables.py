"""Other programs' tables, retries and recoveries: a fault raises an alarm, and sound output does not."""

import textwrap

import pytest

from harness import check_text

SIZES = [2**n for n in range(23, 29)]
UP, DOWN = "U U U U U U", "D D D D D D"
HUNG = (
    "[ 95.1] amdgpu 0000:c5:00.0: amdgpu: MES failed to respond to msg=REMOVE_QUEUE\n"
    "[ 95.2] amdgpu 0000:c5:00.0: amdgpu: MES might be in unrecoverable state, issue a GPU reset\n"
)
RESUMED = "[ 97.0] amdgpu 0000:c5:00.0: amdgpu: GPU reset succeeded, trying to resume\n"
RETRY = (
    "n1:7:9 [0] NCCL INFO socketPollConnect: connect returned {}, retrying (1/34) after sleep for 100 msec\n"
)
BURN = "50.0%  proc'd: 8 (90 Gflop/s) - 9 (91 Gflop/s)   errors: 0 {}- 0   temps: 33 C - 39 C\n"


def alarms(text):
    findings = check_text(text).json["findings"]
    return {(it["id"], it["severity"]) for it in findings if it["severity"] in ("warn", "fail")}


def nccl_rows(rates, tag=""):
    part = "{0}     992.6    {1:.2f}   {1:.2f}      0"
    return "".join(
        f"{tag}  {size}  {size // 4}     float     sum      -1{part.format(tag, rate) * 2}\n"
        for size, rate in zip(SIZES, rates)
    )


def perftest(rates, unit="Gb"):
    head = f" #bytes     #iterations    BW peak[{unit}/sec]    BW average[{unit}/sec]   MsgRate[Mpps]\n"
    return head + "".join(f" {size}  5000  0.00  {rate:.2f}  0.001\n" for size, rate in zip(SIZES, rates))


def bandwidth_test(rate, unit="GB", memory="PINNED", size=32000000):
    return (
        f" Host to Device Bandwidth, 1 Device(s)\n {memory} Memory Transfers\n"
        f"   Transfer Size (Bytes)\tBandwidth({unit}/s)\n   {size}\t\t\t{rate:.1f}\n"
    )


def links(*gpus, switch=False):
    rows = "".join(f"    gpuId {n}:\n        {states}\n" for n, states in enumerate(gpus))
    switches = "    physicalId 8:\n        U U D D X X\n" if switch else "    No NvSwitches found.\n"
    return f"|  NvLink Link Status  |\nGPUs:\n{rows}NvSwitches:\n{switches}"


def health(word):
    return f"| Health Monitor Report |\n+=======+======+\n| Overall Health            | {word}    |\n"


def ibstat(physical):
    return (
        "CA 'mlx5_7'\n\tCA type: MT4124\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: Down\n"
        f"\t\tPhysical state: {physical}\n\t\tRate: 200\n\t\tLink layer: InfiniBand\n"
    )


ALARMS = {
    "rows": (nccl_rows([16, 24, 29, 5, 5, 4]), "rate-collapse", "warn"),
    "ranked rows": (nccl_rows([16, 24, 29, 5, 5, 4], "[0]"), "rate-collapse", "warn"),
    "mpirun rows": (nccl_rows([16, 24, 29, 5, 5, 4], "[1,0]<stdout>:"), "rate-collapse", "warn"),
    "perftest collapse": (perftest([90, 95, 96, 96, 20, 11]), "rate-collapse", "warn"),
    "perftest slow": (perftest([2.5]), "rdma-slow", "warn"),
    "perftest slow in MiB": (perftest([300], "MiB"), "rdma-slow", "warn"),
    "pinned": (bandwidth_test(0.8), "host-slow", "warn"),
    "pinned in MB": (bandwidth_test(1500, "MB"), "host-slow", "warn"),
    "some links": (links(UP, "D D U U U U"), "dcgm-nvlink", "warn"),
    "no link to the switch": (links(UP, DOWN, switch=True), "dcgm-fabric", "warn"),
    "health warning": (health("Warning"), "hardware-message", "warn"),
    "health failure": (health("Failure"), "hardware-message", "fail"),
    "health of an unbridged card": (
        health("Failure") + "|   | GPU 0's NvLink link 0 is currently down |\n",
        "hardware-message",
        "warn",
    ),
    "hung": (HUNG, "firmware-message", "fail"),
    "hung and reset": (HUNG + RESUMED, "firmware-message", "warn"),
    "hung again": (HUNG + RESUMED + HUNG.replace("95.", "99."), "firmware-message", "fail"),
    "retry": (RETRY.format("Connection timed out"), "network-message", "warn"),
    "burn": (BURN.format(" (DIED!)"), "libraries-message", "fail"),
    "port not set up": (ibstat("LinkUp"), "rdma-no-manager", "warn"),
    "port without a link": (ibstat("Polling"), "rdma-port-down", "warn"),
}
SOUND = {
    "rows": nccl_rows([16, 24, 29, 30, 22, 21], "[0]"),
    "one disturbed row": nccl_rows([16, 24, 29, 30, 30, 4]),
    "perftest": perftest([90, 95, 96]),
    "pinned": bandwidth_test(12.1),
    "pageable": bandwidth_test(3.1, memory="PAGEABLE"),
    "small copies": bandwidth_test(0.4, size=1000),
    "links": links(UP, UP, switch=True),
    "links that the model never uses": links("U U U U D D", "U U U U D D"),
    "no bridge": links(DOWN, DOWN),
    "health": health("Healthy"),
    "no fabric": "NVIDIA-H100-PCIe with unhealthy fabric state: GPU GPU-1: state=Not Supported\n",
    "late peer": RETRY.format("Connection refused"),
    "burn": BURN.format(""),
}


@pytest.mark.parametrize("case", ALARMS)
def test_a_fault_raises_its_alarm(case):
    text, finding, severity = ALARMS[case]
    assert alarms(text) == {(finding, severity)}


@pytest.mark.parametrize("case", SOUND)
def test_sound_output_raises_no_alarm_and_proves_nothing(case):
    assert not alarms(SOUND[case])
    assert check_text(SOUND[case]).json["status"] != "pass"


@pytest.mark.parametrize("quote", ["", "> "])
@pytest.mark.parametrize(
    "message",
    [
        "NVRM: GPU 0000:01:00.0: GPU does not have the necessary power cables connected.",
        "vfio-pci 0000:01:00.0: not ready 65535ms after bus reset; giving up",
        "DMAR: [DMA Read NO_PASID] Request device [01:00.0] fault addr 0xffe00000 [fault reason 0x06] "
        "PTE Read access is not set",
    ],
)
def test_a_wrapped_kernel_line_reads_as_the_whole_one(message, quote):
    line = "[12345.678901] " + message
    wrapped = "".join(f"{quote}{part}\n" for part in textwrap.wrap(line, 72))
    after = f"{quote}[12346.000000] usb 1-1: new device\n"
    assert alarms(wrapped + after) == alarms(f"{line}\n") != set()


def test_output_that_follows_a_log_is_not_joined_to_it():
    log = "[12345.678901] nvidia-nvlink: Nvlink Core is being initialized, major 234\n"
    assert alarms(log + "Failed to initialize NVML: Driver/library version mismatch\n")
