# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""A section's fields as a module's options, from the tables that the parser reads."""

from __future__ import annotations

import json
import re
from importlib import import_module

from ..plugin_utils.cluster.fields import Field, Table
from ..plugin_utils.policy.describe import facts


def _fragment(module: str, table_name: str, *leave_out: str) -> str:
    table: Table = getattr(import_module(f"..plugin_utils.{module}", __package__), table_name)
    return json.dumps({"options": {field.name: _option(field) for field in table if field.name not in leave_out}})


def _option(field: Field) -> dict[str, object]:
    # Raw, since most fields take several forms, and Ansible mustn't convert any.
    lines = [re.sub(r"`([^`]*)`", r"C(\1)", line) for line in (field.doc, facts(field)) if line]
    return {"description": lines, "type": "raw"}


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The one object that the other fields are for, or a pattern such as V(team-*), which creates nothing.
    type: str
  state:
    description: Whether the object O(name) exists. Deleting one needs V(delete) in O(allow).
    type: str
    default: present
    choices: [present, absent]
"""
    QOS = _fragment("cluster.qos", "QOS")
    ACCOUNT = _fragment("policy.sections.accounts", "ACCOUNT_ENTRY")
    PARTITION = _fragment("cluster.partitions", "PARTITION", "state")
    RESERVATION = _fragment("policy.sections.reservations", "RESERVATION_KEYS")
    SHORT_POOL = _fragment("policy.sections.short_pools", "SHORT_POOL")
    BACKFILL = _fragment("cluster.scheduler", "SCHEDULER")
    CONFIG = _fragment("cluster.settings", "SAFE_KEYS")
    GRES = _fragment("policy.sections.gres", "GRES")
