"""Ordinary and recurring reservations, checked with scontrol."""

from datetime import datetime, timedelta, timezone

import pytest

from tests.lab.pooling import reservations

NOW = datetime.now(timezone.utc).replace(minute=0, second=0, microsecond=0)
SOON = NOW + timedelta(days=20)
BASE = {"start": f"{SOON:%Y-%m-%dT%H:%M}", "duration": "8h", "nodes": "g01", "users": "[alice]"}
ALL_VERSIONS = pytest.mark.slurm("22.05", "24.11", "26.05")


def policy(**fields):
    lines = "".join(f"    {name}: {value}\n" for name, value in (BASE | fields).items() if value is not None)
    return f"version: 1\nreservations:\n  r:\n{lines}"


def verbs(run):
    return {command.split()[1] for command in run.report["commands"]}


def test_maintenance_is_made_changed_and_rolled_back(lab, engine):
    maintenance = {"nodes": "ALL", "users": "[root]", "flags": "[MAINT, IGNORE_JOBS]"}
    engine.converge(policy(**maintenance))
    made = reservations(lab)["r"]
    assert (made["StartTime"], made["Duration"], made["Nodes"]) == (f"{SOON.timestamp():.0f}", "08:00:00", "g[01-02]")
    assert verbs(engine.converge(policy(**maintenance, duration="10h"))) == {"update"}
    assert not engine.run("rollback").failed
    gone = "version: 1\nreservations: {r: absent}"
    assert engine.run("remediate", gone).failed
    engine.converge(gone, allow=["delete"])
    assert reservations(lab) == {}
    assert not engine.run("rollback").failed
    assert reservations(lab) == {"r": made}


UPDATE, REPLACE = {"update"}, {"create", "delete"}
STEPS = [
    ({"users": "[+bob]"}, UPDATE, {"Users": "alice,bob"}),
    ({"users": "[bob]", "accounts": "[Research]"}, UPDATE, {"Users": "bob", "Accounts": "research"}),
    ({"users": "null", "accounts": "[research]"}, UPDATE, {"Users": "(null)"}),
    ({"accounts": "null", "nodes": "g[01-02]"}, UPDATE, {"Accounts": "(null)", "NodeCnt": "2"}),
    ({"users": None, "groups": "[alice]"}, REPLACE, {"Users": "(null)", "Groups": "alice"}),
    ({}, REPLACE, {"Users": "alice", "Groups": "(null)"}),
    ({"flags": "[flex, magnetic, PURGE_COMP]", "purge_after": "10m"}, UPDATE, {"Users": "alice"}),
    ({"flags": "[daily, overlap]", "max_start_delay": "5m"}, UPDATE, {"MaxStartDelay": "00:05:00"}),
    ({"flags": "[weekly, overlap]"}, UPDATE, {"Flags": "OVERLAP,WEEKLY,SPEC_NODES"}),
    ({"flags": "[]", "max_start_delay": "null"}, REPLACE, {"Flags": "SPEC_NODES", "MaxStartDelay": "(null)"}),
    ({"start": f"{SOON:%Y-%m-%d %H}:30:00"}, UPDATE, {"StartTime": f"{SOON.timestamp() + 1800:.0f}"}),
    ({"licenses": "[matlab]"}, UPDATE, {"Licenses": "matlab:1"}),
    ({"licenses": "null", "nodes": "ALL"}, UPDATE, {"Licenses": "(null)", "NodeCnt": "2"}),
    ({"users": None, "deny_users": "[alice]"}, REPLACE, {"Users": "-alice"}),
    ({"users": None, "deny_users": "[bob, carol]"}, UPDATE, {"Users": "-bob,-carol"}),
    ({"core_count": 8, "nodes": "g[01-02]"}, REPLACE, {"CoreCnt": "8"}),
    ({"core_count": "null", "nodes": None, "node_count": 1}, REPLACE, {"CoreCnt": "32"}),
    ({"nodes": None, "node_count": 2}, UPDATE, {"CoreCnt": "64"}),
    ({"start": "now+1h", "flags": "[TIME_FLOAT]"}, REPLACE, {"Flags": "SPEC_NODES,TIME_FLOAT"}),
    ({"start": "now", "duration": "unlimited", "flags": "[]"}, REPLACE, {"State": "ACTIVE"}),
]


