"""One `Gres=` value becoming another, and what that does to gres.conf and to running jobs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..conf import Gres, GresLine, SlurmConf, parse_gres
from .hardware import GPU_GRES, counts

if TYPE_CHECKING:
    from ..nodes import Node

# It marks the nodes that we drained, and so may resume. Later releases must go on recognising it.
DRAIN_REASON = "slurmward: retyping GPUs"

Renames = dict[str | None, str | None]


class Retyping:
    def __init__(self, before: str, after: str) -> None:
        self.before, self.after = before, after

    @cached_property
    def _types(self) -> Renames:
        old, new = (
            [gres.type for gres in parse_gres(text) if gres.name == "gpu"] for text in (self.before, self.after)
        )
        return dict(zip(old, new, strict=False))

    @cached_property
    def lost(self) -> dict[str, str | None]:
        """The types that go, and what each becomes."""
        return {old: new for old, new in self._types.items() if old and old != new}

    @property
    def adds_type(self) -> bool:
        return self._types.get(None) is not None

    def line_type(self, line: GresLine, node_lines: Sequence[GresLine]) -> str | None:
        """The type that one of the node's lines in gres.conf should have."""
        if line.name not in GPU_GRES or (line.name != "gpu" and not line.type):
            return line.type
        if len(self._types) == 1 and len(counts(node_lines)) <= 1:
            return next(iter(self._types.values()))
        by_spelling = {str(kind).lower(): kind for kind in self._types.values() if kind}
        return ({**by_spelling, **{old.lower(): new for old, new in self.lost.items()}}).get(
            str(line.type).lower(), line.type
        )

    def alters(self, node_lines: Sequence[GresLine]) -> bool:
        return any(self.line_type(line, node_lines) != line.type for line in node_lines)

    def in_gres_conf(self, conf: SlurmConf, nodes: Sequence[str], readers: Sequence[str]) -> SlurmConf:
        """`readers` are all the nodes that rely on this gres.conf."""
        gres, targets = conf.gres, set(nodes)

        def new_type(node: str, line: GresLine) -> str | None:
            return self.line_type(line, gres.lines_for(node)) if node in targets else line.type

        def relying(line: GresLine) -> list[str]:
            defined = (conf.nodes[name] for name in readers if name in conf.nodes)
            return [entry.name for entry in defined if counts(parse_gres(entry.value("Gres")), line.name)]

        return conf.with_files({**conf.files, **gres.retyped_files(new_type, relying)})

    def disturbs(self, node: Node) -> bool:
        """Whether the node must be empty first. A new type spares GPU jobs, but Slurm forgets shards in use."""
        return bool(self.lost) or (self.adds_type and any(g.count and g.name in GPU_GRES[1:] for g in node.used_gres))


def new_type(gres: Gres, renames: Mapping[str | None, str | None]) -> str | None:
    """Shards and MPS follow their GPU's type only where they name it."""
    follows = gres.name == "gpu" or (gres.name in GPU_GRES and gres.type)
    return renames.get(gres.type, gres.type) if follows else gres.type


def drained_by_us(node: Node) -> bool:
    return "DRAIN" in node.state and node.reason == DRAIN_REASON


def closed_by_others(node: Node) -> bool:
    return not node.in_service and not drained_by_us(node)
