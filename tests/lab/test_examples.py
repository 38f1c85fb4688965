"""The files in examples/, on real Slurm."""

import configparser
import shlex
import shutil

import pytest
import yaml

from tests.lab.direct import Engine
from tools.lab.podman import ROOT

EXAMPLES = ROOT / "examples"
# The lab has no cgroups.
LAB_ONLY = "gpu-not-confined"


def converge(lab, tmp_path, name):
    policy, engine = (EXAMPLES / f"policies/{name}.yml").read_text(), Engine(lab, tmp_path)
    first = engine.run("remediate", policy)
    assert first.changed and set(first.statuses().values()) == {"applied"}, first
    assert engine.run("remediate", policy).statuses() == {}
    audit = engine.run("audit", policy)
    assert not [f for f in audit.findings() if f["severity"] != "note" and f["rule"] != LAB_ONLY], audit


def is_refused(lab, user, *options):
    return "QOS" in lab.attempt("sbatch", "--wrap=true", *options, user=user).stderr


@pytest.mark.long
@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_small_lab(lab, tmp_path):
    converge(lab, tmp_path, "small-lab")
    assert is_refused(lab, "alice", "--nodes=2", "--gres=gpu:5")
    lab.wait_for_state(lab.submit("alice", "--gres=gpu:8", "--time=1-0"))
    long = lab.submit("bob", "--gres=gpu:1", "--time=1-0")
    lab.wait_for_state(lab.submit("carol", "--gres=gpu:1", "--time=10"))
    assert lab.job_state(long) == "PENDING"


@pytest.mark.long
@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_university(lab, tmp_path):
    lab.sacctmgr("add", "qos", "course-ml")
    converge(lab, tmp_path, "university")
    assert lab.sacctmgr("show", "qos", "course-ml", "format=MaxTRESPU,MaxWall") == "gres/gpu=1|04:00:00"
    assert is_refused(lab, "carol", "--account=biology", "--gres=gpu:5")
    lab.wait_for_state(lab.submit("alice", "--account=physics", "--qos=long", "--gres=gpu:2", "--time=10-0"))


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_ai_cluster(lab, tmp_path):
    converge(lab, tmp_path, "ai-cluster")
    team = ("--account=language", "--qos=team-language", "--time=3-0")
    lab.wait_for_state(lab.submit("alice", *team, "--gres=gpu:8"))
    lab.wait_for_reason(lab.submit("alice", *team, "--gres=gpu:1"), "QOSGrp")
    lab.wait_for_state(lab.submit("bob", "--account=vision", "--qos=team-vision", "--time=3-0", "--gres=gpu:6"))
    lab.wait_for_state(lab.submit("carol", "--gres=gpu:2", "--time=20"))


def run_command(lab, command, folder):
    """An example's own ansible-playbook line, with no option added."""
    program, playbook, *args = shlex.split(command)
    assert program.endswith("ansible-playbook")
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    return lab.playbook(playbook, args=args, inventory=None, report_dir=None, cwd=folder, env=env)


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_the_timers_command(lab, tmp_path):
    unit = configparser.ConfigParser()
    unit.read(EXAMPLES / "systemd/slurmward-audit.service")
    command = unit["Service"]["ExecStart"].replace("\\\n", "").replace("/etc/slurmward", str(tmp_path))
    shutil.copy(lab.inventory, tmp_path / "inventory.yml")
    shutil.copy(EXAMPLES / "policies/small-lab.yml", tmp_path / "policy.yml")
    run = run_command(lab, command.replace("/var/lib", str(tmp_path)), tmp_path)
    assert run.rc == 2 and "policy-drift" in (tmp_path / unit["Service"]["StateDirectory"] / "lab.html").read_text()


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_the_ci_jobs_command(lab, tmp_path):
    job = yaml.safe_load((EXAMPLES / "ci/gitlab-ci.yml").read_text())["audit"]
    (tmp_path / "slurm").mkdir()
    for name in ("slurm.conf", "gres.conf", "cgroup.conf"):
        (tmp_path / "slurm" / name).write_text(lab.read(f"/etc/slurm/{name}"))
    waiver = f"waivers: [{{rule: {LAB_ONLY}, reason: No cgroups, until: 2099-01-01}}]"
    (tmp_path / "policy.yml").write_text(f"partitions: {{gpu: {{max_time: 14d}}}}\nqos: {{long: {{}}}}\n{waiver}\n")
    assert run_command(lab, job["script"][0], tmp_path).rc == 0

    conf = tmp_path / "slurm/slurm.conf"
    conf.write_text(conf.read_text().replace("MaxTime=14-", "MaxTime=30-"))
    assert run_command(lab, job["script"][0], tmp_path).rc == 2
    (junit,) = tmp_path.glob(job["artifacts"]["reports"]["junit"])
    assert 'name="policy-drift: partition gpu" time="0" file="policy.yml" line="1"' in junit.read_text()
