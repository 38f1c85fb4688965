# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: reservation
short_description: Manage Slurm reservations
description:
  - Creates, changes and deletes reservations. One whose end has passed is satisfied, and recurring ones compare by
    their phase.
  - To keep GPUs free for short jobs, use M(slurmward.policy.short_pool).
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields
  - slurmward.policy.fields.reservation
options:
  reservations:
    description:
      - Many reservations at once, in place of O(name) and its fields. This is much faster than a loop.
      - Either the policy's section C(reservations), which maps each name to its fields or to V(absent), or a list whose
        items each have C(name), fields and perhaps C(state).
    type: raw
"""

EXAMPLES = r"""
- name: Book a maintenance window
  slurmward.policy.reservation:
    name: maintenance
    nodes: ALL
    start: 2037-03-01T08:00:00
    duration: 8h
    users: [root]
    flags: [MAINT, IGNORE_JOBS]

- name: Manage many in one call
  slurmward.policy.reservation:
    reservations:
      course: {nodes: g01, start: "2037-04-01T09:00", duration: 3h, accounts: [research]}
      workshop: absent
    allow: [delete]
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"reservation course": {"duration": "2h"}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"reservation course": {"duration": "3h"}}
commands:
  description: The steps that were run, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: ["scontrol update ReservationName=course Duration=03:00:00"]
changes:
  description: Each change with its C(status), C(risks) and C(note), those that wait included.
  returned: success
  type: list
  elements: dict
plan:
  description: The plan's digest, for O(expect_plan); V(null) if there is nothing to change.
  returned: success
  type: str
"""
