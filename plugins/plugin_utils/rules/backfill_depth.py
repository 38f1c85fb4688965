"""Backfill stops at a set depth, and jobs below it aren't tried even if they would fit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from ..cluster.backfill import backfill_runs, backfill_statistics
from ..cluster.model import Cluster
from ..prose import count
from ._backfill import KEY, parameter
from ._places import where
from .model import Finding, Rule

# Backfill doesn't spend its depth on jobs that are held, depend on others or are over a limit.
_READY = ("Priority", "Resources", "None", "ReqNodeNotAvail", "Nodes required")
_DEEPEST = 1_000_000


def check(cluster: Cluster) -> Iterator[Finding]:
    if not backfill_runs(cluster):
        return
    ready, statistics = _jobs_to_try(cluster), cluster.derive(backfill_statistics)
    depth = parameter(cluster, "bf_max_job_test")
    table = parameter(cluster, "bf_node_space_size") or depth
    stops_early = statistics.last_depth < statistics.last_queue
    if ready > depth:
        cause = f"bf_max_job_test is {depth:,}"
    elif statistics.full_tables and stops_early and 2 * ready >= table:
        cause = f"its table of {table:,} entries was full in {count(statistics.full_tables, 'cycle')}"
    else:
        return
    # Room for the queue to double. A planned job takes up to two entries of the table, whose size follows the depth.
    wanted = min(max(500, math.ceil(ready / 250) * 500), _DEEPEST)
    fix = {"bf_max_job_test": {"min": wanted}} if ready > depth else {}
    if "bf_node_space_size" in cluster.scheduler or not fix:
        fix["bf_node_space_size"] = {"min": 2 * wanted}
    last = f" Its last cycle reached {statistics.last_depth:,} of {statistics.last_queue:,}." if stops_early else ""
    yield RULE.finding(
        "backfill bf_max_job_test",
        f"Backfill has {count(ready, 'job')} to try, and {cause}, so those further down wait even if they fit.{last}",
        policy={"backfill": fix},
        caution="Cycles get longer. If a few users fill the queue, bf_max_job_user is cheaper." * (wanted > 5000),
        at=where(cluster, KEY),
    )


def _jobs_to_try(cluster: Cluster) -> int:
    """A job counts once for each of its partitions, up to the depths that are set for each user and partition."""
    entries = Counter(
        (job.user, job.account, partition)
        for job in cluster.jobs
        if job.pending and job.reason.startswith(_READY)
        for partition in job.partitions
    )
    totals = [entries.total()]
    for name, positions in (("user", (0,)), ("assoc", (0, 1)), ("part", (2,)), ("user_part", (0, 2))):
        if most := parameter(cluster, f"bf_max_job_{name}"):
            groups: Counter[tuple[str, ...]] = Counter()
            for key, jobs in entries.items():
                groups[tuple(key[position] for position in positions)] += jobs
            totals.append(sum(min(jobs, most) for jobs in groups.values()))
    return min(totals)


RULE = Rule(
    id="backfill-depth",
    area="Backfill",
    severity="warning",
    summary="More jobs are ready than a backfill cycle looks at, going by the queue and by `sdiag`.",
    wrong="2,000 jobs wait on `Priority`, and `bf_max_job_test` is at its default of 500.",
    right="`bf_max_job_test=4000`, or `bf_max_job_user=50` where a few users fill the queue.",
    check=check,
)
