"""Obstacles become the report's entries, each with one fix that clears all that a command can."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence

from ...module_utils.wire import Json
from ..cluster.jobs import Job
from .judge import Judge
from .nearest import nearest
from .obstacle import JOB, VERDICTS, Obstacle, rank, update
from .request import Request
from .spelling import difference, scontrol_settings
from .turn import planned_start

_PLANNABLE = ("Resources", "Priority", "ReqNodeNotAvail", "Reservation", "Licenses")
_NO_PLAN = ("untimed-job", "limit-reached", "dependency", "array-limit", "gpu-reservation-broken")


class Entries:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.cluster = judge, judge.cluster
        self._nearest: dict[tuple[int, ...], Request | None] = {}
        self._prefix = "gres/" if self.cluster.can("gres_requests_take_a_slash") else "gres:"

    def of_job(self, job: Job, request: Request, obstacles: Sequence[Obstacle]) -> Json:
        obstacles = sorted(obstacles, key=rank)
        if obstacles[0].verdict == "never":
            obstacles = sorted(self._with_update(request, obstacles), key=rank)
        tasks = job.count
        return {
            "id": job.id,
            "reason": job.reason,
            **verdict_fields(obstacles, job),
            "start": self._start(job, obstacles),
            "user": job.user,
            "account": job.account,
            "partition": ",".join(job.partitions),
            "qos": job.qos,
            "name": job.name,
            "comment": job.comment,
            "count": tasks,
            "gpus": tasks * request.shape.gpus,
            "age": max(self.cluster.now - (job.submitted or self.cluster.now), 0),
        }

    def nearest(self, request: Request) -> Request | None:
        """Users with the same prospects share an answer, unless it moves the job somewhere that takes a right."""
        key = (*map(id, self.judge.prospects(request)), request.time_limit)
        known = self._nearest.get(key)
        if known and (known.partitions, known.qos) == (request.partitions, request.qos):
            return known._replace(user=request.user, account=request.account)
        self._nearest[key] = nearest(self.judge, request)
        return self._nearest[key]

    def _with_update(self, request: Request, obstacles: list[Obstacle]) -> list[Obstacle]:
        index = next((i for i, o in enumerate(obstacles) if o.verdict == "never" and not o.command and o.knobs), None)
        if index is None:
            return obstacles
        obstacle, near = obstacles[index], self.nearest(request)
        if near is None or near == request:
            obstacle = without_a_way_round(obstacle)
        else:
            obstacle = obstacle._replace(
                command=update(*scontrol_settings(request, near, self._prefix)),
                by_admin=near.shape.exclusive != request.shape.exclusive,
                advice=f"Or submit it again {difference(request, near)}.",
            )
        return [*obstacles[:index], obstacle, *obstacles[index + 1 :]]

    def _start(self, job: Job, obstacles: Sequence[Obstacle]) -> int | None:
        if obstacles[0].verdict != "waits" or any(obstacle.cause in _NO_PLAN for obstacle in obstacles):
            return None
        return planned_start(job, self.cluster.now) if job.reason.startswith(_PLANNABLE) else None


def without_a_way_round(obstacle: Obstacle) -> Obstacle:
    if obstacle.cause == "partition-access" and obstacle.advice:
        return obstacle._replace(verdict="needs_admin")
    return obstacle._replace(advice="No smaller request, other partition or other QOS would do: ask an administrator.")


def verdict_fields(obstacles: Sequence[Obstacle], job: Job | None = None) -> Json:
    """`obstacles` come worst first. A command that only hurries a job is given if nothing else is wrong."""
    first = obstacles[0]
    acting = [first] if first.verdict == "waits" else [o for o in obstacles if o.verdict in VERDICTS[:3]]
    commands = list(dict.fromkeys(o.command for o in acting if o.command))
    target = job.target if job and commands else ""
    lines = [shlex.join(word.replace(JOB, target) for word in command) for command in commands]
    advice = " ".join(dict.fromkeys(o.advice for o in acting or obstacles if o.advice))
    policy = [o.policy for o in obstacles if o.policy]
    by_admin = any(o.by_admin for o in acting) or (
        not lines and (first.verdict == "needs_admin" or first.cause == "gpu-reservation-broken")
    )
    return {
        "verdict": first.verdict,
        "cause": first.cause,
        "message": " ".join(dict.fromkeys(o.message for o in obstacles if o is first or o.cause != "busy")),
        "fix": " && ".join(lines) or " ".join([advice, *(f"Policy: {line}" for line in policy if by_admin)]).strip(),
        "commands": lines,
        "who": "admin" if by_admin else "user" if lines or advice else "",
        "advice": advice if lines else "",
        "policy": policy,
        "rule": next((o.rule for o in obstacles if o.rule), ""),
        "not_before": max((o.until for o in obstacles if o.until), default=None),
    }


def by_cause(entries: Iterable[Json]) -> list[Json]:
    """Worst first, and then the one that holds up the most GPUs."""
    groups: dict[tuple[str, str], Json] = {}
    for entry in entries:
        key = entry["verdict"], entry["cause"]
        group = groups.get(key) or groups.setdefault(
            key, {"verdict": key[0], "cause": key[1], "jobs": 0, "gpus": 0, "ids": []}
        )
        group["jobs"] += entry["count"]
        group["gpus"] += entry["gpus"]
        group["ids"].append(entry["id"])
    return sorted(groups.values(), key=lambda group: (VERDICTS.index(group["verdict"]), -group["gpus"], -group["jobs"]))
