"""Interleaved timing, and the table."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Timed = Callable[[], float]  # does some work, and returns the seconds of the part that counts


@dataclass(frozen=True)
class Figure:
    work: str
    measured: float
    baseline: float | None = None  # None: `measured` stands by itself
    against: str = ""
    at_most: float | None = None
    times_faster: float | None = None  # the target, where it is put that way round
    unit: str = "s"
    column: str = ""  # of the second table, where the same work stands at each size and connection

    @property
    def value(self) -> float:
        if self.baseline is None:
            return self.measured
        return self.baseline / self.measured if self.times_faster else self.measured / self.baseline

    @property
    def met(self) -> bool | None:
        if self.times_faster:
            return self.value >= self.times_faster
        return None if self.at_most is None else self.value <= self.at_most

    def cells(self) -> list[str]:
        suffix = f" {self.unit}" if self.baseline is None else "x faster" if self.times_faster else "x"
        target = f">= {self.times_faster:g}" if self.times_faster else f"<= {self.at_most:g}" if self.at_most else ""
        return [
            self.work,
            self._amount(self.measured),
            "" if self.baseline is None else f"{self._amount(self.baseline)} {self.against}",
            "" if self.baseline is None else f"{self.value:.2f}{suffix}",
            target and target + suffix,
            {True: "met", False: "MISSED", None: ""}[self.met],
        ]

    def _amount(self, amount: float) -> str:
        return f"{amount:.{2 if self.unit == 's' else 0}f} {self.unit}".strip()


def tables(figures: Sequence[Figure]) -> str:
    """As Markdown."""
    main = [["Work", "Measured", "Baseline", "Ratio", "Target", ""], *(f.cells() for f in figures if not f.column)]
    cells = {(f.work, f.column): f"{f.value:.2f}x" for f in figures if f.column}
    works, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    grid = [["Against ping", *columns], *([work, *(cells.get((work, c), "") for c in columns)] for work in works)]
    return "\n\n".join(_table(rows) for rows in (main, grid) if len(rows) > 1)


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def medians(rounds: int, *contenders: Timed) -> list[float]:
    """They take turns, so that a change in the machine's load falls on all alike."""
    samples = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
