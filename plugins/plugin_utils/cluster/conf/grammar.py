"""Values that Slurm's parser takes as text, and then refuses. Each pattern takes whatever any release does.

Lists of flags aren't here, since every release adds to them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..units import clock_time, parse_time
from .model import Problem, Setting


class Form(NamedTuple):
    pattern: str
    expected: str


def _one_of(words: str, also: str = "") -> Form:
    *most, last = words.split()
    return Form("|".join(filter(None, (*most, last, also))), f"{', '.join(most)} or {last}")


_TIME = Form(
    r"INFINITE|UNLIMITED|\d+(:\d+){0,2}|\d+-|-\d+|\d+-\d+(:\d+){0,2}",
    "minutes, hours:minutes:seconds, days-hours or UNLIMITED",
)
_LOG_LEVEL = _one_of("quiet fatal error info verbose debug debug2 debug3 debug4 debug5", also=r"\d.*")
_SHARING = _one_of("NO EXCLUSIVE YES FORCE", also="(YES|FORCE):.*")

SETTING_FORMS = {
    "enforcepartlimits": _one_of("ALL ANY NO", also="YES|UP|TRUE|1|DOWN|FALSE|0"),
    "preemptmode": Form(
        r"((OFF|CLUSTER|CANCEL|REQUEUE|SUSPEND|ON|GANG|WITHIN|PRIORITY)\b|,)*",
        "a list of OFF, CANCEL, REQUEUE, SUSPEND, GANG, WITHIN or PRIORITY",
    ),
    "priorityusageresetperiod": _one_of("NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY"),
    **dict.fromkeys(("preemptexempttime", "prioritycalcperiod", "prioritydecayhalflife", "prioritymaxage"), _TIME),
    **dict.fromkeys(("slurmctlddebug", "slurmctldsyslogdebug", "slurmddebug", "slurmdsyslogdebug"), _LOG_LEVEL),
}
# Slurm reads only the start of a State, so UPP is UP. From 24.11 it takes any PreemptMode on a partition.
PARTITION_FORMS = {
    "maxtime": _TIME,
    "defaulttime": _TIME,
    "state": _one_of("UP DOWN DRAIN INACTIVE", also="(UP|DOWN|DRAIN|INACTIVE).+"),
    "oversubscribe": _SHARING,
    "exclusive": _one_of("NO NODE USER TOPO", also="NONE"),
    "selecttypeparameters": _one_of("CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory", also="CR_(Core|Socket).+"),
}


def fits(forms: Mapping[str, Form], key: str, value: str) -> bool:
    return key not in forms or bool(re.fullmatch(forms[key].pattern, value, re.ASCII | re.IGNORECASE))


def form_problems(forms: Mapping[str, Form], groups: Iterable[Mapping[str, Setting]]) -> Iterator[Problem]:
    """`groups` hold the values in force, by lower-case key: Slurm never looks at one that another overrides."""
    in_force = dict.fromkeys((key, settings[key]) for settings in groups for key in forms if key in settings)
    for key, setting in in_force:
        if not fits(forms, key, setting.value):
            yield Problem("bad-value", _message(forms[key], setting), setting.location)


def _message(form: Form, setting: Setting) -> str:
    message = f"{setting.key} must be {form.expected}, not {setting.value[:40]!r}"
    if form is _TIME:
        with suppress(ValueError):
            return f"{message}; write {clock_time(parse_time(setting.value))}"
    return message
