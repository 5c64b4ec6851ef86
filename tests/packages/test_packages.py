"""The .deb and the tarball that scripts/package has made, installed in temporary folders."""

import os
import subprocess
import tarfile

import pytest

from harness import BINARY, PROJECT, run
from installed import check_installation, files_below, output


def package(pattern):
    (path,) = (PROJECT / "build/packages").glob(pattern)
    output("sha256sum", "--check", f"{path}.sha256", cwd=path.parent)
    return path


def test_the_deb_installs_runs_and_leaves_nothing_when_removed(machine, tmp_path):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    # The empty database knows of no C library.
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-not-root", "--force-depends"]
    variables = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    deb = package("*.deb")
    output(*dpkg, "--install", deb, env=variables)
    check_installation(root / "usr", machine, zsh_folder="vendor-completions")
    assert (root / "usr/bin/gpuvet").read_bytes() == BINARY.read_bytes()
    assert "gpuvet " + output("dpkg-deb", "--field", deb, "Version") == run("--version").out

    listing = [line.split()[:2] for line in output("dpkg-deb", "--contents", deb).splitlines()]
    assert all(owner == "root/root" and (mode[0] == "l" or "w" not in mode[4:]) for mode, owner in listing)
    output(*dpkg, "--purge", "gpuvet", env=variables)
    assert files_below(root / "usr") == set()


def test_the_tarball_unpacks_anywhere_and_runs(machine, tmp_path):
    tarball, folder = package("*.tar.gz"), tmp_path / "with space"
    folder.mkdir()
    output("tar", "-xf", tarball, "-C", folder)
    (prefix,) = folder.iterdir()
    check_installation(prefix, machine)
    assert (prefix / "bin/gpuvet").read_bytes() == BINARY.read_bytes()
    # Root's tar restores owners, and the builder's number may be someone else's there.
    with tarfile.open(tarball) as archive:
        assert {(member.uid, member.gid) for member in archive} == {(0, 0)}


@pytest.mark.parametrize(
    "flags, fault",
    [
        ([], "needs symbols of GLIBC_2.34"),
        (["-Wl,--no-as-needed", "-lz"], "needs libz.so.1"),
        (["-Wl,--disable-new-dtags,-rpath,/opt/lib"], "its own library path, [/opt/lib]"),
        (["-Wl,--enable-new-dtags,-rpath,/opt/lib"], "its own library path, [/opt/lib]"),
        (["-static"], "does not use the host's C library"),
    ],
)
def test_the_check_of_portability_names_each_fault(tmp_path, flags, fault):
    output("g++", "-x", "c++", "-", "-o", tmp_path / "program", *flags, input="int main() {}")
    command = [PROJECT / "scripts/check-portable", tmp_path / "program"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1 and fault in process.stderr
