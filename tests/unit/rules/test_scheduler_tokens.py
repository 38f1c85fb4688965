"""How Slurm reads SchedulerParameters; inferred from _load_config in its backfill plugin."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.rules.scheduler_parameter_invalid import RULE
from tests.unit.ceilings.made_up import made_up


def findings(text, version="24.11.5"):
    return list(RULE.check(made_up({}, {}, SchedulerParameters=text, slurm_version=version)))


@pytest.mark.parametrize(
    ("text", "severity", "says", "value"),
    [
        ("bf_window=14d", "error", "is read as 14m", "14d"),
        ("bf_window=7-00:00:00", "error", "is read as 7m", "7d"),
        ("bf_window=99999", "error", "out of range", "30d"),
        ("bf_resolution=abc", "error", "no valid value", None),
        ("bf_window", "error", "no valid value", None),
        ("bf_max_job_test=-4", "error", "so Slurm uses 500", None),
        ("bf_hetjob_prio=most", "error", "no valid value", None),
        ("bf_continue=no", "error", "switches it on", False),
        ("bf_window=60,BF_WINDOW=90", "warning", "the first one counts", None),
        ("bf_yield_rpc_cnt=20", "warning", "before Slurm 25.05", None),
        ("kill_invalid_depend", "warning", "DependencyParameters", None),
        ("site_own", "warning", "isn't one that Slurm reads", None),
    ],
)
def test_faults(text, severity, says, value):
    [finding] = findings(text)
    assert (finding.severity, says in finding.message) == (severity, True), finding
    assert list((finding.policy or {"backfill": {"": None}})["backfill"].values()) == [value]


def test_tokens_that_sites_commonly_set_pass():
    assert not findings(
        "bf_continue,bf_interval=30s,bf_max_job_user=0,bf_min_age_reserve=0,bf_min_prio_reserve=0,defer,max_rpc_cnt=150,"
        "sched_min_interval=2000000,sched_interval=-1,nohold_on_prolog_fail,permit_job_expansion,preempt_youngest_first,"
        "bf_yield_interval=1000000,batch_sched_delay=20,default_queue_depth=1500,partition_job_depth=0,,"
    )


def test_a_release_newer_than_the_table_gets_a_note():
    assert [finding.severity for finding in findings("bf_windows=3", "27.05.0")] == ["note"]
