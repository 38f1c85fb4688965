"""The lab itself: if these fail, the other tests prove nothing."""

import pytest

from tests.lab.harness import HOSTS


@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_runs_gpu_jobs_and_forgets_them_on_reset(lab):
    assert f" {lab.series}." in lab.run("sinfo", "--version")
    job = lab.submit("alice", "--gres=gpu:h100:8", "--nodelist=g02")
    lab.wait_for_state(job)
    lab.wait_for(lambda: "sleep" in lab.run("ps", "-u", "alice", host="g02", check=False))
    assert "Invalid account" in lab.attempt("sbatch", "--wrap=true", user="dave").stderr
    lab.sacctmgr("add", "qos", "extra")
    lab.write("/var/lib/slurmward/journal", "x")
    lab.freeze("slurmdbd")

    lab.reset(gpu_type=None)

    assert lab.jobs("all") == []
    assert "sleep" not in lab.run("ps", "-u", "alice", host="g02", check=False)
    assert lab.sacctmgr("show", "qos", "format=name") == "normal"
    assert "h100" not in lab.sacctmgr("show", "tres")
    assert not lab.exists("/var/lib/slurmward")
    assert lab.run("sinfo", "-h", "-o", "%N %T %G") == "g[01-02] idle gpu:8"


@pytest.mark.long
def test_ansible_logs_in_as_an_ordinary_user_and_becomes_root(lab):
    run = lab.play("""
        - hosts: slurm_controllers:slurm_config_hosts
          gather_facts: false
          tasks:
            - ansible.builtin.shell: logger "$SUDO_USER became $USER"
    """)
    assert (run.rc, run.changed) == (0, 3)
    assert all("admin became root" in lab.read("/var/log/syslog", host) for host in HOSTS)


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["copy", "configless", "shared"])
def test_config_edits_reach_the_nodes(lab, delivery):
    lab.reset(delivery=delivery)
    lab.edit_conf("DefMemPerCPU=1000", "DefMemPerCPU=2000")
    on_node = "/run/slurm/conf/slurm.conf" if delivery == "configless" else "/etc/slurm/slurm.conf"
    lab.wait_for(lambda: "DefMemPerCPU=2000" in lab.read(on_node, "g01"))
    assert lab.config("DefMemPerCPU") == "2000"
    lab.wait_for_reason(lab.submit("bob", "--hold"), "JobHeldUser")
    lab.wait_for_state(lab.submit("bob", "--gres=gpu:1"))
    lab.cancel()
    assert lab.jobs("PENDING,RUNNING,COMPLETING") == []


@pytest.mark.long
@pytest.mark.lab(second_cluster=True, ghosts=100)
def test_second_cluster_and_ghosts(lab):
    assert lab.sacctmgr("show", "assoc", "user=alice", "format=cluster").split() == ["lab", "other"]
    assert lab.run("sinfo", "-h", "-M", "other", "-o", "%R").endswith("gpu")
    assert "TotalNodes=100 " in lab.run("scontrol", "show", "partition", "big")


@pytest.mark.long
def test_without_accounts_or_slurmdbd(lab):
    lab.reset(accounts=False)
    assert lab.sacctmgr("show", "user", "format=user") == "root"
    lab.reset(slurmdbd=False)
    assert lab.attempt("sacctmgr", "show", "qos").returncode
    lab.wait_for_state(lab.submit("dave", "--gres=gpu:1"))


@pytest.mark.long
def test_full_disks_and_restarts(lab):
    for folder in ("/etc/slurm", "/var/lib/slurmward"):
        lab.fill_disk(folder)
        assert "No space" in lab.attempt("sh", "-c", f"mkdir -p {folder}; cp /etc/passwd {folder}").stderr
        lab.free_disk(folder)
    for daemon in ("slurmdbd", "slurmctld", "slurmd"):
        lab.restart(daemon)
    lab.wait_for_state(lab.submit("carol"))
