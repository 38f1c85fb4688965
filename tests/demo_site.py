"""The demo's recorded cluster, edited into the states that a test needs. What Slurm does in them is a lab test's job.

Slurm 24.11 enforces limits, without `safe`. alice runs job 1 (4 GPUs, 2 days) and job 2 (1 GPU, 12 hours) in the
partition gpu, and jobs 3 to 6 are queued. The partition big has two idle cloud nodes.
"""

import json
import re
from pathlib import Path

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.remediation import plan_remediation
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import parse_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.yaml_tree import from_yaml

CONF = "/etc/slurm/slurm.conf"
TUNE = "backfill: {bf_continue: true}"
_RECORDING = (Path(__file__).parents[1] / "examples/demo/snapshot.json").read_text()


class DemoSite:
    def __init__(self, **settings):
        self.data = json.loads(_RECORDING) | {"copies": {}}
        self.files = self.data["files"]
        for key, value in settings.items():
            self.edit_output("config", rf"^{key} +=.*$", f"{key} = {value or '(null)'}")
            others = re.sub(rf"^{key}=.*\n", "", self.files[CONF], flags=re.MULTILINE)
            self.files[CONF] = others + (f"{key}={value}\n" if value else "")

    def edit_output(self, read, pattern, replacement):
        result = self.data["reads"][read]
        result["out"], found = re.subn(pattern, replacement, result["out"], flags=re.MULTILINE)
        assert found, pattern

    def edit_row(self, read, start, **cells):
        """Sets columns of the sacctmgr row that starts so."""
        columns = self.data["reads"][read]["argv"][-1].removeprefix("format=").split(",")
        self.edit_output(read, rf"^{re.escape(start)}.*$", lambda row: _with_cells(row[0], "|", columns, cells))

    def edit_job(self, number, **cells):
        layout = self.data["reads"]["jobs"]["argv"][-1].removeprefix("--Format=").split(",")
        columns, mark = [item.partition(":")[0] for item in layout], layout[0].partition(":")[2]
        self.edit_output("jobs", rf"^{number}{mark}.*$", lambda row: _with_cells(row[0], mark, columns, cells))

    def add_qos(self, name):
        self.edit_output("qos", r"^normal\|1(.*)$", rf"\g<0>\n{name}|2\1")
        self.data["reads"]["qos_descriptions"]["out"] += f"{name}|{name}\n"

    @property
    def cluster(self):
        return Cluster(Snapshot(self.data))

    def plan(self, policy):
        return plan_remediation(self.cluster, parse_policy([("p.yml", from_yaml(policy.encode(), "p.yml"))]))

    def risks(self, policy, flag=None):
        """By default, those that no flag allows."""
        return [risk for risk in self.plan(policy).risks if risk.flag == flag]


def _with_cells(row, separator, columns, cells):
    values = row.split(separator)
    for column, value in cells.items():
        values[columns.index(column)] = value
    return separator.join(values)
