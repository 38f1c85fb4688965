"""The arguments that every run takes. The role passes each `slurmward_NAME` variable as NAME."""

from __future__ import annotations

from ...module_utils.wire import Json
from ..plan.model import FLAGS
from ..policy.model import SECTIONS

SITE: Json = {
    "cluster": {"type": "str"},
    "conf": {"type": "str"},
    "bin_dir": {"type": "str"},
    "state_dir": {"type": "str", "default": "/var/lib/slurmward"},
    "timeout": {"type": "float", "default": 30},
    "report_dir": {"type": "path"},
    "staged": {"type": "bool", "default": False},
}
SOURCES: Json = {
    "snapshot": {"type": "path"},
    "save_snapshot": {"type": "path"},
}
WRITING: Json = {
    "allow": {"type": "list", "elements": "str", "default": [], "choices": FLAGS},
    "expect_plan": {"type": "str"},
}
DELIVERY: Json = {
    "config_delivery": {"type": "str", "default": "auto", "choices": ("auto", "configless", "shared", "copy", "patch")},
    "patch_path": {"type": "path"},
}
POLICY: Json = {
    "policy": {"type": "list", "elements": "path", "default": []},
    "only": {"type": "list", "elements": "str", "default": [], "choices": SECTIONS},
}
