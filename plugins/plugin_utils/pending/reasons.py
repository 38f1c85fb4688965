"""Each of Slurm's reasons in plain words, and what it is taken to mean when nothing more can be found."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .obstacle import JOB, Obstacle, Verdict

RELEASE = ("scontrol", "release", JOB)


class Reason(NamedTuple):
    kind: str  # `queue` if the job only awaits its turn; otherwise the cause that it stands for
    verdict: Verdict
    text: str


_TURN = "queue"
_TOPOLOGY = "The network topology has no free block or switch of the size that it needs."
_FAILED_RUN = {
    "NodeDown": "a node failed",
    "SystemFailure": "Slurm or a file system failed",
    "JobLaunchFailure": "it couldn't be launched",
    "NonZeroExitCode": "it exited with an error",
    "RaisedSignal": "a signal ended it",
    "TimeLimit": "it reached its time limit",
    "InactiveLimit": "it was inactive for longer than InactiveLimit",
    "OutOfMemory": "it ran out of memory",
}
# By the reason's first word, or by how the text that replaces it begins.
_REASONS = {
    "None": Reason(_TURN, "waits", "The scheduler hasn't looked at it yet."),
    "Priority": Reason(_TURN, "waits", "Jobs of higher priority are ahead of it."),
    "Resources": Reason(_TURN, "waits", "It is next, and waits for resources to come free."),
    "WaitingForScheduling": Reason(_TURN, "waits", "The scheduler hasn't looked at it yet."),
    "SchedDefer": Reason(_TURN, "waits", "SchedulerParameters=defer leaves it to the next scheduling pass."),
    "Nodes required for job are DOWN": Reason(_TURN, "waits", "Its nodes are down, drained or kept for other jobs."),
    "ReqNodeNotAvail": Reason(_TURN, "waits", "A node that it needs is down, drained, reserved or in use."),
    "Reservation": Reason(_TURN, "waits", "It waits for a reservation to begin, to end or to have room."),
    **dict.fromkeys(
        (
            *("Requested topology", "Required nodes", "No suitable topology", "Insufficient resources in topology"),
            *("Weight-based selection", "Exceeded maximum node limit", "Topology", "Segment"),
        ),
        Reason(_TURN, "waits", _TOPOLOGY),
    ),
    "Prolog": Reason("starting", "waits", "Its prolog is running."),
    "Cleaning": Reason("starting", "waits", "It was requeued, and its last run is still being cleaned up."),
    "BeginTime": Reason("begin-time", "waits", "Its earliest start time had not come when Slurm last looked."),
    "Dependency": Reason("dependency", "unknown", "It depends on another job."),
    "DependencyNeverSatisfied": Reason("dependency-failed", "never", "A job that it depends on ended the wrong way."),
    "JobArrayTaskLimit": Reason("array-limit", "waits", "Its array already runs as many tasks as its % limit allows."),
    "Licenses": Reason("licenses", "unknown", "A licence that it needs isn't free."),
    "JobHeldUser": Reason("held-by-user", "held", "Its owner holds it."),
    "JobHeldAdmin": Reason("held-by-admin", "held", "An administrator holds it."),
    "JobHoldMaxRequeue": Reason("launch-failed", "held", "It was requeued MaxBatchRequeue times, and so is held."),
    "launch fail": Reason("launch-failed", "held", "It failed to launch, often through a failing Prolog, and is held."),
    "user env retrieval": Reason("launch-failed", "held", "Its owner's login environment couldn't be read."),
    "job requeued in": Reason("requeued-held", "held", "It was requeued and held, by command or for its exit code."),
    "BadConstraints": Reason("bad-constraints", "held", "Slurm found no nodes that could ever take it, and held it."),
    "Constraints": Reason("bad-constraints", "unknown", "No node meets its --extra constraints at present."),
    "ReservationDeleted": Reason("reservation-gone", "held", "Its reservation ended or was deleted, so Slurm held it."),
    "ReservationInvalid": Reason(
        "reservation-gone", "held", "Its reservation can no longer be used, so Slurm held it."
    ),
    "InvalidAccount": Reason("no-association", "needs_admin", "Its user has no association with its account."),
    "InvalidQOS": Reason("qos-not-granted", "needs_admin", "Its QOS is gone, or isn't granted to its user."),
    "QOSNotAllowed": Reason("partition-access", "needs_admin", "Its partition doesn't take its QOS."),
    "Job's QOS not permitted": Reason("partition-access", "needs_admin", "Its partition doesn't take its QOS."),
    "AccountNotAllowed": Reason("partition-access", "needs_admin", "Its partition doesn't take its account."),
    "Job's account not": Reason("partition-access", "needs_admin", "Its partition doesn't take its account."),
    "uid ": Reason("partition-access", "needs_admin", "Its user isn't in a Unix group that its partition allows."),
    "PartitionConfig": Reason("partition-config", "unknown", "Its partition's size or access rules keep it out."),
    "PartitionDown": Reason("partition-down", "unknown", "Its partition is down."),
    "PartitionInactive": Reason("partition-down", "unknown", "Its partition is inactive."),
    "PartitionNodeLimit": Reason("partition-nodes", "unknown", "Its node count is outside its partition's bounds."),
    "PartitionTimeLimit": Reason("partition-time", "unknown", "Its time limit is above its partition's."),
    "MaxMemPerLimit": Reason("partition-memory", "unknown", "It asks more than MaxMemPerCPU or MaxMemPerNode."),
    "QOSUsageThreshold": Reason("usage-threshold", "unknown", "Its fair share is below its QOS's UsageThreshold."),
    "AccountingPolicy": Reason("limit-reached", "unknown", "A limit of its QOS or association stops it."),
    "DeadLine": Reason("deadline", "never", "It can no longer finish before its --deadline."),
    "FedJobLock": Reason("other", "unknown", "Another cluster of the federation is trying to start it."),
    "BurstBufferResources": Reason("other", "unknown", "There isn't enough burst buffer space."),
    "BurstBufferStageIn": Reason("other", "unknown", "Its files are being staged into the burst buffer."),
    "BurstBufferOperation": Reason("other", "needs_admin", "A burst buffer operation failed."),
    "FrontEndDown": Reason("other", "needs_admin", "No front-end node is up to run its script."),
    "BlockMaxError": Reason("other", "needs_admin", "Its block has too many failed nodes."),
    "BlockFreeAction": Reason("other", "unknown", "Its block is being freed."),
    "PowerNotAvail": Reason("other", "unknown", "Starting it would pass the cluster's power cap."),
    "PowerReserved": Reason("other", "unknown", "The power that it needs is reserved."),
    "MaxPoweredUpNodes": Reason("other", "unknown", "Starting it would power up more nodes than max_powered_nodes."),
    "MpiPortsBusy": Reason("other", "unknown", "Too few of the ports in MpiParams are free."),
    "NvidiaImexChannels": Reason("other", "unknown", "No NVIDIA IMEX channel is free."),
    **{word: Reason("other", "unknown", f"It is back in the queue after {why}.") for word, why in _FAILED_RUN.items()},
}
_LIMIT = re.compile(r"(QOS|Assoc(?:iation)?|(?=Max))(Grp|Max|Min|Job|Resource|Time)(\w*)")
_LIMITED = {
    "Submit": "queued jobs",
    "Job": "running jobs",
    "Wall": "run time",
    "Time": "run time",
    "CPU": "CPUs",
    "Cpu": "CPUs",
    "Mem": "memory",
    "Node": "nodes",
    "GRES": "GPUs or other GRES",
    "Energy": "energy",
    "License": "licences",
    "BB": "burst buffer space",
    "Billing": "billing units",
}


@lru_cache(maxsize=4096)
def meaning(reason: str) -> Reason:
    if found := _REASONS.get(re.split(r"[,:]", reason)[0]):
        return found
    if re.match(r"Reservation .* (was deleted|is invalid|has ended)", reason):
        return _REASONS["ReservationDeleted" if reason.endswith("deleted") else "ReservationInvalid"]
    if limit := _LIMIT.fullmatch(reason):
        return Reason("limit-reached", "unknown", _limit_text(*limit.groups()))
    if reason.startswith("Job is at or exceeds"):
        return Reason("budget-spent", "needs_admin", f"{reason}.")
    sentences = (
        found for start, found in _REASONS.items() if (" " in start or "-" in start) and reason.startswith(start)
    )
    return next(sentences, Reason("other", "unknown", f"Slurm says: {reason}"))


def _limit_text(holder: str, kind: str, rest: str) -> str:
    name = rest if rest != "Limit" else kind
    what = next((words for start, words in _LIMITED.items() if name.startswith(start)), "a tracked resource")
    if "Minutes" in name or "Mins" in name:
        what += " multiplied by " + ("running jobs' remaining time" if "Run" in name else "time")
    per = re.search(r"Per(Job|Node|User|Account)", name)
    scope = f" per {per[1].lower()}" if per else " for all its jobs together" if kind == "Grp" else ""
    whose = "association" if holder.startswith("Assoc") else "QOS"
    return f"Its {whose} has a {'minimum' if kind == 'Min' else 'limit'} on {what}{scope}."


def as_obstacle(reason: str) -> Obstacle:
    """For a reason that the cluster's figures don't account for."""
    kind, verdict, text = meaning(reason)
    if verdict == "held":
        return _hold(kind, text)
    if verdict == "unknown" and kind != "other":
        text += " The figures that can be read don't bear that out; Slurm may not have looked again since they changed."
    return Obstacle(verdict, kind, text, "Ask an administrator." * (verdict == "needs_admin"))


def _hold(cause: str, text: str) -> Obstacle:
    advice = {
        "launch-failed": "First find the fault: slurmd's log on the node names it, and `sinfo -R` a drained node.",
        "reservation-gone": "It then runs outside the reservation.",
        "bad-constraints": "If Slurm holds it again, the request must change.",
    }.get(cause, "")
    return Obstacle("held", cause, text, advice, RELEASE, by_admin=cause not in ("held-by-user", "requeued-held"))
