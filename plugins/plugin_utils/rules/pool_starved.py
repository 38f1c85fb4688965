"""A pool's GPUs are no use to a short job that isn't scheduled, has no time limit, or finds no core or memory."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..cluster.backfill import backfill_runs
from ..cluster.gpus import first_type
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.pools import (
    PartitionPool,
    gpus_held,
    is_lasting,
    known_nodes,
    partition_pools,
    rivals,
    shut_out,
    split_name,
)
from ..cluster.record import Record
from ..cluster.reservations import cores_per_node, is_whole_nodes, reserved_gpus, window
from ..cluster.selection import default_memory, memory_setting, schedules_memory
from ..cluster.units import show_memory, show_time
from ..prose import count, some
from ._pools import partitions_of, pool_policy, pools
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    # What holds for one of a pool's reservations isn't said again for the others.
    said: set[tuple[str, str]] = set()
    for name, record in sorted(cluster.derive(pools).items()):
        pool_name = split_name(name)[0]
        found = [f for f in _of_reservation(cluster, name, record) if (pool_name, f.fix) not in said]
        said.update((pool_name, finding.fix) for finding in found)
        yield from found
    for pool in cluster.derive(partition_pools).values():
        yield from _of_partition_pool(cluster, pool)
        yield from _nothing_left(cluster, pool)
        yield from without_association(cluster, pool)


def _of_reservation(cluster: Cluster, name: str, record: Record) -> Iterator[Finding]:
    subject, offset = f"reservation {name}", record.number("offset") or 0
    partitions = partitions_of(cluster, record)
    if not backfill_runs(cluster):
        yield RULE.finding(
            subject,
            "Short jobs get into it by backfill, which is off. None starts while a long job waits ahead of it.",
            "Set SchedulerType=sched/backfill, and a bf_interval other than -1.",
            severity="error",
        )
    if untimed := [p for p, found in partitions.items() if _default_time(found) > offset]:
        yield RULE.finding(
            subject,
            f"A job with no --time gets more than {show_time(offset)} in {some(untimed)}, so it misses the pool.",
            f"Have users pass --time, or set partitions.{untimed[0]}.default_time: {show_time(offset)}",
            severity="note",
        )
    nodes = known_nodes(cluster, record.words("nodes"))
    if not any(node.in_service for node in nodes):
        message = f"All of its nodes ({compress(record.words('nodes'))}) are out of service."
        yield RULE.finding(subject, message, "Resume them. Remediate moves a pool of whole nodes to others.")
    if is_whole_nodes(record):
        yield from _reserved_by_others(cluster, name, record)
    else:
        yield from _open_to_other_types(cluster, name, record, nodes)
        yield from _few_cores(cluster, name, record, nodes[0])
        yield from _little_memory(cluster, subject, record, nodes, partitions)


def _reserved_by_others(cluster: Cluster, name: str, record: Record) -> Iterator[Finding]:
    for other, rival in sorted(rivals(cluster, split_name(name)[0]).items()):
        if shared := set(record.words("nodes")).intersection(rival.words("nodes")):
            lasting, started = is_lasting(cluster, rival), window(rival, cluster.now)[0] <= cluster.now
            yield RULE.finding(
                f"reservation {name}",
                f"The reservation {other} holds {compress(shared)} too. While it runs, short jobs can't use the "
                "pool's GPUs there.",
                f"Move {other} or the pool to other nodes."
                + (" Remediate moves the policy's pool if it has others to choose from." if lasting else ""),
                severity="warning" if lasting and started else "note",
            )


def _open_to_other_types(cluster: Cluster, name: str, record: Record, nodes: list[Node]) -> Iterator[Finding]:
    """Slurm holds a job only to the reserved GPUs of just the type that it names. A typed reservation picks twice."""
    gpus, gpu_type = reserved_gpus(record)
    missed = [node for node in nodes if (first_type(node) or "").lower() != (gpu_type or "")]
    if not gpus or not missed or not cluster.can("gpu_reservations_work"):
        return
    where, first = compress(node.name for node in missed), first_type(missed[0])
    if gpu_type:
        yield RULE.finding(
            f"reservation {name}",
            f"On {where}, which has several GPU types, long jobs that name no type can take its {gpu_type} GPUs. "
            f"Slurm keeps them off as many {first} GPUs instead.",
            "Have jobs name a type, or keep whole nodes.",
        )
    else:
        policy = pool_policy(cluster, name, record)
        yield RULE.finding(
            f"reservation {name}",
            f"It names no GPU type, so long jobs that ask for --gres=gpu:{first} ignore it on {where}.",
            "" if policy else f"Create it again with gres/gpu:{first} in TRESPerNode.",
            policy=policy,
        )


def _default_time(partition: Record) -> float:
    return partition.number("default_time") or partition.number("max_time") or math.inf


def _few_cores(cluster: Cluster, name: str, record: Record, node: Node) -> Iterator[Finding]:
    gpus = gpus_held(record, node)
    fair = node.cpus // node.threads_per_core * gpus // max(1, node.gpus())
    if cores_per_node(record) <= gpus < fair:
        policy = pool_policy(cluster, name, record)
        yield RULE.finding(
            f"reservation {name}",
            f"It keeps {count(cores_per_node(record), 'core')} with {count(gpus, 'GPU')} on {node.name}, "
            f"whose share is {fair}. Long jobs can take all the rest, and then a short job that wants more waits.",
            "" if policy else f"Create it again with cpu={fair} in TRESPerNode.",
            policy=policy,
        )


def _little_memory(
    cluster: Cluster, subject: str, record: Record, nodes: list[Node], partitions: dict[str, Record]
) -> Iterator[Finding]:
    node = max(nodes, key=lambda node: node.used_memory / max(1, node.memory))
    gpus, cpus = node.gpus() - gpus_held(record, node), node.cpus - cores_per_node(record) * node.threads_per_core
    if not schedules_memory(cluster) or cpus <= 0:
        return
    for name, partition in partitions.items():
        most = memory_setting(cluster, partition, "max_mem_per_cpu", "MaxMemPerCPU") * cpus
        if 0 < most < node.memory or node.name not in partition.words("nodes"):
            continue
        by_default = default_memory(cluster, partition, gpus, cpus, jobs=gpus)
        is_taken = node.used_memory >= node.memory * 0.99 and node.used_gpus() < node.gpus()
        how = "have taken" if is_taken else "take, by default," if not 0 < by_default < node.memory else "can take"
        share = show_memory(node.memory // node.cpus)
        yield RULE.finding(
            subject,
            f"Slurm reserves no memory. Long jobs in {name} {how} all {show_memory(node.memory)} of {node.name}, "
            "and then the pool's GPUs stand idle.",
            f"Tie memory to cores, with partitions.{name}.max_mem_per_cpu: {share} and a def_mem_per_cpu up to that.",
            severity="note" if how == "can take" else "warning",
        )


def _of_partition_pool(cluster: Cluster, pool: PartitionPool) -> Iterator[Finding]:
    subject, short = f"partition {pool.name}", cluster.partitions[pool.name]
    uncapped = [
        name
        for name, record in partitions_of(cluster, short).items()
        if name not in pool.long_partitions
        and (record.number("max_time") or math.inf) > (short.number("max_time") or 0)
    ]
    if "limits" not in cluster.enforced:
        message = f"Limits aren't enforced, so the QOS {pool.qos} leaves no GPUs for short jobs."
        yield RULE.finding(subject, message, "Run remediate with the pool's policy.", severity="error")
    elif uncapped:
        message = f"Long jobs in {some(uncapped)} share its nodes, and the QOS {pool.qos} doesn't cap them."
        yield RULE.finding(subject, message, "Use the method gpus or nodes, which binds every partition.")
    else:
        message = f"The QOS {pool.qos} caps only GPUs. Long jobs can still take all of a node's cores or memory."
        yield RULE.finding(subject, message, "Keep each job to its share, or use the method nodes.", severity="note")


def _nothing_left(cluster: Cluster, pool: PartitionPool) -> Iterator[Finding]:
    """The cap is a fixed number, so every GPU that goes out of service is one of the pool's."""
    nodes = [node for node in known_nodes(cluster, cluster.partitions[pool.name].words("nodes")) if node.gpus()]
    gpus = sum(node.gpus() for node in nodes if node.in_service)
    if pool.long_partitions and gpus <= pool.cap:
        message = f"It has {count(gpus, 'GPU')} in service, and the QOS {pool.qos} lets long jobs take {pool.cap}."
        away = compress(node.name for node in nodes if not node.in_service)
        fix = f"Resume {away}, or make the pool larger meanwhile." if away else "Run remediate with the pool's policy."
        yield RULE.finding(f"partition {pool.name}", f"{message} None is kept for short jobs.", fix)


def without_association(cluster: Cluster, pool: PartitionPool) -> Iterator[Finding]:
    if accounts := shut_out(cluster, pool):
        users = sorted({user for names in accounts.values() for user in names})
        commands = [
            f"`sacctmgr add user {','.join(names)} account={account} partition={pool.name}`"
            for account, names in accounts.items()
        ]
        yield RULE.finding(
            f"partition {pool.name}",
            f"Slurm refuses the jobs of {some(users)} in {pool.name}: their associations are per partition, "
            "and none is for this one.",
            f"Add them, with the limits and QOS that they have in {some(pool.long_partitions)}: {some(commands)}. "
            "Or use the method gpus or nodes.",
        )


RULE = Rule(
    id="pool-starved",
    area="Pools",
    severity="warning",
    summary="Short jobs can miss a pool: backfill is off, they have no time limit, or long jobs take what it needs.",
    wrong="`TRESPerNode=gres/gpu=2`, which keeps one core for each GPU, and no GPU from jobs that name a type.",
    right="`TRESPerNode=gres/gpu:h100=2,cpu=8`, with backfill on and a `MaxMemPerCPU`.",
    check=check,
)
