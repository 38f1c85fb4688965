from __future__ import annotations

from typing import TYPE_CHECKING

from ..module_utils.wire import Json
from ..plugin_utils.action import EngineAction

if TYPE_CHECKING:
    from ..plugin_utils.report.model import Report


class ActionModule(EngineAction):
    RUN = "cluster_info"
    PRINTS = False

    def result(self, report: Report, data: Json) -> Json:
        return {"cluster": report.cluster, "slurm_version": report.slurm_version, **report.extra}
