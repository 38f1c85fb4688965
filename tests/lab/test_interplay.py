"""Hazards that take two things at once: a second cluster, a daemon that is away, a waiver, a patch or a race."""

import pytest

from tests.lab.direct import KilledError
from tests.lab.scenes import CONF, JOURNAL, Busy, assert_refused, files, state
from tests.lab.test_safety import TUNE, applied, never

pytestmark = [pytest.mark.long, pytest.mark.lab(delivery="configless")]
OTHER = ("env", "SLURM_CONF=/etc/slurm-other/slurm.conf")
TIGHT = "qos: {normal: {max_tres_mins_per_job: {gres/gpu: 5}}}"


def waiting(run):
    return {change["subject"] for change in run.report["changes"] if change["status"] == "waiting"}


@pytest.mark.lab(delivery="configless", second_cluster=True)
def test_a_shared_qos_isnt_changed_to_the_harm_of_another_cluster(lab, engine):
    submit = ("sbatch", "--parsable", "-o/dev/null", "--gres=gpu:2", "-t60", "--wrap=sleep 900")
    job = lab.run(*OTHER, *submit, user="alice")
    lab.wait_for(lambda: lab.run(*OTHER, "squeue", "-hj", job, "-o%N"))
    never(engine, TIGHT, "On cluster other", "be killed")
    lab.sacctmgr("add", "cluster", "retired")
    applied(engine, TIGHT.replace("5", "5000"))
    lab.wait_for(lambda: "RUNNING" in lab.run("sacct", "-Mother", "-anX", "-ostate"))
    lab.sh("kill $(cat /var/log/slurm/slurmctld-other.pid)")
    lab.wait_for(lambda: lab.attempt(*OTHER, "scontrol", "ping").returncode)
    never(engine, TIGHT, "cluster other shares the QOS and has jobs running")


def test_a_reconfigure_doesnt_bring_running_jobs_under_a_partitions_usage_limit(lab, engine):
    busy = Busy(lab)
    lab.sacctmgr("add", "qos", "part", "MaxTRESMins=gres/gpu=5")
    lab.write(CONF, lab.read(CONF).replace("Default=YES", "Default=YES QOS=part"))
    never(engine, TUNE, "be killed")
    busy.assert_unharmed()


def test_a_job_that_starts_meanwhile_stops_only_a_run_that_could_harm_it(lab, engine):
    lab.sacctmgr("modify", "qos", "normal", "set", "GrpTRESMins=cpu=9000000")

    def start_a_job(_, request):
        if request["do"] == "apply":
            lab.wait_for_state(lab.submit("alice", "--gres=gpu:1", "-t60"))

    engine.before_call = start_a_job
    applied(engine, "qos: {normal: {flags: [+DenyOnLimit]}, new: {grp_wall: 1h}}\naccounts: {a: {}}")
    run = engine.run("remediate", TIGHT.replace("5", "100"))
    assert run.failed and "running jobs changed" in run.output, run


@pytest.mark.lab(delivery="configless", extra_conf="PartitionName=old Nodes=g01")
def test_a_job_that_enters_a_partition_during_the_run_keeps_it(lab, engine):
    submit = "cd /tmp; runuser -u alice -- sbatch -pold -o/dev/null --wrap 'sleep 900'"
    script = f'#!/bin/sh\ncase "$*" in *"add qos"*) {submit};; esac\nexec /usr/bin/sacctmgr "$@"\n'
    lab.write("/usr/local/bin/sacctmgr", script, mode=0o755)
    before = state(lab)
    run = engine.run("remediate", "qos: {a: {}}\npartitions: {old: absent}", allow=["delete"])
    assert run.failed and state(lab) == before, run
    lab.wait_for(lambda: lab.run("squeue", "-hpold", "-o%T") == "RUNNING")


def test_rollback_doesnt_name_a_deleted_qos_while_slurmdbd_is_down(lab, engine):
    applied(engine, "qos: {part: {}}\npartitions: {gpu: {qos: part}}")
    before = state(lab)
    applied(engine, f"qos: {{part: absent}}\npartitions: {{gpu: {{qos: null}}}}\n{TUNE}", "delete")
    lab.stop("slurmdbd")
    run = engine.run("rollback", timeout=5)
    assert "QOS=part" not in lab.read(CONF)
    assert (run.failed, waiting(run)) == (False, {"partition gpu", "qos part"}), run
    lab.start("slurmdbd")
    lab.wait_for(lambda: "lab|1" in lab.sacctmgr("show", "cluster", "format=cluster,controlhost"))
    run = engine.run("rollback")
    assert (run.failed, files(lab)) == (False, before["files"]), run


