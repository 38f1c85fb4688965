"""The gres section and the GRES rules, checked with Slurm's own commands and real jobs."""

import re

import pytest

from tests.lab.direct import Engine, KilledError

FLAGS = ["drain_nodes", "strand_jobs"]
H100 = 'version: 1\ngres:\n  require_types: true\n  types: {"g[01-02]": h100}\n'


def node(lab, name, field):
    found = re.search(rf"^ +{field}=(.*)$", lab.run("scontrol", "show", "node", name), re.MULTILINE)
    return found[1].split(" [")[0].split(" Threads")[0].replace("+PLANNED", "") if found else None


def types(lab):
    return [node(lab, name, "Gres") for name in ("g01", "g02")]


def states(lab):
    """A resumed node counts as not responding until it has been pinged."""
    lab.wait_for(lambda: "NOT_RESPONDING" not in lab.run("scontrol", "show", "node"))
    return [node(lab, name, "State") for name in ("g01", "g02")]


def config_files(lab):
    hosts = ("ctl", "g01", "g02") if lab.options.delivery == "copy" else ("ctl",)
    return [lab.run("cat", "/etc/slurm/slurm.conf", "/etc/slurm/gres.conf", host=host) for host in hosts]


def running(lab, *args):
    job = lab.submit("bob", "--no-requeue", *args)
    lab.wait_for_state(job)
    return job


@pytest.mark.lab(gpu_type=None)
def test_a_type_is_added_under_running_jobs(lab):
    job = running(lab, "--gres=gpu:2")
    audit = lab.playbook("audit", H100)
    assert audit.rc != 0
    assert [finding["subject"] for finding in audit.findings("gres-untyped")] == ["node g[01-02]"]
    assert lab.playbook("remediate", H100).rc == 0
    assert types(lab) == ["gpu:h100:8"] * 2
    running(lab, "--gres=gpu:h100:1")
    assert lab.job_state(job) == "RUNNING"
    assert lab.playbook("remediate", H100).changed == 0


@pytest.mark.lab(gpu_type="H100-SXM5")
def test_renaming_under_running_and_queued_jobs_loses_none(lab, tmp_path):
    engine = Engine(lab, tmp_path)
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu:h100-sxm5=4")
    on_gpus = running(lab, "-wg01", "--gres=gpu:H100-SXM5:2", "-t10:00:00")
    on_cpus = running(lab, "-wg01")
    on_g02 = running(lab, "-wg02", "--gres=gpu:1")
    lab.run("scontrol", "update", "NodeName=g02", "State=DRAIN", "Reason=bad fan")
    queued = lab.submit("alice", "--gpus=H100-SXM5:2", "--begin=now+1hour")
    held = lab.submit("alice", "--gres=gpu:H100-SXM5:1", "--hold")
    over_cap = lab.submit("carol", "--gres=gpu:H100-SXM5:5")

    refused = engine.run("remediate", H100)
    assert refused.failed
    assert "drain_nodes,strand_jobs" in refused.output
    assert "about 60 GPU-hours" in refused.output
    assert "DRAIN" not in node(lab, "g01", "State")

    first = engine.run("remediate", H100, allow=FLAGS)
    assert not first.failed and "waiting" in first.statuses().values()
    assert "DRAIN" in node(lab, "g01", "State")
    assert not engine.run("remediate", H100, allow=FLAGS).changed
    assert [lab.job_state(job) for job in (on_gpus, on_g02)] == ["RUNNING"] * 2

    lab.cancel(on_gpus)
    assert not engine.run("remediate", H100, allow=FLAGS).failed
    assert types(lab) == ["gpu:h100:8", "gpu:H100-SXM5:8"]
    assert [lab.job_state(job) for job in (on_cpus, on_g02)] == ["RUNNING"] * 2

    lab.cancel(on_g02)
    assert lab.playbook("remediate", H100, allow=FLAGS).rc == 0
    assert types(lab) == ["gpu:h100:8"] * 2
    assert (states(lab), node(lab, "g02", "Reason")) == (["MIXED", "IDLE+DRAIN"], "bad fan")
    lab.run("scontrol", "update", f"JobId={queued}", "StartTime=now")
    lab.wait_for_state(queued)
    lab.wait_for_reason(over_cap, "QOSMaxGRESPerUser")
    assert (lab.job_reason(held), lab.job_state(on_cpus)) == ("JobHeldUser", "RUNNING")
    assert "h100" in lab.job_field(held, "tres-per-node")
    audit = engine.run("audit", H100)
    assert not [f for f in audit.findings() if f["rule"].startswith(("gres", "policy"))], audit


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["copy", "configless", "shared"])
def test_idle_nodes_are_renamed_in_one_run_and_back(lab, tmp_path, delivery):
    lab.reset(gpu_type="old", delivery=delivery)
    lab.sacctmgr("modify", "account", "research", "set", "GrpTRES=gres/gpu:old=3")
    engine, files = Engine(lab, tmp_path), config_files(lab)
    job = lab.submit("alice", "--gres=gpu:old:4")
    run = engine.run("remediate", H100, allow=FLAGS, config_delivery=delivery)
    assert not run.failed, run
    assert (types(lab), states(lab)) == (["gpu:h100:8"] * 2, ["IDLE"] * 2)
    lab.wait_for_reason(job, "AssocGrpGRES")
    back = engine.run("rollback", allow=FLAGS)
    assert not back.failed, back
    assert (types(lab), states(lab), config_files(lab)) == (["gpu:old:8"] * 2, ["IDLE"] * 2, files)
    assert lab.job_field(job, "tres-per-node") == "gres/gpu:old:4"


