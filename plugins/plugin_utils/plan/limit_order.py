"""Which parts of a change to limits must wait for the reconfigure."""

from __future__ import annotations

import math
from typing import cast

from ..cluster.qos import USAGE_LIMITS, known_tres
from ..cluster.record import Record, Value
from .transition import Transition


def before_reconfigure(old: Record, new: Record, transition: Transition) -> Record:
    """`new`, less caps on TRES that aren't tracked yet, and less tighter usage limits, which may count on `safe`."""
    if not transition.reconfigures:
        return new
    known = transition.before.derive(known_tres)
    early: dict[str, Value] = {}
    for name, value in new.items():
        if isinstance(value, dict):
            amounts = {
                tres: _looser(old.tres(name).get(tres), amount) if name in USAGE_LIMITS else amount
                for tres, amount in value.items()
                if tres in known
            }
            early[name] = {tres: amount for tres, amount in amounts.items() if amount is not None}
        elif name in USAGE_LIMITS:
            early[name] = _looser(old.number(name), cast("int", value))
    return new.with_values(early)


def _looser(old: int | None, new: int) -> int | None:
    return new if new >= (math.inf if old is None else old) else old
