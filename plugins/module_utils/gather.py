"""Reads the cluster: raw command output and file contents, with secrets masked."""

from __future__ import annotations

import os
import pwd
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .client import TIMED_OUT, Client, complaint
from .conf_files import collect
from .journal import Journal
from .masking import mask
from .unix_groups import group_members
from .wire import Json

SNAPSHOT_FORMAT = 1
_DAEMON_IS_AWAY = re.compile(
    r"Unable to contact|Connection refused|persist_conn|timed out|Zero Bytes|not running", re.IGNORECASE
)


def gather(client: Client, request: Json) -> Json:
    client.require_clients()
    snapshot = read_files(client.likely_conf())
    fault = _client_fault(client, snapshot)
    snapshot["client_fault"] = fault
    snapshot["reads"] = {} if fault else run_reads(client, request["reads"])
    snapshot["unix_groups"] = group_members(snapshot["reads"])
    live = re.search(r"^SLURM_CONF += (.+)$", snapshot["reads"].get("config", {}).get("out", ""), re.MULTILINE)
    if live and not request["site"].get("conf") and live[1] != snapshot["conf"] and Path(live[1]).exists():
        snapshot.update(read_files(live[1]))
    snapshot["journal"] = Journal(request["site"], snapshot["conf"]).read()
    return snapshot


def read_files(conf: str, *, offline: bool = False) -> Json:
    """A snapshot that holds only the config files and facts about this host."""
    files, unreadable = collect(conf, offline=offline)
    return {
        "format": SNAPSHOT_FORMAT,
        "taken_at": time.time(),
        "conf": conf,
        "files": {path: mask(text)[0] for path, text in files.items()},
        "unreadable": unreadable,
        "offline": offline,
        "host": {} if offline else _host_facts(conf, list(files)),
        "reads": {},
    }


def run_reads(client: Client, reads: list[Json]) -> Json:
    """Ask slurmctld and slurmdbd side by side: one command at a time of the controller, and two of the database."""
    found = re.search(r"(\d+)\.(\d+)", client.run(["scontrol", "--version"])["out"])
    series = [int(part) for part in found.groups()] if found else [99, 0]
    lanes: dict[str, list[Json]] = {}
    for read in reads:
        if read["since"] <= series < read["before"]:
            lanes.setdefault(read["daemon"], []).append(read)
    # Most of a slurmdbd read is waiting: on 22.05, 0.2 s of it.
    database = lanes.pop("slurmdbd", [])
    lanes.update(even=database[::2], odd=database[1::2])
    with ThreadPoolExecutor() as pool:
        done = pool.map(lambda lane: _run_lane(client, lane), lanes.values())
    return {name: result for lane in done for name, result in lane.items()}


def _run_lane(client: Client, reads: list[Json]) -> Json:
    results: Json = {}
    away = None
    for read in reads:
        # A daemon that is away would make every further command wait out its own deadline.
        result = {**away, "argv": read["argv"]} if away else client.run(read["argv"])
        if result["rc"] == TIMED_OUT or (result["rc"] and _DAEMON_IS_AWAY.search(result["err"])):
            away = result = {**result, "away": True}
        if read.get("keep"):
            kept = re.findall(read["keep"], result["out"], re.MULTILINE)
            result = {**result, "out": "".join(f"{text}\n" for text in kept)}
        results[read["name"]] = {**result, "out": mask(result["out"])[0]} if read["masked"] else result
    return results


def _client_fault(client: Client, snapshot: Json) -> str | None:
    """Why no Slurm client can work here, if the config is to blame. A missing file makes them hang."""
    conf = snapshot["conf"]
    if conf not in snapshot["files"]:
        return f"{conf}: {snapshot['unreadable'].get(conf)}" if "SLURM_CONF" in client.environment else None
    result = client.run(["scontrol", "show", "hostnames", "x"], timeout=min(client.timeout, 5))
    if result["rc"] == TIMED_OUT:
        missing = "; ".join(f"{path}: {why}" for path, why in snapshot["unreadable"].items())
        return f"Slurm's clients hang reading {conf} ({missing})" if missing else None
    return f"Slurm's clients can't read {conf}: {complaint(result)}" if result["rc"] else None


def _host_facts(conf: str, paths: list[str]) -> Json:
    uid = os.geteuid()
    return {
        "name": socket.gethostname(),
        "uid": uid,
        "user": pwd.getpwuid(uid).pw_name,
        "utc_offset": time.localtime().tm_gmtoff,
        "timezone": os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2],
        "real_conf": os.path.realpath(conf),
        "filesystem": _filesystem(os.path.realpath(conf)),
        "read_only": [path for path in paths if not os.access(Path(path).resolve().parent, os.W_OK)],
    }


def _filesystem(path: str) -> str:
    mounts = [line.split()[1:3] for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
    holding = [mount for mount in reversed(mounts) if Path(path).is_relative_to(mount[0])]
    return max(holding, key=lambda mount: len(mount[0]))[1] if holding else ""
