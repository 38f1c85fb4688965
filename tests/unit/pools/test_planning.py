"""Plans for snapshots that the lab recorded. Other releases, zones and clocks are inferred by editing them."""

import json
import re
from datetime import datetime
from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.entries import Entries
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.pools import policy_entries
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.pools.by_nodes import _first_that_sum_to
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.remediation import plan_remediation
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import parse_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.yaml_tree import from_yaml
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import run_rules
from tests.rule_cases.pools import CASES

FIXED = "nodes: g01, users: [root], duration: 1h"


def recorded(case="pool-starved.backfill", stage="near_miss"):
    """By default an idle 26.05 with no reservation."""
    return next(each for each in CASES if each.id == case).load()[stage]


def as_release(data, version):
    config = data["reads"]["config"]
    config["out"] = re.sub(r"(SLURM_VERSION += )\S+", rf"\g<1>{version}", config["out"])
    return data


def in_berlin(now):
    data, moment = recorded(), datetime.fromisoformat(now)
    data["taken_at"] = moment.timestamp()
    data["host"] |= {"timezone": "Europe/Berlin", "utc_offset": moment.utcoffset().seconds}
    return data


def plan(data, text, **how):
    policy = parse_policy([("p.yml", from_yaml(text.encode(), "p.yml"))])
    return plan_remediation(Cluster(Snapshot(data)), policy, **how)


def pool(extra="", gpus=4):
    return f"short_pools:\n  short: {{partition: gpu, gpus_per_node: {gpus}, max_time: 30m{extra}}}"


@pytest.mark.parametrize(
    ("version", "auto", "explicit"),
    [
        ("23.02.7", "nodes", "refused"),
        ("25.05.2", "nodes", "refused"),
        ("25.05.3", "nodes", ["fragile_reservation"]),
        ("25.11.7", "nodes", ["fragile_reservation"]),
        ("26.05.0", "gpus", []),
    ],
)
def test_the_method_follows_the_release(version, auto, explicit):
    data = as_release(recorded(), version)
    assert plan(data, pool()).changes[0].why.startswith(f"Method {auto}, since")
    asked = plan(data, pool(", method: gpus"))
    assert (asked.holds[0].status if asked.holds else [risk.flag for risk in asked.risks]) == explicit


def test_a_fragile_pool_keeps_its_finding():
    data = as_release(recorded("pool-starved.cores", "fixed"), "25.11.7")
    rules = {finding.rule for finding in run_rules(Cluster(Snapshot(data)))}
    assert ("gpu-reservation-crash" in rules, "gpu-reservation-broken" in rules) == (True, False)


def test_auto_leaves_a_node_for_long_jobs():
    assert "leave no node" in plan(as_release(recorded(), "24.11.5"), pool(gpus=8)).holds[0].message


@pytest.mark.parametrize("latency", [0, 0.9, 3, 40])
def test_a_slow_read_changes_neither_verdict_nor_digest(latency):
    data = recorded("pool-starved.cores", "fixed")
    digest = plan(data, pool()).digest
    data["reads"]["reservations"]["at"] -= latency
    data["taken_at"] -= latency
    assert not plan(data, "short_pools: {short: {nodes: g01, gpus_per_node: 2, max_time: 30m}}").changes
    assert plan(data, pool()).digest == digest


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ("start: 2027-07-01 8:00", "2027-07-01T08:00:00"),
        ("start: 2027-07-01T06:00:00Z", "2027-07-01T08:00:00"),
        ("start: 2027-01-01T08:00, flags: [daily]", "2027-03-28T08:00:00"),
        ("start: 2026-07-01T08:00, flags: [weekday]", "2027-03-29T08:00:00"),
        ("start: 2027-10-31T02:30+01:00", "uts1824946200"),
    ],
)
def test_times_are_the_slurm_hosts_across_daylight_saving(fields, start):
    steps = plan(in_berlin("2027-03-27T12:00+01:00"), f"reservations: {{r: {{{FIXED}, {fields}}}}}").steps
    assert f" StartTime={start} " in steps[0].text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pool(gpus=9), "at most 8"),
        (pool(", node_count: 1"), "either gpus_per_node or node_count"),
        (pool(", gpu_type: h10"), "Did you mean h100?"),
        (pool(", nodes: g03"), "no node in gpu named g03"),
        (pool().replace("gpu,", "gpus,"), "Did you mean gpu?"),
        (pool().replace("30m", "0"), "outside 1m"),
        (pool().replace("short:", "a.part1:"), "a pool's name"),
        (f"reservations:\n  r: {{{FIXED}}}", "give its start"),
        (f"reservations:\n  r: {{{FIXED}, start: tomorrow}}", "isn't a date and time"),
        (f"reservations:\n  r: {{{FIXED}, start: now+1h}}", "another time on every run"),
        (f"reservations:\n  r: {{{FIXED}, start: 2027-10-31T02:30}}", "daylight saving"),
        (f"reservations:\n  r: {{{FIXED}, start: now, flags: [daily]}}", "needs a date and time"),
        (f"reservations:\n  r: {{{FIXED}, start: now, accounts: [reserch]}}", "Did you mean research?"),
        (f"reservations:\n  r: {{{FIXED}, start: now, tres: {{mem: 1G}}}}", "can't reserve mem"),
        ("reservations:\n  r: {nodes: g01, duration: 1h, start: now, users: [-alice]}", "deny_users"),
    ],
)
def test_bad_input_names_its_line_and_cause(text, cause):
    with pytest.raises(PolicyError, match=rf"p\.yml:2: .*{re.escape(cause)}"):
        plan(in_berlin("2027-03-27T12:00+01:00"), text)


