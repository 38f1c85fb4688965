"""Plans the `gres` section."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from ...cluster.conf import SlurmConf, parse_gres
from ...cluster.conf.gres_spec import with_types
from ...cluster.gres.hardware import counts, node_subject, own_files, show_counts
from ...cluster.gres.retyping import Renames, Retyping, new_type
from ...cluster.hostlist import HostlistError, compress
from ...cluster.hosts import is_running
from ...cluster.model import Cluster
from ...policy.sections.gres import GresPolicy, Types
from ..draft import Draft
from ..gres.migration import Due, migrate, resume_settled

# Nodes that share a change share the object, and so its cached answers.
_retyping = cache(Retyping)


def plan(draft: Draft, policy: GresPolicy) -> None:
    cluster = draft.cluster
    declared = _by_node(cluster.conf, policy.types)
    due = [item for name, types in declared.items() for item in _due(cluster, name, types)]
    migrate(draft, due, policy.drain_batch)
    resume_settled(draft, declared.keys() - {item.node for item in due})
    if policy.require_types:
        _require_types(draft, declared)


def _by_node(conf: SlurmConf, declared: list[Types]) -> dict[str, Types]:
    by_node: dict[str, Types] = {}
    for types in declared:
        for name in _gpu_nodes(conf, types):
            earlier = by_node.get(name, types)
            if earlier.key.layer is types.key.layer and (earlier.only, earlier.renames) != (types.only, types.renames):
                raise types.key.error(f"{name} gets another type at {earlier.key.where}")
            by_node[name] = types
    return by_node


def _gpu_nodes(conf: SlurmConf, types: Types) -> list[str]:
    try:
        names = conf.resolve_nodes(types.key)
    except HostlistError as error:
        raise types.key.error(str(error)) from None
    if missing := next((name for name in names if name not in conf.nodes), None):
        raise types.key.unknown("node", conf.nodes, missing)
    if with_gpus := [name for name in names if counts(parse_gres(conf.nodes[name].value("Gres")))]:
        return with_gpus
    raise types.key.error("slurm.conf gives none of these nodes a GPU")


def _due(cluster: Cluster, name: str, types: Types) -> Iterator[Due]:
    text = cluster.conf.nodes[name].value("Gres") or ""
    wanted = with_types(text, partial(new_type, renames=_renames(name, text, types)))
    item, node = f"gres {types.key}", cluster.nodes.get(name)
    if wanted != text:
        yield Due(name, item, _retyping(text, wanted))
    elif cluster.has_unapplied_edits and node and is_running(node) and counts(node.gres) != counts(parse_gres(text)):
        yield Due(name, item, _retyping(show_counts(counts(node.gres)), text), on_disk=True)
    elif _stale_gres_conf(cluster, name, _retyping(text, text)):
        yield Due(name, item, _retyping(text, text))


def _renames(name: str, text: str, types: Types) -> Renames:
    present = counts(parse_gres(text))
    if types.renames is None:
        if len(present) > 1:
            raise types.key.error(f"{name} has several types ({text}): say which to rename, as {{old: new}}")
        return dict.fromkeys(present, types.only)
    if present.keys().isdisjoint({*types.renames, *types.renames.values()}):
        raise types.key.error(f"{name} has {text}, with none of these types; their case matters")
    return types.renames


def _stale_gres_conf(cluster: Cluster, name: str, retyping: Retyping) -> bool:
    """With AutoDetect the two files needn't spell the type alike."""
    gres = cluster.derive(own_files).get(name, cluster.conf).gres
    return not gres.autodetect(name) and retyping.alters(gres.lines_for(name))


def _require_types(draft: Draft, declared: dict[str, Types]) -> None:
    untyped = [name for name, node in draft.cluster.nodes.items() if None in counts(node.gres) and name not in declared]
    if untyped:
        draft.wait(
            node_subject(untyped),
            "Its GPUs have no type, which the policy requires.",
            f'gres.types: {{"{compress(untyped)}": MODEL}}, with the model in lower case',
        )
