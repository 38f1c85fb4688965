"""Raw reads of a cluster, and why one isn't to be had."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils.client import complaint
from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from .versions import Version


class UnavailableError(SlurmwardError):
    """Something could not be seen. Whatever depends on it is unchecked, never passed."""


@dataclass(frozen=True)
class Read:
    """One Slurm command. Reads of the same name are its forms for different releases."""

    name: str
    argv: tuple[str, ...]
    since: Version = (0, 0)
    before: Version = (100, 0)
    private: str | None = None  # the PrivateData word that shrinks its output for ordinary users
    on_demand: bool = False  # too costly for every run: fetched by a further call when something asks
    masked: bool = False  # its output can hold secrets
    keep: str | None = None  # a pattern with one group: only what that captures leaves the host, one a line

    @property
    def daemon(self) -> str:
        return "slurmdbd" if self.argv[0] in ("sacctmgr", "sacct") else "slurmctld"

    def request(self) -> Json:
        wanted = ("name", "argv", "since", "before", "masked", "keep", "daemon")
        return {name: getattr(self, name) for name in wanted}


class Snapshot:
    def __init__(self, data: Json, fetch: Callable[[Read], Json] | None = None) -> None:
        self.data = data
        self._fetch = fetch

    def result(self, read: Read) -> Json:
        """The command's `argv`, `out` and time `at`, if it succeeded."""
        if self.data.get("offline"):
            raise UnavailableError("it needs the live cluster, and this audit is offline")
        if self.data.get("client_fault"):
            raise UnavailableError(self.data["client_fault"])
        reads = self.data["reads"]
        if read.name not in reads and self._fetch:
            reads.update(self._fetch(read))
        if read.name not in reads:
            raise UnavailableError(f"the snapshot holds no {read.name}")
        result: Json = reads[read.name]
        if result.get("away"):
            raise UnavailableError(f"{read.daemon} is down or frozen: {complaint(result)}")
        if result["rc"]:
            raise UnavailableError(f"`{' '.join(result['argv'][:1])}` couldn't read {read.name}: {complaint(result)}")
        return result
