from __future__ import annotations

from ..plugin_utils.action import EngineAction


class ActionModule(EngineAction):
    RUN = "export"
