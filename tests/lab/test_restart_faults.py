"""Config that every client reads, and that slurmctld exits on."""

import pytest

from tests.lab.scenes import CONF, Busy, assert_refused
from tests.lab.test_safety import TUNE, applied, never

pytestmark = pytest.mark.long

TREE = "SwitchName=s0 Nodes=g[01-02]\n"
WITH_TREE = "TopologyPlugin=topology/tree"
WITH_BLOCKS = "TopologyPlugin=topology/block"


def is_fatal(lab):
    """Whether slurmctld exits on the files as they are. It must be stopped."""
    script = """
        timeout 60 /usr/sbin/slurmctld -D >/tmp/started.log 2>&1 </dev/null & pid=$!
        while kill -0 $pid 2>/dev/null && ! grep -q 'Running as primary' /tmp/started.log; do sleep 0.1; done
        kill -0 $pid 2>/dev/null && timeout 5 sinfo >/dev/null 2>&1 && echo ANSWERS
        kill $pid 2>/dev/null || true
        wait $pid || true
        cat /tmp/started.log
    """
    said = lab.sh(f": >/tmp/started.log; {script}")
    assert ("fatal:" in said) != ("ANSWERS" in said), said
    return "fatal:" in said


def compare_with_slurm(lab, engine, cases):
    """Each case is a line for slurm.conf, other files, and whether that is fatal."""
    originals = {CONF: lab.read(CONF), "/etc/slurm/cgroup.conf": lab.read("/etc/slurm/cgroup.conf")}
    verdicts = []
    for line, files, _ in cases:
        lab.run("rm", "-f", "/etc/slurm/topology.conf", "/etc/slurm/topology.yaml")
        additions = {CONF: f"{line}\n"} | {f"/etc/slurm/{name}": text for name, text in files.items()}
        for path in originals | additions:
            lab.write(path, originals.get(path, "") + additions.get(path, ""))
        findings = engine.run("audit").findings("restart-would-fail")
        found = any((finding["status"], finding["severity"]) == ("fail", "error") for finding in findings)
        lab.stop("slurmctld")
        verdicts.append((line, files, {"fatal": is_fatal(lab), "found": found}))
        for path, text in originals.items():
            lab.write(path, text)
        lab.start("slurmctld")
    assert verdicts == [(line, files, {"fatal": fatal, "found": fatal}) for line, files, fatal in cases]


def test_weights_are_faulted_just_where_slurmctld_exits(lab, engine):
    weights = {
        "CPU=1.0 Mem=0.25G": True,
        "GRES/gpu=abc": True,
        "fs/lustre=1": True,
        "CPU=.5e1,Mem=0.25GB,,GRES/gpu=0x10,node= -2,energy=k": False,
        "Mem=0.25G CPU=1.0": False,
    }
    cases = [(f'PartitionName=p Nodes=g01 TRESBillingWeights="{text}"', {}, fatal) for text, fatal in weights.items()]
    cases += [
        ("PriorityWeightTRES=CPU=x", {}, True),
        ("PriorityWeightTRES=CPU=x\nPriorityType=priority/basic", {}, False),
        ("NodeName=x1 State=CLOUD TRESWeights=CPU=x", {}, True),
        ("AccountingStorageTRES=gres/gpu\nPriorityWeightTRES=gres/gpu:h100=1", {}, True),  # although slurmdbd has it
    ]
    compare_with_slurm(lab, engine, cases)


def test_cgroup_and_topology_files_are_faulted_just_where_slurmctld_exits(lab, engine):
    cases = [
        ("", {"cgroup.conf": "ConstrainDevice=yes\n"}, True),
        ("", {"cgroup.conf": "ConstrainDevices=maybe\n"}, True),
        ("", {"cgroup.conf": "CgroupAutomount=yes\nAllowedRAMSpace=99.5\n"}, False),
        ("", {"topology.conf": "SwitchName=s0 Nodez=g[01-02]\n"}, False),
        (WITH_TREE, {"topology.conf": "SwitchName=s0 Nodez=g[01-02]\n"}, True),
        (WITH_TREE, {"topology.conf": f"{TREE}BlockSizes=2\n"}, True),
        (WITH_BLOCKS, {"topology.conf": "BlockName=b Nodes=g[01-02]\nBlockSizes=2\n"}, False),
        (
            WITH_TREE,
            {"topology.conf": "Bogus=1\n", "topology.yaml": "- {topology: a, cluster_default: true, flat: true}\n"},
            lab.series == "24.11",
        ),
    ]
    compare_with_slurm(lab, engine, cases)


@pytest.mark.lab(extra_conf=WITH_TREE, files={"topology.conf": TREE})
def test_nothing_reconfigures_into_such_a_fault(lab, engine):
    busy = Busy(lab)
    never(engine, 'partitions: {gpu: {tres_billing_weights: "CPU=1.0 Mem=0.25G"}}', "needs a number")
    for name, old, new in (("cgroup.conf", "CgroupPlugin", "CgroupPlugn"), ("topology.conf", "Nodes", "Nodez")):
        lab.edit_conf(old, new, path=name, reconfigure=False)
        never(engine, TUNE, f"{name}:1", f"did you mean {old}?")
        lab.edit_conf(new, old, path=name, reconfigure=False)
    applied(engine, TUNE)
    busy.assert_unharmed()


@pytest.mark.lab(slurmdbd=False)
def test_no_tres_is_tracked_without_slurmdbd(lab, engine):
    run = engine.run("remediate", "config: {AccountingStorageTRES: [+gres/gpu]}")
    assert run.failed and "without slurmdbd" in " ".join(run.output.split()), run
    assert "AccountingStorageTRES" not in lab.read(CONF)
    cases = [("AccountingStorageTRES=gres/gpu", {}, True), ("AccountingStorageTRES=cpu,fs/disk", {}, False)]
    compare_with_slurm(lab, engine, cases)


def test_a_misspelt_tres_never_reaches_slurmdbd(lab, engine):
    typo = "config: {AccountingStorageTRES: [+gres/gpu:h10]}"
    assert_refused(lab, lambda: engine.run("remediate", typo), "gres/gpu:h100")
    assert "gpu:h10" not in lab.sacctmgr("show", "tres", "format=name").split()
