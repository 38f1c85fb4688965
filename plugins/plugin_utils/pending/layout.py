"""The nodes that a job may use: its partition's, less those that are out of service, reserved or busy."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from ..cluster.conf.gres_spec import Gres
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.pools import gpus_held
from ..cluster.record import Record
from ..cluster.reservations import YEAR, cores_per_node, is_floating, is_whole_nodes, recurrence, reserved_gpus, window
from ..cluster.snapshot import UnavailableError
from ..cluster.units import DAY, HOUR
from .capacity import Hardware, Pool

# From one start of a recurring reservation to the next, at its longest.
_PERIODS = {"HOURLY": HOUR, "DAILY": DAY, "WEEKDAY": 3 * DAY, "WEEKEND": 6 * DAY, "WEEKLY": 7 * DAY}
_POWER_SAVING = frozenset({"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"})
_COMES_BACK = frozenset({"REBOOT_REQUESTED", "REBOOT_ISSUED"})


class Barred(NamedTuple):
    """The reservations that a job of some length would run into."""

    always: tuple[str, ...]  # whenever it started
    standing: tuple[str, ...]  # until someone ends them
    now: tuple[str, ...]  # if it started now; includes the others


class Where(NamedTuple):
    partition: str
    inside: str = ""  # the job's own reservation
    outside: tuple[str, ...] = ()  # reservations that it must keep off
    state: str = "any"  # any, up or free


def is_up(node: Node) -> bool:
    silent = "NOT_RESPONDING" in node.state and node.state.isdisjoint(_POWER_SAVING)
    return (node.in_service and not silent) or not node.state.isdisjoint(_COMES_BACK)


class Layout:
    def __init__(self, cluster: Cluster, *, with_reservations: bool = True) -> None:
        self.cluster, self._with_reservations = cluster, with_reservations
        self.pool = cache(self._pool)
        self.barred = cache(self._barred)

    @cached_property
    def reservations(self) -> dict[str, Record] | None:
        """None if they can't be seen."""
        try:
            known = self.cluster.reservations.items() if self._with_reservations else None
            now = self.cluster.now
            return None if known is None else {n: r for n, r in known if recurrence(r) or window(r, now)[1] > now}
        except UnavailableError:
            return None

    @cached_property
    def down(self) -> frozenset[str]:
        return frozenset(name for name, node in self.cluster.nodes.items() if not is_up(node))

    def _barred(self, seconds: int) -> Barred:
        always, standing, now = [], [], []
        for name, record in (self.reservations or {}).items():
            start, end = window(record, self.cluster.now)
            if not record.words("nodes") or start >= self.cluster.now + seconds or end <= self.cluster.now:
                continue
            now.append(name)
            if "MAGNETIC" in record.words("flags"):
                continue  # it may draw the job in
            if seconds > longest_beside(record, end - start):
                always.append(name)
            elif end - start >= YEAR:
                standing.append(name)
        return Barred(tuple(always), tuple(standing), tuple(now))

    def _pool(self, where: Where) -> Pool:
        if where.outside:
            return self._outside(where)
        partition = self.cluster.partitions.get(where.partition, Record())
        hardware = dict(self._hardware(partition, where.state))
        own = (self.reservations or {}).get(where.inside, Record())
        if own.words("nodes") and {"FLEX", "ANY_NODES"}.isdisjoint(own.words("flags")):
            return Pool(hardware).only(own.words("nodes"))
        return Pool(hardware)

    def _hardware(self, partition: Record, state: str) -> Iterator[tuple[str, Hardware]]:
        most_cpus = partition.number("max_cpus_per_node")
        for node in filter(None, map(self.cluster.nodes.get, partition.words("nodes"))):
            hardware = Hardware.of(node)
            if state == "free" and node.in_service and is_up(node):
                hardware = free_part(node)
            elif state == "free" or (state == "up" and not is_up(node)):
                continue
            yield node.name, hardware._replace(cpus=min(hardware.cpus, most_cpus)) if most_cpus else hardware

    def _outside(self, where: Where) -> Pool:
        hardware = dict(self.pool(where._replace(outside=())).hardware)
        for record in (self.cluster.reservations[name] for name in where.outside):
            names = record.words("nodes")
            for node in (self.cluster.nodes[name] for name in names if name in hardware):
                if is_whole_nodes(record):
                    del hardware[node.name]
                    continue
                cpus = cores_per_node(record) * node.threads_per_core
                gpus = Gres("gpu", reserved_gpus(record)[1], gpus_held(record, node))
                hardware[node.name] = hardware[node.name].less(cpus, 0, (gpus,))
        return Pool(hardware)


def free_part(node: Node) -> Hardware:
    return Hardware.of(node).less(node.used_cpus, node.used_memory, node.used_gres)


def longest_beside(record: Record, duration: int) -> float:
    """The longest job that can ever run on what this reservation holds."""
    if is_floating(record) and "end" not in record:
        return record.number("offset") or 0
    period = _PERIODS.get(recurrence(record) or "")
    return period - duration if period else float("inf")