@pytest.mark.long
@pytest.mark.lab(gpu_type="old", ghosts=1000)
def test_a_thousand_nodes_are_renamed_batch_by_batch(lab, engine):
    job = running(lab, "-wg01", "--gres=gpu:old:1")
    policy = "gres: {types: {ALL: h100}, drain_batch: 400}"
    for expected in (400, 799, 1001):
        run = engine.run("remediate", policy, allow=FLAGS)
        assert not run.failed, run
        assert lab.run("scontrol", "show", "node").count(" Gres=gpu:h100:8") in (expected, expected + 1)
    assert lab.job_state(job) == "RUNNING"
    lab.cancel(job)
    engine.converge(policy, allow=FLAGS)
    assert set(lab.run("sinfo", "-aho", "%G %E").splitlines()) == {"gpu:h100:8 none"}


@pytest.mark.long
@pytest.mark.lab(gpu_type="old")
def test_batches_are_bounded_and_rollback_cancels(lab, tmp_path):
    engine, policy = Engine(lab, tmp_path), H100 + "  drain_batch: 1\n"
    running(lab, "-wg01", "--gres=gpu:1", "-t5:00:00")
    sooner = running(lab, "-wg02", "--gres=gpu:1", "-t1:00:00")
    engine.run("remediate", policy, allow=FLAGS)
    assert states(lab) == ["MIXED", "MIXED+DRAIN"]
    assert not engine.run("rollback").failed
    assert states(lab) == ["MIXED", "MIXED"]

    engine.run("remediate", policy, allow=FLAGS)
    lab.cancel(sooner)
    engine.run("remediate", policy, allow=FLAGS)
    assert (types(lab), states(lab)) == (["gpu:old:8", "gpu:h100:8"], ["MIXED+DRAIN", "IDLE"])
    back = engine.run("rollback")
    assert not back.failed, back
    assert (types(lab), states(lab)) == (["gpu:old:8"] * 2, ["MIXED", "IDLE"])


@pytest.mark.lab(gpu_type=None)
def test_rolling_back_a_new_type_waits_for_its_jobs(lab, tmp_path):
    engine, files = Engine(lab, tmp_path), config_files(lab)
    engine.run("remediate", H100)
    job = running(lab, "-wg01", "--gres=gpu:1")
    queued = lab.submit("alice", "-wg01", "--gres=gpu:h100:8")
    undrained = engine.run("rollback")
    assert (undrained.failed, undrained.changed) == (False, False), undrained
    waiting = engine.run("rollback", allow=FLAGS)
    assert not waiting.failed and "waiting" in waiting.statuses().values()
    assert (types(lab), lab.job_state(job)) == (["gpu:h100:8"] * 2, "RUNNING")
    lab.cancel(job)
    done = engine.run("rollback", allow=FLAGS)
    assert not done.failed, done
    assert (types(lab), config_files(lab)) == (["gpu:8"] * 2, files)
    lab.wait_for_state(queued)
    assert states(lab) == ["MIXED", "IDLE"]


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["copy", "configless"])
def test_a_job_that_starts_after_the_plan_is_not_killed(lab, tmp_path, delivery):
    lab.reset(gpu_type="old", delivery=delivery)
    engine, jobs, files = Engine(lab, tmp_path), [], config_files(lab)

    def start_a_job(_host, request):
        if request["do"] == "apply" and not jobs:
            jobs.append(running(lab, "-wg01", "--gres=gpu:old:1"))

    engine.before_call = start_a_job
    assert "A job started" in engine.run("remediate", H100, allow=FLAGS).output
    assert (lab.job_state(jobs[0]), config_files(lab)) == ("RUNNING", files)
    again = engine.run("remediate", H100, allow=FLAGS)
    assert not again.failed, again
    assert (types(lab), states(lab)) == (["gpu:old:8", "gpu:h100:8"], ["MIXED+DRAIN", "IDLE"])


