"""The collection installed as the README says, on the oldest and newest software that it supports."""

import re
import shlex
import shutil

import pytest

from tests.lab.harness import ROOT
from tests.packaging.installing import ControlNode, call, conda_python
from tools.lab.drift import start_drifted

pytestmark = pytest.mark.slurm("26.05")


@pytest.fixture
def node(tmp_path):
    return ControlNode(tmp_path)


def audit_and_remediate(node, lab, **variables):
    start_drifted(lab.cluster)
    shutil.copy(ROOT / f"molecule/policies/{lab.series}.yml", node.folder / "policy.yml")
    given = {"slurmward_policy": "policy.yml", **variables}  # relative to where the user is

    drifted = node.playbook(lab, "audit", **given)
    assert drifted.rc == 2
    assert drifted.findings("policy-drift")
    assert "[DEPRECATION WARNING]" not in drifted.output

    assert node.playbook(lab, "remediate", allow=["lock_out_users"], diff=True, **given).rc == 0
    assert lab.sacctmgr("show", "qos", "normal", "format=MaxTRESPerUser") == "gres/gpu=8"
    assert "bf_continue" in lab.config("SchedulerParameters")
    assert lab.run("sinfo", "--noheader", "--format=%G") == "gpu:h100:8"
    assert node.playbook(lab, "audit", **given).rc == 0


def use_the_other_playbooks(node, lab, **variables):
    assert node.playbook(lab, "pending", **variables).report["jobs"]
    assert node.playbook(lab, "export", export_path="export.yml", **variables).rc == 0
    assert "gres/gpu" in (node.folder / "export.yml").read_text()
    assert node.playbook(lab, "remediate", policy="{version: 1, qos: {extra: {priority: 5}}}", **variables).changed
    assert node.playbook(lab, "rollback", allow=["delete"], **variables).rc == 0
    assert lab.sacctmgr("show", "qos", "format=name") == "normal"
    module = "- slurmward.policy.cluster_info:"
    assert lab.tasks(module, cwd=node.folder, env=node.env, bin_dir=node.bin_dir, **variables).rc == 0


def test_from_the_tarball(node, lab, tarball):
    node.new_environment("ansible-core")
    node.install(tarball)

    without_libraries = node.playbook(lab, "audit", policy=ROOT / f"molecule/policies/{lab.series}.yml")
    assert without_libraries.rc != 0
    assert "Traceback" not in without_libraries.output
    advice = re.search(r"pip install (-r \S+requirements\.txt)", without_libraries.output)
    node.run("pip", "install", "--quiet", *shlex.split(advice[1]))

    audit_and_remediate(node, lab)


def test_from_a_git_url(node, lab):
    node.install(f"git+file://{ROOT}")
    audit_and_remediate(node, lab)


@pytest.mark.long
def test_oldest_ansible_python_and_libraries(node, lab, tarball):
    oldest = node.folder / "oldest.txt"
    oldest.write_text((ROOT / "requirements.txt").read_text().replace(">=", "=="))
    node.new_environment("ansible-core==2.16.*", "-r", oldest, python=conda_python("3.10", node.folder / "python"))
    assert "[core 2.16." in node.run("ansible", "--version")
    node.install(tarball)
    # ansible-core 2.16 can't run modules on the Python 3.14 of this image.
    host = {"ansible_python_interpreter": install_on_hosts(lab, "3.9", node.folder)}
    audit_and_remediate(node, lab, **host)
    use_the_other_playbooks(node, lab, **host)


@pytest.mark.long
def test_newest_ansible_python_and_libraries(node, lab, tarball):
    node.new_environment(
        "ansible-core", "-r", ROOT / "requirements.txt", python=conda_python("3", node.folder / "python")
    )
    print(node.run("ansible", "--version"))
    node.install(tarball)
    audit_and_remediate(node, lab)
    use_the_other_playbooks(node, lab)


def install_on_hosts(lab, version, folder):
    """Put a Python in the lab's containers, in a place that a reset leaves alone."""
    prefix = conda_python(version, folder / f"python{version}").parents[1]
    for container in lab.containers.values():
        call(*lab.podman, "cp", prefix, f"{container}:/usr/local/lib/", cwd=folder)
    python = f"/usr/local/lib/{prefix.name}/bin/python"
    assert lab.run(python, "--version").startswith(f"Python {version}.")
    return python
