"""Generated configs go into real Slurm, and our reading must equal what Slurm shows."""

import re
from collections import Counter

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import SlurmConf, parse_gres
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.hostlist import expand
from tests.site_generator import FOLDER, SETTINGS, Site

pytestmark = [pytest.mark.slurm("22.05", "24.11", "26.05"), pytest.mark.lab(slurmdbd=False)]

MAIN = f"{FOLDER}/slurm.conf"
# Our key: scontrol's name for it, and what it shows when the key is unset.
NODE_FIELDS = {
    "CPUs": ("CPUTot", "1"),
    "RealMemory": ("RealMemory", "1"),
    "Weight": ("Weight", "1"),
    "TmpDisk": ("TmpDisk", "0"),
    "Features": ("AvailableFeatures", "(null)"),
}
PARTITION_DEFAULTS = {
    "MaxTime": "UNLIMITED",
    "MaxNodes": "UNLIMITED",
    "State": "UP",
    "PriorityTier": "1",
    "DisableRootJobs": "NO",
    "RootOnly": "NO",
    "AllowAccounts": "ALL",
}


def shown(lab, kind):
    records = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in lab.run("scontrol", "-ao", "show", kind).splitlines())
    return {next(iter(record.values())): record for record in records}


def preamble(lab):
    """The lab's own settings, which a controller needs in order to start."""
    lines = lab.read(MAIN).splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("NodeName", "Partition", "GresTypes", "SchedulerP")))


def load(lab, files):
    lab.stop("slurmctld")
    lab.sh("rm -rf /var/spool/slurmctld/*")
    for path, text in files.items():
        lab.write(path, text.encode())
    lab.start("slurmctld")


def assert_nodes_match(lab, conf):
    nodes = shown(lab, "node")
    assert set(conf.nodes) == set(nodes)
    for name, entry in conf.nodes.items():
        ours = {field: entry.value(key) or unset for key, (field, unset) in NODE_FIELDS.items()}
        assert ours == {field: nodes[name][field] for field in ours}, name
        # The addresses pair up with the names by position, so they show the order of expansion.
        assert expand(entry.value("NodeAddr"))[expand(entry.record.line.value).index(name)] == nodes[name]["NodeAddr"]
        assert Counter(parse_gres(entry.value("Gres"))) == Counter(parse_gres(nodes[name]["Gres"])), name


def assert_partitions_match(lab, conf):
    partitions = shown(lab, "partition")
    assert set(conf.partitions) == set(partitions)
    for name, entry in conf.partitions.items():
        ours = {key: entry.value(key) or unset for key, unset in PARTITION_DEFAULTS.items()}
        assert ours == {key: partitions[name][key] for key in ours}, name
        members = lab.run("scontrol", "show", "hostnames", partitions[name]["Nodes"]).split()
        assert set(conf.partition_nodes(name)) == set(members) - {"(null)"}, name


def assert_settings_match(lab, conf):
    config = dict(re.findall(r"^(\w+) +=[ ](.*)$", lab.run("scontrol", "show", "config"), re.MULTILINE))
    for key in filter(conf.get, SETTINGS):
        assert conf.value(key) == config[key].removesuffix(" sec")


def assert_devices_match(lab, conf):
    for path, text in conf.files.items():
        lab.write(path, text, host="g01")  # where the device files are
    for name in list(conf.nodes)[::5]:
        printed = lab.attempt("slurmd", "-G", "-N", name, host="g01")
        theirs = Counter()
        for gres, kind, count in re.findall(r"Gres Name=(\S+) Type=(\S+) Count=(\d+)", printed.stdout + printed.stderr):
            theirs[gres, None if kind == "(null)" or gres != "gpu" else kind] += int(count)
        ours = Counter()
        for line in conf.gres.lines_for(name):
            # 22.05 prints a line for each of MultipleFiles.
            ours[line.name, line.type] += max(line.count, len(line.files) if lab.series == "22.05" else 0)
        assert (printed.returncode, ours) == (0, +theirs), printed.stderr


def compare(lab, seeds):
    head = preamble(lab)
    for seed in seeds:
        conf = SlurmConf(Site(seed, head).paths, MAIN)
        if seed % 2:  # so that Slurm reads what the editors write, too
            conf = conf.with_nodes(list(conf.nodes)[1::3], {"Weight": "77"})
            conf = conf.with_partition("added", {"Nodes": "first"}).with_settings({"MailDomain": "x #1\\"})
        load(lab, conf.files)
        assert conf.problems + conf.gres.problems == []
        for check in (assert_nodes_match, assert_partitions_match, assert_settings_match, assert_devices_match):
            check(lab, conf)


def test_generated_sites(lab):
    compare(lab, range(2))


@pytest.mark.long
def test_many_generated_sites(lab):
    compare(lab, range(2, 30))


