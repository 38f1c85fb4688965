"""The reported GPU ceiling against what alice really gets: by following `how`, and by flooding every route."""

import random
import re
from itertools import product

import pytest

from tests.lab.direct import Engine
from tests.rule_cases.caps import SHARDS

QOS = ("normal", "q1", "q2")
ACCOUNTS = ("research", "lab1", "lab2")  # the last two are under dept
PARTITIONS = {"gpu": "g[01-02]", "left": "g01", "right": "g02"}


def held(lab):
    """GPUs in use, from the nodes' own records. A GPU whose shards are all taken counts."""
    used = " ".join(re.findall(r"GresUsed=(\S+)", lab.run("scontrol", "--details", "show", "node")))
    return sum(map(int, re.findall(r"gpu:(?:\w+:)?(\d+)", used))) + used.count("4/4")


def settle(lab):
    """Wait for two whole backfill cycles, after which whatever can start has."""
    lab.sh(
        """
        cycles() { sdiag | awk '/Backfilling/ {b = 1} b && /Total cycles/ {print $3}'; }
        start=$(cycles)
        for i in $(seq 300); do
            [ -z "$(squeue -h -t PD)" ] || [ "$(cycles)" -ge $((start + 2)) ] && exit
            # Backfill skips its turn unless something has changed.
            scontrol update partitionname=gpu state=up
            sleep 0.2
        done
        exit 1
        """
    )


def as_alice(lab, script):
    return lab.run("bash", "-c", f"cd /tmp; export SBATCH_OUTPUT=/dev/null; {script}", user="alice", check=False)


def ceiling(lab, tmp_path, user="alice"):
    return next(entry for entry in Engine(lab, tmp_path).run("audit").report["gpu_ceilings"] if entry["user"] == user)


def follow(lab, entry):
    for line in filter(None, entry["how"].split("\n")):
        assert "Submitted" in as_alice(lab, line), entry
        lab.wait_for(lambda: not lab.jobs("PENDING"), 30, f"this to start: {line}, of {entry}")
    assert held(lab) == entry["reachable"], entry
    assert entry["gpus"] in (None, entry["reachable"]) and entry["exact"]


def flood(lab, routes, requests):
    lines = (
        f"sbatch -A {a} -q {q} -p {p} --mem=100M -t 10 {r} --wrap='exec sleep 600'"
        for r in requests
        for a, q, p in routes
    )
    as_alice(lab, "\n".join(lines))
    settle(lab)
    return held(lab)


def random_site(rng):
    """sacctmgr commands, and the partitions' lines."""

    def some(choices):
        return " ".join(text.format(rng.randint(*span)) for chance, text, span in choices if rng.random() < chance)

    def qos_limits():
        flags = rng.sample(("OverPartQOS", "DenyOnLimit"), rng.choice((0, 0, 1, 2)))
        own = rng.choice(("gres/gpu={}",) * 6 + ("gres/gpu:h100={}", "gres/gpu={},node=1", "gres/gpu={},cpu=2"))
        limits = (
            (0.8, f"MaxTRESPU={own}", (1, 6)),
            (0.25, "GrpTRES=gres/gpu={}", (2, 9)),
            (0.2, "MaxTRESPA=gres/gpu={}", (1, 5)),
            (0.25, "MaxTRES=gres/gpu={}", (1, 4)),
            (0.15, "MaxJobsPU={}", (1, 2)),
            (0.08, "MaxJobsPA={}", (1, 2)),
            (0.15, "LimitFactor={}.5", (0, 1)),
            (0.08, "MinTRES=gres/gpu={}", (2, 2)),
        )
        return f"Priority=1 {some(limits)}" + (f" Flags={','.join(flags)}" if flags else "")

    def association():
        grants = rng.choice(("", "", "QOS+=q1", "QOS+=q2", "QOS=normal,q1,q2", "QOS=q1,q2"))
        limits = (
            (0.5, "GrpTRES=gres/gpu={}", (1, 7)),
            (0.2, "MaxTRES=gres/gpu={}", (1, 3)),
            (0.15, "MaxJobs={}", (1, 2)),
        )
        return f"Fairshare=2 {grants} {some(limits)}"

    commands = [f"add qos {name} {qos_limits()}" for name in ("q1", "q2", "p1", "p2")]
    commands += [f"modify qos normal set {qos_limits()}", f"add account dept {association()}"]
    commands += [f"add account {name} parent=dept {association()}" for name in ACCOUNTS[1:]]
    commands += [f"modify user alice set {association()}"]
    for name in rng.sample(ACCOUNTS[1:], rng.randint(0, 2)):
        commands.append(f"add user alice account={name} {rng.choice(('', '', 'partition=left'))} {association()}")
    extras = (
        ("", "QOS=p1", "QOS=p1", "QOS=p2", "QOS=q1"),
        ("",) * 4 + ("AllowQos=normal,q1", "DenyQos=q1", "AllowAccounts=dept", "DenyAccounts=lab1", "MaxNodes=1"),
    )
    partitions = {name: " ".join(map(rng.choice, extras)) for name in list(PARTITIONS)[: rng.randint(1, 3)]}
    return commands, partitions


