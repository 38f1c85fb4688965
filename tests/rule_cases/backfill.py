import re

from . import Case, Scene
from .caps import conf

QUICK = "bf_interval=2,sched_interval=2"
SHORT = "PartitionName=short Nodes=g01 MaxTime=30"


def tuned(tokens, *steps, **options):
    return Scene(*steps, scheduler_parameters=f"{tokens},{QUICK}", **options)


def queue(jobs, *arguments):
    """These wait behind a job that has every GPU."""

    def step(lab):
        lab.wait_for_state(lab.submit("alice", "--gpus=16", "--time=60"))
        for _ in range(jobs):
            lab.submit("bob", "--gpus=16", "--time=60", *arguments)

    return step


def until_sdiag(pattern):
    return lambda lab: lab.wait_for(lambda: re.search(pattern, lab.run("sdiag").partition("Backfilling")[2]))


def gets_by_default(limit):
    def step(lab):
        job = lab.submit("alice")
        lab.wait_for_state(job)
        assert lab.job_field(job, "TimeLimit") == limit

    return step


CASES = [
    Case(
        "backfill-window-short",
        "default",
        wrong=Scene(),
        near_miss=Scene("sacctmgr -i modify qos normal set MaxWall=1-0"),
        severity="warning",
        subject="backfill bf_window",
        says="plans 1d ahead, and jobs can run for 14d in gpu",
    ),
    Case(
        "backfill-off",
        "builtin",
        wrong=Scene(settings={"SchedulerType": "sched/builtin"}),
        near_miss=Scene(settings={"SchedulerType": None}),
        severity="warning",
        subject="config SchedulerType",
        says="sched/builtin",
        by_hand=Scene(conf("sched/builtin", "sched/backfill"), lambda lab: lab.restart("slurmctld")),
        slurm="24.11",
    ),
    Case(
        "backfill-off",
        "interval",
        wrong=tuned("bf_interval=-1"),
        near_miss=tuned("sched_interval=-1"),
        severity="warning",
        subject="backfill bf_interval",
        says="bf_interval=-1",
    ),
    Case(
        "backfill-resolution",
        "too-fine",
        wrong=tuned("bf_window=43200"),
        near_miss=tuned("bf_window=20160"),
        severity="warning",
        subject="backfill bf_resolution",
        says="43,200 steps",
        slurm="24.11",
    ),
    Case(
        "backfill-resolution",
        "too-coarse",
        wrong=tuned("bf_resolution=1200", extra_conf=SHORT),
        near_miss=tuned("bf_resolution=900", extra_conf=SHORT),
        severity="warning",
        subject="backfill bf_resolution",
        says="Jobs in short run for 30m",
    ),
    Case(
        "backfill-depth",
        "long-queue",
        wrong=tuned("bf_max_job_test=3", queue(6)),
        near_miss=tuned("bf_max_job_test=3", queue(6, "--hold")),
        severity="warning",
        subject="backfill bf_max_job_test",
        says="6 jobs to try, and bf_max_job_test is 3",
        slurm="24.11",
    ),
    Case(
        "backfill-depth",
        "full-table",
        wrong=tuned("bf_node_space_size=3", queue(6), until_sdiag(r"bf_node_space_size\): *[1-9]")),
        near_miss=tuned("bf_node_space_size=30", queue(6), until_sdiag(r"Last depth cycle: 6")),
        severity="warning",
        subject="backfill bf_max_job_test",
        says="table of 3 entries was full",
    ),
    Case(
        "backfill-continue",
        "long-cycles",
        wrong=tuned("bf_yield_interval=1,bf_yield_sleep=1000", queue(3), until_sdiag(r"Last cycle: [1-9]\d")),
        near_miss=tuned("bf_yield_interval=1,BF_CONTINUE"),
        severity="warning",
        subject="backfill bf_continue",
        says="oday's",
        slurm="24.11",
    ),
    Case(
        "scheduler-parameter-invalid",
        "out-of-range",
        wrong=tuned("bf_window=99999", "grep -q 'Invalid SchedulerParameters bf_window' /var/log/slurm/slurmctld.log"),
        near_miss=tuned("bf_window=43200,max_rpc_count=150,bf_max_job_user=0,Ignore_NUMA,bf_hetjob_prio=MIN"),
        severity="error",
        subject="backfill bf_window",
        says="out of range, so Slurm uses 1d",
        slurm="24.11",
    ),
    Case(
        "scheduler-parameter-invalid",
        "misspelt",
        wrong=tuned("bf_contnue"),
        near_miss=tuned("bf_continue,bf_continue"),
        severity="error",
        subject="backfill bf_contnue",
        says="isn't one that Slurm reads",
        by_hand=Scene(conf("bf_contnue", "bf_continue")),
    ),
    Case(
        "no-default-time",
        "unset",
        wrong=Scene(gets_by_default("14-00:00:00")),
        near_miss=Scene("sacctmgr -i modify qos normal set MaxWall=8:00:00", gets_by_default("8:00:00")),
        severity="warning",
        subject="partition gpu",
        says="gets 14d",
        slurm="24.11",
    ),
]
