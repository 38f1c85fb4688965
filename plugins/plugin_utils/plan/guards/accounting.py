"""The account tree stays whole, and nothing that jobs or other clusters need goes from it."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Precondition, Risk
from ..transition import Transition


def at_stake(transition: Transition) -> list[str]:
    return [change.subject for change in transition.of_kind("association", "account", "user") if change.after is None]


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    deletes_qos = any(change.after is None for change in transition.of_kind("qos"))
    if deletes_qos or transition.of_kind("association", "account", "user"):
        from ..accounting.checks import faults, preconditions

        yield from faults(transition)
        yield from preconditions(transition)
