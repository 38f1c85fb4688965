"""Prove: canary jobs that show whether the caps and pools bite."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from dataclasses import replace

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..plan.remediation import plan_remediation
from ..prose import count
from ..prove.caps import cap_rounds
from ..prove.model import Round, Seen
from ..prove.pools import pool_rounds
from ..report.model import Report
from . import options
from .session import Session

ARGUMENTS = {**options.SITE, **options.POLICY, "canary_user": {"type": "str"}, "canary_wait": {"type": "float"}}
_RESULTS = ("proven", "disproven", "inconclusive")
_LONGEST_WAIT = 3600


def run(session: Session) -> Report:
    user, only = _canary_user(session), session.option("only")
    policy = session.policy()
    policy = replace(
        policy, sections={name: part for name, part in policy.sections.items() if not only or name in only}
    )
    cluster = session.read_cluster()
    session.require_named_cluster(cluster)
    wanted = plan_remediation(cluster, policy).transition.after
    report = Report.about("prove", cluster)
    rounds = [*cap_rounds(cluster, wanted, policy, user, report.notes), *pool_rounds(cluster, wanted, policy, user)]
    wait = _wait(session, cluster)
    if session.check_mode:
        report.commands = [shlex.join(["sbatch", *job.arguments(wait)]) for each in rounds for job in each.canaries]
        report.summary = f"{count(len(report.commands), 'job')} to submit as {user}."
        return report
    proofs = [proof for each in rounds for proof in _play(session, each, user, wait)]
    results = Counter(proof["result"] for proof in proofs)
    report.extra = {"proofs": proofs}
    report.text = "\n".join(f"{p['result'].upper()}  {p['subject']}: {p['claim']}\n  {p['message']}" for p in proofs)
    report.failed = set(results) != {"proven"}
    report.summary = ", ".join(f"{results[name]} {name}" for name in _RESULTS) + "."
    if not proofs:
        report.summary = f"Nothing was proven: there is no pool, and no GPU cap for {user} to exceed."
    return report


def _canary_user(session: Session) -> str:
    user: str = session.option("canary_user") or ""
    if not user:
        raise SlurmwardError("Prove submits jobs: name an ordinary user for them with -e slurmward_canary_user=NAME.")
    if not re.fullmatch(r"\w[\w.@$-]*", user):
        raise SlurmwardError(f"slurmward_canary_user is {user!r}, which isn't a user's name.")
    return user


def _wait(session: Session, cluster: Cluster) -> float:
    wait: float | None = session.option("canary_wait")
    if wait is not None and not 0 < wait <= _LONGEST_WAIT:
        raise SlurmwardError(f"slurmward_canary_wait is {wait:g}: give seconds, up to {_LONGEST_WAIT}.")
    return wait or min(_LONGEST_WAIT, 2 * max(1, cluster.scheduler.number("bf_interval") or 0) + 10)


def _play(session: Session, each: Round, user: str, wait: float) -> list[Json]:
    jobs = [{"arguments": canary.arguments(wait), "until": canary.until} for canary in each.canaries]
    name = f"slurmward-canary-{session.run_id}"
    answer = session.ask("canaries", user=user, name=name, jobs=jobs, wait=wait) if jobs else {"jobs": []}
    if answer.get("uncancelled"):
        raise SlurmwardError(
            f"Can't cancel the jobs named {name}, which expire in five minutes: {answer['uncancelled']}"
        )
    seen = [Seen(**job) for job in answer["jobs"]]
    return [
        {
            **{field: getattr(proof, field) for field in ("subject", "claim", "result", "message")},
            "job": None if proof.canary is None else seen[proof.canary].id,
            "command": None if proof.canary is None else shlex.join(["sbatch", *jobs[proof.canary]["arguments"]]),
        }
        for proof in each.judge(seen, session.read_cluster)
    ]
