"""The thriftiest GPU jobs that a partition and a set of per-job limits admit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..cluster.billing import BY_CPUS, Tariff, tariff_of
from ..cluster.gpus import type_for
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.selection import is_cons_tres
from .hardware import GPU, SHARD, NodeGroup, gpu_partitions

JOBS = "jobs"
SLACK = 1e-9  # shares of a node are fractions
_MINUTES = 10
_BUDGETS = ("grp_tres_mins", "grp_tres_run_mins", "max_tres_mins_per_job", "max_tres_run_mins")


@dataclass(frozen=True, eq=False)
class Form:
    groups: tuple[NodeGroup, ...]
    gres: str  # what the job asks for: gres/gpu, a typed one, or gres/shard
    width: int  # GPUs of a node
    per_node: int | None = None  # the cap; Slurm compares it with a job's average, rounded down
    smallest: int = 1  # GPUs
    largest: int = 1
    exclusive: bool = False
    by_count: bool = True  # --gpus works; without cons_tres, only --gres does
    nodes_matter: bool = False
    fewest_nodes: int = 1
    fewest_cpus: int = 1
    pieces: int = 1  # jobs that it takes to fill one GPU with shards
    minutes: int = _MINUTES
    tariff: Tariff = BY_CPUS

    @cached_property
    def step(self) -> int:
        return self.width if self.exclusive else 1

    @cached_property
    def total(self) -> int:
        return sum(group.gpus for group in self.groups)

    @cached_property
    def units(self) -> frozenset[str]:
        """What such a job can't do without. It can ask for as little as it likes of the rest, such as memory."""
        return frozenset((JOBS, "cpu", "node", "billing", self.gres, SHARD if self.gres == SHARD else GPU))

    def nodes(self, size: int) -> int:
        spread = 1 if self.per_node is None else size // (self.per_node + 1) + 1
        return max(self.fewest_nodes, math.ceil(size / self.width), spread)

    def cost(self, unit: str, size: int) -> float:
        """Of a job with `size` GPUs."""
        if unit not in self.units:
            return 0
        if unit.startswith("gres/"):
            return size * self.groups[0].shards_per_gpu if unit == SHARD else size
        if unit == JOBS:
            return self.pieces
        if unit == "node":
            return size / self.width  # jobs that share a node count it once
        node = self.groups[0].sample
        cpus = max(self.fewest_cpus, self.nodes(size) * (node.cpus if self.exclusive else node.threads_per_core))
        if unit == "cpu":
            return cpus * self.pieces
        return self.tariff.bill({"cpu": cpus, GPU: self.cost(GPU, size), "node": self.nodes(size)}) * self.pieces

    def largest_within(self, room: Mapping[str, float], gpus: int) -> int:
        """The most GPUs of a job that fits in this much of each unit, or 0."""
        low, high = 0, int(min(self.largest, gpus, room.get(GPU, gpus))) // self.step
        middle = high
        while low < high:
            if all(self.cost(unit, middle * self.step) <= amount + SLACK for unit, amount in room.items()):
                low = middle
            else:
                high = middle - 1
            middle = (low + high + 1) // 2
        return low * self.step if low * self.step >= self.smallest else 0


def required_type(limits: Sequence[Limit]) -> str | None:
    """A MinTRES on a type is the one way in which accounting can make a job name it."""
    least = (limit.tres for limit in limits if limit.field == "min_tres_per_job" and limit.amount)
    return next((tres for tres in least if tres.startswith(f"{GPU}:")), None)


def forms_in(cluster: Cluster, partition: str, limits: Sequence[Limit]) -> list[Form]:
    found = []
    for blank in _kinds(cluster, partition, limits):
        relevant = [limit for limit in limits if not limit.tres or limit.tres in blank.units]
        if not any(map(_closes, relevant)):
            found.append(_sized(_priced(cluster, blank, partition, relevant), cluster.partitions[partition], relevant))
    return [form for form in found if form.smallest <= form.largest]


