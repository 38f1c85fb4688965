"""The two shapes of Slurm's text output."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...module_utils.wire import Json

_PAIR = re.compile(r"(?:^| )([A-Z][\w/:]*)=(\S*)")


def sacctmgr_read(entity: str, columns: Sequence[str], *options: str) -> tuple[str, ...]:
    return ("sacctmgr", "--noheader", "--parsable2", "show", entity, *options, "format=" + ",".join(columns))


def sacctmgr_columns(result: Json) -> list[str]:
    """Taken from the command itself, so that a snapshot saved by any release still opens."""
    columns: list[str] = result["argv"][-1].removeprefix("format=").split(",")
    return columns


def sacctmgr_rows(result: Json) -> Iterator[dict[str, str]]:
    """For output with no free text in it."""
    columns = sacctmgr_columns(result)
    for line in result["out"].split("\n")[:-1]:
        yield dict(zip(columns, line.split("|"), strict=False))


def free_text(output: str, names: Sequence[str]) -> dict[str, str]:
    """From `name|text` rows for `names` in order, where the text can itself hold `|` and line breaks."""
    starts, position, output = {}, 0, "\n" + output
    for name in names:
        found = output.find(f"\n{name}|", position)
        if found >= 0:
            starts[name], position = found, found + 1
    ends = [*list(starts.values())[1:], len(output) - 1]
    return {name: output[start + len(name) + 2 : end] for (name, start), end in zip(starts.items(), ends, strict=False)}


def scontrol_records(output: str, first_key: str) -> list[str]:
    """The text of each object in `scontrol --oneliner show`."""
    return [f"{first_key}={text}" for text in f"\n{output}".split(f"\n{first_key}=")[1:]]


def scontrol_pairs(record: str) -> dict[str, str]:
    """Free text comes last in a record, so the first of a repeated key is the real one."""
    return dict(reversed(_PAIR.findall(record)))
