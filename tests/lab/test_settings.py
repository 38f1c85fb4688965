"""The backfill, partitions and config sections, against what the controller then runs."""

import re

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.partitions import PARTITION
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.settings import SAFE_KEYS
from tests.lab.scenes import CONF, Busy, files

ALL_SERIES = pytest.mark.slurm("22.05", "24.11", "26.05")
EVERYTHING = ["lock_out_users", "enable_preemption", "strand_jobs", "delete"]
# Policy value, and what scontrol then prints.
KEYS = {
    "AccountingStorageEnforce": ("[+safe]", "associations,limits,qos,safe"),
    "AccountingStorageTRES": ("[+gres/gpu]", None),
    "EnforcePartLimits": ("any", "ANY"),
    "DefCpuPerGPU": ("4", None),
    "DefMemPerGPU": ("16G", None),
    "DefMemPerCPU": ("2G", "2048"),
    "DefMemPerNode": ("null", None),
    "MaxMemPerCPU": ("null", None),
    "MaxMemPerNode": ("200G", "204800"),
    "MaxArraySize": ("{min: 5000}", "5000"),
    "MaxStepCount": ("1000", "1000"),
    "MinJobAge": ("10m", "600 sec"),
    "KillWait": ("45", "45 sec"),
    "CompleteWait": ("1", "1 sec"),
    "JobRequeue": ("0", "0"),
    "ReturnToService": ("1", "1"),
    "PriorityDecayHalfLife": ("14d", "14-00:00:00"),
    "PriorityMaxAge": ("2-0", "2-00:00:00"),
    "PriorityFavorSmall": ("true", "yes"),
    **{
        f"PriorityWeight{name}": ("100", "100") for name in ("Age", "Assoc", "FairShare", "JobSize", "Partition", "QOS")
    },
}
FIELDS = {
    "nodes": ("ALL", "Nodes=g[01-02]"),
    "default": ("true", "Default=YES"),
    "state": ("drain", "State=DRAIN"),
    "max_time": ("48:00:00", "MaxTime=2-00:00:00"),
    "default_time": ("90", "DefaultTime=01:30:00"),
    "qos": ("Part", "QoS=part"),
    "allow_qos": ("[part, normal]", "AllowQos=normal,part"),
    "deny_qos": ("null", None),
    "allow_accounts": ("null", None),
    "deny_accounts": ("[root]", "DenyAccounts=root"),
    "allow_groups": ("[alice]", "AllowGroups=alice"),
    "alloc_nodes": ("ctl", "AllocNodes=ctl"),
    "alternate": ("gpu", "Alternate=gpu"),
    "def_cpu_per_gpu": ("2", "DefCpuPerGPU=2"),
    "def_mem_per_gpu": ("1.5G", "DefMemPerGPU=1536"),
    "def_mem_per_cpu": ("1G", "DefMemPerCPU=1024"),
    "def_mem_per_node": ("null", None),
    "max_mem_per_cpu": ("null", None),
    "max_mem_per_node": ("100G", "MaxMemPerNode=102400"),
    "max_nodes": ("2", "MaxNodes=2"),
    "min_nodes": ("1", "MinNodes=1"),
    "max_cpus_per_node": ("16", "MaxCPUsPerNode=16"),
    "max_cpus_per_socket": ("8", "MaxCPUsPerSocket=8"),
    "priority_tier": ("5", "PriorityTier=5"),
    "priority_job_factor": ("6", "PriorityJobFactor=6"),
    "preempt_mode": ("requeue", "PreemptMode=REQUEUE"),
    "grace_time": ("2m", "GraceTime=120"),
    "over_time_limit": ("1h", "OverTimeLimit=60"),
    "over_subscribe": ("force:2", "OverSubscribe=FORCE:2"),
    "exclusive_user": ("yes", None),
    "disable_root_jobs": ("true", "DisableRootJobs=YES"),
    "root_only": ("true", "RootOnly=YES"),
    "req_resv": ("true", "ReqResv=YES"),
    "hidden": ("true", "Hidden=YES"),
    "lln": ("true", "LLN=YES"),
    "tres_billing_weights": ('"CPU=1.0,Mem=0.25G,GRES/gpu=8"', "TRESBillingWeights=CPU=1.0,Mem=0.25G,GRES/gpu=8"),
}


def converge(engine, policy):
    first = engine.run("remediate", policy, allow=EVERYTHING)
    assert (first.failed, first.changed) == (False, True), first
    audit = engine.run("audit", policy)
    assert not [f for f in audit.findings() if f["rule"].startswith(("policy-", "config-", "restart-"))], audit


def partition(lab, name):
    return lab.run("scontrol", "-o", "show", "partition", name)


@ALL_SERIES
@pytest.mark.lab(settings={"PriorityType": "priority/multifactor"})
def test_every_safe_key_takes_effect_under_running_jobs(lab, engine):
    assert KEYS.keys() == SAFE_KEYS.fields.keys()
    busy = Busy(lab)
    converge(engine, "config:\n" + "".join(f"  {key}: {value}\n" for key, (value, _) in KEYS.items()))
    printed = {
        key.lower(): text.lower()
        for key, text in re.findall(r"^(\w+) += (.*)", lab.run("scontrol", "show", "config"), re.MULTILINE)
    }
    assert {k: printed[k.lower()] for k, (_, text) in KEYS.items() if text} == {
        k: t.lower() for k, (_, t) in KEYS.items() if t
    }
    assert sorted(lab.config("JobDefaults").split(",")) == ["DefCpuPerGPU=4", "DefMemPerGPU=16384"]
    converge(engine, "config:\n" + "".join(f"  {key}: null\n" for key in KEYS if not key.startswith("Accounting")))
    assert not re.search("PriorityWeight|MinJobAge|DefMem", lab.read(CONF))
    busy.assert_unharmed()


