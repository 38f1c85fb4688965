"""The report as SARIF 2.1.0."""

from __future__ import annotations

import re
from urllib.parse import quote

from ...module_utils.wire import Json, digest
from ..rules import all_rules
from ..rules.model import Rule
from .views import plain


def sarif(report: Json) -> Json:
    audited = report["run"] == "audit"
    notice = {"level": "error" if report["fault"] else "note", "message": _message(report["summary"])}
    run: Json = {
        "tool": {"driver": {"name": "slurmward.policy", "rules": [_rule(rule) for rule in all_rules() if audited]}},
        "automationDetails": {"id": f"slurmward/{plain(report['cluster'])}/{report['run']}/"},
        "invocations": [{"executionSuccessful": not report["fault"], "toolExecutionNotifications": [notice]}],
    }
    # An empty list would say that the rules ran and found nothing, and close every open alert.
    if report["findings"] or (audited and not report["fault"]):
        run["results"] = [_result(report, finding) for finding in report["findings"]]
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "help": {"text": f"Wrong: {rule.wrong}\nRight: {rule.right}"},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.area]},
    }


def _result(report: Json, finding: Json) -> Json:
    fix = f" Fix: {finding['fix']}" if finding["fix"] else ""
    identity = plain(f"{report['cluster']} {finding['rule']} {finding['subject']}")
    result = {
        "ruleId": finding["rule"],
        "level": finding["severity"],
        "message": _message(f"{finding['subject']}: {finding['message']}{fix}"),
        "locations": [_location(report, finding)],
        "partialFingerprints": {"subject/v1": digest(identity)},
    }
    if finding["status"] == "unchecked":
        result |= {"kind": "open", "level": "none"}
    if finding["status"] == "waived":
        result["suppressions"] = [{"kind": "external", "justification": plain(finding["waiver"])}]
    return result


def _location(report: Json, finding: Json) -> Json:
    """Code scanning needs a file for every result, so slurm.conf as a whole stands for the cluster."""
    path = finding["file"] or report["conf"]
    uri = "file://" * path.startswith("/") + quote(path, errors="surrogateescape")
    region = {"region": {"startLine": finding["line"]}} if finding["line"] else {}
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, **region},
        "logicalLocations": [{"name": plain(finding["subject"]), "kind": "resource"}],
    }


def _message(text: str) -> Json:
    """In a message, [text](target) is a link, even in plain text."""
    return {"text": re.sub(r"\](?=\()", "] ", plain(text))}
