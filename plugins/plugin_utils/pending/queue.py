"""A verdict for each pending job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from ...module_utils.wire import Json
from ..cluster.jobs import JOBS, Job, parse_jobs
from ..cluster.model import Cluster
from ..cluster.snapshot import UnavailableError
from ..cluster.usage import parse_licenses
from ..prose import count
from .bounds import exceeded
from .clock import local_time
from .dependencies import Dependencies
from .entries import Entries
from .judge import Judge, Prospect
from .obstacle import Obstacle, rank, unseen, update, worst_rank
from .reasons import as_obstacle, meaning
from .request import Request, license_counts
from .tally import Tally
from .turn import Turn, planned_start

_OF_NODES = ("node-too-small", "too-large", "no-such-feature", "no-such-gres", "node-list")
_SAME_KIND = {"budget-booked": "limit-reached", "dependency-stuck": "dependency", "dependency": "dependency-failed"}


def visible_jobs(cluster: Cluster) -> list[Job]:
    """Under PrivateData, the user's own."""
    return parse_jobs(cluster.result(JOBS, even_if_partial=True)) if cluster.hides(JOBS) else cluster.jobs


def explain_queue(cluster: Cluster, wanted: Callable[[Job], bool] = lambda _: True) -> list[Json]:
    """The report's `jobs`. It asks for no further read, and uses those that the snapshot happens to hold."""
    jobs = cluster.derive(visible_jobs)
    queue = Queue(cluster, jobs)
    entries = Entries(queue.judge)
    return [
        entries.of_job(job, queue.requests[job.id], queue.found[job.id]) for job in jobs if job.pending and wanted(job)
    ]


