"""The GPUs of each partition."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from ..cluster.gpus import gpu_tres
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.selection import gives_whole_nodes

GPU, SHARD = "gres/gpu", "gres/shard"


@dataclass(eq=False)
class NodeGroup:
    """GPU nodes that are alike, and in the same partitions. Those that are down count: they will be back."""

    partitions: frozenset[str]
    sample: Node
    names: list[str] = field(default_factory=list)

    @cached_property
    def width(self) -> int:
        return self.sample.gpus()

    @property
    def gpus(self) -> int:
        return self.width * len(self.names)

    @cached_property
    def shards_per_gpu(self) -> int:
        return sum(gres.count for gres in self.sample.gres if gres.name == "shard") // self.width


@dataclass(frozen=True)
class PartitionGpus:
    groups: list[NodeGroup]  # the least shared first
    exclusive: bool  # every job takes whole nodes

    @cached_property
    def total(self) -> int:
        return sum(group.gpus for group in self.groups)

    @cached_property
    def widest(self) -> int:
        return max(group.width for group in self.groups)

    @cached_property
    def narrowest(self) -> int:
        return min(group.width for group in self.groups)

    @cached_property
    def by_type(self) -> Counter[str]:
        """By TRES name, such as gres/gpu:h100."""
        found: Counter[str] = Counter()
        for group in self.groups:
            for gres in group.sample.gres:
                if gres.name == "gpu" and gres.type:
                    found[gpu_tres(gres.type)] += gres.count * len(group.names)
        return found

    @cached_property
    def has_shards(self) -> bool:
        return any(group.shards_per_gpu for group in self.groups)


def node_groups(cluster: Cluster) -> list[NodeGroup]:
    membership: dict[str, list[str]] = {}
    for name, partition in cluster.partitions.items():
        for node_name in partition.words("nodes"):
            membership.setdefault(node_name, []).append(name)
    groups: dict[object, NodeGroup] = {}
    for name, partitions in membership.items():
        node = cluster.nodes.get(name)
        if node and node.gres and "FUTURE" not in node.state:
            key = (node.gres, node.cpus, *partitions)
            if key not in groups:
                groups[key] = NodeGroup(frozenset(partitions), node)
            groups[key].names.append(name)
    return sorted((group for group in groups.values() if group.width), key=lambda g: (len(g.partitions), -g.width))


def gpu_partitions(cluster: Cluster) -> dict[str, PartitionGpus]:
    found = {}
    for name, partition in cluster.partitions.items():
        if groups := [group for group in cluster.derive(node_groups) if name in group.partitions]:
            found[name] = PartitionGpus(groups, gives_whole_nodes(cluster, partition))
    return found
