"""Jobs that limits, partitions, nodes, holds and other jobs keep pending."""

import time

import pytest

from tests.lab.pending_stage import Situation, Stage, admin, never, waits

PARTITIONS = """
Licenses=foo:2
PartitionName=short Nodes=g[01-02] MaxTime=30
PartitionName=narrow Nodes=g[01-02] MaxTime=600 MaxNodes=1 MaxMemPerNode=100000
PartitionName=closed Nodes=g[01-02] MaxTime=600
PartitionName=asleep Nodes=g[01-02] MaxTime=600
PartitionName=choosy Nodes=g[01-02] MaxTime=600
PartitionName=private Nodes=g[01-02] MaxTime=600
"""
# Each QOS and each account has one limit, and is named after it.
QOS = {
    "user4": "MaxTRESPU=gres/gpu=4",
    "typed2": "MaxTRESPU=gres/gpu:h100=2",
    "job2": "MaxTRES=gres/gpu=2",
    "node2": "MaxTRESPerNode=gres/gpu=2",
    "account3": "MaxTRESPA=gres/gpu=3",
    "group3": "GrpTRES=gres/gpu=3",
    "least2": "MinTRES=gres/gpu=2",
    "cpu4": "MaxTRESPU=cpu=4",
    "mem8": "MaxTRES=mem=8G",
    "wall": "MaxWall=10",
    "minutes": "MaxTRESMins=gres/gpu=20",
    "onejob": "MaxJobsPU=1",
    "nojobs": "MaxJobsPU=0",
    "runmins": "GrpTRESRunMins=cpu=70",
}
ACCOUNTS = {
    "group2": "GrpTRES=gres/gpu=2",
    "onenode": "GrpTRES=node=1",
    "single": "MaxJobs=1",
    "perjob2": "MaxTRES=gres/gpu=2",
    "brief": "MaxWall=10",
}


@pytest.fixture
def stage(lab, tmp_path):
    return Stage(lab, tmp_path)


