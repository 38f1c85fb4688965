"""A token of SchedulerParameters."""

from __future__ import annotations

from typing import Any

from ...cluster.conf import SlurmConf
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...cluster.scheduler import SCHEDULER, effective_parameters, with_parameter
from ...cluster.settings import CONFIG
from ..kind import Kind
from ..model import Change
from .config import valued


class BackfillKind(Kind):
    reads = (CONFIG,)
    in_files = True

    def current(self, cluster: Cluster, name: str) -> Record:
        return valued(cluster.scheduler.get(name))

    def edit(self, conf: SlurmConf, change: Change) -> SlurmConf:
        text, value = conf.value("SchedulerParameters"), (change.after or Record()).get("value")
        if effective_parameters(text).get(change.name) == value:
            return conf
        return conf.with_settings(
            {"SchedulerParameters": with_parameter(text, SCHEDULER[change.name], None if change.cleared else value)}
        )

    def show(self, name: str, record: Record) -> dict[str, Any]:
        return {"value": SCHEDULER[name].show(record.get("value"))}


KIND = BackfillKind()
