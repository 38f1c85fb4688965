from . import Case, Scene

REPORT = "prune: {qos: report}"

CASES = [
    Case(
        "policy-unmanaged",
        "qos",
        wrong=Scene("sacctmgr -i add qos old", policy=REPORT),
        near_miss=Scene("sacctmgr -i add qos old", policy="prune: {qos: {mode: report, keep: [o*]}}"),
        severity="warning",
        subject="qos old",
        says="doesn't name it",
        by_hand=Scene("sacctmgr -i delete qos old", policy=REPORT),
        slurm="24.11",
    ),
]
