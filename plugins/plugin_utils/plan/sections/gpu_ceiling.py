"""Audits `gpu_ceiling`. It names an outcome and not a way to reach it, so it changes nothing itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...ceilings.ceiling import ANYONE, Ceiling, all_ceilings, ceiling_of
from ...ceilings.report import caveat, ceiling_notes
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...cluster.snapshot import UnavailableError
from ...policy.document import Key
from ...prose import count, some
from ...rules.model import Finding, Severity
from ..draft import Draft

SUBJECT = "policy gpu_ceiling"
Excess = list[tuple[str, Ceiling]]


def plan(draft: Draft, section: tuple[Key, Record]) -> None:
    # Last, so that the enforcement which other sections bring is in the projection.
    draft.final_checks.append(partial(_judge, draft, *section))


def _judge(draft: Draft, key: Key, wanted: Record) -> None:
    finding = partial(Finding, "policy-drift", subject=SUBJECT, file=key.path or None, line=key.line or None)
    most = wanted.number("max") or 0
    try:
        over, doubtful = _excess(draft.cluster, wanted)
        remaining = _excess(draft.projected, wanted)[0]
    except UnavailableError as error:
        severity: Severity = "note" if draft.cluster.offline else "error"
        draft.findings.append(finding(severity, message=f"Not checked: {error}.", status="unchecked"))
        return
    if remaining and not draft.is_waived(SUBJECT):
        # Remediate goes ahead, and says that this is still to do.
        draft.wait(SUBJECT, _message(draft.cluster, remaining, most, bool(draft.changes)), _fix(remaining, most))
    elif over:
        fix = _fix(over, most) if remaining else "Run remediate: the rest of the policy brings it about."
        draft.findings.append(finding("error", message=_message(draft.cluster, over, most, False), fix=fix))
    elif doubtful:
        why = caveat(doubtful[0][1]) or "Their rights are too intricate to search in full."
        message = f"{some(user for user, _ in doubtful)} may be able to hold more than {count(most, 'GPU')}. {why}"
        fix = "Cap those routes, or name the users under `except`."
        draft.findings.append(finding("error", message=message, fix=fix, status="unchecked"))


def _excess(cluster: Cluster, wanted: Record) -> tuple[Excess, Excess]:
    """The users who can hold too many, the worst first, and those for whom it can't be told."""
    most, exempt = wanted.number("max") or 0, {user.lower() for user in wanted.words("except")}
    over: Excess = []
    doubtful: Excess = []
    for ceiling in cluster.derive(all_ceilings):
        users = [user for user in ceiling.rights.members if user.lower() not in exempt]
        if users and (ceiling.at_most > most):
            sure = ceiling_of(cluster, ceiling.rights, in_groups=False) if ceiling.unix_groups else ceiling
            listed, shown = (over, sure) if sure.gpus > most else (doubtful, ceiling)
            listed += [(user, shown) for user in users]
    return sorted(over, key=lambda item: (-item[1].gpus, item[0] == ANYONE, item[0])), doubtful


def _message(cluster: Cluster, over: Excess, most: int, after_plan: bool) -> str:
    users = some(f"{'anyone with a login' if user == ANYONE else user} ({ceiling.gpus})" for user, ceiling in over)
    user, worst = over[0]
    start = "Even with the planned changes, these" if after_plan else "These"
    example = some(worst.how(user).split("\n"), 3, "; ")
    sentences = [f"{start} can hold more than {count(most, 'GPU')}: {users}.", f"The first gets there by: {example}"]
    return " ".join([sentences[0], *ceiling_notes(cluster), sentences[1]])


def _fix(over: Sequence[tuple[str, Ceiling]], most: int) -> str:
    user, worst = over[0]
    stops = f"Now only {some(worst.limited_by(user), 3) or 'the hardware'} stops the first."
    return (
        f"{stops} Give all GPU partitions one partition QOS with max_tres_per_user: {{gres/gpu: {most}}}, which counts "
        "across QOS and accounts; or lower the caps until their sum fits."
    )
