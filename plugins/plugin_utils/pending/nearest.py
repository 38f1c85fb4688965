"""The nearest request that could start: each obstacle in turn is got round by the least change that does it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..cluster.record import Record
from ..cluster.snapshot import UnavailableError
from ..cluster.units import MINUTE
from .judge import Judge
from .obstacle import Obstacle
from .request import GresAsk, Request, Shape

_MOST_CHANGES = 8
# A job that fills the gap between two reservations starts only if a scheduler runs in its very first second.
_SPARE_MINUTES = 2
_DROPPED = {"exclusive": False, "features": "", "required": "", "excluded": ""}

# The values that a part of the request could be lowered to, and how to set it.
Dial = tuple[range, Callable[[int], Request]]


def nearest(judge: Judge, request: Request) -> Request | None:
    for _ in range(_MOST_CHANGES):
        obstacle = next((o for o in judge.obstacles(request) if o.verdict == "never"), None)
        if obstacle is None:
            return request
        changed = (_turned(judge, request, obstacle, knob) for knob in (*obstacle.knobs, "partition", "qos"))
        found = next(filter(None, changed), None)
        if found is None:
            return None
        request = found
    return None


def _turned(judge: Judge, request: Request, obstacle: Obstacle, knob: str) -> Request | None:
    def stands(other: Request) -> bool:
        return _identity(obstacle) in map(_identity, judge.obstacles(other))

    if knob in ("partition", "qos"):
        return next((other for other in moves(judge, request, knob) if not judge.obstacles(other)), None)
    if dial := _dial(request, judge.prospects(request)[0].shape, knob):
        values, set_to = dial
        index = bisect_left(values, True, key=lambda value: stands(set_to(value)))
        spare = _SPARE_MINUTES if (knob, obstacle.cause) == ("time", "recurring-reservation") else 0
        return set_to(values[max(index - 1 - spare, 0)]) if index else None
    return next((other for other in _swaps(judge, request, knob) if not stands(other)), None)


def _identity(obstacle: Obstacle) -> tuple[object, ...]:
    """What stays the same while its numbers change."""
    return obstacle.cause, obstacle.knobs, obstacle.policy.rpartition(":")[0]


def moves(judge: Judge, request: Request, knob: str) -> Iterator[Request]:
    with suppress(UnavailableError):
        if knob == "qos":
            yield from (request._replace(qos=(name,)) for name in judge.granted_qos(request))
        else:
            names = (name for name, partition in judge.cluster.partitions.items() if _is_open(partition))
            yield from (request._replace(partitions=(name,)) for name in names if name not in request.partitions)


def _is_open(partition: Record) -> bool:
    closed = any(partition.get(name) for name in ("hidden", "root_only", "allow_groups", "alloc_nodes"))
    return partition.text("state") == "UP" and not closed


def _with(request: Request, **changes: object) -> Request:
    return request._replace(shape=request.shape._replace(**changes))  # type: ignore[arg-type]


def _dial(request: Request, applied: Shape, knob: str) -> Dial | None:
    """`applied` has the partition's defaults, which a job can undercut by naming its own value."""
    shape = request.shape
    per_node, per_task = shape.tasks_per_node or 1, shape.cpus_per_task or 1
    fewest_gres = shape.nodes if any(ask.per == "job" for ask in shape.gres) else 1

    def time(minutes: int) -> Request:
        return request._replace(time_limit=minutes * MINUTE, time_min=min(request.time_min, minutes * MINUTE))

    def gres(most: int) -> Request:
        return _with(request, gres=tuple(ask._replace(number=min(ask.number, most)) for ask in shape.gres))

    dials: dict[str, Dial] = {
        "time": (range(1, request.least_time // MINUTE), time),
        "gres": (range(fewest_gres, max((ask.number for ask in shape.gres), default=0)), gres),
        "nodes": (range(1, shape.nodes), lambda n: _on_nodes(request, n)),
        "tasks": (range(shape.nodes, shape.tasks), lambda n: _with(request, tasks=n)),
        "tasks_per_node": (
            range(1, shape.tasks_per_node),
            lambda n: _with(request, tasks_per_node=n, tasks=n * shape.nodes, node_cpus=n * per_task),
        ),
        "cpus_per_task": (range(1, per_task), lambda n: _with(request, cpus_per_task=n, node_cpus=n * per_node)),
        "cpus_per_gpu": (range(1, applied.cpus_per_gpu), lambda n: _with(request, cpus_per_gpu=n)),
        "node_cpus": (range(1, shape.node_cpus), lambda n: _with(request, node_cpus=n)),
        "gpu_memory": (range(1, applied.gpu_memory), lambda n: _with(request, memory=n, memory_per="gpu")),
        "memory": (
            range(1, applied.memory or 2**32) if shape.memory_per or applied.memory_per != "cpu" else range(0),
            lambda n: _with(request, memory=n, memory_per=applied.memory_per),
        ),
    }
    return dials.get(knob)


def _on_nodes(request: Request, nodes: int) -> Request:
    shape = request.shape
    follows_nodes = shape.tasks == shape.nodes * (shape.tasks_per_node or 1)
    tasks = nodes * (shape.tasks_per_node or 1) if follows_nodes else max(shape.tasks, nodes)
    return _with(request, nodes=nodes, max_nodes=nodes, max_is_guess=False, tasks=tasks)


def _swaps(judge: Judge, request: Request, knob: str) -> Iterator[Request]:
    shape = request.shape
    if knob in _DROPPED:
        yield _with(request, **{knob: _DROPPED[knob]})
    elif knob == "reservation":
        yield request._replace(reservation="")
    elif knob == "gres_type":
        # Requests are case-sensitive, so the same type in the nodes' spelling comes first.
        spelt = {kind.lower(): kind for node in judge.cluster.nodes.values() for kind in node.gpu_types if kind}
        for types in (spelt, {}):
            yield _with(request, gres=tuple(a._replace(type=types.get((a.type or "").lower())) for a in shape.gres))
    elif knob.startswith("at_least "):
        yield from _raised(request, knob.split()[1], int(knob.split()[2]))


def _raised(request: Request, tres: str, least: int) -> Iterator[Request]:
    shape = request.shape
    if tres == "node":
        yield _on_nodes(request, least)
    elif tres == "cpu":
        each = -(-least // shape.tasks)
        yield _with(request, cpus_per_task=each, node_cpus=each * (shape.tasks_per_node or 1))
    elif tres == "mem":
        yield _with(request, memory=-(-least // shape.nodes), memory_per="node")
    elif tres.startswith("gres/"):
        name, _, kind = tres.removeprefix("gres/").partition(":")
        own = next((ask for ask in shape.gres if ask.name == name), GresAsk(name, kind or None, 1, "node"))
        each = -(-least // shape.total(own._replace(number=1), shape.nodes))
        yield _with(request, gres=(*(ask for ask in shape.gres if ask != own), own._replace(number=each)))
