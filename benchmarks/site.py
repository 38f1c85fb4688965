"""A lab cluster that holds a workload, put there by Slurm's own commands."""

from __future__ import annotations

import random
from functools import cached_property

from tools.lab.cluster import Cluster
from tools.lab.options import Options
from tools.lab.podman import LabError

from .control import OnTheHost, OverSsh
from .workload import BACKFILL, RESERVATION_START, Workload

# The baselines load QOS from a file, which 24.11 can't.
SERIES = "26.05"
LOAD = "cat >load.cfg; sacctmgr -i load load.cfg"
_FILLED = "/tmp/filled"  # a reset removes it
_WAYS_TO_WAIT = (
    "--gres=gpu:1 --time=30",
    "--gres=gpu:h100:4 --time=600",
    "--gres=gpu:8 --time=2-0",
    "--gres=gpu:2 --time=60 --begin=now+30days",
    "--gres=gpu:1 --time=60 --dependency=afterok:1",
    "--gres=gpu:1 --time=60 --hold",
)


class Site:
    def __init__(self, workload: Workload) -> None:
        self.workload, self.size = workload, workload.size
        self.cluster = Cluster(f"bench-{self.size.name.lower()}")
        self.is_used = False
        self._is_as_the_policy_says = False

    @cached_property
    def ssh(self) -> OverSsh:
        return OverSsh(self.cluster)

    @cached_property
    def local(self) -> OnTheHost:
        return OnTheHost(self.cluster)

    def shell(self, script: str, stdin: str = "") -> str:
        return self.cluster.run("bash", "-ec", script, stdin=stdin.encode(), timeout=1800).stdout.decode()

    def ready(self) -> Site:
        """Running, and as the workload's policy says. A kept lab keeps its jobs, and gets this seed's values."""
        if not self._is_as_the_policy_says:
            self.is_used = True
            self.cluster.up(SERIES)
            if self.cluster.run("test", "-e", _FILLED, check=False).returncode:
                self.empty()
                self._submit_jobs()
            self.shell(LOAD, self.workload.load_file())
            self._reserve()
            self._is_as_the_policy_says = True
        return self

    def disturb(self) -> None:
        """Say that limits are about to change, so that `ready` puts them back."""
        self._is_as_the_policy_says = False

    def empty(self) -> None:
        """No jobs, and only the lab's own QOS and users."""
        self.disturb()
        tokens = ",".join(name if value is True else f"{name}={value}" for name, value in BACKFILL.items())
        settings = {"MaxJobCount": "50000"}
        self.cluster.reset(Options(ghosts=self.size.nodes, scheduler_parameters=tokens, settings=settings))

    def _reserve(self) -> None:
        script = "scontrol -o show res | grep -oP '^ReservationName=\\S+' | xargs -rn1 scontrol delete\n"
        for name, fields in self.workload.reservations.items():
            when = f"StartTime={RESERVATION_START} Duration={fields['duration'].removesuffix('h')}:00:00"
            script += f"scontrol create ReservationName={name} Users=root 'Nodes={fields['nodes']}' {when}\n"
        self.shell(script)

    def _submit_jobs(self) -> None:
        """All wait for g01, which one job fills. g02 stays free for canaries, and they get a cap to try."""
        self.shell("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=8 Flags=DenyOnLimit")
        submit = "sbatch --quiet --nodelist=g01 --output=/dev/null"
        self.shell(f"runuser -u carol -- {submit} --gres=gpu:8 --time=13-0 --wrap='exec sleep 13d'")
        self.shell("lab-wait sh -c 'squeue --noheader --states=RUNNING | grep .'")
        chance = random.Random(self.workload.seed)
        for user in ("alice", "bob"):
            jobs = "\n".join(chance.choices(_WAYS_TO_WAIT, k=self.size.jobs // 2))
            self.shell(f"runuser -u {user} -- xargs -L1 -P4 {submit} --wrap=true", jobs)
        if self.shell("sinfo --noheader --dead --partition=gpu --format=%N").strip():
            raise LabError("A node stopped answering while the queue was filled.")
        self.shell(f"touch {_FILLED}")
