"""Records the snapshot that `make demo` audits: .venv/bin/python -m tests.lab.record_demo"""

import re
import tempfile
from pathlib import Path

from tests.lab.harness.lab import Lab
from tools.lab.cluster import Cluster
from tools.lab.podman import ROOT

DEMO = ROOT / "examples/demo"
SNAPSHOT = DEMO / "snapshot.json"


def set_scene(lab):
    """Typed GPUs under the floating reservation that Slurm 24.11 gets wrong, a leaky cap, and a queue."""
    lab.reset(
        delivery="configless",
        ghosts=2,
        files={"gres.conf": "Name=gpu Type=h100 File=/dev/nvidia[0-7]\n"},
        scheduler_parameters="bf_interval=2,sched_interval=2,bf_resolution=600",
    )
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPerUser=gres/gpu:h100=4", "MaxJobsPerUser=2")
    lab.run("scontrol", "update", "nodename=x00002", "state=drain", "reason=GPU 3 fell off the bus")
    running = [
        lab.submit("alice", "--job-name=pretrain", "--nodelist=g02", "--gres=gpu:4", "--mem=200000", "--time=2-0"),
        lab.submit("alice", "--job-name=evaluate", "--nodelist=g02", "--gres=gpu:1", "--mem=56000", "--time=12:00:00"),
    ]
    for job in running:
        lab.wait_for_state(job)
    lab.run(
        *("scontrol", "create", "reservationname=short_gpu", "nodes=g01", "user=root", "TRESPerNode=gres/gpu=2"),
        *("starttime=now+30minutes", "duration=12:00:00", "flags=time_float"),
    )
    waiting = [
        lab.submit("bob", "--job-name=finetune", "--gres=gpu:2", "--time=5:00:00"),
        lab.submit("bob", "--job-name=sweep", "--gres=gpu:h100:6", "--time=5:00:00"),
        lab.submit("carol", "--job-name=debug", "--gres=gpu:1", "--time=10"),
        lab.submit("carol", "--job-name=later", "--gres=gpu:1", "--time=1:00:00", "--hold"),
    ]
    lab.wait_for(lambda: all(lab.job_reason(job) != "None" for job in waiting), what="the scheduler's reasons")


def record():
    cluster = Cluster("demo")
    try:
        cluster.up("24.11")
        with tempfile.TemporaryDirectory() as scratch:
            lab = Lab(cluster, Path(scratch))
            set_scene(lab)
            run = lab.playbook("audit", DEMO / "policy.yml", save_snapshot=SNAPSHOT, fail_on="never")
    finally:
        cluster.down()
    assert run.rc == 0
    # Containers report the kernel of whichever machine made the recording.
    SNAPSHOT.write_text(re.sub(r"OS=Linux .*? RealMemory=", "OS=Linux RealMemory=", SNAPSHOT.read_text()))
    SNAPSHOT.chmod(0o644)


if __name__ == "__main__":
    record()
