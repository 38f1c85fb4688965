"""Every QOS field, in each spelling, against what sacctmgr prints."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.qos import QOS
from tests.lab.scenes import assert_refused, objects

ALL_SERIES = pytest.mark.slurm("22.05", "24.11", "26.05")
TRES_FIELDS = {
    "max_tres_per_user": "MaxTRESPU",
    "max_tres_per_account": "MaxTRESPA",
    "max_tres_per_job": "MaxTRES",
    "max_tres_per_node": "MaxTRESPerNode",
    "max_tres_mins_per_job": "MaxTRESMins",
    "max_tres_run_mins_per_user": "MaxTRESRunMinsPU",
    "max_tres_run_mins_per_account": "MaxTRESRunMinsPA",
    "min_tres_per_job": "MinTRES",
    "grp_tres": "GrpTRES",
    "grp_tres_mins": "GrpTRESMins",
    "grp_tres_run_mins": "GrpTRESRunMins",
}
COUNT_FIELDS = {
    "grp_jobs": "GrpJobs",
    "grp_jobs_accrue": "GrpJobsAccrue",
    "grp_submit_jobs": "GrpSubmit",
    "max_jobs_per_user": "MaxJobsPU",
    "max_jobs_per_account": "MaxJobsPA",
    "max_jobs_accrue_per_user": "MaxJobsAccruePU",
    "max_jobs_accrue_per_account": "MaxJobsAccruePA",
    "max_submit_jobs_per_user": "MaxSubmitPU",
    "max_submit_jobs_per_account": "MaxSubmitPA",
    "min_prio_threshold": "MinPrioThreshold",
}
TRES = [
    ('{GRES/GPU: 4, "gres/gpu:H100": 0, mem: 1.5G}', "gres/gpu:h100=0,gres/gpu=4,mem=1.50G"),
    ('"mem=1024G,cpu=2K"', "cpu=2048,mem=1T"),
    ("{mem: 1049088}", "mem=1.00T"),
]
TIMES = [("48:00:00", "2-00:00:00"), ("90", "01:30:00"), ("1:30", "00:02:00")]
# Field: sacctmgr's column, and three spellings with what sacctmgr then prints.
SPELLINGS = {
    **{name: (column, TRES) for name, column in TRES_FIELDS.items()},
    **{name: (column, [("7", "7"), ("0", "0"), ("2k", "2048")]) for name, column in COUNT_FIELDS.items()},
    "max_wall": ("MaxWall", TIMES),
    "grp_wall": ("GrpWall", [("14d", "14-00:00:00"), ("1h30m", "01:30:00"), ("2-0", "2-00:00:00")]),
    "priority": ("Priority", [("10k", "10240"), ("0", "0"), ("007", "7")]),
    "grace_time": ("GraceTime", [("90", "00:01:30"), ("5m", "00:05:00"), ("00:10:00", "00:10:00")]),
    "preempt_exempt_time": ("PreemptExemptTime", [("90", "01:30:00"), ("1:30", "00:01:30"), ("45s", "00:00:45")]),
    "usage_factor": ("UsageFactor", [("0.5", "0.500000"), ("0", "0.000000"), ("1.23456789", "1.234568")]),
    "usage_threshold": ("UsageThres", [(".25", "0.250000"), ("1", "1.000000"), ("0.1", "0.100000")]),
    "limit_factor": ("LimitFactor", [("2", "2.000000"), ("0.5", "0.500000"), ("1e1", "10.000000")]),
    "flags": (
        "Flags",
        [("[nodecay, DENYONLIMIT]", "DenyOnLimit,NoDecay"), ("OverPartQOS,NoReserve", None), ("[]", "")],
    ),
    "preempt_mode": (
        "PreemptMode",
        [("REQUEUE", "requeue"), ("[cancel, within]", "within,cancel"), ("off", "cluster")],
    ),
    "preempt": ("Preempt", [("[Normal, low]", "low,normal"), ("low", "low"), ("[]", "")]),
    "description": (
        "Description",
        [
            ('"Bob\'s GPU | Ünit, a=b"', "bob`s gpu | Ünit, a=b"),
            ('"  {{ 7*7 }} $(id) "', "{{ 7*7 }} $(id)"),
            ("no", "no"),
        ],
    ),
}


def shown(lab, qos, column):
    return lab.sacctmgr("show", "qos", qos, f"format={column}")


def converge(engine, policy, **arguments):
    first = engine.run("remediate", policy, allow=["enable_preemption", "delete"], **arguments)
    assert (first.failed, first.changed) == (False, True), first
    second = engine.run("remediate", policy)
    assert (second.failed, second.changed, second.report["changes"]) == (False, False, []), second


@ALL_SERIES
@pytest.mark.every_series
def test_every_field_is_set_and_idempotent_in_each_spelling_and_clears(lab, engine):
    assert SPELLINGS.keys() == QOS.fields.keys()
    columns = [column for column, _ in SPELLINGS.values()]
    policy = "qos:\n  low: {}\n" + "".join(
        f"  Q{index}:\n" + "".join(f"    {name}: {forms[index][0]}\n" for name, (_, forms) in SPELLINGS.items())
        for index in range(3)
    )
    converge(engine, policy)
    for index in range(3):
        printed = shown(lab, f"q{index}", ",".join(columns)).split("|", len(columns) - 1)
        for (name, (_, forms)), text in zip(SPELLINGS.items(), printed, strict=True):
            expected = forms[index][1] if forms[index][1] is not None else "NoReserve,OverPartQOS"
            assert sorted(text.split(",")) == sorted(expected.split(",")), name

    converge(engine, 'qos:\n  "q*":\n' + "".join(f"    {name}: null\n" for name in SPELLINGS))
    limits = ",".join(columns[:-1])
    assert {shown(lab, f"q{index}", limits) for index in range(3)} == {shown(lab, "low", limits)}


def test_bounds_patterns_amendments_and_absent(lab, engine):
    lab.sacctmgr("add", "qos", "team-a,team-b,team-c,other,retired")
    lab.sacctmgr("modify", "qos", "team-a", "set", "MaxTRESPU=gres/gpu=32,cpu=8", "Flags=NoDecay,NoReserve")
    lab.sacctmgr("modify", "qos", "team-b", "set", "MaxTRESPU=gres/gpu=8", "MaxWall=10")
    policy = """
      qos:
        "team-*": {MaxTRESPerUser: {gres/gpu: {max: 16}}, max_wall: {min: 1h}, flags: [+DenyOnLimit, -NoDecay]}
        retired: absent
    """
    assert_refused(lab, lambda: engine.run("remediate", policy), "slurmward_allow=delete")
    converge(engine, policy)
    assert sorted(lab.sacctmgr("show", "qos", "format=name,maxtrespu,maxwall,flags").splitlines()) == [
        "normal|||",
        "other|||",
        "team-a|cpu=8,gres/gpu=16||DenyOnLimit,NoReserve",
        "team-b|gres/gpu=8|01:00:00|DenyOnLimit",
        "team-c|gres/gpu=16||DenyOnLimit",
    ]


def test_a_preemption_link_is_reversed_without_a_passing_loop(lab, engine):
    converge(engine, "qos: {a: {}, b: {preempt: [a]}}")
    converge(engine, "qos: {a: {preempt: [b]}, b: {preempt: []}}")
    assert (shown(lab, "a", "preempt"), shown(lab, "b", "preempt")) == ("b", "")


def test_a_description_with_a_line_break_forges_no_qos(lab, engine):
    lab.sacctmgr("modify", "qos", "normal", "set", "Description=x\nforged|1|2")
    before = objects(lab)
    run = engine.run("audit", "qos: {forged: absent, normal: {description: plain}}")
    assert [(c["subject"], c["before"]) for c in run.report["changes"]] == [
        ("qos normal", {"description": "x\nforged|1|2"})
    ]
    assert objects(lab) == before


@pytest.mark.slurm("22.05")
@pytest.mark.lab(tres=None)
def test_a_cap_on_a_new_tres_waits_for_the_restart_that_it_needs(lab, engine):
    policy = "qos: {normal: {max_tres_per_user: {gres/gpu: 2}, max_wall: 1d}}"
    for changed in (True, False):
        run = engine.run("remediate", policy)
        assert (run.failed, run.changed) == (False, changed), run
        assert {c["subject"] for c in run.report["changes"] if c["status"] == "waiting"} == {
            "config AccountingStorageTRES",
            "qos normal",
        }
        assert "Restart slurmctld" in run.output
    assert engine.run("audit", policy).failed
    lab.restart("slurmctld")
    converge(engine, policy)
    lab.wait_for_reason(lab.submit("alice", "--gres=gpu:3", "-t10"), "QOSMaxGRESPerUser")
