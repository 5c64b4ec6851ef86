"""Writes what shows whether devices can go to guests: interrupt remapping and reserved regions."""

from .machine import Machine
from .writer import Writer

MSI_WINDOW = "0x00000000fee00000 0x00000000feefffff msi"
ACPI_IRQ = 9


def write(machine: Machine, out: Writer) -> None:
    if machine["cpu"] == "grace":
        chip = "GICv3"
    elif machine["iommu"] == "none" or "intremap=off" in (machine["cmdline"] or ""):
        chip = "IO-APIC"
    else:
        chip = "IR-IO-APIC"
    out.attributes(f"/sys/kernel/irq/{ACPI_IRQ}", {"chip_name": chip})
    # The simulated kernel makes and removes the groups of VFs, which therefore have only their type.
    for group in {device.group for device in machine.devices if not device.physical_function} - {None}:
        out.attributes(f"/sys/kernel/iommu_groups/{group}", {"reserved_regions": MSI_WINDOW})
