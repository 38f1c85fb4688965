"""What a run has to say. Every format is rendered from `Report.data()`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..cluster.versions import show_version
from ..prose import count
from ..rules.model import Finding
from .views import SEVERITIES

FORMAT = 1
_STATUSES = ("fail", "unchecked", "waived")


@dataclass
class Report:
    run: str  # audit, remediate, rollback, pending, prove or export
    cluster: str
    slurm_version: str | None
    taken_at: int
    summary: str = ""
    failed: bool = False
    changed: bool = False
    plan: str | None = None  # its digest
    fault: str | None = None  # why the cluster couldn't be seen, or the run stopped short
    source: str = ""  # the inventory host, snapshot or offline slurm.conf
    conf: str = ""
    findings: list[Finding] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    diffs: list[Json] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    gpu_ceilings: list[Json] = field(default_factory=list)
    jobs: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)  # further top-level keys of one kind of run
    text: str = ""  # for the terminal, from a run that has more to show than findings and changes
    fixes: str = ""  # an audit's ready policy file
    # While the run waits for other hosts to write their files: their orders, and what it needs to go on.
    orders: dict[str, Json] = field(default_factory=dict)
    resume: Json = field(default_factory=dict)

    @classmethod
    def about(cls, run: str, cluster: Cluster, summary: str = "") -> Report:
        version = show_version(cluster.version) if cluster.version else None
        return cls(run, cluster.name, version, cluster.now, summary, conf=cluster.snapshot.data["conf"])

    def data(self) -> Json:
        findings = sorted(self.findings, key=lambda f: (_STATUSES.index(f.status), SEVERITIES.index(f.severity)))
        plain = ("run", "cluster", "slurm_version", "taken_at", "summary", "failed", "changed", "plan")
        lists = ("changes", "diffs", "commands", "gpu_ceilings", "jobs", "notes")
        return {
            "format": FORMAT,
            **{name: getattr(self, name) for name in (*plain, "fault", "source", "conf")},
            "findings": [dict(vars(finding)) for finding in findings],
            **{name: getattr(self, name) for name in lists},
            **self.extra,
        }

    def tally(self) -> str:
        found: Counter[str] = Counter(f.severity if f.status == "fail" else f.status for f in self.findings)
        parts = [count(found[name], name) for name in SEVERITIES if found[name] or name == "error"]
        return ", ".join(parts + [f"{found[name]} {name}" for name in _STATUSES[1:] if found[name]]) + "."

    def mark(self, old: str, new: str) -> None:
        self.changes = [{**entry, "status": new} if entry["status"] == old else entry for entry in self.changes]

    def wait(self, subject: str, note: str, fix: str) -> None:
        self.changes.append(change_entry(subject, "waiting", note=note, fix=fix))

    def conclude(self, verb: str) -> Report:
        waiting = sum(entry["status"] == "waiting" for entry in self.changes)
        self.summary = f"{count(len(self.changes) - waiting, 'change')} {verb}" + (
            f", {waiting} waiting." if waiting else "."
        )
        return self

    def refuse(self, why: str) -> Report:
        self.mark("planned", "refused")
        self.failed, self.summary = True, f"Refused, and nothing was changed. {why}"
        return self

    def pause(self, orders: dict[str, Json], resume: Json) -> Report:
        self.orders, self.resume = orders, resume
        return self


def change_entry(subject: str, status: str, **known: object) -> Json:
    """`item` is the policy item that the change serves. `risks` are flags; `impact` tells of every risk."""
    empty: Json = {"before": None, "after": None, "differences": [], "commands": [], "risks": [], "impact": []}
    return {"subject": subject, "item": subject, "status": status, **empty, "note": "", "fix": "", **known}
