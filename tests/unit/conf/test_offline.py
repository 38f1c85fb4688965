"""The offline audit, and through it the GRES rules and the gres section's edits."""

import socket
import subprocess

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import audit
from tests.sessions import session_for
from tests.site_generator import Site

HEAD = "ClusterName=site\nSlurmctldHost=head\nGresTypes=gpu,shard\nDefMemPerCPU=1000\n"
DEVICES = "File=/dev/nvidia[0-3]"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    def forbidden(*_arguments, **_options):
        raise AssertionError("an offline audit ran a command or looked up a host")

    for module, name in ((subprocess, "Popen"), (socket, "getaddrinfo"), (socket, "gethostbyname")):
        monkeypatch.setattr(module, name, forbidden)

    def run(files, policy=None):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        arguments = {"offline_conf": str(tmp_path)}
        if policy:
            (tmp_path / "policy.yml").write_text(policy)
            arguments["policy"] = [str(tmp_path / "policy.yml")]
        return audit.run(session_for(audit, arguments))

    return run


def site(gres, gres_conf):
    return {"slurm.conf": f"{HEAD}NodeName=g[1-2] Gres={gres}\n", "gres.conf": gres_conf}


def failures(report, rule):
    return [finding for finding in report.findings if finding.rule == rule and finding.status == "fail"]


def added_lines(report):
    lines = (line for diff in report.diffs for line in diff["diff"].splitlines())
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]


@pytest.mark.parametrize("seed", range(15))
def test_valid_sites_have_no_file_or_gres_error(offline, seed):
    report = offline(Site(seed).files)
    assert failures(report, "restart-would-fail") + failures(report, "gres-mismatch") == []


def test_a_missing_include_is_a_finding_at_its_line(offline, tmp_path):
    report = offline(
        {"slurm.conf": HEAD + "Include /etc/slurm/nodes.conf\nInclude /etc/slurm/gone.conf\n", "nodes.conf": ""}
    )
    (finding,) = failures(report, "restart-would-fail")
    assert (finding.file, finding.line, report.failed) == (str(tmp_path / "slurm.conf"), 6, True)


def test_what_needs_the_cluster_is_unchecked_and_does_not_fail(offline):
    report = offline(site("gpu:a:4", f"Name=gpu Type=a {DEVICES}\n"), "qos: {normal: {max_wall: 1d}}")
    assert {"policy-drift", "gres-mismatch"} <= {f.rule for f in report.findings if f.status == "unchecked"}
    assert not report.failed


@pytest.mark.parametrize(
    ("gres", "gres_conf", "severity", "cause"),
    [
        ("gpu:a:4", f"Name=gpu {DEVICES}", "error", "gres.conf has gpu:4"),
        ("gpu:a:4", f"Name=gpu Type=A {DEVICES}", "error", "Case matters"),
        ("gpu:5", f"Name=gpu {DEVICES}", "error", "gres.conf has gpu:4"),
        ("gpu:3", f"Name=gpu {DEVICES}", "warning", "unused"),
        ("gpu:4", f"Name=gpu Type=a {DEVICES}", "warning", "drops the type"),
        ("gpu:4", f"NodeName=other Name=gpu {DEVICES}", "error", "no GPU line"),
        ("gpu:a:2,gpu:2", "AutoDetect=nvml", "error", "with and without a type"),
        ("gpu:a:5", f"Name=gpu Type=a {DEVICES}\nName=gpu File=/dev/x", "error", "only some"),
        ("gpu:8", f"Name=gpu {DEVICES}\nName=gpu {DEVICES}", "error", "twice"),
        ("mps:100", "", "error", "GresTypes"),
        ("shard:1", f"NodeName=g[1-2] Name=gpu {DEVICES}", "warning", "no job can have them"),
        ("gpu:h100:4", f"AutoDetect=nvml\nName=gpu Type=a100 {DEVICES}", "warning", "detected name"),
        ("gpu:h100:4", "AutoDetect=nvml\nNodeName=g[1-2] AutoDetect=off", "error", "no GPU line"),
    ],
)
def test_mismatches(offline, gres, gres_conf, severity, cause):
    (finding,) = failures(offline(site(gres, gres_conf)), "gres-mismatch")
    assert (finding.subject, finding.severity) == ("node g[1-2]", severity)
    assert cause in finding.message
    assert finding.file and finding.line


