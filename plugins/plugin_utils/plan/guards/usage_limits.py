"""Without `safe`, Slurm ends a running job that reaches MaxTRESMins, GrpTRESMins or GrpWall."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ...cluster.access import association_for, lineage
from ...cluster.associations import association_key
from ...cluster.jobs import Job
from ...cluster.limits import Limit, limits_on
from ...cluster.model import Cluster
from ...cluster.neighbours import has_running_jobs, neighbours
from ...cluster.projection import Projection
from ...cluster.qos import USAGE_LIMITS
from ...cluster.record import Record
from ...cluster.snapshot import Read, UnavailableError
from ...cluster.usage import spent_budgets
from ...prose import count
from ..limit_order import ends_jobs, repointed, usage_amounts
from ..model import Change, Precondition, Risk
from ..transition import Transition

_ENFORCE = "config AccountingStorageEnforce"
_UNBOOKED = 300
_RUNNING = Read("running_jobs", ("squeue", "--all", "--noheader", "--states=RUNNING", "--format=%i %u %a %P %q"))
# These decide which limit applies, or how fast it is reached.
_BEARING_FLAGS = {"OverPartQOS", "NoDecay", "Relative"}


def at_stake(transition: Transition) -> list[str]:
    with suppress(UnavailableError):
        if not _has_limits(transition.after):
            return []
    return _suspects(transition)


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    before, after = transition.before, transition.after
    if not after.has_database:
        return
    if _kills(after) and (not _kills(before) or _suspects(transition) or repointed(transition)) and _has_limits(after):
        yield from _harm(transition)
        running = [job.id for job in before.jobs if job.running]
        yield Precondition("The set of running jobs", _RUNNING, _watched(transition), may_shrink=True, expected=running)
    if shared := [change for change in transition.of_kind("qos") if _bears(change)]:
        for name, other in neighbours(before).items():
            yield from _harm_elsewhere(name, other, shared)


def _harm_elsewhere(name: str, other: Cluster, shared: list[Change]) -> Iterator[Risk]:
    after = Projection(other, {"qos": {change.name: change.after for change in shared}}, None)
    try:
        if _has_limits(after) and _kills(other):
            for risk in _harm(Transition(other, after, shared, reconfigures=False)):
                yield replace(risk, message=f"On cluster {name}, {risk.message}")
    except UnavailableError as error:
        # A retired cluster stays in the database.
        if has_running_jobs(other, name):
            raise UnavailableError(f"cluster {name} shares the QOS and has jobs running, but {error}") from error


def _harm(transition: Transition) -> Iterator[Risk]:
    before, after = transition.before, transition.after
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


def _watched(transition: Transition) -> str:
    """Picks from _RUNNING the jobs whose limits tighten. A busy cluster starts others all the time."""
    after, changes = transition.after, [change for change in transition.changes if _bears(change)]
    if not _kills(transition.before):
        return r"^\S+"
    qos, tree = ({change.name for change in changes if change.kind == kind} for kind in ("qos", "association"))
    below = [name for name in after.associations if not tree.isdisjoint(lineage(after, name))] if tree else []
    partitions = repointed(transition) | {name for name, own in after.partitions.items() if own.text("qos") in qos}
    columns = ({association_key(name).account for name in below}, partitions, qos)
    account, partition, own = (f"(?:{'|'.join(map(re.escape, sorted(names))) or '(?!)'})" for names in columns)
    return rf"^(\S+) \S+ (?:{account} \S+ \S+|\S+ {partition} \S+|\S+ \S+ {own})$"


def _has_limits(cluster: Cluster) -> bool:
    holders = (*cluster.qos.values(), *cluster.associations.values())
    return any(name in record for record in holders for name in USAGE_LIMITS)


def _suspects(transition: Transition) -> list[str]:
    return [change.subject for change in transition.changes if change.subject == _ENFORCE or _bears(change)]


def _bears(change: Change) -> bool:
    """Whether it can bring a running job nearer to a limit. What is new or goes has no jobs."""
    old, new, fields = change.before, change.after, set(change.fields)
    if old is None or new is None:
        return False
    if change.kind == "partition":
        return "qos" in fields
    if change.kind not in ("qos", "association"):
        return False
    was, becomes = usage_amounts(old), usage_amounts(new)
    # A QOS's limit cancels an association's, which applies again when it goes.
    uncovers = change.kind == "qos" and bool(was.keys() - becomes.keys())
    return (
        uncovers
        or any(amount < was.get(key, math.inf) for key, amount in becomes.items())
        or not fields.isdisjoint(("usage_factor", "parent"))
        or not _BEARING_FLAGS.isdisjoint(set(old.words("flags")) ^ set(new.words("flags")))
    )


def _kills(cluster: Cluster) -> bool:
    return ends_jobs(cluster.enforced)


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
