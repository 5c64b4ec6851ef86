"""Simulated servers before and after a change of their firmware."""

import json

from changes import Server

LOW = [0x8000_0000, 0xAFFF_FFFF]
GPUS = {"model": "rtx4090", "count": 3, "bars": {1: "256M"}}
NIC = {"model": "connectx-7", "sriov": None, "bars": {0: "1M"}}
NIC_ADDRESS = "0000:04:00.0"


def board(high_gib=None, gpus=GPUS, others=(NIC, "bmc-vga"), **more):
    """With no `high_gib`, Above 4G Decoding is off."""
    high = [[1 << 40, (1 << 40) + (high_gib << 30) - 1]] if high_gib else []
    return {"roots": [{"bus": "0000:00", "windows": [LOW, *high], "devices": [gpus, *others]}], **more}


def setting(name, value="Enabled"):
    return {"setting": name, "value": value}


class Rack:
    """One server's disks, through boots of different firmware."""

    def __init__(self, machine, folder):
        self.machine, self.folder, self.server = machine, folder, None

    def boot(self, description=None):
        """With no description, it boots as it did last."""
        self.description = description or self.description
        booted = self.machine(**self.description)
        if self.server:
            self.server.write("/var/lib/gpuvet/.keep", "")
        self.server = self.server.reboot_into(booted) if self.server else Server(booted)
        return self.server

    def confirm_after_boot(self, description=None, *arguments):
        return self.boot(description).json("confirm", *arguments)

    def export(self, **attributes):
        """The options that attach a Redfish export."""
        path = self.folder / "bios.json"
        path.write_text(json.dumps({"@odata.id": "/redfish/v1/Systems/1/Bios", "Attributes": attributes}))
        return "--attach", path
