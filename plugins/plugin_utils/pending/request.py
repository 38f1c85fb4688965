"""What a job asks for, whether it is in the queue or was only typed."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

from ..cluster.conf.gres_spec import parse_gres
from ..cluster.jobs import Asked, Job, read_duration
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.selection import gives_whole_nodes, schedules_memory
from ..cluster.units import read_tres

UNLIMITED = 2**40  # seconds, as a time limit


class GresAsk(NamedTuple):
    name: str
    type: str | None
    number: int
    per: str  # job, node, socket or task

    @property
    def tres(self) -> str:
        return f"gres/{self.name}" + (f":{self.type}" if self.type else "")


class Shape(NamedTuple):
    """The part of a request that nodes must hold. Zero is "not given"."""

    nodes: int = 1
    max_nodes: int = 0
    max_is_guess: bool = False  # squeue prints its own estimate where the job names no maximum
    tasks: int = 1
    tasks_per_node: int = 0
    cpus_per_task: int = 0
    node_cpus: int = 1
    cpus_per_gpu: int = 0
    sockets: int = 1
    memory: int = 0
    memory_per: str = ""  # node, cpu or gpu; empty for the default. 0 per node is all of it.
    gpu_memory: int = 0  # DefMemPerGPU, which Slurm wants free for each GPU even of a job that names --mem
    gres: tuple[GresAsk, ...] = ()
    exclusive: bool = False
    features: str = ""
    required: str = ""
    excluded: str = ""
    segment: int = 0
    switches: int = 0

    def total(self, ask: GresAsk, nodes: int) -> int:
        return ask.number * {"job": 1, "node": nodes, "socket": nodes * self.sockets, "task": self.tasks}[ask.per]

    def gres_totals(self, nodes: int) -> dict[str, int]:
        """By TRES name. Two ways of asking for the same thing describe it twice; they don't add up."""
        totals: dict[str, int] = {}
        for ask in self.gres:
            totals[ask.tres] = max(totals.get(ask.tres, 0), self.total(ask, nodes))
        for name in {ask.name for ask in self.gres if ask.type}:
            typed = sum(number for tres, number in totals.items() if tres.startswith(f"gres/{name}:"))
            totals[f"gres/{name}"] = max(totals.get(f"gres/{name}", 0), typed)
        return totals

    def tres(self, nodes: int) -> dict[str, int]:
        """The least that it holds on so many nodes, whole nodes aside."""
        totals = self.gres_totals(nodes)
        gpus = totals.get("gres/gpu", 0)
        cpus = max(self.tasks * (self.cpus_per_task or 1), nodes * self.node_cpus, gpus * self.cpus_per_gpu)
        memory = self.memory * {"cpu": cpus, "gpu": gpus}.get(self.memory_per, nodes)
        return {"cpu": cpus, "mem": memory, "node": nodes} | {tres.lower(): n for tres, n in totals.items()}

    @property
    def gpus(self) -> int:
        return self.gres_totals(self.nodes).get("gres/gpu", 0)


class Request(NamedTuple):
    user: str
    account: str
    qos: tuple[str, ...]
    partitions: tuple[str, ...]
    reservation: str
    shape: Shape
    time_limit: int = 0  # 0 takes whatever the partition and the limits give
    time_min: int = 0
    licenses: str = ""

    @property
    def least_time(self) -> int:
        return self.time_min or self.time_limit


class Defaults(NamedTuple):
    """What a partition gives a job that doesn't say."""

    cpus_per_gpu: int
    memory_per_gpu: int
    memory: int
    memory_per: str
    max_memory: int
    max_memory_per: str
    exclusive: bool

    @classmethod
    def of(cls, cluster: Cluster, partition: Record) -> Defaults:
        def setting(key: str) -> int:
            value = cluster.typed_setting(key)
            return value if isinstance(value, int) else 0

        def memory(kind: str) -> tuple[int, str]:
            own = [(partition.number(f"{kind.lower()}_mem_per_{per}") or 0, per) for per in ("cpu", "node")]
            shared = [(setting(f"{kind}MemPerCPU"), "cpu"), (setting(f"{kind}MemPerNode"), "node")]
            return next((pair for pair in own + shared if pair[0]), (0, ""))

        default, per = memory("Def")
        return cls(
            partition.number("def_cpu_per_gpu") or setting("DefCpuPerGPU"),
            partition.number("def_mem_per_gpu") or setting("DefMemPerGPU"),
            default,
            per or ("node" if schedules_memory(cluster) else "cpu"),
            *memory("Max"),
            gives_whole_nodes(cluster, partition),
        )

    def applied_to(self, shape: Shape) -> Shape:
        gpus = any(ask.name == "gpu" for ask in shape.gres)
        memory, per = shape.memory, shape.memory_per
        if not per:
            memory, per = (
                (self.memory_per_gpu, "gpu") if gpus and self.memory_per_gpu else (self.memory, self.memory_per)
            )
        node_cpus = shape.node_cpus
        if per == "node" and self.max_memory_per == "cpu":
            node_cpus = max(node_cpus, math.ceil(memory / self.max_memory))
        return shape._replace(
            memory=memory,
            memory_per=per,
            gpu_memory=memory if per == "gpu" else self.memory_per_gpu * gpus,
            node_cpus=node_cpus,
            cpus_per_gpu=shape.cpus_per_gpu or (self.cpus_per_gpu if gpus and not shape.cpus_per_task else 0),
            exclusive=shape.exclusive or self.exclusive,
        )