def test_limits(stage, lab):
    commands = [f"add qos {name} {limit}" for name, limit in QOS.items()]
    commands += [f"add account {name} {limit}" for name, limit in ACCOUNTS.items()]
    commands += [f"add user alice account={','.join(ACCOUNTS)}", f"modify user alice set qos+={','.join(QOS)}"]
    lab.run("sacctmgr", "-i", stdin="\n".join([*commands, "exit\n"]))
    probe = ("sbatch", "--test-only", "-qrunmins", "-Abrief", "-t1", "--wrap=true")
    lab.wait_for(lambda: lab.attempt(*probe, user="alice").returncode == 0)
    blockers = [
        stage.block("alice", "-quser4", "--gres=gpu:3"),
        stage.block("alice", "-qonejob", "-Agroup2", "--gres=gpu:2"),
        stage.block("alice", "-qrunmins", "-Asingle"),
    ]
    stage.queue(
        never("-q user4 --gres=gpu:6", "over-limit", "Asks 6 GPUs; QOS user4 allows 4 per user", reason="QOSMaxGRES"),
        waits("-q user4 --gres=gpu:2", "limit-reached", "3 in use by alice", reason="QOSMaxGRESPerUser"),
        never("-q user4 --gpus=5", "over-limit", "Asks 5 GPUs"),
        never("-q user4 -N2 --gpus-per-node=3", "over-limit", "Asks 6 GPUs"),
        never("-q user4 -n3 --gpus-per-task=2", "over-limit", "Asks 6 GPUs"),
        never("-q user4 --sockets-per-node=2 -n2 --gpus-per-socket=3", "over-limit", "Asks 6 GPUs"),
        never("-q user4 --exclusive --gres=gpu:1", "over-limit", "Asks 8 GPUs (an exclusive job"),
        never("-q user4 --gres=gpu:5 -a 1-5:2", "over-limit", "Asks 5 GPUs"),
        never("-q user4 --gres=gpu:5 -t 20-0", "over-limit", "partition gpu allows 14d", reason="PartitionTimeLimit"),
        never("-q user4 --gres=gpu:5 -H", "over-limit", "Its owner holds it"),
        never("-q typed2 --gres=gpu:h100:3", "over-limit", "Asks 3 h100 GPUs"),
        never("-q job2 --gres=gpu:3", "over-limit", "allows 2 per job"),
        never("-q node2 --gres=gpu:3", "over-limit", "allows 2 per node"),
        never("-q account3 --gres=gpu:4", "over-limit", "allows 3 per account"),
        never("-q group3 --gres=gpu:4", "over-limit", "allows 3 in all"),
        never("-q least2 --gres=gpu:1", "under-minimum", "wants at least 2"),
        never("-q cpu4 -c6", "over-limit", "Asks 6 CPUs"),
        never("-q mem8 --mem=9G", "over-limit", "Asks 9G of memory; QOS mem8 allows 8G"),
        never("-q wall -t20", "over-time-limit", "Asks 20m; QOS wall allows 10m", reason="QOSMaxWall"),
        never("-q minutes --gres=gpu:2 -t30", "over-time-limit", "60 gres/gpu-minutes"),
        waits("-q onejob", "limit-reached", "allows 1 running job", reason="QOSMaxJobsPerUserLimit"),
        admin("-q nojobs", "limit-zero", "allows 0 running jobs"),
        waits("-q runmins -t30", "limit-reached", "70 cpu-minutes", reason="QOSGrpCPURunMinutesLimit"),
        never("-A group2 --gres=gpu:3", "over-limit", "account group2 allows 2 in all"),
        waits("-A group2 --gres=gpu:1", "limit-reached", "2 in use", reason="AssocGrpGRES"),
        never("-A onenode -N2", "over-limit", "Asks 2 nodes"),
        waits("-A single", "limit-reached", "1 running job", reason="AssocMaxJobsLimit"),
        never("-A perjob2 --gres=gpu:3", "over-limit", "account perjob2 allows 2 per job"),
        never("-A brief -t20", "over-time-limit", "account brief allows 10m", reason="AssocMaxWall"),
    )
    stage.explain("limits")
    stage.prove(lambda: lab.cancel(*blockers))


