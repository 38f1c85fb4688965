"""cgroup.conf and topology.conf, before a reconfigure and in an audit."""

import pytest

from tests.demo_site import TUNE, DemoSite
from tests.rule_cases import audit_snapshot

TYPO = "SwitchName=s0 Nodez=g[01-02]\n"


@pytest.mark.parametrize(
    ("version", "plugin", "files", "severity"),
    [
        ("24.11.5", None, {"cgroup.conf": "ConstrainDevice=yes\n"}, "error"),
        ("24.11.5", None, {"cgroup.conf": "ConstrainKmemSpace=no\nCgroupAutomount=yes\nCgroupSlice=a\n"}, None),
        ("26.11.0", None, {"cgroup.conf": "ConstrainDevice=yes\n"}, "warning"),
        ("26.11.0", None, {"cgroup.conf": "ConstrainDevices\n"}, "error"),
        ("24.11.5", None, {"topology.conf": TYPO}, None),
        ("24.11.5", "topology/tree", {"topology.conf": TYPO}, "error"),
        ("24.11.5", "topology/tree", {"topology.conf": "SwitchName=s0 Nodes=g[01-02] LinkSpeed=9\n"}, None),
        ("24.11.5", "topology/tree", {"topology.conf": TYPO, "topology.yaml": ""}, "error"),
        ("25.05.0", "topology/tree", {"topology.conf": TYPO, "topology.yaml": ""}, None),
        ("26.05.3", "topology/ring", {"topology.conf": "RingName=r Nodes=g[01-02]\n"}, None),
    ],
)
def test_only_what_is_sure_to_be_fatal_stops_a_reconfigure(version, plugin, files, severity, tmp_path):
    site = DemoSite(TopologyPlugin=plugin)
    site.edit_output("config", r"^SLURM_VERSION .*", f"SLURM_VERSION = {version}")
    site.files |= {f"/etc/slurm/{name}": text for name, text in files.items()}
    findings = [f for f in audit_snapshot(site.data, tmp_path)["findings"] if f["rule"] == "restart-would-fail"]
    assert [finding["severity"] for finding in findings] == [severity] * bool(severity)
    assert bool(site.risks(TUNE)) == (severity == "error")
