"""GPUs with no type."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.gres.hardware import counts, node_subject, own_files
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    conf, own = cluster.conf, cluster.derive(own_files)
    by_suggestion: dict[str | None, list[str]] = {}
    for name, node in cluster.nodes.items():
        if None in counts(node.gres):
            kinds = list(counts(own.get(name, conf).gres.lines_for(name)))
            by_suggestion.setdefault(kinds[0] if len(kinds) == 1 else None, []).append(name)
    for kind, names in by_suggestion.items():
        total = sum(counts(cluster.nodes[name].gres)[None] for name in names)
        yield RULE.finding(
            node_subject(names),
            f"Its {total} GPUs have no type, so no job can ask for the model, and no cap or report can tell it apart.",
            f'gres.types: {{"{compress(names)}": {kind or "MODEL"}}}'
            + ("" if kind else ", with the model in lower case"),
            policy={"gres": {"types": {compress(names): kind}}} if kind else None,
            caution="Adding a type spares running jobs, but changing it later needs the nodes drained.",
            at=conf.nodes[names[0]].location if names[0] in conf.nodes else None,
        )


RULE = Rule(
    id="gres-untyped",
    area="GRES",
    severity="warning",
    summary="A node's GPUs have no type, so jobs, caps and reports can't tell models apart.",
    wrong="`Gres=gpu:8`",
    right="`Gres=gpu:h100:8`, with `Type=h100` in gres.conf",
    check=check,
)
