"""GPU counts by type, and whose files a node reads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..conf import Gres, GresLine, SlurmConf
from ..hostlist import compress
from ..hosts import nodes_by_host

if TYPE_CHECKING:
    from ..model import Cluster
    from ..nodes import Node

# Shards and MPS are slices of a GPU: a job that holds one dies with the GPU's type, as a GPU job does.
GPU_GRES = ("gpu", "shard", "mps")

Counts = dict[str | None, int]


def counts(items: Iterable[Gres | GresLine], name: str = "gpu") -> Counts:
    """By type; None is untyped."""
    found: Counts = {}
    for item in items:
        if item.name == name and item.count:
            found[item.type] = found.get(item.type, 0) + item.count
    return found


def show_counts(found: Counts) -> str:
    return ",".join(":".join(filter(None, ("gpu", kind, str(count)))) for kind, count in found.items()) or "no GPU"


def holds_gpus(node: Node) -> bool:
    """Suspended jobs count: they keep their GPUs."""
    return any(gres.count and gres.name in GPU_GRES for gres in node.used_gres)


def gpu_types(cluster: Cluster) -> dict[str, list[str]]:
    """The nodes that have each type."""
    nodes: dict[str, list[str]] = {}
    for node in cluster.nodes.values():
        for kind in filter(None, node.gpu_types):
            nodes.setdefault(kind, []).append(node.name)
    return nodes


def own_files(cluster: Cluster) -> dict[str, SlurmConf]:
    """The files that a node itself holds, by node, where the inventory reached it."""
    if not cluster.copies:
        return {}
    served = nodes_by_host(cluster, cluster.nodes.values())
    return {node.name: copy for host, copy in cluster.copies.items() for node in served.get(host, ())}


def node_subject(names: Iterable[str]) -> str:
    return f"node {compress(names)}"