KILL_BEFORE = """
step = apply.Run.step
apply.Run.step = lambda run, what: os.kill(os.getpid(), 9) if {text!r} in what["text"] else step(run, what)
"""


@pytest.mark.long
@pytest.mark.lab(gpu_type="old")
@pytest.mark.parametrize("then", ["remediate", "rollback"])
@pytest.mark.parametrize(
    "step", ["show node", "write /etc/slurm/slurm.conf", "reconfigure", "modify qos", "JobId", "UNDRAIN"]
)
def test_a_killed_run_is_finished_or_undone(lab, tmp_path, step, then):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu:old=2")
    job = lab.submit("alice", "--gres=gpu:old:3")
    engine = Engine(lab, tmp_path)
    engine.before_call = lambda _host, _request: KILL_BEFORE.format(text=step)
    with pytest.raises(KilledError):
        engine.run("remediate", H100, allow=FLAGS)
    run = Engine(lab, tmp_path).run(then, H100 if then == "remediate" else None, allow=FLAGS)
    assert not run.failed, run
    kind = "h100" if then == "remediate" else "old"
    assert (types(lab), states(lab)) == ([f"gpu:{kind}:8"] * 2, ["IDLE"] * 2), run
    assert f"Type={kind} " in lab.read("/etc/slurm/gres.conf", "g02")
    assert lab.job_field(job, "tres-per-node") == f"gres/gpu:{kind}:3"
    lab.wait_for_reason(job, "QOSMaxGRESPerUser")


@pytest.mark.long
@pytest.mark.lab(gpu_type=None, files={"gres.conf": "# ours\r\nName = gpu File=/dev/nvidia[0-7]"})
def test_one_node_of_a_range_with_a_gres_conf_of_its_own(lab, tmp_path):
    run = Engine(lab, tmp_path).run("remediate", "version: 1\ngres: {types: {g02: a100}}")
    assert not run.failed, run
    assert (types(lab), states(lab)) == (["gpu:8", "gpu:a100:8"], ["IDLE"] * 2)
    assert lab.read("/etc/slurm/gres.conf", "g01") == lab.options.files["gres.conf"]
    assert lab.read("/etc/slurm/gres.conf", "g02") == lab.options.files["gres.conf"] + " Type=a100"


@pytest.mark.long
@pytest.mark.lab(gpu_type=None, settings={"GresTypes": "gpu,shard"})
def test_a_node_with_shards_in_use_is_drained_for_a_new_type(lab, tmp_path):
    lab.append_conf("Name=shard Count=32", path="gres.conf", reconfigure=False)
    lab.edit_conf("Gres=gpu:8", "Gres=gpu:8,shard:32")
    job = running(lab, "-wg01", "--gres=shard:2")
    engine = Engine(lab, tmp_path)
    run = engine.run("remediate", H100, allow=["drain_nodes"])
    assert types(lab) == ["gpu:8,shard:32", "gpu:h100:8,shard:h100:32"], run
    lab.cancel(job)
    engine.run("remediate", H100, allow=["drain_nodes"])
    assert (types(lab), states(lab)) == (["gpu:h100:8,shard:h100:32"] * 2, ["IDLE"] * 2)


@pytest.mark.long
@pytest.mark.lab(gpu_type=None)
def test_a_type_that_is_not_detected_is_undone_under_running_jobs(lab, tmp_path):
    # Slurm's own stand-in for AutoDetect. It wins over the library, which the lab lacks.
    detected = "".join(f"nvidia_h100_80gb|32|(null)|(null)|/dev/nvidia{index}\n" for index in range(8))
    lab.write_conf("fake_gpus.conf", detected, reconfigure=False)
    lab.write_conf("gres.conf", "AutoDetect=nvidia\n")
    job, engine = running(lab, "--gres=gpu:2"), Engine(lab, tmp_path)
    lab.run("sleep", "1")  # job and journal times are whole seconds
    wrong = engine.run("remediate", H100.replace("h100", "a100"), allow=["drain_nodes"])
    assert wrong.failed and "Everything was restored" in wrong.output, wrong
    assert (types(lab), states(lab)) == (["gpu:8"] * 2, ["MIXED", "IDLE"])
    right = engine.run("remediate", H100, allow=["drain_nodes"])
    assert (types(lab), lab.job_state(job)) == (["gpu:h100:8"] * 2, "RUNNING"), right


