"""Reservations."""

from __future__ import annotations

from ...module_utils.wire import Json
from .hostlist import expand
from .output import scontrol_pairs, scontrol_records
from .record import Record
from .snapshot import Read
from .units import read_tres

RESERVATIONS = Read("reservations", ("scontrol", "--oneliner", "show", "reservation"), private="reservations")
READS = (RESERVATIONS,)


def parse_reservations(result: Json) -> dict[str, Record]:
    reservations = {}
    for text in scontrol_records(result["out"], "ReservationName"):
        pairs = scontrol_pairs(text)
        reservations[pairs["ReservationName"]] = Record().with_values(
            {
                "nodes": [] if pairs["Nodes"] == "(null)" else sorted(expand(pairs["Nodes"])),
                "flags": sorted(filter(None, pairs["Flags"].split(","))),
                "tres": read_tres(pairs["TRES"]),
            }
        )
    return reservations