class Queue:
    def __init__(self, cluster: Cluster, jobs: list[Job]) -> None:
        self.cluster, self._jobs = cluster, jobs
        self.judge = Judge(cluster)
        self.tally, self._turn = Tally(cluster), Turn(self.judge)
        pending = {job.id: job for job in jobs if job.pending}
        self.requests = {name: self.judge.request(job) for name, job in pending.items()}
        self.found = {name: self._obstacles(job, self.requests[name]) for name, job in pending.items()}
        self._join_components([job for job in pending.values() if "+" in job.id])
        dependencies = Dependencies(jobs)
        for name in dependencies.in_order():
            if obstacle := dependencies.obstacle(pending[name], self.found):
                rest = [o for o in self.found[name] if o.cause not in ("dependency", "dependency-failed")]
                self.found[name] = [obstacle, *rest]

    def _obstacles(self, job: Job, request: Request) -> list[Obstacle]:
        said = meaning(job.reason)
        own = list(self._own(job, request, held=said.verdict == "held"))
        has_turn = said.kind == "queue" and not own and not job.dependency
        ways = [self._in_partition(job, request, prospect, has_turn) for prospect in self.judge.prospects(request)]
        found = own + (ways[0] if len(ways) == 1 else max(ways, key=lambda way: (worst_rank(way), -len(way))))
        certain = any(o.verdict in ("never", "needs_admin") for o in found)
        if said.kind == "queue" or certain or any(said.kind in (o.cause, _SAME_KIND.get(o.cause)) for o in found):
            return found or [Obstacle("unknown", "unexplained", said.text)]
        return [*found, as_obstacle(job.reason)]

    def _in_partition(self, job: Job, request: Request, prospect: Prospect, has_turn: bool) -> list[Obstacle]:
        found = [self._doubted(job, obstacle, prospect) for obstacle in prospect.obstacles]
        if prospect.limits:
            found += self.tally.spent(prospect, job.user, job.account)
            found += self.tally.reached(prospect, job.user, job.account)
        if has_turn and all(obstacle.cause == "not-visible" for obstacle in found):
            try:
                found.append(self._turn.obstacle(job, request, prospect))
            except UnavailableError as error:
                found = found or [unseen("the nodes", error)]
        return found

    def _doubted(self, job: Job, obstacle: Obstacle, prospect: Prospect) -> Obstacle:
        """`never` is withdrawn where Slurm's own conduct speaks against it."""
        doubt = ""
        if obstacle.verdict != "never":
            return obstacle
        if obstacle.cause in _OF_NODES and len(job.partitions) == 1 and job.reason in ("Resources", "Priority"):
            doubt = "Yet backfill has planned it." if planned_start(job, self.cluster.now) else ""
        elif (
            obstacle.cause == "partition-time" and len(job.partitions) == 1 and job.reason in ("Resources", "Priority")
        ):
            doubt = "Yet Slurm doesn't object, as it wouldn't if an administrator had set that time."
        elif obstacle.cause == "over-time-limit" and meaning(job.reason).kind != "limit-reached":
            if job.reason == "Resources":
                doubt = "Yet Slurm doesn't object, as it wouldn't if an administrator had set that time."
            with suppress(UnavailableError):
                if job.time_limit == self.cluster.partitions[job.partitions[0]].number("max_time"):
                    doubt = "But a job that names no --time looks the same, and Slurm shortens such a job to fit."
        return obstacle._replace(verdict="unknown", message=f"{obstacle.message} {doubt}") if doubt else obstacle

    def _own(self, job: Job, request: Request, *, held: bool) -> Iterator[Obstacle]:
        """What stops it in whichever partition."""
        now = self.cluster.now
        if held:
            yield as_obstacle(job.reason)
        elif job.priority == 0:
            yield as_obstacle("JobHeldAdmin")._replace(message="Its priority is 0, which holds it.")
        if job.eligible and job.eligible > now:
            message = (
                f"It may not start before {local_time(self.cluster, job.eligible)}, by --begin or after a requeue."
            )
            advice = "Only if it should start sooner."
            yield Obstacle("waits", "begin-time", message, advice, update("StartTime=now"), until=job.eligible)
        if job.reason == "JobArrayTaskLimit":
            yield self._array_limit(job)
        if request.licenses:
            yield from license_obstacles(self.cluster, request)
        if (
            job.deadline
            and max(now, job.eligible or 0, planned_start(job, now) or 0) + request.least_time > job.deadline
        ):
            message = f"As planned, it can't finish by its deadline of {local_time(self.cluster, job.deadline)}."
            yield Obstacle(
                "unknown", "deadline", f"{message} Slurm then cancels it.", "Shorten it, or move the deadline."
            )

    @cached_property
    def _running_tasks(self) -> Counter[str]:
        return Counter(job.family for job in self._jobs if job.running)

    def _array_limit(self, job: Job) -> Obstacle:
        limit = job.id.partition("%")[2].rstrip("]")
        running = count(self._running_tasks[job.family], "task")
        message = f"Its array runs {running}, and may run {limit or 'no more'} at once."
        command = ("scontrol", "update", f"JobId={job.family}", "ArrayTaskThrottle=0")
        return Obstacle("waits", "array-limit", message, "Only if all tasks may run at once.", command)

    def _join_components(self, jobs: list[Job]) -> None:
        """The components of a heterogeneous job start together or not at all."""
        families: dict[str, list[Job]] = {}
        for job in jobs:
            families.setdefault(job.family, []).append(job)
        for parts in families.values():
            found = [
                (obstacle, job) for job in parts for obstacle in self.found[job.id] if obstacle.cause != "unexplained"
            ]
            whole = list(self._as_a_whole(parts)) if all(o.verdict != "never" for o, _ in found) else []
            for job in parts if found or whole else ():
                own = [obstacle for obstacle, other in found if other is job]
                obstacle, other = min(found, key=lambda pair: rank(pair[0]), default=(None, job))
                if obstacle and rank(obstacle) < worst_rank(own):
                    message = f"It starts only with component {other.id}: {obstacle.message}"
                    own.append(Obstacle(obstacle.verdict, "other-component", message, f"See {other.id}."))
                self.found[job.id] = whole + own

    def _as_a_whole(self, parts: list[Job]) -> Iterator[Obstacle]:
        prospects = [self.judge.prospects(self.requests[job.id])[0] for job in parts]
        advice = "Cancel it, and submit it with smaller components."
        for limit in dict.fromkeys(limit for prospect in prospects for limit in prospect.limits):
            if limit.field in ("grp_tres", "max_tres_per_user", "max_tres_per_account") and limit.tres != "node":
                sharing = [prospect.charge for prospect in prospects if limit in prospect.limits]
                total = sharing[0]._replace(tres={limit.tres: sum(each.against(limit) for each in sharing)})
                for over in exceeded([limit], total, safe=False):
                    yield over._replace(message=f"All components together: {over.message}", advice=advice, knobs=())
        with suppress(UnavailableError):
            pools = (self.judge.layout.pool(prospect.where._replace(state="up")) for prospect in prospects)
            have = len({name for pool in pools for name in pool.hardware})
            if (need := sum(prospect.charge.tres["node"] for prospect in prospects)) > have:
                message = f"Its components need {need} nodes, as backfill gives each its own; {have} are in service."
                yield Obstacle("unknown", "too-large", message, advice)


def license_obstacles(cluster: Cluster, request: Request) -> Iterator[Obstacle]:
    try:
        known = cluster.derive(parse_licenses)
    except UnavailableError as error:
        yield unseen("its licences", error)
        return
    asked = license_counts(request.licenses)
    for name, number in asked.items():
        total, free = known.get(name, (0, 0))
        if number > total and (name in known or not any(other.startswith(f"{name}@") for other in known)):
            rest = ",".join(f"{n}:{min(asked[n], known[n].total)}" for n in asked if n in known and known[n].total)
            message = f"Asks {number} of licence {name}; the cluster has {total}."
            yield Obstacle("never", "licenses", message, command=update(f"Licenses={rest}"))
        elif name in known and number > free:
            yield Obstacle("waits", "licenses", f"Asks {number} of licence {name}; {free} of {total} are free.")
