"""A request for one GPU more than a cap must be refused or held."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from ..cluster.gpus import gpu_amount, type_for
from ..cluster.limits import Limit, limits_on
from ..cluster.model import Cluster
from ..cluster.pools import known_nodes, owned_by_pools
from ..cluster.units import MINUTE
from ..policy.model import Policy
from ..prose import count
from .model import Canary, Proof, Round, Route, Seen, is_gpu_cap, route_limits, routes

_MOST_CANARIES = 4
_CLAIM = "A request over the cap is stopped"


def cap_rounds(live: Cluster, wanted: Cluster, policy: Policy, user: str, notes: list[str]) -> Iterator[Round]:
    """`wanted` is the cluster as the policy would have it. One job a round, so that none holds another back."""
    tried: dict[Limit, Canary] = {}
    for partition in live.partitions if live.has_database else ():
        for route in routes(live, user, partition):
            for limit in _tightest(wanted, policy, route):
                if limit not in tried and (canary := _canary(live, route, limit)):
                    tried[limit] = canary
    if len(tried) > _MOST_CANARIES:
        notes.append(f"{len(tried)} GPU caps apply to {user}; the {_MOST_CANARIES} lowest were tried.")
    if not tried:
        notes.append(f"No GPU cap that a job could exceed applies to {user}.")
    for limit in sorted(tried, key=lambda limit: limit.amount)[:_MOST_CANARIES]:
        yield _round(limit, tried[limit])


def _tightest(cluster: Cluster, policy: Policy, route: Route) -> list[Limit]:
    """For each TRES. A cap that the policy declares counts even where another overrides it."""
    limits = route_limits(cluster, route)
    declared = [entry for name, entry in policy.sections.get("qos", {}).items() if fnmatchcase(route.qos, name)]
    limits += [cap for cap in limits_on(cluster, None, route.qos, "") if any(cap.field in e.wants for e in declared)]
    if "accounts" in policy.sections:
        limits += limits_on(cluster, route.association, "", "")
    caps = [cap for cap in limits if is_gpu_cap(cap) and cap.holder not in cluster.derive(owned_by_pools)]
    return list({cap.tres: cap for cap in sorted(caps, key=lambda cap: -cap.amount)}.values())


def _canary(cluster: Cluster, route: Route, limit: Limit) -> Canary | None:
    nodes = known_nodes(cluster, cluster.partitions[route.partition].words("nodes"))
    gpu_type = type_for(limit.tres, nodes) or limit.tres.partition(":")[2] or None
    counts, gpus = [node.gpus(gpu_type) for node in nodes], limit.amount + 1
    amount = gpu_amount(gpu_type, gpus)
    if gpus <= max(counts, default=0):
        return Canary(route, MINUTE, ("--nodes=1", f"--gres=gpu:{amount}"))
    if gpus <= sum(counts) and limit.field != "max_tres_per_node":
        return Canary(route, MINUTE, (f"--gpus={amount}",))
    return None


def _round(limit: Limit, canary: Canary) -> Round:
    def judge(seen: Sequence[Seen], _: object) -> list[Proof]:
        job = seen[0]
        message = f"With {limit.field} {limit.tres}={limit.amount}, a job of {count(limit.amount + 1, 'GPU')} {job}."
        # A limit on jobs or CPUs would have held it too.
        by_gpus = job.limited and "GRES" in job.said.upper()
        return [
            Proof(limit.holder, _CLAIM, "disproven" if job.ran else "proven" if by_gpus else "inconclusive", message, 0)
        ]

    return Round([canary], judge)
