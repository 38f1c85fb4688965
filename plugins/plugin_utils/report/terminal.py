"""The report as a terminal shows it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils.wire import Json
from ..prose import some
from ..rules.model import flow

# Control and direction characters, and the stand-ins for bytes that aren't UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Users' text as one harmless line."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def render(report: Json, text: str = "") -> str:
    version = f", Slurm {report['slurm_version']}" if report["slurm_version"] else ""
    blocks = [
        [f"{report['run']} of {report['cluster']}{version}"],
        *_findings(report["findings"]),
        list(_changes(report)),
        *(list(_diff(diff)) for diff in report["diffs"]),
        ["Commands", *(f"  {command}" for command in report["commands"])] if report["commands"] else [],
        text.split("\n") if text else [],
        [*report["notes"], report["summary"]],
    ]
    return "\n\n".join("\n".join(map(plain, block)) for block in blocks if block)


def _findings(findings: list[Json]) -> Iterator[list[str]]:
    unchecked: dict[str, list[str]] = {}
    for finding in findings:
        if finding["status"] == "unchecked":
            name = finding["subject"] if finding["rule"] == "policy-drift" else finding["rule"]
            unchecked.setdefault(finding["message"], []).append(name)
        elif finding["status"] == "waived":
            yield [f"WAIVED {finding['rule']}  {finding['subject']}: {finding['waiver']}"]
        else:
            where = f"  ({finding['file']}:{finding['line']})" if finding["file"] else ""
            fix = [f"  Fix: {finding['fix']}"] if finding["fix"] else []
            yield [
                f"{finding['severity'].upper()} {finding['rule']}  {finding['subject']}{where}",
                f"  {finding['message']}",
                *fix,
            ]
    for message, names in unchecked.items():
        yield [f"UNCHECKED {some(names, 40)}", f"  {message}"]


def _changes(report: Json) -> Iterator[str]:
    if report["changes"]:
        yield f"Plan {report['plan']}" if report["plan"] else "Plan"
    risks: dict[str, Json] = {}
    for change in report["changes"]:
        sign = (
            "~" if (change["before"] is None) == (change["after"] is None) else "+" if change["before"] is None else "-"
        )
        status = "" if change["status"] == "planned" else f"  ({change['status'].replace('_', ' ')})"
        yield f"  {sign} {change['subject']}{status}"
        for field, old, new in change["differences"]:
            yield f"      {'' if field == 'value' else field + ': '}{flow(old)} -> {flow(new)}"
        if sign == "+":
            yield from (f"      {field}: {flow(value)}" for field, value in change["after"].items())
        yield from (f"      {line}" for line in (change["note"], change["fix"]) if line)
        risks |= {risk["message"]: risk for risk in change["impact"]}
    for risk in risks.values():
        label = "never allowed" if not risk["flag"] else risk["flag"] + (", accepted" if risk["accepted"] else "")
        yield f"  ! {label}: {risk['message']}"
        yield from (f"      {whom}: {some(risk[whom], 12)}" for whom in ("jobs", "users", "nodes") if risk[whom])


def _diff(diff: Json) -> Iterator[str]:
    others = [host for host in diff["hosts"] if host]
    lines = [line.removesuffix("\r") for line in diff["diff"].split("\n")[:-1]]
    yield lines[0] + (f"  ({'also ' * ('' in diff['hosts'])}on {some(others)})" if others else "")
    yield from lines[1:]
