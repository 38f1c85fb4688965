# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: short_pool
short_description: Keep some GPUs of a Slurm cluster free for short jobs
description:
  - Sets GPUs or whole nodes aside, so that only jobs with a short time limit can use them.
  - It picks a method that works on the cluster's release of Slurm, and owns the objects that the method needs.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields
  - slurmward.policy.fields.short_pool
options:
  short_pools:
    description:
      - Many pools at once, in place of O(name) and its fields. This is much faster than a loop.
      - Either the policy's section C(short_pools), which maps each name to its fields or to V(absent), or a list whose
        items each have C(name), fields and perhaps C(state).
    type: raw
"""

EXAMPLES = r"""
- name: Keep one node for jobs of up to half an hour
  slurmward.policy.short_pool:
    name: short
    partition: gpu
    node_count: 1
    max_time: 30m

- name: Remove a pool
  slurmward.policy.short_pool:
    short_pools:
      interactive: absent
    allow: [delete]
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"reservation short": {"offset": "1h"}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"reservation short": {"offset": "30m"}}
commands:
  description: The steps that were run, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: ["scontrol update ReservationName=short StartTime=now+30minutes"]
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
