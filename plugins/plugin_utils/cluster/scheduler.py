"""The tokens of SchedulerParameters. Slurm ignores a misspelt or out-of-range one, and echoes it all the same."""

from __future__ import annotations

import re

from .fields import Field, Table
from .record import Record, Value
from .units import DAY, HOUR
from .values import Choice, Count, Switch, Time, ValueType
from .versions import OLDEST, Version


def _number(name: str, value_type: ValueType, default: Value, doc: str = "", since: Version = OLDEST) -> Field:
    return Field(name, name, value_type, doc, default=default, since=since)


def _flag(name: str, doc: str = "", since: Version = OLDEST) -> Field:
    return Field(name, name, Switch(), doc, default=False, since=since)


def _seconds(lowest: int, highest: int = 2**31 - 1) -> Time:
    return Time(unit=1, step=1, clock=False, lowest=lowest, highest=highest)


def _up_to(highest: int = 2**31 - 1, lowest: int = 0) -> Count:
    return Count(lowest, highest)


SCHEDULER = Table(
    _number("bf_window", Time(clock=False, lowest=60, highest=30 * DAY), DAY, "How far ahead backfill plans."),
    _number("bf_resolution", _seconds(1, HOUR), 60, "The grain of backfill's plan."),
    _number("bf_interval", _seconds(1, 3 * HOUR), 30, "Pause between backfill cycles."),
    _number("bf_max_time", _seconds(1, HOUR), None, "Longest cycle; bf_interval if unset."),
    _number("bf_max_job_test", _up_to(1_000_000, 1), 500, "Most jobs that one cycle looks at."),
    _number("bf_node_space_size", _up_to(2_000_000, 2), None, "Size of the plan; bf_max_job_test if unset."),
    *(
        _number(f"bf_max_job_{whom}", _up_to(), None, f"Most jobs tried per {words}; 0 is no limit.")
        for whom, words in (
            ("user", "user"),
            ("assoc", "association"),
            ("part", "partition"),
            ("user_part", "user in a partition"),
        )
    ),
    _number("bf_max_job_start", _up_to(10_000), None, "Most jobs started per cycle; 0 is no limit."),
    _number("bf_max_job_array_resv", _up_to(1000), 20, "Most tasks of an array that are planned."),
    _number("bf_job_part_count_reserve", _up_to(100_000), None, "Most planned jobs per partition."),
    _number("bf_min_age_reserve", _seconds(0, 30 * DAY), 0, "Least wait before a job is planned."),
    _number("bf_min_prio_reserve", Count(), 0, "Least priority for a job to be planned."),
    _number("bf_window_linear", _seconds(1), None, "Step by which will-run tests look further."),
    _number("bf_yield_interval", _up_to(10_000_000, 1), 2_000_000, "Microseconds between yielding locks."),
    _number("bf_yield_sleep", _up_to(10_000_000, 1), 500_000, "Microseconds for which locks are yielded."),
    _number("bf_yield_rpc_cnt", _up_to(200), None, "Pending RPCs at which backfill resumes.", (25, 5)),
    _number("bf_topopt_iterations", _up_to(30, 2), 10, "Placements tried per job.", (24, 11)),
    _number("bf_hetjob_prio", Choice(("min", "avg", "max")), None, "Priority of a heterogeneous job."),
    _flag("bf_continue", "Go on down the queue after yielding locks."),
    _flag("bf_busy_nodes", "Plan jobs on busy nodes first."),
    _flag("bf_hetjob_immediate", "Start heterogeneous jobs as soon as they fit."),
    _flag("bf_licenses", "Plan licences too."),
    _flag("bf_one_resv_per_job", "Plan a job in one partition only."),
    _flag("bf_running_job_reserve", "Put running jobs in the plan."),
    _flag("bf_allow_magnetic_slot", "Plan jobs inside magnetic reservations.", (24, 11)),
    _flag("bf_topopt_enable", "Choose placements that fragment topology least.", (24, 11)),
    _number("sched_interval", _seconds(0), 60, "Pause between full runs of the main scheduler."),
    _number("sched_min_interval", _up_to(), 2, "Microseconds between quick runs of the main scheduler."),
    _number("sched_max_job_start", _up_to(), None, "Most jobs that the main scheduler starts per run."),
    _number("default_queue_depth", _up_to(), 100, "Most jobs that a quick run looks at."),
    _number("partition_job_depth", _up_to(), None, "Most jobs per partition that the main scheduler looks at."),
    _number("max_sched_time", _seconds(1), 2, "Longest run of the main scheduler."),
    _number("max_rpc_cnt", _up_to(1000), None, "Pending RPCs at which scheduling pauses."),
    _number("batch_sched_delay", _seconds(0), 3, "Delay before batch jobs are scheduled."),
    _number("max_switch_wait", _seconds(0), 300, "Longest wait for --switches."),
    _number("delay_boot", _up_to(), 0),
    _number("build_queue_timeout", _up_to(lowest=100), 2_000_000),
    _number("bb_array_stage_cnt", _up_to(), 10),
    _number("correspond_after_task_cnt", _up_to(), 10),
    _number("max_array_tasks", _up_to(), None),
    _number("max_script_size", _up_to(512 * 1024**2), 4 * 1024**2),
    _number("max_submit_line_size", _up_to(2 * 1024**2), 1024**2, since=(23, 11)),
    _number("requeue_delay", _seconds(0), 120, since=(25, 11)),
    _number("step_retry_count", _up_to(), 8),
    _number("step_retry_time", _seconds(0), 60),
    *map(
        _flag,
        (
            "allow_zero_lic",
            "assoc_limit_stop",
            "defer",
            "disable_hetjob_steps",
            "disable_job_shrink",
            "enable_user_top",
            "Ignore_NUMA",
            "ignore_prefer_validation",
            "no_backup_scheduling",
            "nohold_on_prolog_fail",
            "pack_serial_at_end",
            "permit_job_expansion",
            "reduce_completing_frag",
            "salloc_wait_nodes",
            "sbatch_wait_nodes",
            "spec_cores_first",
            "whole_hetjob",
        ),
    ),
    _flag("defer_batch", since=(23, 2)),
    _flag("extra_constraints", since=(23, 11)),
    _flag("time_min_as_soft_limit", since=(23, 11)),
    _flag("ignore_constraint_validation", since=(24, 11)),
    _flag("requeue_on_resume_failure", since=(25, 5)),
)
# Some releases read these too, or take them as other spellings. The policy doesn't set them.
OTHER_TOKENS = frozenset(
    {
        "bf_yield_rpc_count",
        "disable_hetero_steps",
        "enable_hetjob_steps",
        "enable_job_state_cache",
        "interval",
        "jobs_per_user_per_hour",
        "max_rpc_count",
        "no_env_cache",
        "preempt_reorder_count",
        "preempt_strict_order",
        "preempt_youngest_first",
        "requeue_setup_env_fail",
        "whole_pack",
    }
)
_NO_LIMIT_AT_ZERO = re.compile(r"bf_max_job_(user|assoc|part|start)|bf_job_part|sched_max_job|partition_job|max_rpc")


