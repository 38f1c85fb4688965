from . import Case, Scene

QUICK = "bf_interval=2,sched_interval=2"


def tuned(tokens, *steps, **options):
    return Scene(*steps, scheduler_parameters=f"{tokens},{QUICK}", **options)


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
]
