"""The most GPUs that the users with one set of rights can each hold at once, on an otherwise idle cluster."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..cluster.access import takes_qos, unix_groups
from ..cluster.associations import ASSOCIATION
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..cluster.qos import QOS
from .forms import SLACK
from .hardware import GPU, gpu_partitions
from .how import Line, lines_for
from .mixed import in_whole_nodes, may_gain_by_spanning, rough_bound
from .rights import TOTAL_CAPS, Rights, Route, all_rights, open_partitions, tightest
from .search import Effort, Search, State
from .shapes import Shape, counted_tres, shapes_for

ANYONE = "*"
# Tries of a shape beyond the greedy answer: for one set of rights, and for the whole cluster.
_EFFORT_EACH, _EFFORT_IN_ALL = 10_000, 20_000
_UNGRANTED_QOS_TRIED = 8


@dataclass(frozen=True)
class Ceiling:
    rights: Rights
    gpus: int
    uncapped: bool  # only the hardware stops them
    at_most: int  # above `gpus` where the search was cut short, or is approximate
    lines: list[Line]
    limits: list[Limit]  # those that the lines use up
    unix_groups: list[str]  # the lines use partitions that are open only to these, whose members aren't known

    def how(self, user: str) -> str:
        accounts = (self.rights.counterpart(line.association, user).partition("/")[0] for line in self.lines)
        return "\n".join(line.text(account) for line, account in zip(self.lines, accounts, strict=True))

    def limited_by(self, user: str) -> list[str]:
        return [self._named(limit, user) for limit in self.limits]

    def _named(self, limit: Limit, user: str) -> str:
        kind, _, name = limit.holder.partition(" ")
        if kind != "qos":
            account, own, _ = self.rights.counterpart(name, user).partition("/")
            kind, name = "own association in" if own else "account", account
        keyword = (QOS if kind == "qos" else ASSOCIATION)[limit.field].keyword
        return f"{kind} {name} {keyword}={limit.tres + '=' if limit.tres else ''}{limit.amount}"


def all_ceilings(cluster: Cluster) -> list[Ceiling]:
    if not cluster.derive(gpu_partitions):
        return []
    effort = Effort(_EFFORT_IN_ALL)
    found = [ceiling_of(cluster, rights, effort) for rights in cluster.derive(all_rights)]
    if not cluster.has_database or "associations" not in cluster.enforced:
        found.append(ceiling_of(cluster, Rights(cluster, {}, {ANYONE: [""]}), effort))
    return found


def ceiling_of(cluster: Cluster, rights: Rights, effort: Effort | None = None, *, in_groups: bool = True) -> Ceiling:
    """`in_groups`: whether the users are taken to be in the Unix groups whose members aren't known."""
    routes, complete = _routes(cluster, rights)
    known = cluster.derive(unix_groups).keys() if rights.grants else set[str]()
    gated = {
        name: unknown for name, p in cluster.partitions.items() if (unknown := set(p.words("allow_groups")) - known)
    }
    usable = [route for route in routes if route.partition in cluster.derive(gpu_partitions)]
    usable = [route for route in usable if route.partition not in gated] + [
        route for route in usable if route.partition in gated and in_groups
    ]
    search = Search([shape for route in _needed(cluster, usable) for shape in shapes_for(cluster, route)])
    effort = effort or Effort(_EFFORT_EACH)
    share = Effort(granted := min(effort.left, _EFFORT_EACH))
    best, at_most = search.best(share)
    effort.left -= granted - share.left
    best = in_whole_nodes(search, best)
    if not complete:
        at_most = sum(search.start.free.values())
    elif any(may_gain_by_spanning(cluster, route, counts_jobs=search.counts_jobs) for route in usable):
        at_most = rough_bound(cluster, usable)
    everything = bool(best.gpus) and not any(best.free.values())
    return Ceiling(
        rights,
        best.gpus,
        uncapped=everything and any(not shape.checks for shape in search.shapes),
        at_most=at_most,
        lines=lines_for(cluster, best.batches, splittable=not search.counts_jobs),
        limits=_used_up(search.shapes, best),
        unix_groups=sorted({group for batch in best.batches for group in gated.get(batch.shape.route.partition, ())}),
    )


def _routes(cluster: Cluster, rights: Rights) -> tuple[list[Route], bool]:
    """And whether they are all there are."""
    if not rights.grants:
        return _routes_of_anyone(cluster), True
    if "qos" in cluster.enforced:
        return rights.routes, True
    routes, loosest = list(rights.routes), cluster.derive(_loosest_first)
    for association, grant in rights.grants.items():
        routes += rights.routes_with(association, (q for q in loosest[:_UNGRANTED_QOS_TRIED] if q not in grant.qos))
    return routes, len(loosest) <= _UNGRANTED_QOS_TRIED


def _needed(cluster: Cluster, routes: list[Route]) -> list[Route]:
    """Of routes that differ only in their partition, one will do if it has room for all that the caps allow."""
    alike: dict[tuple[str, str, str], list[Route]] = {}
    for route in routes:
        key = (route.association, route.qos, cluster.partitions[route.partition].text("qos"))
        alike.setdefault(key, []).append(route)
    caps = [tightest(first.limits, TOTAL_CAPS) for first, *_ in alike.values()]
    hardware, biting = cluster.derive(gpu_partitions), GPU in cluster.derive(counted_tres)
    if not biting or not all(caps) or any(hardware[route.partition].has_shards for route in routes):
        return routes
    most = sum(cap.amount for cap in caps if cap)
    roomy = {name for name in cluster.derive(_unfussy_partitions) if hardware[name].total >= most}
    needed = []
    for group in alike.values():
        simple = all(limit.tres in ("", GPU) and limit.field != "max_tres_per_node" for limit in group[0].limits)
        needed += [route for route in group if simple and route.partition in roomy][:1] or group
    return needed


def _unfussy_partitions(cluster: Cluster) -> list[str]:
    return [
        name
        for name, hardware in cluster.derive(gpu_partitions).items()
        if not hardware.exclusive and (cluster.partitions[name].number("min_nodes") or 0) <= 1
        if cluster.partitions[name].keys().isdisjoint(("max_nodes", "allow_groups"))
    ]


def _routes_of_anyone(cluster: Cluster) -> list[Route]:
    names = ["normal", *cluster.qos] if cluster.has_database else [""]
    routes = []
    for name in cluster.derive(open_partitions):
        partition = cluster.partitions[name]
        routes += [Route("", qos, name) for qos in names if takes_qos(partition, qos)][:1]
    return routes


def _loosest_first(cluster: Cluster) -> list[str]:
    def cap(name: str) -> float:
        return min(cluster.qos[name].tres(field).get(GPU, math.inf) for field in TOTAL_CAPS)

    return sorted(cluster.qos, key=cap, reverse=True)


def _used_up(shapes: Sequence[Shape], state: State) -> list[Limit]:
    def full(shape: Shape) -> Iterable[Limit]:
        for meter, limit in shape.checks.items():
            if state.used.get(meter, 0) + shape.form.cost(meter.unit, shape.form.smallest) > limit.amount + SLACK:
                yield limit

    with_room = (shape for shape in shapes if any(state.free[group] for group in shape.form.groups))
    return list(dict.fromkeys(limit for shape in with_room for limit in full(shape)))
