"""What differs between Slurm releases, by name."""

from __future__ import annotations

import re

Version = tuple[int, ...]

OLDEST: Version = (22, 5)
NEWEST: Version = (26, 5, 99)

# Each capability, and the first release that has it.
CAPABILITIES: dict[str, Version] = {
    "account_lists_inherit": (23, 2),
    "reservation_comment": (23, 2),
    "includes_beside_slurm_conf": (23, 2),
    "gpu_reservations": (23, 11),
    "gres_requests_take_a_slash": (23, 11),
    "multifactor_by_default": (23, 11),
    "relative_qos": (23, 11),
    "slurmdbd_checks_default_qos": (23, 11),
    "reserved_cores_show_at_once": (23, 11),
    # Before this, reconfigure ignores new TRES and plugins, and a changed node count is fatal.
    "reconfigure_restarts": (23, 11),
    "reservation_denials_update": (24, 11),
    "topology_yaml": (25, 5),
    "gpu_reservations_work": (25, 5, 3),
    "checks_qos_lists": (25, 11),
    "sacct_shows_high_exit_codes": (25, 11),
    "gpu_reservations_survive_new_nodes": (26, 5),
    # From the first of these to the second, an association marked as default can go only with all of its user's.
    "keeps_default_associations": (23, 11),
    "splits_default_account": (25, 11),
    "gpu_reservations_need_room": (26, 5),
    "load_qos": (26, 5),
}


def parse_version(text: str) -> Version | None:
    found = re.search(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
    return tuple(int(part) for part in found.groups("0")) if found else None


def show_version(version: Version) -> str:
    return ".".join([str(version[0]), f"{version[1]:02d}", *map(str, version[2:])])
