"""Each file here defines `check(transition)`, which yields Risks, and Preconditions or Steps that keep it right.

A guard that can't see refuses the run. Undo must work with the daemons down, so there it holds back only the
subjects that its optional `at_stake(transition)` returns: those that could kill jobs, judged without the daemons.
"""

from __future__ import annotations

from importlib import import_module

from ...cluster.snapshot import UnavailableError
from ...discovery import module_names
from ..model import Precondition, Risk, Step
from ..transition import Transition


def run_guards(transition: Transition) -> tuple[list[Risk], list[Precondition], list[Step]]:
    found: list[Risk | Precondition | Step] = []
    for name in module_names(__path__) if transition.changes or transition.reconfigures else ():
        guard = import_module(f".{name}", __package__)
        try:
            found.extend(guard.check(transition))
        except UnavailableError as error:
            subjects = transition.blame()
            if transition.undoing:
                subjects = guard.at_stake(transition) if hasattr(guard, "at_stake") else []
            if subjects:
                found.append(Risk(None, subjects, f"Can't tell whether this is safe: {error}."))
    risks = {(item.flag, item.message, *item.subjects): item for item in found if isinstance(item, Risk)}
    preconditions = [item for item in found if isinstance(item, Precondition)]
    return list(risks.values()), preconditions, [item for item in found if isinstance(item, Step)]
