# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: qos
short_description: Manage Slurm QOS and their limits
description:
  - Creates, changes and deletes QOS.
  - A limit brings what it needs to bite. If its TRES isn't tracked, or limits aren't enforced, slurm.conf changes too.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields
  - slurmward.policy.fields.qos
options:
  qos:
    description:
      - Many QOS at once, in place of O(name) and its fields. This is much faster than a loop.
      - Either the policy's section C(qos), which maps each name to its fields or to V(absent), or a list whose
        items each have C(name), fields and perhaps C(state).
    type: raw
"""

EXAMPLES = r"""
- name: Cap each user at four GPUs, and refuse larger jobs when they are submitted
  slurmward.policy.qos:
    name: normal
    max_tres_per_user: {gres/gpu: 4}
    max_wall: 14d
    flags: [+DenyOnLimit]

- name: Manage many in one call
  slurmward.policy.qos:
    qos:
      debug: {max_wall: 30m, max_jobs_per_user: 1, priority: 100}
      team-vision: {max_wall: "12:00:00"}
      "team-*":
        max_tres_per_user: {gres/gpu: {max: 16}}

- name: Delete one
  slurmward.policy.qos:
    name: retired
    state: absent
    allow: [delete]
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"qos normal": {"max_wall": null}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"qos normal": {"max_wall": "14d"}}
commands:
  description: The steps that were run, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: ["sacctmgr --immediate modify qos where name=normal set MaxWall=14-00:00:00"]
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
