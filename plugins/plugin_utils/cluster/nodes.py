"""Nodes, as the controller has them and as slurm.conf defines them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from .conf.gres_spec import Gres, parse_gres
from .output import scontrol_pairs, scontrol_records
from .snapshot import Read

if TYPE_CHECKING:
    from .conf import Entry, SlurmConf

NODES = Read("nodes", ("scontrol", "--all", "--details", "--oneliner", "show", "node"), private="nodes")
TOPOLOGY = Read("topology", ("scontrol", "show", "topology"), on_demand=True)
READS = (NODES, TOPOLOGY)

_REASON = re.compile(r" Reason=(.*?)(?: \[\S+@\S+\]|$)", re.DOTALL)
_OUT_OF_SERVICE = frozenset({"DOWN", "DRAIN", "FAIL", "INVALID_REG", "FUTURE"})


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    hostname: str
    address: str
    cpus: int  # that jobs can have
    threads_per_core: int
    sockets: int
    memory: int  # MB that jobs can have
    gres: tuple[Gres, ...]
    features: frozenset[str]
    weight: int
    state: frozenset[str] = frozenset()  # such as {"IDLE", "DRAIN"}
    reason: str = ""
    used_cpus: int = 0
    used_memory: int = 0
    used_gres: tuple[Gres, ...] = field(default=())

    def gpus(self, gpu_type: str | None = None) -> int:
        return _gpu_count(self.gres, gpu_type)

    def used_gpus(self, gpu_type: str | None = None) -> int:
        return _gpu_count(self.used_gres, gpu_type)

    @property
    def gpu_types(self) -> set[str | None]:
        return {gres.type for gres in self.gres if gres.name == "gpu"}

    @property
    def dynamic(self) -> bool:
        """Made by scontrol or `slurmd -Z`, and not by slurm.conf."""
        return "DYNAMIC_NORM" in self.state

    @property
    def in_service(self) -> bool:
        return self.state.isdisjoint(_OUT_OF_SERVICE)


def parse_nodes(output: str) -> dict[str, Node]:
    nodes = map(_live_node, scontrol_records(output, "NodeName"))
    return {node.name: node for node in nodes if node}


def defined_nodes(conf: SlurmConf) -> dict[str, Node]:
    """The nodes of one line share its reading."""
    lines = {id(entry.record): entry for entry in conf.nodes.values()}
    named = {key: _defined_node(entry) for key, entry in lines.items()}
    return {name: named[id(entry.record)](name, name, name) for name, entry in conf.nodes.items()}


def _live_node(text: str) -> Node | None:
    pairs = scontrol_pairs(text)
    if "RealMemory" not in pairs:
        return None  # a line of some node's reason or comment
    name, reason = pairs["NodeName"], _REASON.search(text)
    return Node(
        name=name,
        hostname=pairs.get("NodeHostName", name),
        address=pairs.get("NodeAddr", name),
        cpus=int(pairs.get("CPUEfctv") or pairs["CPUTot"]),
        threads_per_core=int(pairs["ThreadsPerCore"]),
        sockets=int(pairs["Sockets"]),
        memory=int(pairs["RealMemory"]) - int(pairs.get("MemSpecLimit", 0)),
        gres=_gres(pairs.get("Gres", "")),
        features=_words(pairs.get("AvailableFeatures", ""), ","),
        weight=int(pairs["Weight"]),
        state=_words(pairs["State"].replace("*", "+NOT_RESPONDING"), "+"),
        reason=reason[1].strip() if reason else "",
        used_cpus=int(pairs["CPUAlloc"]),
        used_memory=int(pairs["AllocMem"]),
        used_gres=_gres(pairs.get("GresUsed", "")),
    )


def _defined_node(entry: Entry) -> Callable[[str, str, str], Node]:
    """It still needs its name, hostname and address."""

    def number(key: str, default: int) -> int:
        text = entry.value(key) or ""
        return int(text) if text.isdecimal() else default

    cores, threads, boards = (number(key, 1) or 1 for key in ("CoresPerSocket", "ThreadsPerCore", "Boards"))
    cpus = number("CPUs", 0)
    implied = 0 if cpus % (cores * threads) else cpus // (cores * threads)
    sockets = boards * number("SocketsPerBoard", 0) or number("Sockets", 0) or implied or boards
    if cpus not in (sockets, sockets * cores):  # CPUs may count sockets or cores; Slurm corrects any other figure
        cpus = sockets * cores * threads
    return partial(
        Node,
        cpus=cpus - number("CoreSpecCount", 0) * (threads if cpus > sockets * cores else 1),
        threads_per_core=threads,
        sockets=sockets,
        memory=number("RealMemory", 1) - number("MemSpecLimit", 0),
        gres=_gres(entry.value("Gres") or ""),
        features=_words(entry.value("Features") or entry.value("Feature") or "", ","),
        weight=number("Weight", 1),
        state=_words((entry.value("State") or "").upper(), "+"),
    )


def _gpu_count(gres: tuple[Gres, ...], gpu_type: str | None) -> int:
    return sum(item.count for item in gres if item.name == "gpu" and gpu_type in (None, item.type))


@lru_cache(maxsize=4096)
def _gres(text: str) -> tuple[Gres, ...]:
    return tuple(parse_gres(text))


@lru_cache(maxsize=4096)
def _words(text: str, separator: str) -> frozenset[str]:
    return frozenset(text.split(separator)) - {"", "(null)"}
