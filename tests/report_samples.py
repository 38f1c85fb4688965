"""Reports for tests: a real audit of the demo's snapshot, that audit at size L, and one full of hostile names."""

import json
from importlib import import_module
from pathlib import Path

from ansible_collections.slurmward.policy.plugins.plugin_utils.report.model import change_entry
from tests.sessions import session_for

ROOT = Path(__file__).parents[1]
SNAPSHOT, POLICY = ROOT / "examples/demo/snapshot.json", ROOT / "examples/demo/policy.yml"
HOSTILE = (
    '</pre></td><script>alert(1)</script><img src=x onerror=alert(2)>" onfocus="alert(3)\' {{ 7*7 }} ]]> '
    "[link](javascript:alert(4)) ![x](http://x.invalid/x) | **b** ``` `<b>` @all "
    "&amp;\x1b[2J\x00\r\n# \u202e\udcff\ufffe"
)
VOCABULARY = {"run", "severity", "status", "verdict", "rule"}


def run(name="audit", *, check=False, **arguments):
    """One run on the demo's snapshot, or on what the arguments name."""
    module = import_module(f"ansible_collections.slurmward.policy.plugins.plugin_utils.runs.{name}")
    given = {"snapshot": SNAPSHOT, **arguments}
    given = json.loads(json.dumps({name: value for name, value in given.items() if value is not None}, default=str))
    return module.run(session_for(module, given, check=check))


def small():
    return json.loads(json.dumps(run(policy=[POLICY], report_dir="unused").data()))


def finding(**known):
    empty = {"file": None, "line": None, "policy": None, "caution": "", "waiver": "", "status": "fail"}
    return {"rule": "cap-escape", "severity": "error", "subject": "qos a", "message": "M.", "fix": "F."} | empty | known


def large():
    report = small()
    for n in range(5000):
        subject = f"association team{n % 500}/user{n}"
        sides = {"before": {"max_jobs": n}, "after": {"max_jobs": 9}, "differences": [["max_jobs", n % 700, 9]]}
        report["changes"].append(change_entry(subject, "planned", **sides))
        report["findings"].append(finding(rule="policy-drift", subject=subject))
        report["commands"].append(f"sacctmgr --immediate modify user where name=user{n} set MaxJobs=9")
        report["gpu_ceilings"].append({"user": f"user{n}", "gpus": n % 4 * 8 or None, "how": f"sbatch -A t{n % 500}"})
    report["findings"] += [finding(subject=f"qos q{n}") for n in range(200)]
    report["findings"] += [finding(subject=f"qos w{n}", status="waived", waiver=f"Reason {n}") for n in range(200)]
    job = {"reason": "Resources", "verdict": "waits", "message": "All 8 GPUs of each node are in use.", "fix": ""}
    report["jobs"] += [
        job | {"id": str(100 + n), "count": 1, "gpus": 2, "cause": f"cause-{n % 30}"} for n in range(10000)
    ]
    idle = {"total": 800, "pooled": 20, "stranded": 48, "down": 32}
    report["gpus"] += [idle | {"partition": f"p{n}", "used": 700 - n * 9, "free": n * 9} for n in range(50)]
    report["diffs"].append({"path": "gres.conf", "hosts": [f"n{n}" for n in range(5000)], "diff": "-a\n+b\n" * 5000})
    return report


def hostile():
    """Every text that isn't one of the report's own words."""
    report = small()
    risk = {"flag": "delete", "accepted": False, "message": "", "jobs": [""], "users": [""], "nodes": [""]}
    report["changes"].append(change_entry("", "planned", after={HOSTILE: ""}, impact=[risk]))
    report["findings"] += [finding(status="waived"), finding(status="unchecked"), finding(file="", line=3)]
    report["notes"].append("")
    return _poisoned(report)


def _poisoned(value):
    if isinstance(value, dict):
        return {key: item if key in VOCABULARY else _poisoned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_poisoned(item) for item in value]
    return f"{value}{HOSTILE}\n" if isinstance(value, str) else value
