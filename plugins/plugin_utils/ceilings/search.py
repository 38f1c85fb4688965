"""The order and sizes of jobs that get one user the most GPUs.

Order matters, since a job is counted against limits that it isn't held to. The general problem is hard, so a greedy
answer comes first. It usually meets an upper bound, and only if it doesn't are other orders and sizes searched.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .forms import JOBS, SLACK, Form
from .hardware import GPU, NodeGroup
from .shapes import Meter, Shape

# A limit, or some nodes, that shapes share; and the GPUs that they can still get under it together.
Constraint = tuple[Hashable, int]


class Batch(NamedTuple):
    shape: Shape
    size: int  # GPUs of each job
    jobs: int
    taken: dict[NodeGroup, int]


class State(NamedTuple):
    used: dict[Meter, float]
    free: dict[NodeGroup, int]
    batches: tuple[Batch, ...] = ()
    gpus: int = 0


@dataclass
class Effort:
    """How many more times a shape may be tried. Counting, and not timing, keeps results repeatable."""

    left: int


class Search:
    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._rates: dict[Meter, float] = {}
        for shape in shapes:
            for meter in shape.checks:
                self._rates[meter] = max(self._rates.get(meter, 0), _gpus_per_unit(shape.form, meter.unit))
        # Whether it pays to use few jobs.
        self.counts_jobs = any(meter.unit in (JOBS, "cpu", "billing") for meter in self._rates)
        by_payer: dict[tuple[str, str], list[Meter]] = {}
        for meter in self._rates:
            by_payer.setdefault(meter[:2], []).append(meter)
        self._charged = {
            shape: [m for payer in shape.payers for m in by_payer.get(payer, ()) if m.unit in shape.form.units]
            for shape in (shapes if self.counts_jobs else map(_packable, shapes))
        }
        self.shapes = sorted(self._charged, key=self._rank)
        self.start = State({}, {group: group.gpus for shape in shapes for group in shape.form.groups})

    def _rank(self, shape: Shape) -> tuple[bool, int, bool, int]:
        """First those that nothing limits, then that use up least of others' room, then with least choice of nodes."""
        charged = len(self._charged[shape])
        return bool(charged), charged - len(shape.checks), not shape.form.exclusive, shape.form.total

    def best(self, effort: Effort) -> tuple[State, int]:
        """The best state found, and a number of GPUs that none can exceed."""
        best = self.start
        for shape in self.shapes:
            while size := self._largest(best, shape):
                best = self.after(best, shape, size, _count(best, shape, size))
        bound = self._bound(self.start, best)
        best, _ = self._improve(best, bound, effort, every_size=False)
        best, finished = self._improve(best, bound, effort, every_size=True)
        return best, best.gpus if finished else bound

    def _improve(self, best: State, bound: int, effort: Effort, *, every_size: bool) -> tuple[State, bool]:
        seen = set()
        stack = [self._moves(self.start, every_size)]
        while stack and best.gpus < bound:
            if effort.left <= 0:
                return best, False
            state = next(stack[-1], None)
            if state is None:
                stack.pop()
                continue
            effort.left -= 1
            key = (frozenset(state.used.items()), *state.free.values())
            if key not in seen:
                seen.add(key)
                effort.left -= len(self.shapes)
                best = state if state.gpus > best.gpus else best
                if state.gpus + self._bound(state, best) > best.gpus:
                    stack.append(self._moves(state, every_size))
        return best, True

    def _moves(self, state: State, every_size: bool) -> Iterator[State]:
        for shape in self.shapes:
            if largest := self._largest(state, shape):
                for size in range(largest, shape.form.smallest - 1, -shape.form.step) if every_size else (largest,):
                    yield self.after(state, shape, size, 1 if every_size else _count(state, shape, size))

    def _largest(self, state: State, shape: Shape) -> int:
        room: dict[str, float] = {}
        for meter, limit in shape.checks.items():
            room[meter.unit] = min(room.get(meter.unit, math.inf), limit.amount - state.used.get(meter, 0))
        if room.get(GPU, 1) <= 0:
            return 0
        return shape.form.largest_within(room, sum(_free(state, shape.form).values()))

    def after(self, state: State, shape: Shape, size: int, jobs: int) -> State:
        used, free, taken, wanted = dict(state.used), dict(state.free), {}, size * jobs
        for meter in self._charged[shape]:
            used[meter] = used.get(meter, 0) + shape.form.cost(meter.unit, size) * jobs
        for group, available in _free(state, shape.form).items():
            if amount := min(wanted, available):
                taken[group], free[group], wanted = amount, free[group] - amount, wanted - amount
        return State(used, free, (*state.batches, Batch(shape, size, jobs, taken)), state.gpus + size * jobs)

    def _bound(self, state: State, best: State) -> int:
        """No more than this can be added: name one constraint for each shape, and sum the room in those named."""
        live = [shape for shape in self.shapes if self._largest(state, shape)]
        rooms = [self._constraints(state, shape) for shape in live]
        shared = Counter(constraint for room in rooms for constraint in room)
        # What stops the best state so far is likely to stop any.
        full = {key for shape in live for key, gpus in self._constraints(best, shape) if gpus <= 0}
        orders = (
            lambda c: (c[0] not in full, -shared[c], c[1]),
            lambda c: (c[1], -shared[c]),
            lambda c: c[1] / shared[c],
        )
        bound = sum(state.free[group] for group in {group for shape in live for group in shape.form.groups})
        for order in orders:
            if state.gpus + bound > best.gpus:
                bound = min(bound, _cover(rooms, sorted(shared, key=order)))
        return bound

    def _constraints(self, state: State, shape: Shape) -> list[Constraint]:
        found: list[Constraint] = [(shape.form.groups, sum(state.free[group] for group in shape.form.groups))]
        for meter, limit in shape.checks.items():
            if (rate := self._rates[meter]) < math.inf:
                found.append(((meter, limit.amount), int((limit.amount - state.used.get(meter, 0)) * rate + SLACK)))
        return found


