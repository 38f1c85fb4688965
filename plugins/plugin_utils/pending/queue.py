"""A verdict for each pending job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from ...module_utils.wire import Json
from ..cluster.jobs import JOBS, Job, parse_jobs
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.reservation_times import show_moment
from ..cluster.snapshot import UnavailableError
from ..cluster.usage import parse_licenses
from ..prose import count
from .components import behind_stuck_jobs, components_by_job, join
from .dependencies import Dependencies
from .entries import Entries
from .judge import Judge, Prospect
from .obstacle import Obstacle, is_stuck, unseen, update, worst_rank
from .reasons import as_obstacle, meaning
from .request import Request, license_counts
from .tally import Tally
from .turn import Turn, planned_start

_OF_NODES = ("node-too-small", "too-large", "no-such-feature", "no-such-gres", "node-list")
_DEPENDENCIES = ("dependency", "dependency-failed")
_NO_OBJECTION = "Yet Slurm doesn't object, as it wouldn't if an administrator had set that time."
_SAME_KIND = dict.fromkeys(("budget-booked", "over-limit", "over-time-limit", "under-minimum"), "limit-reached")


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
        dependencies = Dependencies(jobs)
        for name in dependencies.waits:
            # What Slurm's reason alone says of a dependency gives way to the other job's own verdict.
            self.found[name] = [o for o in self.found[name] if o.cause not in (*_DEPENDENCIES, "unexplained")]
        components = components_by_job(pending.values())
        for parts in components.values():
            join(self.judge, parts, self.found)
        stuck = [job for job in pending.values() if job.planned_nodes and is_stuck(self.found[job.id])]
        for parts in components.values() if stuck else ():
            if blocked := behind_stuck_jobs(self.judge, parts, stuck):
                self.found |= {job.id: [*self.found[job.id], blocked] for job in parts}
        for job in map(pending.__getitem__, dependencies.in_order()):
            self.found[job.id].insert(0, dependencies.obstacle(job, self.found))
            if job.family in components:
                join(self.judge, components[job.family], self.found)

    def _obstacles(self, job: Job, request: Request) -> list[Obstacle]:
        said, prospects = meaning(job.reason), self.judge.prospects(request)
        own = list(self._own(job, request, held=said.verdict == "held"))
        ways = [self._in_partition(job, prospect) for prospect in prospects]
        # Slurm's reason may be about any one of its partitions.
        causes = [obstacle.cause for way in (own, *ways) for obstacle in way]
        explained = said.kind == "queue" or any(said.kind in (cause, _SAME_KIND.get(cause)) for cause in causes)
        if explained and not own and not job.dependency:
            for prospect, way in zip(prospects, ways, strict=True):
                if all(obstacle.cause == "not-visible" for obstacle in way):
                    way.append(self._awaited(job, request, prospect))
        found = own + (ways[0] if len(ways) == 1 else max(ways, key=lambda way: (worst_rank(way), -len(way))))
        if explained or is_stuck(found):
            return found or [Obstacle("unknown", "unexplained", said.text)]
        return [*found, as_obstacle(job.reason)]

    def _in_partition(self, job: Job, prospect: Prospect) -> list[Obstacle]:
        found = [self._doubted(job, obstacle) for obstacle in prospect.obstacles]
        if prospect.limits:
            found += self.tally.spent(prospect, job.user, job.account)
            found += self.tally.reached(prospect, job.user, job.account)
        return found

    def _awaited(self, job: Job, request: Request, prospect: Prospect) -> Obstacle:
        try:
            return self._turn.obstacle(job, request, prospect)
        except UnavailableError as error:
            return unseen("the partition and its nodes", error)

    def _doubted(self, job: Job, obstacle: Obstacle) -> Obstacle:
        """`never` is withdrawn where Slurm's own conduct speaks against it."""
        doubt = self._doubt(job, obstacle.cause) if obstacle.verdict == "never" else ""
        return obstacle._replace(verdict="unknown", message=f"{obstacle.message} {doubt}") if doubt else obstacle

    def _doubt(self, job: Job, cause: str) -> str:
        awaits_its_turn = len(job.partitions) == 1 and job.reason in ("Resources", "Priority")
        if cause in _OF_NODES and awaits_its_turn and planned_start(job, self.cluster.now):
            return "Yet backfill has planned it."
        if cause == "partition-time" and awaits_its_turn:
            return _NO_OBJECTION
        if cause != "over-time-limit" or meaning(job.reason).kind == "limit-reached":
            return ""
        with suppress(UnavailableError):
            if job.time_limit == self.cluster.partitions.get(job.partitions[0], Record()).number("max_time"):
                return "But a job that names no --time looks the same, and Slurm shortens such a job to fit."
        return _NO_OBJECTION if job.reason == "Resources" else ""

    def _own(self, job: Job, request: Request, *, held: bool) -> Iterator[Obstacle]:
        """What stops it in whichever partition."""
        now = self.cluster.now
        if held:
            yield as_obstacle(job.reason)
        elif job.priority == 0:
            yield as_obstacle("JobHeldAdmin")._replace(message="Its priority is 0, which holds it.")
        if job.eligible and job.eligible > now:
            message = (
                f"It may not start before {show_moment(self.cluster, job.eligible)}, by --begin or after a requeue."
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
            message = f"As planned, it can't finish by its deadline of {show_moment(self.cluster, job.deadline)}."
            yield Obstacle(
                "unknown", "deadline", f"{message} Slurm then cancels it.", "Shorten it, or move the deadline."
            )

    @cached_property
    def _running_tasks(self) -> Counter[str]:
        return Counter(job.family for job in self._jobs if job.running)

    def _array_limit(self, job: Job) -> Obstacle:
        limit = job.id.partition("%")[2].rstrip("]")
        running = count(self._running_tasks[job.family], "task")
        message = f"Its array runs {running}, and may run no more than {limit or 'that'} at once."
        command = ("scontrol", "update", f"JobId={job.family}", "ArrayTaskThrottle=0")
        return Obstacle("waits", "array-limit", message, "Only if all tasks may run at once.", command)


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
