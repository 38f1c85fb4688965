"""The report as a terminal shows it: a few screens at most, whatever the cluster's size."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...module_utils.wire import Json
from ..prose import count, some
from . import views
from .views import plain

__all__ = ["Style", "plain", "render"]

T = TypeVar("T")
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan", "+": "green", "-": "red", "~": "yellow"}
_WORD = re.compile(r"(?:`[^`]*`|\S)+")  # a command in backticks stays on one line, so that it can be copied
_LONGEST = 1500


@dataclass(frozen=True)
class Style:
    width: int = sys.maxsize
    whole: bool = False  # leave nothing out
    paint: Callable[[str, str], str] = lambda text, _: text


def render(report: Json, text: str = "", style: Style | None = None) -> str:
    page = _Page(style or Style())
    version = f", Slurm {report['slurm_version']}" if report["slurm_version"] else ""
    drift, others = views.split_drift(report)
    blocks = [
        [page.line(f"{report['run']} of {report['cluster']}{version}")],
        *(block for group in views.by_rule(others) for block in _findings(page, group)),
        list(_plan(page, report, drift)),
        *(list(_diff(page, diff)) for diff in page.first(report["diffs"], 5)),
        list(page.rest(report["diffs"], 5, "file", 0)),
        list(_commands(page, report["commands"])),
        list(page.prose(f"Fix: {views.next_step(report)}", 0, 5)) if drift else [],
        list(_ceilings(page, report)),
        list(_set_aside(page, report)),
        [plain(line) for line in text.split("\n")] if text else [],
    ]
    notes = [*report["notes"], *["Some of this is shortened: -v or slurmward_report_dir gives it all."] * page.cut]
    blocks.append([*(line for note in notes for line in page.prose(note, 0)), plain(report["summary"])])
    return "\n\n".join("\n".join(block) for block in blocks if block)


@dataclass
class _Page:
    style: Style
    cut: bool = False

    def line(self, text: str, tone: str = "") -> str:
        line = plain(self._clipped(text))
        return self.style.paint(line, _COLOURS[tone]) if tone in _COLOURS else line

    def prose(self, text: str, indent: int, hanging: int = 0) -> Iterator[str]:
        line = ""
        for word in _WORD.findall(plain(self._clipped(text))):
            if line and len(line) + 1 + len(word) > self.style.width:
                yield line
                line = " " * (indent + hanging) + word
            else:
                line = f"{line} {word}" if line else " " * indent + word
        if line:
            yield line

    def most(self, number: int) -> int:
        return sys.maxsize if self.style.whole else number

    def first(self, items: Sequence[T], most: int) -> Sequence[T]:
        self.cut |= len(items) > self.most(most)
        return items[: self.most(most)]

    def rest(self, items: Sequence[object], most: int, noun: str, indent: int = 2) -> Iterator[str]:
        if len(items) > self.most(most):
            yield f"{' ' * indent}... and {count(len(items) - most, f'more {noun}')}"

    def _clipped(self, text: str) -> str:
        if len(text) <= self.most(_LONGEST):
            return text
        self.cut = True
        return text[:_LONGEST] + " ..."


def _findings(page: _Page, group: list[Json]) -> Iterator[list[str]]:
    shown = page.first(group, 3)
    for finding in shown:
        where = f"  ({views.place(finding)})" if finding["file"] else ""
        title = f"{finding['severity'].upper()} {finding['rule']}  {finding['subject']}{where}"
        fix = page.prose(f"Fix: {views.fix_of(finding)}", 2, 5) if finding["fix"] else ()
        care = page.prose(f"Take care: {finding['caution']}", 2, 5) if finding["caution"] else ()
        yield [page.line(title, finding["severity"]), *page.prose(finding["message"], 2), *fix, *care]
    if rest := group[len(shown) :]:
        severity = rest[0]["severity"]
        title = page.line(f"{severity.upper()} {rest[0]['rule']}  {len(rest):,} more", severity)
        yield [title, *page.prose(views.subjects(rest, 8), 2)]


def _plan(page: _Page, report: Json, drift: list[Json]) -> Iterator[str]:
    if drift:
        yield page.line(f"ERROR policy-drift  {views.drift_headline(drift)}", "error")
    if report["changes"]:
        yield page.line(f"Plan {report['plan'] or ''}".strip())
    places = {finding["subject"]: views.place(finding) for finding in drift}
    groups = views.change_groups(report["changes"], page.most(20))
    shown = page.first(groups, 20)
    for group in shown:
        change, sign = group[0], views.sign(group[0])
        page.cut |= len(group) > 1
        remarks = [change["status"].replace("_", " ").removeprefix("planned"), places.get(change["item"])]
        remark = "".join(f"  ({text})" for text in remarks if text)
        yield page.line(f"  {sign} {views.subjects(group)}{remark}", sign)
        yield from (page.line(f"      {line}") for line in views.details(change))
        yield from page.prose(change["note"], 6)
        yield from page.prose(change["fix"], 6)
    if left := sum(map(len, groups[len(shown) :])):
        yield f"  ... and {count(left, 'more change')}"
    risks = views.risks(report)
    for risk in page.first(risks, 10):
        yield from page.prose(f"! {views.risk_label(risk)}: {risk['message']}", 2, 4)
        yield from (line for whom in views.affected(risk) for line in page.prose(whom, 6, 2))
    yield from page.rest(risks, 10, "risk")


def _diff(page: _Page, diff: Json) -> Iterator[str]:
    lines = views.diff_lines(diff)
    yield from (page.line(line, line[:1]) for line in page.first(lines, 60))
    yield from page.rest(lines, 60, "line", 0)


def _commands(page: _Page, commands: list[str]) -> Iterator[str]:
    if commands:
        yield "Commands"
    shown = page.first(commands, 15)
    lines = views.command_lines(shown, page.most(5))
    page.cut |= "\n".join(lines) != "\n".join(shown)
    yield from (page.line(f"  {line}") for line in lines)
    yield from page.rest(commands, 15, "command")


def _ceilings(page: _Page, report: Json) -> Iterator[str]:
    groups = views.ceiling_groups(report)
    if groups:
        yield "Most GPUs that one user can hold"
    for group in page.first(groups, 4):
        users = some(views.user_names(group), page.most(5))
        yield from page.prose(f"{views.ceiling_label(group[0])}: {users}", 2, 4)
        lines = views.how_lines(group[0])
        yield from (page.line(f"      {line}") for line in page.first(lines, 4))
        yield from page.rest(lines, 4, "line", 6)
    yield from page.rest(groups, 4, "group")


def _set_aside(page: _Page, report: Json) -> Iterator[str]:
    groups = views.grouped(views.having(report, "waived"), lambda finding: (finding["rule"], finding["waiver"]))
    for group in page.first(groups, 10):
        yield page.line(f"WAIVED {group[0]['rule']}  {views.subjects(group, page.most(3))}")
        yield from page.prose(group[0]["waiver"], 2)
    yield from page.rest(groups, 10, "waiver", 0)
    causes = views.unchecked_groups(report)
    for names, message in page.first(causes, 10):
        yield from page.prose(f"UNCHECKED {some(names, page.most(40))}", 0, 10)
        yield from page.prose(message, 2)
    yield from page.rest(causes, 10, "cause", 0)
