"""python -m benchmarks [ROW...]: each figure is a ratio to a baseline of the same run."""

from __future__ import annotations

import argparse
import os
import secrets
import sys
import tempfile
import time
from pathlib import Path

from tools.lab.podman import LabError

from . import entry_points, reading, scaling, writing
from .bench import Bench
from .figures import Figure, tables
from .site import SERIES

_AS_SHOWN = (
    reading.audit_lab,
    reading.audit_large,
    reading.memory,
    writing.qos,
    writing.few_changes,
    writing.many_changes,
    writing.from_empty,
    scaling.tenfold,
    reading.slurm_load,
    reading.clusters,
    reading.pending,
    scaling.offline,
    entry_points.every_lab,
    entry_points.every_large,
)
# The large lab isn't running beside the small one's rows, and is changed only when all reading is done.
_FIRST = ("offline", "audit-lab", "clusters", "every-lab", "qos")
_LAST = ("few-changes", "many-changes", "from-empty")
ROWS = {row.__name__.replace("_", "-"): row for row in _AS_SHOWN}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:14}{row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--rounds", type=int, help="runs behind each median; default: 1 to 5, by the row's cost")
    parser.add_argument("--keep", action="store_true", help="keep the labs for the next run; `make lab-down` ends them")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; use {', '.join(ROWS)}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds takes 1 or more")
    return arguments


def measure(bench: Bench, names: list[str]) -> tuple[list[Figure], list[str]]:
    """The figures, and the rows that broke. One that breaks doesn't cost the others."""
    figures: dict[str, list[Figure]] = {name: [] for name in names}
    broken = []
    for name in sorted(names, key=lambda name: (name not in _FIRST, name in _LAST)):
        start = time.monotonic()
        try:
            figures[name].extend(ROWS[name](bench))
        except LabError as error:
            broken.append(name)
            print(error, file=sys.stderr)
        print(f"{name}: {'BROKE' if name in broken else 'done'} in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return [figure for row in figures.values() for figure in row], broken


def main() -> str | None:
    arguments = parse_arguments()
    load, start = os.getloadavg()[0], time.monotonic()
    print(f"Seed {arguments.seed}; Slurm {SERIES}; {os.cpu_count()} cores, with a load of {load:.1f}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.seed, arguments.rounds, Path(scratch))
        try:
            figures, broken = measure(bench, [name for name in ROWS if name in (arguments.rows or ROWS)])
        finally:
            for site in bench.sites.values():
                if site.is_used and not arguments.keep:
                    site.cluster.down()
    print(f"\n{tables(figures)}\n\nIt took {(time.monotonic() - start) / 60:.1f} minutes.")
    return f"These rows broke: {', '.join(broken)}" if broken else None


if __name__ == "__main__":
    sys.exit(main())
