"""Config files that Slurm's daemons wouldn't load."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.conf import Problem
from ..cluster.model import Cluster
from ..cluster.restart import consequence, doubtful_keys, file_faults, qos_faults
from .model import Finding, Rule

_FIX = "Correct that line before anything reconfigures or restarts Slurm."


def check(cluster: Cluster) -> Iterator[Finding]:
    yield from map(_finding, file_faults(cluster))
    for problem in (*doubtful_keys(cluster), *(cluster.conf.cautions if cluster.offline else ())):
        subject = f"file {problem.location}"
        yield RULE.finding(subject, f"{problem.message}.", _FIX, at=problem.location, severity="warning")
    yield from map(_finding, qos_faults(cluster))


def _finding(problem: Problem) -> Finding:
    message = f"{problem.message}. {consequence(problem)}"
    subject = f"file {problem.location}"
    if problem.kind == "ignored":
        return RULE.finding(
            subject, message, "Take the name out, or create the QOS.", at=problem.location, severity="warning"
        )
    return RULE.finding(subject, message, _FIX, at=problem.location)


RULE = Rule(
    id="restart-would-fail",
    area="Config",
    severity="error",
    summary="The config files have bad syntax or values, or name a QOS, node, TRES or Include that doesn't exist.",
    wrong="`PartitionName=gpu QOS=part`, after `sacctmgr delete qos part`.",
    right="`qos: {part: {}}`, or no `QOS=` on that line.",
    check=check,
)
