import json

from ansible_collections.slurmward.policy.plugins.plugin_utils.report.files import report_files
from tests import report_samples as samples
from tests.lab.harness.ansible import run_playbook

POLICY = """\
qos:
  "n*": {priority: 3}
  Extra: {}
config:
  enforce_part_limits: ALL
accounts:
  research:
    max_jobs: 5
    users:
      bob: {max_jobs: 2}
"""


def test_drift_points_at_the_line_that_asks_for_it(tmp_path):
    (tmp_path / "a.yml").write_text(POLICY)
    (tmp_path / "b.yml").write_text("\npartitions:\n  gpu: {default_time: 1h}\n")
    report = samples.run(policy=[tmp_path / "a.yml", tmp_path / "b.yml"])
    assert {f.subject: f"{f.file[-5:]}:{f.line}" for f in report.findings if f.rule == "policy-drift"} == {
        "qos normal": "a.yml:2",
        "qos extra": "a.yml:3",
        "config EnforcePartLimits": "a.yml:5",
        "association research": "a.yml:7",
        "association research/bob": "a.yml:10",
        "partition gpu": "b.yml:3",
    }


def test_the_gpu_picture_of_the_demo():
    """As record_demo.py sets it up: 5 GPUs and all memory of g02 taken, 2 pooled on g01, x00002 drained."""
    assert samples.small()["gpus"] == [
        {"partition": "gpu", "total": 16, "used": 5, "free": 6, "pooled": 2, "stranded": 3, "down": 0},
        {"partition": "big", "total": 16, "used": 0, "free": 8, "pooled": 0, "stranded": 0, "down": 8},
    ]


def test_what_only_the_files_show_is_not_worked_out_without_them():
    report = samples.run()
    assert (report.fixes, report.jobs, "gpus" in report.extra) == ("", [], False)


def test_the_demo_runs_and_finds_the_broken_reservation(tmp_path):
    playbook = samples.ROOT / "audit.yml"
    how = {"snapshot": samples.SNAPSHOT, "fail_on": "never"}
    run = run_playbook(playbook, tmp_path, inventory=None, policy=samples.POLICY, **how)
    assert run.rc == 0 and "ERROR gpu-reservation-broken" in run.output and "Traceback" not in run.output
    assert run.findings("typed-cap-bypass") and run.report["gpu_ceilings"] and run.report["jobs"]


def test_two_clusters_never_save_to_one_file(tmp_path):
    hosts = "[slurm_controllers]\na\nb\n[all:vars]\nansible_connection=local\n"
    (tmp_path / "hosts").write_text(hosts)
    how = {"snapshot": samples.SNAPSHOT, "save_snapshot": tmp_path / "one.json", "fail_on": "never"}
    run = run_playbook(samples.ROOT / "audit.yml", tmp_path, inventory=tmp_path / "hosts", report_dir=None, **how)
    assert sorted(counts["failed"] for counts in run.recap.values()) == [0, 1]
    assert "Another cluster saves its snapshot" in run.output


def test_every_format_renders_when_slurm_does_not_answer(tmp_path):
    data = json.loads(samples.SNAPSHOT.read_text())
    for read in data["reads"].values():
        read |= {"rc": 1, "out": "", "err": "Unable to contact slurm controller", "away": True}
    (tmp_path / "s.json").write_text(json.dumps(data))
    report = samples.run(snapshot=tmp_path / "s.json", policy=[samples.POLICY], report_dir="x", fail_on="never")
    files = report_files(report.data())
    assert all("down or frozen" in text for text in files.values())
    assert "<h1>The audit is incomplete</h1>" in files["html"]
