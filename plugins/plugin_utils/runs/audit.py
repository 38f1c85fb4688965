"""Audit: findings and the plan that remediate would apply. It only reads."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from ...module_utils.errors import SlurmwardError
from ..rules import all_rules
from . import options
from .session import Session

if TYPE_CHECKING:
    from ..report.model import Report

ARGUMENTS = {
    **options.SITE,
    **options.SOURCES,
    **options.POLICY,
    **options.DELIVERY,
    "allow": options.WRITING["allow"],
    "offline_conf": {"type": "path"},
    "fail_on": {"type": "str", "default": "error", "choices": ("error", "warning", "never")},
}


def run(session: Session) -> Report:
    session.meanwhile(all_rules)
    session.meanwhile(lambda: import_module(".auditing", __package__))
    policy, cluster = session.policy_and_cluster()
    if fault := cluster.snapshot.data.get("client_fault"):
        raise SlurmwardError(f"{fault}.")
    from .auditing import judge

    return judge(session, policy, cluster)
