"""Whether a set of nodes can hold a request. Where Slurm's choice isn't known, the answer leans to yes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from ..cluster.conf.gres_spec import Gres
from ..cluster.hostlist import expand
from ..cluster.nodes import Node
from . import features
from .request import GresAsk, Shape

# What a node can lack, in the order in which it is checked.
FEATURE, GRES_TYPE, GRES, CPUS, MEMORY, NODES, TOTAL, NODE_LIST = range(8)


class Hardware(NamedTuple):
    """What a node has, or has free."""

    cpus: int
    memory: int
    gres: tuple[Gres, ...]
    features: frozenset[str]
    whole: bool = True  # whether nothing of it is taken

    @classmethod
    def of(cls, node: Node) -> Hardware:
        return cls(node.cpus, node.memory, node.gres, node.features)

    def less(self, cpus: int, memory: int, gres: tuple[Gres, ...]) -> Hardware:
        left = _gres_left(self.gres, gres)
        whole = self.whole and not cpus and left == self.gres
        return Hardware(max(self.cpus - cpus, 0), max(self.memory - memory, 0), left, self.features, whole)

    def has(self, name: str, kind: str | None = None) -> int:
        return _gres_count(self.gres, name, kind)


# How many nodes there are of each kind. The kinds of a family differ only in CPUs and memory.
Family = dict[Hardware, int]


class Lack(NamedTuple):
    stage: int
    have: int  # the most on offer
    need: int
    tres: str = ""


class Fit(NamedTuple):
    lack: Lack | None
    nodes: int = 0  # the fewest that hold it
    suitable: tuple[Hardware, ...] = ()  # the kinds of node that could be among them


class Pool:
    """Nodes, counted by kind so that each kind is tested once."""

    def __init__(self, hardware: Mapping[str, Hardware]) -> None:
        self.hardware = hardware
        self.members: dict[Hardware, list[str]] = {}
        for name, kind in hardware.items():
            self.members.setdefault(kind, []).append(name)
        self.kinds = Counter({kind: len(names) for kind, names in self.members.items()})
        self.cpus = sum(kind.cpus * number for kind, number in self.kinds.items())
        self.gpus = sum(kind.has("gpu") * number for kind, number in self.kinds.items())
        self._families = _families(self.kinds)
        self._fits: dict[Shape, Fit] = {}
        self.named = cache(self._named)

    def fit(self, shape: Shape) -> Fit:
        if shape not in self._fits:
            ways = [self._fit(shape._replace(features=way)) for way in features.alternatives(shape.features)]
            self._fits[shape] = next((way for way in ways if not way.lack), ways[0])
        return self._fits[shape]

    def _named(self, kinds: tuple[Hardware, ...]) -> frozenset[str]:
        return frozenset().union(*(self.members[kind] for kind in kinds))

    def with_gres_for(self, shape: Shape) -> frozenset[str]:
        """The nodes that would do, were it not for CPUs and memory."""
        families = (family for family in self._families if not _wrong_kind(shape, _share(shape), next(iter(family))))
        names = self._named(tuple(kind for family in families for kind in family)) - hosts(shape.excluded)
        return names & hosts(shape.required) or names

    def only(self, names: Iterable[str]) -> Pool:
        return Pool({name: self.hardware[name] for name in names if name in self.hardware})

    def _fit(self, shape: Shape) -> Fit:
        required, kinds = hosts(shape.required), self.kinds
        if shape.excluded:
            kinds = kinds - Counter(self.hardware[name] for name in hosts(shape.excluded) if name in self.hardware)
        if required:
            named = Counter(self.hardware[name] for name in required if name in self.hardware)
            if named.total() < min(len(required), shape.max_nodes or len(required)):
                return Fit(Lack(NODE_LIST, named.total(), len(required)))
            each_is_used = len(required) <= (shape.max_nodes or len(required))
            lacks = [lack for kind in named for lack in _sift(shape, [{kind: 1}])[1]]
            if lacks and each_is_used:
                return Fit(max(lacks))
            if len(required) >= shape.max_nodes > 0:
                kinds = named
        if features.has_counts(shape.features) and "|" not in shape.features:
            offered = frozenset().union(*(kind.features for kind in kinds))
            if not features.names(shape.features) <= offered:
                return Fit(Lack(FEATURE, 0, 1))
        return _fit(shape, self._families if kinds is self.kinds else _families(kinds))


@lru_cache(maxsize=4096)
def hosts(text: str) -> frozenset[str]:
    return frozenset(expand(text) if text else ())


class _Share(NamedTuple):
    """The least of a job that any one of its nodes must hold."""

    gres: tuple[tuple[GresAsk, int], ...]
    cpus: int
    memory: int
    totals: tuple[tuple[str, int], ...]  # what its nodes must hold together: tasks, then each per-job GRES


def _fit(shape: Shape, families: list[Family]) -> Fit:
    suitable, lacks = _sift(shape, families)
    available, kinds = sum(suitable.values()), tuple(suitable)
    if not available:
        return Fit(max(lacks, default=Lack(NODES, 0, shape.nodes)))
    if available < shape.nodes:
        return Fit(Lack(NODES, available, shape.nodes), 0, kinds)
    if shape.max_nodes == 1 and shape.tasks == 1:
        return Fit(None, 1, kinds)
    rooms = [(_room(shape, kind), number) for kind, number in suitable.items()]
    needed = shape.nodes
    for index, (tres, total) in enumerate(_share(shape).totals):
        used, held = _fill(sorted(((room[index], n) for room, n in rooms), reverse=True), total, shape.max_nodes)
        if held < total:
            return Fit(Lack(TOTAL, held, total, tres), 0, kinds)
        needed = max(needed, used)
    return Fit(None, needed, kinds)


def _fill(rooms: list[tuple[int, int]], total: int, max_nodes: int) -> tuple[int, int]:
    """Takes the roomiest nodes first. Gives how many it took, and what they hold."""
    used = held = 0
    for room, number in rooms:
        if held < total and room:
            taken = min(number, math.ceil((total - held) / room), max_nodes - used if max_nodes else number)
            used, held = used + taken, held + taken * room
    return used, held


@lru_cache(maxsize=65536)
def _share(shape: Shape) -> _Share:
    alone = shape.max_nodes == 1
    # With --ntasks, --ntasks-per-node is only a maximum.
    exact = shape.tasks_per_node and shape.tasks == shape.tasks_per_node * shape.nodes
    tasks = shape.tasks if alone else shape.tasks_per_node if exact else 1
    one = shape._replace(
        tasks=tasks, gres=tuple(a._replace(number=1) if a.per == "job" and not alone else a for a in shape.gres)
    )
    tres = one.tres(1)
    memory = max(tres["mem"], tres.get("gres/gpu", 0) * shape.gpu_memory)
    totals = (("task", shape.tasks), *((ask.tres, ask.number) for ask in shape.gres if ask.per == "job"))
    return _Share(tuple((ask, one.total(ask, 1)) for ask in one.gres), tres["cpu"], memory, totals)


def _families(kinds: Mapping[Hardware, int]) -> list[Family]:
    families: dict[object, Family] = {}
    for kind, number in kinds.items():
        families.setdefault((kind.gres, kind.features), {})[kind] = number
    return list(families.values())


def _sift(shape: Shape, families: list[Family]) -> tuple[Family, list[Lack]]:
    """The nodes that can hold a share of the job, and what the best of the others lack."""
    share, lacks = _share(shape), []
    needs_whole = shape.exclusive or (shape.memory_per == "node" and not shape.memory)
    suitable: Family = {}
    for family in families:
        if lack := _wrong_kind(shape, share, next(iter(family))):
            lacks.append(lack)
            continue
        with_cpus = [kind for kind in family if kind.cpus >= share.cpus]
        with_both = {kind: family[kind] for kind in with_cpus if kind.memory >= share.memory}
        suitable |= {kind: n for kind, n in with_both.items() if kind.whole} if needs_whole else with_both
        if not with_cpus:
            lacks.append(Lack(CPUS, max(kind.cpus for kind in family), share.cpus, "cpu"))
        elif not with_both:
            lacks.append(Lack(MEMORY, max(kind.memory for kind in with_cpus), share.memory, "mem"))
        elif not suitable:
            lacks.append(Lack(NODES, 0, shape.nodes))
    return suitable, lacks


def _wrong_kind(shape: Shape, share: _Share, kind: Hardware) -> Lack | None:
    if shape.features and not features.satisfied(shape.features, kind.features):
        return Lack(FEATURE, 0, 1)
    for ask, need in share.gres:
        have = kind.has(ask.name, ask.type)
        if have < need:
            offered = any(item.name == ask.name and ask.type in (None, item.type) for item in kind.gres)
            return Lack(GRES if offered else GRES_TYPE, have, need, ask.tres)
    return None


def _room(shape: Shape, kind: Hardware) -> tuple[int, ...]:
    """How much of each of the job's totals one such node can hold."""
    cpus = min(kind.cpus, kind.memory // shape.memory) if shape.memory_per == "cpu" and shape.memory else kind.cpus
    tasks = min(cpus // (shape.cpus_per_task or 1), shape.tasks_per_node or cpus)
    per_job = []
    for ask in shape.gres:
        usable = kind.has(ask.name, ask.type)
        if ask.name == "gpu" and shape.cpus_per_gpu:
            usable = min(usable, cpus // shape.cpus_per_gpu)
        if ask.name == "gpu" and shape.gpu_memory:
            usable = min(usable, kind.memory // shape.gpu_memory)
        if ask.per == "task":
            tasks = min(tasks, usable // ask.number)
        elif ask.per == "job":
            per_job.append(usable)
    return (tasks, *per_job)


@lru_cache(maxsize=65536)
def _gres_count(gres: tuple[Gres, ...], name: str, kind: str | None) -> int:
    return sum(item.count for item in gres if item.name == name and kind in (None, item.type))


@lru_cache(maxsize=65536)
def _gres_left(gres: tuple[Gres, ...], taken: tuple[Gres, ...]) -> tuple[Gres, ...]:
    left = list(gres)
    for used in taken:
        owed = used.count
        for index, item in enumerate(left):
            if item.name == used.name and used.type in (None, item.type):
                part = min(owed, item.count)
                left[index], owed = item._replace(count=item.count - part), owed - part
    return tuple(left)
