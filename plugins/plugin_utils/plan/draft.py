"""A plan while the policy's sections add to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..cluster.conf import SlurmConf
from ..cluster.model import Cluster
from ..cluster.projection import Projection
from ..cluster.record import Record
from ..policy.document import Key
from ..policy.model import Policy
from ..rules.model import Finding
from ..waiving import waiver_for
from .kind import kind_of
from .model import Change, Hold


class Draft:
    def __init__(self, cluster: Cluster, policy: Policy, allow: Iterable[str]) -> None:
        self.cluster, self.policy, self.allow = cluster, policy, frozenset(allow)
        self.holds: list[Hold] = []
        self.findings: list[Finding] = []  # other than the drift that changes and holds stand for
        self.waived: list[Change] = []
        # Called once every section has had its turn, to check references against the projected cluster.
        self.final_checks: list[Callable[[], None]] = []
        self.limits: list[tuple[Key, str, frozenset[str]]] = []
        self.automatic = False  # when undoing: the run has just failed
        self.interrupted = False  # when undoing: the run failed or didn't finish
        self.staying: list[Change] = []  # when undoing: the journal's changes that are to remain
        self._changes: dict[str, Change] = {}
        self._conf: SlurmConf | None = None
        self._projected: Cluster | None = None

    @property
    def changes(self) -> list[Change]:
        return list(self._changes.values())

    @property
    def conf(self) -> SlurmConf:
        """The candidate files."""
        return self._conf or self.cluster.conf

    @property
    def edits_files(self) -> bool:
        return self._conf is not None

    def set_conf(self, conf: SlurmConf | None) -> None:
        self._conf, self._projected = conf, None

    @property
    def projected(self) -> Cluster:
        """The cluster with the changes so far. Each change makes it anew, so keep it out of loops that propose."""
        if self._projected is None:
            overlay: dict[str, dict[str, Record | None]] = {}
            for change in self._changes.values():
                overlay.setdefault(change.kind, {})[change.name] = change.after
            self._projected = Projection(self.cluster, overlay, self._conf) if overlay or self._conf else self.cluster
        return self._projected

    def propose(self, change: Change) -> None:
        """Plan a change, unless it changes nothing or its drift is waived."""
        if change.before == change.after:
            return
        if self.is_waived(change.item):
            self.waived.append(change)
            return
        kind = kind_of(change.kind)
        if kind.in_files:
            self.set_conf(kind.edit(self.conf, change))
        self.add(change)

    def add(self, change: Change) -> None:
        """Record a change as it is. A second one to the same object continues the first."""
        if earlier := self._changes.get(change.subject):
            change = replace(
                earlier, after=change.after, why=" ".join(dict.fromkeys((earlier.why, change.why))).strip()
            )
        self._changes[change.subject] = change
        if change.before == change.after:
            del self._changes[change.subject]
        self._projected = None

    def drop(self, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self._changes.pop(subject, None)
        self._projected = None

    def is_waived(self, subject: str) -> bool:
        return waiver_for(self.policy, self.cluster, "policy-drift", subject) is not None

    def set_aside_waived_holds(self) -> None:
        """Waived drift neither waits nor stops the rest of the plan; an audit still lists it."""
        kept = []
        for hold in self.holds:
            if hold.status != "unchecked" and self.is_waived(hold.subject):
                self.findings.append(Finding("policy-drift", "error", hold.subject, hold.message, hold.fix))
            else:
                kept.append(hold)
        self.holds = kept

    def wait(self, subject: str, message: str, fix: str = "") -> None:
        self.holds.append(Hold(subject, "waiting", message, fix))

    def refuse(self, subject: str, message: str, fix: str = "") -> None:
        self.holds.append(Hold(subject, "refused", message, fix))

    def declare_limit(self, key: Key, subject: str, tres: Iterable[str] = ()) -> None:
        """Note a limit that the policy declares, so that the plan brings what it needs to bite."""
        self.limits.append((key, subject, frozenset(tres)))
