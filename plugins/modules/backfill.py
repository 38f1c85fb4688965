# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: backfill
short_description: Tune Slurm's backfill scheduler
description:
  - Sets tokens of SchedulerParameters in slurm.conf, and reconfigures Slurm. The other tokens stay.
  - It compares what the scheduler applies, since Slurm ignores a misspelt or out-of-range token and still prints it.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields.backfill
options:
  backfill:
    description: The policy's section C(backfill) as one mapping, in place of its keys as options.
    type: dict
"""

EXAMPLES = r"""
- name: Plan as far ahead as the longest job
  slurmward.policy.backfill:
    bf_continue: true
    bf_window: {min: 14d}
    bf_resolution: 300

- name: Take the tokens from a variable
  slurmward.policy.backfill:
    backfill: "{{ site_backfill }}"
  vars:
    site_backfill: {bf_max_job_test: 2000, bf_max_job_user: 50}
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"backfill bf_window": {"value": "1d"}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"backfill bf_window": {"value": "14d"}}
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
