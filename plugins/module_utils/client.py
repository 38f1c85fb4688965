"""Runs Slurm's own commands: argument lists, a clean environment and a deadline."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from .errors import SlurmwardError
from .masking import mask
from .wire import Json

TIMED_OUT = 124
NOT_FOUND = 127

# Variables such as SQUEUE_USERS filter the output without a word.
_SLURM_VARIABLE = re.compile(r"(SLURM|SQUEUE|SINFO|SACCT|SACCTMGR|SCONTROL|SBATCH|SCANCEL|SPRIO|SSHARE|SDIAG)_")
_NEEDED_TO_CONNECT = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}
_USUAL_CONF_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/run/slurm/conf")


class Client:
    def __init__(self, site: Json) -> None:
        self.timeout: float = site["timeout"]
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name in _NEEDED_TO_CONNECT or not _SLURM_VARIABLE.match(name)
        }
        # Without SLURM_BITSTR_LEN, squeue cuts an array's list of tasks short.
        self.environment.update(SLURM_TIME_FORMAT="%s", SLURM_BITSTR_LEN="0", LC_ALL="C")
        # With FederationParameters=fed_display, other clusters' jobs and nodes would be mixed in.
        self.environment.update(SQUEUE_LOCAL="1", SCONTROL_LOCAL="1", SACCT_LOCAL="1")
        if site.get("conf"):
            self.environment["SLURM_CONF"] = site["conf"]
        bin_dir = site.get("bin_dir")
        self._bin_dir = bin_dir
        folders = [bin_dir, f"{bin_dir}/../sbin"] if bin_dir else []
        self._path = os.pathsep.join([*folders, os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self._path)

    def require_clients(self) -> None:
        if not shutil.which("scontrol", path=self._bin_dir or self._path):
            where = self._bin_dir or "PATH"
            raise SlurmwardError(
                f"Slurm's clients aren't on this host: there is no scontrol in {where}. "
                "Put the controller in the inventory group slurm_controllers, or set slurmward_bin_dir."
            )

    def likely_conf(self) -> str:
        """Where slurm.conf is, as far as can be told without a running controller."""
        if "SLURM_CONF" in self.environment:
            return self.environment["SLURM_CONF"]
        scontrol = self.which("scontrol")
        own = [str(Path(scontrol).resolve().parent.parent / "etc")] if scontrol else []
        paths = [f"{folder}/slurm.conf" for folder in (*own, *_USUAL_CONF_FOLDERS)]
        return next((path for path in paths if os.path.lexists(path)), f"{_USUAL_CONF_FOLDERS[0]}/slurm.conf")

    def run(self, argv: list[str], *, stdin: str = "", timeout: float | None = None, conf: str | None = None) -> Json:
        result: Json = {"argv": argv, "at": time.time(), "out": ""}
        program = self.which(argv[0])
        if program is None:
            return {**result, "rc": NOT_FOUND, "err": f"{argv[0]} isn't installed on this host"}
        deadline = timeout or self.timeout
        try:
            done = subprocess.run(
                [program, *argv[1:]],
                input=stdin.encode(),
                capture_output=True,
                timeout=deadline,
                env={**self.environment, "SLURM_CONF": conf} if conf else self.environment,
                cwd="/",
                check=False,
            )
        except subprocess.TimeoutExpired:
            return {**result, "rc": TIMED_OUT, "err": f"{argv[0]} gave no answer in {deadline:g} s"}
        error = mask(done.stderr.decode(errors="replace"))[0]
        return {**result, "rc": done.returncode, "out": done.stdout.decode(errors="replace"), "err": error.strip()}


def complaint(result: Json) -> str:
    """A failed command's own words, on one line."""
    words = " ".join((result["err"] or mask(result["out"])[0]).split())
    return words[:600] or f"exit status {result['rc']}"
