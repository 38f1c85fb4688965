"""Limits that other jobs have used up, for now or for good."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from ..cluster.access import association_for, lineage
from ..cluster.limits import Limit, qos_order
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.snapshot import UnavailableError
from ..cluster.units import MINUTE, show_time
from ..cluster.usage import COUNTERS, Counters
from .bounds import BUDGETS, SCOPES, holder, policy_line, quantity
from .judge import Prospect
from .obstacle import Obstacle

_PER_JOB = ("max_tres_per_job", "max_tres_per_node", "max_tres_mins_per_job", "max_wall")


class Tally:
    """From the controller's counters where the snapshot has them, and else from the running jobs."""

    def __init__(self, cluster: Cluster, *, may_read: bool = False) -> None:
        self.cluster, self._may_read = cluster, may_read

    def reached(self, prospect: Prospect, user: str, account: str) -> Iterator[Obstacle]:
        for limit in prospect.limits:
            if limit.field not in SCOPES or limit.field in _PER_JOB or limit.field in BUDGETS:
                continue
            need, used = prospect.charge.against(limit), self.used(limit, user, account, prospect.where.partition)
            if need and used and need <= limit.amount < need + used:
                whose = user if limit.field.endswith("_user") else f"account {account}" if _member(limit) else "jobs"
                message = (
                    f"{holder(limit)} allows {quantity(limit, limit.amount)} {SCOPES[limit.field]}; "
                    f"{used:,} in use by {whose}, and it needs {need:,} more."
                )
                yield Obstacle("waits", "limit-reached", message, policy=policy_line(limit, need + used))

    def spent(self, prospect: Prospect, user: str, account: str) -> Iterator[Obstacle]:
        for limit in prospect.limits:
            if limit.field not in BUDGETS or not limit.amount:
                continue
            if limit.tres and not prospect.charge.tres.get(limit.tres):
                continue
            used = self.used(limit, user, account, prospect.where.partition)
            # With `safe`, a job starts only if the budget would see it through.
            need = prospect.charge.against(limit) if "safe" in self.cluster.enforced else 0
            if need <= limit.amount and (used >= limit.amount or used + need > limit.amount):
                yield self._spent(limit, used, max(prospect.charge.against(limit), 1))
            elif limit.tres and 0 < need <= limit.amount:
                booked = self.used(limit._replace(field="grp_tres_run_mins"), user, account, prospect.where.partition)
                if used + booked + need > limit.amount:
                    message = (
                        f"{holder(limit)} has {quantity(limit, limit.amount - used)} left, of which running jobs may "
                        f"use {booked:,}; it needs {need:,}. It starts only if they end early."
                    )
                    yield Obstacle("unknown", "budget-booked", message, policy=policy_line(limit, used + booked + need))

    def _spent(self, limit: Limit, used: int, need: int) -> Obstacle:
        message = (
            f"{holder(limit)} has a budget of {quantity(limit, limit.amount)}, and has used {quantity(limit, used)}."
        )
        half_life = self.cluster.typed_setting("PriorityDecayHalfLife")
        fixed = "NoDecay" in self.cluster.qos.get(limit.holder.removeprefix("qos "), Record()).words("flags")
        if isinstance(half_life, int) and not fixed and "multifactor" in (self.cluster.setting("PriorityType") or ""):
            message += f" Usage halves every {show_time(half_life)}, so in time some of it may come back."
        advice = "An administrator must raise the budget or reset its usage."
        return Obstacle("needs_admin", "budget-spent", message, advice, policy=policy_line(limit, used + need))

    def used(self, limit: Limit, user: str, account: str, partition: str) -> int:
        member = {"user": user, "account": account}.get(_member(limit), "")
        if limit.field in ("max_jobs", "max_submit_jobs"):
            # It may be inherited from an account, but each user's association counts for itself.
            limit = limit._replace(holder=f"association {association_for(self.cluster, user, account, partition)}")
        if self._counters:
            return int(self._counters.used(limit.holder, limit.field, member).get(limit.tres, 0))
        if limit.field in BUDGETS:
            return 0
        unit = "minutes" if "mins" in limit.field else "held"
        return self._running.get((limit.holder, _member(limit), member), Counter())[unit, limit.tres]

    @cached_property
    def _counters(self) -> Counters | None:
        if self._may_read:
            return self.cluster.derive(Counters)
        with suppress(UnavailableError):
            if COUNTERS.name in self.cluster.snapshot.data["reads"]:
                return self.cluster.derive(Counters)
        return None

    @cached_property
    def _running(self) -> dict[tuple[str, str, str], Counter[tuple[str, str]]]:
        totals: dict[tuple[str, str, str], Counter[tuple[str, str]]] = {}
        with suppress(UnavailableError):
            for job in (job for job in self.cluster.jobs if job.state in ("RUNNING", "CONFIGURING", "SUSPENDED")):
                left = max((job.end or 0) - self.cluster.now, 0) // MINUTE
                held = {("held", ""): 1} | {("held", tres): number for tres, number in job.tres.items()}
                held |= {("minutes", tres): number * left for tres, number in job.tres.items()}
                for key in self._counted_under(job.user, job.account, job.qos, job.partitions[0]):
                    totals.setdefault(key, Counter()).update(held)
        return totals

    def _counted_under(self, user: str, account: str, qos: str, partition: str) -> Iterator[tuple[str, str, str]]:
        for name in qos_order(self.cluster, qos, partition):
            yield from ((f"qos {name}", *member) for member in (("", ""), ("user", user), ("account", account)))
        association = association_for(self.cluster, user, account, partition)
        yield from (
            (f"association {name}", "", "") for name in (lineage(self.cluster, association) if association else ())
        )


def _member(limit: Limit) -> str:
    """Whose share of a QOS it limits: `user`, `account`, or nobody's."""
    return limit.field.rpartition("_per_")[2] if limit.field.endswith(("_user", "_account")) else ""
