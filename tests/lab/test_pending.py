"""Real jobs in many pending situations. Slurm has the last word: each verdict and each fix is put to the test."""

import time
from dataclasses import dataclass

import pytest

from tests.lab.direct import Engine
from tests.pending_recordings import record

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


@dataclass
class Situation:
    options: str
    verdict: str
    cause: str
    says: str = ""
    user: str = "alice"
    reason: str = ""  # one that Slurm must reach first
    job: str = ""


class Stage:
    def __init__(self, lab, tmp_path):
        self.lab, self.engine, self.situations = lab, Engine(lab, tmp_path), []

    def block(self, user, *options):
        job = self.lab.submit(user, "-t60", *options)
        self.lab.wait_for_state(job)
        return job

    def queue(self, *situations, **ids):
        """Each job ends as soon as it starts."""
        lines = []
        for each in situations:
            options = each.options.format(**ids)
            lines.append(f"runuser -u {each.user} -- sbatch --parsable -o /dev/null -t5 --wrap=true {options}")
        for each, job in zip(situations, self.lab.sh("\n".join(lines)).split(), strict=True):
            each.job = job
        self.situations += situations
        return situations[0].job

    def explain(self, name):
        def settled():
            reasons = dict(line.split(" ", 1) for line in self.lab.run("squeue", "-htPD", "-o%F %r").splitlines())
            return all(each.reason in reasons[each.job] for each in self.situations)

        self.lab.wait_for(settled, what="Slurm's reasons", deadline=60)
        self.backfill_passes()
        path = self.engine.tmp_path / "snapshot.json"
        result = self.engine.run("pending", save_snapshot=str(path))
        print(result.output)
        self.entries = {}
        for entry in sorted(result.report["jobs"], key=lambda entry: entry["id"]):
            first = self.entries.setdefault(entry["id"].partition("_")[0].partition("+")[0], entry)
            if first["cause"] == "other-component":
                first |= {key: entry[key] for key in ("fix", "commands", "who")}
        got = [(each.options, *map(self.entries[each.job].get, ("verdict", "cause"))) for each in self.situations]
        assert not set(got) - {(each.options, each.verdict, each.cause) for each in self.situations}
        for each in self.situations:
            assert each.says in self.entries[each.job]["message"]
        record(f"{name}-{self.lab.series}", path, {e.job: [e.verdict, e.cause] for e in self.situations})

    def backfill_passes(self, passes=2):
        def cycles():
            return int(self.lab.sh("sdiag | sed -n '/^Backfilling/,$s/.*Total cycles: *//p'"))

        # Backfill rests while nothing changes, and so this can't wait for ever.
        goal, end = cycles() + passes, time.monotonic() + 8
        self.lab.wait_for(lambda: cycles() >= goal or time.monotonic() > end)

    def unfinished(self, situations):
        queued = set(self.lab.run("squeue", "-aho", "%F").split())
        return [each.options for each in situations if each.job in queued]

    def finish(self, situations):
        if not situations:
            return
        try:
            self.lab.wait_for(lambda: not self.unfinished(situations), deadline=150)
        except AssertionError as error:
            raise AssertionError(f"{self.unfinished(situations)} didn't start. {error}") from None
        jobs = ",".join(each.job for each in situations)
        assert set(self.lab.run("squeue", "-ho", "%T", "-t", "all", "-j", jobs).split()) == {"COMPLETED"}

    def fix(self, situations):
        for entry in (self.entries[each.job] for each in situations):
            if entry["commands"]:
                self.lab.sh(entry["fix"], user=entry["user"] if entry["who"] == "user" else None)

    def prove(self, unblock):
        """With the blockers gone, those that wait must run, and no other. The rest must run once they are fixed."""
        unblock()
        stuck = [each for each in self.situations if each.verdict != "waits"]
        self.finish([each for each in self.situations if each.verdict == "waits"])
        self.backfill_passes()
        assert self.unfinished(stuck) == [each.options for each in stuck]
        self.fix(stuck)
        for policy in (self.entries[each.job]["policy"] for each in stuck if not self.entries[each.job]["commands"]):
            for line in policy:
                assert not self.engine.run("remediate", as_policy(line)).failed
        self.finish(stuck)


