"""The exported policy as commented YAML. It holds no date, so that the same cluster gives the same file."""

from __future__ import annotations

import io
import json
import textwrap
from collections.abc import Sequence

from ruamel.yaml import YAML

from ...module_utils.wire import Json
from ..policy.model import VERSION
from ..prose import some

_COMMENTS = {
    "config": "Settings of slurm.conf that are safe to change while jobs run. `+x` asks for x, and allows more.",
    "backfill": "Tokens of SchedulerParameters.",
    "gres": "The type of each node's GPUs.",
    "qos": "All clusters of a database share these.",
    "accounts": "Each account follows its parent. The values are each association's own, not those it inherits.",
    "partitions": "As the controller runs them.",
    "reservations": "Those that haven't ended.",
    "short_pools": "GPUs that are kept for short jobs.",
}


def policy_text(cluster: str, sections: Json, left_out: Sequence[str]) -> str:
    head = (
        f"The Slurm cluster {cluster}, as a slurmward policy. Defaults are left out. "
        "What a policy doesn't name is left alone, so delete whatever you don't want it to hold."
    )
    omissions = _comment(f"Left out, as a policy can't say them: {some(left_out, 50, '; ')}.") if left_out else ""
    blocks = [_comment(_COMMENTS[name]) + _yaml({name: section}) for name, section in sections.items()]
    return "\n".join([f"---\n{_comment(head)}{omissions}version: {VERSION}\n", *blocks])


def _comment(text: str) -> str:
    printable = "".join(character if character.isprintable() else "?" for character in text)
    return textwrap.fill(printable, 110, initial_indent="# ", subsequent_indent="# ") + "\n"


def _yaml(data: Json) -> str:
    yaml = YAML(typ="safe")
    yaml.default_flow_style, yaml.width = None, 110
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    # The copy shares no object, which YAML would write as an anchor.
    yaml.dump(json.loads(json.dumps(data)), text)
    return text.getvalue()
