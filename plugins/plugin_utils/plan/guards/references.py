"""A reconfigure that fails can take slurmctld with it, so every reference in the files must hold first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from ...cluster.qos import LIMITS
from ...cluster.restart import consequence, file_faults, qos_faults
from ..model import Precondition, Risk
from ..transition import Transition

_NAMING = {"qos", "allow_qos", "deny_qos"}


def at_stake(transition: Transition) -> list[str]:
    """Partitions that would come to name a QOS, which may be gone."""
    return [
        change.subject
        for change in transition.of_kind("partition")
        if change.after and _NAMING & change.after.keys() & set(change.fields)
    ]


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    after = transition.after
    # Files that are restored while slurmctld is down must let it start.
    if not transition.reconfigures and not (transition.before.hash_matches is None and at_stake(transition)):
        return
    for problem in chain(file_faults(after), qos_faults(after)):
        yield Risk(None, transition.blame(), f"{problem.location}: {problem.message}. {consequence(problem)}")
    if after.has_database and any(_NAMING & record.keys() for record in after.partitions.values()):
        yield Precondition("The list of QOS", LIMITS, r"^[^|]+")
