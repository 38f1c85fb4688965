"""Moments, as the cluster's users would read them."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..cluster.model import Cluster


def local_time(cluster: Cluster, moment: int) -> str:
    return datetime.fromtimestamp(moment, cluster.derive(_zone)).strftime("%Y-%m-%dT%H:%M:%S")


def _zone(cluster: Cluster) -> tzinfo:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(cluster.host.get("timezone", ""))
    return timezone(timedelta(seconds=cluster.host.get("utc_offset", 0)))
