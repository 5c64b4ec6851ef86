"""The files of Proxmox and libvirt, for the `files` of a simulated server. Each holds secrets."""

SECRETS = ["payroll", "hunter2", "AAAAC3NzaC1lZDI1NTE5", "trading-desk"]
UUID = "6f1c2a90-3b7e-4d55-9a10-0c5e8b7d2f41"
VMS = "/etc/pve/nodes/pve/qemu-server"


def proxmox(vms=None, mappings=None):
    """`vms` has each VM's further lines by its number, and `mappings` the map lines by name."""
    files = {f"{VMS}/.keep": "", "/proc/sys/kernel/hostname": "pve\n"}
    for vmid, lines in (vms or {}).items():
        files[f"{VMS}/{vmid}.conf"] = (
            "#hostpci9: 0000:7f:00.0\ncipassword: hunter2\nmachine: q35\nname: payroll\n"
            f"sshkeys: ssh-ed25519%20AAAAC3NzaC1lZDI1NTE5\n{lines}\n"
        )
    if mappings:
        files["/etc/pve/mapping/pci.cfg"] = "\n".join(
            f"{name}\n\tdescription payroll\n" + "".join(f"\tmap {line}\n" for line in lines)
            for name, lines in mappings.items()
        )
    return files


def source(address):
    domain, bus, slot, function = address.replace(".", ":").split(":")
    fields = f"domain='0x{domain}' bus='0x{bus}' slot='0x{slot}' function='0x{function}'"
    return f"<source>\n<address {fields}/>\n</source>"


def hostdev(address, managed="yes"):
    return (
        f"<hostdev mode='subsystem' type='pci' managed='{managed}'>\n{source(address)}\n"
        "<address type='pci' domain='0x0000' bus='0x7e' slot='0x00' function='0x0'/>\n</hostdev>"
    )


def libvirt(*devices, folder="/etc/libvirt/qemu"):
    return {
        f"{folder}/payroll.xml": f"<!--\n  virsh edit payroll\n{hostdev('0000:7f:00.0')}\n-->\n"
        f"<domain type='kvm'>\n<name>payroll</name>\n<uuid>{UUID}</uuid>\n<devices>\n"
        "<disk type='file'>\n<source file='/srv/payroll.img'/>\n"
        "<address type='pci' domain='0x0000' bus='0x7d' slot='0x00' function='0x0'/>\n</disk>\n"
        f"<graphics type='vnc' passwd='hunter2'/>\n{''.join(devices)}\n</devices>\n</domain>\n"
    }
