"""What a plan is made of."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

from ...module_utils.wire import Json, select
from ..cluster.model import Cluster
from ..cluster.record import Record, differing
from ..cluster.snapshot import Read

FLAGS = (
    "lock_out_users",
    "strand_jobs",
    "drain_nodes",
    "delete",
    "activate_disk_edits",
    "revert_live_changes",
    "enable_preemption",
    "fragile_reservation",
)


@dataclass(frozen=True)
class Change:
    """One object going from `before` to `after`; None is absent. The journal stores it, and undo swaps the two."""

    kind: str  # the file in plan/kinds/
    name: str
    before: Record | None
    after: Record | None
    owner: str = ""  # the policy item that it serves, where that isn't the object itself
    why: str = ""
    cleared: Sequence[str] = ()  # fields that get their default by leaving the file

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def item(self) -> str:
        """The subject of its policy-drift finding."""
        return self.owner or self.subject

    @property
    def fields(self) -> list[str]:
        return differing(self.before, self.after)

    def reversed(self) -> Change:
        return replace(self, before=self.after, after=self.before, why="")


@dataclass(frozen=True)
class Hold:
    """A policy item that this run won't bring about.

    waiting: time, a later run or a person will finish it; the rest of the plan goes ahead.
    refused, unchecked: remediate changes nothing.
    """

    subject: str
    status: Literal["waiting", "refused", "unchecked"]
    message: str
    fix: str = ""
    before: Json | None = None
    after: Json | None = None


@dataclass(frozen=True)
class Risk:
    """Harm that a plan would do. With no flag, nothing permits it."""

    flag: str | None
    subjects: Sequence[str]  # of the changes that cause it
    message: str
    jobs: Sequence[str] = ()
    users: Sequence[str] = ()
    nodes: Sequence[str] = ()


@dataclass(frozen=True)
class Precondition:
    """The host repeats `read` under the lock, and stops unless `pattern` picks out what it did for the plan."""

    what: str
    read: Read
    pattern: str
    may_shrink: bool = False
    expected: Sequence[str] | None = None  # for a read that the snapshot doesn't hold

    def request(self, cluster: Cluster) -> Json:
        expected = sorted(select(self.pattern, cluster.output(self.read)) if self.expected is None else self.expected)
        checks = {"pattern": self.pattern, "expected": expected, "may_shrink": self.may_shrink}
        return {"what": self.what, "read": self.read.name, **checks}


class Phase(IntEnum):
    """Steps run in this order, and within a phase in the order given."""

    PREPARE = 10  # drain nodes
    CREATE_QOS = 20
    SET_QOS = 25
    ACCOUNTS = 30
    ACCOUNT_DETAILS = 35  # what needs the associations to exist
    FILES = 40
    LAST_LOOK = 45  # at what may have happened since the preconditions
    RECONFIGURE = 50
    LIMIT_ORDER = 55  # what decides which limit applies, before the limits get their last values
    LATE_LIMITS = 60  # limits that need the new config
    RESERVATIONS = 70
    JOBS = 75  # repair queued jobs
    FINISH = 80  # resume nodes
    DELETE_ASSOCIATIONS = 90
    DELETE_ACCOUNTS = 92
    DELETE_QOS = 95


@dataclass(frozen=True)
class Step:
    phase: Phase
    subjects: Sequence[str]
    text: str  # for people and syslog
    action: Json = field(default_factory=dict)  # for module_utils/apply.py

    @property
    def script(self) -> str:
        """`text` with the file that the command is given, as a shell would take them."""
        file = self.action.get("file")
        return self.text if file is None else f"cat >FILE <<'END' && {self.text}\n{file}END"

    def request(self) -> Json:
        return {"text": self.text, **self.action}


def command(
    phase: Phase, subjects: Sequence[str], *argv: str, file: str | None = None, tolerate: str | None = None
) -> Step:
    """`file` is written to a private file whose path ends the command. `tolerate` matches a harmless failure."""
    text = shlex.join(argv) + (" FILE" if file is not None else "")
    return Step(phase, subjects, text, {"do": "run", "argv": argv, "file": file, "tolerate": tolerate})


def assurance(phase: Phase, subjects: Sequence[str], *argv: str, forbid: str, otherwise: str) -> Step:
    """A read in mid-run, which stops the run with the message `otherwise` if its output matches `forbid`."""
    action = {"do": "run", "argv": argv, "forbid": forbid, "otherwise": otherwise}
    return Step(phase, subjects, shlex.join(argv), action)