def _cover(rooms: Sequence[Sequence[Constraint]], preferred: Sequence[Constraint]) -> int:
    """The room in a set of constraints that leaves no shape out, and has none to spare."""
    position = {constraint: index for index, constraint in enumerate(preferred)}
    chosen = {min(room, key=position.__getitem__) for room in rooms}
    covered: dict[Constraint, list[Sequence[Constraint]]] = {}
    for room in rooms:
        for constraint in chosen.intersection(room):
            covered.setdefault(constraint, []).append(room)
    for constraint in sorted(chosen, key=lambda c: (-c[1], position[c])):
        if all(len(chosen.intersection(room)) > 1 for room in covered[constraint]):
            chosen.remove(constraint)
    return sum(gpus for _, gpus in chosen)


def _packable(shape: Shape) -> Shape:
    """Jobs of one GPU fill nodes without gaps."""
    form = shape.form
    leaves_gaps = form.nodes_matter and form.smallest == 1 and form.largest < form.total
    return replace(shape, form=replace(form, largest=1)) if leaves_gaps else shape


def _count(state: State, shape: Shape, size: int) -> int:
    fits = (
        int((limit.amount - state.used.get(meter, 0)) / cost + SLACK)
        for meter, limit in shape.checks.items()
        if (cost := shape.form.cost(meter.unit, size))
    )
    return min([sum(_free(state, shape.form).values()) // size, *fits])


def _free(state: State, form: Form) -> dict[NodeGroup, int]:
    return {group: state.free[group] - state.free[group] % form.step for group in form.groups}


def _gpus_per_unit(form: Form, unit: str) -> float:
    if unit == GPU:
        return 1
    # Costs rise in steps of a node, so the thriftiest size is within a node of the largest.
    sizes = (form.smallest, *range(max(form.smallest, form.largest - form.width), form.largest + 1))
    return max(size / cost if (cost := form.cost(unit, size)) else math.inf for size in sizes)
