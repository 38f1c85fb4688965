"""sbatch's options, read as a Request."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TypeVar

from ...module_utils.errors import SlurmwardError
from ..cluster.hostlist import expand
from ..cluster.units import MINUTE, parse_size, parse_time
from .request import UNLIMITED, GresAsk, Request, Shape, parse_asks

T = TypeVar("T")

# As getopt has them: a short form follows a slash, `=` takes a value, and `?` may take one after an equals sign.
_JUDGED = """account/A= array/a= constraint/C= cpus-per-gpu= cpus-per-task/c= exclude/x= exclusive? gpus/G=
    gpus-per-node= gpus-per-socket= gpus-per-task= gres= licenses/L= mem= mem-per-cpu= mem-per-gpu= mincpus=
    nodelist/w= nodes/N= ntasks/n= ntasks-per-gpu= ntasks-per-node= partition/p= qos/q= reservation= segment=
    sockets-per-node= tasks-per-node= time/t= time-min= tres-per-task= uid="""
_NOT_JUDGED = """batch= bb= bbf= begin/b= cluster= cluster-constraint= clusters/M= consolidate-segments contiguous
    core-spec/S= cores-per-socket= deadline= dependency/d= extra= extra-node-info/B= gid= gres-flags= hint= hold/H
    mcs-label= network= nodefile/F= ntasks-per-core= ntasks-per-socket= overcommit/O oversubscribe/s resources=
    resv-ports? spread-job spread-segments switches= thread-spec= threads-per-core= tmp= wckey="""
_HARMLESS = """acctg-freq= chdir/D= comment= container= container-id= container-type= cpu-freq= delay-boot=
    distribution/m= error/e= export= export-file= get-user-env? gpu-bind= gpu-freq= ignore-pbs input/i= job-name/J=
    kill-on-invalid-dep= mail-type= mail-user= mem-bind= nice? no-kill/k? no-requeue oom-kill-step? open-mode= output/o=
    parsable prefer= priority= profile= propagate? quiet/Q reboot requeue? signal= stepmgr test-only tres-bind=
    use-min-nodes verbose/v wait/W wait-all-nodes= wrap="""
_OPTION = re.compile(r"([\w-]+)(?:/(\w))?([=?]?)")
_GRES = re.compile(r"[A-Za-z][\w./-]*(:[\w.+-]+){0,2}(=\d+)?", re.ASCII)
_HIGHEST = 2**32
_MEMORIES = {"mem": "node", "mem-per-cpu": "cpu", "mem-per-gpu": "gpu"}
_GRES_OPTIONS = {
    "gres": ("node", ""),
    "tres-per-task": ("task", ""),
    "gpus": ("job", "gpu:"),
    **{f"gpus-per-{per}": (per, "gpu:") for per in ("node", "socket", "task")},
}


class Typed(NamedTuple):
    """Its account, QOS and partitions are empty where the options name none."""

    request: Request
    array: list[range]
    not_judged: list[str]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SlurmwardError(f"slurmward_request: {message[:300]}.")


class _Given(dict[str, str]):
    """The text of each option, by its long name."""

    def value(self, name: str, parse: Callable[[str], T], default: T) -> T:
        try:
            return parse(self[name]) if name in self else default
        except ValueError as error:
            raise SlurmwardError(f"slurmward_request: --{name}: {error}.") from None


def parse_sbatch(user: str, words: Sequence[str]) -> Typed:
    given = _Given(_options(words))
    request = Request(
        user or given.get("uid", ""),
        given.get("account", "").lower(),
        _names(given.get("qos", "").lower()),
        _names(given.get("partition", "")),
        given.get("reservation", ""),
        _shape(given),
        given.value("time", _time, 0),
        given.value("time-min", _time, 0),
        given.get("licenses", ""),
    )
    doubtful = [f"--{name}" for name, _, _ in _OPTION.findall(_NOT_JUDGED) if name in given]
    return Typed(request, given.value("array", _array, []), doubtful)


def _shape(given: _Given) -> Shape:
    value = given.value
    memories = [(name, per) for name, per in _MEMORIES.items() if name in given]
    if len(memories) > 1:
        raise SlurmwardError(f"slurmward_request: --{memories[0][0]} and --{memories[1][0]} exclude each other.")
    none: tuple[GresAsk, ...] = ()
    gres = [ask for name, (per, prefix) in _GRES_OPTIONS.items() for ask in value(name, _gres_of(per, prefix), none)]
    nodes, max_nodes = value("nodes", _node_range, (0, 0))
    required = value("nodelist", lambda text: len(expand(text)), 0)
    per_node = value("ntasks-per-node", _count, value("tasks-per-node", _count, 0))
    task_cpus = re.search(r"\bcpu[=:](\d+)", given.get("tres-per-task", ""))
    shape = Shape(
        nodes=nodes or required or 1,
        max_nodes=max_nodes,
        tasks_per_node=per_node,
        cpus_per_task=value("cpus-per-task", _count, int(task_cpus[1]) if task_cpus else 0),
        cpus_per_gpu=value("cpus-per-gpu", _count, 0),
        sockets=value("sockets-per-node", _count, 1),
        memory=value(memories[0][0], lambda text: parse_size(text, "m"), 0) if memories else 0,
        memory_per=memories[0][1] if memories else "",
        gres=tuple(gres),
        exclusive=given.get("exclusive") == "",
        features=given.get("constraint", ""),
        required=given.get("nodelist", ""),
        excluded=value("exclude", lambda text: text if expand(text) else "", ""),
        segment=value("segment", _count, 0),
    )
    shape = _with_tasks(shape, value("ntasks", _count, 0), value("ntasks-per-gpu", _count, 0), nodes)
    return shape._replace(node_cpus=max(shape.node_cpus, value("mincpus", _count, 1)))


def _options(words: Sequence[str]) -> dict[str, str]:
    parser = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    bare: set[str] = set()
    for name, short, takes in _OPTION.findall(f"{_JUDGED} {_NOT_JUDGED} {_HARMLESS}"):
        flags = [f"--{name}", *[f"-{short}"] * bool(short)]
        if takes:
            parser.add_argument(*flags, dest=name)
        else:
            parser.add_argument(*flags, dest=name, action="store_const", const="")
        bare.update(flags if takes == "?" else ())
    parser.add_argument("script", nargs=argparse.REMAINDER)
    given = vars(parser.parse_args([f"{word}=" if word in bare else word for word in words]))
    return {name: text.strip() for name, text in given.items() if name != "script"}


def _with_tasks(shape: Shape, tasks: int, per_gpu: int, nodes_given: int) -> Shape:
    """Fills in the counts of tasks and nodes that sbatch works out from each other."""
    per_task = next((ask.number for ask in shape.gres if ask.per == "task" and ask.name == "gpu"), 0)
    in_all = next((ask.number for ask in shape.gres if ask.per == "job"), 0)
    each_node = next((ask.number for ask in shape.gres if ask.per == "node" and ask.name == "gpu"), 0)
    if in_all and each_node and not nodes_given:
        shape = shape._replace(nodes=math.ceil(in_all / each_node), max_nodes=math.ceil(in_all / each_node))
    if per_gpu and tasks and not shape.gpus:
        shape = shape._replace(gres=(*shape.gres, GresAsk("gpu", None, math.ceil(tasks / per_gpu), "job")))
    tasks = tasks or per_gpu * shape.gpus or (in_all // per_task if per_task else 0)
    if tasks and shape.tasks_per_node and not nodes_given:
        shape = shape._replace(nodes=max(shape.nodes, math.ceil(tasks / shape.tasks_per_node)))
    if tasks:
        shape = shape._replace(nodes=min(shape.nodes, tasks), max_nodes=min(shape.max_nodes or tasks, tasks))
    elif not shape.max_nodes and not in_all:
        shape = shape._replace(max_nodes=shape.nodes)
    tasks = tasks or shape.nodes * (shape.tasks_per_node or 1)
    on_each = shape.tasks_per_node if tasks == shape.nodes * shape.tasks_per_node else 1
    return shape._replace(tasks=tasks, node_cpus=on_each * (shape.cpus_per_task or 1))


def _count(text: str) -> int:
    number = parse_size(text, "")
    if not 0 < number < _HIGHEST:
        raise ValueError(f"{text} isn't between 1 and {_HIGHEST - 1}")
    return number


def _node_range(text: str) -> tuple[int, int]:
    counts = [_count(part) for part in re.split(r"[-,]", text.partition(":")[0])]
    if counts != sorted(counts):
        raise ValueError(f"{text} doesn't go from low to high")
    return counts[0], counts[-1]


def _time(text: str) -> int:
    if text.lower() in ("0", "-1", "infinite", "unlimited"):
        return UNLIMITED
    return min(math.ceil(parse_time(text) / MINUTE) * MINUTE, UNLIMITED)


def _gres_of(per: str, prefix: str) -> Callable[[str], tuple[GresAsk, ...]]:
    def parse(text: str) -> tuple[GresAsk, ...]:
        items = [prefix + item for item in text.split(",")]
        counted = not prefix or all(item.rpartition(":")[2].isdecimal() for item in items)
        if not counted or not all(_GRES.fullmatch(item) for item in items) or re.search(r":-\d", ",".join(items)):
            raise ValueError(f"{text[:60]!r} isn't like " + ("2 or h100:2" if prefix else "gpu:2 or gpu:h100:2"))
        return parse_asks(",".join(items), per)

    return parse


def _array(text: str) -> list[range]:
    spans = [
        re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", item)
        for item in text.partition("%")[0].split(",")
    ]
    if not all(spans):
        raise ValueError(f"{text[:60]!r} isn't like 0-15 or 1,3,5%2")
    return [range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1)) for span in spans if span]


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(",")))
