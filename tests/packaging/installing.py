"""Installing the collection, and the Pythons to run it, outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.lab.harness.ansible import clean_environment

DEVELOPMENT_BIN = Path(sys.executable).parent


def call(*argv, cwd, env=None):
    done = subprocess.run(
        argv, cwd=cwd, env=clean_environment() | (env or {}), input="", capture_output=True, text=True, timeout=900,
        check=False,
    )  # fmt: skip
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def conda_python(version, prefix):
    """Install a Python from conda-forge that needs nothing outside its folder."""
    assert shutil.which("micromamba"), f"This test needs micromamba, to install Python {version}."
    call("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={version}", cwd=prefix.parent)
    return prefix / "bin/python"


class ControlNode:
    """A user's folder, with its own ~/.ansible and no ansible.cfg."""

    def __init__(self, folder):
        self.folder = folder
        self.bin_dir = DEVELOPMENT_BIN
        self.env = {"ANSIBLE_HOME": str(folder / "ansible")}
        self.collection = folder / "ansible/collections/ansible_collections/slurmward/policy"

    def run(self, program, *args, cwd=None):
        path = f"{self.bin_dir}:{clean_environment()['PATH']}"
        return call(self.bin_dir / program, *args, cwd=cwd or self.folder, env=self.env | {"PATH": path})

    def new_environment(self, *packages, python=sys.executable):
        call(python, "-m", "venv", "venv", cwd=self.folder)
        self.bin_dir = self.folder / "venv/bin"
        self.run("pip", "install", "--quiet", *packages)

    def install(self, source):
        self.run("ansible-galaxy", "collection", "install", source)

    def playbook(self, lab, name, **how):
        return lab.playbook(f"slurmward.policy.{name}", cwd=self.folder, env=self.env, bin_dir=self.bin_dir, **how)
