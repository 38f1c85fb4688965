"""What many lab tests set up or compare, by Slurm's own commands."""

import re

from tests.lab.harness import HOSTS

CONF = "/etc/slurm/slurm.conf"
GRES = "/etc/slurm/gres.conf"
JOURNAL = "/var/lib/slurmward/etc-slurm/journal.json"
QOS_COLUMNS = (
    "Name,Description,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,LimitFactor,"
    "GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpJobsAccrue,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,"
    "MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES,MinPrioThreshold"
)


def files(lab, hosts=HOSTS):
    """Every file under /etc/slurm: its content, mode, owner and, for a link, its target."""
    listing = (
        r"cd /etc/slurm; find . ! -type d -printf '%p %m %u:%g %l\n' | sort; find . -type f | sort | xargs -r sha1sum"
    )
    return {host: lab.sh(listing, host=host) for host in hosts}


def objects(lab):
    reservations = lab.run("scontrol", "-o", "show", "reservation")
    return {
        "qos": sorted(lab.sacctmgr("show", "qos", f"format={QOS_COLUMNS}").lower().splitlines()),
        "reservations": re.sub(r"(StartTime|EndTime)=\S+", "", reservations),
        "partitions": lab.run("scontrol", "-o", "show", "partition"),
        "config": re.findall(
            r"^(?:Accounting|Sched|Enforce|HASH|JobDefaults).*", lab.run("scontrol", "show", "config"), re.MULTILINE
        ),
    }


def state(lab):
    return {"files": files(lab), **objects(lab)}


class Busy:
    """Jobs that run throughout a test, and one that waits."""

    def __init__(self, lab, *extra_args):
        self.lab = lab
        requests = (("alice", "--gres=gpu:2", "-wg01"), ("bob", "--gres=gpu:1", "-wg02"), ("carol", "-c2", "-wg01"))
        self.running = [lab.submit(*request, "--time=5:00:00", *extra_args) for request in requests]
        self.queued = lab.submit("bob", "--gres=gpu:1", "--time=10", "--begin=now+1day", *extra_args)
        for job in self.running:
            lab.wait_for_state(job)

    def assert_unharmed(self):
        assert " is UP" in self.lab.run("scontrol", "ping")
        rows = self.lab.run("squeue", "-h", "-a", "-O", "JobID,State,RestartCnt").splitlines()
        seen = {row.split()[0]: row.split()[1:] for row in rows}
        assert [seen.get(str(job)) for job in self.running] == [["RUNNING", "0"]] * len(self.running)
        assert seen.get(str(self.queued)) == ["PENDING", "0"]


def assert_refused(lab, run, *words):
    """`run()` fails, says each of `words`, and leaves the cluster as it was."""
    before = state(lab)
    result = run()
    assert result.failed, result
    said = " ".join(result.output.split())
    assert [word for word in words if word not in said] == [], result
    assert state(lab) == before
    return result
