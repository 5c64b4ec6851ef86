"""Runs the runbooks for one node on a simulated server. tests/deploy runs the fleet's.

HTML comments set the scene: `server: DESCRIPTION` moves to that machine, `reboot` boots it again with its
disks, `firmware: DESCRIPTION` boots those disks as that machine, and `meanwhile: SCRIPT` runs in its folder.
"""

import os

import pytest
import yaml

from changes import Server
from chat_server import ChatServer
from harness import BUILD, environment
from runbooks import RUNBOOKS, Reader, first_missing

PAGES = sorted(page for page in RUNBOOKS.glob("*.md") if page.stem not in ("README", "fleet-rollout"))


class Operator(Reader):
    def __init__(self, make_machine, folder, model_url):
        super().__init__(folder)
        self.make_machine, self.model_url = make_machine, model_url

    def server(self, description):
        self.description = yaml.safe_load(description)
        self.machine = Server(self.make_machine(**self.description))

    def reboot(self, changes):
        self.description |= yaml.safe_load(changes) or {}
        self.machine.write("/var/lib/gpuvet/.keep", "")
        self.machine = self.machine.reboot_into(self.make_machine(**self.description))
        for name in "gpuvet-early.service", "gpuvet-restore.service":
            if (self.machine.root / "etc/systemd/system" / name).exists():
                outcome = self.machine.run_unit(name)
                assert outcome.code == 0, outcome

    def firmware(self, description):
        self.description = yaml.safe_load(description)
        self.reboot("")

    def meanwhile(self, script):
        assert self.machine.shell(script).code == 0

    def console(self, text):
        self.variables = environment(self.machine.root, PATH=f"{BUILD}:{os.environ['PATH']}")
        super().console(text.replace("http://localhost:8000", self.model_url))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_runbook_does_what_it_shows(machine, tmp_path, page):
    with ChatServer() as model_server:
        Operator(machine, tmp_path, model_server.url).follow(page)


def test_output_that_differs_from_the_page_is_noticed():
    assert first_missing("one … three\nfour\n", "one two\n  three four") is None
    assert first_missing("three\none\n", "one two three") == "one"
