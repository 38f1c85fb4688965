"""Partitions, as the controller runs them and as slurm.conf defines them."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from .conf.grammar import PARTITION_FORMS, fits
from .fields import Field, Table
from .output import scontrol_pairs, scontrol_records
from .qos import PREEMPT_MODE
from .record import Record
from .settings import job_defaults
from .snapshot import Read
from .values import Choice, Count, Hosts, Memory, Name, Switch, Text, Time, ValueType, Words

if TYPE_CHECKING:
    from .conf import SlurmConf


class _OverSubscribe(ValueType):
    label = "word"

    def parse(self, text: str) -> str:
        word = {"TRUE": "YES", "FALSE": "NO", "YES:1": "NO"}.get(text.upper(), text.upper())
        if not re.fullmatch(r"NO|EXCLUSIVE|(YES|FORCE)(:[1-9]\d{0,3})?", word):
            raise ValueError(f"{text!r} isn't one of NO, EXCLUSIVE, YES, YES:n, FORCE, FORCE:n")
        return f"{word}:4" if word in ("YES", "FORCE") else word


_NAMES = Words(Name(), "ALL")
_SMALL = Count(highest=65533)

PARTITION = Table(
    Field("nodes", "Nodes", Hosts(), "Host list, NodeSet names or ALL."),
    Field("default", "Default", Switch(), "Takes jobs that name no partition.", default=False),
    Field("state", "State", Choice(("UP", "DOWN", "DRAIN", "INACTIVE")), "UP, DOWN, DRAIN or INACTIVE.", default="UP"),
    Field("max_time", "MaxTime", Time(), "Longest time limit of a job.", clear="UNLIMITED"),
    Field("default_time", "DefaultTime", Time(), "Time limit of a job that names none."),
    Field("qos", "QOS", Name(), "A QOS whose limits apply to every job here."),
    Field("allow_qos", "AllowQos", _NAMES, "The only QOS that may run here.", clear="ALL"),
    Field("deny_qos", "DenyQos", _NAMES, "QOS that may not run here."),
    Field("allow_accounts", "AllowAccounts", _NAMES, "The only accounts that may run here.", clear="ALL"),
    Field("deny_accounts", "DenyAccounts", _NAMES, "Accounts that may not run here."),
    Field("allow_groups", "AllowGroups", Words(Name(lower=False), "ALL"), "The only Unix groups.", clear="ALL"),
    Field("alloc_nodes", "AllocNodes", Hosts(everything="ALL"), "The only hosts to submit from.", clear="ALL"),
    Field("alternate", "Alternate", Name(lower=False), "Takes its jobs while it is DRAIN or INACTIVE."),
    Field("def_cpu_per_gpu", "DefCpuPerGPU", Count(lowest=1), "CPUs per GPU of a job that names none."),
    Field("def_mem_per_gpu", "DefMemPerGPU", Memory(), "Memory per GPU of a job that names none."),
    Field("def_mem_per_cpu", "DefMemPerCPU", Memory(), "Memory per CPU of a job that names none.", clear="0"),
    Field("def_mem_per_node", "DefMemPerNode", Memory(), "Memory per node of a job that names none."),
    Field("max_mem_per_cpu", "MaxMemPerCPU", Memory(), "Most memory per CPU.", clear="0"),
    Field("max_mem_per_node", "MaxMemPerNode", Memory(), "Most memory per node."),
    Field("max_nodes", "MaxNodes", Count(), "Most nodes of a job.", clear="UNLIMITED"),
    Field("min_nodes", "MinNodes", Count(), "Fewest nodes of a job.", default=0),
    Field("max_cpus_per_node", "MaxCPUsPerNode", Count(), "Most CPUs used on a node.", clear="UNLIMITED"),
    Field("max_cpus_per_socket", "MaxCPUsPerSocket", Count(), "Most on a socket.", clear="UNLIMITED", since=(23, 2)),
    Field("priority_tier", "PriorityTier", _SMALL, "Higher tiers are scheduled first, and can preempt.", default=1),
    Field("priority_job_factor", "PriorityJobFactor", _SMALL, "Weight in job priority.", default=1),
    Field("preempt_mode", "PreemptMode", Words(PREEMPT_MODE), "How its jobs are preempted; else the cluster's mode."),
    Field("grace_time", "GraceTime", Time(unit=1, step=1, clock=False), "Notice before preemption.", default=0),
    Field(
        "over_time_limit", "OverTimeLimit", Time(clock=False, highest=65533 * 60), "How long jobs may overrun.", unset=0
    ),
    Field("over_subscribe", "OverSubscribe", _OverSubscribe(), "Sharing of CPUs.", default="NO", aliases=("Shared",)),
    Field("exclusive_user", "ExclusiveUser", Switch(), "One user per node.", default=False),
    Field("disable_root_jobs", "DisableRootJobs", Switch(), "Refuses root's jobs.", default=False),
    Field("root_only", "RootOnly", Switch(), "Takes only jobs that root submits.", default=False),
    Field("req_resv", "ReqResv", Switch(), "Takes only jobs in a reservation.", default=False),
    Field("hidden", "Hidden", Switch(), "Left out of sinfo and squeue by default.", default=False),
    Field("lln", "LLN", Switch(), "Prefers the least loaded nodes.", default=False),
    Field("tres_billing_weights", "TRESBillingWeights", Text(), "What each TRES is billed."),
)
MEMORY_FIELDS = ("def_mem_per_cpu", "def_mem_per_node", "max_mem_per_cpu", "max_mem_per_node")
_UNLIMITED = ("UNLIMITED", "INFINITE")
_ENDLESS_OVERRUN = 65535
# What scontrol prints, as memory per CPU, for either kind of memory that slurm.conf gives as UNLIMITED.
_ENDLESS_MEMORY = str(2**63 - 1)

PARTITIONS = Read("partitions", ("scontrol", "--all", "--oneliner", "show", "partition"), private="partitions")
READS = (PARTITIONS,)


def parse_partitions(output: str) -> dict[str, Record]:
    partitions = {}
    for text in scontrol_records(output, "PartitionName"):
        pairs = {key.lower(): value for key, value in scontrol_pairs(text).items()}
        partitions[pairs["partitionname"]] = _record(pairs | job_defaults(pairs.get("jobdefaults", "")))
    return partitions


def defined_partitions(conf: SlurmConf) -> dict[str, Record]:
    """What the controller would run after reading these files."""
    partitions = {}
    default = None
    for name, entry in conf.partitions.items():
        own = {key: item.value for key, item in entry.settings.items() if fits(PARTITION_FORMS, key, item.value)}
        inherited = {
            "preemptmode": conf.value("PreemptMode") or "off",
            "disablerootjobs": conf.value("DisableRootJobs") or "",
        }
        record = _record({**inherited, **own, "nodes": ""})
        longest = record.number("max_time")
        if longest is not None and (record.number("default_time") or 0) > longest:
            record = record.with_values({"default_time": None})  # slurmctld drops it
        partitions[name] = record.with_values({"nodes": sorted(set(conf.partition_nodes(name))), "default": False})
        default = name if record["default"] else default
    if default:
        partitions[default]["default"] = True
    return partitions


def _record(pairs: dict[str, str]) -> Record:
    exclusive = pairs.get("exclusive", "").upper()
    if exclusive == "NODE":
        pairs["oversubscribe"] = "EXCLUSIVE"
    if exclusive == "USER":
        pairs["exclusiveuser"] = "YES"
    overrun = pairs.get("overtimelimit", "")
    if overrun.upper() in _UNLIMITED or (overrun.isdecimal() and int(overrun) > _ENDLESS_OVERRUN):
        pairs["overtimelimit"] = str(_ENDLESS_OVERRUN)
    for key in (PARTITION[name].keyword.lower() for name in MEMORY_FIELDS):
        if pairs.get(key, "").upper() in (*_UNLIMITED, _ENDLESS_MEMORY):
            pairs[key] = "0"
    record = PARTITION.defaults
    for pair in pairs.items():
        # A value that Slurm wouldn't take either is the restart-would-fail rule's to report.
        with suppress(ValueError):
            field = PARTITION.find(pair[0])
            if field and (value := field.type.read(pair[1])) is not None:
                record = record.with_values({field.name: value})
    overruled = {
        "deny_qos": "allow_qos",
        "deny_accounts": "allow_accounts",
        "def_mem_per_cpu": "def_mem_per_node",
        "max_mem_per_cpu": "max_mem_per_node",
    }
    ignored = [name for name, winner in overruled.items() if winner in record]
    ignored += [name for name in MEMORY_FIELDS if record.get(name) == 0]
    modes = [mode for mode in record.words("preempt_mode") if mode != "gang"]
    return record.with_values({**dict.fromkeys(ignored), "preempt_mode": modes or ["off"]})
