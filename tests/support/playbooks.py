"""Runs the real ansible-playbook over simulated servers, on local connections."""

import json
import os
import re
import subprocess
import sys

import yaml

from changes import Server
from deployed import DEPLOY, gpuvet_on, write_script
from harness import Outcome
from servers import program


class Run(Outcome):
    def count(self, what):
        """A column of the recap, by node."""
        return {
            node: int(n) for node, n in re.findall(rf"^(\S+) +: .*\b{what}=(\d+)", self.out, re.MULTILINE)
        }

    def nodes(self, what):
        return [node for node, count in self.count(what).items() if count]


class Inventory:
    def __init__(self, folder, machine):
        self.folder, self.machine = folder, machine
        self.servers, self.variables = {}, {}

    def add(self, name, **description):
        self.servers[name] = Server(self.machine(**{"hostname": name, "devices": ["a100"], **description}))
        self.variables[name] = {"gpuvet_program": str(gpuvet_on(self.servers[name]))}
        return self.servers[name]

    def write(self, name, content):
        (self.folder / name).write_text(yaml.safe_dump(content))
        return name

    def unreachable(self):
        """Variables that cut a node off. Its ssh is a script that opens no connection."""
        ssh = write_script(self.folder / "no-route", "echo 'No route to host' >&2; exit 255")
        return {"ansible_connection": "ssh", "ansible_ssh_executable": str(ssh)}

    def interpreter(self):
        """Importing the installed Ansible first spares each task compiling its own copy, half of its time."""
        (self.folder / "sitecustomize.py").write_text("try: import ansible\nexcept ImportError: pass\n")
        return write_script(self.folder / "python", f'PYTHONPATH={self.folder} exec {sys.executable} "$@"')

    def prepare(self):
        """Writes inventory.yml, and gives the environment for Ansible."""
        local = {"ansible_connection": "local", "ansible_become": False}
        local["ansible_python_interpreter"] = str(self.interpreter())
        inventory = {"all": {"hosts": self.variables, "vars": local}}
        (self.folder / "inventory.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
        (self.folder / "ansible.cfg").write_text(
            f"[defaults]\nremote_tmp = {self.folder}/remote\nnocolor = true\ninternal_poll_interval = 0.02\n"
            f"[connection]\npipelining = true\n[ssh_connection]\ncontrol_path_dir = {self.folder}/control\n"
        )
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        return environment | {
            "ANSIBLE_CONFIG": "ansible.cfg",
            "ANSIBLE_HOME": str(self.folder),
            "LC_ALL": "C.UTF-8",
        }

    def play(self, playbook, *options, **variables):
        command = [program("ansible-playbook"), "-i", "inventory.yml", "-e", json.dumps(variables), *options]
        done = subprocess.run(
            [*command, DEPLOY / "ansible" / playbook],
            cwd=self.folder,
            env=self.prepare(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        return Run(done.returncode, done.stdout, done.stderr)
