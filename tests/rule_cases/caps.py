from . import Case, Scene


def qos(name, *settings):
    verb = "modify qos normal set" if name == "normal" else f"add qos {name}"
    return f"sacctmgr -i {verb} {' '.join(settings)}"


def alice(*settings):
    return f"sacctmgr -i modify user alice set {' '.join(settings)}"


def conf(old, new):
    return lambda lab: lab.edit_conf(old, new)


def runs(*arguments):
    """Slurm's own word that the fault is real."""
    return lambda lab: lab.wait_for_state(lab.submit("alice", *arguments))


def waits(reason, *arguments):
    return lambda lab: lab.wait_for_reason(lab.submit("alice", *arguments), reason)


def refused(*arguments):
    def step(lab):
        assert lab.attempt("sbatch", *arguments, "--wrap=true", user="alice").returncode

    return step


CAP = qos("normal", "MaxTRESPU=gres/gpu=2")
EXCLUSIVE = conf("State=UP", "State=UP OverSubscribe=EXCLUSIVE")
PARTITION_QOS = conf("State=UP", "State=UP QOS=part")
UNTRACK = conf("AccountingStorageTRES=gres/gpu,gres/gpu:h100\n", "")
ONLY_SHORT = conf("State=UP", "State=UP AllowQos=short")
ALL = "PartitionName=all Nodes=ALL"
SECOND_ACCOUNT = ("sacctmgr -i add account other", "sacctmgr -i add user alice account=other")
SECOND_CAP = (qos("more", "MaxTRESPU=gres/gpu=3"), alice("QOS+=more"))
SHARDS = (
    lambda lab: lab.append_conf("NodeName=g[01-02] Name=shard Count=32", path="gres.conf", reconfigure=False),
    lambda lab: lab.edit_conf("GresTypes=gpu", "GresTypes=gpu,shard", reconfigure=False),
    conf("Gres=gpu:h100:8", "Gres=gpu:h100:8,shard:32"),
)

