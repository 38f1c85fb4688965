"""A declared limit brings what it needs to bite: its TRES tracked, and limits and QOS enforced."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from ..cluster.fields import Table
from ..cluster.gres.hardware import GPU_GRES
from ..cluster.model import read_setting
from ..cluster.qos import known_tres
from ..cluster.record import Record, Value
from ..cluster.settings import SAFE_KEYS
from ..cluster.values import Words
from ..policy.document import Key
from ..policy.objects import Wants
from ..policy.wants import Amounts, Bounds, Want
from .draft import Draft
from .kinds.config import config_change

TRACKED, ENFORCE = "AccountingStorageTRES", "AccountingStorageEnforce"


def declare_limits(draft: Draft, subject: str, table: Table, wants: Wants, desired: Record) -> None:
    for name, want in wants.items():
        if not table[name].limit:
            continue
        # An unset field that meets a `max` does so by a limit that it inherits.
        if isinstance(want, Amounts):
            if named := [tres for tres, each in want.wants.items() if tres in desired.tres(name) or _is_cap(each)]:
                draft.declare_limit(want.key, subject, named)
        elif name in desired or _is_cap(want):
            draft.declare_limit(want.key, subject)


def _is_cap(want: Want) -> bool:
    return isinstance(want, Bounds) and want.resolve(None) is not None


def require_words(draft: Draft, keyword: str, words: set[str], why: str, owner: str = "") -> None:
    """Add to a list-valued setting."""
    in_file = cast("list[str]", read_setting(keyword, draft.conf.value(keyword)) or [])
    wanted = cast("Words", SAFE_KEYS[keyword].type).collect({*in_file, *words})
    declared = draft.policy.sections.get("config", {}).get(keyword)
    if declared and not words <= set(declared.resolve(wanted) or ()):
        raise declared.key.error(f"this leaves out {', '.join(sorted(words))}. {why}")
    if change := config_change(draft, keyword, wanted):
        draft.propose(replace(change, why=why, owner=owner))


def plan_needs(draft: Draft) -> None:
    limits = [limit for limit in draft.limits if not draft.is_waived(limit[1])]
    if not limits:
        return
    subject = limits[0][1]
    if not {"limits", "qos"} <= draft.projected.enforced:
        require_words(draft, ENFORCE, {"limits", "qos"}, f"Without both, the limits of {subject} stop nobody.")
    tracked = draft.projected.tracked_tres
    untracked = {name: (key, subject) for key, subject, tres in reversed(limits) for name in tres - tracked}
    if untracked:
        for name, (key, _) in untracked.items():
            require_real(draft, key, name)
        # Slurm counts a typed GPU only beside the untyped total.
        names = set(untracked) | {name.partition(":")[0] for name in untracked if name.startswith("gres/")}
        subjects = ", ".join(sorted({subject for _, subject in untracked.values()})[:3])
        require_words(draft, TRACKED, names, f"A cap on an untracked TRES does nothing ({subjects}).")


def require_real(draft: Draft, key: Key, tres: str) -> None:
    """slurmdbd never forgets a TRES, so a misspelt one mustn't reach it."""
    cluster = draft.projected
    if not tres.startswith(("gres/", "license/")) or "@" in tres:
        return
    real = {
        f"gres/{name}".lower()
        for gres in {gres for node in cluster.nodes.values() for gres in node.gres}
        for name in (gres.name, f"{gres.name}:{gres.type}" if gres.type else gres.name)
    }
    for kind, keyword in (("gres", "GresTypes"), ("license", "Licenses")):
        items = filter(None, (cluster.setting(keyword) or "").split(","))
        real |= {f"{kind}/{item.partition(':')[0]}".lower() for item in items}
    real |= _coming_types(draft)
    if tres not in real and tres not in cluster.derive(known_tres):
        raise key.unknown("node or licence with the TRES", real, tres)


def _coming_types(draft: Draft) -> set[str]:
    """Those that the policy gives to GPUs, which may have to wait for their jobs."""
    section = draft.policy.sections.get("gres")
    declared = section.types if section else ()
    names = (name for types in declared for name in (types.renames.values() if types.renames else [types.only]))
    return {f"gres/{gres}:{name}".lower() for name in names if name for gres in GPU_GRES}


def postpone_untracked(draft: Draft) -> None:
    """sacctmgr drops a whole command that names a TRES which slurmdbd hasn't heard of."""
    cluster = draft.cluster
    if not any(change.kind in ("qos", "association") for change in draft.changes):
        return
    usable = cluster.tracked_tres | cluster.derive(known_tres)
    if cluster.can("reconfigure_restarts"):
        usable |= draft.projected.tracked_tres
    for change in draft.changes:
        if change.kind in ("qos", "association") and change.after:
            after = change.after.with_values({name: _only(value, usable) for name, value in change.after.items()})
            if after != change.after:
                draft.add(replace(change, after=after))
                draft.wait(change.item, "Its cap can be set only once slurmctld tracks the TRES.", "Then run again.")


def _only(value: Value, usable: frozenset[str]) -> Value:
    return {name: amount for name, amount in value.items() if name in usable} if isinstance(value, Mapping) else value
