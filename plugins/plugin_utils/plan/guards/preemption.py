"""Settings that let one job end or suspend another."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from ...cluster.model import Cluster
from ...cluster.record import Record
from ...prose import some
from ..model import Change, Risk
from ..transition import Transition

_PROTECTIONS = ("grace_time", "preempt_exempt_time")
_CLUSTER_WIDE = {"gang", "priority", "within"}  # no QOS or partition can turn these off


def check(transition: Transition) -> Iterator[Risk]:
    before, after = transition.before, transition.after
    for change in transition.of_kind("qos", "partition"):
        yield from _object(transition, change)
    if not after.from_files or not _method(after):
        return
    if _method(after) != _method(before) or _modes(after) - _modes(before):
        message = "An edit on disk changes PreemptType or PreemptMode, so running jobs could be preempted."
        yield Risk("enable_preemption", transition.blame(), message)
    if pairs := sorted(_tier_pairs(after) - _tier_pairs(before)):
        victims = {victim for _, victim in pairs}
        yield Risk(
            "enable_preemption",
            transition.blame(*(f"partition {name}" for pair in pairs for name in pair)),
            some((f"Jobs in partition {high} could preempt those in {low}" for high, low in pairs), separator=". ")
            + ".",
            [job.id for job in before.jobs if job.running and job.partitions[0] in victims],
        )


def _object(transition: Transition, change: Change) -> Iterator[Risk]:
    old, new = change.before or Record(), change.after or Record()
    jobs = (
        [job for job in transition.before.jobs if job.running]
        if {"preempt", "preempt_mode", *_PROTECTIONS} & set(change.fields)
        else []
    )
    own = [job.id for job in jobs if change.name == (job.qos if change.kind == "qos" else job.partitions[0])]
    if victims := sorted(set(new.words("preempt")) - set(old.words("preempt"))):
        message = f"Jobs in QOS {change.name} could preempt those in {some(victims)}."
        yield Risk("enable_preemption", [change.subject], message, [job.id for job in jobs if job.qos in victims])
    if modes := _new_modes(transition, change):
        message = f"Jobs in {change.subject} could be preempted by {', '.join(modes)}."
        yield Risk("enable_preemption", [change.subject], message, own)
    shorter = [name for name in _PROTECTIONS if change.after and (new.number(name) or 0) < (old.number(name) or 0)]
    if shorter and _method(transition.after):
        message = f"Jobs in {change.subject} would be preempted sooner, by a shorter {shorter[0]}."
        yield Risk("enable_preemption", [change.subject], message, own)


def _new_modes(transition: Transition, change: Change) -> list[str]:
    if change.after is None or "preempt_mode" not in change.fields:
        return []
    old = _effective(transition.before, change.kind, change.before or Record())
    return sorted(_effective(transition.after, change.kind, change.after) - old)


def _effective(cluster: Cluster, kind: str, record: Record) -> set[str]:
    """`off` spares a partition's jobs, but gives a QOS the cluster's mode."""
    own, shared = set(record.words("preempt_mode")), _modes(cluster)
    if not (own - {"off"} if kind == "qos" else own):
        return shared
    return (own - {"off"}) | (shared & _CLUSTER_WIDE)


def _method(cluster: Cluster) -> str:
    return (cluster.setting("PreemptType") or "").lower().rpartition("/")[2].removesuffix("none")


def _modes(cluster: Cluster) -> set[str]:
    return set((cluster.setting("PreemptMode") or "off").lower().split(",")) - {"off"}


def _tier_pairs(cluster: Cluster) -> set[tuple[str, str]]:
    """Partitions that share nodes, the first of which can preempt the second."""
    if _method(cluster) != "partition_prio":
        return set()
    return {
        (high, low)
        for (high, upper), (low, lower) in permutations(cluster.partitions.items(), 2)
        if (upper.number("priority_tier") or 0) > (lower.number("priority_tier") or 0)
        and lower.words("preempt_mode") != ["off"]
        and not set(upper.words("nodes")).isdisjoint(lower.words("nodes"))
    }
