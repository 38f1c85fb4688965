# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: config
short_description: Manage cluster-wide settings in slurm.conf
description:
  - Sets keys of slurm.conf, and reconfigures Slurm. Comments and layout stay.
  - It writes only the keys listed here, which are safe to change under running jobs. Any other key may be given too,
    and is compared with the cluster but never written.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields.config
options:
  config:
    description: The policy's section C(config) as one mapping, in place of its keys as options.
    type: dict
"""

EXAMPLES = r"""
- name: Refuse jobs that can never fit their partition
  slurmward.policy.config:
    EnforcePartLimits: ALL
    KillWait: 60

- name: Take the settings from a variable
  slurmward.policy.config:
    config: "{{ site_settings }}"
  vars:
    site_settings: {MaxArraySize: {min: 5001}, PriorityDecayHalfLife: 14d}
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"config EnforcePartLimits": {"value": "NO"}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"config EnforcePartLimits": {"value": "ALL"}}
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
