"""Queued jobs that could start now, and never afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from ....module_utils.wire import digest
from ...cluster.jobs import Job
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...cluster.snapshot import Read, UnavailableError
from ...prose import count, some
from ..model import Risk
from ..transition import Transition

if TYPE_CHECKING:
    from ...pending.obstacle import Obstacle
    from ...pending.request import Request

_LOCKOUT = ("no-association", "qos-not-granted", "partition-access")
_OF_LIMITS = ("over-limit", "over-time-limit", "under-minimum", "limit-zero", "budget-spent")
_MOST_IDS = 5000  # that one sacct command is asked about


def check(transition: Transition) -> Iterator[Risk]:
    if not transition.reconfigures and not transition.of_kind("qos", "association", "partition"):
        return
    stranded = list(_stranded(transition))
    # squeue shows a job with no --time as if it had asked for MaxTime, but Slurm gives it whatever is allowed.
    doubtful = {job.id: job for job, new in stranded if _may_be_untimed(transition.before, job, new)}
    untimed = _untimed(transition.before, list(doubtful.values()))
    stranded = [(job, new) for job, new in stranded if job.id not in doubtful or job.family not in untimed]
    if stranded:
        why = some(dict.fromkeys(new[0].message.rstrip(".") for _, new in stranded), 3, ". ")
        yield Risk(
            "strand_jobs",
            _blame(transition, {obstacle.cause for _, new in stranded for obstacle in new}),
            f"{count(sum(job.count for job, _ in stranded), 'queued job')} could never start afterwards. {why}.",
            jobs=[job.id for job, _ in stranded],
            users=sorted({job.user for job, _ in stranded}),
        )


def _stranded(transition: Transition) -> Iterator[tuple[Job, list[Obstacle]]]:
    queued = [job for job in transition.before.jobs if job.pending]
    if not queued:
        return
    from ...pending.judge import Judge, Prospect
    from ...pending.obstacle import rank, worst_rank
    from ...pending.tally import Tally

    # Pools and reservations judge their own changes, and so does GPU retyping.
    before, after = (Judge(side, with_reservations=False) for side in (transition.before, transition.after))
    judged_elsewhere = _LOCKOUT + (("no-such-gres",) if transition.of_kind("gres") else ())
    tally = Tally(transition.before, may_read=True)

    def barriers(prospects: list[Prospect], request: Request) -> list[Obstacle]:
        ways = [[*p.obstacles, *tally.spent(p, request.user, request.account)] for p in prospects]
        if blind := next((o for way in ways for o in way if o.cause == "not-visible"), None):
            raise UnavailableError(blind.message.partition(": ")[2].rstrip("."))
        return [o for o in max(ways, key=worst_rank) if o.verdict in ("never", "needs_admin")]

    @cache
    def new_barriers(request: Request) -> list[Obstacle]:
        # A job that loses one partition to access and the other to a limit is stranded, and not locked out.
        open_ways = [p for p in after.prospects(request) if all(o.cause not in judged_elsewhere for o in p.obstacles)]
        new = barriers(open_ways, request) if open_ways else []
        is_worse = new and worst_rank(new) < worst_rank(barriers(before.prospects(request), request))
        return sorted(new, key=rank) if is_worse else []

    yield from ((job, new) for job in queued if (new := new_barriers(before.request(job))))


def _may_be_untimed(cluster: Cluster, job: Job, new: list[Obstacle]) -> bool:
    shown = cluster.partitions.get(job.partitions[0], Record()).number("max_time")
    return job.time_limit == shown and all(o.cause in ("partition-time", "over-time-limit") for o in new)


def _untimed(cluster: Cluster, jobs: list[Job]) -> set[str]:
    """Those that accounting knows to have no time limit of their own. Without its word, they stay listed."""
    ids = ",".join(sorted({job.family for job in jobs})[:_MOST_IDS])
    argv = ("sacct", "--allusers", "--allocations", "--noheader", "--parsable2", f"--jobs={ids}")
    read = Read(f"time limits of {digest(ids)[:12]}", (*argv, "--format=JobID,Timelimit"), on_demand=True)
    untimed: dict[str, bool] = {}
    with suppress(UnavailableError):
        for line in cluster.output(read).splitlines() if ids else ():
            family = line.partition("|")[0].partition("_")[0].partition("+")[0]
            untimed[family] = untimed.get(family, False) or line.endswith("|Partition_Limit")
    return {family for family, found in untimed.items() if found}


def _blame(transition: Transition, causes: set[str]) -> list[str]:
    kinds = ["config", "partition"] + (["qos", "association"] if not causes.isdisjoint(_OF_LIMITS) else [])
    return transition.blame(*(change.subject for change in transition.of_kind(*kinds)))
