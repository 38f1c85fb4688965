"""A field in words, for the modules' pages, the reference and the schema."""

from __future__ import annotations

from ..cluster.fields import Field
from ..cluster.units import MINUTE
from ..cluster.values import Choice, Time
from ..cluster.versions import OLDEST, show_version
from ..rules.model import flow


def takes(field: Field) -> str:
    if isinstance(field.type, Choice):
        return ", ".join(f"`{option}`" for option in field.type.options)
    if isinstance(field.type, Time):
        return f"time ({'minutes' if field.type.unit == MINUTE else 'seconds'})"
    return field.type.label


def default(field: Field) -> str:
    return "" if field.default is None else f"`{flow(field.show(field.default))}`"


def keyword(field: Field) -> str:
    return f"`{field.keyword}`" if field.keyword and field.keyword != field.name else ""


def since(field: Field) -> str:
    return f"Needs Slurm {show_version(field.since)}." if field.since > OLDEST else ""


def facts(field: Field) -> str:
    parts = (("Takes", takes(field)), ("Unset means", default(field)), ("Slurm's keyword", keyword(field)))
    return " ".join([*(f"{label}: {text}." for label, text in parts if text), since(field)]).strip()
