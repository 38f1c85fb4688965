"""Queues saved by the lab tests when RECORD=1, with the verdicts that they prove."""

import gzip
import json
import os
from pathlib import Path

RECORDED = Path(__file__).parent / "unit/pending/recorded"


def record(name, snapshot_path, verdicts):
    if os.environ.get("RECORD"):
        data = {"snapshot": json.loads(snapshot_path.read_text()), "verdicts": verdicts}
        (RECORDED / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(data).encode(), mtime=0))


def load(name):
    return json.loads(gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()))
