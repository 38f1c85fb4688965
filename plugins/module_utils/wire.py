"""What the control node and the Slurm host say to each other."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import zlib
from typing import Any

Json = dict[str, Any]


def pack(message: Json) -> str:
    """One opaque string: Ansible neither walks it, templates it nor prints it readably."""
    return base64.b64encode(zlib.compress(json.dumps(message).encode(), 1)).decode()


def unpack(text: str) -> Json:
    message: Json = json.loads(zlib.decompress(base64.b64decode(text)))
    return message


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()


def select(pattern: str, output: str) -> set[str]:
    """The parts of a command's output that a precondition is about."""
    return {"|".join(match.groups("") or (match[0],)) for match in re.finditer(pattern, output, re.MULTILINE)}
