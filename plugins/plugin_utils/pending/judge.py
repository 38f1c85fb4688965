"""Whether a request could ever start: all that would still stop it if the cluster were empty."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from ..cluster.access import allowed_qos, association_for, denial
from ..cluster.billing import tariff_of
from ..cluster.jobs import Job
from ..cluster.limits import Limit, limits_on
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.snapshot import UnavailableError
from ..cluster.units import show_memory, show_time
from ..prose import count
from .bounds import Charge, charge, exceeded
from .capacity import Fit
from .layout import Layout, Where
from .obstacle import Obstacle, unseen, worst_rank
from .placement import placement
from .request import UNLIMITED, Defaults, Request, Shape, license_counts, queued_request


class Entry(NamedTuple):
    """What one user's way into a partition brings with it."""

    obstacles: tuple[Obstacle, ...]
    limits: tuple[Limit, ...]


class Prospect(NamedTuple):
    """A request's outlook in one partition under one QOS."""

    obstacles: tuple[Obstacle, ...]
    where: Where
    qos: str
    shape: Shape  # with the partition's defaults
    seconds: int  # the least time limit that it could start with
    limits: tuple[Limit, ...]
    charge: Charge


class Judge:
    """Works out each distinct thing once: a queue has many jobs, and few kinds of request."""

    def __init__(self, cluster: Cluster, *, with_reservations: bool = True) -> None:
        self.cluster = cluster
        self.layout = Layout(cluster, with_reservations=with_reservations)
        self.defaults = cache(self._defaults)
        self.entry = cache(self._entry)
        self._impersonal: dict[tuple[int, str, str, str], Entry] = {}
        self._prospect = cache(self._work_out)
        self._charge = cache(self._charged)
        self._placement = cache(self._place)

    def request(self, job: Job) -> Request:
        return queued_request(job, self.defaults(job.partitions[0]))

    def prospects(self, request: Request) -> list[Prospect]:
        """One for each of its partitions and QOS, the best first."""
        found = []
        for partition, qos in product(request.partitions, request.qos):
            entry = self.entry(request.user, request.account, partition, qos)
            where = Where(partition, request.reservation)
            found.append(self._prospect(entry, where, qos, request.shape, request.least_time, request.licenses))
        return found if len(found) == 1 else sorted(found, key=lambda p: (-worst_rank(p.obstacles), len(p.obstacles)))

    def obstacles(self, request: Request) -> tuple[Obstacle, ...]:
        return self.prospects(request)[0].obstacles

    def granted_qos(self, request: Request) -> list[str]:
        association = association_for(self.cluster, request.user, request.account, request.partitions[0])
        return sorted(allowed_qos(self.cluster, association)) if association else []

    def _partition(self, name: str) -> Record:
        try:
            return self.cluster.partitions.get(name, Record())
        except UnavailableError:
            return Record()

    def _defaults(self, partition: str) -> Defaults:
        return Defaults.of(self.cluster, self._partition(partition))

    def _entry(self, user: str, account: str, partition: str, qos: str) -> Entry:
        cluster = self.cluster
        try:
            return self._seen_entry(user, account, partition, qos)
        except UnavailableError as error:
            hidden = (unseen("its association's limits and rights", error),) if cluster.enforced else ()
        try:
            return Entry(hidden, self._limits(None, qos, partition))
        except UnavailableError:
            return Entry(hidden, ())

    def _seen_entry(self, user: str, account: str, partition: str, qos: str) -> Entry:
        cluster = self.cluster
        association = association_for(cluster, user, account, partition) if cluster.has_database else None
        # Equal associations share one record, and most users of an account have no limits of their own.
        key = (id(cluster.associations[association]) if association else 0, account, partition, qos)
        if key in self._impersonal:
            return self._impersonal[key]
        why = denial(cluster, user, account, partition, qos)
        denied = (_denied(cluster, why, association, (user, account, partition, qos)),) if why else ()
        entry = Entry(denied, self._limits(association, qos, partition) if association else ())
        if not denied and all(limit.holder != f"association {association}" for limit in entry.limits):
            self._impersonal[key] = entry
        return entry

    def _limits(self, association: str | None, qos: str, partition: str) -> tuple[Limit, ...]:
        if "limits" not in self.cluster.enforced:
            return ()
        tracked = self.cluster.tracked_tres
        limits = limits_on(self.cluster, association, qos, partition)
        return tuple(limit for limit in limits if not limit.tres or limit.tres in tracked)

    def _work_out(self, entry: Entry, where: Where, qos: str, shape: Shape, time: int, licenses: str) -> Prospect:
        partition = self._partition(where.partition)
        walls = [limit.amount for limit in entry.limits if limit.field == "max_wall"]
        seconds = time or min([partition.number("default_time") or partition.number("max_time") or UNLIMITED, *walls])
        applied, _, obstacles = self._placement(where, qos, shape, seconds)
        asked = self._charge(where, qos, shape, seconds, time, licenses)
        over = exceeded(entry.limits, asked, safe="safe" in self.cluster.enforced)
        return Prospect((*entry.obstacles, *over, *obstacles), where, qos, applied, seconds, entry.limits, asked)

    def _charged(self, where: Where, qos: str, shape: Shape, seconds: int, time: int, licenses: str) -> Charge:
        applied, fit, _ = self._placement(where, qos, shape, seconds)
        other = {f"license/{name.lower()}": number for name, number in license_counts(licenses).items()}
        asked = charge(applied, fit, time, self._qos(qos), other)
        asked.tres["billing"] = tariff_of(self.cluster, self._partition(where.partition)).bill(asked.tres)
        return asked

    def _qos(self, name: str) -> Record:
        try:
            return self.cluster.qos.get(name, Record())
        except UnavailableError:
            return Record()

    def _place(self, where: Where, qos: str, shape: Shape, seconds: int) -> tuple[Shape, Fit, tuple[Obstacle, ...]]:
        defaults, reservations = self.defaults(where.partition), self.layout.reservations
        shape, named = defaults.applied_to(shape), bool(where.inside)
        obstacles = []
        if where.inside and where.inside not in (reservations or ()):
            if reservations is not None:
                message = f"Asks for reservation {where.inside}, which has ended or doesn't exist."
                obstacles.append(Obstacle("never", "no-such-reservation", message, knobs=("reservation",)))
            where = Where(where.partition)
        try:
            partition = self.cluster.partitions.get(where.partition)
            if partition is None:
                return shape, Fit(None), ()
            fit, of_nodes = placement(self.layout, where, shape, seconds)
        except UnavailableError as error:
            return shape, Fit(None), (unseen("the partition and its nodes", error),)
        flags = self._qos(qos).words("flags")
        obstacles += _partition_rules(where.partition, partition, flags, max(fit.nodes, shape.nodes), seconds)
        obstacles += _memory_rule(where.partition, defaults, shape)
        if partition.get("req_resv") and not named:
            message = f"Partition {where.partition} takes only jobs in a reservation."
            obstacles.append(Obstacle("never", "partition-access", message, knobs=("partition",)))
        return shape, fit, (*obstacles, *of_nodes)


