"""A request against the limits of its QOS and association, as if nothing else were running."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..cluster.associations import association_key
from ..cluster.gpus import is_gpu
from ..cluster.limits import Limit
from ..cluster.record import Record
from ..cluster.units import MINUTE, show_memory, show_time
from ..prose import count
from .capacity import Fit, Hardware
from .obstacle import Obstacle, amount
from .request import UNLIMITED, Shape

# The limits that can keep a queued job from starting, and how each reads after "allows N".
SCOPES = {
    "max_tres_per_job": "per job",
    "max_tres_per_node": "per node",
    "max_tres_per_user": "per user",
    "max_tres_per_account": "per account",
    "grp_tres": "in all",
    "max_tres_mins_per_job": "per job",
    "grp_tres_mins": "in all, past jobs included",
    "grp_tres_run_mins": "for all running jobs",
    "max_tres_run_mins_per_user": "for one user's running jobs",
    "max_tres_run_mins_per_account": "for one account's running jobs",
    "max_wall": "per job",
    "grp_wall": "in all, past jobs included",
    "grp_jobs": "in all",
    "max_jobs": "per user",
    "max_jobs_per_user": "per user",
    "max_jobs_per_account": "per account",
}
BUDGETS = ("grp_tres_mins", "grp_wall")
_KNOBS = {
    "cpu": ("cpus_per_task", "cpus_per_gpu", "tasks", "tasks_per_node", "nodes"),
    "mem": ("memory", "nodes"),
    "node": ("nodes", "tasks", "gres"),
    "billing": (),
}


class Charge(NamedTuple):
    """What Slurm would count against limits, at the least."""

    tres: dict[str, int]
    seconds: int  # 0 if Slurm is free to choose the time limit
    factor: float
    whole_nodes: bool

    def against(self, limit: Limit) -> int:
        if not limit.tres:
            return int(self.seconds * (self.factor if limit.field == "grp_wall" else 1)) if "wall" in limit.field else 1
        held = self.tres.get(limit.tres, 0)
        if "mins" in limit.field:
            return int(held * (self.seconds // MINUTE) * self.factor)
        return held // self.tres["node"] if limit.field == "max_tres_per_node" else held


def charge(shape: Shape, fit: Fit, seconds: int, qos: Record, other: dict[str, int]) -> Charge:
    nodes = fit.nodes or shape.nodes
    tres = other | shape.tres(nodes)
    wholes = [_tres_of(kind) for kind in fit.suitable]
    taken = {name for name in wholes[0] if name != "mem"} if wholes and shape.exclusive else set()
    if wholes and shape.memory_per == "node" and not shape.memory:
        taken.add("mem")
    for name in taken:
        tres[name] = max(tres.get(name, 0), nodes * min(whole.get(name, 0) for whole in wholes))
    if shape.exclusive and shape.memory_per == "cpu":
        tres["mem"] = tres["cpu"] * shape.memory
    factor = qos.factor("usage_factor")
    counts = factor is not None and (factor < 1 or "UsageFactorSafe" in qos.words("flags"))
    return Charge(tres, seconds, factor if counts and factor is not None else 1, shape.exclusive)


def _tres_of(kind: Hardware) -> dict[str, int]:
    tres = {"cpu": kind.cpus, "mem": kind.memory}
    for gres in (gres for gres in kind.gres if gres.name not in ("shard", "mps")):
        tres[f"gres/{gres.name}"] = kind.has(gres.name)
        if gres.type:
            tres[f"gres/{gres.name}:{gres.type}".lower()] = kind.has(gres.name, gres.type)
    return tres


def exceeded(limits: Iterable[Limit], asked: Charge, *, safe: bool) -> Iterator[Obstacle]:
    for limit in limits:
        need = asked.against(limit)
        if limit.field == "min_tres_per_job":
            if need < limit.amount and limit.tres != "billing":
                yield _under(limit, need)
        elif limit.field not in SCOPES:
            continue
        elif not limit.amount and need and (limit.field in BUDGETS or "jobs" in limit.field):
            message = f"{holder(limit)} allows {quantity(limit, 0)} {SCOPES[limit.field]}."
            yield Obstacle("needs_admin", "limit-zero", message, policy=policy_line(limit, need))
        elif need > limit.amount and (safe or limit.field not in BUDGETS):
            yield _over(limit, need, asked)


def _over(limit: Limit, need: int, asked: Charge) -> Obstacle:
    timed = "mins" in limit.field or not limit.tres
    whole = asked.whole_nodes and limit.tres not in ("", "node")
    how = " (an exclusive job is charged its whole nodes)" if whole else ""
    asks = "unlimited time" if timed and asked.seconds == UNLIMITED else quantity(limit, need)
    allows = quantity(limit, limit.amount) if timed else _number(limit, limit.amount)
    knobs = ("time",) if timed else _KNOBS.get(limit.tres, ("gres", "nodes", "tasks"))
    return Obstacle(
        "never",
        "over-time-limit" if timed else "over-limit",
        f"Asks {asks}{how}; {holder(limit, start=False)} allows {allows} {SCOPES[limit.field]}.",
        knobs=("exclusive", *knobs) if whole and not timed else knobs,
        policy=policy_line(limit, need) if asked.seconds != UNLIMITED or not timed else "",
        rule="cap-blocks-exclusive" if whole and is_gpu(limit.tres) and not timed else "",
    )


def _under(limit: Limit, need: int) -> Obstacle:
    message = (
        f"Asks {quantity(limit, need)}; {holder(limit, start=False)} wants at least {_number(limit, limit.amount)}."
    )
    knobs = (f"at_least {limit.tres} {limit.amount}", "qos", "partition")
    return Obstacle("never", "under-minimum", message, knobs=knobs, policy=policy_line(limit, need))


def holder(limit: Limit, *, start: bool = True) -> str:
    kind, _, name = limit.holder.partition(" ")
    key = association_key(name)
    text = f"QOS {name}" if kind == "qos" else f"association {name}" if key.user else f"account {name}"
    return text[0].upper() + text[1:] if start else text


def quantity(limit: Limit, number: int) -> str:
    if not limit.tres:
        return show_time(number) if "wall" in limit.field else count(number, "running job")
    if "mins" in limit.field:
        return f"{number:,} {limit.tres}-minutes"
    return amount(limit.tres, number)


def _number(limit: Limit, number: int) -> str:
    return show_memory(number) if limit.tres == "mem" else f"{number:,}"


def policy_line(limit: Limit, number: int) -> str:
    """Sets the limit to `number`."""
    kind, _, name = limit.holder.partition(" ")
    key = association_key(name)
    if key.partition:
        return ""
    path = f"qos.{name}" if kind == "qos" else f"accounts.{key.account}" + (f".users.{key.user}" if key.user else "")
    value = show_time(-(-number // MINUTE) * MINUTE) if "wall" in limit.field else str(number)
    return f"{path}.{limit.field}: " + (f"{{{limit.tres}: {value}}}" if limit.tres else value)