def build(lab, commands, partitions):
    lab.sh("\n".join(f"sacctmgr -i {command}" for command in commands))
    lines = (f"PartitionName={name} Nodes={PARTITIONS[name]} {extra}" for name, extra in partitions.items())
    lab.edit_conf("PartitionName=gpu Nodes=g[01-02] Default=YES MaxTime=14-00:00:00 State=UP", "\n".join(lines))


FAST = "bf_interval=1,sched_interval=1,batch_sched_delay=0,bf_max_job_test=2000"


def check_random_site(lab, tmp_path, seed):
    rng = random.Random(seed)
    commands, partitions = random_site(rng)
    lab.reset(scheduler_parameters=FAST)
    build(lab, commands, partitions)
    entry = ceiling(lab, tmp_path)
    print(*commands, partitions, entry, sep="\n")
    routes = list(product(ACCOUNTS, QOS, partitions))
    follow(lab, entry)
    assert flood(lab, routes, ["--gpus=2", "--gpus=1"]) == entry["reachable"]
    lab.cancel()
    rng.shuffle(routes)
    assert flood(lab, routes, [f"--gpus={rng.randint(3, 6)}", "--gpus=2", "--gpus=1", "--gpus=1"]) <= entry["reachable"]


@pytest.mark.long
@pytest.mark.slurm("26.05")
@pytest.mark.parametrize("seed", range(16))
def test_random_site_on_26_05(lab, tmp_path, seed):
    check_random_site(lab, tmp_path, seed)


@pytest.mark.long
@pytest.mark.slurm("24.11")
@pytest.mark.parametrize("seed", range(16, 32))
def test_random_site_on_24_11(lab, tmp_path, seed):
    check_random_site(lab, tmp_path, seed)


@pytest.mark.long
@pytest.mark.slurm("22.05")
@pytest.mark.parametrize("seed", range(32, 36))
def test_random_site_on_22_05(lab, tmp_path, seed):
    check_random_site(lab, tmp_path, seed)


NORMAL = "modify qos normal set "
SITES = {
    "relative": (["add qos p1 Flags=Relative MaxTRESPU=gres/gpu=40", "modify user alice set QOS+=p1"], "QOS=p1", 6),
    "relative-job-qos": ([NORMAL + "Flags=Relative MaxTRESPU=gres/gpu=25"], "", 4),
    "exclusive": ([NORMAL + "MaxTRESPU=gres/gpu=12"], "OverSubscribe=EXCLUSIVE", 8),
    "type-required": ([NORMAL + "MaxTRESPU=gres/gpu:h100=3 MinTRES=gres/gpu:h100=1"], "", 3),
    "billing": ([NORMAL + "MaxTRESPU=billing=53"], "TRESBillingWeights=CPU=1,GRES/gpu=10", 5),
    "one-node": ([NORMAL + "MaxTRESPU=node=1 MaxTRES=gres/gpu=3"], "", 8),
    "per-node": ([NORMAL + "MaxTRESPerNode=gres/gpu=2 MaxJobsPU=1"], "MaxNodes=1", 2),
    "per-node-average": ([NORMAL + "MaxTRESPerNode=gres/gpu=2 MaxJobsPU=1"], "", 5),
    "greedy-defaults": ([NORMAL + "MaxTRESPU=gres/gpu=6,cpu=4"], "DefCpuPerGPU=16 DefMemPerGPU=200000", 6),
    "all-memory": ([NORMAL + "MaxTRESPU=gres/gpu=3 MaxTRES=gres/gpu=1"], "DefMemPerNode=256000", 3),
    "root-account": (["modify account root set GrpTRES=gres/gpu=5"], "", 5),
    "no-budget": (["modify user alice set GrpTRESMins=cpu=0"], "", 0),
}


