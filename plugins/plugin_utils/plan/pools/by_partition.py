"""The method `partition`: a short partition on the same nodes, and a QOS that caps the GPUs of the long one."""

from __future__ import annotations

from ...cluster.hostlist import compress
from ...cluster.partitions import defined_partitions
from ...cluster.pools import PartitionPool, cap_description, cap_name, known_nodes, partition_pools, routing_advice
from ...cluster.record import Record
from ...policy.document import Key
from ...rules.pool_starved import without_association
from ..draft import Draft
from ..kinds.qos import blank
from ..model import Change
from .target import Target, item_of, settle

_CAPPED = "gres/gpu"  # a cap on one type would miss the jobs that name none


def plan(draft: Draft, target: Target, key: Key, why: str) -> None:
    cluster, name, qos = draft.projected, target.name, cap_name(target.name)
    long_name = target.settings.text("partition")
    long = cluster.partitions[long_name]
    if obstacle := _obstacle(draft, target, long):
        draft.refuse(target.item, *obstacle)
        return
    room = sum(node.gpus(target.gpu_type) for node in target.nodes) - target.size
    if room <= 0:
        raise key.error(f"this leaves no GPU for long jobs in {long_name}")
    cap = cluster.qos.get(qos, blank(qos)).with_values(
        {"description": cap_description(name), "grp_tres": {_CAPPED: room}}
    )
    draft.propose(Change("qos", qos, cluster.qos.get(qos), cap, target.item, why))
    draft.declare_limit(key, target.item, {_CAPPED})
    _set_cap(draft, name, long_name)
    # It follows the long partition, so that it opens the nodes to nobody new.
    default_time = min(long.number("default_time") or target.max_time, target.max_time)
    short = long.with_values({"default": False, "qos": None, "max_time": target.max_time, "default_time": default_time})
    advice = [*routing_advice(cluster, name, long_name, target.max_time)]
    if name not in draft.cluster.derive(partition_pools):  # once it stands, the rule reports this
        for finding in without_association(cluster, PartitionPool(name, qos, (long_name,), _CAPPED, room)):
            draft.findings.append(finding)
            advice += [finding.message, finding.fix]
    _propose_partition(draft, name, name, short, " ".join(advice))
    settle(draft, name, {}, "")
    draft.final_checks.append(lambda: _refuse_overriding(draft, name))


def _obstacle(draft: Draft, target: Target, long: Record) -> tuple[str, str] | None:
    cluster, name, qos = draft.projected, target.name, cap_name(target.name)
    if not cluster.has_database:
        return "The method partition needs a QOS, and this cluster has no slurmdbd.", "Use the method nodes."
    ours = cluster.qos.get(qos, Record()).text("description") == cap_description(name)
    for what, exists in ((f"QOS {qos}", qos in cluster.qos), (f"partition {name}", name in cluster.partitions)):
        if exists and not ours:
            return f"The {what} exists, and the pool didn't make it.", "Give the pool another name."
    if long.text("qos") not in ("", qos):
        message = f"Partition {target.settings['partition']} has the QOS {long['qos']}, and can have only one."
        return message, "Use the method gpus or nodes."
    nodes = known_nodes(cluster, long.words("nodes"))
    if others := [node.name for node in nodes if node.gpus(target.gpu_type) < node.gpus()]:
        message = (
            f"Partition {target.settings['partition']} has other GPUs than {target.gpu_type}, on {compress(others)}, "
            "and a cap on one type doesn't stop long jobs that name none."
        )
        return message, "Leave gpu_type out, give that type its own partition, or use the method gpus or nodes."
    return None


def _refuse_overriding(draft: Draft, pool: str) -> None:
    """The guard stops a plan that brings this about. This also catches a cap that someone has set by hand."""
    from ..guards.pool_cap import overriding

    found = draft.projected.derive(partition_pools).get(pool)
    if found and not draft.is_waived(item_of(pool)) and (message := overriding(draft.projected, found)):
        draft.refuse(item_of(pool), message, "Use the method gpus or nodes, or cap with max_tres_per_account.")


def _set_cap(draft: Draft, pool: str, long_name: str | None) -> None:
    qos = cap_name(pool)
    for name, record in {**defined_partitions(draft.conf), **draft.projected.partitions}.items():
        if name == long_name or record.get("qos") == qos:
            _propose_partition(draft, pool, name, record.with_values({"qos": qos if name == long_name else None}))


def _propose_partition(draft: Draft, pool: str, name: str, wanted: Record | None, why: str = "") -> None:
    draft.propose(Change("partition", name, draft.projected.partitions.get(name), wanted, item_of(pool), why))


def remove(draft: Draft, pool: str) -> None:
    """Whatever this method made for the pool."""
    cluster, qos = draft.cluster, cap_name(pool)
    if not cluster.has_database or cluster.qos.get(qos, Record()).text("description") != cap_description(pool):
        return
    if jobs := [job.id for job in cluster.jobs if pool in job.partitions]:
        message = f"The partition {pool} can go once its jobs have ended ({len(jobs)} now)."
        draft.wait(item_of(pool), message, "Have users stop naming it, and run remediate again.")
        return
    _set_cap(draft, pool, None)
    _propose_partition(draft, pool, pool, None)
    draft.propose(Change("qos", qos, cluster.qos[qos], None, item_of(pool)))
