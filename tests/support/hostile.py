"""A server whose names are written in the syntax of every format that gpuvet prints."""

MARKUP = '</title><img src=x onerror="document.title=1">&amp;'
STRAY = "\\N\"'|`*[a](http://b)$(c)\x1b[31m\u202e"


def hostile_machine(machine):
    server = machine(
        iommu="translated",
        devices=[
            {
                "model": "switch",
                "devices": [
                    {"model": "l40s", "count": 2, "gpu": {"name": MARKUP}, "port": {"acs": 0x1D}},
                    {"model": "connectx-7", "infiniband": "<b>&\"'|"},
                ],
            }
        ],
    )
    # A surrogate, an overlong form and U+FFFF: each makes XML or a metric invalid.
    broken = b"\xed\xa0\x80\xe0\x80\x80\xef\xbf\xbf\xff"
    for path in (
        "proc/sys/kernel/hostname",
        "sys/class/dmi/id/product_name",
        "sys/class/dmi/id/bios_version",
    ):
        (server.root / path).write_bytes((MARKUP + STRAY).encode() + broken + b"\n")
    return server
