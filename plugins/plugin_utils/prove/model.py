"""Canary jobs, and what became of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..ceilings.rights import CAPS
from ..cluster.access import allowed_qos, association_for, default_qos, denial
from ..cluster.associations import association_key
from ..cluster.gpus import is_gpu
from ..cluster.limits import Limit, limits_on
from ..cluster.model import Cluster
from ..cluster.units import MINUTE

Result = Literal["proven", "disproven", "inconclusive"]

RAN = r"^(RUNNING|CONFIGURING|COMPLET|FAILED|TIMEOUT|OUT_OF_MEMORY)"
LIMITED = r"(QOS|Assoc)(Grp|Max)|Max\w+Per\w*Acc|accounting/QOS policy"
SETTLED = f"{RAN}|{LIMITED}"


class Route(NamedTuple):
    """One way for the user to submit."""

    partition: str
    account: str = ""
    qos: str = ""
    association: str | None = None


@dataclass(frozen=True)
class Canary:
    route: Route
    seconds: int
    request: tuple[str, ...]
    until: str = SETTLED

    def arguments(self, wait: float) -> list[str]:
        """With its deadline, Slurm itself removes a job that a killed run left queued."""
        route = {"partition": self.route.partition, "account": self.route.account, "qos": self.route.qos}
        return [
            *(f"--{name}={value}" for name, value in route.items() if value),
            *self.request,
            f"--time={self.seconds // MINUTE}",
            f"--deadline=now+{self.seconds + int(wait) + 5 * MINUTE}",
            *("--mem-per-gpu=100", "--no-requeue", "--chdir=/", "--output=/dev/null", "--wrap=true"),
        ]


@dataclass(frozen=True)
class Seen:
    id: str | None
    refusal: str | None
    state: str  # STATE|reason

    @property
    def ran(self) -> bool:
        return re.search(RAN, self.state) is not None

    @property
    def queued(self) -> bool:
        return self.state.startswith("PENDING")

    @property
    def said(self) -> str:
        return self.refusal or self.state.partition("|")[2]

    @property
    def limited(self) -> bool:
        return re.search(LIMITED, self.said) is not None

    def __str__(self) -> str:
        if self.refusal:
            return f"was refused ({self.refusal})"
        return "started" if self.ran else f"waited on {self.said}" if self.queued else "was lost from sight"


class Proof(NamedTuple):
    subject: str
    claim: str
    result: Result
    message: str
    canary: int | None = None  # its place in the round


@dataclass(frozen=True)
class Round:
    """Jobs that are queued together. `judge` can read the cluster again, to see whether it stood still."""

    canaries: Sequence[Canary]
    judge: Callable[[Sequence[Seen], Callable[[], Cluster]], list[Proof]]


def settled(*proofs: Proof) -> Round:
    """For what no job could show."""
    return Round((), lambda *_: list(proofs))


def routes(cluster: Cluster, user: str, partition: str) -> Iterator[Route]:
    """Each account's default QOS comes first."""
    if cluster.partitions[partition].get("state") != "UP":
        return
    keys = map(association_key, cluster.associations) if cluster.has_database else ()
    accounts = sorted({key.account for key in keys if key.user == user})
    if not accounts and not denial(cluster, user, "", partition, ""):
        yield Route(partition)
    for account in accounts:
        if association := association_for(cluster, user, account, partition):
            usual = default_qos(cluster, association)
            for qos in sorted(allowed_qos(cluster, association), key=lambda name: (name != usual, name)):
                if not denial(cluster, user, account, partition, qos):
                    yield Route(partition, account, qos, association)


def route_limits(cluster: Cluster, route: Route) -> list[Limit]:
    return limits_on(cluster, route.association, route.qos, route.partition) if cluster.has_database else []


def is_gpu_cap(limit: Limit) -> bool:
    return limit.field in (*CAPS, "max_tres_per_node") and is_gpu(limit.tres)
