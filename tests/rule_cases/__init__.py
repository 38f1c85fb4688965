"""For each rule: a cluster that trips it, a near miss that doesn't, and the first one again after the offered fix.

Each file here lists its CASES. tests/lab/test_rule_cases.py stages them on real Slurm, and with RECORD=1 saves what it
read; tests/unit/rules/test_cases.py replays that. To record one:

    RECORD=1 .venv/bin/pytest tests/lab/test_rule_cases.py --full -k typed-cap-bypass
"""

import gzip
import json
import pkgutil
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from pathlib import Path

from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import audit
from tests.sessions import session_for

RECORDED = Path(__file__).parents[1] / "unit/rules/recorded"
SEVERITIES = ("note", "warning", "error")


class Scene:
    """Steps on a lab that was reset with `options`: shell scripts for the controller, or functions of the lab.

    `policy` is audited with it. `infer` edits the snapshot in place, for what the lab can't show.
    """

    def __init__(self, *steps, policy=None, infer=None, **options):
        self.steps, self.policy, self.infer, self.options = steps, policy, infer, options

    def play(self, lab):
        for step in self.steps:
            step(lab) if callable(step) else lab.sh(step)

    def snapshot(self, engine):
        path = engine.tmp_path / "snapshot.json"
        result = engine.run("audit", self.policy, save_snapshot=str(path), fail_on="never")
        assert result.report, result
        data = json.loads(path.read_text())
        if self.infer:
            self.infer(data)
        return data


@dataclass(frozen=True)
class Case:
    rule: str
    name: str
    _: KW_ONLY
    wrong: Scene
    near_miss: Scene
    severity: str
    subject: str
    says: str  # a piece of the message, with this cluster's numbers
    by_hand: Scene | None = None  # the fix, played on top of `wrong`, where the finding offers no policy
    allow: tuple[str, ...] = ()  # for remediating the finding's policy
    slurm: str = "26.05"

    @property
    def id(self):
        return f"{self.rule}.{self.name}"

    @property
    def scenes(self):
        return {"wrong": self.wrong, "fixed": self.by_hand or self.wrong, "near_miss": self.near_miss}

    def save(self, snapshots):
        (RECORDED / f"{self.id}.json.gz").write_bytes(gzip.compress(json.dumps(snapshots).encode(), mtime=0))

    def load(self):
        return json.loads(gzip.decompress((RECORDED / f"{self.id}.json.gz").read_bytes()))

    def check(self, stage, snapshot, tmp_path):
        """Assert what the rule should say at this stage, and return the finding if it should trip."""
        report = audit_snapshot(snapshot, tmp_path, self.scenes[stage].policy)
        found = [finding for finding in report["findings"] if finding["rule"] == self.rule]
        if stage != "wrong":
            # A fix may leave a milder remark about something else.
            milder = SEVERITIES[: SEVERITIES.index(self.severity)] if stage == "fixed" else ()
            left = [f for f in found if f["severity"] not in milder or f["subject"] == self.subject]
            assert not left, (stage, left)
            assert all(finding["status"] == "fail" for finding in found), found
            return None
        assert [(f["status"], f["severity"], f["subject"]) for f in found] == [("fail", self.severity, self.subject)], (
            found
        )
        assert self.says in found[0]["message"], found[0]["message"]
        assert found[0]["fix"]
        return found[0]


def audit_snapshot(snapshot, tmp_path, policy=None):
    """The JSON report."""
    arguments = {"snapshot": str(tmp_path / "replayed.json")}
    Path(arguments["snapshot"]).write_text(json.dumps(snapshot))
    if policy:
        (tmp_path / "replayed.yml").write_text(policy)
        arguments["policy"] = [str(tmp_path / "replayed.yml")]
    return audit.run(session_for(audit, arguments)).data()


def all_cases():
    return [case for area in pkgutil.iter_modules(__path__) for case in import_module(f"{__name__}.{area.name}").CASES]
