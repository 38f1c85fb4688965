"""What the formats for people share: the verdict, and long lists folded into groups."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timezone
from typing import Any, NamedTuple

from ...module_utils.wire import Json
from ..prose import count, some
from ..rules.model import flow, policy_lines

# Control and direction characters, the stand-ins for bytes that aren't UTF-8, and what XML can't hold.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BARE = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)$)\+?[a-z][\w./-]*|\d+[a-z]", re.IGNORECASE | re.ASCII)
SEVERITIES = ("error", "warning", "note")
_URGENT = {
    rule: rank
    for rank, rule in enumerate(
        ("restart-would-fail", "gpu-reservation-crash", "gpu-reservation-broken", "gres-mismatch", "caps-not-enforced")
    )
}


def plain(text: str) -> str:
    """Users' text as one harmless line."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def as_yaml(value: Any) -> str:
    """On one line, and quoted wherever YAML could read it otherwise."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    return value if isinstance(value, str) and _BARE.fullmatch(value) else plain(json.dumps(value, ensure_ascii=False))


def when(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, timezone.utc).strftime("%Y-%m-%d %H:%M UTC")


class Verdict(NamedTuple):
    tone: str  # error, warning, note or good
    words: str


def verdict(report: Json) -> Verdict:
    """An audit's follows its findings, whatever slurmward_fail_on made of the exit status."""
    if report["run"] != "audit":
        name = report["run"].replace("_", " ").capitalize()
        return Verdict("error", f"{name} failed") if report["failed"] else Verdict("note", f"{name} report")
    if report["fault"]:
        return Verdict("error", "The audit is incomplete")
    found = {(finding["status"], finding["severity"]) for finding in report["findings"]}
    if found & {("fail", "error"), ("unchecked", "error")}:
        return Verdict("error", "Fails the audit")
    if ("fail", "warning") in found:
        return Verdict("warning", "No errors, but warnings")
    if any(status == "unchecked" for status, _ in found):
        return Verdict("note", "Passes what could be checked")
    return Verdict("good", "Passes the audit")