def test_slurm_refuses_the_same_lines(lab):
    head = preamble(lab)
    lines = [
        "MailDomain=a b",
        "MailDomain=a KillWait=1",
        "MailDomain=",
        'MailDomain=""',
        'MailDomain="a#b"',
        'MailDomain="a b#"',
        "MailDomain+=a",
        "MailDomain: a",
        "MailDomain\u00a0=a",
        "NoSuchKey=1",
        " Include cgroup.conf",
        "Include",
        "KillWait=0x10",
        "KillWait=08",
        "KillWait=1k",
        "MaxJobCount=1k",
        "KillWait=65536",
        "KillWait=-1",
        "KillWait=unlimited",
        "DefMemPerGPU=16G",
        "DisableRootJobs=true",
        "DisableRootJobs=on",
        "NodeName=a Gress=gpu",
        "NodeName=a CPUs=two",
        "PartitionName=p Hidden=maybe",
    ]
    disagreements = []
    for line in lines:
        text = f"{head}{line}\n"
        lab.write("/tmp/candidate.conf", text)
        checked = lab.attempt("env", "SLURM_CONF=/tmp/candidate.conf", "scontrol", "show", "hostnames", "x")
        if bool(checked.returncode) != bool(SlurmConf({MAIN: text}, MAIN).problems):
            disagreements.append((line, checked.stderr))
    assert disagreements == []


STARTS = """
rm -rf /var/spool/slurmctld/*; : >/tmp/started.log
timeout -s KILL 60 slurmctld -D -f /etc/slurm/candidate.conf &>/tmp/started.log & daemon=$!
while kill -0 $daemon 2>/dev/null && ! grep -q 'Running as primary' /tmp/started.log; do sleep 0.05; done
kill $daemon 2>/dev/null || true; wait $daemon || true
grep -c 'Running as primary' /tmp/started.log || true
"""
FATAL = [
    *("EnforcePartLimits=SOME", "PreemptMode=foo", "PriorityUsageResetPeriod=hourly", "PreemptExemptTime=1h"),
    *("PriorityDecayHalfLife=7d", "PriorityMaxAge=7d", "PriorityCalcPeriod=5m", "SlurmctldDebug=warning"),
    *("SlurmdDebug=debug6", "SlurmdSyslogDebug=off", "SlurmctldSyslogDebug=off"),
    *(f"PartitionName=p MaxTime={time}" for time in ("7d", "banana", '""', "1:2:3:4", "1-2:", "1:2-3", "1.5")),
    *(f"PartitionName=p {pair}" for pair in ("DefaultTime=4h", "DefaultTime=NONE", "State=OPEN", "Shared=maybe")),
    *(f"PartitionName=p {pair}" for pair in ("OverSubscribe=TRUE", "Exclusive=YES", "SelectTypeParameters=CR_CPU")),
    "PartitionName=DEFAULT MaxTime=7d\nPartitionName=p",
]
ODD_BUT_TAKEN = """
EnforcePartLimits=SOME
EnforcePartLimits=up
PreemptMode=cluster,
PriorityMaxAge=7-
PreemptExemptTime=-1
SlurmdDebug=3x
PartitionName=a State=UPP MaxTime=infinite DefaultTime=1:90 OverSubscribe=FORCE:x
PartitionName=b State=drained MaxTime=-1 DefaultTime=1-2:3:4 OverSubscribe=no Shared=maybe
PartitionName=c SelectTypeParameters=CR_Cores OverTimeLimit=5m
PartitionName=DEFAULT MaxTime=7d
PartitionName=d MaxTime=7d MaxTime=7-0
"""


@pytest.mark.long
def test_the_controller_refuses_the_same_times_and_words(lab):
    head = preamble(lab) + "NodeName=g01\n"
    lab.stop("slurmctld")

    def verdicts(lines):
        lab.write(f"{FOLDER}/candidate.conf", f"{head}{lines}\n")
        return lab.sh(STARTS) != "0", not SlurmConf({MAIN: f"{head}{lines}\n"}, MAIN).problems

    assert verdicts(ODD_BUT_TAKEN) == (True, True), lab.read("/tmp/started.log")
    assert verdicts("PartitionName=p PreemptMode=foo") == (lab.series != "22.05", True)
    assert {lines: found for lines in FATAL if any(found := verdicts(lines))} == {}


def test_a_nested_relative_include(lab):
    files = {
        MAIN: lab.read(MAIN) + "Include site/outer.conf\n",
        f"{FOLDER}/site/outer.conf": "Include inner.conf\n",
        f"{FOLDER}/site/inner.conf": "KillWait=11\n",
        f"{FOLDER}/inner.conf": "KillWait=22\n",
    }
    lab.run("mkdir", f"{FOLDER}/site")
    load(lab, files)
    assert_settings_match(lab, SlurmConf(files, MAIN, includes_beside_parent=lab.series == "22.05"))
