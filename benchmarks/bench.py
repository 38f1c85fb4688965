"""What the rows share: the seed, the two labs, and a place for runs that need none."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from .control import Control, Run
from .site import Site
from .workload import LAB, LARGE, Json, Workload

UNCHANGED = r"changed=0 "


class Bench:
    def __init__(self, seed: int, rounds: int | None, scratch: Path) -> None:
        self.seed, self._rounds, self.scratch = seed, rounds, scratch
        self.sites = {size: Site(Workload(size, seed)) for size in (LAB, LARGE)}

    @property
    def lab(self) -> Site:
        return self.sites[LAB].ready()

    @property
    def large(self) -> Site:
        return self.sites[LARGE].ready()

    @cached_property
    def offline(self) -> Control:
        return Control(self.scratch)

    def rounds(self, usual: int) -> int:
        return self._rounds or usual


def audit(control: Control, policy: Json | None, inventory: Json | None = None, **variables: object) -> Run:
    """An audit that must find the cluster as its policy says."""
    path = control.write(policy) if policy else ""
    run = control.playbook("audit", inventory, policy=path, fail_on="never", **variables)
    return run.printing("audit of ", never="policy-drift|UNCHECKED policy|UNCHECKED .*, policy ")
