from __future__ import annotations

from typing import TYPE_CHECKING

from ..plugin_utils.action import EngineAction

if TYPE_CHECKING:
    from ..module_utils.wire import Json
    from ..plugin_utils.report.model import Report


class ActionModule(EngineAction):
    RUN = "pending"

    def result(self, report: Report, data: Json) -> Json:
        # Ansible takes seconds to pass on a large queue, and the role has no use for it.
        return {} if self._task.args.get("staged") else super().result(report, data)