def as_policy(line):
    path, value = line.split(": ", 1)
    keys = path.split(".")
    return "version: 1\n" + f"{keys[0]}: " + "".join(f"{{{key}: " for key in keys[1:]) + value + "}" * len(keys[1:])


@pytest.fixture
def stage(lab, tmp_path):
    return Stage(lab, tmp_path)


def never(options, cause, says="", **rest):
    return Situation(options, "never", cause, says, **rest)


def waits(options, cause, says="", **rest):
    return Situation(options, "waits", cause, says, **rest)


def admin(options, cause, says="", **rest):
    return Situation(options, "needs_admin", cause, says, **rest)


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
        waits("--gres=gpu:1 -w g01 : -t5 -w g02", "busy"),
        blocker=blockers[0],
        failed=failed,
        doomed=doomed,
        held=held,
    )
    stage.situations.append(waits("-a1-2%1", "array-limit", "may run 1 at once", reason="JobArrayTaskLimit", job=array))
    lab.sh(f"""
        scontrol hold {by_admin}
        scontrol update PartitionName=closed State=DOWN
        scontrol update PartitionName=asleep State=INACTIVE
        scontrol update PartitionName=choosy AllowQos=extra
        scontrol update PartitionName=private AllowAccounts=root
        sacctmgr -i modify user bob set qos-=gone
    """)
    stage.explain("partitions")

    def unblock():
        stage.fix([each for each in stage.situations if each.cause in ("begin-time", "array-limit")])
        for node in ("g01", "g02"):
            lab.run("touch", "/tmp/go", host=node)
        lab.cancel(*blockers)

    stage.prove(unblock)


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
def test_reservations(stage, lab):
    create = "scontrol create reservation user=root"
    lab.sh(f"""
        {create} reservationname=service nodes=g01 starttime=now+1hour duration=120 flags=maint
        {create} reservationname=pool nodes=g02 starttime=now+30minutes duration=60 flags=time_float
        {create},alice reservationname=course nodes=g01 starttime=now+5hours duration=60
    """)
    stage.queue(
        waits("-w g01 -t90", "maintenance", "longest --time that would still start is 00:5", reason="ReqNodeNotAvail"),
        never("-w g02 -t90", "short-pool", "keeps for jobs of 30m or less"),
        waits("--reservation=course", "reservation-not-begun", "course begins", reason="Reservation"),
    )
    stage.explain("reservations")
    stage.fix(stage.situations[:1])
    stage.finish(stage.situations[:1])

    def time_passes():
        lab.sh("scontrol delete reservationname=service; scontrol update reservationname=course starttime=now")

    stage.prove(time_passes)


@pytest.mark.long
@pytest.mark.lab(extra_conf="PartitionName=first Nodes=g01 MaxTime=600\nPartitionName=endless Nodes=g[01-02]")
def test_idle_gpus(stage, lab):
    def scene(name, blockers, *situations):
        stage.situations = []
        jobs = [stage.block("carol", *options.split()) for options in blockers]
        stage.queue(*situations)
        stage.explain(name)
        return lambda: stage.prove(lambda: lab.cancel(*jobs))

    scene(
        "stranded",
        ["-w g01 -c32 --gres=gpu:1", "-w g02 --mem=256000 --gres=gpu:1"],
        waits("-w g01 --gres=gpu:1", "gpus-stranded", "Held by job 1 (carol, 32 CPUs, 1 GPU)"),
        waits("--gres=gpu:1", "gpus-stranded", "14 GPUs idle on g[01-02]"),
    )()
    scene(
        "fragmented",
        ["-w g01 --gres=gpu:4", "-w g02 --gres=gpu:4"],
        waits("--gres=gpu:6", "too-few-nodes-free", "8 idle GPUs", reason="Resources"),
    )()
    prove = scene("elsewhere", ["-w g01 --gres=gpu:8"], waits("-p first --gres=gpu:2", "other-partition-idle"))
    stage.fix(stage.situations)
    stage.finish(stage.situations)
    prove()
    prove = scene(
        "untimed",
        ["-w g01 -p endless -t UNLIMITED --gres=gpu:8"],
        waits("--gpus=16", "untimed-job", "(carol) holds with no time limit", reason="Resources"),
    )
    assert stage.entries[stage.situations[0].job]["start"] is None
    prove()
    prove = scene(
        "priority",
        ["-w g01 --gres=gpu:8"],
        waits("--gpus=16", "busy", reason="Resources"),
        waits("--gres=gpu:1 -t120", "priority", "would delay", reason="Priority"),
    )
    planned = lab.run("env", "SLURM_TIME_FORMAT=%s", "squeue", "-ho", "%S", "-j", stage.situations[0].job)
    assert abs(stage.entries[stage.situations[0].job]["start"] - int(planned)) <= 60
    prove()