def test_files_are_restored_while_both_daemons_are_down(lab, engine):
    before = files(lab, ["ctl"])
    applied(engine, TUNE)
    lab.stop("slurmctld")
    lab.stop("slurmdbd")
    run = engine.run("rollback", timeout=3)
    assert (run.failed, files(lab, ["ctl"])) == (False, before), run


def test_rollback_keeps_later_edits_to_a_new_qos_and_after_an_interruption(lab, engine):
    applied(engine, "qos: {new: {priority: 1}}")
    lab.sacctmgr("modify", "qos", "new", "set", "MaxWall=60")
    assert_refused(lab, lambda: engine.run("rollback"), "qos new", "Someone has changed it")
    engine.before_call = lambda *_: "apply.Run.record = lambda *_: os._exit(137)"
    with pytest.raises(KilledError):
        engine.run("remediate", "qos: {normal: {priority: 2}}")
    engine.before_call = lambda *_: ""
    lab.sacctmgr("modify", "qos", "normal", "set", "Priority=7")
    assert_refused(lab, lambda: engine.run("rollback"), "qos normal", "Someone has changed it")


def test_a_failed_run_owns_up_to_the_live_changes_that_it_reverted(lab, engine):
    lab.sacctmgr("add", "qos", "retired")
    lab.run("scontrol", "update", "PartitionName=gpu", "State=DOWN")
    script = '#!/bin/sh\ncase "$*" in *"delete qos"*) exit 1;; esac\nexec /usr/bin/sacctmgr "$@"\n'
    lab.write("/usr/local/bin/sacctmgr", script, mode=0o755)
    run = engine.run("remediate", f"{TUNE}\nqos: {{retired: absent}}", allow=["delete", "revert_live_changes"])
    assert lab.run("sinfo", "-h", "-o%a") == "up"
    assert "Everything was restored" not in run.report["summary"] and "scontrol" in run.report["summary"], run


def test_a_waived_default_partition_leaves_the_present_one(lab, engine):
    waiver = "waivers: [{rule: policy-drift, subject: partition new, reason: later, until: 2099-01-01}]"
    run = engine.run("remediate", f"partitions: {{new: {{nodes: g01, default: true}}}}\n{waiver}")
    assert (run.failed, run.changed, lab.run("sinfo", "-h", "-o%P")) == (False, False, "gpu*"), run


@pytest.mark.lab(enforce=None, delivery="configless")
def test_a_patch_is_judged_like_an_edit(lab, engine, tmp_path):
    patch = tmp_path / "site.patch"
    how = {"config_delivery": "patch", "patch_path": str(patch), "allow": ["delete"]}
    job = lab.submit("dave", "-t60")
    lab.wait_for_state(job)
    assert_refused(lab, lambda: engine.run("remediate", "partitions: {gpu: absent}", **how), "remove partition gpu")
    assert not patch.exists()
    run = engine.run("remediate", "config: {AccountingStorageEnforce: [limits]}", **how)
    assert not run.failed and "dave has no association" in " ".join(run.output.split()), run


def test_what_needs_the_patch_waits_for_it(lab, engine, tmp_path):
    applied(engine, "qos: {part: {}}\npartitions: {gpu: {qos: part}}")
    busy, patch = Busy(lab), tmp_path / "site.patch"
    policy = """
      qos: {part: absent, normal: {grp_wall: 1h}, other: {}}
      partitions: {gpu: {qos: null}, new: {nodes: g02}}
      config: {AccountingStorageEnforce: [+safe]}
      reservations: {r: {partition: new, nodes: g02, start: 2099-01-01T08:00:00, duration: 1h, users: [root]}}
    """
    how = {"config_delivery": "patch", "patch_path": str(patch), "allow": ["delete", "strand_jobs"]}
    run = engine.run("remediate", policy, **how)
    assert not run.failed and {"qos part", "qos normal", "reservation r"} <= waiting(run), run
    assert run.statuses()["qos other"] == "applied" and "safe" in patch.read_text()
    busy.assert_unharmed()


@pytest.mark.lab(delivery="copy", settings={"SlurmctldParameters": "enable_configless"})
def test_a_backup_controller_gets_the_files_with_configless_delivery(lab, engine):
    both = lab.read(CONF).replace("SlurmctldHost=ctl\n", "SlurmctldHost=ctl\nSlurmctldHost=g02\n")
    lab.write_conf(CONF, both, reconfigure=False)
    lab.restart("slurmctld")
    assert engine.run("remediate", TUNE, config_delivery="configless").changed
    assert lab.read(CONF, "g02") == lab.read(CONF)


