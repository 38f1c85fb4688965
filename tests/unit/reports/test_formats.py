"""Each format, read back by a parser that isn't ours."""

import json
import re

import junitparser
import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from ansible_collections.slurmward.policy.plugins.plugin_utils.report import terminal, views
from ansible_collections.slurmward.policy.plugins.plugin_utils.report.files import report_files
from tests import report_samples as samples
from tests.report_samples import finding

SCHEMA = json.loads((samples.ROOT / "docs/report.schema.json").read_text())


@pytest.fixture(scope="module")
def report():
    return samples.small()


def cases_of(report):
    (suite,) = junitparser.JUnitXml.fromstring(report_files(report)["junit.xml"].encode())
    outcomes = [type(result).__name__ for case in suite for result in case.result]
    counted = [outcomes.count(kind) for kind in ("Failure", "Error", "Skipped")]
    assert [suite.tests, suite.failures, suite.errors, suite.skipped] == [len(list(suite)), *counted]
    return {case.name: [type(result).__name__ for result in case.result] for case in suite}


def sarif_of(report):
    return Sarif.model_validate_json(report_files(report)["sarif"]).runs[0]


@pytest.mark.parametrize("name", ["audit", "remediate", "pending"])
def test_json_follows_the_published_schema(name):
    Draft202012Validator.check_schema(SCHEMA)
    policy = None if name == "pending" else [samples.POLICY]
    data = json.loads(report_files(samples.run(name, check=True, policy=policy, report_dir="x").data())["json"])
    Draft202012Validator(SCHEMA).validate(data)
    assert not Draft202012Validator(SCHEMA).is_valid(data | {"findings": [finding(status="passed")]})


def test_the_schema_names_every_key_of_an_audit(report):
    assert report.keys() == SCHEMA["properties"].keys()
    assert report["findings"][0].keys() == SCHEMA["$defs"]["finding"]["properties"].keys()
    assert report["changes"][0].keys() == SCHEMA["$defs"]["change"]["properties"].keys()


def test_junit_tells_failed_skipped_and_passed_apart(report):
    findings = [
        finding(),
        finding(),
        finding(subject="w", severity="warning"),
        finding(subject="n", severity="note"),
        finding(subject="waived", status="waived"),
        finding(rule="gres-untyped", subject="c", status="unchecked", severity="note"),
        finding(rule="policy-drift", subject="policy qos", status="unchecked"),
    ]
    cases = cases_of(report | {"findings": findings})
    assert {name: outcome for name, outcome in cases.items() if ":" in name} == {
        "cap-escape: qos a": ["Failure"],
        "cap-escape: qos a (2)": ["Failure"],
        "cap-escape: w": ["Failure"],
        "cap-escape: n": [],
        "cap-escape: waived": ["Skipped"],
        "gres-untyped: c": ["Skipped"],
        "policy-drift: policy qos": ["Error"],
    }
    assert cases["config-unapplied"] == [] and "gres-untyped" not in cases


def test_junit_passes_no_rule_that_did_not_run(report):
    assert "policy-drift" not in cases_of(report | {"findings": [], "policies": []})
    assert cases_of(report | {"findings": [], "fault": "Down."}) == {"audit": ["Error"]}
    assert cases_of(report | {"findings": [], "run": "remediate", "failed": True}) == {"remediate": ["Failure"]}


def test_sarif_points_drift_at_the_policy_line(report):
    run = sarif_of(report)
    assert len(run.results) == len(report["findings"])
    assert {result.rule_id for result in run.results} <= {rule.id for rule in run.tool.driver.rules}
    (result,) = [r for r in run.results if r.rule_id == "policy-drift" and r.message.text.startswith("qos normal")]
    where = result.locations[0].physical_location
    assert where.artifact_location.uri == samples.POLICY.as_uri()
    assert samples.POLICY.read_text().split("\n")[where.region.start_line - 1] == "  normal:"


def test_sarif_marks_the_waived_and_the_unchecked(report):
    findings = [finding(status="waived", waiver="Known", file="my conf/a.conf", line=2), finding(status="unchecked")]
    waived, unchecked = json.loads(report_files(report | {"findings": findings})["sarif"])["runs"][0]["results"]
    assert waived["suppressions"][0]["justification"] == "Known"
    assert waived["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20conf/a.conf"
    assert (unchecked["kind"], unchecked["level"]) == ("open", "none")


def test_only_a_clean_audit_has_an_empty_list_of_sarif_results(report):
    clean = report | {"findings": []}
    assert sarif_of(clean).results == []
    assert sarif_of(clean | {"run": "remediate"}).results is None
    assert sarif_of(clean | {"fault": "Down."}).results is None


def test_hostile_names_stay_text():
    report = samples.hostile()
    files = report_files(report)
    assert any("<script>alert(1)</script>" in name for name in cases_of(report))
    assert "](" not in sarif_of(report).results[0].message.text
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(files["md"])
    tags = {"h1", "h2", "p", "ul", "li", "strong", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) == tags
    assert page.count("<h1>") == 1 and "&lt;script&gt;alert(1)" in page and "<strong>b<" not in page
    for text in (terminal.render(report, samples.HOSTILE), *files.values()):
        assert not re.search("[\x00\x1b\r\u202e\ufffe]", text) and "7*7" in text.replace("\\", "")
        text.encode()


@pytest.mark.parametrize(
    ("findings", "words"),
    [
        ([], "Passes the audit"),
        ([finding(status="waived"), finding(severity="note")], "Passes the audit"),
        ([finding(status="unchecked", severity="note")], "Passes what could be checked"),
        ([finding(severity="warning")], "No errors, but warnings"),
        ([finding(status="unchecked")], "Fails the audit"),
        ([finding()], "Fails the audit"),
    ],
)
def test_the_verdict_follows_the_findings_and_not_the_exit_status(report, findings, words):
    assert views.verdict(report | {"findings": findings, "failed": False}).words == words


def test_the_terminal_tells_drift_once_and_wraps_prose(report):
    text = terminal.render(report, style=terminal.Style(width=79))
    assert text.count("policy-drift") == text.count("~ backfill bf_continue") == 1
    findings = text.partition("ERROR policy-drift")[0].split("\n")
    assert len(findings) > 20
    assert all(len(line) <= 79 or "`" in line or " " not in line.strip() for line in findings if line.startswith(" "))
    assert all(line.count("`") % 2 == 0 for line in findings)


def test_size_l_stays_short_and_says_so(report):
    large = samples.large()
    text = terminal.render(large, style=terminal.Style(width=100))
    assert text.count("\n") < terminal.render(report, style=terminal.Style(width=100)).count("\n") + 180
    assert "more changes" in text and "-v or slurmward_report_dir" in text
    whole = terminal.render(large, style=terminal.Style(whole=True))
    assert "~ association team499/user4999" in whole and "shortened" not in whole
    files = report_files(large)
    assert len(files["md"]) < 65536  # a comment on GitHub holds no more
    assert len(files["html"]) < 2**20
    assert len(json.loads(files["json"])["changes"]) == len(large["changes"])


def test_a_deletion_or_refusal_is_not_lost_among_thousands_of_changes():
    large = samples.large()
    large["changes"][-1] |= {"after": None, "subject": "qos doomed", "differences": []}
    large["changes"][-2] |= {"status": "refused", "subject": "qos stuck"}
    text = terminal.render(large)
    assert "- qos doomed" in text and "qos stuck  (refused)" in text and "would refuse" in text
    assert "~ backfill bf_continue" in text
