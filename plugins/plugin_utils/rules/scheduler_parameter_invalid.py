"""Slurm starts with any SchedulerParameters, and `scontrol show config` echoes what it didn't understand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from ..cluster.fields import Field
from ..cluster.model import Cluster
from ..cluster.scheduler import OTHER_TOKENS, SCHEDULER, normal_value, token_name, tokens
from ..cluster.values import Choice, Count, Switch, Time
from ..cluster.versions import NEWEST, show_version
from ._backfill import KEY
from ._places import where
from .model import Finding, Rule, Severity

_FIELDS = {field.name.lower(): field for field in SCHEDULER}
_MOVED = {"kill_invalid_depend": "DependencyParameters", "max_depend_depth": "DependencyParameters"}
_OFF = ("no", "false", "0", "off")


class _Fault(NamedTuple):
    severity: Severity
    effect: str
    fix: str = ""
    value: Any = None  # for the policy to set


def check(cluster: Cluster) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for token in tokens(cluster.setting(KEY)):
        name = token_name(token)
        if name not in first:
            first[name], fault = token, _fault(cluster, name, token)
        elif token.lower() != first[name].lower():
            fault = _Fault("warning", f"does nothing, since the first one counts: {first[name]}", "Keep one of them.")
        else:
            continue
        if fault:
            policy = None if fault.value is None else {"backfill": {_FIELDS[name].name: fault.value}}
            message = f"`{token}` in {KEY} {fault.effect}."
            at = where(cluster, KEY)
            yield RULE.finding(f"backfill {name}", message, fault.fix, policy=policy, at=at, severity=fault.severity)


def _fault(cluster: Cluster, name: str, token: str) -> _Fault | None:
    field, version = _FIELDS.get(name), cluster.version or NEWEST
    if field is None:
        return None if name in OTHER_TOKENS else _unknown(name, newer=version > NEWEST)
    if version < field.since:
        return _Fault("warning", f"does nothing before Slurm {show_version(field.since)}", "Remove it.")
    text = token.partition("=")[2]
    if not isinstance(field.type, Switch):
        return _bad_value(field, text, cluster.scheduler.get(field.name))
    return (
        _Fault("error", "switches it on: Slurm looks only for the word", value=False) if text.lower() in _OFF else None
    )


def _unknown(name: str, *, newer: bool) -> _Fault:
    if name in _MOVED:
        return _Fault("warning", f"does nothing: it belongs in {_MOVED[name]}", "Move it there.")
    if newer:
        return _Fault("note", f"isn't known up to Slurm {show_version(NEWEST[:2])}", "Check it against the manual.")
    if close := get_close_matches(name, _FIELDS, 1, 0.85):
        return _Fault("error", "isn't one that Slurm reads", f"Spell it {_FIELDS[close[0]].name} in slurm.conf.")
    return _Fault(
        "warning", "isn't one that Slurm reads", "Remove it from slurm.conf, unless a plugin of yours reads it."
    )


def _bad_value(field: Field, text: str, effective: Any) -> _Fault | None:
    if text == "-1" and field.name in ("bf_interval", "sched_interval"):
        return None
    meant = None
    with suppress(ValueError):
        meant = field.type.parse(text)
        if normal_value(field, meant) == effective:
            return None
    used = "its default" if effective is None else field.show(effective)
    if meant is not None:
        return _Fault("error", f"is read as {used}: only the leading digits count", value=field.show(meant))
    # Zero is refused for some, but asks for what the default gives.
    if text == "0" and not effective:
        return None
    if (
        isinstance(field.type, Choice)
        or not re.fullmatch(r"[0-9]{1,12}", text)
        or not isinstance(field.type, (Count, Time))
    ):
        return _Fault("error", f"has no valid value, so Slurm uses {used}", "Correct it in slurm.conf, or remove it.")
    amount = int(text) * (field.type.unit if isinstance(field.type, Time) else 1)
    nearest = field.show(min(max(amount, field.type.lowest), field.type.highest))
    return _Fault("error", f"is out of range, so Slurm uses {used}", value=nearest)


RULE = Rule(
    id="scheduler-parameter-invalid",
    area="Backfill",
    severity="error",
    summary="A token of SchedulerParameters is misspelt, out of range or misread. One that is unknown, repeated or "
    "too new for this Slurm is a warning.",
    wrong="`bf_windw=2000`, `bf_window=99999`, `bf_window=14d` (14 minutes), `bf_continue=no` (on)",
    right="`bf_window=20160`",
    check=check,
)
