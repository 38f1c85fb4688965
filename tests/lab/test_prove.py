"""Canary jobs pass on a cluster that bites, and fail on one that only looks right."""

import pytest

from tests.lab.pooling import flood, pool

CAP = "qos: {normal: {max_tres_per_user: {gres/gpu: 4}}}\n"
HALF = pool("{partition: gpu, gpus_per_node: 4, max_time: 30m}")
TWO = pool("{partition: gpu, gpus_per_node: 2, max_time: 30m}")
TICKET = (
    "scontrol create ReservationName=short Nodes=g01 Users=root TRESPerNode=gres/gpu=2 "
    "StartTime=now+30minutes Duration=12:00:00 Flags=TIME_FLOAT"
)


def results(run):
    return [proof["result"] for proof in run.report["proofs"]]


def prove(engine, policy=None, **arguments):
    run = engine.run("prove", policy, canary_user="carol", **arguments)
    assert run.report, run
    return run


@pytest.mark.lab(settings={"DefMemPerGPU": "16000"})
def test_it_passes_once_remediated_and_cancels_only_its_own(lab, engine):
    engine.converge(HALF + CAP)
    own = lab.submit("carol", "--job-name=slurmward-canary", "--hold")
    run = lab.playbook("prove", HALF + CAP, canary_user="carol", canary_wait=60)
    assert (run.rc, results(run)) == (0, ["proven"] * 3), run.output
    assert lab.jobs("PENDING") == [own]
    assert {lab.job_field(proof["job"], "UserName") for proof in run.report["proofs"]} == {"carol"}


@pytest.mark.slurm("24.11")
@pytest.mark.parametrize("gpu_type", ["h100", pytest.param(None, marks=pytest.mark.long)])
def test_it_fails_on_the_tickets_cluster(lab, engine, gpu_type):
    lab.reset(gpu_type=gpu_type)
    lab.sh(TICKET)
    run = prove(engine, HALF, canary_wait=6)
    assert (run.failed, results(run)[0], lab.jobs("PENDING")) == (True, "disproven", []), run


@pytest.mark.long
@pytest.mark.slurm("26.05")
@pytest.mark.lab(enforce="associations")
def test_it_fails_where_nothing_bites(lab, engine):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=4")
    assert results(prove(engine, TWO + CAP, canary_wait=60)) == ["disproven", "proven", "disproven"]


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_a_flooded_cluster_is_proven_and_a_full_pool_is_inconclusive(lab, engine):
    engine.converge(TWO)
    flood(lab, 12)
    assert results(prove(engine, canary_wait=60)) == ["proven", "proven"]
    for _ in range(2):
        lab.wait_for_state(lab.submit("bob", "--gres=gpu:2", "--time=20"))
    run = prove(engine)
    assert (run.failed, results(run)) == (True, ["inconclusive"] * 2)


@pytest.mark.long
@pytest.mark.slurm("22.05", "26.05")
def test_a_partition_pool_and_a_denied_request(lab, engine):
    policy = TWO.replace("}", ", method: partition}")
    engine.converge(policy)
    assert results(prove(engine, policy, canary_wait=60)) == ["proven", "proven"]
    denying = "version: 1\nqos: {normal: {max_tres_per_job: {gres/gpu: 2}, flags: [DenyOnLimit]}}"
    engine.converge(denying)
    run = prove(engine, denying)
    assert (results(run), run.report["proofs"][0]["job"]) == (["proven"], None), run


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_check_mode_and_a_bad_user_submit_nothing(lab, engine):
    assert len(prove(engine, TWO + CAP, check=True).report["commands"]) == 3
    assert "slurmward_canary_user" in engine.run("prove", TWO).output
    assert engine.run("prove", TWO + CAP, canary_user="nobody-here").failed
    assert lab.jobs("all") == []