CASES = [
    Case(
        "caps-not-enforced",
        "no-limits",
        wrong=Scene(CAP, runs("--gpus=4"), enforce="associations"),
        near_miss=Scene(enforce="associations"),
        severity="error",
        subject="config AccountingStorageEnforce",
        says="qos normal MaxTRESPU=gres/gpu=2",
        allow=("lock_out_users",),
    ),
    Case(
        "caps-not-enforced",
        "no-qos",
        wrong=Scene(CAP, qos("secret"), runs("--gpus=4", "--qos=secret"), enforce="safe"),
        near_miss=Scene(CAP, qos("secret"), refused("--qos=secret"), enforce="safe,qos"),
        severity="error",
        subject="config AccountingStorageEnforce",
        says="aren't granted: secret",
        allow=("lock_out_users",),
        slurm="24.11",
    ),
    Case(
        "gpu-tres-untracked",
        "removed",
        wrong=Scene(CAP, UNTRACK, runs("--gpus=4")),
        near_miss=Scene(CAP, waits("QOSMaxGRESPerUser", "--gpus=4"), tres="gres/gpu"),
        severity="error",
        subject="config AccountingStorageTRES",
        says="lacks gres/gpu,",
    ),
    Case(
        "typed-cap-bypass",
        "qos",
        wrong=Scene(qos("normal", "MaxTRESPU=gres/gpu:h100=2"), runs("--gpus=16")),
        near_miss=Scene(
            qos("normal", "MaxTRESPU=gres/gpu:h100=2"), alice("GrpTRES=gres/gpu=2").replace("alice", "alice,bob,carol")
        ),
        severity="error",
        subject="qos normal",
        says="--gpus=16",
    ),
    Case(
        "typed-cap-bypass",
        "looser-untyped",
        wrong=Scene(alice("GrpTRES=gres/gpu:h100=2,gres/gpu=4"), runs("--gpus=4")),
        near_miss=Scene(
            qos("normal", "MaxTRESPU=gres/gpu:h100=2 MinTRES=gres/gpu:h100=1"), waits("QOSMinGRES", "--gpus=4")
        ),
        severity="warning",
        subject="association research/alice",
        says="--gpus=4",
        slurm="24.11",
    ),
    Case(
        "cap-overridden",
        "by-partition",
        wrong=Scene(CAP, qos("part", "MaxTRESPU=gres/gpu=6"), PARTITION_QOS, runs("--gpus=4")),
        near_miss=Scene(CAP, qos("part", "MaxTRES=gres/gpu=6"), PARTITION_QOS, waits("QOSMaxGRESPerUser", "--gpus=4")),
        severity="warning",
        subject="qos normal",
        says="qos part MaxTRESPU=gres/gpu=6",
        slurm="24.11",
    ),
    Case(
        "cap-overridden",
        "by-qos",
        wrong=Scene(alice("GrpTRES=gres/gpu=2"), qos("normal", "GrpTRES=gres/gpu=12"), runs("--gpus=4")),
        near_miss=Scene(
            alice("GrpTRES=gres/gpu=2"), qos("normal", "MaxTRESPU=gres/gpu=12"), waits("AssocGrpGRES", "--gpus=4")
        ),
        severity="warning",
        subject="qos normal",
        says="association research/alice GrpTRES=gres/gpu=2",
    ),
    Case(
        "cap-escape",
        "other-qos",
        wrong=Scene(
            CAP,
            qos("free"),
            alice("QOS+=free"),
            "sacctmgr -i modify account research set GrpTRES=gres/gpu=12",
            runs("--gpus=4", "--qos=free"),
        ),
        near_miss=Scene(
            qos("free"),
            qos("normal", "MaxTRESPU=gres/gpu=2 Preempt=free"),
            alice("QOS+=free"),
            settings={"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"},
        ),
        severity="warning",
        subject="qos free",
        says="alice can get past qos normal MaxTRESPU=gres/gpu=2 with `sbatch --qos=free`",
        slurm="24.11",
    ),
    Case(
        "cap-escape",
        "other-partition",
        wrong=Scene(qos("part", "MaxTRESPU=gres/gpu=2"), PARTITION_QOS, runs("--gpus=4", "-pall"), extra_conf=ALL),
        near_miss=Scene(
            qos("part", "MaxTRESPU=gres/gpu=2"),
            conf("gpu Nodes=g[01-02]", "gpu Nodes=g01 QOS=part"),
            extra_conf="PartitionName=own Nodes=g02",
        ),
        severity="warning",
        subject="partition all",
        says="--partition=all",
        slurm="24.11",
    ),
    Case(
        "cap-escape",
        "other-account",
        wrong=Scene(alice("GrpTRES=gres/gpu=2"), *SECOND_ACCOUNT, runs("--gpus=4", "--account=other")),
        near_miss=Scene(CAP, *SECOND_ACCOUNT),
        severity="warning",
        subject="associations uncapped",
        says="--account=other",
    ),
    Case(
        "cap-escape",
        "shards",
        wrong=Scene(CAP, *SHARDS, *[runs("--gres=shard:4")] * 3),
        near_miss=Scene(*SHARDS, qos("normal", "MaxTRESPU=gres/gpu=2,gres/shard=0"), tres="gres/gpu,gres/shard"),
        severity="warning",
        subject="gres shard",
        says="--gres=shard:4",
        slurm="24.11",
    ),
    Case(
        "cap-escape",
        "caps-add-up",
        wrong=Scene(CAP, *SECOND_CAP, runs("--gpus=2"), runs("--gpus=3", "--qos=more")),
        near_miss=Scene(CAP, *SECOND_CAP, alice("GrpTRES=gres/gpu=3")),
        severity="note",
        subject="cluster lab",
        says="alice can hold 5 GPUs",
        by_hand=Scene(qos("part", "MaxTRESPU=gres/gpu=2"), PARTITION_QOS),
    ),
    Case(
        "cap-not-denied",
        "no-flag",
        wrong=Scene(CAP, waits("QOSMaxGRESPerUser", "--gpus=3")),
        near_miss=Scene(CAP, qos("part", "Flags=DenyOnLimit"), PARTITION_QOS, refused("--gpus=3")),
        severity="warning",
        subject="qos normal",
        says="A job of 3 GPUs",
        allow=("strand_jobs",),
        slurm="24.11",
    ),
    Case(
        "cap-blocks-exclusive",
        "partition",
        wrong=Scene(CAP, EXCLUSIVE, waits("QOSMaxGRESPerUser", "--gpus=1")),
        near_miss=Scene(qos("normal", "MaxTRESPU=gres/gpu=8"), EXCLUSIVE, runs("--gpus=1")),
        severity="error",
        subject="partition gpu",
        says="charged their 8 GPUs",
        slurm="24.11",
    ),
    Case(
        "cap-blocks-exclusive",
        "queued-job",
        wrong=Scene(CAP, waits("QOSMaxGRESPerUser", "--gpus=1", "--exclusive")),
        near_miss=Scene(CAP, runs("--gpus=2"), waits("QOSMaxGRESPerUser", "--gpus=1")),
        severity="warning",
        subject="qos normal",
        says="1 job with --exclusive",
        by_hand=Scene(lambda lab: lab.cancel(), runs("--gpus=1")),
        slurm="24.11",
    ),
    Case(
        "default-qos-unusable",
        "not-granted",
        wrong=Scene(qos("short"), qos("long"), alice("QOS=short,long"), refused()),
        near_miss=Scene(qos("short"), alice("QOS=short"), runs()),
        severity="warning",
        subject="qos normal",
        says="research/alice, and they aren't granted it",
        slurm="24.11",
    ),
    Case(
        "default-qos-unusable",
        "no-partition",
        wrong=Scene(qos("short"), alice("QOS+=short"), ONLY_SHORT, waits("not permitted")),
        near_miss=Scene(qos("short"), alice("QOS+=short DefaultQOS=short"), ONLY_SHORT, runs()),
        severity="warning",
        subject="qos normal",
        says="no partition",
        slurm="24.11",
    ),
]
