"""Runs a plan's steps under the lock: preconditions, journal, steps, read-back."""

from __future__ import annotations

import math
import os
import pwd
import re
import shlex
import syslog
import tempfile
import time

from . import files
from .client import Client, complaint
from .errors import SlurmwardError
from .gather import gather, read_files, run_reads
from .health import await_controller, await_health
from .journal import Journal
from .wire import Json, digest, select

# A large controller saves its state and restarts before it answers; a bulk load is one long transaction.
_WRITE_PATIENCE = 4
_RETRY_SECONDS = 15


def apply(client: Client, request: Json) -> Json:
    """Raises if nothing was written; a later failure is returned, with the cluster as it then is.

    A long run returns early, so that progress can be shown. A request with no journal continues it.
    """
    journal = Journal(request["site"], request["conf"])
    with journal.lock():
        _check_preconditions(client, journal, request)
        files.check_candidates(client, request["conf"], request["candidates"])
        if request["journal"]:
            journal.begin(request["journal"])
        run = Run(client, journal, request)
        failure = run.all_steps()
        ended = failure or run.done == len(request["steps"])
        snapshot = gather(client, request) if request["reads"] and ended else None
    return {"revision": run.entry["revision"], "done": run.done, "failure": failure, "snapshot": snapshot}


def deliver(client: Client, request: Json) -> Json:
    """Write this host's own copies of the config files."""
    journal = Journal(request["site"], request["conf"])
    with journal.lock():
        for edit in request["edits"]:
            if version := edit.get("secrets_of"):
                edit["original"] = files.backup_path(edit["path"], version, journal.run_folder(request["run"]))
        files.check_candidates(client, request["conf"], request["edits"])
        for edit in request["edits"]:
            files.write(edit, journal.run_folder(request["run"]))
            _log(request, f"wrote {edit['path']}")
    return read_files(request["conf"])


def _check_preconditions(client: Client, journal: Journal, request: Json) -> None:
    if (journal.read() or {}).get("revision") != request["journal_revision"]:
        raise SlurmwardError("Another run changed this cluster after the plan was made. Run again.")
    now = read_files(request["conf"])["files"] if request["unchanged_files"] else {}
    for path, expected in request["unchanged_files"].items():
        if digest(now.get(path, "")) != expected:
            raise SlurmwardError(f"{path} changed after the plan was made. Run again.")
    results = run_reads(client, request["precondition_reads"]) if request["preconditions"] else {}
    for check in request["preconditions"]:
        result = results[check["read"]]
        if result["rc"]:
            raise SlurmwardError(f"Can't check {check['what']} before writing: {complaint(result)}")
        found, expected = select(check["pattern"], result["out"]), set(check["expected"])
        if not (found <= expected if check["may_shrink"] else found == expected):
            raise SlurmwardError(f"{check['what']} changed after the plan was made. Run again.")


class Run:
    def __init__(self, client: Client, journal: Journal, request: Json) -> None:
        self.client, self.journal, self.request = client, journal, request
        self.entry: Json = request["journal"] or journal.read() or {}
        self.done = 0
        self.reconfigured_at = 0.0

    def all_steps(self) -> str | None:
        steps, pause_at = self.request["steps"], time.monotonic() + self.request.get("pause_after", math.inf)
        try:
            for step in steps:
                # Never next to a write, the reconfigure or its health check.
                if self.done and time.monotonic() > pause_at and step["do"] == steps[self.done - 1]["do"] == "run":
                    return None
                self.step(step)
                self.done += 1
                for line in (step["text"], *(step.get("file") or "").splitlines()):
                    _log(self.request, line)
            self.record(self.request["on_success"])
        except (SlurmwardError, OSError) as error:
            _log(self.request, f"failed: {error}")
            return str(error)
        return None

    def step(self, step: Json) -> None:
        if step["do"] == "write":
            files.write(step["edit"], self.journal.run_folder(self.entry["run"]))
        elif step["do"] == "reconfigure":
            self.record({"reconfigure_owed": True})
            self.reconfigured_at = time.time()
            # A large controller can take longer than MessageTimeout, and goes on after scontrol has given up.
            self.command({"argv": ["scontrol", "reconfigure"], "tolerate": "Socket timed out"})
            await_controller(self.client, self.client.timeout * _WRITE_PATIENCE)
            self.record({"reconfigure_owed": False, "in_transit": {}})
        elif step["do"] == "health":
            await_health(self.client, step, self.reconfigured_at)
        else:
            self.command(step)

    def command(self, step: Json) -> None:
        argv, timeout = step["argv"], self.client.timeout * _WRITE_PATIENCE
        if step.get("file") is None:
            result = self.client.run(argv, timeout=timeout)
            deadline = time.monotonic() + _RETRY_SECONDS
            while step.get("retry") and re.search(step["retry"], result["err"]) and time.monotonic() < deadline:
                time.sleep(1)
                result = self.client.run(argv, timeout=timeout)
        else:
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="slurmward-") as file:
                file.write(step["file"])
                file.flush()
                result = self.client.run([*argv, file.name], timeout=timeout)
        tolerated = step.get("tolerate") and re.search(step["tolerate"], result["out"] + result["err"])
        if result["rc"] and not tolerated:
            raise SlurmwardError(f"`{shlex.join(argv)[:300]}` failed: {complaint(result)}")
        if step.get("forbid") and re.search(step["forbid"], result["out"], re.MULTILINE):
            raise SlurmwardError(step["otherwise"])

    def record(self, facts: Json) -> None:
        entry = {**self.entry, **facts}
        self.journal.write(entry)
        self.entry = entry


def _log(request: Json, message: str) -> None:
    login = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    syslog.openlog("slurmward", syslog.LOG_PID, syslog.LOG_USER)
    line = f"run={request['run']} user={login} from={request['operator']} {message}"
    syslog.syslog(syslog.LOG_NOTICE, line.encode("unicode_escape").decode())
