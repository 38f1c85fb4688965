"""In which steps limits change, so that no state on the way kills a job that the first and the last both spare.

Where only one of the two ends jobs at their usage limits, those limits change on the other side of the reconfigure.
Where both do, the order matters, since the first limit on a job's path cancels the others. A limit that comes or goes
is then out of reach while the rest change: it cancels what it should, and kills nobody.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from ..cluster.access import lineage
from ..cluster.qos import USAGE_LIMITS, known_tres
from ..cluster.record import Record, Value
from ..cluster.snapshot import UnavailableError
from .model import Change
from .transition import Transition

UsageKey = tuple[str, str]  # a field, and its TRES if it has one

_OUT_OF_REACH = {"grp_tres_mins": 2**50, "max_tres_mins_per_job": 2**50, "grp_wall": 24000 * 86400}
# These decide which limit applies, or what its number means.
_ORDERING_FLAGS = {"OverPartQOS", "Relative"}


class LimitOrder:
    def __init__(self, transition: Transition) -> None:
        self._transition = transition
        self._changes = [c for c in transition.of_kind("qos", "association") if c.after is not None]
        self._moves = any(c.before and c.kind == "association" and "parent" in c.fields for c in self._changes)

    def early(self, change: Change, old: Record) -> Record:
        """The object until the reconfigure, with no cap on a TRES that slurmdbd doesn't have yet."""
        new = self._staged(change, old)
        if self._holds_flags(change):
            flags = set(new.words("flags")) - _ORDERING_FLAGS | set(old.words("flags")) & _ORDERING_FLAGS
            new = new.with_values({"flags": sorted(flags)})
        if not self._transition.reconfigures:
            return new
        known = self._transition.before.derive(known_tres)
        caps = [name for name, value in new.items() if isinstance(value, dict)]
        return new.with_values({name: {t: n for t, n in new.tres(name).items() if t in known} for name in caps})

    def middle(self, change: Change, early: Record) -> Record:
        """The object just after the reconfigure, before any limit gets its last value."""
        new = change.after or Record()
        amounts = usage_amounts(early)
        if self._kills[1]:
            newly_tracked = (usage_amounts(new).keys() - amounts.keys()) & self._contested
            amounts |= {key: _OUT_OF_REACH[key[0]] for key in newly_tracked if _cancels(change, key)}
        return _with_usage(early, amounts).with_values({"flags": new.get("flags")})

    def _staged(self, change: Change, old: Record) -> Record:
        new = change.after or Record()
        was, becomes = usage_amounts(old), usage_amounts(new)
        if was == becomes or not self._has_jobs(change) or not self._kills[0]:
            return new
        if not self._kills[1]:
            return _with_usage(new, was)
        for key in (was.keys() | becomes.keys()) & self._contested:
            amounts = [side[key] for side in (was, becomes) if key in side]
            if len(amounts) == 2:
                becomes[key] = max(amounts)
            elif _cancels(change, key):
                becomes[key] = max(*amounts, _OUT_OF_REACH[key[0]])
            else:
                becomes.pop(key, None)
        return _with_usage(new, becomes)

    def _has_jobs(self, change: Change) -> bool:
        """Whether running jobs can be under it before the reconfigure."""
        return change.before is not None or (change.kind == "association" and self._moves)

    def _holds_flags(self, change: Change) -> bool:
        return _reorders(change) and self._kills[0] and (not self._kills[1] or bool(self._contested))

    @cached_property
    def _kills(self) -> tuple[bool, bool]:
        """Before the reconfigure, and after it."""
        transition = self._transition
        with suppress(UnavailableError):
            last = transition.after if transition.reconfigures else transition.before
            return ends_jobs(transition.before.enforced), ends_jobs(last.enforced)
        return True, True

    @cached_property
    def _contested(self) -> set[UsageKey]:
        """The limits whose changes bear on one another, or on a change of the jobs' path."""
        changing: dict[UsageKey, list[Change]] = {}
        for change in self._changes:
            was, becomes = usage_amounts(change.before or Record()), usage_amounts(change.after or Record())
            for key in was.keys() | becomes.keys():
                if was.get(key, math.inf) != becomes.get(key, math.inf):
                    changing.setdefault(key, []).append(change)
        with suppress(UnavailableError):
            if changing and not (self._moves or repointed(self._transition) or any(map(_reorders, self._changes))):
                return {key for key, changes in changing.items() if any(self._uncovering(key, changes))}
        return set(changing)

    def _uncovering(self, key: UsageKey, changes: list[Change]) -> Iterator[bool]:
        """For each of these that gains or loses the limit: whether another can lie on the same job's path."""
        cluster = self._transition.after
        qos, tree = ({change.name for change in changes if change.kind == kind} for kind in ("qos", "association"))
        for change in changes:
            if (key in usage_amounts(change.before or Record())) == (key in usage_amounts(change.after or Record())):
                continue
            if change.kind == "qos":
                yield bool(tree) or (len(qos) > 1 and any(p.text("qos") in qos for p in cluster.partitions.values()))
            elif _cancels(change, key) and self._has_jobs(change):
                yield not tree.isdisjoint(lineage(cluster, change.name)[1:])


def ends_jobs(enforced: frozenset[str]) -> bool:
    return "limits" in enforced and "safe" not in enforced


def repointed(transition: Transition) -> set[str]:
    """The partitions that get another QOS: by the plan, by an edit on disk, or as a live change is reverted."""
    if not transition.after.from_files:
        return set()
    old, new = transition.before.partitions, transition.after.partitions
    return {name for name in old.keys() & new.keys() if old[name].get("qos") != new[name].get("qos")}


def usage_amounts(record: Record) -> dict[UsageKey, int]:
    amounts: dict[UsageKey, int] = {}
    for name in USAGE_LIMITS:
        value = record.get(name)
        if isinstance(value, dict):
            amounts |= {(name, tres): amount for tres, amount in value.items()}
        elif isinstance(value, int):
            amounts[name, ""] = value
    return amounts


def less_stand_ins(record: Record) -> Record:
    """Without the limits that an interrupted run left out of reach."""
    return _with_usage(record, {key: n for key, n in usage_amounts(record).items() if n != _OUT_OF_REACH[key[0]]})


def _with_usage(record: Record, amounts: dict[UsageKey, int]) -> Record:
    values: dict[str, Value] = {
        name: amounts.get((name, ""), {tres: amount for (field, tres), amount in amounts.items() if field == name})
        for name in USAGE_LIMITS
    }
    return record.with_values(values)


def _cancels(change: Change, key: UsageKey) -> bool:
    """An association's budget binds beside those of its parents."""
    return change.kind == "qos" or not key[0].startswith("grp_")


def _reorders(change: Change) -> bool:
    old, new = change.before, change.after
    return bool(old and new and _ORDERING_FLAGS & (set(old.words("flags")) ^ set(new.words("flags"))))