def _denied(cluster: Cluster, why: str, association: str | None, route: tuple[str, str, str, str]) -> Obstacle:
    user, account, partition, qos = route
    message = (why if why.startswith(user) else why[0].upper() + why[1:]) + "."
    if partition not in cluster.partitions:
        return Obstacle("never", "no-such-partition", message, knobs=("partition",))
    if association is None and "associations" in cluster.enforced:
        if account not in cluster.associations:
            advice = f"An administrator must add {user} to an account."
            return Obstacle("needs_admin", "no-association", message, advice)
        add = ("sacctmgr", "-i", "add", "user", user, f"account={account}", f"cluster={cluster.name}")
        policy = f"accounts.{account}.users.{user}: {{}}"
        return Obstacle("needs_admin", "no-association", message, command=add, by_admin=True, policy=policy)
    if qos not in cluster.qos and "qos" in cluster.enforced:
        return Obstacle("never", "qos-not-granted", f"There is no QOS {qos}.", knobs=("qos",))
    if association and "qos" in cluster.enforced and qos not in allowed_qos(cluster, association):
        scope = (f"name={user}", f"account={account}", f"cluster={cluster.name}")
        grant = ("sacctmgr", "-i", "modify", "user", "where", *scope, "set", f"qos+={qos}")
        policy = f"accounts.{account}.users.{user}.qos: [+{qos}]"
        return Obstacle("needs_admin", "qos-not-granted", message, command=grant, by_admin=True, policy=policy)
    advice = f"An administrator must let account {account} and QOS {qos} into partition {partition}."
    return Obstacle("never", "partition-access", message, advice, knobs=("qos", "partition"))


def _partition_rules(name: str, partition: Record, flags: list[str], nodes: int, seconds: int) -> Iterator[Obstacle]:
    if (state := partition.text("state")) in ("DOWN", "INACTIVE"):
        command = ("scontrol", "update", f"PartitionName={name}", "State=UP")
        message, policy = f"Partition {name} is {state}.", f"partitions.{name}.state: UP"
        yield Obstacle("needs_admin", "partition-down", message, command=command, by_admin=True, policy=policy)
    longest = partition.number("max_time")
    if longest is not None and seconds > longest and "PartitionTimeLimit" not in flags:
        asks = "unlimited time" if seconds == UNLIMITED else show_time(seconds)
        policy = f"partitions.{name}.max_time: {'null' if seconds == UNLIMITED else asks}"
        message = f"Asks {asks}; partition {name} allows {show_time(longest)}."
        yield Obstacle("never", "partition-time", message, knobs=("time", "partition"), policy=policy)
    most, fewest = partition.number("max_nodes"), partition.number("min_nodes") or 0
    if most is not None and nodes > most and "PartitionMaxNodes" not in flags:
        message = f"Needs {count(nodes, 'node')}; partition {name} allows {most} per job."
        knobs = ("partition", "nodes", "gres", "tasks")
        yield Obstacle("never", "partition-nodes", message, knobs=knobs, policy=f"partitions.{name}.max_nodes: {nodes}")
    if nodes < fewest and "PartitionMinNodes" not in flags:
        message = f"Asks {count(nodes, 'node')}; partition {name} wants at least {fewest}."
        yield Obstacle("never", "partition-nodes", message, knobs=("partition", f"at_least node {fewest}"))


def _memory_rule(name: str, defaults: Defaults, shape: Shape) -> Iterator[Obstacle]:
    """Slurm meets MaxMemPerCPU by adding CPUs, so only MaxMemPerNode stops a job."""
    each = shape.memory * (max(shape.node_cpus, shape.cpus_per_task) if shape.memory_per == "cpu" else 1)
    if defaults.max_memory_per == "node" and shape.memory_per != "gpu" and each > defaults.max_memory:
        message = f"Asks {show_memory(each)} per node; partition {name} allows {show_memory(defaults.max_memory)}."
        yield Obstacle("never", "partition-memory", message, knobs=("memory", "partition"))