@pytest.mark.long
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("slurm.conf", "Gres=gpu:h100:8", "Gres=gpu:h100:7"),
        ("slurm.conf", "Gres=gpu:h100:8", "Gres=gpu:8"),
        ("gres.conf", "Type=h100", "Type=a100"),
    ],
)
def test_gres_edits_left_on_disk_stop_a_reconfigure(lab, tmp_path, path, old, new):
    job = running(lab, "--gres=gpu:1")
    lab.edit_conf(old, new, path=path, reconfigure=False)
    allow = ["activate_disk_edits", *FLAGS] if path == "slurm.conf" else []
    run = Engine(lab, tmp_path).run("remediate", "version: 1\nconfig: {KillWait: 20}", allow=allow)
    assert run.failed and "g01" in run.output.replace("g[01-02]", "g01")
    assert (lab.config("KillWait"), lab.job_state(job)) == ("30 sec", "RUNNING")


@pytest.mark.long
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Name=gpu File=/dev/nvidia[0-7]", "gres.conf has gpu:8"),
        ("Name=gpu Type=a100 File=/dev/nvidia[0-7]", "gres.conf has gpu:a100:8"),
        ("Name=gpu Type=H100 File=/dev/nvidia[0-7]", "Case matters"),
        ("Name=gpu Type=h100 File=/dev/nvidia[0-6]", "gres.conf has gpu:h100:7"),
        ("Name=gpu Type=h100 Count=8", "no File="),
    ],
)
def test_a_drained_node_is_explained_by_its_true_cause(lab, tmp_path, line, cause):
    lab.write("/etc/slurm/gres.conf", line + "\n", host="g02")
    lab.reconfigure()
    lab.wait_for(lambda: "INVALID_REG" in node(lab, "g02", "State"))
    engine = Engine(lab, tmp_path)
    (finding,) = engine.run("audit").findings("gres-mismatch")
    assert (finding["subject"], finding["severity"]) == ("node g02", "error")
    assert cause in finding["message"] and "why it is drained" in finding["message"]
    if "[0-7]" in line:
        run = engine.run("remediate", H100)
        assert not run.failed, run
        assert (types(lab), states(lab)) == (["gpu:h100:8"] * 2, ["IDLE", "IDLE+DRAIN"])
        assert "stays drained" in engine.run("audit").findings("gres-mismatch")[0]["message"]


@pytest.mark.slurm("22.05")
@pytest.mark.lab(gpu_type=None)
def test_old_slurm_gets_a_manual_step(lab, tmp_path):
    run = Engine(lab, tmp_path).run("remediate", H100)
    assert (run.statuses(), run.changed, types(lab)) == ({"gres g[01-02]": "waiting"}, False, ["gpu:8"] * 2)


@pytest.mark.long
@pytest.mark.lab(gpu_type="old")
def test_queued_jobs_keep_a_type_that_stays_unless_they_are_stranded(lab, tmp_path):
    engine, policy = Engine(lab, tmp_path), "version: 1\ngres: {types: {g01: h100}}"
    lab.edit_conf(
        "NodeName=g[01-02] Sockets",
        "NodeName=g01 Features=a,b CPUs=32 Gres=gpu:old:8 RealMemory=9000\nNodeName=g02 Sockets",
    )
    anywhere, named = (lab.submit("alice", "--hold", "--gres=gpu:old:1", *more) for more in ((), ("-wg01",)))
    by_feature = lab.submit("alice", "--hold", "--gres=gpu:old:1", "--constraint=a|b")
    assert not engine.run("remediate", policy, allow=FLAGS).failed
    assert [lab.job_field(job, "tres-per-node") for job in (anywhere, named)] == ["gres/gpu:old:1", "gres/gpu:h100:1"]
    lab.run("scontrol", "release", by_feature)
    lab.wait_for_reason(by_feature, "BadConstraints")
    assert engine.run("remediate", policy).changed
    lab.wait_for_state(by_feature)
