"""Heterogeneous jobs, whose components start together or not at all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..cluster.jobs import Job
from ..cluster.snapshot import UnavailableError
from ..prose import some
from .bounds import exceeded
from .capacity import hosts
from .judge import Judge
from .obstacle import Obstacle, rank, worst_rank

_SHARED_LIMITS = ("grp_tres", "max_tres_per_user", "max_tres_per_account")
_NOT_ITS_OWN = ("unexplained", "priority", "other-component")
_SMALLER = "Cancel it, and submit it with smaller components."


def components_by_job(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    families: dict[str, list[Job]] = {}
    for job in (job for job in jobs if "+" in job.id):
        families.setdefault(job.family, []).append(job)
    return families


def join(judge: Judge, parts: list[Job], found: dict[str, list[Obstacle]]) -> None:
    """Gives each component the worst obstacle of any. That another is held up explains why it is too."""
    own = {job.id: [o for o in found[job.id] if o.cause not in _NOT_ITS_OWN] for job in parts}
    worst = min(((o, name) for name in own for o in own[name]), key=lambda pair: rank(pair[0]), default=None)
    whole = [] if worst and worst[0].verdict == "never" else list(_as_a_whole(judge, parts))
    for name, obstacles in own.items():
        if worst and rank(worst[0]) < worst_rank(obstacles):
            message = f"It starts only with component {worst[1]}: {worst[0].message}"
            advice = f"Deal with {worst[1]} first." * (worst[0].verdict != "waits")
            obstacles.append(Obstacle(worst[0].verdict, "other-component", message, advice))
        found[name] = whole + obstacles or found[name]


def behind_stuck_jobs(judge: Judge, parts: list[Job], stuck: list[Job]) -> Obstacle | None:
    """Backfill keeps nodes even for jobs that can't start, pass after pass, and only backfill starts components."""
    ahead = [job for job in stuck if _place_in_queue(job) < _place_in_queue(parts[0])]
    kept = frozenset().union(*(hosts(job.planned_nodes) for job in ahead))
    with suppress(UnavailableError):
        for prospect in (judge.prospects(judge.request(job))[0] for job in parts if kept):
            pool = judge.layout.pool(prospect.where._replace(state="up"))
            if pool.only(pool.hardware.keys() - kept).fit(prospect.shape).lack:
                names = some(job.id for job in ahead)
                message = f"Backfill keeps the nodes that it needs for jobs that can't start: {names}."
                return Obstacle("unknown", "behind-stuck-job", message, "Have those jobs fixed or cancelled.")
    return None


def _place_in_queue(job: Job) -> tuple[int, int]:
    return -(job.priority or 0), int(job.family)


def _as_a_whole(judge: Judge, parts: list[Job]) -> Iterator[Obstacle]:
    prospects = [judge.prospects(judge.request(job))[0] for job in parts]
    for limit in dict.fromkeys(limit for prospect in prospects for limit in prospect.limits):
        if limit.field in _SHARED_LIMITS:
            sharing = [prospect.charge for prospect in prospects if limit in prospect.limits]
            total = sharing[0]._replace(tres={limit.tres: sum(each.against(limit) for each in sharing)})
            for over in exceeded([limit], total, safe=False):
                yield over._replace(
                    message=f"{over.message} That counts all its components.", advice=_SMALLER, knobs=()
                )
    with suppress(UnavailableError):
        pools = [judge.layout.pool(prospect.where._replace(state="up")).hardware for prospect in prospects]
        need = sum(prospect.charge.tres["node"] for prospect in prospects)
        if need > max(map(len, pools)) and need > (have := len(set().union(*pools))):
            message = f"Its components need {need} nodes, as backfill gives each its own; {have} are in service."
            yield Obstacle("unknown", "too-large", message, _SMALLER)
