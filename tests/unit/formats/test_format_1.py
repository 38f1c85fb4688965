"""What users stored at format 1 must open in every later release. Never record this snapshot again."""

import gzip
from pathlib import Path

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.saved import saved_cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.journal import last_run
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.undo import plan_undo
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import run_rules


@pytest.fixture
def cluster():
    """The lab, just after a run that tracked and capped shards."""
    return saved_cluster(gzip.decompress(Path(__file__).with_name("snapshot-1.json.gz").read_bytes()), "snapshot")


def test_a_snapshot_is_read_whole(cluster):
    assert (list(cluster.nodes), list(cluster.partitions)) == (["g01", "g02"], ["gpu"])
    assert "gres/shard" in cluster.qos["normal"]["max_tres_per_user"]
    assert [finding.rule for finding in run_rules(cluster) if finding.status == "unchecked"] == []


def test_its_journal_can_be_rolled_back(cluster):
    plan, staying = plan_undo(cluster, last_run(cluster), (), automatic=False)
    assert (plan.refused, staying) == (False, [])
    assert [step.text for step in plan.steps] == [
        "sacctmgr --immediate modify qos where name=normal set MaxTRESPU=gres/shard=-1",
        "write /etc/slurm/slurm.conf",
        "scontrol reconfigure",
    ]