def grouped(items: Iterable[Json], key: Callable[[Json], Hashable]) -> list[list[Json]]:
    """In the order of each group's first item."""
    groups: dict[Hashable, list[Json]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def having(report: Json, status: str) -> list[Json]:
    return [finding for finding in report["findings"] if finding["status"] == status]


def split_drift(report: Json) -> tuple[list[Json], list[Json]]:
    """The failing findings that the plan tells better, and the others."""
    items = {change["item"] for change in report["changes"]}
    in_plan: list[Json] = []
    others: list[Json] = []
    for finding in having(report, "fail"):
        (in_plan if finding["rule"] == "policy-drift" and finding["subject"] in items else others).append(finding)
    return in_plan, others


def by_rule(findings: Iterable[Json]) -> list[list[Json]]:
    """The worst first: by severity, and then what can stop the cluster or its jobs."""
    groups = grouped(findings, lambda finding: (finding["rule"], finding["severity"]))
    return sorted(groups, key=lambda g: (SEVERITIES.index(g[0]["severity"]), _URGENT.get(g[0]["rule"], len(_URGENT))))


def fix_of(finding: Json) -> str:
    """A fix that is just policy lines says so, and marks them as code."""
    fragment = finding["policy"] or {}
    if not fragment or finding["fix"] != "; ".join(policy_lines(fragment)):
        return str(finding["fix"])
    return "In the policy, set " + ", ".join(f"`{_setting(name, value)}`" for name, value in fragment.items())


def _setting(path: str, value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1 and "tres" not in path and not value.keys() & {"min", "max"}:
        ((name, inner),) = value.items()
        return _setting(f"{path}.{name}", inner)
    return f"{path}: {as_yaml(value)}"


def drift_headline(drift: list[Json]) -> str:
    return f"{count(len(drift), 'item')} of the policy {'is' if len(drift) == 1 else 'are'}n't met"


def next_step(report: Json) -> str:
    """What to do about an audit's plan as a whole."""
    if report.get("offline"):
        return "Edit the files as shown, or audit the live cluster for a plan that remediate can apply."
    statuses = {change["status"] for change in report["changes"]}
    if "refused" in statuses or any(risk["flag"] is None for risk in risks(report)):
        return "Remediate would refuse this plan: first deal with what is marked refused or never allowed."
    if "planned" not in statuses:
        return "Remediate can't finish this by itself: follow the step given with each item."
    flags = sorted({risk["flag"] for risk in risks(report)})
    allow = f" -e slurmward_allow={','.join(flags)}" if flags else ""
    return f"Run remediate with `-e slurmward_expect_plan={report['plan']}{allow}`."


def unchecked_groups(report: Json) -> list[tuple[list[str], str]]:
    """What wasn't checked, for each cause."""
    return [
        ([f["subject"] if f["rule"] == "policy-drift" else f["rule"] for f in group], group[0]["message"])
        for group in grouped(having(report, "unchecked"), lambda finding: finding["message"])
    ]


def place(finding: Json) -> str:
    return ":".join(str(part) for part in (finding["file"], finding["line"]) if part)


def sign(change: Json) -> str:
    if (change["before"] is None) == (change["after"] is None):
        return "~"
    return "+" if change["before"] is None else "-"


def details(change: Json) -> list[str]:
    lines = [f"{field}: {flow(old)} -> {flow(new)}" for field, old, new in change["differences"]]
    if sign(change) == "+":
        lines += [f"{field}: {flow(value)}" for field, value in change["after"].items()]
    return [line.removeprefix("value: ") for line in lines]


def change_groups(changes: list[Json], most: int) -> list[list[Json]]:
    """One change a group if `most` groups hold them all. Otherwise like changes share one, and trouble comes first."""
    if len(changes) <= most:
        return [[change] for change in changes]
    groups = grouped(changes, lambda c: (_kind(c), sign(c), c["status"], c["note"], c["fix"], *details(c)))
    rows = Counter(_kind(group[0]) for group in groups)

    def rank(group: list[Json]) -> tuple[bool, bool, int, int]:
        """One edit to slurm.conf mustn't drown in a thousand rows of associations."""
        first = group[0]
        return first["status"] not in ("refused", "waiting"), sign(first) != "-", rows[_kind(first)], -len(group)

    return sorted(groups, key=rank)


def _kind(change: Json) -> str:
    return str(change["subject"]).partition(" ")[0]


def subjects(group: list[Json], most: int = 3) -> str:
    return some((item["subject"] for item in group), most)


def risks(report: Json) -> list[Json]:
    found = {risk["message"]: risk for change in report["changes"] for risk in change["impact"]}
    return sorted(found.values(), key=lambda risk: (risk["flag"] is not None, risk["accepted"]))


def risk_label(risk: Json) -> str:
    return risk["flag"] + ", accepted" * risk["accepted"] if risk["flag"] else "never allowed"


def affected(risk: Json) -> list[str]:
    return [f"{whom}: {some(risk[whom], 12)}" for whom in ("jobs", "users", "nodes") if risk[whom]]


def diff_lines(diff: Json) -> list[str]:
    others = [host for host in diff["hosts"] if host]
    lines = [line.removesuffix("\r") for line in diff["diff"].split("\n")[:-1]]
    hosts = f"  ({'also ' * ('' in diff['hosts'])}on {some(others)})" if others else ""
    return [line + hosts for line in lines[:1]] + lines[1:]


def command_lines(commands: Iterable[str], most: int) -> list[str]:
    """A command that comes with a file has that file's lines below it, of which `most` are kept."""
    lines = []
    for command in commands:
        first, *held = command.split("\n")
        if len(held) > most + 1:
            held = [*held[:most], f"... and {count(len(held) - most - 1, 'more line')}", held[-1]]
        lines += [first, *held]
    return lines


def how_lines(ceiling: Json) -> list[str]:
    return [line for line in (*ceiling["how"].split("\n"), ceiling.get("caveat")) if line]


def ceiling_groups(report: Json) -> list[list[Json]]:
    """Users with the same rights, the highest ceiling first."""
    groups = grouped(report["gpu_ceilings"], lambda ceiling: (ceiling_label(ceiling), *how_lines(ceiling)))
    return sorted(groups, key=lambda group: (group[0]["gpus"] is not None, -(group[0]["gpus"] or 0), -len(group)))


def ceiling_label(ceiling: Json) -> str:
    if ceiling["gpus"] is None:
        return "uncapped"
    return "at least " * (not ceiling.get("exact", True)) + count(ceiling["gpus"], "GPU")


def user_names(group: list[Json]) -> list[str]:
    return ["anyone with a login" if ceiling["user"] == "*" else ceiling["user"] for ceiling in group]


def job_groups(report: Json) -> list[Json]:
    """Each cause of waiting, with the first of its jobs as an example."""
    from ..pending.entries import by_cause

    first = {(job["verdict"], job["cause"]): job for job in reversed(report["jobs"])}
    return [group | {"first": first[group["verdict"], group["cause"]]} for group in by_cause(report["jobs"])]
