"""Who can read a file that -o writes."""

import os
import stat

import pytest

COMMANDS = ["check", "profile capture --pin", "plan --fix acs-redirect"]


@pytest.fixture
def write(machine, tmp_path):
    """Runs a command with -o under a umask, and returns the file's mode."""
    server = machine(devices=["l40s"])

    def run(command, umask, **options):
        earlier = os.umask(umask)
        try:
            outcome = server.run(*command.split(), "-o", tmp_path / "out", **options)
        finally:
            os.umask(earlier)
        assert outcome.code == 0, outcome
        return mode(tmp_path / "out")

    return run


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_new_file_follows_the_umask_and_a_private_one_stays_so(write, tmp_path, command):
    assert write(command, 0o027) == 0o640
    (tmp_path / "out").write_text("earlier")
    (tmp_path / "out").chmod(0o600)
    assert write(command, 0o022) == 0o600
    assert {mode(path) for path in tmp_path.glob("out*")} == {0o600}  # A profile leaves out.previous.


@pytest.mark.parametrize("name", ["prom", "nfd"])
def test_an_agent_can_always_read_its_file(write, name):
    assert write(f"check --format {name}", 0o077) == 0o644


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("sudo_user, expected", [("1234", (0o640, 1234, 99)), ("1000", (0o600, 0, 0))])
def test_only_the_user_behind_sudo_keeps_a_file(write, tmp_path, sudo_user, expected):
    file = tmp_path / "out"
    file.touch()
    file.chmod(0o640)
    os.chown(file, 1234, 99)
    written = write("check", 0o022, env={"SUDO_UID": sudo_user})
    assert (written, file.stat().st_uid, file.stat().st_gid) == expected