def nodes_matter(cluster: Cluster, name: str, limits: Sequence[Limit]) -> bool:
    """Whether a job in this partition is judged by its nodes, and not just by its GPUs."""
    partition = cluster.partitions[name]
    return (
        cluster.derive(gpu_partitions)[name].exclusive
        or not is_cons_tres(cluster)
        or "max_nodes" in partition
        or (partition.number("min_nodes") or 0) > 1
        or any(limit.tres == "node" or (limit.field, limit.tres) == ("max_tres_per_node", GPU) for limit in limits)
    )


def _kinds(cluster: Cluster, name: str, limits: Sequence[Limit]) -> Iterator[Form]:
    hardware = cluster.derive(gpu_partitions)[name]
    gres = required_type(limits) or GPU
    by_count, by_node = is_cons_tres(cluster), nodes_matter(cluster, name, limits)
    by_width: dict[int, list[NodeGroup]] = {}
    for group in hardware.groups:
        if gres == GPU or type_for(gres, [group.sample]):
            by_width.setdefault(group.width if by_node else hardware.widest, []).append(group)
    for width, groups in sorted(by_width.items(), reverse=True):
        yield Form(tuple(groups), gres, width, exclusive=hardware.exclusive, by_count=by_count, nodes_matter=by_node)
    if not hardware.exclusive and gres == GPU and not _amounts(limits, "min_tres_per_job").get(GPU):
        yield from (Form((group,), SHARD, group.width) for group in hardware.groups if group.shards_per_gpu)


def _closes(limit: Limit) -> bool:
    """A budget of nothing. Any other can be met by a short enough job."""
    return not limit.amount and limit.field.startswith((*_BUDGETS, "grp_wall", "max_wall"))


def _priced(cluster: Cluster, form: Form, name: str, limits: Sequence[Limit]) -> Form:
    partition, least = cluster.partitions[name], _amounts(limits, "min_tres_per_job")
    walls = (limit.amount // 60 for limit in limits if limit.field in ("max_wall", "grp_wall"))
    budgets = (limit.amount // form.total for limit in limits if limit.field.startswith(_BUDGETS))
    return replace(
        form,
        fewest_nodes=max(1, partition.number("min_nodes") or 0, least.get("node", 0)),
        fewest_cpus=max(1, least.get("cpu", 0)),
        minutes=max(1, min(_MINUTES, (partition.number("max_time") or _MINUTES * 60) // 60, *walls, *budgets)),
        tariff=tariff_of(cluster, partition),
    )


def _sized(form: Form, partition: Record, limits: Sequence[Limit]) -> Form:
    most, per_node, least = (_amounts(limits, f) for f in ("max_tres_per_job", "max_tres_per_node", "min_tres_per_job"))
    if form.gres == SHARD:
        shards = form.groups[0].shards_per_gpu
        allowed = min(shards, most.get(SHARD, shards), per_node.get(SHARD, shards))
        each = max((size for size in range(1, allowed + 1) if shards % size == 0), default=0)
        return replace(form, pieces=shards // each) if each else replace(form, largest=0)
    cap = min(form.width, per_node.get(GPU, form.width), per_node.get(form.gres, form.width))
    if not cap or (form.exclusive and cap < form.width):
        return replace(form, largest=0)
    there = sum(len(group.names) for group in form.groups) if form.by_count or form.exclusive else 1
    nodes = min(there, most.pop("node", there), partition.number("max_nodes") or there)
    smallest = math.ceil(max(form.fewest_nodes * form.step, least.get(GPU, 0), least.get(form.gres, 0)) / form.step)
    largest = min(nodes * form.width, nodes * (cap + 1) - 1)
    form = replace(form, per_node=cap, smallest=smallest * form.step, largest=largest)
    return replace(form, largest=form.largest_within(most, form.total))


def _amounts(limits: Sequence[Limit], field: str) -> dict[str, int]:
    lowest_last = sorted(limits, key=lambda limit: -limit.amount)
    return {limit.tres: limit.amount for limit in lowest_last if limit.field == field}
