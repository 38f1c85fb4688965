"""Whether any nodes could ever take a request, and what they lack if not."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.hostlist import compress
from ..cluster.record import Record
from ..cluster.reservations import is_floating, reserved_gpus, window
from ..cluster.units import show_time
from ..prose import count, some
from . import capacity
from .capacity import Fit, Lack, hosts
from .layout import Layout, Where, longest_beside
from .obstacle import Obstacle, amount
from .request import Shape

_KNOBS = {
    "cpu": ("cpus_per_task", "cpus_per_gpu", "tasks_per_node", "tasks", "node_cpus", "memory", "gres"),
    "mem": ("memory", "gpu_memory", "gres"),
    "task": ("tasks", "cpus_per_task", "memory", "gres"),
}


def placement(layout: Layout, where: Where, shape: Shape, seconds: int) -> tuple[Fit, list[Obstacle]]:
    fit = layout.pool(where).fit(shape)
    if fit.lack and shape.max_is_guess and not (wider := layout.pool(where).fit(shape._replace(max_nodes=0))).lack:
        return wider, [_may_spread(fit.lack, shape, where)]
    if fit.lack:
        return fit, [lacking(fit.lack, shape, where)]
    return fit, [*_too_many_shards(layout, shape, fit), *_withheld(layout, where, shape, seconds)]


def lacking(lack: Lack, shape: Shape, where: Where) -> Obstacle:
    place = f"reservation {where.inside}" if where.inside else f"partition {where.partition}"
    moves = ("partition", "reservation")
    knobs = (*moves, *_KNOBS.get(lack.tres, ("gres",)))
    if lack.stage == capacity.FEATURE:
        message = f"Asks for the features {shape.features}; no node of {place} has them."
        return Obstacle("never", "no-such-feature", message, knobs=(*moves, "required", "features"))
    if lack.stage == capacity.GRES_TYPE:
        message = f"Asks for {lack.tres.removeprefix('gres/')}; no node of {place} that it may use has any."
        return Obstacle("never", "no-such-gres", message, knobs=(*moves, "required", "gres_type"))
    if lack.stage == capacity.NODE_LIST:
        message = f"Asks for the nodes {shape.required}; {place} has {lack.have} of those {lack.need}."
        return Obstacle("never", "node-list", message, knobs=(*moves, "required"))
    if lack.stage == capacity.NODES:
        message = f"Asks {count(shape.nodes, 'node')}; {place} has {lack.have} that could hold its share."
        return Obstacle("never", "too-large", message, knobs=(*moves, "excluded", "nodes"))
    need, have = (count(n, "task") if lack.tres == "task" else amount(lack.tres, n) for n in (lack.need, lack.have))
    if lack.stage == capacity.TOTAL:
        within = f" on {count(shape.max_nodes, 'node')}" if shape.max_nodes and not shape.max_is_guess else ""
        return Obstacle("never", "too-large", f"Asks {need}{within}; {place} can hold {have} of them.", knobs=knobs)
    message = f"Asks {need} on one node; the most on any node of {place} that it may use is {have}."
    if lack.tres == "mem" and shape.gpu_memory:
        message += f" Slurm wants {amount('mem', shape.gpu_memory)} for each GPU, whatever --mem says."
    return Obstacle("never", "node-too-small", message, knobs=knobs)


def _may_spread(lack: Lack, shape: Shape, where: Where) -> Obstacle:
    narrow = lacking(lack, shape, where)
    doubt = " It fits on more nodes, and squeue doesn't show whether its --nodes permits that."
    return narrow._replace(verdict="unknown", message=narrow.message + doubt)


def _too_many_shards(layout: Layout, shape: Shape, fit: Fit) -> Iterator[Obstacle]:
    asked = max((ask.number for ask in shape.gres if ask.name == "shard" and ask.per == "node"), default=0)
    if not asked or "multiple_sharing" in (layout.cluster.setting("SelectTypeParameters") or "").lower():
        return
    most = max(-(-kind.has("shard") // (kind.has("gpu") or 1)) for kind in fit.suitable)
    if asked > most:
        message = f"Asks {asked} shards; a job's shards must come from one GPU, which has {most}."
        yield Obstacle("never", "node-too-small", message, knobs=("gres",))


def _withheld(layout: Layout, where: Where, shape: Shape, seconds: int) -> Iterator[Obstacle]:
    """The nodes exist. Reservations or faults may still keep them from it."""
    if where.inside:
        yield from _beyond_own_reservation(layout, where.inside, shape)
    barred = layout.barred(0 if where.inside else seconds)
    if barred.always and not where.inside:
        where = where._replace(outside=barred.always)
        if layout.pool(where).fit(widest(shape)).lack:
            yield _always_reserved(layout, in_the_way(layout, where, shape), seconds)
            return
    if layout.pool(where._replace(state="up")).fit(widest(shape)).lack:
        yield _nodes_down(layout, where, shape)
    elif layout.pool(where._replace(state="up")).fit(shape).lack:
        yield _nodes_down(layout, where, shape)._replace(verdict="unknown")
    elif barred.standing and not where.inside:
        where = where._replace(outside=barred.always + barred.standing, state="up")
        if layout.pool(where).fit(shape).lack:
            names = in_the_way(layout, where._replace(outside=barred.standing), shape)
            message = f"The nodes that it needs are held by reservation {some(names)}, which lasts a year or more."
            advice = f"An administrator must end or shrink reservation {names[0]}, or let the job use it."
            yield Obstacle("needs_admin", "standing-reservation", message, advice)


def widest(shape: Shape) -> Shape:
    return shape._replace(max_nodes=0) if shape.max_is_guess else shape


def in_the_way(layout: Layout, where: Where, shape: Shape) -> list[str]:
    """Those of the reservations that hold nodes which could take this job."""
    usable = suitable_nodes(layout, Where(where.partition), shape)
    names = [name for name in where.outside if not usable.isdisjoint(layout.cluster.reservations[name].words("nodes"))]
    return names or list(where.outside)


def suitable_nodes(layout: Layout, where: Where, shape: Shape) -> frozenset[str]:
    pool = layout.pool(where)
    names = pool.named(pool.fit(widest(shape)).suitable)
    required = hosts(shape.required)
    if len(required) >= shape.nodes:
        return names & required
    return names - hosts(shape.excluded) if shape.excluded else names


def _always_reserved(layout: Layout, names: list[str], seconds: int) -> Obstacle:
    def longest(record: Record) -> int:
        start, end = window(record, layout.cluster.now)
        return max(int(longest_beside(record, end - start)), 0)

    name = max(names, key=lambda name: longest(layout.cluster.reservations[name]))
    record = layout.cluster.reservations[name]
    limit, floats = show_time(longest(record)), is_floating(record)
    what = f"keeps for jobs of {limit} or less" if floats else f"takes again and again, leaving gaps of {limit}"
    return Obstacle(
        "never",
        "short-pool" if floats else "recurring-reservation",
        f"Asks {show_time(seconds)}, and needs resources that reservation {name} {what}.",
        knobs=("partition", "exclusive", "gres", "time") if reserved_gpus(record)[0] else ("partition", "time"),
        rule="pool-blocks-large-jobs" if floats else "",
    )


def _beyond_own_reservation(layout: Layout, name: str, shape: Shape) -> Iterator[Obstacle]:
    record = layout.cluster.reservations[name]
    held = reserved_gpus(record)[0]
    if 0 < held < shape.gpus and "FLEX" not in record.words("flags"):
        message = f"Asks {count(shape.gpus, 'GPU')}; reservation {name} holds {held}."
        yield Obstacle("never", "too-large", message, knobs=("gres", "reservation"))


def _nodes_down(layout: Layout, where: Where, shape: Shape) -> Obstacle:
    usable = suitable_nodes(layout, where, shape)
    down = sorted(layout.down & usable) or sorted(layout.down & layout.pool(where).hardware.keys())
    required = layout.down & hosts(shape.required)
    nodes = [layout.cluster.nodes[name] for name in sorted(required) or down]
    states = (f"{n.name} is {'+'.join(sorted(n.state))}" + (f" ({n.reason})" if n.reason else "") for n in nodes[:3])
    up = len(usable - layout.down)
    more = f", and {len(nodes) - 3} more" if len(nodes) > 3 else ""
    message = f"Too few of the nodes that could take it are in service ({up} of {len(usable)}): "
    obstacle = Obstacle("needs_admin", "nodes-down", f"{message}{'; '.join(states)}{more}.")
    if any(not node.state.isdisjoint({"INVALID_REG", "FUTURE", "NOT_RESPONDING"}) for node in nodes):
        return obstacle._replace(advice=f"An administrator must repair {compress(node.name for node in nodes)}.")
    resume = ("scontrol", "update", f"NodeName={compress(node.name for node in nodes)}", "State=RESUME")
    advice = "Run it once the nodes are fit for use."
    return obstacle._replace(command=resume, by_admin=True, advice=advice)
