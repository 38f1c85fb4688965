"""Nothing is deleted without the flag, and no QOS while anything uses it. Slurm would allow both."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...cluster.associations import associations_by_cluster
from ...cluster.snapshot import Read
from ...prose import count, some
from ..model import Precondition, Risk
from ..transition import Transition

_JOB_QOS = Read("job_qos", ("squeue", "--all", "--noheader", "--format=,%q,"))


def at_stake(transition: Transition) -> list[str]:
    return [change.subject for change in transition.of_kind("qos") if change.after is None]


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    # What serves another item, such as a pool's reservation, goes when that item says so.
    deleted = [change.subject for change in transition.changes if change.after is None and not change.owner]
    if deleted and not transition.undoing:
        yield Risk("delete", deleted, f"This deletes {some(deleted)}.")
    for name in (change.name for change in transition.of_kind("qos") if change.after is None):
        jobs = [job.id for job in transition.before.jobs if name in job.qos.split(",")]
        users = [count(len(jobs), "job")] * bool(jobs) + list(qos_users(transition, name))
        if name == "normal":
            yield Risk(None, [f"qos {name}"], "Slurm falls back on the QOS normal, so it is never deleted.")
        elif users:
            yield Risk(None, [f"qos {name}"], f"QOS {name} can't be deleted while it is used by {some(users)}.", jobs)
        yield Precondition(f"The queue of QOS {name}", _JOB_QOS, f",{re.escape(name)},", expected=())


def qos_users(transition: Transition, name: str) -> Iterator[str]:
    after = transition.after
    for partition, record in after.partitions.items():
        if name in (record.text("qos"), *record.words("allow_qos"), *record.words("deny_qos")):
            yield f"partition {partition}"
    for partition, entry in after.conf.partitions.items():
        named = ",".join(entry.value(key) or "" for key in ("QOS", "AllowQos", "DenyQos"))
        if not after.from_files and name in named.lower().split(","):
            yield f"{entry.location} ({partition})"
    yield from (f"QOS {other}" for other, record in after.qos.items() if name in record.words("preempt"))
    yield from (f"reservation {other}" for other, record in after.reservations.items() if name in record.words("qos"))
    clusters = {**transition.before.derive(associations_by_cluster), after.name: after.associations}
    for cluster, associations in clusters.items():
        for association, record in associations.items():
            if name == record.text("default_qos") or name in (word.lstrip("+") for word in record.words("qos")):
                yield f"association {association}" + ("" if cluster == after.name else f" of cluster {cluster}")
