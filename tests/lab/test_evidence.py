"""Bundles, profiles and diffs under a real kernel, across a reboot."""

from lab import run_in_lab

# pci=assign-busses with hpbussize renumbers the buses, as a firmware update can.
SCRIPT = """
gpu='--gpu 1b36:0005'
if ((LAB_BOOT == 1)); then
  step live gpuvet check $gpu --format json
  step collect gpuvet collect $gpu -o /lab/out/base.tar.gz
  step saved gpuvet check $gpu --from /lab/out/base.tar.gz --format json
  step capture gpuvet profile capture $gpu -o /lab/out/model.yaml
  step pin gpuvet profile capture $gpu --pin -o /lab/out/node.yaml
  step same gpuvet check $gpu --profile /lab/out/node.yaml --format json
  step unchanged gpuvet diff $gpu /lab/out/base.tar.gz
  echo pci=assign-busses,hpbussize=4 >/lab/reboot
else
  step moved gpuvet check $gpu --profile /lab/out/model.yaml --format json
  step pinned gpuvet check $gpu --profile /lab/out/node.yaml --format json
  echo 1 >"$(dirname "$(grep -l 0x010802 /sys/bus/pci/devices/*/class)")/remove"
  step missing gpuvet check $gpu --profile /lab/out/model.yaml --format json
  step diff gpuvet diff $gpu /lab/out/base.tar.gz --format json
fi
"""


def test_a_baseline_holds_across_a_reboot(tmp_path):
    steps = run_in_lab(tmp_path, SCRIPT)
    assert [steps[name].code for name in ("collect", "capture", "pin", "same", "unchanged")] == [0] * 5, steps
    assert steps["saved"].json["findings"] == steps["live"].json["findings"] != []

    assert (steps["moved"].code, steps["moved"].alarms()["device-moved"]) == (0, "warn")
    assert (steps["pinned"].code, steps["pinned"].alarms()["device-moved"]) == (1, "fail")
    assert steps["moved"].all("device-missing") == []

    assert (steps["missing"].code, steps["missing"].one("device-missing")["subjects"]) == (
        1,
        ["0000:05:00.0"],
    )
    first, *others = steps["diff"].json["differences"]
    assert (first["kind"], first["bdf"]) == ("missing", "0000:05:00.0")
    assert "moved" in {difference["kind"] for difference in others}
