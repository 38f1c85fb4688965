"""Ceilings in the report's terms."""

from __future__ import annotations

from ...module_utils.wire import Json
from ..cluster.model import Cluster
from .ceiling import Ceiling, all_ceilings

# These refuse or route jobs, and never by their GPUs.
_HARMLESS_PLUGINS = {"", "require_timelimit", "throttle", "logging", "pbs", "all_partitions"}


def gpu_ceilings(cluster: Cluster) -> list[Json]:
    entries = [_entry(ceiling, user) for ceiling in cluster.derive(all_ceilings) for user in ceiling.rights.members]
    return sorted(entries, key=lambda entry: entry["user"])


def ceiling_notes(cluster: Cluster) -> list[str]:
    plugins = submit_plugins(cluster) if cluster.derive(all_ceilings) else []
    return [f"The job_submit plugin ({', '.join(plugins)}) may lower the GPU ceilings."] if plugins else []


def submit_plugins(cluster: Cluster) -> list[str]:
    """Site code that may rewrite or refuse jobs, in ways that can't be seen from here."""
    plugins = (cluster.setting("JobSubmitPlugins") or "").lower().replace("job_submit/", "").split(",")
    return [name for name in plugins if name not in _HARMLESS_PLUGINS]


def caveat(ceiling: Ceiling) -> str:
    groups = ", ".join(ceiling.unix_groups)
    return f"This holds for members of the Unix groups {groups}, who couldn't be listed." if groups else ""


def _entry(ceiling: Ceiling, user: str) -> Json:
    return {
        "user": user,
        "gpus": None if ceiling.uncapped else ceiling.gpus,
        "how": ceiling.how(user),
        "reachable": ceiling.gpus,
        "exact": ceiling.gpus == ceiling.at_most,
        "limited_by": ceiling.limited_by(user),
        "caveat": caveat(ceiling),
    }