@pytest.mark.long
@pytest.mark.slurm("26.05")
@pytest.mark.parametrize("name", SITES)
def test_unusual_limits(lab, tmp_path, name):
    commands, partition, expected = SITES[name]
    lab.reset(scheduler_parameters=FAST)
    build(lab, commands, {"gpu": partition})
    entry = ceiling(lab, tmp_path)
    assert entry["gpus"] == expected
    follow(lab, entry)
    assert flood(lab, [("research", q, "gpu") for q in ("normal", "p1")], ["--gpus=1", "--gpus=h100:1"]) == expected


@pytest.mark.long
@pytest.mark.lab(scheduler_parameters=FAST)
def test_a_cap_of_one_node_is_not_met_by_halves_of_two(lab, tmp_path):
    commands = [f"add qos {name} MaxTRESPU=gres/gpu=4" for name in ("p1", "p2")]
    partitions = {"gpu": "RootOnly=YES", "left": "QOS=p1", "right": "QOS=p2"}
    build(lab, [*commands, "modify user alice set GrpTRES=node=1"], partitions)
    entry = ceiling(lab, tmp_path)
    as_alice(lab, entry["how"])
    routes = [("research", "normal", name) for name in ("left", "right")]
    assert flood(lab, routes, ["--gpus=1"]) == entry["gpus"] == 4


@pytest.mark.lab(scheduler_parameters=FAST, tres="gres/gpu,gres/shard")
def test_shards_escape_until_they_are_capped(lab, tmp_path):
    for step in SHARDS:
        step(lab)
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=3")
    assert ceiling(lab, tmp_path)["gpus"] is None
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/shard=8")
    entry = ceiling(lab, tmp_path)
    assert entry["gpus"] == 5
    follow(lab, entry)


@pytest.mark.slurm("26.05")
def test_the_policy_key_audits_the_outcome(lab, tmp_path):
    lab.sh("sacctmgr -i add qos extra MaxTRESPU=gres/gpu=2; sacctmgr -i modify user bob set QOS+=extra")
    engine = Engine(lab, tmp_path)

    def policy(ceiling):
        return f"qos: {{normal: {{max_tres_per_user: {{gres/gpu: 4}}}}}}\ngpu_ceiling: {ceiling}"

    def drift(ceiling):
        found = engine.run("audit", policy(ceiling)).findings("policy-drift")
        return [(f["message"], f["fix"]) for f in found if f["subject"] == "policy gpu_ceiling"]

    [(message, fix)] = drift("{max: 6}")
    assert "alice (16)" in message and fix.startswith("Run remediate")
    fixed = engine.run("remediate", policy("{max: 4}"))
    assert not fixed.failed and fixed.statuses() == {"qos normal": "applied", "policy gpu_ceiling": "waiting"}
    run = lab.playbook("audit", policy("{max: 4}"))
    assert run.rc and "4 GPUs: bob (6)." in run.findings("policy-drift")[0]["message"]
    assert not drift("{max: 4, except: [bob]}")


@pytest.mark.slurm("26.05")
def test_a_partition_for_unix_groups_counts_for_their_members(lab, tmp_path):
    lab.sh("groupadd staffers; usermod -aG staffers alice; usermod -g staffers bob")
    commands = ["add qos p1 MaxTRESPU=gres/gpu=2", "add qos p2 MaxTRESPU=gres/gpu=3"]
    build(lab, commands, {"gpu": "QOS=p1", "left": "QOS=p2 AllowGroups=staffers"})
    entries = Engine(lab, tmp_path).run("audit").report["gpu_ceilings"]
    assert {entry["user"]: entry["gpus"] for entry in entries} == {"alice": 5, "bob": 5, "carol": 2}
    follow(lab, entries[0])
    outsider = lab.submit("carol", "-pleft")
    lab.wait_for_state(lab.submit("bob", "-pleft"))
    assert lab.job_state(outsider) == "PENDING"


@pytest.mark.long
@pytest.mark.slurm("22.05", "24.11", "26.05")
@pytest.mark.lab(settings={"SelectType": "select/linear", "SelectTypeParameters": None, "DefMemPerCPU": None})
def test_select_linear_applies_a_cap_to_each_job_alone(lab, tmp_path):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=12")
    result = Engine(lab, tmp_path).run("audit")
    entry = result.report["gpu_ceilings"][0]
    assert (entry["gpus"], entry["reachable"]) == (None, 16)
    assert [finding["subject"] for finding in result.findings("caps-not-enforced")] == ["config SelectType"]
    assert not result.findings("cap-blocks-exclusive")
    as_alice(lab, entry["how"])
    lab.wait_for(lambda: sorted(lab.run("squeue", "--noheader", "--states=R", "--format=%N").split()) == ["g01", "g02"])
