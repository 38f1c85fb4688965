"""Harm that comes by way of the queue, an inherited value or the order of the steps."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import applying
from tests.lab.direct import KilledError
from tests.lab.scenes import Busy, state
from tests.lab.test_safety import TUNE, applied, impact, never, refused

pytestmark = pytest.mark.long

CLEAR = "qos: {normal: {max_tres_mins_per_job: null, grp_wall: null}}"
LIFT = "accounts: {research: {users: {alice: {max_tres_mins_per_job: null, grp_wall: null}}}}"


def test_a_budget_counts_the_queue(lab, engine):
    running = lab.submit("alice", "--gres=gpu:1", "-t100")
    lab.wait_for_state(running)
    queued = lab.submit("bob", "--gres=gpu:4", "-t50", "--array=1-3", "--hold")
    lab.submit("bob", "--gres=gpu:8", "-t1000", "--begin=now+1day")
    for limit in ("grp_tres_mins: {gres/gpu: 600}", "grp_tres_mins: {'gres/gpu:h100': 600}", "grp_wall: 200"):
        run = never(engine, f"qos: {{normal: {{{limit}}}}}", "be killed", "queued jobs")
        assert impact(run, None)["jobs"] == [running]
    lab.cancel(queued)
    applied(engine, "qos: {normal: {grp_tres_mins: {gres/gpu: 600}}}", "strand_jobs")
    assert lab.job_state(running) == "RUNNING"


def cancelled_limit(lab):
    """alice's job is far over her association's limit, which the QOS's cancels."""
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESMins=gres/gpu=99999", "GrpWall=99999")
    busy = Busy(lab)
    lab.sacctmgr("modify", "user", "alice", "set", "MaxTRESMins=gres/gpu=1", "GrpWall=9999")
    return busy


def watch(lab):
    """Stand-ins that note the limits and their enforcement after each command that writes."""
    script = """#!/bin/sh
        PATH=/usr/bin
        "$(basename "$0")" "$@" || exit
        case "$*" in *modify* | reconfigure)
            enforced=$(scontrol show config | grep ^AccountingStorageEnforce)
            own=$(sacctmgr -nP show assoc user=alice format=maxtresmins)
            echo "$enforced|$own|$(sacctmgr -nP show qos normal format=maxtresmins)" >>/tmp/states
        esac
    """
    for name in ("sacctmgr", "scontrol"):
        lab.write(f"/usr/local/bin/{name}", script, mode=0o755)


def assert_never_exposed(lab):
    """slurmctld would at no time have held alice's job to her association's limit."""
    states = [line.split("|") for line in lab.read("/tmp/states").splitlines()]
    assert len(states) >= 2
    assert not [own for words, own, qos in states if "limits" in words and "safe" not in words and own and not qos]


@pytest.mark.parametrize("also", ["config: {AccountingStorageEnforce: [+safe]}", LIFT], ids=["safe", "lifted"])
def test_no_step_uncovers_an_associations_limit(lab, engine, also):
    busy = cancelled_limit(lab)
    before = state(lab)
    watch(lab)
    applied(engine, f"{CLEAR}\n{also}")
    assert not lab.sacctmgr("show", "qos", "normal", "format=maxtresmins")
    assert not engine.run("rollback", allow=["strand_jobs"]).failed
    assert_never_exposed(lab)
    assert state(lab) == before
    busy.assert_unharmed()


@pytest.mark.lab(enforce="associations")
def test_a_qos_limit_is_in_place_before_enforcement(lab, engine):
    busy = Busy(lab)
    lab.sacctmgr("modify", "user", "alice", "set", "MaxTRESMins=gres/gpu=1")
    watch(lab)
    applied(engine, "qos: {normal: {max_tres_mins_per_job: {gres/gpu: 99999}}}", "lock_out_users")
    assert_never_exposed(lab)
    busy.assert_unharmed()


def test_a_run_that_dies_with_a_limit_out_of_reach_is_undone(lab, engine, monkeypatch):
    busy = cancelled_limit(lab)
    before = state(lab)
    monkeypatch.setattr(applying, "PROGRESS_EVERY", 0)

    def die(_, request):
        if request["do"] == "apply" and lab.sacctmgr("show", "qos", "normal", "format=grpwall") == "24000-00:00:00":
            raise KilledError

    engine.before_call = die
    with pytest.raises(KilledError):
        engine.run("remediate", f"{CLEAR}\n{LIFT}")
    engine.before_call = lambda *_: ""
    run = engine.run("rollback")
    assert (run.failed, state(lab)) == (False, before), run
    busy.assert_unharmed()


@pytest.mark.lab(settings={"PreemptType": "preempt/qos", "PreemptMode": "CANCEL"})
def test_a_qos_whose_preempt_mode_is_off_gets_the_clusters(lab, engine):
    lab.sacctmgr("modify", "qos", "normal", "set", "PreemptMode=requeue")
    lab.sacctmgr("add", "qos", "high", "Preempt=normal", "Priority=9")
    lab.sacctmgr("modify", "user", "bob", "set", "qos+=high")
    victim, policy = lab.submit("alice", "--gres=gpu:8", "-wg01"), "qos: {normal: {preempt_mode: off}}"
    lab.wait_for_state(victim)
    assert impact(refused(engine, policy, "preempted by cancel"), "enable_preemption")["jobs"] == [victim]
    applied(engine, policy, "enable_preemption")
    lab.submit("bob", "--qos=high", "--gres=gpu:8", "-wg01")
    lab.wait_for_state(victim, "PREEMPTED")


def test_no_node_goes_that_a_queued_job_requires(lab, engine):
    job = lab.submit("alice", "-wg02", "--hold")
    lab.edit_conf("g[01-02]", "g01", reconfigure=False)
    assert impact(never(engine, TUNE, "NODE_FAIL"), None)["jobs"] == [job]
    lab.reconfigure()
    lab.wait_for_state(job, "NODE_FAIL", deadline=30)


def test_no_reservation_goes_with_a_live_only_partition(lab, engine):
    lab.run("scontrol", "create", "PartitionName=tmp", "Nodes=g01")
    reservation = "ReservationName=class PartitionName=tmp Nodes=g01 Users=alice StartTime=now+1day Duration=60"
    lab.run("scontrol", "create", *reservation.split())
    never(engine, TUNE, "drop the reservation class")
    lab.reconfigure()
    assert "class" not in lab.run("scontrol", "show", "reservation")
