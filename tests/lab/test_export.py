"""Export on real Slurm: what it writes is the cluster, and rebuilds it."""

import gzip
import os
import re
from pathlib import Path

import pytest

from tests.lab.accounting import converge, dump, script

RECORDING = Path(__file__).parents[1] / "unit/accounts/site.json.gz"
SITE = """
add qos long maxwall=14-0 maxtrespu=gres/gpu=4,gres/gpu:h100=2,mem=1536 flags=DenyOnLimit,NoDecay priority=10
add qos 007 usagefactor=0.5 gracetime=90 maxjobspu=0 description='null: a # b | c'
add qos urgent preempt=long,007 preemptmode=requeue grptresmins=cpu=1000
modify qos normal set maxsubmitjobspu=50
modify account root set qos=normal,long defaultqos=normal maxjobs=100
add account science description='All of it, {{ 7*7 }}' organization=uni fairshare=40 grptres=gres/gpu:h100=12
add account physics parent=science qos=+urgent,-long priority=0 fairshare=parent
add account no parent=physics maxwall=12:00:00
modify account research set parent=science grpjobs=9
add user alice account=physics qos=007 defaultqos=007
add user bob account=physics,no maxtres=gres/gpu=1
add user bob account=physics partition=gpu maxjobs=1
add user dave account=no partition=debug maxwall=30
modify user bob set defaultaccount=physics
modify user alice set adminlevel=operator
add coordinator account=science names=alice
add coordinator account=physics names=bob
"""
RESERVATIONS = """
scontrol create reservationname=maint users=root nodes=ALL start=2035-03-01T08:00 duration=480 flags=maint,ignore_jobs
scontrol create reservationname=course accounts=physics nodes=g01 start=2034-01-01T09:00:00 duration=120 flags=weekly
"""
POOL = {"26.05": "{nodes: g02, gpus_per_node: 2, max_time: 30m}"}
WHOLE_NODE = "{nodes: g02, node_count: 1, max_time: 30m}"


def qos_table(lab):
    return sorted(lab.sacctmgr("show", "qos").split("\n"))


@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_an_export_has_no_drift_and_rebuilds_the_cluster(lab, engine, tmp_path):
    lab.reset(extra_conf="PartitionName=debug Nodes=g01 MaxTime=60 DefMemPerGPU=8192\nEnforcePartLimits=ALL")
    script(lab, SITE)
    lab.sh(RESERVATIONS)
    converge(engine, f"short_pools: {{short: {POOL.get(lab.series, WHOLE_NODE)}}}", allow=["strand_jobs"])
    path = tmp_path / "site.yml"
    exported = engine.run("export", export_path=str(path), save_snapshot=str(tmp_path / "site.json"))
    if os.environ.get("RECORD") and lab.series == "24.11":
        RECORDING.write_bytes(gzip.compress((tmp_path / "site.json").read_bytes(), mtime=0))
    text, original = path.read_text(), (dump(lab), qos_table(lab))
    assert exported.report["notes"] == [], text
    assert re.findall(r"^(\w+):", text, re.MULTILINE)[-5:] == "qos accounts partitions reservations short_pools".split()  # noqa: SIM905
    assert "fairshare: 1" not in text
    everything = "prune: {qos: report, accounts: report, users: report, partitions: report, reservations: report}"
    audit = engine.run("audit", text + everything)
    assert audit.findings("policy-drift") + audit.findings("policy-unmanaged") == [], audit

    lab.reset(accounts=False, enforce=None, tres=None)
    allow = ["lock_out_users", "strand_jobs", "enable_preemption"]
    if lab.series == "22.05":
        engine.run("remediate", text, allow=allow, only=["config"])
        lab.restart("slurmctld")
    converge(engine, text, allow=allow)
    assert (dump(lab), qos_table(lab)) == original
    assert not engine.run("export", export_path=str(path)).changed
    assert path.read_text() == text


@pytest.mark.slurm("26.05")
@pytest.mark.lab(enforce="associations")
def test_the_playbook_keeps_the_old_file_and_says_what_it_cannot_hold(lab, tmp_path):
    script(lab, "add account 'two words'\nmodify qos normal set maxjobspu=3 description=$'two\\nlines'")
    path = tmp_path / "policy.yml"
    path.write_text("my own work\n")
    run = lab.playbook("export", None, export_path=str(path))
    assert run.rc == 0, run.output
    assert (tmp_path / "policy.yml.1.bak").read_text() == "my own work\n"
    assert "normal: {max_jobs_per_user: 3}" in path.read_text()
    left_out, drift, _ = run.report["notes"]
    assert "description of qos normal" in left_out
    assert "association two words" in left_out
    assert "AccountingStorageEnforce" in drift
