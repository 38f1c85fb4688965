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
from ...cluster.limits import Limit, contest
from ...cluster.model import Cluster
from ...cluster.neighbours import has_running_jobs, neighbours
from ...cluster.projection import Projection
from ...cluster.qos import USAGE_LIMITS
from ...cluster.record import Record
from ...cluster.snapshot import Read, UnavailableError
from ...cluster.usage import spent_budgets
from ...pending.request import Defaults, queued_request
from ...prose import count
from ..limit_order import ends_jobs, repointed, usage_amounts
from ..model import Change, Precondition, Risk
from ..transition import Transition

_ENFORCE = "config AccountingStorageEnforce"
_UNBOOKED = 300
_PER_JOB = "max_tres_mins_per_job"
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
    spending: dict[Limit, dict[str, Job]] = {}
    exposed = set()
    for job in before.jobs:
        for route in _routes(job):
            for limit, binds in then_on(*route).items():
                at_risk = binds and job.running
                if at_risk:
                    under.setdefault(limit, []).append(job)
                elif limit.field == _PER_JOB:
                    continue
                spending.setdefault(limit, {})[job.id] = job
                olds = (old for old, bound in now_on(*route).items() if bound or not at_risk)
                no_worse = any(old[:3] == limit[:3] and old.amount <= limit.amount for old in olds)
                if not (_kills(before) and no_worse and _factor(after, route[3]) <= _factor(before, route[3])):
                    exposed.add(limit)
    for limit in sorted(exposed & under.keys()):
        if doomed := _doomed(after, limit, under[limit], list(spending[limit].values())):
            queued = sum(job.count for job in spending[limit].values() if job.pending)
            counting = f", counting what {count(queued, 'queued job')} could use" if queued else ""
            name = f"{limit.field} {limit.tres}={limit.amount}" if limit.tres else limit.field
            yield Risk(
                None,
                transition.blame(*{limit.holder, _ENFORCE} & set(_suspects(transition)) or _suspects(transition)),
                f"{count(len(doomed), 'running job')} would reach {name} of {limit.holder} and be killed{counting}. "
                "Let them end first, or add `safe` to config.AccountingStorageEnforce, which spares running jobs.",
                [job.id for job in doomed],
                sorted({job.user for job in doomed}),
            )


def _routes(job: Job) -> list[tuple[str, str, str, str]]:
    """A queued job can name several partitions and QOS."""
    partitions = job.partitions[:1] if job.running else job.partitions if job.pending else ()
    return [(job.user, job.account, partition, qos) for partition in partitions for qos in job.qos.split(",")]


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


def _usage_limits(cluster: Cluster) -> Callable[[str, str, str, str], dict[Limit, bool]]:
    """Those on a job's path, and whether each binds it. A job spends a budget even where a QOS cancels that."""

    @cache
    def on(user: str, account: str, partition: str, qos: str) -> dict[Limit, bool]:
        limits = contest(cluster, association_for(cluster, user, account, partition), qos, partition)
        return {limit: winner is None for limit, winner in limits if limit.field in USAGE_LIMITS}

    return on


def _factor(cluster: Cluster, qos: str) -> float:
    factor = cluster.qos.get(qos, Record()).factor("usage_factor")
    return 1.0 if factor is None else factor


def _doomed(cluster: Cluster, limit: Limit, jobs: list[Job], spenders: list[Job]) -> list[Job]:
    """Each job is taken to run to its time limit, and a queued one to start as soon as it may."""

    def amount(job: Job, seconds: float) -> float:
        held = _held(cluster, job, limit.tres) / 60 if limit.tres else 1
        return held * seconds if held else 0

    if limit.field == _PER_JOB:
        return [job for job in jobs if amount(job, job.time_limit or math.inf) > limit.amount]
    last_end = max(map(_end, jobs))
    coming = sum(
        amount(job, _seconds_to_book(job, cluster.now, last_end))
        * job.count
        * max(1, *(_factor(cluster, qos) for qos in job.qos.split(",")))
        for job in spenders
    )
    return jobs if cluster.derive(spent_budgets).get(limit[:3], 0) + coming >= limit.amount else []


def _end(job: Job) -> float:
    return job.end if job.time_limit and job.end else math.inf


def _seconds_to_book(job: Job, now: int, until: float) -> float:
    if job.pending:
        return max(min(job.time_limit or math.inf, until - max(now, job.eligible or now)), 0)
    # Slurm books usage only every PriorityCalcPeriod, so what the job has run may not be counted yet.
    return max(min(_end(job), until) - now, 0) + min(now - (job.start or now), _UNBOOKED)


def _held(cluster: Cluster, job: Job, tres: str) -> int:
    """A queued job's TRES lack what wasn't tracked at its submission, and the type of GPUs that it leaves open."""
    if not job.pending or not tres.startswith("gres/"):
        return job.tres.get(tres, 0)
    shape = queued_request(job, Defaults.of(cluster, cluster.partitions.get(job.partitions[0], Record()))).shape
    asked, untyped = shape.tres(shape.nodes) | job.tres, tres.partition(":")[0]
    of_other_types = sum(number for name, number in asked.items() if name.startswith(f"{untyped}:") and name != tres)
    return asked.get(untyped, 0) - (of_other_types if tres != untyped else 0)
