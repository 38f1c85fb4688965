"""A cluster with the faults that real ones have, for `make lab` and Molecule's converge step."""

from __future__ import annotations

from .cluster import Cluster
from .options import Options

# 22.05 can't take a new TRES without a restart, so its GPUs are typed and tracked from the start.
OLD_CLUSTER = Options(enforce="associations", delivery="configless")
CLUSTER = Options(gpu_type=None, enforce="associations", delivery="configless")


def start_drifted(cluster: Cluster) -> None:
    """Untyped GPUs, a cap that isn't enforced, default backfill and, on 26.05, a pool that admits no job."""
    cluster.reset(OLD_CLUSTER if cluster.series == "22.05" else CLUSTER)
    cluster.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxTRESPerUser=gres/gpu=2")
    if cluster.series == "26.05":
        pool = "ReservationName=short_gpu Nodes=g01,g02 Users=root TRESPerNode=gres/gpu=2 Flags=TIME_FLOAT"
        cluster.run("scontrol", "create", *pool.split(), "StartTime=now", "Duration=12:00:00")
    for user, request in (("alice", "--gres=gpu:4"), ("bob", "--gres=gpu:1 --hold")):
        job = f"{request} --time=5:00:00 --output=/dev/null".split()
        cluster.run("runuser", "-u", user, "--", "sbatch", *job, "--wrap=sleep 17000")
