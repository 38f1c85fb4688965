"""A pool of the policy, in this cluster's terms."""

from __future__ import annotations

from dataclasses import dataclass

from ...cluster.gpus import first_type
from ...cluster.model import Cluster
from ...cluster.nodes import Node
from ...cluster.pools import known_nodes, split_name
from ...cluster.record import Record
from ...cluster.reservations import YEAR, is_floating
from ...policy.sections.short_pools import Pool
from ..draft import Draft
from ..model import Change

# With the first three, Slurm keeps long jobs off whole partitions; with the last, it deletes the reservation.
_SPOILING_FLAGS = {"ALL_NODES", "PART_NODES", "MAINT", "PURGE_COMP"}


@dataclass(frozen=True)
class Target:
    name: str
    settings: Record
    nodes: list[Node]  # that have such GPUs

    @property
    def item(self) -> str:
        return item_of(self.name)

    @property
    def max_time(self) -> int:
        return self.settings.number("max_time") or 0

    @property
    def gpu_type(self) -> str | None:
        return self.settings.text("gpu_type") or None

    def type_on(self, node: Node) -> str | None:
        """Jobs that name a type ignore a reservation that names none, so one is named wherever GPUs have it."""
        return self.gpu_type or first_type(node)

    def gpus_on(self, node: Node) -> int:
        return min(node.gpus(self.gpu_type), self.settings.number("gpus_per_node") or 0)

    @property
    def size(self) -> int:
        """In GPUs."""
        if count := self.settings.number("node_count"):
            return sum(sorted(node.gpus(self.gpu_type) for node in self.nodes)[:count])
        return sum(map(self.gpus_on, self.nodes))

    def floats_right(self, record: Record) -> bool:
        return record.get("offset") == self.max_time and "duration" in record and not is_spoilt(record)

    def reservation(self, cluster: Cluster, nodes: list[str]) -> Record:
        """A floating one of whole nodes. Its access list makes no difference, but Slurm wants one."""
        comment = f"short pool {self.name}" if cluster.can("reservation_comment") else None
        flags = ["IGNORE_JOBS", "OVERLAP", "SPEC_NODES", "TIME_FLOAT"]
        record = Record(offset=self.max_time, duration=YEAR, nodes=sorted(nodes), node_count=len(nodes))
        return record.with_values({"users": ["root"], "flags": flags, "comment": comment})


def item_of(pool: str) -> str:
    return f"short_pool {pool}"


def is_spoilt(record: Record) -> bool:
    return not record.get("offset") or not _SPOILING_FLAGS.isdisjoint(record.words("flags"))


def target_of(cluster: Cluster, name: str, pool: Pool, settings: Record) -> Target:
    nodes = known_nodes(cluster, _node_names(cluster, pool, settings))
    gpu_type = None
    if "gpu_type" in settings:
        types = {found.lower(): found for node in nodes for found in node.gpu_types if found}
        gpu_type = types.get(settings.text("gpu_type").lower())
        if gpu_type is None:
            raise pool.keys["gpu_type"].unknown("such node with the GPU type", types, settings.text("gpu_type"))
    nodes = [node for node in nodes if node.gpus(gpu_type)]
    if not nodes:
        raise pool.key.error("none of its nodes has a GPU")
    most = max(node.gpus(gpu_type) for node in nodes)
    if (settings.number("gpus_per_node") or 0) > most:
        raise pool.keys["gpus_per_node"].error(f"its nodes have at most {most}")
    if (settings.number("node_count") or 0) > len(nodes):
        raise pool.keys["node_count"].error(f"only {len(nodes)} of its nodes have such GPUs")
    return Target(name, settings.with_values({"gpu_type": gpu_type}), nodes)


def _node_names(cluster: Cluster, pool: Pool, settings: Record) -> list[str]:
    partition = settings.text("partition")
    if partition and partition not in cluster.partitions:
        raise pool.keys["partition"].unknown("partition", cluster.partitions, partition)
    within = set(cluster.partitions[partition].words("nodes") if partition else cluster.nodes)
    named = settings.words("nodes")
    if not named or named == ["ALL"]:
        return sorted(within)
    if not within.issuperset(named):
        named = sorted(set(cluster.conf.resolve_nodes(",".join(named))))
    for name in named:
        if name not in within:
            raise pool.keys["nodes"].unknown(f"node in {partition} named" if partition else "node", within, name)
    return named


def own_reservations(cluster: Cluster, pool: str) -> dict[str, Record]:
    """The one of its name, and those that it made beside that."""
    return {
        name: record
        for name, record in cluster.reservations.items()
        if split_name(name)[0] == pool and (split_name(name)[1] != "part" or is_floating(record))
    }


def settle(draft: Draft, pool: str, wanted: dict[str, Record], why: str) -> None:
    """Make `wanted` all of the pool's reservations."""
    own = own_reservations(draft.cluster, pool)
    for name in {**wanted, **own}:
        change = Change("reservation", name, own.get(name), wanted.get(name), item_of(pool), why)
        why = why if change.before == change.after else ""
        draft.propose(change)
