"""Config that real sites have, and that the controller runs otherwise than it is written."""

import pytest

ODD_PARTITIONS = """
PartitionName=a Nodes=ALL MaxMemPerNode=UNLIMITED DefMemPerNode=UNLIMITED
PartitionName=b Nodes=ALL MaxMemPerCPU=UNLIMITED DefMemPerCPU=0 OverTimeLimit=70000
PartitionName=c Nodes=ALL MaxTime=60 DefaultTime=120
PartitionName=d Nodes=ALL OverSubscribe=EXCLUSIVE ExclusiveUser=YES AllowAccounts=nosuch
"""


@pytest.mark.slurm("22.05", "24.11", "26.05")
@pytest.mark.lab(extra_conf=ODD_PARTITIONS)
def test_values_that_slurm_respells_dont_stop_a_reconfigure(lab, engine):
    run = engine.run("remediate", "backfill: {bf_continue: true}")
    assert (run.failed, run.changed) == (False, True), run
    assert "bf_continue" in lab.config("SchedulerParameters")


@pytest.mark.long
@pytest.mark.lab(extra_conf=ODD_PARTITIONS, settings={"PriorityType": "priority/basic"})
def test_settings_that_slurm_would_pass_over(lab, engine):
    run = engine.run("remediate", "partitions: {a: {def_mem_per_cpu: 1G}}")
    assert not run.failed, run
    assert "DefMemPerCPU=1024" in lab.run("scontrol", "show", "partition", "a")
    run = engine.run("remediate", "config: {PriorityWeightAge: 10}")
    assert not run.changed
    assert "priority/basic" in str(run)
    run = engine.run("remediate", "partitions: {a: {allow_accounts: [reserch]}}")
    assert run.failed
    assert "reserch" in str(run)
    assert "AllowAccounts=ALL" in lab.run("scontrol", "show", "partition", "a")
