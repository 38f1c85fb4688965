"""Slurm's own view of accounting, for the tests of accounts, pruning and export."""

COLUMNS = (
    "Cluster,Account,User,Partition,ParentName,Fairshare,Priority,QOS,DefaultQOS,GrpTRES,GrpTRESMins,GrpTRESRunMins,"
    "GrpJobs,GrpJobsAccrue,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxTRESRunMins,MaxJobs,MaxJobsAccrue,"
    "MaxSubmit,MaxWall,MinPrioThreshold"
)


def script(lab, commands):
    """Run one sacctmgr command a line."""
    lab.sh("".join(f"sacctmgr -i {line.strip()}\n" for line in commands.strip().split("\n")))


def own(lab, columns, *conditions):
    return sorted(lab.sacctmgr("show", "assoc", "woplimits", "withrawqos", f"format={columns}", *conditions).split())


def state(lab):
    reads = (
        f"assoc woplimits withrawqos format={COLUMNS}",
        "user withcoord format=User,AdminLevel,Coordinators",
        "account format=Account,Description,Organization",
        "qos format=Name",
    )
    lines = lab.sh("".join(f"sacctmgr -nP show {read}\n" for read in reads)).split("\n")
    return sorted(lines) + sorted(set(own(lab, "Cluster,User,Account", "onlydefaults")))


def dump(lab, cluster="lab"):
    """Each line with its parent, since siblings come in the order of their making."""
    text = lab.sh(f"sacctmgr dump {cluster} file=/tmp/dump >/dev/null 2>&1; cat /tmp/dump")
    found, parent = [], ""
    for line in text.split("\n"):
        if line.startswith("Parent - "):
            parent = line
        elif line and not line.startswith("#"):
            found.append((parent, line))
    return sorted(found)


def converge(engine, policy, **arguments):
    """The first run must change something."""
    result = engine.converge(policy, **arguments)
    assert result.changed, result
    return result


def roll_back(engine, expected):
    result = engine.run("rollback", allow=["lock_out_users", "strand_jobs", "enable_preemption"])
    assert not result.failed, result
    assert state(engine.lab) == expected, result
