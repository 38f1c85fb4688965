"""No rule cries wolf."""

import pytest

from tests.lab.direct import Engine

PARTITION = "PartitionName=gpu Nodes=g[01-02] Default=YES MaxTime=14-00:00:00 State=UP"
GPUS = " Gres=gpu:h100:8"
NO_CGROUPS = "waivers: [{rule: gpu-not-confined, reason: The lab has no cgroups, until: 2999-01-01}]"


def found(lab, tmp_path, *severities):
    result = Engine(lab, tmp_path).run("audit", NO_CGROUPS)
    print(result)
    assert not result.failed, result
    return [
        (f["rule"], f["message"]) for f in result.findings() if f["status"] != "waived" and f["severity"] in severities
    ]


@pytest.mark.slurm("22.05", "24.11", "26.05")
@pytest.mark.lab(scheduler_parameters="bf_continue,bf_window=20160,bf_resolution=300")
def test_a_well_configured_cluster_audits_clean(lab, tmp_path):
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=gres/gpu=4", "Flags=DenyOnLimit")
    lab.edit_conf(PARTITION, f"{PARTITION} DefaultTime=240 DefMemPerGPU=16000 DefCpuPerGPU=4")
    lab.wait_for_state(lab.submit("alice", "--gpus=4"))
    lab.wait_for_reason(lab.submit("alice", "--gpus=1"), "QOSMaxGRESPerUser")
    assert found(lab, tmp_path, "error", "warning", "note") == []


@pytest.mark.slurm("26.05")
@pytest.mark.lab(tres=None, enforce=None, settings={"GresTypes": None}, files={"gres.conf": ""})
def test_a_cluster_without_gpus_hears_nothing_of_them(lab, tmp_path):
    lab.edit_conf(GPUS, "")
    lab.sacctmgr("modify", "qos", "normal", "set", "MaxTRESPU=cpu=16")
    lab.sh("scontrol update nodename=g[01-02] state=resume || true")
    findings = found(lab, tmp_path, "error", "warning")
    assert [message for _, message in findings if "GPU" in message] == []


@pytest.mark.slurm("24.11")
@pytest.mark.lab(slurmdbd=False, scheduler_parameters=None, gpu_type=None, settings={"DefMemPerCPU": None})
def test_one_node_on_slurms_defaults_gets_no_error(lab, tmp_path):
    lab.edit_conf(PARTITION, "PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE", reconfigure=False)
    lab.stop("slurmd", "g02")
    lab.edit_conf("g[01-02]", "g01", path="gres.conf", reconfigure=False)
    lab.edit_conf("g[01-02]", "g01")
    assert found(lab, tmp_path, "error") == []


@pytest.mark.slurm("26.05")
@pytest.mark.lab(slurmdbd=False)
def test_a_cluster_without_slurmdbd_is_checked_in_full(lab, tmp_path):
    result = Engine(lab, tmp_path).run("audit", NO_CGROUPS)
    assert not result.failed and [f for f in result.findings() if f["status"] == "unchecked"] == [], result
    assert [(entry["user"], entry["gpus"], entry["reachable"]) for entry in result.report["gpu_ceilings"]] == [
        ("*", None, 16)
    ]
