"""Of two limits of a kind, Slurm takes the first that is set, and not the stricter."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.hardware import GPU, gpu_partitions
from ..ceilings.rights import CAPS, TOTAL_CAPS, Route, tightest
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import some
from ._caps import CAP_FIELDS, gpu_routes, holders, policy_for, show
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    of_qos: dict[Limit, dict[Limit, None]] = {}  # the loser, and its winners
    of_associations: dict[Limit, dict[Limit, None]] = {}  # the winner, and its losers
    for rights, route in gpu_routes(cluster):
        for loser, winner in route.cancelled:
            if not _matters(cluster, route, loser):
                continue
            if loser.holder.startswith("association"):
                losers = (loser._replace(holder=name) for name in holders(rights, loser))
                of_associations.setdefault(winner, {}).update(dict.fromkeys(losers))
            elif loser.holder == f"qos {route.qos}":
                # The other way round takes OverPartQOS, which nobody sets by chance.
                of_qos.setdefault(loser, {})[winner] = None
    for loser, winners in of_qos.items():
        looser = some((f"{winner.holder} {show(winner)}" for winner in winners), 3)
        yield RULE.finding(
            loser.holder,
            f"Its cap {show(loser)} does nothing where a partition's own QOS sets a looser one: {looser}.",
            policy=policy_for(cluster, [(loser.holder, "flags", ["+OverPartQOS"])]),
            caution="All of its limits then win over a partition's, the looser ones too.",
        )
    for winner, lost in of_associations.items():
        stricter = some((f"{loser.holder} {show(loser)}" for loser in lost), 3)
        yield RULE.finding(
            winner.holder,
            f"Its {show(winner)} cancels the stricter caps of associations, for jobs under it: {stricter}.",
            policy=policy_for(cluster, [(winner.holder, winner.field, {GPU: None})]),
            caution="This removes the QOS's cap. To keep both, set the wider one on an account above the others.",
        )


def _matters(cluster: Cluster, route: Route, loser: Limit) -> bool:
    """Whether jobs on this route can really get past the cancelled cap."""
    if loser.tres != GPU or loser.field not in CAP_FIELDS:
        return False
    hardware = cluster.derive(gpu_partitions)[route.partition]
    there = hardware.widest if loser.field == "max_tres_per_node" else hardware.total
    # Another cap on one user or job doesn't make up for one that a group shares.
    shared = loser.field == "max_tres_per_account" or (loser.field == "grp_tres" and "/" not in loser.holder)
    fields = ("grp_tres", loser.field) if shared else TOTAL_CAPS if loser.field in TOTAL_CAPS else (*CAPS, loser.field)
    cap = tightest(route.limits, fields)
    return loser.amount < min(there, cap.amount if cap else there)


RULE = Rule(
    id="cap-overridden",
    area="Caps",
    severity="warning",
    summary="A GPU cap is cancelled by a looser one of the same kind: a partition's QOS beats the job's, and a QOS "
    "beats an association.",
    wrong="An account has `GrpTRES=gres/gpu=2`, and its QOS has `GrpTRES=gres/gpu=12`: the account can hold 12.",
    right="Put the wider cap on a parent account. For a job's QOS to beat a partition's, give it `OverPartQOS`.",
    check=check,
)
