"""The strand_jobs guard, against what Slurm then does with the jobs."""

import pytest

from tests.lab.direct import Engine


def stranded(result):
    risks = [risk for change in result.report["changes"] for risk in change["impact"] if risk["flag"] == "strand_jobs"]
    return {job for risk in risks for job in risk["jobs"]}


def full_cluster(lab):
    blocker = lab.submit("carol", "-N2", "--exclusive", "-t60")
    lab.wait_for_state(blocker)
    return blocker


def brief(lab, *options):
    return lab.submit("alice", *options, "--wrap=true")


def test_a_lower_cap_and_time_limit_list_just_the_jobs_that_then_never_start(lab, tmp_path):
    blocker = full_cluster(lab)
    doomed = [brief(lab, "--gres=gpu:6", "-t5"), brief(lab, "--exclusive", "-t5"), brief(lab, "-t", "14-0")]
    spared = [brief(lab, "--gres=gpu:4", "-t5"), brief(lab)]
    brief(lab, "-t", "20-0")  # stuck already
    lab.wait_for(lambda: "Partition_Limit" in lab.run("sacct", "-nPX", "-j", spared[1], "-oTimelimit"))
    policy = "version: 1\nqos: {normal: {max_tres_per_user: {gres/gpu: 4}}}\npartitions: {gpu: {max_time: 2d}}"
    engine = Engine(lab, tmp_path)

    refused = engine.run("remediate", policy)
    assert refused.failed
    assert stranded(refused) == set(doomed)
    assert lab.sacctmgr("show", "qos", "normal", "format=MaxTRESPU") == ""

    assert not engine.run("remediate", policy, allow=["strand_jobs"]).failed
    lab.cancel(blocker)
    for job in spared:
        lab.wait_for_state(job, "COMPLETED")
    assert [lab.job_state(job) for job in doomed] == ["PENDING"] * 3


@pytest.mark.long
def test_a_default_that_no_node_can_meet_strands_the_jobs_that_take_it(lab, tmp_path):
    blocker = full_cluster(lab)
    # Slurm wants DefMemPerGPU free even for a job that names its own --mem.
    doomed = [brief(lab, "--gres=gpu:8", "-t5"), brief(lab, "--gres=gpu:8", "--mem=10G", "-t5")]
    spared = brief(lab, "--gres=gpu:8", "--mem-per-gpu=10G", "-t5")
    policy = "version: 1\npartitions: {gpu: {def_mem_per_gpu: 64G}}"

    done = Engine(lab, tmp_path).run("remediate", policy, allow=["strand_jobs"])
    assert not done.failed, done
    assert stranded(done) == set(doomed)
    lab.cancel(blocker)
    lab.wait_for_state(spared, "COMPLETED")
    assert [lab.job_state(job) for job in doomed] == ["PENDING"] * 2
