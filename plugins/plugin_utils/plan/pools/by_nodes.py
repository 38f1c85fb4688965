"""The method `nodes`: one floating reservation of whole nodes."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...cluster.hostlist import compress
from ...cluster.nodes import Node
from ...cluster.pools import is_lasting, rivals
from ...cluster.reservation_times import show_moment
from ...cluster.reservations import is_floating, is_whole_nodes
from ..draft import Draft
from .room import empty_at
from .target import Target, own_reservations, settle


def choose(draft: Draft, target: Target, taken: Collection[str]) -> list[str] | None:
    """Nodes of just the pool's size, if there are such: those that it has, or else those that empty first.

    Nodes that others have reserved come last. It leaves one only for a lasting reservation, and only for a better one.
    """
    cluster = draft.cluster
    own = own_reservations(cluster, target.name).values()
    held = {name for record in own if is_floating(record) and is_whole_nodes(record) for name in record.words("nodes")}
    candidates = [n for n in reversed(target.nodes) if n.gpus(target.gpu_type) == n.gpus() and n.name not in taken]
    count = target.settings.number("node_count")
    total, weights = (count, [1] * len(candidates)) if count else (target.size, [n.gpus() for n in candidates])
    pairs = list(zip(candidates, weights, strict=True))
    kept = [(node, weight) for node, weight in pairs if node.name in held and node.in_service]
    standing = [node.name for node, _ in kept] if sum(weight for _, weight in kept) == total else None
    others = rivals(draft.projected, target.name).values()
    reserved = {name for record in others for name in record.words("nodes")}
    lost = {name for record in others if is_lasting(cluster, record) for name in record.words("nodes")}
    if standing and lost.isdisjoint(standing):
        return standing

    def rank(node: Node) -> tuple[int, ...]:
        name = node.name
        return not node.in_service, name in lost, name not in held, name in reserved, empty_at(cluster, name)

    def loss(names: Collection[str]) -> int:
        unusable = lost.intersection(names)
        return sum(weight for node, weight in pairs if node.name in unusable)

    chosen = _first_that_sum_to(total, sorted(pairs, key=lambda pair: rank(pair[0])))
    return standing if standing and chosen and loss(chosen) >= loss(standing) else chosen


def _first_that_sum_to(total: int, pairs: Sequence[tuple[Node, int]]) -> list[str] | None:
    # Bit n of sums[i] says whether some of the first i nodes weigh n. The fewest leading nodes that will do are used.
    sums = [1]
    for _, weight in pairs:
        if sums[-1] >> total & 1:
            break
        sums.append(sums[-1] | sums[-1] << weight)
    if not sums[-1] >> total & 1:
        return None
    chosen = []
    for index in reversed(range(len(sums) - 1)):
        if not sums[index] >> total & 1:
            chosen.append(pairs[index][0].name)
            total -= pairs[index][1]
    return chosen


def plan(draft: Draft, target: Target, nodes: list[str], why: str) -> bool:
    """Slurm accepts this over running jobs, so it is always in place at once."""
    cluster = draft.cluster
    found, wanted = cluster.reservations.get(target.name), target.reservation(cluster, nodes)
    if found and target.floats_right(found) and is_whole_nodes(found):
        same = found["nodes"] == wanted["nodes"]
        moved = found.with_values({"nodes": wanted["nodes"], "node_count": len(nodes)})
        wanted = found if same else moved if found["flags"] == wanted["flags"] else wanted
    settle(draft, target.name, {target.name: wanted}, why)
    busy = {name: end for name in nodes if (end := empty_at(cluster, name)) > cluster.now + target.max_time + 60}
    if busy:
        draft.wait(
            target.item,
            f"Long jobs that started earlier run on {compress(busy)} until {show_moment(cluster, max(busy.values()))} "
            "at the latest. Their GPUs join the pool as they end.",
            "Wait: it needs no further run.",
        )
    return True
