"""Nodes that differ in size or partitions, which the search only approximates once a limit counts nodes.

It charges a job its share of a node, and keeps each job to nodes of one size. The first can promise too much, and the
second too little.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from ..cluster.model import Cluster
from ..cluster.selection import is_linear
from .forms import nodes_matter
from .hardware import GPU, NodeGroup, gpu_partitions
from .rights import TOTAL_CAPS, Route, tightest
from .search import Batch, Search, State
from .shapes import counted_tres


def in_whole_nodes(search: Search, found: State) -> State:
    """Without the jobs that fit a node cap only by adding up parts of unlike nodes."""
    if len({group for batch in found.batches for group in batch.taken}) < 2:
        return found
    state = _replayed(search, found.batches)
    if state.gpus == found.gpus:
        return found
    later = (_replayed(search, found.batches[first:]) for first in range(1, len(found.batches)))
    return max([state, *later], key=lambda option: option.gpus)


def _replayed(search: Search, batches: Sequence[Batch]) -> State:
    state = search.start
    for batch in batches:
        after = search.after(state, batch.shape, batch.size, batch.jobs)
        state = after if _last_fits(after.batches) else state
    return state


def _last_fits(batches: Sequence[Batch]) -> bool:
    for meter, limit in batches[-1].shape.checks.items():
        if meter.unit == "node":
            taken: Counter[NodeGroup] = Counter()
            for batch in (batch for batch in batches if meter[:2] in batch.shape.payers):
                taken.update(batch.taken)
            if sum(math.ceil(gpus / group.width) for group, gpus in taken.items()) > limit.amount:
                return False
    return True


def may_gain_by_spanning(cluster: Cluster, route: Route, *, counts_jobs: bool) -> bool:
    """Whether one job on unlike nodes might get what a job for each size can't."""
    hardware = cluster.derive(gpu_partitions)[route.partition]
    if hardware.narrowest == hardware.widest:
        return False
    limits = [limit for limit in route.limits if limit.tres in cluster.derive(counted_tres)]
    has_minimum = (cluster.partitions[route.partition].number("min_nodes") or 0) > 1 or any(
        limit.field == "min_tres_per_job" and limit.amount > 1 for limit in limits
    )
    return (counts_jobs or has_minimum) and nodes_matter(cluster, route.partition, limits)


def rough_bound(cluster: Cluster, routes: Sequence[Route]) -> int:
    """What the hardware and the caps on GPUs allow, whatever the jobs look like."""
    partitions = [cluster.derive(gpu_partitions)[route.partition] for route in routes]
    hardware = sum(group.gpus for group in {group for partition in partitions for group in partition.groups})
    if GPU not in cluster.derive(counted_tres) or is_linear(cluster) or any(p.has_shards for p in partitions):
        return hardware
    caps = {}
    for route in routes:
        if (cap := tightest(route.limits, TOTAL_CAPS)) is None:
            return hardware
        caps[cap, route.account if cap.field.endswith("_per_account") else ""] = cap.amount
    return min(hardware, sum(caps.values()))
