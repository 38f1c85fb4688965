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
]