@pytest.mark.long
@pytest.mark.lab(extra_conf=PARTITIONS)
def test_partitions_holds_and_dependencies(stage, lab):
    lab.sacctmgr("add", "qos", "extra,gone")
    lab.sacctmgr("add", "account", "guests")
    lab.sacctmgr("modify", "user", "alice,bob", "set", "qos+=extra,gone")
    failed = lab.submit("alice", "--wrap=false")
    lab.wait_for_state(failed, "FAILED")
    array = lab.submit("bob", "-a1-2%1", "-t5", "--wrap=while [ ! -e /tmp/go ]; do sleep 1; done")
    lab.wait_for_state(f"{array}_1")
    blockers = [stage.block("carol", "-N2", "--gres=gpu:8", "-Lfoo:2", "-Jtwin")]
    licensed = stage.queue(waits("-L foo:1", "licenses", "0 of 2 are free"))
    lab.wait_for_reason(licensed, "Licenses")
    doomed = stage.queue(never("-p short -t60", "partition-time", "Asks 1h; partition short allows 30m"))
    held = stage.queue(Situation("-H", "held", "held-by-user"))
    by_admin = stage.queue(Situation("--gres=gpu:1 -J admin", "held", "held-by-admin"))
    stage.queue(
        waits("--gres=gpu:1 -w g01 : -t5 -w g02", "busy"),
        waits("--gres=gpu:8", "busy", "Asks 8 GPUs"),
        waits("--gpus=12", "busy", "Asks 12 GPUs"),
        waits("-p short,gpu -t60 --gres=gpu:1", "busy", "in gpu"),
        never("-p short,narrow -t700", "partition-time"),
        never("-p narrow -N2", "partition-nodes", "allows 1 per job"),
        never("-p narrow --mem=200000", "partition-memory", "allows 100000M"),
        admin("-p closed --gres=gpu:1", "partition-down", "is DOWN"),
        admin("-p asleep --gres=gpu:1", "partition-down", "is INACTIVE"),
        never("-p choosy --gres=gpu:1", "partition-access", "doesn't take QOS normal"),
        never("-p private --gres=gpu:1", "partition-access", "doesn't take account research"),
        admin("-q gone --gres=gpu:1", "qos-not-granted", "bob isn't granted QOS gone", user="bob", reason="InvalidQOS"),
        waits("-d afterany:{blocker}", "dependency", "to end"),
        waits("-d singleton -J twin", "dependency", "same name", user="carol"),
        waits("-d 'afterok:{failed}?afterany:{blocker}'", "dependency"),
        never("-d afterok:{failed}", "dependency-failed", reason="DependencyNeverSatisfied"),
        never("-d afterany:{doomed}", "dependency-stuck", "can never start"),
        Situation("-d afterok:{held}", "held", "dependency-stuck", "is held"),
        waits("-b now+1hour", "begin-time", reason="BeginTime"),
        never("--gres=gpu:1 : -p short -t60", "other-component", "partition short allows 30m"),
        blocker=blockers[0],
        failed=failed,
        doomed=doomed,
        held=held,
    )
    stage.situations.append(waits("-a1-2%1", "array-limit", "runs 1 task", reason="JobArrayTaskLimit", job=array))
    lab.sh(f"""
        scontrol hold {by_admin}
        scontrol update PartitionName=closed State=DOWN
        scontrol update PartitionName=asleep State=INACTIVE
        scontrol update PartitionName=choosy AllowQos=extra
        scontrol update PartitionName=private AllowAccounts=guests
        sacctmgr -i modify user bob set qos-=gone
    """)
    starved = lab.submit("alice", "--wrap=true", "-t5", "--gres=gpu:1", "-wg01", ":", "-t5", "-wg02")
    stage.explain("partitions")
    assert (stage.entries[starved]["verdict"], stage.entries[starved]["cause"]) == ("unknown", "behind-stuck-job")

    def unblock():
        stage.fix([each for each in stage.situations if each.cause in ("begin-time", "array-limit")])
        for node in ("g01", "g02"):
            lab.run("touch", "/tmp/go", host=node)
        lab.cancel(*blockers)

    stage.prove(unblock)
    lab.wait_for(lambda: not lab.jobs("PENDING"), what="the starved job to start")


@pytest.mark.long
@pytest.mark.lab(enforce=None)
def test_nodes_and_lost_rights(stage, lab):
    lab.edit_conf("RealMemory=256000", "RealMemory=256000 Features=ib,old")
    blocker = stage.block("carol", "-N2", "--gres=gpu:8")
    stage.queue(
        never("-C old --gres=gpu:1", "no-such-feature", "features old", reason="BadConstraints"),
        waits("-C 'old|ib' --gres=gpu:1", "busy"),
        admin("-A research --gres=gpu:1", "no-association", "dave has no", user="dave", reason="InvalidAccount"),
        admin("-w g02 --gres=gpu:1", "nodes-down", "g02 is"),
    )
    stage.queue(Situation("-N2 --gres=gpu:1", "needs_admin", "nodes-down", "(1 of 2): g02 is"))
    stage.queue(admin("-x g01 --gres=gpu:1", "nodes-down", "(bad fan)"), waits("-x g02 --gres=gpu:1", "busy"))
    lab.edit_conf("Features=ib,old", "Features=ib", reconfigure=False)
    lab.append_conf("AccountingStorageEnforce=associations,limits,qos")
    lab.run("scontrol", "update", "NodeName=g02", "State=DRAIN", "Reason=bad fan")
    stage.explain("nodes")
    for each in stage.situations[4:6]:
        stage.entries[each.job]["commands"] = []  # the node can be resumed only once
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
def test_a_failed_launch(stage, lab):
    for host in ("ctl", "g01", "g02"):
        lab.write("/opt/prolog", "#!/bin/sh\n[ ! -e /opt/broken ]\n", host=host, mode=0o755)
    lab.run("touch", "/opt/broken", host="g01")
    lab.append_conf("Prolog=/opt/prolog")
    stage.queue(Situation("-w g01", "needs_admin", "nodes-down", "failed to launch", reason="launch failed"))
    stage.explain("launch-and-drain")
    lab.run("rm", "/opt/broken", host="g01")
    lab.run("scontrol", "update", "NodeName=g01", "State=RESUME")
    stage.situations[0].verdict, stage.situations[0].cause = "held", "launch-failed"
    stage.explain("launch")
    stage.fix(stage.situations)
    stage.lab.run("scontrol", "update", f"JobId={stage.situations[0].job}", "StartTime=now")
    stage.finish(stage.situations)


