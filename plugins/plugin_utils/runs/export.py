"""Export: the live cluster as a policy. It changes nothing there."""

from __future__ import annotations

from itertools import count as numbers
from pathlib import Path

from ...module_utils.errors import SlurmwardError
from ..cluster.model import Cluster
from ..export.entries import Entries
from ..export.sections import export_sections
from ..export.text import policy_text
from ..plan.remediation import plan_remediation
from ..policy.document import PolicyError
from ..policy.model import parse_policy
from ..policy.yaml_tree import MAX_BYTES, from_yaml
from ..prose import some
from ..report.model import Report
from . import options
from .session import Session, read_local, write_local

ARGUMENTS = {**options.SITE, **options.SOURCES, "export_path": {"type": "path"}}


def run(session: Session) -> Report:
    cluster = session.read_cluster()
    entries = Entries()
    sections = export_sections(cluster, entries)
    text = policy_text(cluster.name, sections, entries.left_out)
    path = _destination(session, cluster.name)
    report = Report.about("export", cluster)
    report.extra = {"export_path": str(path)}
    report.notes += [f"Left out, as a policy can't say them: {some(entries.left_out)}."] * bool(entries.left_out)
    report.notes += _caveats(cluster, text, path)
    session.save_snapshot(cluster)
    old = read_local(str(path), MAX_BYTES, "file to replace") if path.exists() else None
    report.changed = old != text.encode()
    if report.changed and not session.check_mode:
        report.notes += [f"What the file held is now in {_set_aside(path)}."] if old else []
        write_local(path, text)
    verb = "Already" if not report.changed else "Would write" if session.check_mode else "Wrote"
    report.summary = f"{verb} {', '.join(sections)} {'to' if report.changed else 'in'} {path}."
    return report


def _destination(session: Session, cluster: str) -> Path:
    given = session.option("export_path") or f"{session.option('report_dir') or '.'}/"
    path = Path(given)
    if given.endswith("/") or path.is_dir():
        return path / f"{cluster}.policy.yml"
    if session.other_clusters and cluster not in str(path).lower():
        return path.with_name(f"{cluster}.{path.name}")
    return path


def _caveats(cluster: Cluster, text: str, path: Path) -> list[str]:
    """A cluster can fall short of its own export, as when it stores limits that it doesn't enforce."""
    try:
        plan = plan_remediation(cluster, parse_policy([(str(path), from_yaml(text.encode(), str(path)))]))
    except PolicyError as error:
        return [f"The cluster has a setting that no policy may ask for, so edit the file before you use it: {error}"]
    reasons = [f"{change.subject}. {change.why}".strip() for change in plan.changes]
    # Beside changes, holds are about delivering them, which an export doesn't look into.
    reasons = reasons or [f"{hold.subject}. {hold.message}" for hold in plan.holds]
    return [f"An audit with this policy will report drift: {some(reasons, separator=' ')}"] if reasons else []


def _set_aside(path: Path) -> Path:
    """The file may be a policy that someone has worked on."""
    backup = next(name for number in numbers(1) if not (name := Path(f"{path}.{number}.bak")).exists())
    try:
        backup.touch(0o600)
        backup.write_bytes(path.read_bytes())
    except OSError as error:
        raise SlurmwardError(f"Can't keep a copy of {path}: {error.strerror}.") from None
    return backup