def parse_asks(text: str, per: str) -> tuple[GresAsk, ...]:
    """From `gres/gpu:h100:2`, `gres:gpu:2`, `cpu=4,gres/gpu=2` or sbatch's `gpu:2`."""
    items = (item for item in text.split(",") if item and not re.match(r"cpu[=:]|license/|none$", item))
    spelt = ",".join(re.sub(r"^gres[:/]", "", item).replace("=", ":") for item in items)
    return tuple(GresAsk(*gres, per) for gres in parse_gres(spelt) if gres.count)


def license_counts(text: str) -> dict[str, int]:
    """Empty for `a|b`, where any one will do."""
    items = re.findall(r"([^,;:*=]+)(?:[:*=](\d+))?", "" if "|" in text else text)
    return {name: int(number or 1) for name, number in items}


def queued_request(job: Job, defaults: Defaults) -> Request:
    shape, limit, least = _queued(job.asked, defaults)
    qos = tuple(job.qos.split(","))
    return Request(job.user, job.account, qos, job.partitions, job.reservation, shape, limit, least, job.asked.licenses)


@lru_cache(maxsize=65536)
def _queued(asked: Asked, defaults: Defaults) -> tuple[Shape, int, int]:
    tres = read_tres(asked.tres)
    nodes = tres.get("node") or _number(asked.nodes) or 1
    cpus_per_task = _number(asked.cpus_per_task)
    ways = {"job": asked.per_job, "node": asked.per_node, "socket": asked.per_socket, "task": asked.per_task}
    shape = Shape(
        nodes=nodes,
        max_nodes=max(_number(asked.max_nodes), nodes),
        max_is_guess=asked.max_nodes == asked.nodes,
        tasks=_number(asked.tasks) or nodes,
        tasks_per_node=_number(asked.tasks_per_node),
        cpus_per_task=cpus_per_task if cpus_per_task > 1 or "cpu" in asked.per_task else 0,
        node_cpus=_number(asked.node_cpus) or 1,
        cpus_per_gpu=_own_per_gpu(asked.cpus_per_gpu),
        sockets=_number(asked.sockets) or 1,
        gres=tuple(ask for per, text in ways.items() for ask in parse_asks(text, per)),
        exclusive=asked.whole_nodes,
        features=asked.features,
        required=asked.required,
        excluded=asked.excluded,
        segment=_number(asked.segment),
        switches=_number(asked.switches),
    )
    memory, per = _memory(asked, shape, tres, defaults)
    limit = UNLIMITED if asked.time_limit == "UNLIMITED" else read_duration(asked.time_limit) or 0
    return shape._replace(memory=memory, memory_per=per), limit, read_duration(asked.time_min) or 0


def _memory(asked: Asked, shape: Shape, tres: dict[str, int], defaults: Defaults) -> tuple[int, str]:
    """squeue doesn't say what MinMemory is per, or whether it is a default; the total in the TRES tells."""
    if per_gpu := _own_per_gpu(asked.memory_per_gpu):
        return per_gpu, "gpu"
    total, cpus, each = tres.get("mem", 0), tres.get("cpu", 1), read_tres(f"mem={asked.memory}").get("mem", 0)
    if asked.memory_per_gpu:
        # MinMemory then shows DefMemPerGPU, whatever the job asked for.
        usual = defaults.memory * (cpus if defaults.memory_per == "cpu" else shape.nodes)
        if total in (each * shape.gpus, usual, 0):
            return 0, ""
        spreads = cpus > shape.nodes and _number(asked.nodes) > shape.nodes
        return (total // cpus, "cpu") if spreads else (total // shape.nodes, "node")
    if each == defaults.memory:
        return 0, ""
    return each, "cpu" if each and cpus > shape.nodes and total >= each * cpus else "node"


def _own_per_gpu(text: str) -> int:
    """A default is printed as `gpu:N`, and the job's own as `gres/gpu:N`."""
    return _number(text.rpartition(":")[2]) if text.startswith("gres") else 0


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
