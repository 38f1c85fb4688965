"""A reservation of GPUs: whether this Slurm survives it, and whether running jobs leave room for it."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.hostlist import compress
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...cluster.reservation_times import next_window
from ...cluster.reservations import reserved_gpus
from ..model import Risk
from ..pools.room import can_reserve, room_at
from ..reservations.commands import needs_replacing
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk]:
    cluster = transition.before
    for change in transition.of_kind("reservation"):
        old, new = change.before, change.after
        if new is None or "tres" not in new or (old and not needs_replacing(cluster, old, new)):
            continue
        if not transition.undoing and not cluster.can("gpu_reservations_survive_new_nodes"):
            message = "Before 26.05, adding nodes while a GPU reservation exists crashes slurmctld."
            yield Risk("fragile_reservation", [change.subject], message)
        # Older releases accept it on full nodes.
        if transition.undoing and cluster.can("gpu_reservations_need_room") and (full := without_room(cluster, new)):
            message = f"The GPUs for reservation {change.name} aren't free on {compress(full)}."
            yield Risk(None, [change.subject], message, nodes=full)


def without_room(cluster: Cluster, record: Record) -> list[str]:
    nodes = record.words("nodes") if "SPEC_NODES" in record.words("flags") else []
    (gpus, gpu_type), cores = reserved_gpus(record), record.number("core_count") or 0
    start = max(cluster.now, next_window(cluster, record)[0])
    return [
        name
        for name in nodes
        if name not in cluster.nodes
        or not can_reserve(cluster.nodes[name])
        or room_at(cluster, name, gpus // len(nodes), gpu_type, cores // len(nodes), record.text("partition")) > start
    ]
