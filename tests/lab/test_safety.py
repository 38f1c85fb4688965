"""Each way in which an ordinary edit and reconfigure harms a cluster, tried with jobs running."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import applying
from tests.lab.scenes import CONF, JOURNAL, Busy, assert_refused, state

TUNE = "backfill: {bf_continue: true}"
CAP = "qos: {normal: {max_tres_per_user: {gres/gpu: 4}}}"
EVERY_FLAG = [
    *("lock_out_users", "strand_jobs", "drain_nodes", "delete", "activate_disk_edits", "revert_live_changes"),
    *("enable_preemption", "fragile_reservation"),
]


def refused(engine, policy, *words, allow=()):
    return assert_refused(engine.lab, lambda: engine.run("remediate", policy, allow=list(allow)), *words)


def never(engine, policy, *words):
    return refused(engine, policy, *words, allow=EVERY_FLAG)


def applied(engine, policy, *allow):
    run = engine.run("remediate", policy, allow=list(allow))
    assert (run.failed, run.changed) == (False, True), run
    return run


def impact(run, flag):
    return next(risk for change in run.report["changes"] for risk in change["impact"] if risk["flag"] == flag)


def rules(engine):
    return {finding["rule"] for finding in engine.run("audit").findings() if finding["status"] == "fail"}


@pytest.mark.lab(enforce=None)
def test_enforcement_names_whom_it_locks_out_from_the_queue_and_history(lab, engine):
    lab.sacctmgr("add", "qos", "secret")
    past = lab.submit("bob", "--qos=secret", "-t1")
    lab.wait_for_state(past)
    lab.cancel(past)
    busy, stranger = Busy(lab), lab.submit("dave", "--hold")
    lab.wait_for(lambda: "secret" in lab.run("sacct", "-anX", "-o", "qos"))
    run = refused(
        engine, CAP, "slurmward_allow=lock_out_users", "dave has no association", "bob isn't granted QOS secret"
    )
    assert (impact(run, "lock_out_users")["users"], impact(run, "lock_out_users")["jobs"]) == (
        ["bob", "dave"],
        [str(stranger)],
    )
    applied(engine, CAP, "lock_out_users")
    assert lab.attempt("sbatch", "--wrap=true", user="dave").returncode != 0
    busy.assert_unharmed()


def test_a_partitions_access_list_names_whom_it_locks_out(lab, engine):
    busy = Busy(lab)
    lab.sacctmgr("add", "account", "guests")
    run = refused(engine, "partitions: {gpu: {allow_accounts: [guests]}}", "lock_out_users")
    assert impact(run, "lock_out_users")["users"] == ["alice", "bob", "carol"]
    refused(engine, "partitions: {gpu: {allow_groups: [alice]}}", "lock_out_users")
    applied(engine, "partitions: {gpu: {allow_accounts: [research]}}")
    busy.assert_unharmed()


def test_queued_jobs_that_could_never_start_are_listed(lab, engine):
    busy, large = Busy(lab), lab.submit("carol", "--gres=gpu:6", "-t3:00:00", "--begin=now+1day")
    for policy in (CAP, "partitions: {gpu: {max_time: 2h}}"):
        assert impact(refused(engine, policy, "slurmward_allow=strand_jobs"), "strand_jobs")["jobs"] == [str(large)]
    applied(engine, CAP, "strand_jobs")
    busy.assert_unharmed()


@pytest.mark.parametrize(
    "limit", ["max_tres_mins_per_job: {gres/gpu: 500}", "grp_tres_mins: {gres/gpu: 800}", "grp_wall: 14h"]
)
def test_no_usage_limit_is_set_where_a_running_job_would_reach_it(lab, engine, limit):
    busy, policy = Busy(lab), f"qos: {{normal: {{{limit}}}}}"
    run = never(engine, policy, "be killed")
    assert str(busy.running[0]) in impact(run, None)["jobs"]
    run = applied(engine, f"{policy}\nconfig: {{AccountingStorageEnforce: [+safe]}}")
    assert run.report["commands"][-2] == "scontrol reconfigure"
    never(engine, "config: {AccountingStorageEnforce: [-safe]}", "be killed")
    busy.assert_unharmed()


@pytest.mark.lab(enforce="associations")
def test_a_dormant_usage_limit_isnt_enforced_under_a_job_that_would_reach_it(lab, engine):
    busy = Busy(lab)
    for holder in (("qos", "normal"), ("user", "alice")):
        lab.sacctmgr("modify", *holder, "set", "MaxTRESMins=gres/gpu=1")
        never(engine, CAP, "be killed", "max_tres_mins_per_job")
        lab.sacctmgr("modify", *holder, "set", "MaxTRESMins=gres/gpu=-1")
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESMins=gres/gpu=1")
    run = applied(engine, "qos: {normal: {max_tres_mins_per_job: {gres/gpu: 600}}}", "lock_out_users")
    assert "MaxTRESMins" in run.report["commands"][0]
    busy.assert_unharmed()


def test_a_partition_made_by_scontrol_isnt_reconfigured_away_under_its_jobs(lab, engine):
    lab.run("scontrol", "create", "PartitionName=tmp", "Nodes=g01,g02", "MaxTime=600")
    busy = Busy(lab, "--partition=tmp")
    assert "config-live-only" in rules(engine)
    never(engine, TUNE, "remove partition tmp", "4 jobs")
    never(engine, "partitions: {tmp: absent}", "remove partition tmp")
    applied(engine, f"{TUNE}\npartitions: {{tmp: {{}}}}")
    assert "PartitionName=tmp" in lab.read(CONF, "g01")
    never(engine, "partitions: {tmp: {nodes: g02}}", "would lose g01")
    busy.assert_unharmed()


def test_live_only_changes_are_reverted_only_on_request(lab, engine):
    busy = Busy(lab)
    for change, words in (
        (("update", "PartitionName=gpu", "State=DOWN"), "state is DOWN live"),
        (("update", "PartitionName=gpu", "MaxTime=20-0"), "max_time is 20d live"),
        (("update", "NodeName=g01", "Weight=7"), "weight is 7 live"),
        (("update", "NodeName=g02", "AvailableFeatures=fast"), "features is fast live"),
        (("create", "PartitionName=idle", "Nodes=g01"), "partition idle exists only live"),
        (("setdebug", "debug"), "SlurmctldDebug"),
    ):
        lab.run("scontrol", *change)
        refused(engine, TUNE, "slurmward_allow=revert_live_changes", words)
        lab.reconfigure()
    lab.run("scontrol", "update", "PartitionName=gpu", "MaxTime=20-0")
    applied(engine, CAP)  # needs no reconfigure
    applied(engine, TUNE, "revert_live_changes")
    assert "config-live-only" not in rules(engine)
    busy.assert_unharmed()


def test_edits_on_disk_are_activated_only_on_request(lab, engine):
    busy = Busy(lab)
    lab.append_conf("EnforcePartLimits=ALL", reconfigure=False)
    assert "config-unapplied" in rules(engine)
    refused(engine, TUNE, "slurmward_allow=activate_disk_edits", "EnforcePartLimits is NO live, and ALL in the file")
    applied(engine, TUNE, "activate_disk_edits")
    assert lab.config("EnforcePartLimits") == "ALL"
    busy.assert_unharmed()


@pytest.mark.lab(extra_conf="PartitionName=b Nodes=g01")
def test_no_flag_activates_an_edit_that_kills_jobs_or_the_controller(lab, engine):
    busy, original = Busy(lab), lab.read(CONF)
    for old, new, words in (
        ("GresTypes=gpu\n", "", "GresTypes"),
        ("select/cons_tres", "select/linear", "SelectType"),
        ("/var/spool/slurmctld", "/tmp/state", "StateSaveLocation"),
        ("g[01-02]", "g01", "removes g02"),
        ("CoresPerSocket=16", "CoresPerSocket=8", "changes the CPUs"),
        ("gpu:h100:8", "gpu:a100:8", "kill"),
        ("gpu:h100:8", "gpu:h100:7", "kill"),
        ("PartitionName=gpu ", "PartitionName=renamed ", "remove partition gpu"),
        ("Default=YES", "Default=YES QOS=nosuch", "no such QOS"),
        ("Default=YES", "Default=YES AllowQos=nosuch", "no such QOS"),
        ("Default=YES", "Default=YES TRESBillingWeights=gres/fpga=1", "gres/fpga"),
        ("PartitionName=b Nodes=g01", "PartitionName=b Nodes=g99", "g99"),
        ("PartitionName=b ", "PartitionName=gpu ", "already defined"),
        ("AccountingStorageTRES=gres/gpu", "AccountingStorageTRES=gpu", "isn't a TRES"),
    ):
        lab.write_conf(CONF, original.replace(old, new), reconfigure=False)
        never(engine, TUNE, words)
    busy.assert_unharmed()


@pytest.mark.slurm("24.11")
def test_the_node_list_isnt_changed_under_a_gpu_reservation(lab, engine):
    busy = Busy(lab)
    reservation = "ReservationName=r Nodes=g01 Users=root TRESPerNode=gres/gpu=2 StartTime=now+1day Duration=60"
    lab.run("scontrol", "create", *reservation.split())
    lab.append_conf("NodeName=x[1-70] State=CLOUD CPUs=4", reconfigure=False)
    never(engine, TUNE, "crashes slurmctld before 26.05")
    busy.assert_unharmed()


@pytest.mark.slurm("22.05")
def test_the_node_count_isnt_changed_where_that_is_fatal(lab, engine):
    lab.append_conf("NodeName=x1 State=CLOUD CPUs=4", reconfigure=False)
    never(engine, TUNE, "fatal to a reconfigure")


def test_a_qos_is_made_before_a_partition_names_it_and_deleted_only_when_unused(lab, engine):
    busy = Busy(lab)
    applied(engine, "qos: {part: {}, own: {}}\npartitions: {gpu: {qos: part}}")
    never(engine, "qos: {part: absent}", "used by partition gpu")
    never(engine, "qos: {normal: absent}", "never deleted")
    lab.sacctmgr("modify", "user", "alice", "set", "qos+=own")
    job = lab.submit("alice", "--qos=own", "--hold")
    never(engine, "qos: {own: absent}", "1 job", "association research/alice")
    lab.cancel(job)
    run = applied(engine, "qos: {part: absent}\npartitions: {gpu: {qos: null}}", "delete")
    assert "delete qos" in run.report["commands"][-1]
    busy.assert_unharmed()


def test_a_partitions_qos_that_was_deleted_by_hand_stops_every_reconfigure(lab, engine):
    busy = Busy(lab)
    applied(engine, "qos: {part: {}}\npartitions: {gpu: {qos: part}}")
    lab.sacctmgr("delete", "qos", "part")
    assert "restart-would-fail" in rules(engine)
    never(engine, TUNE, "names the QOS part")
    applied(engine, f"{TUNE}\nqos: {{part: {{}}}}")
    busy.assert_unharmed()


@pytest.mark.lab(settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "REQUEUE"})
def test_preemption_needs_its_flag(lab, engine):
    busy = Busy(lab)
    for policy in ("qos: {urgent: {preempt: [normal]}}", "partitions: {urgent: {nodes: g01, priority_tier: 9}}"):
        run = refused(engine, policy, "slurmward_allow=enable_preemption")
        assert str(busy.running[0]) in impact(run, "enable_preemption")["jobs"]
    applied(engine, "partitions: {equal: {nodes: g01}}")
    busy.assert_unharmed()


def test_only_the_reviewed_plan_is_applied(lab, engine):
    reviewed = engine.run("audit", f"{CAP}\n{TUNE}").report["plan"]
    other = f"{CAP}\nbackfill: {{bf_continue: true, bf_window: 2d}}"
    assert_refused(lab, lambda: engine.run("remediate", other, expect_plan=reviewed), reviewed)
    assert engine.run("remediate", f"{CAP}\n{TUNE}", expect_plan=reviewed).changed


@pytest.mark.parametrize(
    ("race", "words"),
    [
        (("sacctmgr", "-i", "modify", "qos", "normal", "set", "priority=3"), "A QOS in the plan changed"),
        (("sed", "-i", "1a# late", CONF), "slurm.conf changed"),
        (("scontrol", "update", "PartitionName=gpu", "State=DOWN"), "A partition changed"),
    ],
)
@pytest.mark.lab(delivery="configless")
def test_a_change_between_plan_and_apply_stops_the_run(lab, engine, race, words):
    raced = []

    def interfere(_, request):
        if request["do"] == "apply":
            lab.run(*race)
            raced.append(state(lab))

    engine.before_call = interfere
    run = engine.run("remediate", f"{CAP}\n{TUNE}")
    assert run.failed and words in run.output, run
    assert [state(lab)] == raced


def test_one_writer_at_a_time_and_a_dead_one_holds_no_lock(lab, engine):
    applied(engine, "qos: {a: {}}")
    lock = JOURNAL.replace("journal.json", "lock")
    holder = lab.sh(f"(flock 9; exec sleep 600) 9>{lock} </dev/null >/dev/null 2>&1 & echo $!")
    lab.wait_for(lambda: lab.attempt("flock", "-n", lock, "true").returncode)
    refused(engine, CAP, "Another run is changing this cluster")
    lab.run("kill", "-9", holder)
    applied(engine, CAP)


@pytest.mark.lab(settings={"PrivateData": "jobs,usage,reservations"})
def test_hidden_data_gives_no_pass_and_no_empty_impact(lab, engine):
    large = lab.submit("carol", "--gres=gpu:6", "--begin=now+1day")
    engine.before_call = lambda *_: "os.environ.update(SQUEUE_USERS='root', SINFO_PARTITION='x', SQUEUE_STATES='R')"
    assert impact(refused(engine, CAP, "strand_jobs"), "strand_jobs")["jobs"] == [str(large)]
    engine.before_call = lambda *_: "import pwd; os.setuid(pwd.getpwnam('alice').pw_uid)"
    audit = engine.run("audit", f"{CAP}\nreservations: {{maintenance: absent}}")
    assert audit.failed and "PrivateData hides" in impact(audit, None)["message"]
    assert "unchecked" in {finding["status"] for finding in audit.findings("policy-drift")}


def test_the_journal_is_private_and_syslog_tells_who_changed_what(lab):
    assert lab.playbook("remediate", f"{CAP}\n{TUNE}").rc == 0
    assert lab.run("stat", "-c", "%a %U", JOURNAL, JOURNAL.rpartition("/")[0]).splitlines() == ["600 root", "700 root"]
    journal = json.loads(lab.read(JOURNAL))
    assert (journal["format"], journal["state"]) == (1, "applied")
    assert "MaxTRESPU=gres/gpu=-1" in " ".join(journal["undo_commands"])
    lines = [line for line in lab.read("/var/log/syslog").splitlines() if f"run={journal['run']} user=admin" in line]
    assert [
        word for word in ("MaxTRESPU=gres/gpu=4", f"write {CONF}", "reconfigure") if word not in " ".join(lines)
    ] == []


@pytest.mark.slurm("26.05")
def test_on_localhost_nothing_is_written_unless_the_cluster_is_named(lab, tmp_path):
    """The inventory's localhost is the lab's controller, and there is no group slurm_controllers."""
    inventory = tmp_path / "inventory.json"
    inventory.write_text(json.dumps({"all": {"hosts": {"localhost": host_variables(lab)}}}))
    run = lab.playbook("remediate", CAP, inventory=inventory)
    assert (run.rc, lab.sacctmgr("show", "qos", "format=maxtrespu")) == (2, "")
    assert "slurmward_cluster=lab" in run.output
    assert lab.playbook("remediate", CAP, inventory=inventory, cluster="lab").changed == 1


def host_variables(lab):
    listing = [Path(sys.executable).with_name("ansible-inventory"), "-i", lab.inventory, "--host", "ctl"]
    done = subprocess.run(listing, capture_output=True, check=True, stdin=subprocess.DEVNULL, timeout=120)
    return json.loads(done.stdout)


def test_a_long_run_shows_progress_and_loses_no_step(lab, engine, monkeypatch):
    monkeypatch.setattr(applying, "PROGRESS_EVERY", 0)
    applied(engine, "qos: {a: {priority: 1}, b: {priority: 2}}\n" + TUNE)
    assert engine.said == ["lab: 1 of 6 steps done", "lab: 2 of 6 steps done"]
    assert sorted(lab.sacctmgr("show", "qos", "format=name,priority").split()) == ["a|1", "b|2", "normal|0"]
    assert engine.run("rollback").statuses()["qos a"] == "rolled_back"
