"""Queued jobs of unusual kinds in a GPU renaming, and the gres.conf that a reconfigure is judged by."""

import pytest

from tests.lab.test_gres import FLAGS, H100, states, types

pytestmark = pytest.mark.long


@pytest.mark.lab(gpu_type="old")
def test_each_component_of_a_heterogeneous_job_keeps_its_own_request(lab, engine):
    components = ("--gres=gpu:old:2", ":", "--ntasks=1", ":", "--gres=gpu:old:1")
    lab.write("/tmp/job.sh", "#!/bin/sh\nexec sleep 3600\n")
    job = lab.run("sbatch", "--parsable", "--hold", "-o/dev/null", *components, "/tmp/job.sh", user="alice")
    plain = lab.submit("bob", "--hold", "--gres=gpu:old:2")

    def requests():
        rows = lab.run("squeue", "--noheader", "--Format=JobArrayID: ,tres-per-node:").splitlines()
        found = dict(row.split() for row in rows)
        return [found[name].removeprefix("gres/") for name in (f"{job}+0", f"{job}+1", f"{job}+2", plain)]

    engine.converge(H100, allow=FLAGS)
    assert requests() == ["gpu:h100:2", "N/A", "gpu:h100:1", "gpu:h100:2"]
    back = engine.run("rollback", allow=FLAGS)
    assert not back.failed, back
    assert requests() == ["gpu:old:2", "N/A", "gpu:old:1", "gpu:old:2"]


@pytest.mark.lab(gpu_type="old", settings={"ScronParameters": "enable"})
def test_a_scrontab_job_is_left_to_its_owner(lab, engine):
    def install(gpu_type):
        lab.write("/tmp/scrontab", f"#SCRON --gres=gpu:{gpu_type}:1\n#SCRON --chdir=/tmp\n0 0 29 2 * /bin/true\n")
        lab.run("scrontab", "/tmp/scrontab", user="alice")
        return lab.jobs("PENDING", "--user=alice")[0]

    cron, plain = install("old"), lab.submit("bob", "--hold", "--gres=gpu:old:2")
    run = engine.converge(H100, allow=FLAGS)
    assert (types(lab), states(lab)) == (["gpu:h100:8"] * 2, ["IDLE"] * 2)
    assert (run.statuses()[f"gres_job {cron}"], lab.job_state(cron)) == ("waiting", "PENDING")
    assert "Have alice change gpu:old to gpu:h100 with `scrontab -e`" in " ".join(run.output.split())
    assert "Those from a scrontab are left to their owners" in " ".join(run.output.split())
    assert "h100" in lab.job_field(plain, "tres-per-node")

    cron = install("h100")
    assert engine.run("remediate", H100, allow=FLAGS).statuses() == {}
    back = engine.run("rollback", allow=FLAGS)
    assert not back.failed, back
    assert (types(lab), back.statuses()[f"gres_job {cron}"]) == (["gpu:old:8"] * 2, "waiting")


@pytest.mark.lab(delivery="shared")
def test_nodes_with_a_gres_conf_of_their_own_do_not_stop_a_reconfigure(lab, engine):
    # One link in the shared folder, which leads to a different file on each host, and to none on the controller.
    for host in ("g01", "g02"):
        lab.write("/opt/gres.conf", lab.read("/etc/slurm/gres.conf"), host=host)
    lab.run("ln", "-sf", "/opt/gres.conf", "/etc/slurm/gres.conf")
    lab.reconfigure()
    job = lab.submit("alice", "-wg01", "--gres=gpu:h100:1")
    lab.wait_for_state(job)
    engine.converge("version: 1\nconfig: {KillWait: 20}", config_delivery="shared")
    assert (lab.config("KillWait"), lab.job_state(job), states(lab)) == ("20 sec", "RUNNING", ["MIXED", "IDLE"])
