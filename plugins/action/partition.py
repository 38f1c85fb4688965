from __future__ import annotations

from ..plugin_utils.section_action import SectionAction


class ActionModule(SectionAction):
    SECTION = "partitions"
