"""What would stop slurmctld or slurmd from loading the config files. Slurm's own parser checks no reference."""

from __future__ import annotations

from collections.abc import Iterator

from .companions import companion_problems
from .conf import Problem
from .model import Cluster
from .record import Record
from .scheduler import token_name, tokens
from .settings import SAFE_KEYS
from .tres_faults import tres_faults
from .versions import NEWEST


def file_faults(cluster: Cluster) -> Iterator[Problem]:
    """Those that the files alone show. A key that we don't know may be a later release's."""
    conf = cluster.conf
    yield from (problem for problem in (*conf.problems, *conf.gres.problems) if problem.kind != "unknown-key")
    for key in ("AccountingStorageEnforce", "AccountingStorageTRES"):
        if setting := conf.get(key):
            try:
                SAFE_KEYS[key].type.parse(setting.value)
            except ValueError as error:
                yield Problem("bad-value", f"{key}: {error}", setting.location)
    parameters = conf.get("SchedulerParameters")
    if parameters and "max_job_bf" in map(token_name, tokens(parameters.value)):
        yield Problem("bad-value", "max_job_bf is fatal to slurmctld: use bf_max_job_test", parameters.location)
    yield from tres_faults(cluster)
    # slurm.conf's unknown keys are judged by Slurm's clients. For these files only the release can tell.
    certain = _knows_every_key(cluster)
    yield from (problem for problem in companion_problems(cluster) if certain or problem.kind != "unknown-key")


def doubtful_keys(cluster: Cluster) -> list[Problem]:
    """Each is a typo or a later release's, and nothing here can tell which."""
    problems = [] if _knows_every_key(cluster) else companion_problems(cluster)
    if cluster.offline:
        problems = [*cluster.conf.problems, *cluster.conf.gres.problems, *problems]
    return [problem for problem in problems if problem.kind == "unknown-key"]


def qos_faults(cluster: Cluster) -> Iterator[Problem]:
    relative: dict[str, str] = {}
    for name, entry in cluster.conf.partitions.items() if cluster.has_database else ():
        for setting in filter(None, map(entry.get, ("QOS", "AllowQos", "DenyQos"))):
            for qos in filter(None, setting.value.lower().split(",")):
                if qos != "all" and qos not in cluster.qos:
                    message = f"partition {name} names the QOS {qos} in {setting.key}, and there is no such QOS"
                    fatal = setting.key.lower() == "qos" or cluster.can("checks_qos_lists")
                    yield Problem("bad-value" if fatal else "ignored", message, setting.location)
        own = entry.get("QOS")
        qos = own.value.lower() if own else ""
        if (
            own
            and "Relative" in cluster.qos.get(qos, Record()).words("flags")
            and relative.setdefault(qos, name) != name
        ):
            yield Problem(
                "bad-value", f"partitions {relative[qos]} and {name} share the Relative QOS {qos}", own.location
            )


def consequence(problem: Problem) -> str:
    if problem.kind == "ignored":
        return "This Slurm ignores the name, and from 25.11 it is fatal."
    return "The next reconfigure or restart would fail."


def _knows_every_key(cluster: Cluster) -> bool:
    return cluster.version is not None and cluster.version <= NEWEST
