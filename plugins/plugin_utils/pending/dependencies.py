"""Jobs that wait for others, and so share their fate."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..cluster.jobs import Job
from ..prose import some
from .obstacle import VERDICTS, Obstacle, Verdict, update, worst_rank

_ITEM = re.compile(r"(\w+)(?::(\d+)(_[\d*]+)?(\+\d+)?)?\((\w+)\)")
_AWAITS = {
    "after": "start",
    "afterany": "end",
    "afterok": "succeed",
    "afternotok": "fail",
    "aftercorr": "succeed, task by task",
    "afterburstbuffer": "end and stage out",
    "singleton": "end, as it has the same name",
}
_FATES = {"never": "can never start", "needs_admin": "needs an administrator", "held": "is held"}


class Wait(NamedTuple):
    text: str  # as sbatch takes it
    kind: str
    target: str
    failed: bool
    queued: Sequence[Job]  # the pending jobs that it is on


class Dependencies:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._by_id: dict[str, list[Job]] = {}
        self._namesake: dict[str, Job] = {}
        if any(job.dependency for job in jobs):
            self._index(jobs)
        self.waits = {job.id: list(self._waits(job)) for job in jobs if job.pending and job.dependency}

    def _index(self, jobs: Sequence[Job]) -> None:
        latest: dict[tuple[str, str], Job] = {}
        for job in sorted(jobs, key=lambda job: (job.pending, len(job.number), job.number)):
            for name in {job.id, job.family, job.number}:
                self._by_id.setdefault(name, []).append(job)
            if earlier := latest.get((job.user, job.name)):
                self._namesake[job.id] = earlier
            latest[job.user, job.name] = job

    def _waits(self, job: Job) -> Iterator[Wait]:
        for kind, number, task, delay, state in _ITEM.findall(job.dependency):
            target = number + task.removesuffix("_*")
            # A task that hasn't been split off is still part of its array's record.
            others = self._by_id.get(target) or [other for other in self._by_id.get(number, ()) if "[" in other.id]
            if kind == "singleton":
                others = [self._namesake[job.id]] if job.id in self._namesake else []
                target = others[0].id if others else "of the same name"
            text = f"{kind}:{target}{delay}" if number else kind
            yield Wait(text, kind, target, state == "failed", [other for other in others if other.pending])

    def in_order(self) -> list[str]:
        """The jobs that depend on others, each after those that it waits for."""
        graph = {name: [job.id for wait in waits for job in wait.queued] for name, waits in self.waits.items()}
        with suppress(CycleError):
            return [name for name in TopologicalSorter(graph).static_order() if name in graph]
        return list(graph)

    def obstacle(self, job: Job, found: Mapping[str, Sequence[Obstacle]]) -> Obstacle:
        waits, any_one = self.waits[job.id], "?" in job.dependency
        if not waits:
            return Obstacle("unknown", "dependency", f"It depends on {job.dependency}.")
        verdict, wait = (max if any_one else min)(
            ((_fate(w, found), w) for w in waits), key=lambda p: VERDICTS.index(p[0])
        )
        event = f"job {wait.target} to {_AWAITS.get(wait.kind, wait.kind)}"
        if verdict == "waits":
            events = (f"job {each.target} to {_AWAITS.get(each.kind, each.kind)}" for each in waits if not each.failed)
            return Obstacle("waits", "dependency", f"Waits for {some(events, 3, ' or ' if any_one else ' and ')}.")
        if wait.failed:
            rest = ",".join(each.text for each in waits if not each.failed)
            message = f"Waits for {event}, and that job ended otherwise."
            advice = "That runs it regardless; if it needs the other job's results, cancel it."
            return Obstacle("never", "dependency-failed", message, advice, update(f"Dependency={rest}"))
        message = f"Waits for {event}, and that job {_FATES.get(verdict, 'may not start')}."
        return Obstacle(verdict, "dependency-stuck", message, f"Deal with job {wait.target} first.")


def _fate(wait: Wait, found: Mapping[str, Sequence[Obstacle]]) -> Verdict:
    if wait.failed:
        return "never"
    worst = min((worst_rank(found[job.id]) for job in wait.queued), default=len(VERDICTS))
    return VERDICTS[min(worst, VERDICTS.index("waits"))]