@pytest.mark.lab(delivery="shared")
def test_nodes_that_are_down_are_never_left_out_in_silence(lab, engine):
    lab.stop("slurmd")
    lab.run("scontrol", "update", "NodeName=g[01-02]", "State=DOWN", "Reason=outage")
    assert_refused(lab, lambda: engine.run("remediate", TUNE), "slurmward_config_delivery")
    run = engine.run("remediate", TUNE, config_delivery="copy", check=True)
    assert waiting(run) == {"copy g[01-02]"}, run


@pytest.mark.lab(delivery="copy")
def test_a_node_whose_file_names_no_cluster_isnt_passed_over(lab, engine):
    lab.write(CONF, "", "g02")
    assert_refused(lab, lambda: engine.run("remediate", TUNE), "g02 can't get the changed files")


@pytest.mark.slurm("22.05")
@pytest.mark.lab(tres=None)
def test_a_setting_that_awaits_a_restart_isnt_reported_as_applied(engine):
    run = applied(engine, "config: {AccountingStorageTRES: [gres/gpu]}")
    assert [change["status"] for change in run.report["changes"]] == ["waiting"]


@pytest.mark.lab(gpu_type=None, delivery="copy")
def test_a_gpu_type_with_jobs_stays_and_the_rest_is_rolled_back(lab, engine):
    before = state(lab)
    applied(engine, f'gres: {{types: {{"g[01-02]": h100}}}}\n{TUNE}\npartitions: {{gpu: {{default_time: 1h}}}}')
    busy = Busy(lab)
    run = engine.run("rollback")
    undone = {subject for subject, status in run.statuses().items() if status == "rolled_back"}
    assert (run.failed, undone) == (False, {"backfill bf_continue", "partition gpu"}), run
    assert "drain_nodes" in run.output and "bf_continue" not in lab.config("SchedulerParameters")
    assert lab.run("sinfo", "-h", "-o%G %t") == "gpu:h100:8 mix"
    busy.assert_unharmed()
    lab.cancel(*busy.running, busy.queued)
    lab.wait_for(lambda: lab.run("sinfo", "-h", "-o%t") == "idle")
    run = engine.run("rollback", allow=["drain_nodes"])
    assert (run.failed, files(lab)) == (False, before["files"]), run


def test_files_that_are_already_back_dont_hold_up_the_rest_of_a_rollback(lab, engine):
    applied(engine, f"qos: {{new: {{}}}}\n{TUNE}")
    lab.sacctmgr("modify", "user", "alice", "set", "qos+=new")
    assert waiting(engine.run("rollback")) == {"qos new"}
    lab.write(CONF, lab.read(CONF) + "# later\n")
    lab.sacctmgr("modify", "user", "alice", "set", "qos-=new")
    assert engine.run("rollback").statuses() == {"qos new": "rolled_back"}


def test_undoing_a_run_that_follows_an_abandoned_one_keeps_the_edits_between(lab, engine):
    engine.before_call = lambda *_: "apply.await_health = lambda *_: os._exit(137)"
    with pytest.raises(KilledError):
        engine.run("remediate", TUNE)
    engine.before_call = lambda *_: ""
    lab.write(CONF, lab.read(CONF) + "MaxArraySize=77\n")
    lab.reconfigure()
    before = state(lab)
    applied(engine, "backfill: {bf_window: 2d}")
    run = engine.run("rollback")
    assert (run.failed, lab.config("MaxArraySize"), state(lab)) == (False, "77", before), run


@pytest.mark.lab(settings={"JobCompPass": "Hunter2"})
def test_a_file_that_is_cut_short_gets_its_secrets_back(lab, engine):
    before = state(lab)
    applied(engine, TUNE)
    lab.write(CONF, lab.read(CONF).partition("CompPass")[0])
    run = engine.run("rollback")
    assert (run.failed, state(lab)) == (False, before), run
    assert "Hunter2" not in run.output + lab.read(JOURNAL)


def test_syslog_tells_what_a_load_file_changed(lab, engine):
    run = applied(engine, "accounts:\n" + "".join(f"  n{n}: {{max_jobs: {n + 700}}}\n" for n in range(55)))
    assert "load" in " ".join(run.report["commands"])
    lab.wait_for(lambda: "MaxJobs='754'" in lab.read("/var/log/syslog"), deadline=10)
