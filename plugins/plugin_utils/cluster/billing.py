"""What a partition bills for the resources of a job."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .model import Cluster
from .record import Record


class Tariff(NamedTuple):
    weights: Mapping[str, float]  # by TRES; memory's is for a megabyte
    largest_only: bool = False

    def bill(self, tres: Mapping[str, float]) -> int:
        """The least that it could be: under MAX_TRES, Slurm adds licences to the largest of the others."""
        costs = [tres.get(name, 0) * weight for name, weight in self.weights.items()]
        return int(max(costs) if self.largest_only else sum(costs))


BY_CPUS = Tariff({"cpu": 1})


def tariff_of(cluster: Cluster, partition: Record) -> Tariff:
    weights = {}
    for item in filter(None, partition.text("tres_billing_weights").lower().split(",")):
        name, _, text = item.partition("=")
        digits = text.rstrip("kmgtp")
        power = " kmgtp".index(text[len(digits) :][:1] or " ")
        if digits.replace(".", "", 1).isdecimal():
            weights[name] = float(digits) / 1024 ** (power - 2 if name == "mem" and power else power)
    return Tariff(weights, "MAX_TRES" in (cluster.setting("PriorityFlags") or "").upper()) if weights else BY_CPUS
