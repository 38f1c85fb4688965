"""A job that takes a whole node is charged all of its GPUs, whatever it asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..ceilings.hardware import GPU, PartitionGpus, gpu_partitions
from ..ceilings.shapes import counted_tres
from ..cluster.access import association_for
from ..cluster.limits import Limit, limits_on
from ..cluster.model import Cluster
from ..prose import count, some
from ._caps import CAP_FIELDS, gpu_routes, holders, policy_for, show, stored_gpu_limits
from ._places import where_partition
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if GPU not in cluster.derive(counted_tres):
        return
    yield from _partitions(cluster)
    yield from _queued_jobs(cluster)


def _too_low(limits: Iterable[Limit], hardware: PartitionGpus) -> list[Limit]:
    caps = (limit for limit in limits if limit.tres == GPU and limit.field in CAP_FIELDS)
    return [cap for cap in caps if cap.amount < hardware.narrowest]


def _queued_jobs(cluster: Cluster) -> Iterator[Finding]:
    """Most caps are below a node's worth, which is no fault until someone asks for a whole node."""
    partitions = cluster.derive(gpu_partitions)
    stuck: dict[Limit, list[str]] = {}
    for job in cluster.jobs if cluster.derive(stored_gpu_limits) else ():
        if job.pending and job.asked.whole_nodes and "GRES" in job.reason and len(job.partitions) == 1:
            name = job.partitions[0]
            limits = limits_on(cluster, association_for(cluster, job.user, job.account, name), job.qos, name)
            low = _too_low(limits, partitions[name]) if name in partitions and not partitions[name].exclusive else []
            if low and job.tres.get(GPU, 0) <= low[0].amount:
                stuck.setdefault(low[0], []).append(job.id)
    for cap, jobs in stuck.items():
        yield RULE.finding(
            cap.holder,
            f"{count(len(jobs), 'job')} with --exclusive can never start under {show(cap)}, since a whole node is "
            f"charged all of its GPUs: {some(jobs)}.",
            "Have the owners submit them without --exclusive, or raise the cap to a node's worth.",
            severity="warning",
        )


def _partitions(cluster: Cluster) -> Iterator[Finding]:
    blocking: dict[str, dict[Limit, None]] = {}
    usable = set()
    for rights, route in gpu_routes(cluster):
        hardware = cluster.derive(gpu_partitions)[route.partition]
        if not hardware.exclusive:
            continue
        low = _too_low(route.limits, hardware)
        if not low:
            usable.add(route.partition)
        elif all(cap.amount for cap in low):  # a cap of 0 keeps people out on purpose
            named = (cap._replace(holder=name) for cap in low for name in holders(rights, cap))
            blocking.setdefault(route.partition, {}).update(dict.fromkeys(named))
    for name, found in blocking.items():
        yield _finding(cluster, name, list(found), for_all=name not in usable)


def _finding(cluster: Cluster, partition: str, caps: list[Limit], *, for_all: bool) -> Finding:
    width = cluster.derive(gpu_partitions)[partition].narrowest
    return RULE.finding(
        f"partition {partition}",
        f"Every job here takes whole nodes, and is charged their {width} GPUs. So none can start, even on idle nodes, "
        f"under {some((f'{cap.holder} {show(cap)}' for cap in caps), 3)}.",
        f"Raise {'these caps' if len(caps) > 1 else 'the cap'} to {width}, or let jobs share the partition's nodes.",
        policy=policy_for(cluster, ((cap.holder, cap.field, {GPU: width}) for cap in caps)),
        caution="The higher cap holds in other partitions too.",
        at=where_partition(cluster, partition),
        severity="error" if for_all else "warning",
    )


RULE = Rule(
    id="cap-blocks-exclusive",
    area="Caps",
    severity="error",
    summary="A partition gives out whole nodes, and a GPU cap is below one node's worth, so no job under it starts. "
    "It is a warning if some route into the partition works, or if only jobs with `--exclusive` are stuck.",
    wrong="`OverSubscribe=EXCLUSIVE` on nodes with 8 GPUs, and `MaxTRESPerUser=gres/gpu=4`.",
    right="A cap of 8, or a multiple of it.",
    check=check,
)
