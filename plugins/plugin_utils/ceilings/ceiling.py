"""The most GPUs that the users with one set of rights can each hold at once, on an otherwise idle cluster."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..cluster.access import takes_qos
from ..cluster.associations import ASSOCIATION
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..cluster.qos import QOS
from .hardware import GPU, gpu_partitions
from .how import Line, lines_for
from .rights import Rights, Route, all_rights, open_partitions
from .search import Effort, Search, State
from .shapes import Shape, shapes_for

ANYONE = "*"
# Tries of a shape beyond the greedy answer: for one set of rights, and for the whole cluster.
_EFFORT_EACH, _EFFORT_IN_ALL = 30_000, 60_000
_UNGRANTED_QOS_TRIED = 8


@dataclass(frozen=True)
class Ceiling:
    rights: Rights
    gpus: int
    uncapped: bool  # only the hardware stops them
    at_most: int  # above `gpus` where the search was cut short
    lines: list[Line]
    limits: list[Limit]  # those that the lines use up
    unix_groups: list[str]  # the lines use partitions that are open only to these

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
    """`in_groups`: whether the users are taken to be in every Unix group that a partition asks for."""
    routes, complete = _routes(cluster, rights)
    gated = {name for name, partition in cluster.partitions.items() if "allow_groups" in partition}
    usable = (
        r for r in routes if r.partition in cluster.derive(gpu_partitions) and (in_groups or r.partition not in gated)
    )
    search = Search([s for r in sorted(usable, key=lambda r: r.partition in gated) for s in shapes_for(cluster, r)])
    effort = effort or Effort(_EFFORT_EACH)
    share = Effort(granted := min(effort.left, _EFFORT_EACH))
    best, at_most = search.best(share)
    effort.left -= granted - share.left
    everything = bool(best.gpus) and not any(best.free.values())
    partitions = [cluster.partitions[batch.shape.route.partition] for batch in best.batches]
    return Ceiling(
        rights,
        best.gpus,
        uncapped=everything and any(not shape.checks for shape in search.shapes),
        at_most=at_most if complete else sum(search.start.free.values()),
        lines=lines_for(cluster, best.batches, splittable=not search.counts_jobs),
        limits=_used_up(search.shapes, best),
        unix_groups=sorted({group for partition in partitions for group in partition.words("allow_groups")}),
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


def _routes_of_anyone(cluster: Cluster) -> list[Route]:
    names = ["normal", *cluster.qos] if cluster.has_database else [""]
    routes = []
    for name in cluster.derive(open_partitions):
        partition = cluster.partitions[name]
        routes += [Route("", qos, name) for qos in names if takes_qos(partition, qos)][:1]
    return routes


def _loosest_first(cluster: Cluster) -> list[str]:
    def cap(name: str) -> float:
        fields = ("max_tres_per_user", "max_tres_per_account", "grp_tres")
        return min(cluster.qos[name].tres(field).get(GPU, math.inf) for field in fields)

    return sorted(cluster.qos, key=cap, reverse=True)


def _used_up(shapes: Sequence[Shape], state: State) -> list[Limit]:
    def full(shape: Shape) -> Iterable[Limit]:
        for meter, limit in shape.checks.items():
            if state.used.get(meter, 0) + shape.cost(meter.unit, shape.smallest) > limit.amount + 1e-9:
                yield limit

    with_room = (shape for shape in shapes if any(state.free[group] for group in shape.groups))
    return list(dict.fromkeys(limit for shape in with_room for limit in full(shape)))
