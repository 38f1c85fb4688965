"""What stands between a job and its start."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..cluster.units import show_memory
from ..prose import count

Verdict = Literal["never", "needs_admin", "held", "unknown", "waits"]
VERDICTS: tuple[Verdict, ...] = ("never", "needs_admin", "held", "unknown", "waits")  # worst first
# Stands for the job's id in a command, so that jobs with the same request can share their obstacles.
JOB = "\0"

Command = tuple[str, ...]


class Obstacle(NamedTuple):
    verdict: Verdict
    cause: str  # docs/pending.md lists them
    message: str
    advice: str = ""  # the next step, where no command can take it
    command: Command = ()
    by_admin: bool = False  # whether the command needs an administrator
    knobs: tuple[str, ...] = ()  # the parts of the request that could get round it, likeliest first
    policy: str = ""  # the policy line that would lift it
    rule: str = ""  # the audit rule about the config behind it
    until: int | None = None  # the job won't start before this


def rank(obstacle: Obstacle) -> int:
    return VERDICTS.index(obstacle.verdict)


def worst_rank(obstacles: Iterable[Obstacle]) -> int:
    """Lower is worse. No obstacle at all ranks above `waits`."""
    return min(map(rank, obstacles), default=len(VERDICTS))


def is_stuck(obstacles: Iterable[Obstacle]) -> bool:
    return any(obstacle.verdict in ("never", "needs_admin") for obstacle in obstacles)


def unseen(what: str, why: object) -> Obstacle:
    return Obstacle("unknown", "not-visible", f"Can't check {what}: {why}.")


def update(*settings: str) -> Command:
    return ("scontrol", "update", f"JobId={JOB}", *settings)


def amount(tres: str, number: int) -> str:
    """Such as `6 GPUs`, `2 h100 GPUs` or `64G of memory`."""
    if tres == "mem":
        return f"{show_memory(number)} of memory"
    name, _, kind = tres.removeprefix("gres/").partition(":")
    noun = {"gpu": "GPU", "cpu": "CPU", "node": "node", "shard": "shard", "billing": "billing unit"}.get(name)
    return count(number, f"{kind} {noun}".strip()) if noun else f"{number:,} {tres}"