def tokens(text: str | None) -> list[str]:
    return [token for token in (text or "").split(",") if token]


def token_name(token: str) -> str:
    return token.partition("=")[0].strip().lower()


def effective_parameters(text: str | None) -> Record:
    """What the scheduler makes of the text: the first of a repeated token wins, and a bad value is the default."""
    return Record().with_values({field.name: _effective(field, (text or "").lower()) for field in SCHEDULER})


def normal_value(field: Field, value: Value) -> Value:
    return None if value == 0 and _NO_LIMIT_AT_ZERO.match(field.name) else value


def _effective(field: Field, text: str) -> Value:
    if field.name.lower() not in text:  # most aren't, and each pattern below has to be compiled
        return False if isinstance(field.type, Switch) else field.default
    if isinstance(field.type, Switch):
        # A substring search, as Slurm's is: bf_continue=no turns it on.
        return re.search(re.escape(field.name.lower()) + "(?!_batch)", text) is not None
    # A number is read as C's atoi does: `bf_window=14d` is 14 minutes, and `abc` is 0.
    value = "([a-z]{3})" if isinstance(field.type, Choice) else r"(-?\d{1,12})"
    found = re.search(rf"{re.escape(field.name)}=\+?{value}?", text)
    if not found:
        return field.default
    if found[1] == "-1" and field.name in ("bf_interval", "sched_interval"):
        return None  # switched off
    try:
        return normal_value(field, field.type.parse(found[1] or "0"))
    except ValueError:
        return field.default


def with_parameter(text: str | None, field: Field, value: Value) -> str | None:
    """The text with one token set in place, or removed; every other token stays as it is."""
    if isinstance(field.type, Switch):
        replacement = [field.name] if value else []
    else:
        unset = value is None or (value == 0 and field.name == "bf_min_prio_reserve")
        replacement = [] if unset else [f"{field.name}={field.type.write(value)}"]
    kept = []
    for token in tokens(text):
        if token_name(token) == field.name.lower():
            kept += replacement
            replacement = []
        else:
            kept.append(token)
    return ",".join(kept + replacement) or None
