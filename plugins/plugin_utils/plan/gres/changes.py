"""The changes that a retyping is made of, as journals store them."""

from __future__ import annotations

from collections.abc import Iterable

from ...cluster.gres.retyping import Retyping
from ...cluster.hostlist import compress
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..journal import last_run, stored_changes
from ..model import Change

SERVING, DRAINED = Record(state="in service"), Record(state="drained")


def type_change(names: Iterable[str], retyping: Retyping, item: str) -> Change:
    before, after = Record(gres=retyping.before), Record(gres=retyping.after)
    if before == after:
        before["gres_conf"], after["gres_conf"] = "another type", "the same type"
    return Change("gres", compress(names), before, after, item)


def retyping_of(change: Change) -> Retyping:
    before, after = change.before or Record(), change.after or Record()
    return Retyping(before.text("gres"), after.text("then") or after.text("gres"))


def is_drain(change: Change) -> bool:
    return change.kind == "gres_drain" and (change.after or Record()).text("state") == DRAINED["state"]


def drain(names: Iterable[str], item: str, retyping: Retyping, why: str) -> Change:
    """It names the GRES that it serves, so that the whole retyping's risks are accepted before a node is drained."""
    before, after = SERVING.with_values({"gres": retyping.before}), DRAINED.with_values({"then": retyping.after})
    return Change("gres_drain", compress(names), before, after.with_values({"gres": retyping.before}), item, why)


def resume(names: Iterable[str]) -> Change:
    return Change("gres_drain", compress(names), DRAINED, SERVING, why="It was drained for a retyping that is over.")


def last_type_changes(cluster: Cluster) -> list[Change]:
    """Those of the last remediation, unless it was undone."""
    journal = last_run(cluster)
    if journal is None or journal["state"] not in ("applying", "applied"):
        return []
    return [change for change in stored_changes(journal) if change.kind == "gres"]
