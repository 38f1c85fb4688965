"""Whether the nodes that could take a job lie close enough together."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from typing import NamedTuple

from ..cluster.model import Cluster
from ..cluster.nodes import TOPOLOGY
from ..cluster.output import scontrol_pairs
from ..cluster.snapshot import UnavailableError
from .capacity import hosts
from .request import Shape


class Unit(NamedTuple):
    kind: str  # block or switch
    level: int
    nodes: frozenset[str]


def units(cluster: Cluster) -> list[Unit]:
    """None, unless the snapshot already holds them."""
    with suppress(UnavailableError):
        lines = cluster.output(TOPOLOGY).splitlines() if TOPOLOGY.name in cluster.snapshot.data["reads"] else []
        return [
            Unit("block" if "BlockName" in pairs else "switch", int(pairs.get("Level", 0)), hosts(pairs["Nodes"]))
            for pairs in map(scontrol_pairs, lines)
            if "Nodes" in pairs and ("BlockName" in pairs or "SwitchName" in pairs)
        ]
    return []


def scattered(known: list[Unit], shape: Shape, needed: int, nodes: Set[str]) -> str:
    """Why these nodes won't do together, if they won't."""
    together = shape.segment or needed
    if together < 2 or not known:
        return ""
    kind = known[0].kind
    if kind == "block" and together > max(len(unit.nodes) for unit in known):
        return ""  # it spans blocks anyway
    counts = [len(unit.nodes & nodes) for unit in known if shape.switches != 1 or not unit.level]
    if sum(number // together for number in counts) * together >= needed:
        return ""
    return f"it needs {together} in one {kind}, and no more than {max(counts, default=0)} of them are in any one"
