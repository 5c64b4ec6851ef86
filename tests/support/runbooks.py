"""Follows a page of docs/runbooks.

A `console` block holds commands after `$ `, each with `# exit N` unless that is 0, and pieces of their
output, in order, with `…` for a gap. A `yaml` block is saved under the name on its first line.
"""

import re
import subprocess

from harness import PROJECT

RUNBOOKS = PROJECT / "docs/runbooks"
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
    """Acts as an operator would who answers yes to every question. A comment names one of its methods."""

    def __init__(self, folder, variables=None):
        self.folder, self.variables = folder, variables
        self.commands = 0

    def follow(self, page):
        text = page.read_text()
        for language, block, direction, argument in PART.findall(text):
            getattr(self, language or direction)(block or argument)
        assert self.commands == text.count("\n$ ") > 0
        assert f"({page.name})" in page.with_name("README.md").read_text()

    def yaml(self, text):
        (self.folder / text.split()[1]).write_text(text)

    def console(self, text):
        for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, shown = session.split("\n", 1)
            code = re.search(r"# exit (\d)$", command)
            process = subprocess.run(
                ["bash", "-c", command.removeprefix("sudo ")],
                cwd=self.folder,
                env=self.variables,
                input="y\n" * 8,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=600,
            )
            transcript = f"$ {command}\n{process.stdout}"
            print(transcript)
            assert process.returncode == (int(code[1]) if code else 0), transcript
            assert first_missing(shown, process.stdout) is None, transcript
            self.commands += 1
