"""Whether slurmd can make a node's `Gres=` out of its gres.conf, following the merge in Slurm's gres.c."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..conf import Entry, Gres, GresConf, GresLine, parse_gres
from .hardware import Counts, counts, show_counts

_DRAINS = "so Slurm drains the node when slurmd next reads the files"


class Disagreement(NamedTuple):
    fatal: bool  # slurmd won't start, or the node is drained
    cause: str
    fix: str
    line: GresLine | None = None  # the line to look at, if not the node's own in slurm.conf


class Agreement:
    """Remembers the hardware that it found in order: a large cluster has many nodes, and few kinds of them."""

    def __init__(self) -> None:
        self._in_order: set[tuple[object, ...]] = set()

    def faults(self, entry: Entry, gres: GresConf) -> list[Disagreement]:
        text, lines = entry.value("Gres"), gres.lines_for(entry.name)
        autodetect = gres.autodetect(entry.name) is not None
        hardware = (text, autodetect, *((line[:4], line.line.key) for line in lines))
        if hardware in self._in_order or gres.is_broken:  # a broken file is reported by its line
            return []
        found = list(_disagreements(parse_gres(text), lines, autodetect=autodetect))
        if not found:
            self._in_order.add(hardware)
        return found


def _disagreements(defined: Sequence[Gres], lines: Sequence[GresLine], *, autodetect: bool) -> Iterator[Disagreement]:
    fatal = [*_mixed_in_slurm_conf(defined), *_inconsistent_lines(lines)]
    if fatal:
        yield from fatal
        return
    # Of other GRES, slurmd takes slurm.conf's word for what gres.conf leaves out.
    gpus = [line for line in lines if line.name == "gpu"]
    wanted = counts(defined)
    if gpus and not wanted:
        if gpus[0].line.key == "nodename":
            cause = f"gres.conf has {show_counts(counts(gpus))}, and slurm.conf no GPU, so no job can have them"
            yield Disagreement(False, cause, "Add Gres= to the NodeName line, or remove this line.", gpus[0])
    elif None in wanted:
        yield from _against_untyped(wanted[None], gpus, autodetect)
    elif wanted:
        yield from _against_typed(wanted, gpus, autodetect)


def _mixed_in_slurm_conf(defined: Sequence[Gres]) -> Iterator[Disagreement]:
    for name in dict.fromkeys(gres.name for gres in defined):
        found = counts(defined, name)
        if None in found and len(found) > 1:
            cause = f"Gres= has {name} both with and without a type, on which slurmd stops"
            yield Disagreement(True, cause, f"Give every {name} of the node a type.")


def _inconsistent_lines(lines: Sequence[GresLine]) -> Iterator[Disagreement]:
    for name in dict.fromkeys(line.name for line in lines):
        same = [line for line in lines if line.name == name]
        for key, lacking in (
            ("Type", [line for line in same if not line.type]),
            ("File", [line for line in same if not line.files]),
        ):
            if 0 < len(lacking) < len(same):
                cause = f"only some of the node's {name} lines in gres.conf have {key}=, on which slurmd stops"
                yield Disagreement(True, cause, f"Give {key}= to all of them.", lacking[0])
        if len(same) > 1 and not any(line.type or line.files for line in same):
            yield Disagreement(True, f"gres.conf has {name} twice, on which slurmd stops", "Keep one line.", same[1])
    # MIG instances, which have MultipleFiles, share their GPU's device.
    single = [line for line in lines if line.name == "gpu" and len(line.files) == line.count]
    for path, times in Counter(path for line in single for path in line.files).most_common(1):
        if times > 1:
            cause = f"gres.conf names {path} twice for the node, on which slurmd stops"
            yield Disagreement(True, cause, "Name each device once.", single[-1])


def _usable(gpus: Sequence[GresLine], autodetect: bool) -> Counts:
    """slurmd drops a GPU with no File, unless it detects one for it."""
    return counts(line for line in gpus if line.files or autodetect)


def _too_few(wanted: Counts, gpus: Sequence[GresLine]) -> Disagreement:
    has = f"gres.conf has {show_counts(counts(gpus))}" if gpus else "gres.conf has no GPU line and no AutoDetect for it"
    if gpus and not gpus[0].files:
        has += " with no File=, which a GPU needs"
    fix = "Make both files give the same types and counts."
    return Disagreement(True, f"slurm.conf has {show_counts(wanted)} but {has}, {_DRAINS}", fix, next(iter(gpus), None))


def _unused(wanted: Counts, gpus: Sequence[GresLine]) -> Disagreement:
    cause = f"gres.conf has {show_counts(counts(gpus))} and slurm.conf only {show_counts(wanted)}: the rest sit unused"
    return Disagreement(False, cause, "Drain the node, then correct Gres=: a new count kills its GPU jobs.", gpus[0])


def _against_untyped(count: int, gpus: Sequence[GresLine], autodetect: bool) -> Iterator[Disagreement]:
    found = _usable(gpus, autodetect)
    if sum(found.values()) < count and not autodetect:
        yield _too_few({None: count}, gpus)
    elif sum(found.values()) > count:
        yield _unused({None: count}, gpus)
    elif any(found):
        cause = f"gres.conf has {show_counts(found)} but slurm.conf gpu:{count}, so Slurm drops the type"
        yield Disagreement(False, cause, "Declare the type under gres.types.", gpus[0])


def _against_typed(wanted: Counts, gpus: Sequence[GresLine], autodetect: bool) -> Iterator[Disagreement]:
    found = _usable(gpus, autodetect)
    for line in gpus:
        twin = next((kind for kind in wanted if str(kind).lower() == str(line.type).lower()), None)
        if twin and line.type not in wanted:
            cause = f"the type is {twin} in slurm.conf and {line.type} in gres.conf. Case matters, {_DRAINS}"
            yield Disagreement(True, cause, f"Write Type={twin}, or declare the type under gres.types.", line)
            return
    if autodetect:
        yield from _against_detected(wanted, gpus)
    elif any(found.get(kind, 0) < count for kind, count in wanted.items()):
        yield _too_few(wanted, gpus)
    elif found != wanted:
        yield _unused(wanted, gpus)


def _against_detected(wanted: Counts, gpus: Sequence[GresLine]) -> Iterator[Disagreement]:
    """Each file's type need only be part of the detected name, so one may be the shorter."""
    kinds = [str(kind).lower() for kind in wanted]
    for line in gpus:
        if line.type and not any(kind in line.type.lower() or line.type.lower() in kind for kind in kinds):
            cause = (
                f"slurm.conf has {show_counts(wanted)} and gres.conf the type {line.type}. With AutoDetect, slurmd "
                "ignores this line, and finds only GPUs whose detected name contains slurm.conf's type"
            )
            yield Disagreement(False, cause, "Use one type in both; `slurmd -G` on the node shows what it finds.", line)
            return
