# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: partition
short_description: Manage Slurm partitions
description:
  - Creates, changes and deletes partitions in slurm.conf, and reconfigures Slurm.
  - Only the settings that change are edited. Comments and layout stay.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields.partition
options:
  name:
    description: The one partition that the other fields are for, or a pattern such as V(gpu-*), which creates nothing.
    type: str
  state:
    description:
      - Whether the partition O(name) exists. Deleting one needs V(delete) in O(allow).
      - One of Slurm's own states means that it exists, and is in that state.
    type: str
    default: present
    choices: [present, absent, UP, DOWN, DRAIN, INACTIVE]
  partitions:
    description:
      - Many partitions at once, in place of O(name) and its fields. This is much faster than a loop.
      - Either the policy's section C(partitions), which maps each name to its fields or to V(absent), or a list whose
        items each have C(name), fields and perhaps C(state).
    type: raw
"""

EXAMPLES = r"""
- name: Give jobs a default time and memory
  slurmward.policy.partition:
    name: gpu
    default_time: 4h
    def_mem_per_gpu: 16G

- name: Manage many in one call
  slurmward.policy.partition:
    partitions:
      - {name: debug, nodes: g01, max_time: 30m}
      - {name: staging, nodes: g02, state: DOWN}
      - {name: retired, state: absent}
    allow: [delete]
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"partition gpu": {"default_time": null}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"partition gpu": {"default_time": "4h"}}
commands:
  description: The steps that were run, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: ["write /etc/slurm/slurm.conf", "scontrol reconfigure"]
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
