"""A small server whose ACS change has affected pairs and controls, and ways to edit what was measured."""

import hashlib
import io
import json
import tarfile

REDIRECTING = {"model": "switch", "devices": [{"model": "l40s", "count": 2, "port": {"acs": 0x1D}}]}
TWO_SWITCHES = {"devices": [REDIRECTING, REDIRECTING, "bmc-vga"]}
GPU0, GPU1 = "0000:03:00.0", "0000:04:00.0"
CLEAR_ACS = ["apply", "--fix", "acs-redirect", "--yes", "--accept", "isolation-loss"]
ONE_PAIR = [*CLEAR_ACS, "--between", "gpu0,gpu1"]


def scale_rates(bundle, factor, lowest=None):
    """Multiplies each pair's rate in a bundle by what `factor` gives for its two addresses.

    It also blanks the run of the probe, whose times are real and must decide no test.
    """
    with tarfile.open(bundle) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    (name,) = [name for name in files if name.endswith("active-tests.json")]
    results = json.loads(files[name])
    for pair in results["pairs"]:
        spread = pair["transfers"]["copy"]["bytes_per_second"]
        spread.update({key: value * factor(pair["from"], pair["to"]) for key, value in spread.items()})
        spread["low"] = lowest or spread["low"]
    files[name] = json.dumps(results).encode()
    files["gpuvet-bundle/attachments/probe.json"] = b"{}"
    del files["gpuvet-bundle/SHA256SUMS"]
    sums = [f"{hashlib.sha256(data).hexdigest()}  {path.split('/', 1)[1]}\n" for path, data in files.items()]
    files["gpuvet-bundle/SHA256SUMS"] = "".join(sums).encode()
    with tarfile.open(bundle, "w:gz") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
