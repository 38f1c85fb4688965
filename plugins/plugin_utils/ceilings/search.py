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

from .hardware import NodeGroup
from .shapes import JOBS, Meter, Shape, largest_size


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
        meters = list(dict.fromkeys(meter for shape in shapes for meter in shape.checks))
        # Whether it pays to use few jobs.
        self.counts_jobs = any(meter.unit in (JOBS, "cpu", "billing") for meter in meters)
        by_payer: dict[tuple[str, str], list[Meter]] = {}
        for meter in meters:
            by_payer.setdefault(meter[:2], []).append(meter)
        self._charged = {
            shape: [m for payer in shape.payers for m in by_payer.get(payer, ()) if shape.cost(m.unit, shape.largest)]
            for shape in map(self._packable, shapes)
        }
        # First those that use up least of other routes' room, and then those with least choice of nodes.
        self.shapes = sorted(
            self._charged,
            key=lambda s: (len(self._charged[s]) - len(s.checks), not s.exclusive, sum(g.gpus for g in s.groups)),
        )
        self._rates: dict[Meter, float] = {}
        for shape in self.shapes:
            for meter in shape.checks:
                self._rates[meter] = max(self._rates.get(meter, 0), _gpus_per_unit(shape, meter.unit))
        self.start = State({}, {group: group.gpus for shape in shapes for group in shape.groups})

    def _packable(self, shape: Shape) -> Shape:
        """Small jobs fill nodes without gaps."""
        leaves_gaps = shape.nodes_matter and shape.largest < sum(group.gpus for group in shape.groups)
        return replace(shape, largest=1) if leaves_gaps and shape.smallest == 1 and not self.counts_jobs else shape

    def best(self, effort: Effort) -> tuple[State, int]:
        """The best state found, and a number of GPUs that none can exceed."""
        best = self.start
        for shape in sorted(self.shapes, key=lambda shape: bool(shape.checks or self._charged[shape])):
            while size := self._largest(best, shape):
                best = self._after(best, shape, size, self._count(best, shape, size))
        bound = self._bound(self.start)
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
                if state.gpus + self._bound(state) > best.gpus:
                    stack.append(self._moves(state, every_size))
        return best, True

    def _moves(self, state: State, every_size: bool) -> Iterator[State]:
        for shape in self.shapes:
            if largest := self._largest(state, shape):
                for size in range(largest, shape.smallest - 1, -shape.step) if every_size else (largest,):
                    yield self._after(state, shape, size, 1 if every_size else self._count(state, shape, size))

    def _largest(self, state: State, shape: Shape) -> int:
        room = [(meter.unit, limit.amount - state.used.get(meter, 0)) for meter, limit in shape.checks.items()]
        return largest_size(shape, room, sum(_free(state, shape).values()))

    def _count(self, state: State, shape: Shape, size: int) -> int:
        fits = (
            int((limit.amount - state.used.get(meter, 0)) / cost + 1e-9)
            for meter, limit in shape.checks.items()
            if (cost := shape.cost(meter.unit, size))
        )
        return min([sum(_free(state, shape).values()) // size, *fits])

    def _after(self, state: State, shape: Shape, size: int, jobs: int) -> State:
        used, free, taken, wanted = dict(state.used), dict(state.free), {}, size * jobs
        for meter in self._charged[shape]:
            used[meter] = used.get(meter, 0) + shape.cost(meter.unit, size) * jobs
        for group, available in _free(state, shape).items():
            if amount := min(wanted, available):
                taken[group], free[group], wanted = amount, free[group] - amount, wanted - amount
        return State(used, free, (*state.batches, Batch(shape, size, jobs, taken)), state.gpus + size * jobs)

    def _bound(self, state: State) -> int:
        """No more than this can be added: name one constraint for each shape, and sum the room in those named."""
        live = [shape for shape in self.shapes if self._largest(state, shape)]
        rooms = [self._rooms(state, shape) for shape in live]
        shared = Counter(constraint for room in rooms for constraint in room)
        tightest = {min(room, key=lambda c: (c[1], -shared[c])) for room in rooms}
        broadest = {min(room, key=lambda c: c[1] / shared[c]) for room in rooms}
        hardware = sum(state.free[group] for group in {group for shape in live for group in shape.groups})
        return min(hardware, *(sum(gpus for _, gpus in cover) for cover in (tightest, broadest)))

    def _rooms(self, state: State, shape: Shape) -> list[tuple[Hashable, int]]:
        rooms: list[tuple[Hashable, int]] = [(shape.groups, sum(state.free[group] for group in shape.groups))]
        for meter, limit in shape.checks.items():
            if self._rates[meter] < math.inf:
                left = limit.amount - state.used.get(meter, 0)
                rooms.append(((meter, limit.amount), int(left * self._rates[meter] + 1e-9)))
        return rooms


def _free(state: State, shape: Shape) -> dict[NodeGroup, int]:
    return {group: state.free[group] - state.free[group] % shape.step for group in shape.groups}


def _gpus_per_unit(shape: Shape, unit: str) -> float:
    sizes = (shape.smallest, min(shape.width * shape.fewest_nodes, shape.largest), shape.largest)
    return max(size / cost if (cost := shape.cost(unit, size)) else math.inf for size in sizes)