@pytest.mark.long
@pytest.mark.lab(settings={"PriorityType": "priority/multifactor", "PriorityCalcPeriod": "1"})
def test_a_spent_budget(stage, lab):
    user = stage.block("carol", "--gres=gpu:8", "-N2")
    time.sleep(8)  # 16 GPUs use two GPU-minutes
    lab.cancel(user)
    lab.sacctmgr("modify", "account", "research", "set", "GrpTRESMins=gres/gpu=1")
    lab.wait_for(lambda: "gres/gpu=1(" in lab.run("scontrol", "show", "assoc_mgr", "flags=assoc"))
    stage.queue(admin("--gres=gpu:1", "budget-spent", "budget of 1 gres/gpu-minutes", reason="AssocGrpGRESMinutes"))
    stage.explain("budget")
    stage.prove(lambda: None)


@pytest.mark.long
@pytest.mark.lab(extra_conf="PartitionName=paid Nodes=g[01-02] TRESBillingWeights=CPU=1,Mem=0.5G,GRES/gpu=10")
def test_billing(stage, lab):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=billing=40")
    blocker = stage.block("alice", "-ppaid", "--gres=gpu:2", "--mem=2G")
    stage.queue(
        never("-ppaid --gres=gpu:3 --mem=20G", "over-limit", "41", reason="QOSMaxBilling"),
        waits("-ppaid --gres=gpu:3 --mem=18G", "limit-reached", "22 in use", reason="QOSMaxBilling"),
    )
    stage.explain("billing")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
def test_a_deadline_that_the_plan_misses(stage, lab):
    blocker = stage.block("carol", "-N2", "--gres=gpu:8")
    stage.queue(waits("--gres=gpu:1 --deadline=now+3hours", "busy"))
    tight = lab.submit("bob", "--gres=gpu:1", "-t5", "--deadline=now+30minutes")
    lab.wait_for(lambda: lab.job_field(tight, "StartTime") != "Unknown")
    stage.explain("deadline")
    assert (stage.entries[tight]["verdict"], stage.entries[tight]["cause"]) == ("unknown", "deadline")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
@pytest.mark.lab(settings={"GresTypes": "gpu,shard"})
def test_shards_and_a_feature_that_came_back(stage, lab):
    lab.append_conf("NodeName=g[01-02] Name=shard Count=32", path="gres.conf", reconfigure=False)
    lab.edit_conf("Gres=gpu:h100:8", "Gres=gpu:h100:8,shard:32 Features=ib")
    blocker = stage.block("carol", "-N2", "--exclusive")
    dropped = stage.queue(Situation("-C ib", "held", "bad-constraints", reason="BadConstraints"))
    lab.edit_conf("Features=ib", "Features=eth")
    lab.wait_for_reason(dropped, "BadConstraints")
    lab.edit_conf("Features=eth", "Features=ib")
    stage.queue(never("--gres=shard:32", "node-too-small", "one GPU, which has 4"), waits("--gres=shard:4", "busy"))
    stage.explain("shards")
    stage.prove(lambda: lab.cancel(blocker))
