"""Slurm kills the jobs that outlast their reservation, and holds the queued ones of a reservation that goes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...cluster.jobs import Job
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...cluster.reservations import window
from ...cluster.snapshot import Read
from ...prose import count, some
from ..model import Change, Precondition, Risk
from ..reservations.commands import needs_replacing
from ..transition import Transition

_JOBS = Read("reserved_jobs", ("squeue", "--all", "--noheader", "--Format=Reservation:|,JobArrayID:|,State:|"))


def at_stake(transition: Transition) -> list[str]:
    return [change.subject for change in transition.of_kind("reservation") if change.before]


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    cluster = transition.before
    for change in (change for change in transition.of_kind("reservation") if change.before):
        if risk := harm(cluster, change):
            yield risk
        what, name = f"The queue of reservation {change.name}", re.escape(change.name)
        if _goes(cluster, change):
            yield Precondition(what, _JOBS, rf"^{name}\|(.+?)\|", expected=())
        elif {"duration", "flags"} & set(change.fields):
            running = [job.id for job in cluster.jobs if job.reservation == change.name and job.running]
            yield Precondition(what, _JOBS, rf"^{name}\|([^|]+)\|(?!PENDING)", may_shrink=True, expected=running)
    for gone in _dropped_partitions(transition):
        if names := [name for name, record in transition.after.reservations.items() if record.get("partition") == gone]:
            message = f"Slurm would drop the reservation {some(names)} along with the partition {gone}."
            yield Risk(None, transition.blame(f"partition {gone}"), message)


def _dropped_partitions(transition: Transition) -> list[str]:
    """By the plan, or by a reconfigure with files that don't have them."""
    before, after = transition.before, transition.after
    dropped = {change.name for change in transition.of_kind("partition") if change.after is None}
    if transition.reconfigures and "keeppartinfo" not in (after.setting("ReconfigFlags") or "").lower():
        dropped |= before.partitions.keys() - after.partitions.keys()
    return sorted(dropped)


def harm(cluster: Cluster, change: Change) -> Risk | None:
    old, new = change.before, change.after
    jobs = [job for job in cluster.jobs if job.reservation == change.name] if old else []
    if not jobs or old is None:
        return None
    if new is None or _goes(cluster, change):
        hurt, fault = jobs, f"would have to be {'deleted' if new is None else 'replaced'} under"
    elif hurt := [job for job in jobs if _outlasts(cluster, job, new) and _loses_time(cluster, old, new)]:
        fault = "would end before"
    elif hurt := [job for job in jobs if job.running and not set(new.words("nodes")).issuperset(_inside(job, old))]:
        fault = "would lose the nodes of"
    elif hurt := [job for job in jobs if _admits(old, job) and not _admits(new, job)]:
        fault = "would shut out"
    else:
        return None
    ids = [job.id for job in hurt]
    return Risk(
        None, [change.subject], f"Reservation {change.name} {fault} {count(len(ids), 'job')}: {some(ids)}.", ids
    )


def _goes(cluster: Cluster, change: Change) -> bool:
    return change.after is None or needs_replacing(cluster, change.before or Record(), change.after)


def _loses_time(cluster: Cluster, old: Record, new: Record) -> bool:
    less_flexible = "FLEX" in old.words("flags") and "FLEX" not in new.words("flags")
    (old_start, old_end), (start, end) = window(old, cluster.now), window(new, cluster.now)
    return less_flexible or end - start < old_end - old_start


def _outlasts(cluster: Cluster, job: Job, record: Record) -> bool:
    start, end = window(record, cluster.now)
    if job.running:
        return job.end is None or job.end > end
    return max(start, cluster.now) + (job.time_limit or 0) > end


def _inside(job: Job, record: Record) -> set[str]:
    return set(job.nodes).intersection(record.words("nodes"))


def _admits(record: Record, job: Job) -> bool:
    """By name alone: groups and parent accounts aren't known here."""
    return all(
        f"-{name}" not in words and (name in words or all(word.startswith("-") for word in words))
        for name, words in ((job.user, record.words("users")), (job.account, record.words("accounts")))
    )
