"""The queue."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ...module_utils.wire import Json
from .hostlist import expand
from .snapshot import Read
from .units import parse_time, read_tres
from .versions import Version

if TYPE_CHECKING:
    from .model import Cluster

T = TypeVar("T")

# Job names are printed raw, so only a separator that no user can guess keeps the records apart.
SEPARATOR = f"<{secrets.token_hex(4)}>"
_COLUMNS = (
    *("JobArrayID", "State", "UserName", "Account", "QOS", "Partition", "Reservation", "NodeList"),
    *("StartTime", "EndTime", "TimeLimit", "tres-alloc", "Reason", "Name", "Comment", "JobID", "PriorityLong"),
    *("SubmitTime", "EligibleTime", "Deadline", "SchedNodes", "Dependency"),
)


class Asked(NamedTuple):
    """What a job asks for, in squeue's words. Most jobs of a queue share one with others."""

    nodes: str
    max_nodes: str
    tasks: str
    cpus_per_task: str
    node_cpus: str
    tasks_per_node: str
    sockets: str
    memory: str
    tres: str
    per_job: str
    per_node: str
    per_task: str
    per_socket: str
    cpus_per_gpu: str
    memory_per_gpu: str
    features: str
    required: str
    licenses: str
    time_limit: str
    time_min: str
    switches: str
    over_subscribe: str
    excluded: str
    segment: str
    exclusive: str

    @property
    def whole_nodes(self) -> bool:
        """Before 26.05, --exclusive shows only in OverSubscribe."""
        return self.exclusive == "NODE" if self.exclusive else self.over_subscribe == "NO"


_ASKED = (
    *("NumNodes", "MaxNodes", "NumTasks", "cpus-per-task", "MinCpus", "NTPerNode", "Sockets", "MinMemory"),
    *("tres-alloc", "tres-per-job", "tres-per-node", "tres-per-task", "tres-per-socket", "cpus-per-tres"),
    *("mem-per-tres", "Feature", "ReqNodes", "Licenses", "TimeLimit", "MinTime", "ReqSwitch", "OverSubscribe"),
    *("ExcNodes", "SegmentSize", "Exclusive"),
)
_QUEUED = frozenset({"PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"})
_ADDED_IN = {"ExcNodes": (24, 5), "SegmentSize": (25, 5), "Exclusive": (26, 5)}


def _read(since: Version, before: Version) -> Read:
    columns = [name for name in dict.fromkeys(_COLUMNS + _ASKED) if _ADDED_IN.get(name, since) <= since]
    layout = ",".join(f"{column}:{SEPARATOR}" for column in columns)
    return Read("jobs", ("squeue", "--all", "--noheader", "--noconvert", f"--Format={layout}"), since, before, "jobs")


READS = tuple(starmap(_read, pairwise(((0, 0), *_ADDED_IN.values(), (100, 0)))))
JOBS = READS[-1]


@dataclass(slots=True)
class Job:
    id: str  # as squeue shows it: 12, 12_3, 12_[4-9%2] or 12+1
    state: str
    user: str
    account: str
    qos: str
    partitions: tuple[str, ...]
    reservation: str
    node_list: str
    start: int | None
    end: int | None
    time_limit: int | None  # seconds; None is unlimited. A queued job that names none shows its partition's MaxTime.
    tres: dict[str, int]  # held, or asked for while pending; GPUs only if they were tracked at submission
    reason: str
    name: str
    comment: str
    number: str  # the plain id that an array task or a component also has
    priority: int | None
    submitted: int | None
    eligible: int | None
    deadline: int | None
    planned_nodes: str
    dependency: str
    asked: Asked

    @property
    def pending(self) -> bool:
        return self.state in _QUEUED

    @property
    def running(self) -> bool:
        """Whether it holds nodes, suspended and completing jobs included."""
        return not self.pending and bool(self.node_list)

    @property
    def nodes(self) -> list[str]:
        return expand(self.node_list) if self.node_list else []

    @property
    def family(self) -> str:
        """The id of its array or heterogeneous job, or else its own."""
        return self.id.partition("_")[0].partition("+")[0]

    @property
    def target(self) -> str:
        """How scontrol and scancel name it. An array's bare id would take in its running tasks."""
        return re.sub(r"%\d+", "", self.id) if ":" not in self.id else f"{self.family}_[{_listed(self.array_tasks)}]"

    @property
    def array_tasks(self) -> list[range]:
        spans = re.findall(r"[\[,](\d+)(?:-(\d+))?(?::(\d+))?", self.id)
        return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans]

    @property
    def count(self) -> int:
        """How many jobs this record stands for."""
        return sum(map(len, self.array_tasks)) if "[" in self.id else 1


def parse_jobs(result: Json) -> list[Job]:
    """The columns are taken from the command, so that a snapshot saved by any release still opens."""
    specs = [spec.split(":", 1) for spec in result["argv"][-1].removeprefix("--Format=").split(",")]
    cells, width = result["out"].split(specs[0][1]), len(specs)
    rows = len(cells) // width
    table = {name: cells[index : rows * width : width] for index, (name, _) in enumerate(specs)}

    def column(name: str, parse: Callable[[str], T]) -> Iterable[T]:
        return map(cache(parse), table.get(name, [""] * rows))

    asked = map(cache(_asked), zip(*(table.get(name, [""] * rows) for name in _ASKED), strict=True))
    fields: tuple[Iterable[Any], ...] = (
        map(str.strip, table["JobArrayID"]),
        *(column(name, _word) for name in ("State", "UserName", "Account", "QOS")),
        column("Partition", lambda text: tuple(text.split(","))),
        *(column(name, _word) for name in ("Reservation", "NodeList")),
        *(column(name, _number) for name in ("StartTime", "EndTime")),
        column("TimeLimit", read_duration),
        column("tres-alloc", read_tres),
        *(table[name] for name in ("Reason", "Name")),
        *(column(name, _word) for name in ("Comment", "JobID")),
        *(column(name, _number) for name in ("PriorityLong", "SubmitTime", "EligibleTime", "Deadline")),
        *(column(name, _word) for name in ("SchedNodes", "Dependency")),
        asked,
    )
    return list(starmap(Job, zip(*fields, strict=True)))


def jobs_by_node(cluster: Cluster) -> dict[str, list[Job]]:
    """The running ones."""
    found: dict[str, list[Job]] = {}
    for job in cluster.jobs:
        for name in job.nodes if job.running else ():
            found.setdefault(name, []).append(job)
    return found


def read_duration(text: str) -> int | None:
    return parse_time(text) if text[:1].isdigit() else None


def _asked(cells: tuple[str, ...]) -> Asked:
    return Asked(*("" if cell in ("(null)", "N/A", "*") else cell for cell in cells))


def _word(text: str) -> str:
    return "" if text == "(null)" else text


def _number(text: str) -> int | None:
    return int(text) if text.isdigit() else None


def _listed(spans: list[range]) -> str:
    return ",".join(str(task) for span in spans for task in span)
