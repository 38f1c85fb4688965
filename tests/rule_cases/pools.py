from . import Case, Scene


def floating(*settings, start="now+30minutes", length="Duration=12:00:00", nodes="g01"):
    """Just after a reconfigure, the nodes count as busy until they have answered."""
    fields = ("ReservationName=short", "Users=root", "Flags=TIME_FLOAT", f"Nodes={nodes}", f"StartTime={start}", length)
    return lambda lab: lab.wait_for(lambda: not lab.attempt("scontrol", "create", *fields, *settings).returncode)


def partition(settings):
    return lambda lab: lab.edit_conf("State=UP", f"State=UP {settings}")


def by_partition(lab):
    lab.sacctmgr("add", "qos", "short_long", "GrpTRES=gres/gpu=12", "Description=leaves gpus for the short pool short")
    lab.edit_conf("State=UP", "State=UP QOS=short_long\nPartitionName=short Nodes=g[01-02] MaxTime=30")


def between_seconds(lab):
    """Only a length that isn't whole minutes shows that a floating reservation has an end."""
    lab.wait_for(lambda: ":00 Nodes=" not in lab.run("scontrol", "-o", "show", "reservation"))


def typed_job_gets_in(lab):
    lab.wait_for_state(lab.submit("alice", "-wg01", "--gres=gpu:h100:8", "--time=5:00:00"))
    lab.cancel()


UNTYPED = floating("TRESPerNode=gres/gpu=2,cpu=8")
TICKET = floating("TRESPerNode=gres/gpu=2")
FAIR = floating("TRESPerNode=gres/gpu:h100=2,cpu=8")
DELETE = "scontrol delete ReservationName=short"
TIDY = partition("DefaultTime=30 MaxMemPerCPU=8000")
ROUTE = Scene(lambda lab: lab.append_conf("JobSubmitPlugins=all_partitions"))
SUBJECT = "reservation short"

CASES = [
    Case(
        "gpu-reservation-broken",
        "ticket",
        slurm="24.11",
        wrong=Scene(TICKET),
        near_miss=Scene(floating("CoreCnt=4")),
        severity="error",
        subject=SUBJECT,
        says="2 GPUs on g01, which Slurm 24.11",
    ),
    Case(
        "gpu-reservation-crash",
        "untyped",
        slurm="24.11",
        wrong=Scene(TICKET, gpu_type=None),
        near_miss=Scene(floating(), gpu_type=None),
        severity="warning",
        subject=SUBJECT,
        says="Fixed in 26.05",
    ),
    Case(
        "float-starts-now",
        "gpus",
        wrong=Scene(floating("TRESPerNode=gres/gpu=2", start="now")),
        near_miss=Scene(floating("TRESPerNode=gres/gpu=2", start="now+1minutes")),
        severity="error",
        subject=SUBJECT,
        says="on g01 stays idle",
    ),
    Case(
        "float-expires",
        "end-time",
        wrong=Scene(floating(length="EndTime=now+172845"), between_seconds),
        near_miss=Scene(floating(length="Duration=2-0")),
        severity="warning",
        subject=SUBJECT,
        says="floats towards a fixed end",
    ),
    Case(
        "pool-blocks-large-jobs",
        "every-node",
        wrong=Scene(floating("TRESPerNode=gres/gpu=2", nodes="g[01-02]")),
        near_miss=Scene(FAIR),
        by_hand=Scene(DELETE, FAIR),
        severity="warning",
        subject=SUBJECT,
        says="at most 6 of a node's 8 GPUs",
    ),
    Case(
        "pool-starved",
        "cores",
        wrong=Scene(TIDY, floating("TRESPerNode=gres/gpu:h100=2")),
        near_miss=Scene(TIDY, FAIR),
        severity="warning",
        subject=SUBJECT,
        says="2 cores with 2 GPUs on g01, whose share is 8",
    ),
    Case(
        "pool-starved",
        "untyped",
        wrong=Scene(TIDY, UNTYPED, typed_job_gets_in),
        near_miss=Scene(TIDY, UNTYPED, gpu_type=None),
        severity="warning",
        subject=SUBJECT,
        says="--gres=gpu:h100 ignore it",
    ),
    Case(
        "pool-starved",
        "memory",
        wrong=Scene(partition("DefaultTime=30 DefMemPerGPU=50000"), FAIR),
        near_miss=Scene(partition("DefaultTime=30 DefMemPerGPU=50000"), floating()),
        by_hand=Scene(lambda lab: lab.edit_conf("DefMemPerGPU=50000", "MaxMemPerCPU=8000")),
        severity="warning",
        subject=SUBJECT,
        says="take, by default, all 250G of g01",
    ),
    Case(
        "pool-starved",
        "backfill",
        wrong=Scene(TIDY, FAIR, scheduler_parameters="bf_interval=-1"),
        near_miss=Scene(TIDY, scheduler_parameters="bf_interval=-1"),
        by_hand=Scene(lambda lab: lab.edit_conf("bf_interval=-1", "bf_interval=30")),
        severity="error",
        subject=SUBJECT,
        says="by backfill, which is off",
    ),
    Case(
        "pool-starved",
        "untimed",
        wrong=Scene(partition("DefaultTime=31"), floating()),
        near_miss=Scene(partition("DefaultTime=30"), floating()),
        by_hand=Scene(lambda lab: lab.edit_conf("DefaultTime=31", "DefaultTime=30")),
        severity="note",
        subject=SUBJECT,
        says="more than 30m in gpu",
    ),
    Case(
        "pool-needs-routing",
        "no-plugin",
        wrong=Scene(by_partition),
        near_miss=Scene(lambda lab: lab.append_conf("PartitionName=short Nodes=g[01-02] MaxTime=30")),
        by_hand=ROUTE,
        severity="note",
        subject="partition short",
        says="sbatch -p short",
    ),
]