@pytest.mark.long
@ALL_VERSIONS
@pytest.mark.lab(extra_conf="Licenses=matlab:4")
def test_each_field_is_updated_or_replaced(lab, engine):
    engine.converge(policy())
    for fields, how, expected in STEPS:
        cant_update = lab.series == "22.05" and "deny_users" in fields
        assert verbs(engine.converge(policy(**fields))) == (REPLACE if cant_update else how), fields
        found = reservations(lab)
        assert (list(found), {name: found["r"][name] for name in expected}) == (["r"], expected), fields


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_the_newest_fields_and_export(lab, engine):
    fields = {"tres_per_node": '{"gres/gpu:h100": 2, cpu: 4}', "qos": "[normal]", "comment": '"a b=c; $(d)"'}
    engine.converge(policy(**fields, allowed_partitions="[gpu]", flags="[USER_DELETE, NO_HOLD_JOBS_AFTER]"))
    shown = lab.run("scontrol", "-o", "show", "reservation")
    assert "TRES=cpu=4,gres/gpu:h100=2,gres/gpu=2 AllowedPartitions=gpu QOS=normal" in shown
    assert shown.endswith("Comment=a b=c; $(d)")
    engine.converge(policy(tres="{gres/gpu: 3}", qos="null", comment="null"))
    assert "gres/gpu=3" in reservations(lab)["r"]["TRES"]


@pytest.mark.long
@ALL_VERSIONS
def test_past_starts(lab, engine):
    assert not engine.run("remediate", policy(start="2020-01-01T08:00")).changed
    engine.converge(policy(start=f"{NOW - timedelta(hours=2):%Y-%m-%dT%H:%M}"))
    assert reservations(lab)["r"]["EndTime"] == f"{NOW.timestamp() + 6 * 3600:.0f}"
    engine.converge(policy(start=f"{NOW - timedelta(hours=2):%Y-%m-%dT%H:%M}", duration="9h"))
    assert reservations(lab)["r"]["EndTime"] == f"{NOW.timestamp() + 7 * 3600:.0f}"
    engine.converge(policy(start="2020-01-01T08:00", flags="[WEEKLY]"))
    start = datetime.fromtimestamp(int(reservations(lab)["r"]["StartTime"]), timezone.utc)
    assert (f"{start:%a %H:%M}", timedelta(0) < start - NOW <= timedelta(days=7)) == ("Wed 08:00", True)
    assert not engine.run("remediate", policy(start="2020-01-08T08:00", flags="[WEEKLY]")).changed


def test_one_with_jobs_is_neither_shortened_nor_replaced(lab, engine):
    engine.converge(policy(start="now"))
    job = lab.submit("alice", "--reservation=r", "--time=5:00:00")
    lab.wait_for_state(job)
    before = reservations(lab)
    for fields in ({"duration": "1h"}, {"core_count": 4}, {"users": "[bob]"}, {"nodes": "g02"}):
        run = engine.run("remediate", policy(start="now", **fields))
        assert (run.statuses(), run.changed) == ({"reservation r": "waiting"}, False), fields
    assert engine.run("rollback").statuses() == {"reservation r": "waiting"}
    assert reservations(lab) == before
    engine.converge(policy(start="now", duration="6h"))
    assert (reservations(lab)["r"]["Duration"], lab.job_state(job)) == ("06:00:00", "RUNNING")


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_one_over_running_jobs_waits_unless_it_ignores_them(lab, engine):
    lab.wait_for_state(lab.submit("alice", "-wg01", "--time=5:00:00"))
    assert engine.run("remediate", policy(start="now")).statuses() == {"reservation r": "waiting"}
    engine.converge(policy(start="now", flags="[IGNORE_JOBS]"))
    assert list(reservations(lab)) == ["r"]


@pytest.mark.long
def test_one_that_was_extended_by_hand_stays_after_the_policys_end(lab, engine):
    lab.run("scontrol", "create", "ReservationName=r", "Nodes=g01", "Users=alice", "StartTime=now", "Duration=60")
    before = reservations(lab)
    run = engine.run("remediate", policy(start=f"{NOW - timedelta(hours=9):%Y-%m-%dT%H:%M}"), allow=["delete"])
    assert (run.failed, run.statuses(), reservations(lab)) == (False, {}, before)
