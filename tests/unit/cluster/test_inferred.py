"""Output that the lab can't produce. Every fixture here is inferred from the printing code in Slurm's source."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.divergence import changed_settings, live_only
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster, read_setting
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.projection import Projection
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.restart import file_faults, qos_faults
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.settings import parse_config
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.guards import disk_edits, node_list
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.model import Risk
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.transition import Transition

PATH = "/etc/slurm/slurm.conf"
NODE = "NodeName=n1 CPUAlloc=0 CPUTot=1 RealMemory=1 AllocMem=0 Sockets=1 State=IDLE ThreadsPerCore=1 Weight=1\n"
EDITED = "HASH_VAL = Different Ours=0x1 Slurmctld=0x2\n"


def site(version, conf="", config="", partitions=""):
    outputs = {
        "config": f"{config}\nSLURM_VERSION = {version}\nHASH_VAL = Match\n",
        "partitions": partitions,
        "nodes": NODE,
        "reservations": "",
        "qos_descriptions": "",
    }
    reads = {name: {"rc": 0, "out": out, "argv": [], "at": 0} for name, out in outputs.items()}
    reads["qos"] = {"rc": 0, "out": "normal\n", "argv": ["format=Name"]}
    files = {PATH: f"ClusterName=site\nNodeName=n1\n{conf}\n"}
    cluster = Cluster(Snapshot({"host": {"uid": 0}, "taken_at": 0, "conf": PATH, "files": files, "reads": reads}))
    cluster.jobs = []
    return cluster


def reverted(cluster):
    return [difference.field for difference in live_only(cluster, cluster.conf)]


def refusals(guard, cluster):
    transition = Transition(cluster, Projection(cluster, {}, cluster.conf), [], reconfigures=True)
    return " ".join(risk.message for risk in guard.check(transition) if isinstance(risk, Risk))


@pytest.mark.parametrize(
    ("version", "in_file", "printed"),
    [
        ("23.02.8", "SuspendTime=60", "ResumeTimeout=GLOBAL SuspendTimeout=GLOBAL SuspendTime=60 PowerDownOnIdle=NO"),
        ("24.05.8", "ExclusiveTopo=YES", "ExclusiveUser=NO ExclusiveTopo=YES OverSubscribe=NO"),
        ("25.05.3", "Topology=tree", "PreemptMode=OFF Topology=tree State=UP"),
        ("25.11.0", "PreemptMode=CANCEL,WITHIN,PRIORITY", "PreemptMode=WITHIN,UNKNOWN"),
        ("26.05.0", "OverSubscribe=EXCLUSIVE ExclusiveUser=YES", "Exclusive=NODE OverSubscribe=NO"),
    ],
)
def test_a_partition_as_each_release_prints_it_is_no_live_change(version, in_file, printed):
    line = "PartitionName=p Nodes=n1 "
    assert reverted(site(version, line + in_file, partitions=line + printed)) == []
    assert reverted(site(version, line + in_file, partitions=f"{line}{printed} MaxTime=01:00:00")) == ["max_time"]


@pytest.mark.parametrize(
    ("conf", "config", "expected"),
    [
        ("SuspendExcNodes=n1", "SuspendExcNodes = n1\nSuspendExcParts = (null)", []),
        ("SuspendExcNodes=n1", "SuspendExcNodes = n[1-2]", ["SuspendExcNodes"]),
        ("", "SuspendExcStates = DRAIN\nReconfigFlags = KeepPowerSaveSettings", []),
        ("", "FairShareDampeningFactor = 1", []),
        ("", "FairShareDampeningFactor = 5", ["FairShareDampeningFactor"]),
        ("DebugFlags=TLS", "DebugFlags = AuditTLS,TLS", []),
        ("DebugFlags=NO_CONF_HASH", "DebugFlags = Backfill,NO_CONF_HASH", ["DebugFlags"]),
    ],
)
def test_settings_that_scontrol_can_change(conf, config, expected):
    assert reverted(site("25.11.0", conf, config)) == expected


@pytest.mark.parametrize(
    ("conf", "config", "expected"),
    [
        ("PriorityWeightAge=10", "PriorityType = priority/basic", []),
        ("PriorityWeightAge=10", "PriorityType = priority/multifactor\nPriorityWeightAge = 0", ["PriorityWeightAge"]),
        ("DefMemPerCPU=10\nDefMemPerNode=20", "DefMemPerNode = 20\nMaxMemPerNode = UNLIMITED", []),
    ],
)
def test_keys_that_slurm_ignores_arent_edits_on_disk(conf, config, expected):
    cluster = site("23.02.8", conf, config)
    assert [difference.field for difference in changed_settings(cluster, cluster.conf)] == expected


def test_enforce_part_limits_has_all_of_slurms_spellings():
    assert [read_setting("EnforcePartLimits", word) for word in ("1", "Up", "0", "down")] == ["ANY", "ANY", "NO", "NO"]


def test_a_plugins_section_doesnt_fill_in_a_key_that_is_unset():
    output = "TmpFS = (null)\n\nCgroup Support Configuration:\nTmpFS = /x\nConstrainDevices = yes\n"
    assert parse_config(output) == {"constraindevices": "yes"}


@pytest.mark.parametrize(("version", "kind"), [("25.05.3", "ignored"), ("25.11.0", "bad-value")])
def test_a_missing_qos_in_a_list_is_fatal_only_to_later_releases(version, kind):
    config = "AccountingStorageType = accounting_storage/slurmdbd"
    cluster = site(version, "PartitionName=p Nodes=n1 AllowQos=normal,gone", config)
    assert [fault.kind for fault in qos_faults(cluster)] == [kind]


@pytest.mark.parametrize(("weights", "faults"), [("CPU=1.0,Mem=0.25G", 0), ("CPU=1.0, Mem=0.25G", 1), ("CPU", 1)])
def test_billing_weights_that_are_fatal(weights, faults):
    cluster = site("25.05.3", f'PartitionName=p Nodes=n1 TRESBillingWeights="{weights}"')
    assert len([fault for fault in file_faults(cluster) if "TRESBillingWeights" in fault.message]) == faults


@pytest.mark.parametrize(
    ("in_file", "printed", "moved"),
    [
        ("localhost", "head(localhost)", False),
        ("head(head)", "head", False),
        ("head(10.0.0.1)", "head(10.0.0.1)", False),
        ("head(10.0.0.2)", "head(10.0.0.1)", True),
        ("spare", "head", True),
    ],
)
def test_the_controller_is_recognised_as_slurm_respells_it(in_file, printed, moved):
    config = f"{EDITED}SlurmctldHost[0] = {printed}\nSlurmctldHost[1] = backup"
    cluster = site("24.05.8", f"SlurmctldHost={in_file}\nSlurmctldHost=backup", config)
    assert ("changes SlurmctldHost" in refusals(disk_edits, cluster)) == moved


@pytest.mark.parametrize(("nodes", "changed"), [("c[1-2]", False), ("c[1-3]", True), ("c1", True)])
def test_cloud_nodes_that_scontrol_hides_are_known_from_their_partition(nodes, changed):
    conf = f"NodeName={nodes} State=CLOUD\nPartitionName=p Nodes=ALL"
    cluster = site("22.05.8", conf, EDITED, "PartitionName=p Nodes=c[1-2],n1")
    assert ("changes the node list" in refusals(node_list, cluster)) == changed