@ALL_SERIES
def test_every_partition_field_is_set_cleared_and_the_partition_removed(lab, engine):
    assert FIELDS.keys() == PARTITION.fields.keys()
    fields = {name: forms for name, forms in FIELDS.items() if lab.series != "22.05" or name != "max_cpus_per_socket"}
    lines = "".join(f"    {name}: {value}\n" for name, (value, _) in fields.items())
    converge(engine, f"qos: {{part: {{}}}}\npartitions:\n  new:\n{lines}")
    assert [text for _, text in fields.values() if text and text not in partition(lab, "new")] == []
    assert "Default=NO" in partition(lab, "gpu")
    converge(engine, "partitions:\n  new:\n" + "".join(f"    {name}: null\n" for name in fields if name != "nodes"))
    assert "\nPartitionName=new Nodes=g[01-02]\n" in lab.read(CONF)
    converge(engine, "partitions: {new: absent}\nqos: {part: absent}")
    assert lab.run("sinfo", "-h", "-a", "-o", "%R") == "gpu"


@pytest.mark.lab(extra_conf="PartitionName=DEFAULT MaxTime=60 Hidden=YES\nPartitionName=a Nodes=g01 Shared=EXCLUSIVE")
def test_a_value_from_a_default_line_is_overridden_for_one_partition(lab, engine):
    converge(engine, "partitions: {a: {max_time: null, hidden: false, over_subscribe: no}, b: {nodes: g02}}")
    assert {"MaxTime=UNLIMITED", "Hidden=NO", "OverSubscribe=NO"} <= set(partition(lab, "a").split())
    assert {"MaxTime=01:00:00", "Hidden=YES"} <= set(partition(lab, "b").split())
    assert "PartitionName=DEFAULT MaxTime=60 Hidden=YES\n" in lab.read(CONF)


@pytest.mark.long
@pytest.mark.lab(extra_conf="PartitionName=DEFAULT DefMemPerNode=0\nPartitionName=a Nodes=g01 DefMemPerCPU=500")
def test_memory_per_cpu_that_a_default_line_would_cancel_is_refused(lab):
    before = lab.read(CONF)
    assert "DefMemPerCPU" not in partition(lab, "a")
    run = lab.playbook("remediate", "partitions: {a: {def_mem_per_cpu: 1G}}")
    assert run.rc and "DefMemPerNode comes from a PartitionName=DEFAULT line" in run.output
    assert lab.read(CONF) == before


@pytest.mark.long
@pytest.mark.parametrize("flag", ["KeepPartInfo", "KeepPartState"])
def test_partition_changes_take_effect_although_reconfigure_keeps_live_values(lab, engine, flag):
    lab.reset(settings={"ReconfigFlags": flag})
    converge(engine, "partitions: {gpu: {max_time: 1d, state: down, def_mem_per_gpu: 1G, def_cpu_per_gpu: 2}}")
    assert {"MaxTime=1-00:00:00", "State=DOWN"} <= set(partition(lab, "gpu").split())


@ALL_SERIES
@pytest.mark.every_series
@pytest.mark.lab(scheduler_parameters="BF_Window=99999,defer_batch,bf_interval=2,bf_window=3000,bf_resolution=600")
def test_backfill_tokens_are_edited_in_place_by_what_slurm_makes_of_them(lab, engine):
    policy = "backfill: {bf_window: {min: 2d}, bf_resolution: {max: 5m}, bf_continue: true, defer: false}"
    converge(engine, policy)
    line = (
        "SchedulerParameters=bf_window=2880,defer_batch,bf_interval=2,bf_resolution=300,bf_continue   # tuned by hand\n"
    )
    assert line in lab.read(CONF)
    assert lab.config("SchedulerParameters") in line


def test_drift_in_an_unsafe_key_is_a_manual_step(lab, engine):
    policy = "config: {SelectType: select/linear, AuthType: auth/munge, SlurmdTimeout: 300, SlurmUser: slurm}"
    before = files(lab)
    run = engine.run("remediate", policy)
    assert (run.failed, run.changed, run.statuses()) == (False, False, {"config SelectType": "waiting"})
    assert "slurm.conf:19" in run.output
    assert files(lab) == before
    assert [f["subject"] for f in engine.run("audit", policy).findings("policy-drift")] == ["config SelectType"]


@pytest.mark.long
def test_a_pattern_does_not_write_a_temporary_partition_to_the_file(lab, engine):
    lab.run("scontrol", "create", "PartitionName=tmp", "Nodes=g01", "MaxTime=20-0")
    assert not engine.run("remediate", "partitions: {'*': {max_time: {max: 30d}}}").report["changes"]
    run = engine.run("remediate", "partitions: {'*': {max_time: {max: 15d}}}")
    assert run.statuses() == {"partition tmp": "waiting"} and "PartitionName=tmp" not in lab.read(CONF)


@pytest.mark.long
@pytest.mark.lab(settings={"MaxMemPerNode": "4096"})
def test_a_max_does_not_raise_an_inherited_limit(lab, engine):
    lab.sacctmgr("modify", "account", "research", "set", "MaxTRES=gres/gpu=2")
    users = "{research: {users: {'*': {max_tres_per_job: {gres/gpu: {max: 6}}}}}}"
    engine.converge(f"accounts: {users}\npartitions: {{gpu: {{max_mem_per_node: {{max: 8G}}}}}}")
    lab.wait_for_reason(lab.submit("alice", "--gres=gpu:3"), "AssocMaxGRESPerJob")
    lab.wait_for_reason(lab.submit("alice", "--mem=6G"), "MaxMemPerLimit")
    lab.wait_for_state(lab.submit("alice", "--mem=4G"))
