"""Submits jobs as a user, watches them, and cancels them whatever happens."""

from __future__ import annotations

import os
import pwd
import re
import signal
import sys
import time

from .client import Client, complaint
from .errors import SlurmwardError
from .wire import Json

_POLL = 1.0
_PASSED_ON = ("PATH", "LC_ALL", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET")


def run_canaries(client: Client, request: Json) -> Json:
    """Each job is watched until its `until` matches `STATE|reason`. `name` is on this run's jobs and no others."""
    user, name = request["user"], request["name"]
    sbatch = [*_as_user(client, user), client.which("sbatch") or "sbatch", "--parsable", f"--job-name={name}"]
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    seen: list[Json] = []
    try:
        for job in request["jobs"]:
            result = client.run([*sbatch, *job["arguments"]])
            found = re.search(r"^\d+", result["out"], re.MULTILINE)
            seen.append({"id": found and found[0], "refusal": None if found else complaint(result), "state": ""})
        _watch(client, seen, [job["until"] for job in request["jobs"]], request["wait"])
    finally:
        # By name too, since an sbatch that timed out may have left a job whose id it never told.
        ids = [job["id"] for job in seen if job["id"]]
        results = [
            client.run(["scancel", "--quiet", *which]) for which in ([f"--user={user}", f"--name={name}"], ids) if which
        ]
    return {"jobs": seen, "uncancelled": complaint(results[0]) if all(result["rc"] for result in results) else None}


def _as_user(client: Client, user: str) -> list[str]:
    """A job keeps its environment, so it gets none of the administrator's."""
    try:
        uid = pwd.getpwnam(user).pw_uid
    except KeyError:
        raise SlurmwardError(f"slurmward_canary_user is {user}, and the Slurm host has no such user.") from None
    if os.geteuid() not in (0, uid):
        raise SlurmwardError(f"Submitting as {user} needs root: run with become (-b).")
    environment = [f"{name}={client.environment[name]}" for name in _PASSED_ON if name in client.environment]
    return [*([] if os.geteuid() == uid else ["runuser", "-u", user, "--"]), "env", "-i", *environment]


def _watch(client: Client, seen: list[Json], untils: list[str], wait: float) -> None:
    watched = {job["id"]: (job, until) for job, until in zip(seen, untils) if job["id"]}
    squeue = ["squeue", "--all", "--noheader", "--states=all", f"--jobs={','.join(watched)}", "--format=%i|%T|%r"]
    deadline = time.monotonic() + wait
    while watched:
        time.sleep(_POLL)
        for line in client.run(squeue)["out"].splitlines():
            number, _, state = line.partition("|")
            if number in watched:
                watched[number][0]["state"] = state
        if time.monotonic() > deadline or all(re.search(until, job["state"]) for job, until in watched.values()):
            return
