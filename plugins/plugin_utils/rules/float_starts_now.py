"""A floating reservation admits only the jobs that end before it starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.pools import floating
from ._pools import pool_policy
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for name, record in floating(cluster).items():
        if not record["offset"]:
            policy = pool_policy(cluster, name, record)
            yield RULE.finding(
                f"reservation {name}",
                f"It floats and starts now, so no job fits before it, and no job may name it. What it holds on "
                f"{compress(record.words('nodes'))} stays idle.",
                "" if policy else "Delete it, and create it with StartTime=now+30minutes or the like.",
                policy=policy,
                caution="30m is a guess: set max_time to the longest job that should get in.",
            )


RULE = Rule(
    id="float-starts-now",
    area="Pools",
    severity="error",
    summary="A floating reservation starts now, so it keeps every job off and not only the long ones.",
    wrong="`StartTime=now Flags=TIME_FLOAT`",
    right="`StartTime=now+30minutes Flags=TIME_FLOAT`",
    check=check,
)