@pytest.mark.parametrize("stage", ["wrong", "fixed", "near_miss"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_what_is_exported_plans_no_change_to_a_reservation(case, stage):
    data = case.load()[stage]
    cluster = Cluster(Snapshot(data))
    entries = policy_entries(cluster, Entries())
    assert {*entries.get("short_pools", ()), *entries.get("reservations", ())} >= cluster.reservations.keys()
    exported = plan(data, json.dumps({"version": 1, **entries}))
    assert (exported.transition.of_kind("reservation"), exported.holds) == ([], [])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([1, 2, 4, 8]), max_size=7), st.integers(1, 30))
def test_whole_nodes_add_up_whenever_some_can(sizes, total):
    chosen = _first_that_sum_to(total, [(SimpleNamespace(name=index), size) for index, size in enumerate(sizes)])
    possible = any(sum(some) == total for count in range(len(sizes) + 1) for some in combinations(sizes, count))
    assert (chosen is not None) == possible
    assert not chosen or sum(sizes[index] for index in set(chosen)) == total


def test_a_pool_of_gpus_would_shut_long_jobs_out_of_an_exclusive_partition():
    exclusive = "\npartitions: {gpu: {over_subscribe: EXCLUSIVE}}"
    for extra, flags in (("", ["strand_jobs"]), (", method: nodes", [])):
        assert [
            risk.flag for risk in plan(recorded(), pool(extra) + exclusive, delivery="shared").risks if risk.flag
        ] == flags


WHOLE = "short_pools: {short: {partition: gpu, node_count: 1, max_time: 30m}}"


def reserved(*fixed, pool_on=None):
    """Each of `fixed` is the nodes, hours and flags of a reservation that began an hour ago."""
    data = recorded()
    read = data["reads"]["reservations"]
    now = int(read["at"])
    rows = [(f"r{index}", now - 3600, *each) for index, each in enumerate(fixed)]
    rows += [("short", now + 1800, pool_on, 8760, "TIME_FLOAT,OVERLAP,IGNORE_JOBS")] if pool_on else []
    read["out"] = "".join(
        f"ReservationName={name} StartTime={start} EndTime={start + hours * 3600} Nodes={nodes} NodeCnt=1 CoreCnt=32 "
        f"Flags=SPEC_NODES,{flags} TRES=cpu=32 Users=root\n"
        for name, start, nodes, hours, flags in rows
    )
    return data


@pytest.mark.parametrize(
    ("fixed", "pool_on", "goes_to", "severities"),
    [
        ([], None, "g02", []),
        ([("g02", 8760, "")], None, "g01", []),
        ([("g02", 3, "WEEKLY")], None, "g01", []),
        ([("g02", 8760, ""), ("g01", 3, "")], None, "g01", []),
        ([("g02", 8760, "")], "g02", "g01", ["warning"]),
        ([("g02", 3, "")], "g02", None, ["note"]),
        ([("g02", 48, "MAINT")], "g02", None, []),
        ([("g[01-02]", 48, "")], "g02", None, []),
        ([("g01", 8760, ""), ("g02", 8760, "")], "g01", None, ["warning"]),
    ],
)
def test_whole_nodes_keep_off_other_reservations(fixed, pool_on, goes_to, severities):
    data = reserved(*fixed, pool_on=pool_on)
    assert [change.after["nodes"] for change in plan(data, WHOLE).changes] == ([[goes_to]] if goes_to else [])
    findings = run_rules(Cluster(Snapshot(data)))
    assert [f.severity for f in findings if f.rule == "pool-starved" and "holds" in f.message] == severities


def test_whole_nodes_keep_off_a_reservation_of_the_same_policy():
    both = plan(recorded(), WHOLE + "\nreservations: {lab: {nodes: g02, start: now, duration: 90d, users: [alice]}}")
    assert {change.name: change.after["nodes"] for change in both.changes} == {"lab": ["g02"], "short": ["g01"]}


def test_the_partition_method_refuses_one_type_of_several():
    data = recorded()
    nodes = data["reads"]["nodes"]
    nodes["out"] = nodes["out"].replace("Gres=gpu:h100:8", "Gres=gpu:a100:8", 1)
    refused = plan(data, pool(", method: partition, gpu_type: h100"))
    assert (refused.changes, refused.holds[0].status) == ([], "refused")
    assert "other GPUs than h100, on g01" in refused.holds[0].message
