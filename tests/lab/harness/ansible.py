"""Runs ansible-playbook as a user would, and reads what came of it."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.lab.podman import ROOT

RECAP_LINE = re.compile(r"^(\S+) +: (ok=\d+ .*)$", re.MULTILINE)


@dataclass
class Run:
    rc: int
    output: str  # stdout and stderr together
    report_dir: Path

    def __repr__(self):
        return f"<Run rc={self.rc}>"

    @property
    def recap(self):
        """The counts of the PLAY RECAP, by host."""
        lines = RECAP_LINE.findall(self.output.rpartition("PLAY RECAP")[2])
        assert lines, "Ansible printed no recap"
        return {host: {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in lines}

    @property
    def changed(self):
        return sum(counts["changed"] for counts in self.recap.values())

    @property
    def report(self):
        paths = list(self.report_dir.glob("*.json"))
        assert len(paths) == 1, f"expected one JSON report, found {paths}"
        return json.loads(paths[0].read_text())

    def findings(self, rule=None, status="fail"):
        return [f for f in self.report["findings"] if f["status"] == status and rule in (None, f["rule"])]


def clean_environment():
    """This process's environment, less what would steer Ansible, such as Molecule's settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    return kept | {"ANSIBLE_NOCOLOR": "1", "LC_ALL": "C.UTF-8"}


def run_playbook(
    playbook, folder, *, inventory, policy=None, check=False, diff=False, args=(), env=None, cwd=ROOT,
    bin_dir=Path(sys.executable).parent, timeout=600, **variables,
):  # fmt: skip
    """Run a playbook, with its policy, variables and reports in the empty folder."""
    variables = {_full_name(name): value for name, value in variables.items()}
    report_dir = Path(variables.setdefault("slurmward_report_dir", folder / "reports") or folder)
    if policy is not None:
        variables["slurmward_policy"] = _policy_paths(policy, folder / "policy.yml")
    given = {name: value for name, value in variables.items() if value is not None}
    (folder / "vars.json").write_text(json.dumps(given, default=str))
    argv = [bin_dir / "ansible-playbook", playbook, "-e", f"@{folder / 'vars.json'}", *args]
    argv += ["-i", inventory] * bool(inventory) + ["--check"] * check + ["--diff"] * diff
    done = subprocess.run(
        argv,
        cwd=cwd,
        env=clean_environment() | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=timeout,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    print(output)  # pytest shows it when the test fails
    return Run(done.returncode, output, report_dir)


def _full_name(name):
    return name if name.startswith(("slurmward_", "ansible_")) else f"slurmward_{name}"


def _policy_paths(policy, path):
    if isinstance(policy, list):
        return [_policy_paths(part, path.with_stem(f"policy{index}")) for index, part in enumerate(policy)]
    if isinstance(policy, Path):
        return policy
    path.write_bytes(policy.encode() if isinstance(policy, str) else policy)
    return path
