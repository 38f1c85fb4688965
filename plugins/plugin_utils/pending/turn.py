"""Why a job that could start hasn't had its turn, even while GPUs sit idle."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, cached_property, partial

from ..cluster.backfill import backfill_runs, backfill_statistics
from ..cluster.conf.gres_spec import Gres
from ..cluster.hostlist import compress
from ..cluster.jobs import Job, jobs_by_node
from ..cluster.reservations import YEAR
from ..cluster.snapshot import UnavailableError
from ..cluster.units import DAY
from ..prose import count, some
from . import capacity, reserved, topology
from .capacity import Fit, Lack, Pool
from .judge import Judge, Prospect
from .layout import Where
from .nearest import moves
from .obstacle import Obstacle, amount, unseen, update
from .placement import suitable_nodes
from .request import Request, Shape
from .stranded import culprits

_JUST_QUEUED = ("None", "SchedDefer", "WaitingForScheduling")


def planned_start(job: Job, now: int) -> int | None:
    """Slurm also shows a start for held jobs, for jobs beyond its window, and a year away behind untimed jobs."""
    return job.start if job.planned_nodes and job.start and now <= job.start < now + YEAR - 30 * DAY else None


class Turn:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.layout, self.cluster = judge, judge.layout, judge.cluster
        self._blockage = cache(self._find_blockage)
        self._broken = cache(partial(reserved.broken, self.layout))
        self._timed = cache(self._without_untimed)
        self._roomy = cache(self._has_room)
        self._strandings = cache(self._stranding)

    def obstacle(self, job: Job, request: Request, prospect: Prospect) -> Obstacle:
        where, shape = prospect.where, prospect.shape
        found = self._blockage(where, shape, prospect.seconds)
        may_be_reserved = found is None or where.inside or job.reason.startswith(("ReqNodeNotAvail", "Reservation"))
        if self.layout.reservations is None and may_be_reserved:
            return unseen("whether a reservation is in its way", "they are hidden, or couldn't be read")
        if broken := self._broken(where, shape, fits_now=found is None):
            # Only a job that Slurm has tried shows that the fault is at work.
            untried = job.reason in ("Priority", *_JUST_QUEUED) and broken.verdict == "needs_admin"
            return broken._replace(verdict="unknown") if untried else broken
        if found is None:
            return self._passed_over(job, prospect)
        if found.cause == "busy":
            return self._idle_elsewhere(request, prospect, found) or found
        return found

    def _find_blockage(self, where: Where, shape: Shape, seconds: int) -> Obstacle | None:
        """None if there is room for it now."""
        layout = self.layout
        if where.inside and (early := reserved.not_begun(layout, where.inside)):
            return early
        outside = () if where.inside else layout.barred(seconds).now
        up, free = (where._replace(outside=outside, state=state) for state in ("up", "free"))
        fit = layout.pool(free).fit(shape)
        if not fit.lack:
            return self._scattered(up, free, shape, fit)
        if outside and layout.pool(up).fit(shape).lack:
            return reserved.in_front(layout, up, shape, seconds)
        if outside and not layout.pool(free._replace(outside=())).fit(shape).lack:
            return reserved.in_front(layout, free, shape, seconds)
        return (
            self._behind_untimed(up, shape) or self._beside_idle_gpus(free, shape, fit.lack) or self._busy(free, shape)
        )

    def _scattered(self, up: Where, free: Where, shape: Shape, fit: Fit) -> Obstacle | None:
        units = self.cluster.derive(topology.units) if fit.nodes > 1 else []
        nodes = suitable_nodes(self.layout, free, shape) if units else frozenset()
        if not (why := topology.scattered(units, shape, fit.nodes, nodes)):
            return None
        always = topology.scattered(units, shape, fit.nodes, suitable_nodes(self.layout, up, shape))
        message = f"{count(len(nodes), 'node')} could take it now, but {why}."
        return Obstacle("unknown" if always and not shape.switches else "waits", "topology", message)

    @cached_property
    def _by_node(self) -> dict[str, list[Job]]:
        with suppress(UnavailableError):
            return self.cluster.derive(jobs_by_node)
        return {}

    @cached_property
    def _untimed(self) -> dict[str, Job]:
        return {name: job for name, jobs in self._by_node.items() for job in jobs if (job.time_limit or YEAR) >= YEAR}

    def _without_untimed(self, up: Where) -> Pool:
        """What would be free once every job with a time limit had ended."""
        hardware = dict(self.layout.pool(up).hardware)
        for name in self._untimed.keys() & hardware.keys():
            for job in (job for job in self._by_node[name] if (job.time_limit or YEAR) >= YEAR):
                cpus, memory, gpus = (
                    job.tres.get(tres, 0) // job.tres.get("node", 1) for tres in ("cpu", "mem", "gres/gpu")
                )
                hardware[name] = hardware[name].less(cpus, memory, (Gres("gpu", None, gpus),))
        return Pool(hardware)

    def _behind_untimed(self, up: Where, shape: Shape) -> Obstacle | None:
        if not self._untimed or not self._timed(up).fit(shape).lack:
            return None
        nodes = sorted(suitable_nodes(self.layout, up, shape) & self._untimed.keys())
        jobs = some(dict.fromkeys(f"job {self._untimed[name].id} ({self._untimed[name].user})" for name in nodes), 3)
        message = f"It needs what {jobs} holds with no time limit, so nobody can say when it will start."
        advice = "Ask that job's owner when it will end."
        return Obstacle("waits", "untimed-job", message, advice, rule="no-default-time") if nodes else None

    def _beside_idle_gpus(self, free: Where, shape: Shape, lack: Lack) -> Obstacle | None:
        pool = self.layout.pool(free)
        idle = pool.gpus
        if not shape.gpus or idle < shape.gpus:
            return None
        if lack.stage in (capacity.CPUS, capacity.MEMORY):
            return self._stranded(free, shape, lack)
        untyped = shape._replace(gres=tuple(ask._replace(type=None) for ask in shape.gres))
        easier = (
            ("other-type-idle", "of another type", untyped),
            ("other-feature-idle", f"on nodes without the features {shape.features}", shape._replace(features="")),
            ("other-node-idle", "on nodes that it doesn't name, or excludes", shape._replace(required="", excluded="")),
        )
        for cause, why, other in easier:
            if other != shape and not pool.fit(other).lack:
                advice = "It could start sooner if it can do without that condition."
                return Obstacle("waits", cause, f"{_idle(idle, free)}, but those that would do are {why}.", advice)
        nodes = "one node" if shape.max_nodes == 1 else f"{shape.nodes} nodes" if shape.nodes > 1 else "few nodes"
        needs = f"{count(shape.gpus, 'GPU')} on {nodes}" + ", with no other job there" * shape.exclusive
        message = f"{_idle(idle, free)}, but too few nodes have room at once: it needs {needs}."
        return Obstacle("waits", "too-few-nodes-free", message)

    def _stranded(self, free: Where, shape: Shape, lack: Lack) -> Obstacle:
        gpus_alone = shape._replace(cpus_per_task=0, node_cpus=1, cpus_per_gpu=0, memory=0, gpu_memory=0)
        gpus, nodes, jobs = self._strandings(free, gpus_alone, lack.tres)
        message = (
            f"{count(gpus, 'GPU')} idle on {nodes}, but it needs {amount(lack.tres, lack.need)} beside them "
            f"and the most that is free is {amount(lack.tres, lack.have)}." + (f" Held by {jobs}." if jobs else "")
        )
        return Obstacle("waits", "gpus-stranded", message, rule="gpus-stranded")

    def _stranding(self, free: Where, shape: Shape, tres: str) -> tuple[int, str, str]:
        pool = self.layout.pool(free)
        names = sorted(pool.with_gres_for(shape))
        jobs = {job.id: job for name in names[:20] for job in self._by_node.get(name, ())}
        shown = compress(names[:20]) + (f" and {len(names) - 20} more nodes" if len(names) > 20 else "")
        return sum(pool.hardware[name].has("gpu") for name in names), shown, culprits(jobs.values(), tres)

    def _busy(self, free: Where, shape: Shape) -> Obstacle:
        tres = "gres/gpu" if shape.gpus else "cpu"
        pool, asked = self.layout.pool(free), shape.tres(shape.nodes)
        asks = f"{count(shape.nodes, 'whole node')}" if shape.exclusive else amount(tres, asked[tres])
        asks += f" and {amount('mem', asked['mem'])}" if not shape.gpus and not shape.exclusive and asked["mem"] else ""
        have = amount(tres, pool.gpus if shape.gpus else pool.cpus)
        return Obstacle(
            "waits", "busy", f"Asks {asks}; the nodes that it may use in {free.partition} are busy, with {have} free."
        )

    def _has_room(self, partition: str, shape: Shape, seconds: int) -> bool:
        free = Where(partition, outside=self.layout.barred(seconds).now, state="free")
        return self.layout.pool(free).gpus >= shape.gpus and not self.layout.pool(free).fit(shape).lack

    def _idle_elsewhere(self, request: Request, prospect: Prospect, busy: Obstacle) -> Obstacle | None:
        if not prospect.shape.gpus or request.reservation:
            return None
        for other in moves(self.judge, request, "partition"):
            name = other.partitions[0]
            if self._roomy(name, prospect.shape, prospect.seconds) and not self.judge.obstacles(other):
                command = update(f"Partition={','.join((*request.partitions, name))}")
                message = f"{busy.message} Partition {name} has room for it now."
                return Obstacle("waits", "other-partition-idle", message, command=command)
        return None

    def _passed_over(self, job: Job, prospect: Prospect) -> Obstacle:
        if job.reason in _JUST_QUEUED:
            return Obstacle("waits", "starting", "There is room for it, and the scheduler hasn't tried it yet.")
        if job.reason != "Priority" and not planned_start(job, self.cluster.now):
            message = (
                "There seems to be room for it. Either that came free since Slurm last looked, or something that "
                "can't be read holds it back, such as GPU-to-core binding, --exclusive=user or --tmp."
            )
            return Obstacle("unknown", "unexplained", message)
        if not job.start and self._unreached:
            return self._unreached
        message = "There is room for it, but starting it would delay a job of higher priority."
        return Obstacle("waits", "priority", message, "A shorter --time may let backfill start it sooner.")

    @cached_property
    def _unreached(self) -> Obstacle | None:
        start, cluster = "There is room for it, but backfill", self.cluster
        if not backfill_runs(cluster):
            message = f"{start} is off, so it waits for every job ahead of it."
            return Obstacle("waits", "backfill-not-reached", message, rule="backfill-off")
        with suppress(UnavailableError):
            last = backfill_statistics(cluster)
            if last.last_depth < last.last_queue:
                message = (
                    f"{start} looked at only {last.last_depth:,} of the {count(last.last_queue, 'job')} in its queue."
                )
                return Obstacle("waits", "backfill-not-reached", message, rule="backfill-depth")
        return None


def _idle(gpus: int, where: Where) -> str:
    return f"Partition {where.partition} has {count(gpus, 'idle GPU')}"
