"""Undoing a run: on request, after a failure, and with Slurm broken."""

import pytest

from tests.lab.scenes import CONF, GRES, Busy, assert_refused, files, objects, state

POLICY = """
qos:
  normal: {max_tres_per_user: {gres/gpu: 6, cpu: null}, flags: [+DenyOnLimit], description: capped}
  part: {max_wall: 1d}
  retired: absent
backfill: {bf_continue: true, bf_window: 14d}
partitions:
  gpu: {qos: part, default_time: 1h}
  extra: {nodes: g02}
config: {EnforcePartLimits: ALL}
"""
RESERVATIONS = """
reservations:
  repair: {nodes: g02, start: 2099-01-01T08:00:00, duration: 8h, users: [root], flags: [MAINT]}
  class: {duration: 3h}
"""
POOL = "short_pools: {short: {partition: gpu, gpus_per_node: 2, max_time: 30m}}"
ALLOW = ["delete", "lock_out_users", "strand_jobs"]


@pytest.fixture
def scene(lab):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=cpu=50,mem=1049088")
    lab.sacctmgr("add", "qos", "retired", "Priority=3", "MaxWall=5", "Flags=NoDecay", "Description=old")
    return Busy(lab)


def remediate(engine, policy=POLICY):
    run = engine.run("remediate", policy, allow=ALLOW)
    assert (run.failed, run.changed) == (False, True), run


def test_rollback_gives_back_the_same_bytes_qos_and_reservations(lab, scene):
    reservation = "ReservationName=class Nodes=g01 Users=alice StartTime=2098-01-01T00:00:00 Duration=60"
    lab.run("scontrol", "create", *reservation.split())
    before = state(lab)
    assert lab.playbook("remediate", POLICY + RESERVATIONS + POOL * (lab.series == "26.05"), allow=ALLOW).rc == 0
    remediated = state(lab)
    preview = lab.playbook("rollback", check=True)
    assert (preview.rc, state(lab)) == (0, remediated)
    assert "-EnforcePartLimits=ALL" in preview.output
    run = lab.playbook("rollback")
    assert (run.rc, {change["status"] for change in run.report["changes"]}) == (0, {"rolled_back"})
    assert state(lab) == before
    assert lab.playbook("rollback").changed == 0
    scene.assert_unharmed()


def test_rollback_refuses_to_overwrite_later_edits_and_keeps_unrelated_ones(lab, engine, scene):
    remediate(engine)
    written = lab.read(CONF)
    lab.append_conf("# theirs")
    assert_refused(lab, lambda: engine.run("rollback"), f"Someone has edited {CONF}")
    lab.write_conf(CONF, written)
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=5")
    assert_refused(lab, lambda: engine.run("rollback"), "qos normal", "Someone has changed it")
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=6", "Priority=9")
    assert not engine.run("rollback").failed
    assert lab.sacctmgr("show", "qos", "normal", "format=priority,flags") == "9|"


def test_what_has_jobs_by_now_stays_and_the_rest_is_undone(lab, engine, scene):
    before = state(lab)
    remediate(engine)
    job = lab.submit("alice", "--partition=extra", "-t10")
    lab.wait_for_state(job)
    run = engine.run("rollback")
    assert (run.failed, [s for s, status in run.statuses().items() if status == "waiting"]) == (
        False,
        ["partition extra"],
    )
    assert (lab.job_state(job), lab.config("EnforcePartLimits")) == ("RUNNING", "NO")
    assert lab.read(CONF, "g01") == lab.read(CONF)
    lab.cancel(job)
    assert engine.run("rollback").statuses() == {"partition extra": "rolled_back"}
    assert state(lab) == before
    scene.assert_unharmed()


def test_files_are_restored_while_slurmctld_is_down(lab, engine, scene):
    before = state(lab)
    remediate(engine, POLICY.replace("  extra: {nodes: g02}\n", ""))
    lab.stop("slurmctld")
    run = engine.run("rollback", timeout=3)
    assert (run.failed, run.statuses()["slurmctld"], files(lab)) == (False, "waiting", before["files"]), run
    lab.start("slurmctld")
    assert not engine.run("rollback").failed
    assert state(lab) == before
    scene.assert_unharmed()


def test_files_are_restored_when_slurm_conf_no_longer_parses(lab, engine, scene):
    before = state(lab)
    remediate(engine)
    lab.write(CONF, lab.read(CONF).replace("ClusterName=", "Cluster Name: "))
    run = engine.run("rollback")
    assert (run.failed, state(lab)) == (False, before), run
    assert lab.sh("grep -rl 'Cluster Name: ' /var/lib/slurmward")
    scene.assert_unharmed()


@pytest.mark.long
@pytest.mark.lab(extra_conf="Include site.conf", files={"site.conf": "MaxJobCount=9000\n"})
def test_no_file_is_replaced_for_a_fault_in_one_that_the_run_didnt_write(lab, engine):
    remediate(engine, "backfill: {bf_continue: true}")
    lab.write(CONF, lab.read(CONF) + "PartitionName=later Nodes=g02\n")
    for typo in ("Bogus line\n", "MaxJobCuont=9000\n", "MaxJobCount=many\n"):
        lab.write("/etc/slurm/site.conf", typo)
        before = files(lab)
        run = engine.run("rollback")
        assert run.failed and "The fault is in /etc/slurm/site.conf" in run.output, run
        assert files(lab) == before


@pytest.mark.parametrize("behaviour", ["exit 1", "exit 0"])
def test_a_command_that_fails_or_does_nothing_is_undone(lab, scene, behaviour):
    script = (
        f'#!/bin/sh\ncase "$*" in *"delete qos where name=retired"*) {behaviour};; esac\nexec /usr/bin/sacctmgr "$@"\n'
    )
    lab.write("/usr/local/bin/sacctmgr", script, mode=0o755)
    lab.run("ln", "-s", "/usr/bin/scontrol", "/usr/local/bin")
    before = state(lab)
    run = lab.playbook("remediate", POLICY, allow=ALLOW, slurmward_bin_dir="/usr/local/bin")
    assert (run.rc, {change["status"] for change in run.report["changes"]}) == (2, {"rolled_back"})
    assert "Everything was restored" in run.report["summary"]
    assert state(lab) == before
    scene.assert_unharmed()


def test_a_node_that_cant_write_its_copy_undoes_the_others(lab, engine, scene):
    before = state(lab)
    lab.write("/var/lib/slurmward/etc-slurm", "a file, where its folder should be", "g02")
    run = engine.run("remediate", POLICY, allow=ALLOW)
    assert run.failed and "g02" in run.report["summary"] and "Everything was restored" in run.report["summary"], run
    assert state(lab) == before


@pytest.mark.lab(delivery="configless")
def test_a_node_that_goes_invalid_undoes_the_run_and_is_resumed(lab, engine):
    before = objects(lab)

    def spoil(_, request):
        """Stands in for an edit that Slurm's parser and the guards pass, and a node then rejects."""
        write = [step["edit"] for step in request.get("steps", ()) if step["do"] == "write"]
        if write and request["on_success"].get("state") == "applied":
            lab.write(GRES, good.replace("h100", "a100"))
            request["unchanged_files"] = {}
        elif request["do"] == "gather":
            lab.write(GRES, good)

    good, engine.before_call = lab.read(GRES), spoil
    run = engine.run("remediate", "backfill: {bf_continue: true}")
    assert run.failed and "invalid after the reconfigure. Everything was restored" in run.report["summary"], run
    lab.wait_for(lambda: lab.run("sinfo", "-h", "-o", "%t") == "idle")
    assert objects(lab) == before
