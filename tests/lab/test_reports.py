"""Reports, waivers and snapshots, on real Slurm."""

import json
import re
import stat
from pathlib import Path

import pytest

from tests.lab.direct import Engine

WAIVER = "waivers:\n  - {rule: policy-drift, subject: qos normal, reason: Until the term ends, until: 2099-01-01}\n"


def leaky_cap(lab):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPerUser=gres/gpu:h100=2")


@pytest.mark.lab(extra_conf="# The old one was StoragePass=hunter2\nAccountingStoragePass=/run/munge/munge.socket.2")
def test_a_snapshot_is_private_holds_no_secret_and_gives_the_live_report(lab, tmp_path):
    leaky_cap(lab)
    lab.wait_for_reason(lab.submit("alice", "--gres=gpu:h100:3", "--job-name=<b>{{ 7*7 }}\x1b[2J"), "QOS")
    policy, saved = "partitions: {gpu: {default_time: 1h}}\n", tmp_path / "saved.json"
    live = lab.playbook("audit", policy, save_snapshot=saved)
    assert live.findings("typed-cap-bypass") and live.report["diffs"] and live.report["jobs"]
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    texts = [live.output, saved.read_text(), *(path.read_text() for path in live.report_dir.iterdir())]
    assert not [text for text in texts if "hunter2" in text or "munge.socket" in text or "\x1b" in text]

    again = lab.playbook("audit", Path(live.report["policies"][0]), snapshot=saved, inventory=None)
    assert (again.rc, again.report | {"source": "ctl"}) == (live.rc, live.report)


def test_the_fixes_file_remediates(lab, tmp_path):
    leaky_cap(lab)
    fixes = (lab.playbook("audit").report_dir / "lab.fixes.yml").read_text()
    engine = Engine(lab, tmp_path)
    safe = engine.run("remediate", fixes)
    assert safe.changed and not safe.failed, safe
    assert "bf_window=" in lab.config("SchedulerParameters")

    every_fix = fixes.replace("\n#> ", "\n")
    assert not engine.run("remediate", every_fix).failed
    assert "gres/gpu=2" in lab.sacctmgr("show", "qos", "normal", "format=MaxTRESPU")
    left = engine.run("audit", every_fix)
    assert (
        not left.findings("policy-drift") + left.findings("typed-cap-bypass") + left.findings("backfill-window-short")
    )


@pytest.mark.lab(enforce="associations", tres=None)
def test_waived_drift_and_its_needs_are_not_remediated(lab, tmp_path):
    policy = "qos:\n  normal: {max_tres_per_user: {gres/gpu: 2}}\n  other: {priority: 5}\n"
    engine, conf = Engine(lab, tmp_path), lab.read("/etc/slurm/slurm.conf")
    assert engine.run("remediate", policy + WAIVER).statuses() == {"qos other": "applied"}
    assert lab.sacctmgr("show", "qos", "format=Name,Priority,MaxTRESPU").split() == ["normal|0|", "other|5|"]
    assert lab.read("/etc/slurm/slurm.conf") == conf
    assert {finding["status"] for finding in engine.run("audit", policy + WAIVER).findings("policy-drift")} == {
        "waived"
    }

    ended = policy + WAIVER.replace("2099", "2020")
    assert engine.run("audit", ended).findings("waiver-expired")
    assert not engine.run("remediate", ended, allow=["lock_out_users"]).failed
    assert lab.sacctmgr("show", "qos", "normal", "format=MaxTRESPU") == "gres/gpu=2"


@pytest.mark.slurm("26.05")
@pytest.mark.lab(second_cluster=True, delivery="configless")
def test_the_index_shows_each_cluster_as_it_was_in_this_run(lab, tmp_path):
    inventory = json.loads(lab.inventory.read_text())
    del inventory["slurm_config_hosts"]
    ctl = inventory["slurm_controllers"]["hosts"]["ctl"]
    hosts = inventory["slurm_controllers"]["hosts"] = {
        "first": dict(ctl),
        "second": ctl | {"slurmward_conf": "/etc/slurm-other/slurm.conf"},
        "third": ctl | {"slurmward_bin_dir": "/nowhere"},
    }

    def audit():
        (tmp_path / "inventory.json").write_text(json.dumps(inventory))
        run = lab.playbook("audit", inventory=tmp_path / "inventory.json", report_dir=tmp_path / "reports")
        rows = re.findall(r"<tr>\n(.*?)</tr>", (run.report_dir / "index.html").read_text(), re.DOTALL)
        return {re.search(r"<td>(\w+)</td>", row)[1]: row for row in rows}

    rows = audit()
    assert 'href="lab.html"' in rows["first"] and 'href="other.html"' in rows["second"]
    assert "Audit failed" in rows["third"] and "no scontrol" in rows["third"]

    for variables in hosts.values():
        variables["ansible_host"] += "-gone"  # no such container
    rows = audit()
    assert all("Unreachable" in row and "href" not in row for row in rows.values()) and len(rows) == 3
    assert json.loads((tmp_path / "reports/other.json").read_text())["fault"]
