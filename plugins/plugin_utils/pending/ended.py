"""A job that has left the queue: how it ended, from accounting."""

from __future__ import annotations

import signal
from contextlib import suppress

from ...module_utils.wire import Json
from ..cluster.jobs import SEPARATOR, read_duration
from ..cluster.model import Cluster
from ..cluster.snapshot import Read
from ..cluster.units import clock_time, read_tres, show_memory

Row = dict[str, str]
_COLUMNS = "JobID,User,Account,Partition,QOS,State,ExitCode,Elapsed,Timelimit,ReqMem,MaxRSS,NodeList,WorkDir,JobName"
_NO_OUTPUT_FILE = 53  # slurmstepd's error 4021, cut to the 7 bits of a signal number
_EXIT_CODES = {
    126: ("not-executable", "a command couldn't be executed", "Check its permissions and its #! line."),
    127: ("command-not-found", "a command or library wasn't found", "Check PATH, modules and paths on the node."),
}
_SIGNALS = {
    4: ("illegal-instruction", "It was probably built for another kind of CPU."),
    6: ("aborted", "The program gave up; its error output says why."),
    7: ("bus-error", "Often a full /dev/shm, or a mapped file that changed."),
    8: ("arithmetic-error", "The program divided an integer by zero, or trapped a floating-point error."),
    9: ("killed", "Often the kernel, for want of memory: compare its peak with --mem."),
    11: ("segmentation-fault", "The program touched memory that it doesn't own: debug it, or raise its stack limit."),
}
_STATES = {
    "COMPLETED": ("completed", "It ended normally.", ""),
    "NODE_FAIL": (
        "node-failure",
        "A node failed under it.",
        "Submit it again; an administrator should check the node.",
    ),
    "BOOT_FAIL": ("node-failure", "A node failed to boot for it.", "Submit it again; tell an administrator."),
    "PREEMPTED": ("preempted", "A job of higher priority took its place.", "Submit it again, with --requeue."),
    "DEADLINE": ("deadline", "It couldn't finish before its --deadline.", "Submit it with a later one."),
    "RUNNING": ("running", "It is running.", ""),
    "SUSPENDED": ("suspended", "It is suspended, by preemption or by an administrator.", ""),
    "REQUEUED": ("requeued", "It was put back in the queue.", ""),
}


def record_read(job: str) -> Read:
    argv = ("sacct", "--noheader", "--parsable", "--noconvert", f"--jobs={job}", f"--delimiter={SEPARATOR}")
    return Read(f"record of job {job}", (*argv, f"--format={_COLUMNS}"), on_demand=True)


def explain_started(cluster: Cluster, job: str) -> list[Json]:
    """One entry for each task or component that isn't pending."""
    result = cluster.result(record_read(job))
    separator, columns = (word.partition("=")[2] for word in result["argv"][-2:])
    names = columns.split(",")
    steps: dict[str, list[Row]] = {}
    for cells in zip(*[iter(result["out"].split(separator))] * len(names), strict=False):
        row = dict(zip(names, cells, strict=True))
        steps.setdefault(row["JobID"].strip().partition(".")[0], []).append(row)
    return [_entry(cluster, name, rows) for name, rows in steps.items() if rows[0]["State"] != "PENDING"]


def _entry(cluster: Cluster, name: str, rows: list[Row]) -> Json:
    job = rows[0]
    cause, message, fix = _diagnosis(cluster, job, rows[1:])
    shown = {"user": "User", "account": "Account", "partition": "Partition", "qos": "QOS", "name": "JobName"}
    shown |= {"state": "State", "exit_code": "ExitCode", "elapsed": "Elapsed", "nodes": "NodeList"}
    return {
        "id": name,
        **{key: job[column] for key, column in shown.items()},
        "cause": cause,
        "message": message,
        "fix": fix,
    }


def _diagnosis(cluster: Cluster, job: Row, steps: list[Row]) -> tuple[str, str, str]:
    state = job["State"].partition(" ")[0]
    code, number = (int(part) if part.isdecimal() else 0 for part in job["ExitCode"].partition(":")[::2])
    if state == "OUT_OF_MEMORY" or (state == "FAILED" and any(step["State"] == "OUT_OF_MEMORY" for step in steps)):
        return "out-of-memory", f"It ran out of memory. {_memory(job, steps)}", "Submit it again with a larger --mem."
    if state == "TIMEOUT":
        return _timeout(job)
    if state == "CANCELLED":
        by = job["State"].partition(" by ")[2]
        return "cancelled", f"It was cancelled{f' by the user with uid {by}' if by else ''}.", ""
    if state in _STATES:
        cause, message, fix = _STATES[state]
        return cause, message + f" It was on {job['NodeList']}." * (cause == "node-failure"), fix
    if state != "FAILED":
        return "other", f"Its state is {job['State']}.", ""
    if number == _NO_OUTPUT_FILE and not code:
        message = "It ended with 0:53 before its script began: Slurm couldn't open its output or error file."
        fix = f"Create the folder of --output and --error, and make it writable; paths start from {job['WorkDir']}."
        return "output-file", message, fix
    if not number and code in (*_SIGNALS, signal.SIGTERM) and not cluster.can("sacct_shows_high_exit_codes"):
        cause, message, fix = _failure(code + 128, 0)
        doubt = f" Or else it exited with {code}: this release's sacct prints both as {code}:0."
        return cause, message + doubt, fix
    return _failure(code, number)


def _timeout(job: Row) -> tuple[str, str, str]:
    limit, elapsed = read_duration(job["Timelimit"]), read_duration(job["Elapsed"]) or 0
    if limit is None or elapsed + 60 < limit:
        message = (
            f"Slurm ended it after {job['Elapsed']}, before its own limit: a usage limit or its reservation ran out."
        )
        return "timeout", message, "Ask an administrator which; slurmctld's log names it."
    fix = f"Submit it again with a longer time, such as --time={clock_time(2 * limit)}, or have it save checkpoints."
    return "timeout", f"It reached its time limit of {job['Timelimit']}.", fix


def _memory(job: Row, steps: list[Row]) -> str:
    def megabytes(text: str) -> int:
        return int(text) >> 20 if text.isdecimal() else read_tres(f"mem={text}").get("mem", 0)

    peak = max((megabytes(step["MaxRSS"]) for step in steps), default=0)
    asked = f"It had {show_memory(megabytes(job['ReqMem']))}"
    return f"{asked}, and the highest use that was sampled is {show_memory(peak)}." if peak else f"{asked}."


def _failure(code: int, number: int) -> tuple[str, str, str]:
    if code in _EXIT_CODES:
        cause, what, fix = _EXIT_CODES[code]
        return cause, f"It exited with {code}: {what}.", fix
    # A shell exits with 128 more than the signal that ended its command.
    number = number or (code - 128 if 128 < code < 160 else 0)
    if not number:
        return "exit-code", f"Its script exited with {code}.", "The end of its output file says why."
    name = f"signal {number}"
    with suppress(ValueError):
        name += f" ({signal.Signals(number).name})"
    cause, fix = _SIGNALS.get(number, ("signal", "The end of its output file may say who sent it."))
    return cause, f"It exited with {code}, which a shell gives for {name}." if code else f"It was ended by {name}.", fix
