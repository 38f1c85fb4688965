"""Two jobs that differ only in their time limit, each too large for what lies outside the pool on one node.

The long one is queued first. If it waits and the short one starts, the pool is what made the difference.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..cluster.gpus import gpu_amount, gpu_tres, type_for
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.pools import PartitionPool, floating, gpus_held, known_nodes, partition_pools, split_name
from ..cluster.record import Record
from ..cluster.reservations import cores_per_node, is_whole_nodes, reserved_gpus
from ..cluster.units import MINUTE, show_time
from ..plan.pools.room import can_reserve, cpus_per_core, holders_by_node
from ..plan.pools.target import item_of
from ..policy.model import Policy
from ..prose import count
from .model import Canary, Proof, Result, Round, Route, Seen, is_gpu_cap, route_limits, routes, settled

_SHORT, _LONG = "A short job starts in the pool", "A long job is kept out"


@dataclass(frozen=True)
class Trial:
    route: Route
    node: Node
    gpu_type: str | None
    gpus: int
    cpus: int  # more than one where the user may not have enough GPUs, and the pool's cores stand in for them

    @property
    def request(self) -> tuple[str, ...]:
        amount = gpu_amount(self.gpu_type, self.gpus)
        cpus = [f"--cpus-per-task={self.cpus}"] * (self.cpus > 1)
        return ("--nodes=1", f"--nodelist={self.node.name}", f"--gres=gpu:{amount}", *cpus)

    def fits(self, node: Node) -> bool:
        free_gpus = node.gpus(self.gpu_type) - node.used_gpus(self.gpu_type)
        return can_reserve(node) and self.gpus <= free_gpus and self.cpus <= node.cpus - node.used_cpus

    def __str__(self) -> str:
        size = count(self.gpus, "GPU") + (f" and {self.cpus} CPUs" if self.cpus > 1 else "")
        return f"{size} on {self.node.name}"


def pool_rounds(live: Cluster, wanted: Cluster, policy: Policy, user: str) -> Iterator[Round]:
    """The policy's pools; with no policy, those that the cluster has."""
    declared = {name: pool.settings for name, pool in policy.sections.get("short_pools", {}).items() if pool.settings}
    found = [*(split_name(name)[0] for name in floating(live)), *live.derive(partition_pools)]
    for name in declared if policy.sections else dict.fromkeys(found):
        records = _records(live, name) or _records(wanted, name)
        max_time = declared[name].number("max_time") if name in declared else None
        if records:
            yield _reserved(live, user, name, records, max_time or records[0].number("offset") or MINUTE)
        elif pool := live.derive(partition_pools).get(name):
            yield _partitioned(live, user, pool)
        else:
            yield _untried(name, "disproven", "The cluster doesn't have this pool.")


def _records(cluster: Cluster, pool: str) -> list[Record]:
    return [record for name, record in floating(cluster).items() if split_name(name)[0] == pool]


def _untried(pool: str, result: Result, message: str) -> Round:
    return settled(*(Proof(item_of(pool), claim, result, message) for claim in (_SHORT, _LONG)))


def _reserved(cluster: Cluster, user: str, pool: str, records: Sequence[Record], max_time: int) -> Round:
    ways = {name: _best_route(cluster, user, name, max_time + MINUTE) for name in cluster.partitions}
    homes = {node: way for name, way in ways.items() if way for node in cluster.partitions[name].words("nodes")}
    trials = [
        trial
        for record in records
        for node in known_nodes(cluster, homes.keys() & set(record.words("nodes")))
        if node.gpus() and (trial := _trial(cluster, homes[node.name], record, node, max_time)).fits(node)
    ]
    if not trials:
        why = "Its GPUs are in use or out of service: try later."
        if not any(node in homes for record in records for node in record.words("nodes")):
            why = f"{user} can't submit a job of over {show_time(max_time)} to its nodes."
        return _untried(pool, "inconclusive", why)
    trial = min(trials, key=lambda trial: (trial.cpus, trial.gpus, trial.node.name))

    def long_cpus(view: Cluster) -> int:
        return _long_held(view, trial.node, max_time, "cpu")

    def judge(seen: Sequence[Seen], read_again: Callable[[], Cluster]) -> list[Proof]:
        long, short = seen
        kept_out = long.queued and not long.limited and short.ran
        results: list[Result] = ["proven" if short.ran else "inconclusive", "proven" if kept_out else "inconclusive"]
        if long.ran or not short.ran:
            later = read_again()
            if short.queued and not short.limited and trial.fits(later.nodes[trial.node.name]):
                results[0] = "disproven"
            # If another long job ended meanwhile, this one may have had its place.
            if long.ran and long_cpus(later) >= long_cpus(cluster):
                results[1] = "disproven"
        return [
            Proof(item_of(pool), _SHORT, results[0], f"A job of {show_time(max_time)} with {trial} {short}.", 1),
            Proof(item_of(pool), _LONG, results[1], f"The same job of {show_time(max_time + MINUTE)} {long}.", 0),
        ]

    return Round(
        [Canary(trial.route, max_time + MINUTE, trial.request, "."), Canary(trial.route, max_time, trial.request)],
        judge,
    )


