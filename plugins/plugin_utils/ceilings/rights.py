"""The routes by which users can run jobs, worked out once for each distinct set of rights."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..cluster.access import (
    allowed_qos,
    default_qos,
    for_partitions_only,
    lineage,
    takes_account,
    takes_qos,
    takes_user,
    unix_groups,
)
from ..cluster.associations import ASSOCIATION, association_key
from ..cluster.limits import Limit, contest, own_limits
from ..cluster.model import Cluster
from ..cluster.selection import is_linear
from ..cluster.snapshot import UnavailableError
from .hardware import GPU, gpu_partitions

# Limits on what is held at one time: by all of a user's jobs, and by one.
TOTAL_CAPS = ("max_tres_per_user", "max_tres_per_account", "grp_tres")
CAPS = (*TOTAL_CAPS, "max_tres_per_job")
_JOB_COUNTS = ("max_jobs", "max_submit_jobs", "grp_jobs", "grp_submit_jobs")


class Route(NamedTuple):
    """A way to submit a job."""

    association: str
    qos: str
    partition: str
    limits: tuple[Limit, ...] = ()
    cancelled: tuple[tuple[Limit, Limit], ...] = ()  # each with the limit that wins over it

    @property
    def account(self) -> str:
        return self.association.partition("/")[0]


class Grant(NamedTuple):
    """What one association permits."""

    qos: tuple[str, ...]  # the default first, if it is granted
    default_qos: str
    partitions: tuple[str, ...]


class _Level(NamedTuple):
    """An association that has limits."""

    name: str
    limits: Hashable  # without the amounts of those that count jobs
    job_counts: tuple[int, ...]


@dataclass
class Rights:
    """Users who differ only in their associations' names, or in job counts that their GPU jobs can't reach.

    The first stands for them all.
    """

    cluster: Cluster
    grants: dict[str, Grant]  # by the first user's associations
    members: dict[str, list[str]] = field(default_factory=dict)  # each user's associations, in corresponding order

    @property
    def user(self) -> str:
        return next(iter(self.members))

    def counterpart(self, association: str, user: str) -> str:
        """What one of the first user's associations, or an account above it that has limits, is called for another."""
        return self.members[user][self.members[self.user].index(association)]

    def counterparts(self, association: str) -> list[str]:
        return list(dict.fromkeys(self.counterpart(association, user) for user in self.members))

    @cached_property
    def routes(self) -> list[Route]:
        return [route for name, grant in self.grants.items() for route in self.routes_with(name, grant.qos)]

    def routes_with(self, association: str, names: Iterable[str]) -> Iterator[Route]:
        cluster = self.cluster
        for qos in names:
            if "RequiresReservation" in cluster.qos[qos].words("flags") or for_partitions_only(cluster, qos):
                continue
            by_partition_qos: dict[str, Route] = {}
            for name in self.grants[association].partitions:
                partition = cluster.partitions[name]
                if takes_qos(partition, qos):
                    alike = by_partition_qos.get(partition.text("qos")) or _route(cluster, association, qos, name)
                    by_partition_qos[partition.text("qos")] = alike
                    yield Route(association, qos, name, alike.limits, alike.cancelled)


def _route(cluster: Cluster, association: str, qos: str, partition: str) -> Route:
    found = list(contest(cluster, association, qos, partition))
    limits = tuple(limit for limit, winner in found if not winner)
    return Route(association, qos, partition, limits, tuple((limit, winner) for limit, winner in found if winner))


def tightest(limits: Iterable[Limit], fields: Iterable[str] = CAPS) -> Limit | None:
    """The lowest cap on GPUs of any type."""
    caps = (limit for limit in limits if limit.tres == GPU and limit.field in fields)
    return min(caps, key=lambda limit: limit.amount, default=None)


def open_partitions(cluster: Cluster) -> list[str]:
    """Those in which an ordinary job can start, the default one first."""
    names = [
        name
        for name, partition in cluster.partitions.items()
        if partition["state"] == "UP" and partition.words("nodes") and not partition["root_only"]
        if not partition["req_resv"]
    ]
    return sorted(names, key=lambda name: not cluster.partitions[name]["default"])


