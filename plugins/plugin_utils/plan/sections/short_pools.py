"""Plans the `short_pools` section: picks each pool's method, and removes what its other methods made."""

from __future__ import annotations

from collections.abc import Sequence

from ...cluster.hostlist import compress
from ...cluster.pools import nearest_node_count, partition_pools, split_name
from ...cluster.reservations import is_floating
from ...cluster.selection import is_cons_tres
from ...cluster.snapshot import UnavailableError
from ...cluster.versions import show_version
from ...policy.document import Key
from ...policy.sections.short_pools import SHORT_POOL, Pool
from ...prose import count
from ...rules.model import flow
from ..draft import Draft
from ..pools import by_gpus, by_nodes, by_partition
from ..pools.target import Target, own_reservations, settle, target_of


def plan(draft: Draft, pools: dict[str, Pool]) -> None:
    for name, pool in pools.items():
        if name in draft.policy.sections.get("reservations", ()):
            raise pool.key.error("the section reservations has this name too; a pool owns the reservation of its name")
    if draft.cluster.offline:
        # The files show neither the release, which picks the method, nor dynamic nodes.
        raise UnavailableError("it needs the live cluster, and this audit is offline")
    cluster = draft.projected
    targets = [target_of(cluster, name, pool, pool.settings) for name, pool in pools.items() if pool.settings]
    for name, pool in pools.items():
        if pool.settings is None:
            _remove(draft, name)
    methods = {target.name: _method(draft, target) for target in targets}
    taken: set[str] = set()
    shorter: list[Target] = []
    for target in sorted(targets, key=lambda target: (methods[target.name] != "nodes", target.max_time, target.name)):
        method, key = methods[target.name], pools[target.name].key
        if method == "partition":
            by_partition.plan(draft, target, key, "Method partition, as the policy asks.")
            continue
        if method == "nodes":
            complete = _plan_nodes(draft, target, taken, [other for other in targets if methods[other.name] == "nodes"])
        else:
            rest = Target(target.name, target.settings, [node for node in target.nodes if node.name not in taken])
            complete = _plan_gpus(draft, rest, key, shorter)
            shorter.append(rest)
        if complete:
            by_partition.remove(draft, target.name)
        elif target.name in draft.cluster.derive(partition_pools) and all(
            h.subject != target.item for h in draft.holds
        ):
            draft.wait(target.item, "Its partition and QOS stay until its reservations stand.", "Run remediate again.")


def _remove(draft: Draft, pool: str) -> None:
    """A fixed reservation of the pool's name was never the pool's."""
    own = own_reservations(draft.cluster, pool)
    settle(draft, pool, {n: r for n, r in own.items() if not split_name(n)[1] and not is_floating(r)}, "")
    by_partition.remove(draft, pool)


def _method(draft: Draft, target: Target) -> str:
    if target.settings["method"] != "auto":
        return target.settings.text("method")
    safe = draft.cluster.can("gpu_reservations_survive_new_nodes")
    return "gpus" if safe and "gpus_per_node" in target.settings else "nodes"


def _reason(draft: Draft, target: Target) -> str:
    if target.settings["method"] != "auto":
        return "as the policy asks"
    return "as the policy counts whole nodes" if "node_count" in target.settings else f"since {_gpu_support(draft)}"


def _gpu_support(draft: Draft) -> str:
    cluster = draft.cluster
    slurm = f"Slurm {show_version(cluster.version)}" if cluster.version else "Slurm"
    if not cluster.can("gpu_reservations"):
        return f"{slurm} can't reserve GPUs, which works from 25.05.3 and is safe from 26.05"
    if not cluster.can("gpu_reservations_work"):
        return f"GPU reservations starve jobs on {slurm}; they work from 25.05.3 and are safe from 26.05"
    if not cluster.can("gpu_reservations_survive_new_nodes"):
        return f"a GPU reservation can crash slurmctld on {slurm}, which is fixed in 26.05"
    return f"{slurm} reserves GPUs safely"


def _plan_gpus(draft: Draft, target: Target, key: Key, shorter: Sequence[Target]) -> bool:
    if not target.nodes:
        raise key.error("other pools keep all of its nodes whole")
    if not draft.cluster.can("gpu_reservations_work"):
        draft.refuse(target.item, f"The method gpus won't work: {_gpu_support(draft)}.", _alternatives(target))
        return False
    if not is_cons_tres(draft.cluster) or not draft.cluster.has_database:
        message = "Slurm reserves GPUs only with select/cons_tres and slurmdbd."
        draft.refuse(target.item, message, _alternatives(target))
        return False
    if crowded := by_gpus.without_spare_cores(draft.projected, target):
        message = (
            f"It would take every core of {compress(crowded)}, and so shut long jobs out. Slurm reserves at least one "
            "core on each socket, and takes a node with only CPUs= to have a socket for each."
        )
        draft.refuse(target.item, message, f"Give their Sockets and CoresPerSocket. Or: {_alternatives(target)}")
        return False
    return by_gpus.plan(draft, target, shorter, f"Method gpus, {_reason(draft, target)}.")


def _plan_nodes(draft: Draft, target: Target, taken: set[str], all_by_nodes: Sequence[Target]) -> bool:
    """Adds its nodes to `taken`. It keeps off the nodes that other pools have, so that none has to move."""
    others = (draft.cluster.reservations.get(other.name) for other in all_by_nodes if other.name != target.name)
    theirs = {node for record in others if record and "tres" not in record for node in record.words("nodes")}
    nodes = by_nodes.choose(draft, target, taken | theirs) or by_nodes.choose(draft, target, taken)
    automatic = target.settings["method"] == "auto" and "gpus_per_node" in target.settings
    if nodes is None or (automatic and taken.union(nodes).issuperset(node.name for node in target.nodes)):
        size = count(target.size, "GPU")
        fault = f"No set of whole nodes has just {size}" if nodes is None else f"{size} leave no node for long jobs"
        message = f"{fault}, and {_gpu_support(draft)}." if automatic else f"{fault}."
        draft.refuse(target.item, message, _alternatives(target))
        return False
    taken.update(nodes)
    why = f"Method nodes, {_reason(draft, target)}. It keeps {compress(nodes)} for short jobs."
    return by_nodes.plan(draft, target, nodes, why)


def _alternatives(target: Target) -> str:
    shown = SHORT_POOL.show(target.settings.with_values({"method": None, "cores_per_node": None}))
    whole = {name: value for name, value in shown.items() if name != "gpus_per_node"}
    whole["node_count"] = nearest_node_count(target.nodes, target.size)
    split = {"partition": "NAME", **{name: value for name, value in shown.items() if name != "nodes"}}
    if "nodes" in whole:
        whole["nodes"] = f'"{whole["nodes"]}"'
    line = f"short_pools.{target.name}: "
    return f"Use whole nodes, {line}{flow(whole)}; or a partition, {line}{flow(split | {'method': 'partition'})}"
