"""The method `gpus`: floating reservations of some GPUs and cores, one for each shape of node.

Slurm makes one only where the GPUs are free by its start. A busier node first gets a staging reservation: a fixed one
of a minute, just after enough jobs end, which long jobs can't run across. It recurs, so the GPUs serve short jobs and
stay ready however late the next run comes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...cluster.gpus import gpu_tres
from ...cluster.hostlist import compress
from ...cluster.model import Cluster
from ...cluster.nodes import Node
from ...cluster.pools import free_name, known_nodes, split_name
from ...cluster.record import Record
from ...cluster.reservation_times import show_moment
from ...cluster.reservations import is_floating
from ...cluster.selection import default_memory, schedules_memory
from ...cluster.units import DAY, HOUR, MINUTE, show_time
from ...rules.model import Finding
from ..draft import Draft
from ..needs import TRACKED, require_words
from .room import can_reserve, cpus_per_core, room_at
from .target import Target, is_spoilt, own_reservations, settle

_PERIODS = (("HOURLY", HOUR), ("DAILY", DAY), ("WEEKLY", 7 * DAY))


class Share(NamedTuple):
    """What a reservation takes of each of its nodes."""

    gpus: int
    gpu_type: str | None
    cores: int
    partition: str  # Slurm picks the GPUs as for a job, so it needs one
    comment: str  # names the types, since typing GPUs voids their reservation and leaves no other trace


def plan(draft: Draft, target: Target, shorter: Sequence[Target], why: str) -> bool:
    """Returns whether the pool is then complete, and needs no reconfigure first."""
    cluster = draft.cluster
    shares = _shares(draft.projected, target, shorter)
    tres = {"gres/gpu", *(gpu_tres(share.gpu_type) for share in set(shares.values()))}
    if not tres <= draft.projected.tracked_tres:
        require_words(draft, TRACKED, tres, "Slurm reserves only tracked GPUs.", target.item)
    own = own_reservations(cluster, target.name)
    parts = _sound_parts(cluster, target, shares, own)
    missing = shares.keys() - _nodes_of(parts.values())
    down = {name for name in missing if name not in cluster.nodes or not can_reserve(cluster.nodes[name])}
    busy = {name: moment for name in sorted(missing - down) if (moment := _busy_until(cluster, target, name, shares))}
    # An outdated reservation still keeps long jobs off, so it stays until its nodes have their new one.
    silent = {node.name for node in known_nodes(cluster, down) if node.in_service}
    wanted = {
        name: record
        for name, record in own.items()
        if is_floating(record) and not is_spoilt(record) and (busy.keys() | silent).intersection(record.words("nodes"))
    }
    added = _add_nodes(cluster, target, shares, parts, missing - down - busy.keys())
    wanted |= parts
    for record in added:
        name = target.name if target.name not in wanted else free_name(target.name, "part", {**own, **wanted})
        wanted[name] = record
    wanted |= _staging(cluster, target, shares, own, busy)
    settle(draft, target.name, wanted, why)
    _report(draft, target, busy, down, must_wait=bool(silent or not (parts or added)))
    return not busy and not silent and bool(parts or added) and tres <= cluster.tracked_tres


def without_spare_cores(cluster: Cluster, target: Target) -> list[str]:
    """The nodes on which the pool would leave long jobs GPUs, and no core."""
    shares = _shares(cluster, target, ())
    return [
        node.name
        for node in target.nodes
        if (share := shares.get(node.name))
        and share.gpus < node.gpus()
        and share.cores >= node.cpus // cpus_per_core(cluster, node)
    ]


def _shares(cluster: Cluster, target: Target, shorter: Sequence[Target]) -> dict[str, Share]:
    """Slurm gives floating reservations on a node the same GPUs, so each also spans those of the shorter pools."""
    homes = {
        node: name for name, record in reversed(dict(cluster.partitions).items()) for node in record.words("nodes")
    }
    nested = [(pool, {node.name for node in pool.nodes}) for pool in (target, *shorter)]
    shares = {}
    for node in target.nodes:
        gpu_type = target.type_on(node)
        pools = [pool for pool, names in nested if node.name in names and pool.type_on(node) == gpu_type]
        gpus = min(node.gpus(gpu_type), sum(pool.gpus_on(node) for pool in pools))
        cores = node.cpus // cpus_per_core(cluster, node)
        kept = sum(
            pool.settings.number("cores_per_node") or fair_cores(cores, node, pool.gpus_on(node)) for pool in pools
        )
        # Slurm takes at least a core of each socket.
        if partition := target.settings.text("partition") or homes.get(node.name):
            shares[node.name] = Share(
                gpus, gpu_type, min(cores, max(kept, node.sockets)), partition, _comment(target, node)
            )
    return shares


def _comment(target: Target, node: Node) -> str:
    return f"short pool {target.name} of {'+'.join(sorted(name or 'untyped' for name in node.gpu_types))} GPUs"


def _is_voided(cluster: Cluster, target: Target, shares: Mapping[str, Share], record: Record) -> bool:
    """For one that an admin made, only a change of types in this run shows."""
    own = record.text("comment") if record.text("comment").startswith(f"short pool {target.name} of ") else None
    nodes = known_nodes(cluster, record.words("nodes"))
    return any((own or _comment(target, node)) != shares[node.name].comment for node in nodes)


def fair_cores(cores: int, node: Node, gpus: int) -> int:
    return max(1, cores * gpus // node.gpus())


def _nodes_of(records: Iterable[Record]) -> set[str]:
    return {name for record in records for name in record.words("nodes")}


def _amounts(share: Share, nodes: int) -> Record:
    return Record(
        tres=dict.fromkeys(("gres/gpu", gpu_tres(share.gpu_type)), share.gpus * nodes), core_count=share.cores * nodes
    )


def _holds_its_share(shares: Mapping[str, Share], record: Record) -> bool:
    nodes = record.words("nodes")
    return bool(nodes) and all(
        share is not None and _amounts(share, len(nodes)).items() <= record.items()
        for share in {shares.get(name) for name in nodes}
    )


def _sound_parts(
    cluster: Cluster, target: Target, shares: Mapping[str, Share], own: Mapping[str, Record]
) -> dict[str, Record]:
    parts: dict[str, Record] = {}
    covered: set[str] = set()
    for name, record in sorted(own.items()):
        sound = split_name(name)[1] != "swap" and target.floats_right(record)
        sound = sound and _holds_its_share(shares, record) and not _is_voided(cluster, target, shares, record)
        if sound and covered.isdisjoint(record.words("nodes")):
            parts[name] = record
            covered.update(record.words("nodes"))
    return parts


def _busy_until(cluster: Cluster, target: Target, node: str, shares: Mapping[str, Share]) -> int | None:
    share = shares[node]
    moment = room_at(cluster, node, share.gpus, share.gpu_type, share.cores, share.partition)
    return moment if moment > cluster.now + target.max_time else None


def _floating(cluster: Cluster, target: Target, share: Share, nodes: list[str]) -> Record:
    return target.reservation(cluster, nodes).with_values(
        {**_amounts(share, len(nodes)), "partition": share.partition, "comment": share.comment}
    )


def _add_nodes(
    cluster: Cluster, target: Target, shares: Mapping[str, Share], parts: dict[str, Record], ready: set[str]
) -> list[Record]:
    """The new reservations. Each takes in, and removes from `parts`, those of its shape that can be made again."""
    groups: dict[Share, list[str]] = {}
    for node in sorted(ready):
        groups.setdefault(shares[node], []).append(node)
    for name, record in list(parts.items()) if groups else ():
        nodes = record.words("nodes")
        share = shares[nodes[0]]
        if share in groups and all(
            shares[node] == share
            and can_reserve(cluster.nodes[node])
            and not _busy_until(cluster, target, node, shares)
            for node in nodes
        ):
            groups[share] += nodes
            del parts[name]
    return [_floating(cluster, target, share, nodes) for share, nodes in groups.items()]


def _staging(
    cluster: Cluster, target: Target, shares: Mapping[str, Share], own: Mapping[str, Record], busy: Mapping[str, int]
) -> dict[str, Record]:
    stages = {
        name: record
        for name, record in own.items()
        if split_name(name)[1] == "stage"
        and _holds_its_share(shares, record)
        and not _is_voided(cluster, target, shares, record)
        and all(node in busy and busy[node] <= (record.number("start") or 0) for node in record.words("nodes"))
    }
    groups: dict[tuple[Share, int], list[str]] = {}
    for node in sorted(busy.keys() - _nodes_of(stages.values())):
        groups.setdefault((shares[node], busy[node] // HOUR), []).append(node)
    repeat = [flag for flag, period in _PERIODS if target.max_time < period - MINUTE][:1]
    for (share, _), nodes in groups.items():
        start = (max(busy[node] for node in nodes) // MINUTE + 2) * MINUTE
        fixed = Record(offset=None, start=start, duration=MINUTE, flags=sorted([*repeat, "OVERLAP", "SPEC_NODES"]))
        name = free_name(target.name, "stage", {**own, **stages})
        stages[name] = _floating(cluster, target, share, nodes).with_values(fixed)
    return stages


def _memory_advice(cluster: Cluster, target: Target) -> str:
    homes = {share.partition for share in _shares(cluster, target, ()).values()}
    if not schedules_memory(cluster) or all(default_memory(cluster, cluster.partitions[name], 1, 1) for name in homes):
        return ""
    return " With no default memory, Slurm reserves GPUs only on an empty node: set DefMemPerCPU to avoid that."


def _report(draft: Draft, target: Target, busy: Mapping[str, int], down: set[str], *, must_wait: bool) -> None:
    if busy:
        first, last = (show_moment(draft.cluster, pick(busy.values())) for pick in (min, max))
        when = f"by {last}" if first == last else f"from {first}, and on all by {last}"
        draft.wait(
            target.item,
            f"Running jobs hold the pool's GPUs, cores or memory on {compress(busy)}. Enough come free {when}, "
            "and a staging reservation keeps new long jobs off them.",
            f"Run remediate again then, or up to {show_time(target.max_time)} before. Each run adds the free nodes."
            + _memory_advice(draft.projected, target),
        )
    if down:
        message = f"Slurm reserves no GPUs on {compress(down)} while out of service, so the pool has none there."
        fix = "Run remediate when the nodes are back."
        if must_wait and not busy:
            draft.wait(target.item, message, fix)
        else:
            draft.findings.append(Finding("pool-starved", "warning", target.item, message, fix))
