"""Without `safe`, Slurm ends a running job that reaches MaxTRESMins, GrpTRESMins or GrpWall."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache

from ...cluster.access import association_for
from ...cluster.jobs import Job
from ...cluster.limits import Limit, limits_on
from ...cluster.model import Cluster
from ...cluster.qos import USAGE_LIMITS
from ...cluster.record import Record
from ...cluster.snapshot import Read
from ...cluster.usage import spent_budgets
from ...prose import count
from ..model import Precondition, Risk
from ..transition import Transition

_ENFORCE = "config AccountingStorageEnforce"
_UNBOOKED = 300
_RUNNING = Read("running_jobs", ("squeue", "--all", "--noheader", "--states=RUNNING", "--format=%i %u %a %P %q"))
# Besides the limits themselves, these decide which limit applies or how fast it is reached.
_BEARING = {*USAGE_LIMITS, "usage_factor", "flags", "qos", "parent"}


def at_stake(transition: Transition) -> list[str]:
    holders = list(transition.after.qos.values()) + list(transition.after.associations.values())
    return _suspects(transition) if any(name in record for record in holders for name in USAGE_LIMITS) else []


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    before, after = transition.before, transition.after
    if not _kills(after) or not after.has_database or (_kills(before) and not _suspects(transition)):
        return
    if not at_stake(transition) and not before.has_unapplied_edits:
        return
    now_on, then_on = _usage_limits(before), _usage_limits(after)
    under: dict[Limit, list[Job]] = {}
    exposed = set()
    for job in (job for job in before.jobs if job.running):
        route = (job.user, job.account, job.partitions[0], job.qos)
        for limit in then_on(*route):
            under.setdefault(limit, []).append(job)
            no_worse = any(old[:3] == limit[:3] and old.amount <= limit.amount for old in now_on(*route))
            if not (_kills(before) and no_worse and _factor(after, job) <= _factor(before, job)):
                exposed.add(limit)
    for limit in sorted(exposed):
        if doomed := _doomed(after, limit, under[limit]):
            name = f"{limit.field} {limit.tres}={limit.amount}" if limit.tres else limit.field
            yield Risk(
                None,
                transition.blame(*{limit.holder, _ENFORCE} & set(_suspects(transition)) or _suspects(transition)),
                f"{count(len(doomed), 'running job')} would reach {name} of {limit.holder} and be killed. "
                "Let them end first, or add `safe` to config.AccountingStorageEnforce, which spares running jobs.",
                [job.id for job in doomed],
                sorted({job.user for job in doomed}),
            )
    running = [job.id for job in before.jobs if job.running]
    yield Precondition("The set of running jobs", _RUNNING, r"^\S+", may_shrink=True, expected=running)


def _suspects(transition: Transition) -> list[str]:
    return [c.subject for c in transition.changes if c.subject == _ENFORCE or not _BEARING.isdisjoint(c.fields)]


def _kills(cluster: Cluster) -> bool:
    return "limits" in cluster.enforced and "safe" not in cluster.enforced


def _usage_limits(cluster: Cluster) -> Callable[[str, str, str, str], list[Limit]]:
    @cache
    def on(user: str, account: str, partition: str, qos: str) -> list[Limit]:
        limits = limits_on(cluster, association_for(cluster, user, account, partition), qos, partition)
        return [limit for limit in limits if limit.field in USAGE_LIMITS]

    return on


def _factor(cluster: Cluster, job: Job) -> float:
    factor = cluster.qos.get(job.qos, Record()).factor("usage_factor")
    return 1.0 if factor is None else factor


def _doomed(cluster: Cluster, limit: Limit, jobs: list[Job]) -> list[Job]:
    """Each job is taken to run to its time limit."""

    def amount(job: Job, seconds: float) -> float:
        held = job.tres.get(limit.tres, 0) / 60 if limit.tres else 1
        return held * seconds if held else 0

    if limit.field == "max_tres_mins_per_job":
        return [job for job in jobs if amount(job, job.time_limit or math.inf) > limit.amount]
    left = {job.id: max(job.end - cluster.now, 0) if job.time_limit and job.end else math.inf for job in jobs}
    # Slurm books usage only every PriorityCalcPeriod, so what the jobs have run may not be counted yet.
    unbooked = {job.id: min(cluster.now - (job.start or cluster.now), _UNBOOKED) for job in jobs}
    coming = sum(amount(job, left[job.id] + unbooked[job.id]) * max(_factor(cluster, job), 1) for job in jobs)
    return jobs if cluster.derive(spent_budgets).get(limit[:3], 0) + coming >= limit.amount else []
