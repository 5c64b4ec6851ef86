"""Writes files below the simulated root. Paths are absolute, as on the machine."""

import os
import shutil
from pathlib import Path
from typing import Mapping, Union

from .description import DescriptionError


class Writer:
    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise DescriptionError(f"{root} is not empty, and the simulator did not make it")
        self.root = str(root.resolve())
        self.folders = {""}

    def folder(self, path: str) -> None:
        if path not in self.folders:
            os.makedirs(self.root + path, exist_ok=True)
            self.folders.add(path)

    def file(self, path: str, content: Union[str, bytes]) -> None:
        self.folder(path.rpartition("/")[0])
        descriptor = os.open(self.root + path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        try:
            os.write(descriptor, content.encode() if isinstance(content, str) else content)
        finally:
            os.close(descriptor)

    def attributes(self, folder: str, values: Mapping[str, object]) -> None:
        """One file for each value, ended by a newline as in sysfs."""
        for name, value in values.items():
            self.file(f"{folder}/{name}", f"{value}\n")

    def link(self, path: str, target: str) -> None:
        """Relative, so that the tree can be moved."""
        folder = path.rpartition("/")[0]
        self.folder(folder)
        # sysfs always names the target's last component, even where ".." would do.
        above, _, name = target.rpartition("/")
        os.symlink(f"{os.path.relpath(above, folder)}/{name}", self.root + path)

    def link_outside(self, path: str, target: Path) -> None:
        self.folder(path.rpartition("/")[0])
        os.symlink(target, self.root + path)

    def clear(self, path: str) -> str:
        """Removes whatever is at a path from the description, and returns that path with links resolved."""
        folder, _, name = path.rpartition("/")
        real = os.path.normpath(os.path.join(os.path.realpath(self.root + folder), name))
        if not real.startswith(self.root + "/"):
            raise DescriptionError(f"{path} leads out of the simulated machine")
        if os.path.isdir(real) and not os.path.islink(real):
            shutil.rmtree(real)
            self.folders = {""}
        elif os.path.lexists(real):
            os.unlink(real)
        return real.removeprefix(self.root)

    def fifo(self, path: str) -> None:
        self.folder(path.rpartition("/")[0])
        os.mkfifo(self.root + path)
