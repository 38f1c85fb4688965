"""Checks that a reconfigure left the controller answering and the nodes valid."""

from __future__ import annotations

import re
import time

from .client import Client, complaint
from .errors import SlurmwardError
from .wire import Json

_NODE = re.compile(r"^NodeName=(\S+) .*? State=(\S+) .*? SlurmdStartTime=(\S+)", re.MULTILINE)
_SILENT = re.compile(r"DOWN|NOT_RESPONDING|POWER|FUTURE|EXTERNAL|REBOOT_ISSUED")
_REGISTRATION_WAIT = 15
_POLL = 0.2


def await_health(client: Client, step: Json, since: float) -> None:
    """Raise if the controller isn't back within the deadline, or a node outside `already_invalid` is invalid."""
    await_controller(client, client.timeout)
    deadline = time.monotonic() + (_REGISTRATION_WAIT if step["await_nodes"] else 0)
    while True:
        nodes = _NODE.findall(client.run(["scontrol", "--all", "--oneliner", "show", "node"])["out"])
        invalid = {name for name, state, _ in nodes if "INVALID_REG" in state} - set(step["already_invalid"])
        # A slurmd judges its new config only as it restarts, some moments after the controller.
        awaited = any(
            (not started.isdigit() or int(started) < int(since)) and not _SILENT.search(state)
            for _, state, started in nodes
        )
        if not (invalid or awaited) or time.monotonic() >= deadline or (invalid and not awaited):
            break
        time.sleep(_POLL)
    if invalid:
        raise SlurmwardError(f"Slurm marked {', '.join(sorted(invalid)[:20])} invalid after the reconfigure.")


def await_controller(client: Client, patience: float) -> None:
    """Raise unless it comes to run the files on disk."""
    deadline = time.monotonic() + patience
    while True:
        result = client.run(["scontrol", "show", "config"])
        if re.search(r"^HASH_VAL += Match", result["out"], re.MULTILINE):
            return
        if time.monotonic() >= deadline:
            why = complaint(result) if result["rc"] else "it still runs the old config"
            raise SlurmwardError(f"slurmctld isn't well after the reconfigure: {why}")
        time.sleep(_POLL)
