"""The strand_jobs risk, on a recorded queue whose one pending job asks 6 GPUs for 5 minutes."""

import pytest

from tests.pending_recordings import load
from tests.rule_cases import audit_snapshot


@pytest.mark.parametrize(
    ("policy", "strands"),
    [
        ("qos: {normal: {max_tres_per_user: {gres/gpu: 5}}}", True),
        ("qos: {normal: {max_tres_per_user: {gres/gpu: 6}}}", False),
        ("qos: {normal: {max_tres_per_user: {'gres/gpu:h100': 2}}}", False),  # the job names no type
        ("qos: {normal: {max_wall: 4m}}", True),
        ("qos: {normal: {max_jobs_per_user: 0}}", True),
        ("qos: {normal: {max_jobs_per_user: 1}}", False),
        ("qos: {other: {max_tres_per_user: {gres/gpu: 1}}}", False),
        ("accounts: {research: {grp_tres: {gres/gpu: 5}}}", True),
        ("accounts: {research: {users: {bob: {grp_tres: {gres/gpu: 5}}}}}", False),
        ("partitions: {gpu: {max_time: 4m}}", True),
        ("partitions: {gpu: {max_time: 5m}}", False),
        ("partitions: {gpu: {state: DOWN}}", True),
        ("partitions: {gpu: {def_cpu_per_gpu: 6}}", True),
        ("partitions: {gpu: {def_cpu_per_gpu: 5}}", False),
        ("partitions: {gpu: {deny_qos: [normal]}}", False),  # that is lock_out_users
    ],
)
def test_a_job_is_listed_just_when_the_plan_rules_it_out(policy, strands, tmp_path):
    recording = load("fragmented-26.05")
    changes = audit_snapshot(recording["snapshot"], tmp_path, f"version: 1\n{policy}")["changes"]
    assert changes
    listed = {
        job for change in changes for risk in change["impact"] if risk["flag"] == "strand_jobs" for job in risk["jobs"]
    }
    assert listed == (set(recording["verdicts"]) if strands else set())
