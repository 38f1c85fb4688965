"""The files that go to slurmward_report_dir."""

from __future__ import annotations

import json

from ...module_utils.wire import Json


def report_files(report: Json) -> dict[str, str]:
    """File name to text."""
    return {f"{report['cluster']}.json": json.dumps(report, indent=1) + "\n"}
