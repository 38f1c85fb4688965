"""The Slurm host's side of every call."""

from __future__ import annotations

from .apply import apply, deliver
from .canaries import run_canaries
from .client import Client
from .errors import SlurmwardError
from .gather import gather, read_files, run_reads
from .wire import Json


def serve(request: Json) -> Json:
    client = Client(request["site"])
    operations = {
        "gather": lambda: gather(client, request),
        "read": lambda: run_reads(client, request["reads"]),
        "files": lambda: read_files(client.likely_conf()),
        "apply": lambda: apply(client, request),
        "deliver": lambda: deliver(client, request),
        "canaries": lambda: run_canaries(client, request),
    }
    try:
        return {"answer": operations[request["do"]]()}
    except (SlurmwardError, OSError) as error:
        return {"error": str(error)}
