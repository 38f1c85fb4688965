"""The action of the modules that each hold one section of a policy."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from ..module_utils.errors import SlurmwardError
from ..module_utils.wire import Json
from .action import EngineAction

if TYPE_CHECKING:
    from .report.model import Report

_NEEDS_THE_ROLE = (
    "Refused, and nothing was changed. This needs a change to the config files, and a module used alone can't reach "
    "the copies in slurm_config_hosts: use the role or the playbook. If those hosts keep no copies of their own, set "
    "config_delivery to configless or shared."
)


class SectionAction(EngineAction):
    SECTION: ClassVar[str]
    PRINTS = False

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        result = super().run(tmp, task_vars)
        return {**result, "msg": _in_task_terms(result["msg"])}

    def perform(self, arguments: Json) -> Json:
        from .runs.section import OPTIONS

        _require_text_keys(self._task.args)
        # A null or empty option wasn't given, but such a field was: null clears it.
        blank = {str(name): None if value is None else "" for name, value in self._task.args.items()}
        given = {name: value for name, value in (blank | arguments).items() if name not in OPTIONS}
        own = {name: value for name, value in arguments.items() if name in OPTIONS}
        return self.engine("section", {**own, "section": self.SECTION, "given": given})

    def result(self, report: Report, data: Json) -> Json:
        from .report.views import plain

        if report.failed:
            # Ansible prints a failed task's result whole, so that is only its message.
            undelivered = any(c["subject"].startswith("copy ") and c["status"] == "refused" for c in report.changes)
            return {"msg": _NEEDS_THE_ROLE} if undelivered else {}
        made = [change for change in report.changes if change["status"] in ("planned", "applied")]
        result = {
            "before": {change["subject"]: change["before"] for change in made},
            "after": {change["subject"]: change["after"] for change in made},
            "commands": report.commands,
            "plan": report.plan,
            "changes": report.changes,
        }
        waiting = [f"{c['subject']} waits. {c['note']} {c['fix']}" for c in report.changes if c["status"] == "waiting"]
        if warnings := [_in_task_terms(plain(text.strip())) for text in waiting + report.notes]:
            result["warnings"] = warnings
        if self._task.diff:
            files = ["\n".join(map(plain, diff["diff"].replace("\r\n", "\n").split("\n"))) for diff in report.diffs]
            result["diff"] = [*map(_object_diff, made), *({"prepared": text} for text in files)]
        return result


def _object_diff(change: Json) -> Json:
    from .report.views import plain
    from .rules.model import flow

    diff: Json = {}
    for side in ("before", "after"):
        fields = [] if change[side] is None else [f"  {name}: {flow(value)}" for name, value in change[side].items()]
        lines = [] if change[side] is None else [f"{change['subject']}:", *fields]
        diff |= {side: "".join(f"{plain(line)}\n" for line in lines), f"{side}_header": plain(change["subject"])}
    return diff


def _in_task_terms(message: str) -> str:
    """The engine names the role's variables, which a module doesn't read."""
    message = re.sub(r"(?:pass )?-e slurmward_allow=([\w,]+)", r"set allow: [\1]", message)
    return re.sub(r"\bslurmward_(?=cluster|conf|bin_dir|state_dir|timeout|patch_path|expect_plan)", "", message)


def _require_text_keys(data: Any) -> None:
    """By now the name 0123 is 83, and `no` is False."""
    if isinstance(data, Mapping):
        for key, value in data.items():
            if not isinstance(key, str):
                raise SlurmwardError(f"task: Ansible has read a name as {key}. Put quotes around it.")
            _require_text_keys(value)
    elif isinstance(data, list):
        for item in data:
            _require_text_keys(item)
