"""Runs each page of docs/runbooks on a simulated server.

A `console` block holds commands after `$ `, each with `# exit N` unless that is 0, and pieces of their output, in
order, with `…` for a gap. A `yaml` block is saved under the name on its first line. HTML comments set the scene:
`server: DESCRIPTION` moves to that machine, `reboot` boots it again with its disks, and `meanwhile: SCRIPT` runs
in its folder.
"""

import os
import re
import subprocess

import pytest
import yaml

from changes import Server
from chat_server import ChatServer
from harness import BUILD, PROJECT, environment

PAGES = sorted(page for page in (PROJECT / "docs/runbooks").glob("*.md") if page.name != "README.md")
PART = re.compile(r"^```(\w*)\n(.*?)^```$|^<!-- (\w+):?(.*?)-->$", re.MULTILINE | re.DOTALL)


def first_missing(shown, output):
    """The first piece of `shown` that does not come in its turn. Lines may be wrapped in any way."""
    rest = " ".join(output.split())
    for piece in (" ".join(piece.split()) for piece in re.split("[\n…]", shown)):
        if piece not in rest:
            return piece
        rest = rest[rest.index(piece) + len(piece) :]
    return None


class Reader:
    """Follows a page as an operator would who answers yes to every question."""

    def __init__(self, make_machine, folder, model_url):
        self.make_machine, self.folder, self.model_url = make_machine, folder, model_url
        self.commands = 0

    def server(self, description):
        self.description = yaml.safe_load(description)
        self.machine = Server(self.make_machine(**self.description))

    def reboot(self, _):
        self.machine.write("/var/lib/gpuvet/.keep", "")
        self.machine = self.machine.reboot_into(self.make_machine(**self.description))
        for name in "gpuvet-early.service", "gpuvet-restore.service":
            if (self.machine.root / "etc/systemd/system" / name).exists():
                outcome = self.machine.run_unit(name)
                assert outcome.code == 0, outcome

    def meanwhile(self, script):
        assert self.machine.shell(script).code == 0

    def yaml(self, text):
        (self.folder / text.split()[1]).write_text(text)

    def console(self, text):
        for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, shown = session.split("\n", 1)
            code = re.search(r"# exit (\d)$", command)
            process = subprocess.run(
                [
                    "bash",
                    "-c",
                    command.removeprefix("sudo ").replace("http://localhost:8000", self.model_url),
                ],
                cwd=self.folder,
                env=environment(self.machine.root, PATH=f"{BUILD}:{os.environ['PATH']}"),
                input="y\n" * 8,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=120,
            )
            transcript = f"$ {command}\n{process.stdout}"
            print(transcript)
            assert process.returncode == (int(code[1]) if code else 0), transcript
            assert first_missing(shown, process.stdout) is None, transcript
            self.commands += 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_runbook_does_what_it_shows(machine, tmp_path, page):
    text = page.read_text()
    with ChatServer() as model_server:
        reader = Reader(machine, tmp_path, model_server.url)
        for language, block, direction, argument in PART.findall(text):
            getattr(reader, language or direction)(block or argument)
    assert reader.commands == text.count("\n$ ") > 0
    assert f"({page.name})" in page.with_name("README.md").read_text()


def test_output_that_differs_from_the_page_is_noticed():
    assert first_missing("one … three\nfour\n", "one two\n  three four") is None
    assert first_missing("three\none\n", "one two three") == "one"