@pytest.mark.long
@pytest.mark.lab(scheduler_parameters="bf_interval=2,sched_interval=2,bf_max_job_test=3")
def test_backfill_does_not_reach_a_job(stage, lab):
    blocker = stage.block("carol", "-wg01", "--gres=gpu:8")
    wide = [waits("--gpus=16", "busy") for _ in range(5)]
    stage.queue(*wide, waits("--gres=gpu:1", "backfill-not-reached", "jobs in its queue", reason="Priority"))
    stage.explain("depth")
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
@pytest.mark.slurm("24.11")
def test_a_broken_gpu_reservation(stage, lab):
    lab.sh(
        "scontrol create reservationname=short_gpu nodes=g01 user=root TRESPerNode=gres/gpu=2 "
        "starttime=now+30minutes duration=12:00:00 flags=time_float"
    )
    blocker = stage.block("carol", "-wg02", "--mem=0")
    stage.queue(waits("--gres=gpu:2 -t300", "gpu-reservation-broken", "The only room for it"))
    stage.explain("broken-beside")
    stage.prove(lambda: lab.cancel(blocker))
    stage.situations = []
    stage.queue(admin("-w g01 --gres=gpu:1 -t300", "gpu-reservation-broken", "short_gpu"))
    stage.explain("broken")
    lab.run("scontrol", "delete", "reservationname=short_gpu")
    stage.finish(stage.situations)


@pytest.mark.long
def test_idle_gpus_of_another_type_or_feature(stage, lab):
    node = "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000"
    gres = (
        "NodeName=g01 Name=gpu Type=h100 File=/dev/nvidia[0-7]\nNodeName=g02 Name=gpu Type=a40 File=/dev/nvidia[0-7]\n"
    )
    lab.write_conf("gres.conf", gres, reconfigure=False)
    lab.edit_conf(f"NodeName=g[01-02] {node}", f"NodeName=g02 {node} Gres=gpu:a40:8\nNodeName=g01 Features=ib {node}")
    blocker = stage.block("carol", "--gres=gpu:h100:8")
    stage.queue(
        waits("--gres=gpu:h100:1", "other-type-idle", "8 idle GPUs"),
        waits("--gres=gpu:1 -C ib", "other-feature-idle", "features ib"),
        waits("--gres=gpu:1 -w g01", "other-node-idle"),
    )
    stage.explain("types")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
@pytest.mark.lab(
    ghosts=4,
    settings={"TopologyPlugin": "topology/block"},
    files={
        "topology.conf": "BlockName=a Nodes=g01,x00001\nBlockName=b Nodes=g02,x00002\n"
        "BlockName=c Nodes=x[00003-00004]\nBlockSizes=2\n"
    },
    extra_conf="PartitionName=blocks Nodes=g[01-02],x[00001-00002] MaxTime=600",
)
def test_free_nodes_in_different_blocks(stage, lab):
    blocker = stage.block("carol", "-N1", "-wg01", "--exclusive"), stage.block("carol", "-N1", "-wg02", "--exclusive")
    job = stage.queue(waits("-p blocks -N2 --gres=gpu:8", "topology", "it needs 2 in one block"))
    stage.explain("blocks")
    lab.cancel(*blocker)
    lab.wait_for(lambda: lab.job_state(job) != "PENDING")  # half of each block has no slurmd, so it goes no further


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
