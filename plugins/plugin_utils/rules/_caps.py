"""What the rules about GPU caps share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..ceilings.hardware import gpu_partitions
from ..ceilings.rights import CAPS, Rights, Route, all_rights
from ..cluster.associations import association_key
from ..cluster.gpus import is_gpu
from ..cluster.limits import Limit, stored_limits
from ..cluster.model import Cluster
from ..cluster.qos import QOS
from ..prose import count, some

# Every field that can cap GPUs.
CAP_FIELDS = (*CAPS, "max_tres_per_node")
_USER_DEPTH = len(("accounts", "ACCOUNT", "users", "USER"))


def stored_gpu_limits(cluster: Cluster) -> list[Limit]:
    return [limit for limit in cluster.derive(stored_limits) if is_gpu(limit.tres)] if cluster.has_database else []


def gpu_routes(cluster: Cluster) -> Iterator[tuple[Rights, Route]]:
    """Through granted QOS only, and with limits whether or not they are enforced: each cause has its own rule."""
    if cluster.derive(stored_gpu_limits):
        partitions = cluster.derive(gpu_partitions)
        for rights in cluster.derive(all_rights):
            yield from ((rights, route) for route in rights.routes if route.partition in partitions)


def holders(rights: Rights, limit: Limit) -> list[str]:
    """Whose limit it is, for all the users with these rights."""
    kind, _, name = limit.holder.partition(" ")
    return [limit.holder] if kind == "qos" else [f"{kind} {each}" for each in rights.counterparts(name)]


def show(limit: Limit) -> str:
    """Such as `MaxTRESPU=gres/gpu=2`."""
    return f"{QOS[limit.field].keyword}={limit.tres}={limit.amount}"


def show_users(users: Iterable[str]) -> str:
    names = sorted(users)
    return some(names) if len(names) <= 3 else f"{count(len(names), 'user')} ({some(names, 3)})"


def policy_for(cluster: Cluster, settings: Iterable[tuple[str, str, Any]]) -> dict[str, Any]:
    """From (holder, field, value), where a holder is `qos NAME` or `association NAME`."""
    policy: dict[str, Any] = {}
    for holder, field, value in settings:
        kind, _, name = holder.partition(" ")
        key = association_key(name)
        levels = zip(("accounts", "users", "partitions"), filter(None, key), strict=False)
        place = policy
        for depth, step in enumerate(("qos", name) if kind == "qos" else chain.from_iterable(levels)):
            # Naming the user would otherwise give them a plain association too, with no limits.
            if depth == _USER_DEPTH and key._replace(partition="").name not in cluster.associations:
                place["partitions_only"] = True
            place = place.setdefault(step, {})
        place.setdefault(field, value)
    return policy


def one_subject(names: Iterable[str], cause: str) -> str:
    """The holder, or the cause that several share."""
    first, *others = sorted(names)
    return f"associations {cause}" if others else first