def _best_route(cluster: Cluster, user: str, partition: str, seconds: int) -> Route | None:
    """Of those that allow so long a job, the one that allows most GPUs."""
    if (cluster.partitions[partition].number("max_time") or math.inf) < seconds:
        return None
    usable = [
        route
        for route in routes(cluster, user, partition)
        if all(limit.amount >= seconds for limit in route_limits(cluster, route) if limit.field == "max_wall")
    ]
    return max(usable, key=lambda route: _gpu_cap(cluster, route), default=None)


def _gpu_cap(cluster: Cluster, route: Route) -> float:
    return min((limit.amount for limit in route_limits(cluster, route) if is_gpu_cap(limit)), default=math.inf)


def _long_held(cluster: Cluster, node: Node, max_time: int, tres: str) -> int:
    jobs = cluster.derive(holders_by_node).get(node.name, ())
    return sum(job.tres.get(tres, 0) // nodes for job, nodes in jobs if (job.time_limit or math.inf) > max_time)


def _trial(cluster: Cluster, route: Route, record: Record, node: Node, max_time: int) -> Trial:
    if is_whole_nodes(record):
        return Trial(route, node, None, 1, 1)
    gpu_type = type_for(gpu_tres(reserved_gpus(record)[1]), [node])
    outside = node.gpus(gpu_type) - gpus_held(record, node) - _long_held(cluster, node, max_time, gpu_tres(gpu_type))
    if gpus_held(record, node) and outside < _gpu_cap(cluster, route):
        return Trial(route, node, gpu_type, max(0, outside) + 1, 1)
    kept = cores_per_node(record) * cpus_per_core(cluster, node)
    return Trial(route, node, gpu_type, 1, max(0, node.cpus - kept - _long_held(cluster, node, max_time, "cpu")) + 1)


def _partitioned(cluster: Cluster, user: str, pool: PartitionPool) -> Round:
    max_time = cluster.partitions[pool.name].number("max_time") or MINUTE
    long_route = next(
        filter(None, (_best_route(cluster, user, p, max_time + MINUTE) for p in pool.long_partitions)), None
    )
    short_route = _best_route(cluster, user, pool.name, max_time)
    if not long_route or not short_route:
        return _untried(pool.name, "inconclusive", f"{user} can't submit to both of its partitions.")
    nodes = known_nodes(cluster, cluster.partitions[pool.name].words("nodes"))
    gpu_type = type_for(pool.tres, nodes)
    held = sum(
        job.tres.get(pool.tres, 0) for job in cluster.jobs if job.running and job.partitions[0] in pool.long_partitions
    )
    gpus = max(0, pool.cap - held) + 1

    def judge(seen: Sequence[Seen], _: object) -> list[Proof]:
        long, short = seen
        capped = "QOSGrpGRES" in long.said
        return [
            Proof(
                item_of(pool.name),
                _SHORT,
                "proven" if short.ran else "inconclusive",
                f"A job in {pool.name} {short}.",
                1,
            ),
            Proof(
                item_of(pool.name),
                _LONG,
                "disproven" if long.ran else "proven" if capped else "inconclusive",
                f"A job of {count(gpus, 'GPU')} in {long_route.partition}, one more than is left there, {long}.",
                0,
            ),
        ]

    long_job = Canary(long_route, max_time + MINUTE, (f"--gpus={gpu_amount(gpu_type, gpus)}",))
    return Round([long_job, Canary(short_route, max_time, (f"--gpus={gpu_amount(gpu_type, 1)}",))], judge)
