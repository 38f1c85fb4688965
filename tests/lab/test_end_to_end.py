"""The main job, through the playbooks: audit finds drift, remediate mends it, and real jobs show it."""

import pytest

from tests.lab.scenes import CONF, state

POLICY = """\
version: 1
qos:
  normal:
    max_tres_per_user: {gres/gpu: 8, "gres/gpu:h100": 8}
    max_wall: 14-00:00:00
backfill:
  bf_continue: true
  bf_window: {min: 14d}
gres:
  require_types: true
  types: {"g[01-02]": h100}
"""
POOL = "short_pools:\n  short_gpu: {partition: gpu, gpus_per_node: 2, max_time: 30m}\n"
ALLOW = ["lock_out_users", "strand_jobs"]


def plan(run):
    return run.report["plan"], [(change["subject"], change["commands"]) for change in run.report["changes"]]


@pytest.mark.every_series
@pytest.mark.lab(gpu_type=None, enforce="associations", tres=None)
def test_audit_then_remediate_then_real_jobs(lab):
    with_pool = lab.series == "26.05"
    policy = POLICY + POOL * with_pool
    before = state(lab)

    audit = lab.playbook("audit", policy)
    areas = {finding["subject"].split()[0] for finding in audit.findings("policy-drift")}
    assert audit.rc == 2
    assert areas >= {"qos", "backfill", "gres", *["short_pool"] * with_pool}
    assert {finding["rule"] for finding in audit.findings()} >= {"gres-untyped", "backfill-window-short"}
    preview = lab.playbook("remediate", policy, check=True, diff=True, allow=ALLOW)
    assert (preview.rc, preview.changed, plan(preview)) == (0, 1, plan(audit))
    assert "+AccountingStorageEnforce=associations,limits,qos" in preview.output
    assert state(lab) == before

    run = lab.playbook("remediate", policy, allow=ALLOW, expect_plan=audit.report["plan"])
    assert (run.rc, {change["status"] for change in run.report["changes"]}) == (0, {"applied"})
    assert run.report["commands"].count("scontrol reconfigure") == 1
    assert lab.read(CONF, "g02") == lab.read(CONF)
    again = lab.playbook("remediate", policy)
    assert (again.rc, again.changed) == (0, 0)
    assert lab.playbook("audit", policy).rc == 0

    over_the_cap = lab.submit("carol", "--gpus=10", "--time=10")
    lab.wait_for_reason(over_the_cap, "QOSMaxGRESPerUser")
    if with_pool:
        for _ in range(8):
            lab.submit("alice", "-wg01", "--gres=gpu:1", "--time=5:00:00", "-Jlong")
        lab.wait_for(lambda: len(lab.jobs("RUNNING", "-nlong")) == 6)
        for _ in range(3):
            lab.submit("bob", "-wg01", "--gres=gpu:1", "--time=10", "-Jshort")
        lab.wait_for(lambda: len(lab.jobs("RUNNING", "-nshort")) == 2)
        assert len(lab.jobs("RUNNING", "-nlong")) == 6
    assert lab.job_state(over_the_cap) == "PENDING"


@pytest.mark.slurm("26.05")
@pytest.mark.lab(
    settings={"JobCompPass": "Hunter2-secret", "JobCompLoc": "https://elastic:Tr0ub4dor@localhost/slurm"},
    extra_conf="#AccountingStoragePass=0ld-Pa55word",
)
def test_secrets_reach_no_output_and_stay_in_the_files(lab, tmp_path):
    secrets = ("Hunter2", "Tr0ub4dor", "Pa55word")
    policy = "config: {MinJobAge: 600}\npartitions: {gpu: {max_time: 1d}}"
    snapshot = tmp_path / "snapshot.json"
    runs = [
        lab.playbook("audit", policy, args=["-vvv"], save_snapshot=str(snapshot)),
        lab.playbook("remediate", policy, args=["-vvv"], diff=True),
    ]
    assert "JobCompPass=[hidden-" in runs[1].output
    seen = [run.output for run in runs] + [path.read_text() for run in runs for path in run.report_dir.iterdir()]
    seen += [snapshot.read_text(), lab.read("/var/log/syslog"), lab.sh("cat /var/lib/slurmward/*/journal.json")]
    assert [secret for secret in secrets if any(secret in text for text in seen)] == []
    for host in ("ctl", "g01"):
        assert all(word in lab.read(CONF, host) for word in (*secrets, "MinJobAge=600"))
