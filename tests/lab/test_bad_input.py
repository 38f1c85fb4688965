"""Bad policies and broken surroundings: one clear message, within a deadline, and nothing changed."""

import pytest

from tests.lab.scenes import CONF, assert_refused, files

CAP = "qos: {normal: {max_tres_per_user: {gres/gpu: 4}}}"


@pytest.mark.slurm("26.05")
def test_a_reference_to_what_the_cluster_lacks_names_the_line(lab, engine):
    for lines, words in (
        ("partitions:\n  gpus:\n    max_time: 1d", ("policy.yml:3", "no such partition")),
        ("partitions:\n  new:\n    nodes: g[01-03]", ("policy.yml:4", "no node g03")),
        ("partitions:\n  gpu:\n    qos: nromal", ("policy.yml:4", "Did you mean normal?")),
        ("partitions:\n  gpu:\n    default_time: 15d", ("policy.yml:4", "exceed max_time")),
        ("qos:\n  a:\n    grp_tres: {gres/gpu:h10: 1}", ("policy.yml:4", "Did you mean gres/gpu:h100?")),
        ("qos:\n  a: {preempt: [b]}\n  b: {preempt: [a]}", ("policy.yml:", "preemption loop")),
        ("qos:\n  a1: {priority: 9}\n  a*: {priority: {max: 5}}", ("policy.yml:3", "contradicts the pattern a*")),
        ("config:\n  DefMemPerNode: 1G", ("policy.yml:3", "only one of")),
        (f"config:\n  AccountingStorageEnforce: [associations]\n{CAP}", ("policy.yml:3", "leaves out limits, qos")),
    ):
        assert_refused(lab, lambda text=f"version: 1\n{lines}\n": engine.run("remediate", text), *words)


@pytest.mark.slurm("26.05")
def test_the_playbooks_say_what_is_wrong_without_a_traceback(lab):
    before = files(lab)
    for name, policy, how, words in (
        ("remediate", "qos:\n  normal:\n    max_wal: 1d", {}, ":3: max_wal: unknown key. Did you mean max_wall?"),
        ("audit", CAP, {"slurmward_bin_dir": "/opt"}, "there is no scontrol in /opt"),
        ("remediate", CAP, {"ansible_become": False}, "too few rights"),
        ("remediate", CAP, {"cluster": "production"}, "this host's cluster is lab"),
        ("remediate", CAP, {"allow": "everything"}, "lock_out_users"),
    ):
        run = lab.playbook(name, policy, **how)
        assert run.rc == 2 and words in run.output and "Traceback" not in run.output, run
    assert (files(lab), lab.sacctmgr("show", "qos", "format=maxtrespu")) == (before, "")


@pytest.mark.parametrize(
    ("daemon", "fault"),
    [
        ("slurmdbd", "stop"),
        ("slurmctld", "freeze"),
        pytest.param("slurmdbd", "freeze", marks=pytest.mark.long),
        pytest.param("slurmctld", "stop", marks=pytest.mark.long),
    ],
)
def test_a_daemon_that_is_away_is_named_and_never_passes(lab, engine, daemon, fault):
    before = files(lab)
    getattr(lab, fault)(daemon)
    for name, policy in (("audit", None), ("remediate", f"{CAP}\nbackfill: {{bf_continue: true}}")):
        run = engine.run(name, policy, timeout=3)
        assert run.failed and f"{daemon} is down or frozen" in " ".join(run.output.split()), run
    assert files(lab) == before


@pytest.mark.parametrize(
    ("line", "words"),
    [("MaxTme=5", "MaxTme"), pytest.param("Include /etc/slurm/gone.conf", "gone.conf", marks=pytest.mark.long)],
)
def test_a_config_that_no_client_can_read_is_named(lab, engine, line, words):
    lab.write(CONF, f"{lab.read(CONF)}{line}\n")
    for name in ("audit", "remediate"):
        run = engine.run(name, CAP)
        assert run.failed and words in run.output, run


@pytest.mark.lab(slurmdbd=False)
def test_a_cluster_without_slurmdbd_gets_its_other_checks(lab, engine):
    audit = engine.run("audit", f"{CAP}\nbackfill: {{bf_continue: true}}")
    drift = {finding["subject"]: finding["status"] for finding in audit.findings("policy-drift")}
    assert (audit.failed, drift) == (True, {"policy qos": "unchecked", "backfill bf_continue": "fail"})
    assert engine.run("remediate", f"{CAP}\nbackfill: {{bf_continue: true}}").failed
    assert engine.run("remediate", f"{CAP}\nbackfill: {{bf_continue: true}}", only=["backfill"]).changed
    assert "bf_continue" in lab.config("SchedulerParameters")
