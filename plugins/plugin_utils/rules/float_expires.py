"""A floating reservation lasts for ever only if it was made with a Duration."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.model import Cluster
from ..cluster.pools import floating
from ..cluster.reservation_times import show_moment
from ._pools import pool_policy
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for name, record in floating(cluster).items():
        if end := record.number("end"):
            policy = pool_policy(cluster, name, record)
            yield RULE.finding(
                f"reservation {name}",
                f"It floats towards a fixed end, {show_moment(cluster, end)}. Then Slurm deletes it, and long jobs "
                "take what it held.",
                "" if policy else "Delete it, and create it with Duration in place of EndTime.",
                policy=policy,
            )


RULE = Rule(
    id="float-expires",
    area="Pools",
    severity="warning",
    summary="A floating reservation was made with `EndTime`, so it shrinks and runs out.",
    wrong="`StartTime=now+30minutes EndTime=2027-06-30 Flags=TIME_FLOAT`",
    right="`StartTime=now+30minutes Duration=UNLIMITED Flags=TIME_FLOAT`",
    check=check,
)
