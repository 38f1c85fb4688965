"""One task's link to the outside: its arguments, the Slurm host, and files on the control node."""

from __future__ import annotations

import getpass
import json
import os
import secrets
import socket
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...module_utils.errors import SlurmwardError
from ...module_utils.files import replace
from ...module_utils.gather import read_files
from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..cluster.reads import ALL_READS, USUAL_READS
from ..cluster.snapshot import Read, Snapshot
from ..cluster.versions import OLDEST, show_version
from ..policy.model import Policy, parse_policy

MAX_SNAPSHOT_BYTES = 2**30
_LONG_POLICY_BYTES = 2**16


@dataclass
class Session:
    arguments: Json
    call_host: Callable[[Json], Json]
    check_mode: bool = False
    say: Callable[[str], None] = lambda _: None
    meanwhile: Callable[[Callable[[], object]], None] = lambda _: None  # may do this while the next host call waits
    claim: Callable[[Path], bool] = lambda _: True  # false if another cluster of this run writes that file
    copies: Json = field(default_factory=dict)  # what each of slurm_config_hosts answered
    other_clusters: bool = False  # whether some of those hosts may belong to another cluster
    must_name_cluster: bool = False

    def option(self, name: str) -> Any:
        """None if it isn't given, or this run doesn't take it."""
        return self.arguments.get(name)

    @cached_property
    def run_id(self) -> str:
        return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(2)}"

    @cached_property
    def operator(self) -> str:
        return f"{getpass.getuser()}@{socket.gethostname()}"

    @property
    def site(self) -> Json:
        return {name: self.option(name) for name in ("conf", "bin_dir", "state_dir", "timeout")}

    def ask(self, do: str, **request: Any) -> Json:
        reply = self.call_host({"do": do, "site": self.site, **request})
        if "error" in reply:
            raise SlurmwardError(reply["error"])
        answer: Json = reply["answer"]
        return answer

    def policy(self) -> Policy:
        return self._policy

    def policy_and_cluster(self) -> tuple[Policy, Cluster]:
        """A long policy is parsed while the host works. Either way, a fault in it is the one that is reported."""
        paths = self.option("policy") or ()
        if not all(map(os.path.isfile, paths)) or sum(map(os.path.getsize, paths)) < _LONG_POLICY_BYTES:
            return self.policy(), self.read_cluster()
        self.meanwhile(self.policy)
        try:
            cluster = self.read_cluster()
        finally:
            policy = self.policy()
        return policy, cluster

    @cached_property
    def _policy(self) -> Policy:
        paths = self.option("policy")
        if not paths:
            return Policy()
        from ..policy.yaml_tree import MAX_BYTES, from_yaml

        return parse_policy([(path, from_yaml(read_local(path, MAX_BYTES, "policy"), path)) for path in paths])

    def read_cluster(self, reads: Iterable[Read] = USUAL_READS) -> Cluster:
        """From the Slurm host, a saved snapshot or offline files. A read that isn't in `reads` costs a further call."""
        if saved := self.option("snapshot"):
            from ..cluster.saved import saved_cluster

            cluster = saved_cluster(read_local(saved, MAX_SNAPSHOT_BYTES, "snapshot"), saved)
        elif self.option("offline_conf"):
            path = Path(self.option("offline_conf"))
            cluster = Cluster(Snapshot(read_files(str(path / "slurm.conf" if path.is_dir() else path), offline=True)))
            cluster.disk  # noqa: B018  # raises if it can't be read
        else:
            reads = ALL_READS if self.option("save_snapshot") else reads
            cluster = self.live_cluster(self.ask("gather", reads=[read.request() for read in reads]))
        if cluster.version and cluster.version < OLDEST:
            raise SlurmwardError(
                f"This cluster runs Slurm {show_version(cluster.version)}; 22.05 is the oldest supported."
            )
        named = self.option("cluster")
        if named and named.lower() != cluster.name and not cluster.snapshot.data.get("client_fault"):
            raise SlurmwardError(f"slurmward_cluster is {named}, but this host's cluster is {cluster.name}.")
        return cluster

    def live_cluster(self, data: Json) -> Cluster:
        def fetch(missing: Read) -> Json:
            # Whatever else is usual comes along, so that there is one further call and not several.
            reads = [r for r in ALL_READS if r.name == missing.name or (not r.on_demand and not missing.on_demand)]
            return self.ask("read", reads=[r.request() for r in reads or [missing] if r.name not in data["reads"]])

        data.update(copies=self.copies, other_clusters=self.other_clusters)
        return Cluster(Snapshot(data, fetch))

    def require_named_cluster(self, cluster: Cluster) -> None:
        if self.must_name_cluster and not self.option("cluster") and not self.check_mode:
            raise SlurmwardError(
                "The inventory has no group slurm_controllers, so this would change the cluster on localhost. "
                f"Pass -i with your inventory, or confirm with -e slurmward_cluster={cluster.name}."
            )

    def save_snapshot(self, cluster: Cluster) -> None:
        if path := self.option("save_snapshot"):
            is_folder = path.endswith("/") or Path(path).is_dir()
            target = Path(path, f"{quote(cluster.name, safe='')}.snapshot.json") if is_folder else Path(path)
            if not self.claim(target):
                raise SlurmwardError(
                    f"Another cluster saves its snapshot as {target}. "
                    "Give slurmward_save_snapshot a folder, ending in /, or a path of its own for each host."
                )
            write_local(target, json.dumps({**cluster.snapshot.data}, indent=1))


def read_local(path: str, limit: int, what: str) -> bytes:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise SlurmwardError(f"{path}: the {what} is larger than the limit of {limit >> 20} MB.")
            return file.read(limit)
    except OSError as error:
        raise SlurmwardError(f"{path}: can't read the {what}: {error.strerror}.") from None


def write_local(path: Path, text: str) -> None:
    """Atomically, and readable by this user alone."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SlurmwardError(f"Can't make the folder {path.parent}: {error.strerror}.") from None
    replace(path, text.encode("utf-8", "surrogateescape"))
