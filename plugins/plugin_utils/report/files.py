"""The files that go to slurmward_report_dir."""

from __future__ import annotations

import json

from ...module_utils.wire import Json
from . import views
from .junit import junit
from .sarif import sarif
from .templating import fill


def report_files(report: Json, text: str = "") -> dict[str, str]:
    """Each file's text by its suffix. `text` is what a run shows beyond findings, changes and jobs."""
    return {
        "json": json.dumps(report, indent=1) + "\n",
        "html": fill("report.html.j2", report=report, text=text),
        "md": fill("report.md.j2", report=report, text=text),
        "junit.xml": junit(report),
        "sarif": json.dumps(sarif(report), indent=1) + "\n",
    }


def index_row(report: Json) -> Json:
    shown = ("cluster", "slurm_version", "summary")
    return {**views.verdict(report)._asdict(), **{name: report[name] for name in shown}}


def index_page(rows: list[Json], now: float) -> str:
    return fill("index.html.j2", rows=rows, now=now)