def all_rights(cluster: Cluster) -> list[Rights]:
    """Of every user with an association, but for root, who can change any limit."""
    if not cluster.has_database:
        return []
    by_user: dict[str, list[str]] = {}
    for name in cluster.associations:
        if (user := association_key(name).user) not in ("", "root"):
            by_user.setdefault(user, []).append(name)
    survey = _Survey(cluster)
    found: dict[Hashable, Rights] = {}
    most_jobs: dict[Hashable, float] = {}
    for user, own in sorted(by_user.items()):
        grants = {name: survey.grant(name, own) for name in own}
        chains = [survey.limited_levels(name) for name in own]
        names = list(dict.fromkeys([*own, *(level.name for chain in chains for level in chain)]))
        accounts = [association_key(name).account for name in own]
        shape = (
            tuple(grants.values()),
            tuple(map(accounts.index, accounts)),
            tuple(tuple((names.index(level.name), level.limits) for level in chain) for chain in chains),
        )
        counts = [count for chain in chains for level in chain for count in level.job_counts]
        if counts and shape not in most_jobs:
            most_jobs[shape] = _most_gpu_jobs(Rights(cluster, grants, {user: names}))
        reachable = tuple(count if count <= most_jobs[shape] else None for count in counts)
        found.setdefault((shape, reachable), Rights(cluster, grants)).members[user] = names
    return list(found.values())


def _most_gpu_jobs(rights: Rights) -> float:
    """A number that their running GPU jobs can't exceed, since each takes a whole GPU under some cap."""
    cluster = rights.cluster
    with suppress(UnavailableError):
        if {"limits", "qos"} <= cluster.enforced and GPU in cluster.tracked_tres and not cluster.derive(is_linear):
            hardware = cluster.derive(gpu_partitions)
            routes = [route for route in rights.routes if route.partition in hardware]
            if not any(hardware[route.partition].has_shards for route in routes):
                caps = (tightest(route.limits, TOTAL_CAPS) for route in routes)
                return sum(cap.amount if cap else math.inf for cap in caps)
    return math.inf


class _Survey:
    """Remembers what the users of an account have in common."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._qos: dict[Hashable, tuple[tuple[str, ...], str]] = {}
        self._partitions: dict[str, tuple[str, ...]] = {}
        self._levels: dict[str, list[_Level]] = {}

    def grant(self, association: str, siblings: Collection[str]) -> Grant:
        key = association_key(association)
        partitions = self._open_to(key.account)
        if self.cluster.derive(unix_groups):
            partitions = tuple(n for n in partitions if takes_user(self.cluster, self.cluster.partitions[n], key.user))
        if key.partition:
            partitions = tuple(name for name in partitions if name.lower() == key.partition.lower())
        elif len(siblings) > 1:
            partitions = tuple(name for name in partitions if f"{association}/{name.lower()}" not in siblings)
        return Grant(*self._qos_of(association, key.account), partitions)

    def limited_levels(self, association: str) -> list[_Level]:
        account = association_key(association).account
        if account not in self._levels:
            above = lineage(self.cluster, association)[1:]
            self._levels[account] = [level for name in above for level in self._level(name)]
        return self._level(association) + self._levels[account]

    def _level(self, name: str) -> list[_Level]:
        limits = sorted(own_limits("", ASSOCIATION, self.cluster.associations[name]))
        blanked = tuple(limit.field if limit.field in _JOB_COUNTS else limit for limit in limits)
        counts = tuple(limit.amount for limit in limits if limit.field in _JOB_COUNTS)
        return [_Level(name, blanked, counts)] if limits else []

    def _open_to(self, account: str) -> tuple[str, ...]:
        cluster = self.cluster
        if account not in self._partitions:
            names = cluster.derive(open_partitions)
            self._partitions[account] = tuple(
                n for n in names if takes_account(cluster, cluster.partitions[n], account)
            )
        return self._partitions[account]

    def _qos_of(self, association: str, account: str) -> tuple[tuple[str, ...], str]:
        record = self.cluster.associations[association]
        key = (account, record.text("default_qos"), *record.words("qos"))
        if key not in self._qos:
            default = default_qos(self.cluster, association)
            names = sorted(allowed_qos(self.cluster, association), key=lambda name: (name != default, name))
            self._qos[key] = (tuple(names), default)
        return self._qos[key]
