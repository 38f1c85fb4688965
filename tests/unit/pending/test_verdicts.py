"""Queues recorded from the lab, where each verdict was put to the test."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.jobs import parse_jobs
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending import features
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending.entries import by_cause
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending.queue import explain_queue
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending.reasons import meaning
from tests.pending_recordings import RECORDED, load

NAMES = sorted(path.name.removesuffix(".json.gz") for path in RECORDED.iterdir())
REASONS = (RECORDED.parent / "reasons.txt").read_text().split()


def verdicts(snapshot):
    def no_further_read(read):
        raise AssertionError(read.name)

    found = {}
    fetch = no_further_read if "counters" not in snapshot["reads"] else None
    for entry in sorted(explain_queue(Cluster(Snapshot(snapshot, fetch))), key=lambda entry: entry["id"]):
        found.setdefault(entry["id"].partition("_")[0].partition("+")[0], [entry["verdict"], entry["cause"]])
    return found


def edited(name, job, **cells):
    """The recording, with some of squeue's columns changed for one job."""
    snapshot = load(name)["snapshot"]
    read = snapshot["reads"]["jobs"]
    specs = [spec.split(":", 1) for spec in read["argv"][-1].removeprefix("--Format=").split(",")]
    columns, separator = [column for column, _ in specs], specs[0][1]
    rows = [dict(zip(columns, line.split(separator), strict=False)) for line in read["out"].splitlines()]
    rows = [row | cells if row["JobID"] == job else row for row in rows]
    read["out"] = "".join(separator.join(row.values()) + separator + "\n" for row in rows)
    return snapshot


@pytest.mark.parametrize("name", NAMES)
def test_recorded_queues(name):
    recording = load(name)
    assert recording["verdicts"].items() <= verdicts(recording["snapshot"]).items()


@pytest.mark.parametrize("series", ["24.11", "26.05"])
def test_an_audits_reads_give_the_same_verdicts(series):
    recording = load(f"limits-{series}")
    for name in ("counters", "topology", "history"):
        del recording["snapshot"]["reads"][name]
    assert verdicts(recording["snapshot"]) == recording["verdicts"]


@pytest.mark.parametrize("read", ["nodes", "partitions", "associations", "qos", "reservations", "licenses", "sdiag"])
@pytest.mark.parametrize("name", ["limits-26.05", "partitions-26.05", "nodes-24.11", "reservations-24.11"])
def test_a_failed_read_never_makes_a_verdict_wrong(name, read):
    recording = load(name)
    recording["snapshot"]["reads"][read] |= {"rc": 1, "out": "", "err": "Access/permission denied"}
    found = verdicts(recording["snapshot"])
    for job, (truth, _) in recording["verdicts"].items():
        assert found[job][0] not in {"waits", "never"} - {truth}, (job, found[job])


def test_causes_come_worst_first_and_count_array_tasks():
    groups = by_cause(explain_queue(Cluster(Snapshot(load("limits-26.05")["snapshot"]))))
    assert list(dict.fromkeys(group["verdict"] for group in groups)) == ["never", "needs_admin", "waits"]
    assert groups[0]["cause"] == "over-limit"
    assert groups[0]["jobs"] == len(groups[0]["ids"]) + 2  # one of them is an array of three


@pytest.mark.parametrize("reason", REASONS)
def test_every_reason_in_slurms_source_is_put_in_words(reason):
    assert reason not in meaning(reason).text or reason in ("Prolog", "InactiveLimit")
    assert "Slurm says" not in meaning(reason).text


@pytest.mark.parametrize("reason", ["SomethingNew", "QOSMaxGRESPerUser", "PartitionConfig"])
def test_a_reason_that_the_figures_do_not_explain_is_unknown(reason):
    [job] = load("fragmented-26.05")["verdicts"]
    assert verdicts(edited("fragmented-26.05", job, Reason=reason))[job][0] == "unknown"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(), st.sampled_from(["Name", "Comment", "Feature", "Reason", "Licenses", "Dependency"]))
def test_any_text_in_one_job_disturbs_no_other(text, column):
    expected = load("limits-26.05")["verdicts"]
    job = next(iter(expected))
    snapshot = edited("limits-26.05", job, **{column: text})
    assert len(parse_jobs(snapshot["reads"]["jobs"])) == len(expected) + 3
    assert verdicts(json.loads(json.dumps(snapshot))) | {job: expected[job]} == expected


@pytest.mark.parametrize(
    ("expression", "has", "expected"),
    [
        ("a&b", "a", False),
        ("a,b", "ab", True),
        ("a|b", "b", True),
        ("a|b&c", "a", False),  # left to right
        ("a|(b&c)", "a", True),
        ("(a|b)&(c|d)", "bc", True),
        ("(a|b)&(c|d)", "ab", False),
        ("[a|b]&c", "bc", True),
    ],
)
def test_features(expression, has, expected):
    assert features.satisfied(expression, frozenset(has)) is expected
