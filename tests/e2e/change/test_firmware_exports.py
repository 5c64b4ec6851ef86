"""The firmware's own word on a setting: a Redfish export, or the kernel's attributes."""

import gzip
import json

import pytest

from changes import desired, said, steps
from firmware import board, setting

REBAR = [setting("Resizable BAR")]
ATTRIBUTE = "/sys/class/firmware-attributes/thinklmi/attributes/Above4GDecoding/current_value"
RESOURCE = {"@odata.id": "/redfish/v1/Systems/1/Bios", "Attributes": {"Above4GDecoding_0041": "Disabled"}}
TEXT = json.dumps(RESOURCE, indent=2) + "\n"


def plan_with(server, path, entries):
    return server.run(
        "plan", "-f", "-", "--attach", path, "--format", "json", stdin=desired(firmware=entries)
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {"Above4GDecoding_0041": "Disabled", "IntelVTforDirectedI_O_VT_d__1E32": "Disable"},
        {
            "Re_SizeBARSupport_0042": "Disabled",
            "SR_IOVSupport_0047": "Disabled",
            "PCIeACSCTL_1E3C": "Disable",
        },
        {"MmioAbove4Gb": "Disabled", "SriovGlobalEnable": "Disabled"},
        {"Sriov": "Disabled", "ProcAmdIoVt": "Disabled", "AccessControlService": "Disabled"},
        {"DevicesandIOPorts_PCI64BitResourceAllocation": "Disabled", "Processors_PCIeACSCTL": "Disabled"},
        {"PCIS006": "PCIS006Disabled", "VTdSupport": "Disable", "SRIOVEnable": False},
    ],
)
def test_the_vendors_names_are_known(rack, attributes):
    names = "Above 4G Decoding", "Resizable BAR", "SR-IOV", "IOMMU", "ACS"
    outcome = rack.boot(board(64)).plan(*rack.export(**attributes), firmware=[*map(setting, names)])
    assert {step["before"]["value"] for step in outcome.json["steps"]} <= {"Disabled", None}
    assert all(f"Its attribute is {name}." in said(outcome) for name in attributes)


def test_room_comes_before_large_bars_where_an_export_shows_that_it_is_short(rack):
    export = rack.export(MMIOHighGranularitySize_0046="64G", Re_SizeBARSupport_0042="Disabled")
    (step,) = rack.boot(board(64)).json("plan", "--fix", "bar1-small", *export).json["steps"]
    assert (step["target"], step["summary"]) == ("High MMIO Size", "64G -> 256G")


def test_an_export_is_read_as_people_save_it(rack, tmp_path):
    server, path = rack.boot(board(64)), tmp_path / "export"
    assert "looks Enabled already" in said(server.plan(firmware=[setting("MmioAbove4Gb")]))
    for content in [
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-8-sig"),
        b"HTTP/1.1 200 OK\r\nX-Auth-Token: 1\r\n\r\n" + json.dumps(RESOURCE).encode(),
        f"$ curl -s https://bmc/redfish/v1/Systems/1/Bios | jq\n{TEXT}$ ".encode(),
        json.dumps(RESOURCE["Attributes"]).encode(),
        json.dumps([{"Comments": {}}, {"#Bios.v1_0_0.Bios": {"/redfish/v1/": RESOURCE}}]).encode(),
    ]:
        path.write_bytes(content)
        outcome = plan_with(server, path, [setting("MmioAbove4Gb")])
        assert outcome.code == 0 and steps(outcome) == [("firmware", "Above 4G Decoding")], content


def test_what_is_no_export_of_this_machine_is_refused(rack, tmp_path):
    server, path = rack.boot(board(64)), tmp_path / "export"
    for content, message in [
        (TEXT[:60], "not Redfish's JSON"),
        ("<html>Log in</html>", "not Redfish's JSON"),
        ('{"error": {"code": "Base.1.0.GeneralError"}}', "the BMC's error message"),
        ('{"Attributes": {}}', "no BIOS attributes"),
        (TEXT.replace("Bios", "bios/settings/"), "for the next boot"),
        ('{"Attributes": {"SystemServiceTag": "ABC1234"}}', "another machine's"),
    ]:
        path.write_text(content)
        outcome = plan_with(server, path, REBAR)
        assert outcome.code == 2 and message in outcome.err, outcome


def test_an_export_verifies_what_has_no_effect_and_its_secrets_are_not_stored(rack):
    def export(value, **more):
        secrets = {"SHA256SetupPasswordSalt": "hunter", "AdministratorPassword_0117": "hunter"}
        return rack.export(Re_SizeBARSupport_0042=value, HttpDev1Uri="http://a:hunter@b/", **secrets, **more)

    assert rack.boot(board(64)).apply(*export("Disabled", NumLock="On"), firmware=REBAR).code == 4
    stale = rack.confirm_after_boot(None, *export("Disabled"))
    assert stale.code == 1 and "by the attribute Re_SizeBARSupport_0042, and should be Enabled" in said(stale)
    first = rack.server.json("confirm", *export("Enabled", NumLock="Off"))
    assert first.code == 4 and "has had no effect" in said(first) and "changed too: NumLock" in said(first)
    assert rack.confirm_after_boot().code == 0

    files = [path.read_bytes() for path in (rack.server.root / "var/lib/gpuvet").iterdir()]
    stored = b"".join(gzip.decompress(file) if file.startswith(b"\x1f\x8b") else file for file in files)
    assert b"NumLock" in stored and b"hunter" not in stored


def test_the_kernels_attribute_decides_but_not_against_the_machine(rack):
    def shown(value, *room):
        return board(*room, files={ATTRIBUTE: f"{value}\n"})

    server = rack.boot(shown("Disable"))
    assert server.json("state").json["state"]["firmware"] == [setting("Above 4G Decoding", "Disabled")]
    assert server.json("apply", "--fix", "bar-unassigned", "--yes").code == 4
    idle = rack.confirm_after_boot(shown("Enable"))
    assert idle.code == 1 and "no root window lies above 4 GiB" in said(idle)
    first = rack.confirm_after_boot(shown("Enable", 64))
    assert first.code == 4 and "Enabled by the attribute Above4GDecoding" in said(first)
