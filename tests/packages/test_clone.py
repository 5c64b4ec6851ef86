"""Follows docs/install.md from a clone of the last commit. A whole build, so it runs only on request."""

import re
import shutil

from harness import PROJECT
from installed import check_installation, output


def test_a_clone_builds_installs_and_is_then_not_needed(machine, tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    output("git", "clone", PROJECT.as_uri(), clone)
    steps = re.search(
        r"## From source\n.*?```sh\n(.*?)```", (clone / "docs/install.md").read_text(), re.DOTALL
    )[1]
    assert steps.count("--prefix /usr/local") == 1
    output("bash", "-ec", steps.replace("sudo ", "").replace("/usr/local", str(prefix)), cwd=clone)
    shutil.rmtree(clone)
    check_installation(prefix, machine)
