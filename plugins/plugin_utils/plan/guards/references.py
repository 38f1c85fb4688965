"""A reconfigure that fails can take slurmctld with it, so every reference in the files must hold first."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.qos import LIMITS
from ...cluster.restart import consequence, file_faults, qos_faults
from ..model import Precondition, Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    if not transition.reconfigures:
        return
    after = transition.after
    for problem in (*file_faults(after), *qos_faults(after)):
        yield Risk(None, transition.blame(), f"{problem.location}: {problem.message}. {consequence(problem)}")
    if after.has_database:
        yield Precondition("The list of QOS", LIMITS, r"^[^|]+")
