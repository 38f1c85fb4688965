"""The thriftiest GPU jobs that a route admits: how large they can be, and what they are counted against."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..cluster.access import lineage
from ..cluster.limits import Limit, qos_order
from ..cluster.model import Cluster
from .hardware import GPU, SHARD, NodeGroup, PartitionGpus, gpu_partitions
from .rights import Route

JOBS = "jobs"
MINUTES = 10
# A user can ask for as little as they like of anything else, such as memory.
_UNAVOIDABLE = (JOBS, "cpu", "node", "billing")
_BUDGETS = ("grp_tres_mins", "grp_tres_run_mins", "max_tres_mins_per_job", "max_tres_run_mins")


class Meter(NamedTuple):
    """A count that the controller keeps. A job adds to every one on its path, even where that limit is cancelled."""

    holder: str
    account: str  # for a QOS's per-account limits
    unit: str  # a TRES, or JOBS


@dataclass(frozen=True, eq=False)
class Shape:
    route: Route
    groups: tuple[NodeGroup, ...]
    gres: str  # what the job asks for: gres/gpu, a typed one, or gres/shard
    width: int  # GPUs on each node of a job
    smallest: int = 1  # GPUs
    largest: int = 1
    exclusive: bool = False
    nodes_matter: bool = False
    fewest_nodes: int = 1
    fewest_cpus: int = 1
    pieces: int = 1  # jobs that it takes to fill one GPU with shards
    minutes: int = MINUTES
    weights: tuple[float, float, float] = (1, 0, 0)  # billing for a CPU, a GPU and a node
    bills_the_most: bool = False
    checks: dict[Meter, Limit] = field(default_factory=dict)
    payers: frozenset[tuple[str, str]] = frozenset()  # the holder and account of each meter that it adds to

    @property
    def step(self) -> int:
        return self.width if self.exclusive else 1

    def nodes(self, size: int) -> int:
        return max(self.fewest_nodes, math.ceil(size / self.width))

    def cost(self, unit: str, size: int) -> float:
        """Of a job with `size` GPUs."""
        if unit.startswith("gres/"):
            return (
                size * self.groups[0].shards_per_gpu * (unit == SHARD)
                if self.gres == SHARD
                else size * (unit in (GPU, self.gres))
            )
        if unit == JOBS:
            return self.pieces
        if unit == "node":
            return size / self.width  # jobs that share a node count it once
        node = self.groups[0].sample
        cpus = max(self.fewest_cpus, self.nodes(size) * (node.cpus if self.exclusive else node.threads_per_core))
        if unit == "cpu":
            return cpus * self.pieces
        parts = [
            weight * used
            for weight, used in zip(self.weights, (cpus, self.cost(GPU, size), self.nodes(size)), strict=True)
        ]
        return int(max(parts) if self.bills_the_most else sum(parts)) * self.pieces


def binding_limits(cluster: Cluster, route: Route) -> list[Limit]:
    if "limits" not in cluster.enforced:
        return []
    return [limit for limit in route.limits if not limit.tres or limit.tres in cluster.tracked_tres]


def required_type(limits: Sequence[Limit]) -> str | None:
    """A MinTRES on a type is the one way in which accounting can make a job name it."""
    return next(
        (lim.tres for lim in limits if lim.field == "min_tres_per_job" and lim.amount and ":" in lim.tres), None
    )


def shapes_for(cluster: Cluster, route: Route) -> Iterator[Shape]:
    hardware, limits = cluster.derive(gpu_partitions)[route.partition], binding_limits(cluster, route)
    for blank in _kinds(cluster, route, hardware, limits):
        units = (*_UNAVOIDABLE, *((SHARD,) if blank.gres == SHARD else (GPU, blank.gres)))
        relevant = [limit for limit in limits if not limit.tres or limit.tres in units]
        if not any(_closes(limit) for limit in relevant):
            shape = _sized(cluster, _metered(cluster, blank, relevant), relevant)
            if shape.smallest <= shape.largest:
                yield shape


def _kinds(cluster: Cluster, route: Route, hardware: PartitionGpus, limits: Sequence[Limit]) -> Iterator[Shape]:
    gres = required_type(limits) or GPU
    partition = cluster.partitions[route.partition]
    nodes_matter = (
        hardware.exclusive
        or "max_nodes" in partition
        or (partition.number("min_nodes") or 0) > 1
        or any(limit.tres == "node" or (limit.field, limit.tres) == ("max_tres_per_node", GPU) for limit in limits)
    )
    by_width: dict[int, list[NodeGroup]] = {}
    for group in hardware.groups:
        if gres == GPU or gres in {f"{GPU}:{name}".lower() for name in group.sample.gpu_types}:
            by_width.setdefault(group.width if nodes_matter else hardware.widest, []).append(group)
    for width, groups in sorted(by_width.items(), reverse=True):
        yield Shape(route, tuple(groups), gres, width, exclusive=hardware.exclusive, nodes_matter=nodes_matter)
    needs_gpu = any(lim.field == "min_tres_per_job" and lim.tres.startswith(GPU) and lim.amount for lim in limits)
    if not hardware.exclusive and not needs_gpu:
        yield from (Shape(route, (group,), SHARD, group.width) for group in hardware.groups if group.shards_per_gpu)


def _closes(limit: Limit) -> bool:
    """A budget of nothing. Any other can be met by a short enough job."""
    return not limit.amount and limit.field.startswith((*_BUDGETS, "grp_wall", "max_wall"))


def _metered(cluster: Cluster, shape: Shape, limits: Sequence[Limit]) -> Shape:
    route = shape.route
    checks: dict[Meter, Limit] = {}
    for limit in sorted(limits, key=lambda limit: limit.amount):
        if meter := _meter(route, limit):
            checks.setdefault(meter, limit)
    if not route.association or not cluster.has_database:
        return shape
    payers = {(f"association {name}", "") for name in lineage(cluster, route.association)}
    payers |= {
        (f"qos {q}", each) for q in qos_order(cluster, route.qos, route.partition) for each in ("", route.account)
    }
    return replace(shape, checks=checks, payers=frozenset(payers))


def _meter(route: Route, limit: Limit) -> Meter | None:
    name, _, whom = limit.field.partition("_per_")
    account = route.account if whom == "account" else ""
    if name in ("max_jobs", "max_submit_jobs"):
        return Meter(limit.holder if whom else f"association {route.association}", account, JOBS)
    if name in ("grp_jobs", "grp_submit_jobs"):
        return Meter(limit.holder, "", JOBS)
    if name == "grp_tres" or (name == "max_tres" and whom in ("user", "account")):
        return Meter(limit.holder, account, limit.tres)
    return None


def _sized(cluster: Cluster, shape: Shape, limits: Sequence[Limit]) -> Shape:
    partition, total = cluster.partitions[shape.route.partition], sum(group.gpus for group in shape.groups)
    most, per_node, least = (
        {limit.tres: limit.amount for limit in limits if limit.field == name}
        for name in ("max_tres_per_job", "max_tres_per_node", "min_tres_per_job")
    )
    shape = replace(
        shape,
        fewest_nodes=max(1, partition.number("min_nodes") or 0, least.get("node", 0)),
        fewest_cpus=least.get("cpu", 1),
        minutes=_minutes(partition.number("max_time"), limits, total),
        weights=_weights(partition.text("tres_billing_weights")),
        bills_the_most="MAX_TRES" in (cluster.setting("PriorityFlags") or "").upper(),
    )
    if shape.gres == SHARD:
        shards = shape.groups[0].shards_per_gpu
        allowed = min(shards, most.get(SHARD, shards), per_node.get(SHARD, shards))
        each = max((size for size in range(1, allowed + 1) if shards % size == 0), default=0)
        return replace(shape, pieces=shards // each) if each else replace(shape, largest=0)
    width = min(shape.width, per_node.get(GPU, total), per_node.get(shape.gres, total))
    if not width or (shape.exclusive and width < shape.width):
        return replace(shape, largest=0)
    shape = replace(shape, width=width)
    nodes = min(
        sum(len(g.names) for g in shape.groups), most.get("node", total), partition.number("max_nodes") or total
    )
    smallest = max(shape.fewest_nodes * shape.step, least.get(GPU, 0), least.get(shape.gres, 0))
    shape = replace(shape, smallest=math.ceil(smallest / shape.step) * shape.step, largest=min(total, nodes * width))
    return replace(shape, largest=largest_size(shape, [(unit, cap) for unit, cap in most.items() if unit != "node"]))


def largest_size(shape: Shape, room: Sequence[tuple[str, float]], gpus: float = math.inf) -> int:
    """Of a job that fits in this much of each unit, or 0."""
    low, high = 0, int(min(shape.largest, gpus)) // shape.step
    middle = high
    while low < high:
        if all(shape.cost(unit, middle * shape.step) <= amount + 1e-9 for unit, amount in room):
            low = middle
        else:
            high = middle - 1
        middle = (low + high + 1) // 2
    return low * shape.step if low * shape.step >= shape.smallest else 0


def _minutes(max_time: int | None, limits: Sequence[Limit], gpus: int) -> int:
    walls = (limit.amount // 60 for limit in limits if limit.field in ("max_wall", "grp_wall"))
    budgets = (limit.amount // gpus for limit in limits if limit.field.startswith(_BUDGETS))
    return max(1, min(MINUTES, (max_time or MINUTES * 60) // 60, *walls, *budgets))


def _weights(text: str) -> tuple[float, float, float]:
    found = {name: float(weight) for name, weight in re.findall(r"([^=,]+)=(\d*\.?\d+)", text.lower())}
    return (found.get("cpu", 0), found.get(GPU, 0), found.get("node", 0)) if found else (1, 0, 0)
