"""A user is capped on one route to some GPUs, and has another to the same ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..ceilings.ceiling import Ceiling, all_ceilings
from ..ceilings.hardware import GPU, SHARD, gpu_partitions
from ..ceilings.report import submit_plugins
from ..ceilings.rights import Rights, Route, all_rights, tightest
from ..ceilings.search import Effort, Search
from ..ceilings.shapes import Shape, counted_tres, shapes_for
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import some
from ._caps import holders, policy_for, show, show_users, stored_gpu_limits
from .model import Finding, Rule


class _Capped(NamedTuple):
    route: Route
    cap: Limit


@dataclass
class _Escape:
    capped: _Capped  # the first that was found stands as the example
    option: str
    users: set[str] = field(default_factory=set)
    to_cap: dict[str, Limit] = field(default_factory=dict)  # by holder


def check(cluster: Cluster) -> Iterator[Finding]:
    # While caps do nothing at all, other rules say so.
    if not cluster.has_database or "qos" not in cluster.enforced or GPU not in cluster.derive(counted_tres):
        return
    if not cluster.derive(gpu_partitions) or not cluster.derive(stored_gpu_limits):
        return
    escapes: dict[str, _Escape] = {}
    for rights in cluster.derive(all_rights):
        _collect(cluster, rights, escapes)
    yield from (_finding(cluster, subject, escape) for subject, escape in escapes.items())
    yield from _sums(cluster, {user for escape in escapes.values() for user in escape.users})


def _own_cap(route: Route) -> Limit | None:
    """A cap on this user alone."""
    own = (
        lim
        for lim in route.limits
        if lim.field == "max_tres_per_user" or lim.holder == f"association {route.association}"
    )
    return tightest(own, ("max_tres_per_user", "grp_tres"))


def _collect(cluster: Cluster, rights: Rights, escapes: dict[str, _Escape]) -> None:
    hardware = cluster.derive(gpu_partitions)
    routes = [route for route in rights.routes if route.partition in hardware]
    capped = [_Capped(r, cap) for r in routes if (cap := _own_cap(r)) and 0 < cap.amount < hardware[r.partition].total]
    for route in routes if capped else ():
        if _is_meant(cluster, route) or (_own_cap(route) and not hardware[route.partition].has_shards):
            continue
        for shape in shapes_for(cluster, route):
            beside = [each for each in capped if _gets_past(shape, each)]
            if beside:
                nearest = min(beside, key=lambda c: sum(a != b for a, b in zip(c.route[:3], route[:3], strict=True)))
                subject, option, to_cap = _blame(rights, shape, nearest)
                escape = escapes.setdefault(subject, _Escape(nearest, option))
                escape.users.update(rights.members)
                escape.to_cap.update((limit.holder, limit) for limit in to_cap)


def _is_meant(cluster: Cluster, route: Route) -> bool:
    """Preemptible routes and those for a Unix group are open on purpose. A cancelled cap has its own rule."""
    partition, kind = cluster.partitions[route.partition], (cluster.setting("PreemptType") or "").lower()
    if "allow_groups" in partition or any(
        loser.tres == GPU and loser.field == "grp_tres" for loser, _ in route.cancelled
    ):
        return True
    if "qos" in kind:
        return route.qos in cluster.derive(_preempted_qos)
    tiers = (other.number("priority_tier") or 0 for other in cluster.partitions.values())
    preemptible = "partition_prio" in kind and partition.words("preempt_mode") != ["off"]
    return preemptible and (partition.number("priority_tier") or 0) < max(tiers)


def _preempted_qos(cluster: Cluster) -> set[str]:
    return {name for record in cluster.qos.values() for name in record.words("preempt")}


def _gets_past(shape: Shape, capped: _Capped) -> bool:
    """A route that brings a limit of its own, such as a group's QOS, was thought about."""
    if capped.cap in shape.checks.values() or not all(limit in capped.route.limits for limit in shape.checks.values()):
        return False
    shared = sum(group.gpus for group in shape.form.groups if capped.route.partition in group.partitions)
    return shared > capped.cap.amount and Search([shape]).best(Effort(0))[0].gpus > capped.cap.amount


def _blame(rights: Rights, shape: Shape, capped: _Capped) -> tuple[str, str, list[Limit]]:
    """The subject, the sbatch option that escapes, and the caps that would close the route."""
    route, cap = shape.route, capped.cap
    if shape.form.gres == SHARD:
        shards = shape.form.groups[0].shards_per_gpu
        to_cap = [Limit(name, cap.field, SHARD, cap.amount * shards) for name in holders(rights, cap)]
        return "gres shard", f"--gres=shard:{shards}", to_cap
    if cap.holder.startswith("association"):
        names = rights.counterparts(route.association)
        to_cap = [cap._replace(holder=f"association {name}") for name in names]
        return "associations uncapped", f"--account={route.account} --partition={route.partition}", to_cap
    to_cap = [cap._replace(holder=f"qos {route.qos}")]
    if route.qos == capped.route.qos:
        return f"partition {route.partition}", f"--partition={route.partition}", to_cap
    return f"qos {route.qos}", f"--qos={route.qos}", to_cap


def _finding(cluster: Cluster, subject: str, escape: _Escape) -> Finding:
    cap = escape.capped.cap
    return RULE.finding(
        subject,
        f"{show_users(escape.users)} can get past {cap.holder} {show(cap)} with `sbatch {escape.option}`, which "
        "reaches the same GPUs without it.",
        "" if len(escape.to_cap) <= 3 else f"Cap these too, or take the route away: {some(escape.to_cap)}.",
        policy=policy_for(
            cluster, ((holder, lim.field, {lim.tres: lim.amount}) for holder, lim in escape.to_cap.items())
        ),
        caution="It caps everyone on that route, and the two caps add up. Taking the route away may suit you better.",
        severity="note" if submit_plugins(cluster) else None,
    )


def _sums(cluster: Cluster, escaped: set[str]) -> Iterator[Finding]:
    """One note for all whose caps add up."""
    summed: list[tuple[Ceiling, int]] = []
    for ceiling in cluster.derive(all_ceilings):
        caps = [cap.amount for route in ceiling.rights.routes if (cap := _own_cap(route))]
        own = [limit for limit in ceiling.limits if limit.tres == GPU]
        if len(own) > 1 and caps and ceiling.gpus > max(caps) and ceiling.rights.user not in escaped:
            summed.append((ceiling, max(caps)))
    if summed:
        worst, highest = max(summed, key=lambda item: item[0].gpus)
        user = worst.rights.user
        yield RULE.finding(
            f"cluster {cluster.name}",
            f"Caps add up for {show_users(user for ceiling, _ in summed for user in ceiling.rights.members)}. "
            f"With no cap of their own above {highest}, {user} can hold {worst.gpus} GPUs: "
            f"{some(worst.limited_by(user), 4)}.",
            "If that isn't meant, cap all the routes at once: one partition QOS for every GPU partition, or GrpTRES "
            "on a user's only association. `gpu_ceiling` in the policy holds the sum to a number.",
            severity="note",
        )


RULE = Rule(
    id="cap-escape",
    area="Caps",
    severity="warning",
    summary="A capped user can reach the same GPUs uncapped: by another QOS, account or partition, or as shards. "
    "Preemptible routes don't count. Caps that add up are a note.",
    wrong="`normal` has `MaxTRESPerUser=gres/gpu=2`, and its users also hold the QOS `free`, which has no cap.",
    right="Cap every QOS that they hold, or cap the partition's own QOS. Track and cap `gres/shard` too.",
    check=check,
)