@pytest.mark.parametrize("gres_conf", ["AutoDetect=nvml", f"AutoDetect=nvml\nName=gpu Type=NVIDIA_H100_80GB {DEVICES}"])
def test_with_autodetect_a_type_may_be_part_of_the_name(offline, gres_conf):
    assert failures(offline(site("gpu:h100:4", gres_conf)), "gres-mismatch") == []


@pytest.mark.parametrize(
    ("gres", "gres_conf", "wanted", "added"),
    [
        ("gpu", "AutoDetect=nvml\n", "2080ti", ["NodeName=g[1-2] Gres=gpu:2080ti:1"]),
        (
            "gpu:a:4,shard:a:8",
            f"Name=gpu Type=a {DEVICES}\nName=shard Type=a Count=8\n",
            "null",
            [f"Name=gpu {DEVICES}", "Name=shard Count=8", "NodeName=g[1-2] Gres=gpu:4,shard:8"],
        ),
        (
            "gpu:a:1,gpu:b:1",
            "Name=gpu Type=a File=/0\nName=gpu Type=b File=/1\n",
            "{b: c}",
            ["Name=gpu Type=c File=/1", "NodeName=g[1-2] Gres=gpu:a:1,gpu:c:1"],
        ),
        ("gpu:a:4", f"Name=gpu Type=A {DEVICES}\n", "a", [f"Name=gpu Type=a {DEVICES}"]),
        ("gpu:a:4", f"Name=gpu Type=a {DEVICES}\n", "{old: a}", []),
    ],
)
def test_edits_for_a_declared_type(offline, gres, gres_conf, wanted, added):
    assert added_lines(offline(site(gres, gres_conf), f"gres:\n  types:\n    ALL: {wanted}\n")) == added


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ("{g3: a}", "no node g3"),
        ("{'g[1-': a}", "pair up"),
        ("{g1: c}", "several types"),
        ("{g1: {A: c}}", "none of these types"),
        ("{g1: {a: b, b: a}}", "renamed too"),
        ("{g1: 'gpu:a:1'}", "isn't a GPU type"),
        ("{g1: {a: c}, ALL: {a: d}}", "another type"),
    ],
)
def test_bad_declarations_name_their_line(offline, types, cause):
    with pytest.raises(SlurmwardError, match=rf"policy\.yml:2: .*{cause}"):
        offline(site("gpu:a:1,gpu:b:1", "AutoDetect=nvml"), f"gres:\n  types: {types}\n")


def test_require_types_makes_untyped_gpus_drift(offline):
    (finding,) = failures(offline(site("gpu:4", "AutoDetect=nvml"), "gres: {require_types: true}"), "policy-drift")
    assert finding.subject == "node g[1-2]"


def test_a_time_in_the_policys_spelling_is_fatal_in_slurm_conf_and_is_drift(offline):
    files = {"slurm.conf": f"{HEAD}NodeName=g1\nPartitionName=gpu Nodes=g1 MaxTime=7d\n"}
    report = offline(files, "partitions: {gpu: {max_time: 7d}}")
    (finding,) = failures(report, "restart-would-fail")
    assert (finding.line, "write 7-00:00:00" in finding.message) == (6, True)
    assert added_lines(report) == ["PartitionName=gpu Nodes=g1 MaxTime=7-00:00:00"]


def test_a_bad_default_is_reported_once_at_its_own_line(offline):
    report = offline({"slurm.conf": f"{HEAD}PartitionName=DEFAULT State=OPEN\nPartitionName=a\nPartitionName=b\n"})
    assert [finding.line for finding in failures(report, "restart-would-fail")] == [5]


@pytest.mark.parametrize(
    "nodes", ["NodeName=g[1-2] CPUs=64 Gres=gpu:4\nNodeSet=g Nodes=g[1-2]", "NodeSet=g Feature=dyn"]
)
def test_a_short_pool_is_unchecked(offline, nodes):
    files = {"slurm.conf": f"{HEAD}SelectType=select/cons_tres\n{nodes}\nPartitionName=gpu Nodes=g\n"}
    report = offline(files, "short_pools: {short: {partition: gpu, gpus_per_node: 2, max_time: 30m}}")
    assert [finding.status for finding in report.findings if finding.rule == "policy-drift"] == ["unchecked"]
    assert not report.failed
