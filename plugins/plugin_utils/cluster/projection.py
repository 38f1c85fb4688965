"""A cluster as it would be after a plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from .conf import SlurmConf
from .jobs import Job
from .model import Cluster
from .nodes import Node, defined_nodes
from .record import Record

Overlay = Mapping[str, Mapping[str, Record | None]]


class Projection(Cluster):
    """With `conf`, the controller has been reconfigured with those files, and so has lost its live-only changes."""

    def __init__(self, base: Cluster, overlay: Overlay, conf: SlurmConf | None) -> None:
        super().__init__(base.snapshot)
        self.base, self._overlay, self._conf = base, overlay, conf

    def objects(self, kind: str, parse: Callable[[Cluster], dict[str, Record]]) -> Mapping[str, Record]:
        current = self.base.objects(kind, parse)
        if kind not in self._overlay:
            return current
        return {name: record for name, record in {**current, **self._overlay[kind]}.items() if record is not None}

    @property
    def from_files(self) -> bool:
        return self.offline or self._conf is not None

    @cached_property
    def conf(self) -> SlurmConf:
        return self._conf or self.base.conf

    @cached_property
    def jobs(self) -> list[Job]:
        return self.base.jobs

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        if self._conf is None:
            return self.base.nodes
        live, defined = self.base.nodes, defined_nodes(self._conf)
        dynamic = {name: node for name, node in live.items() if node.dynamic}
        return dynamic | {
            name: replace(live[name], gres=node.gres, features=node.features, weight=node.weight)
            if name in live and not self.offline
            else node
            for name, node in defined.items()
        }
