"""The report as JUnit XML: a test case for each finding, and for each rule that found nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from xml.etree import ElementTree

from ...module_utils.wire import Json
from ..rules import all_rules
from .views import place, plain


def junit(report: Json) -> str:
    cases = list(_cases(report))
    seen: Counter[tuple[str | None, str | None]] = Counter()
    for case in cases:
        # CI servers keep just one of the cases that share a name.
        seen[key := (case.get("classname"), case.get("name"))] += 1
        if seen[key] > 1:
            case.set("name", f"{key[1]} ({seen[key]})")
    outcomes = Counter(child.tag for case in cases for child in case)
    totals = {"tests": len(cases), "failures": outcomes["failure"], "errors": outcomes["error"]}
    started = datetime.fromtimestamp(report["taken_at"], timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")
    root = _element("testsuites", name="slurmward.policy", **totals)
    name = f"{report['run']} of {report['cluster']}"
    root.append(_element("testsuite", name=name, **totals, skipped=outcomes["skipped"], time=0, timestamp=started))
    root[0].extend(cases)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _cases(report: Json) -> Iterator[ElementTree.Element]:
    if report["fault"] or report["run"] != "audit":
        outcome = "error" if report["fault"] else "failure" if report["failed"] else "system-out"
        yield _case(report, report["run"], report["run"], outcome, report["summary"])
    yield from (_finding_case(report, finding) for finding in report["findings"])
    if report["run"] == "audit" and not report["fault"]:
        found = {finding["rule"] for finding in report["findings"]}
        ran = (rule.id for rule in all_rules() if report["policies"] or rule.area != "Policy")
        yield from (_case(report, rule, rule) for rule in ran if rule not in found)


def _finding_case(report: Json, finding: Json) -> ElementTree.Element:
    message = finding["message"]
    if finding["status"] == "waived":
        outcome, message = "skipped", f"Waived: {finding['waiver']}"
    elif finding["status"] == "unchecked":
        outcome = "error" if finding["severity"] == "error" else "skipped"
    else:
        outcome = "system-out" if finding["severity"] == "note" else "failure"
    case = _case(report, finding["rule"], f"{finding['rule']}: {finding['subject']}", outcome, message)
    lines = (finding["message"], finding["fix"] and f"Fix: {finding['fix']}", place(finding))
    case[0].text = "\n".join(plain(line) for line in lines if line)
    if outcome == "failure":
        case[0].set("type", finding["severity"])
    case.attrib |= {name: plain(str(finding[name])) for name in ("file", "line") if finding[name]}
    return case


def _case(report: Json, group: str, name: str, outcome: str = "", message: str = "") -> ElementTree.Element:
    case = _element("testcase", classname=f"{report['cluster']}.{group}", name=name, time=0)
    if outcome:
        case.append(_element(outcome) if outcome == "system-out" else _element(outcome, message=message))
        case[0].text = plain(message)
    return case


def _element(tag: str, /, **attributes: object) -> ElementTree.Element:
    return ElementTree.Element(tag, {name: plain(str(value)) for name, value in attributes.items()})
