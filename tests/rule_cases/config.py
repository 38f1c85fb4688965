from . import Case, Scene

NEW_KEY = "EnforcePartLimits=ALL"

CASES = [
    Case(
        "config-unapplied",
        "appended-key",
        wrong=Scene(lambda lab: lab.append_conf(NEW_KEY, reconfigure=False)),
        near_miss=Scene(lambda lab: lab.append_conf(NEW_KEY)),
        severity="warning",
        subject="file /etc/slurm/slurm.conf",
        says="EnforcePartLimits is NO live, and ALL in the file",
        by_hand=Scene("scontrol reconfigure"),
    ),
    Case(
        "config-live-only",
        "max-time",
        wrong=Scene("scontrol update PartitionName=gpu MaxTime=1-0"),
        near_miss=Scene("scontrol update NodeName=g01 State=DRAIN Reason=kept"),
        severity="warning",
        subject="partition gpu",
        says="max_time is 1d live, and 14d in the file",
    ),
    Case(
        "restart-would-fail",
        "deleted-qos",
        wrong=Scene(
            "sacctmgr -i add qos part",
            lambda lab: lab.edit_conf("Default=YES", "Default=YES QOS=part"),
            "sacctmgr -i delete qos part",
        ),
        near_miss=Scene("sacctmgr -i add qos part", lambda lab: lab.edit_conf("Default=YES", "Default=YES QOS=Part")),
        severity="error",
        subject="file /etc/slurm/slurm.conf:34",
        says="names the QOS part",
        by_hand=Scene("sacctmgr -i add qos part"),
    ),
]
