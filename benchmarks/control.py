"""Where ansible-playbook runs: on this machine, reaching the lab by SSH, or on the Slurm host itself."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import sysconfig
import tarfile
import time
from collections.abc import Iterator, Sequence
from importlib import metadata
from itertools import count
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from tools.lab.cluster import CONTROLLER, Cluster
from tools.lab.podman import ROOT, LabError, execute

from .workload import Json

HOST_FOLDER = "/srv/bench"  # a reset leaves it alone
_numbers = count()


class Control:
    name = "offline"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inventory = _localhost(sys.executable)

    def store(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def execute(self, argv: Sequence[str]) -> tuple[int, str]:
        # Ansible's settings are the checkout's ansible.cfg; neither it nor Python takes any from the caller.
        unset = [f"--unset={name}" for name in os.environ if name.startswith(("ANSIBLE_", "PYTHON"))]
        path = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
        done = execute("env", f"--chdir={ROOT}", *unset, path, "LC_ALL=C.UTF-8", *argv, check=False, timeout=1800)
        return done.returncode, (done.stdout + done.stderr).decode()

    def write(self, data: Json | list[Json]) -> str:
        """As block YAML, which is how people write it. Returns its path."""
        path = self.folder / f"{next(_numbers)}.yml"
        self.store(path, yaml.dump(json.loads(json.dumps(data)), Dumper=yaml.CSafeDumper))
        return str(path)

    def playbook(self, name: str, inventory: Json | None = None, **variables: object) -> Run:
        given = {key if key.startswith("ansible_") else f"slurmward_{key}": item for key, item in variables.items()}
        path = name if name.endswith(".yml") else f"playbooks/{name}.yml"
        hosts = self.write(inventory or self.inventory)
        return Run(self, ["ansible-playbook", path, "-i", hosts, "-e", json.dumps(given)])

    def task(self, task: Json, inventory: Json | None = None) -> Run:
        return self.playbook(self.write([{"hosts": "all", "gather_facts": False, "tasks": [task]}]), inventory)

    def ping(self, inventory: Json | None = None) -> Run:
        return self.task({"ansible.builtin.ping": {}}, inventory)


class Run:
    """A command that is ready to be timed. It must succeed, and print what shows that it did its work."""

    def __init__(self, control: Control, argv: list[str]) -> None:
        self.control, self.argv = control, argv
        self.expected, self.unexpected, self.succeeds = "PLAY RECAP", "(?!)", True

    def printing(self, pattern: str, *, never: str = "(?!)", succeeds: bool = True) -> Run:
        self.expected, self.unexpected, self.succeeds = pattern, never, succeeds
        return self

    def __call__(self, *wrapper: str) -> float:
        start = time.perf_counter()
        status, output = self.control.execute([*wrapper, *self.argv])
        seconds = time.perf_counter() - start
        as_expected = re.search(self.expected, output) and not re.search(self.unexpected, output)
        if (status == 0) != self.succeeds or not as_expected:
            wanted = f"It exited {status}; it should print {self.expected!r}, and not {self.unexpected!r}"
            shown = output if len(output) < 3000 else f"{output[:1500]}\n...\n{output[-1500:]}"
            raise LabError(f"{' '.join(self.argv)}\n{wanted}:\n{shown}")
        return seconds


class OverSsh(Control):
    name = "SSH"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster.folder / "bench")
        self.with_config_hosts: Json = json.loads(cluster.inventory.read_text())
        self.inventory = {"slurm_controllers": self.with_config_hosts["slurm_controllers"]}

    def aliases(self, number: int) -> Json:
        """The one controller under several names."""
        group = self.inventory["slurm_controllers"]
        return {"slurm_controllers": {**group, "hosts": {f"c{n}": group["hosts"][CONTROLLER] for n in range(number)}}}


class OnTheHost(Control):
    """The lab has no Ansible, so it gets a copy of this Python, its packages and the collection."""

    name = "local"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(Path(HOST_FOLDER, "control"))
        self.cluster = cluster
        self.inventory = _localhost("/usr/bin/python3")
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
            for source, name in _control_node():
                tar.add(source, name, filter=lambda file: None if ".opt-" in file.name else file)
        unpack = 'rm -rf "$0" && mkdir -p "$0" && tar -xC "$0"'
        cluster.run("sh", "-c", unpack, str(self.folder), stdin=archive.getvalue())

    def store(self, path: Path, text: str) -> None:
        self.cluster.run("sh", "-c", 'cat >"$0"', str(path), stdin=text.encode())

    def execute(self, argv: Sequence[str]) -> tuple[int, str]:
        settings = (f"--chdir={self.folder}", f"LD_LIBRARY_PATH={self.folder}/lib", "LC_ALL=C.UTF-8")
        done = self.cluster.run("env", *settings, "bin/python", f"bin/{argv[0]}", *argv[1:], check=False, timeout=1800)
        return done.returncode, (done.stdout + done.stderr).decode()


def _localhost(python: str) -> Json:
    access = {"ansible_connection": "local", "ansible_python_interpreter": python}
    return {"slurm_controllers": {"hosts": {"localhost": access}}}


def _control_node() -> Iterator[tuple[Path, str]]:
    """What to copy, and to where. Packages go beside the standard library, where Python finds them unasked."""
    library = Path(sysconfig.get_path("stdlib"))
    target = f"lib/{library.name}"
    yield Path(sys.executable), "bin/python"
    yield Path(sys.executable).with_name("ansible-playbook"), "bin/ansible-playbook"
    yield from ((path, f"lib/{path.name}") for path in library.parent.glob("libpython3.*.so.*"))
    for path in library.iterdir():
        if not path.name.startswith(("test", "site-packages", "config-", "idlelib", "sitecustomize")):
            yield path, f"{target}/{path.name}"
    wanted = re.findall(r"^\w[\w.-]*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    tops = {file.parts[0] for package in _with_dependencies("ansible-core", *wanted) for file in package.files or ()}
    for top in tops - {"..", "__pycache__", "ansible_test"}:
        yield Path(sysconfig.get_path("purelib"), top), f"{target}/{top}"
    yield from ((ROOT / name, name) for name in ("ansible.cfg", "playbooks", "collections"))


def _with_dependencies(*names: str) -> Iterator[metadata.Distribution]:
    for package in map(metadata.distribution, names):
        yield package
        needs = map(Requirement, package.requires or ())
        yield from _with_dependencies(*(n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})))
