# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: account
short_description: Manage Slurm accounts, their users and their limits
description:
  - Creates, moves, changes and deletes this cluster's accounts and the associations of their users.
  - It compares an association's own values, not those that it inherits.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields
  - slurmward.policy.fields.account
options:
  accounts:
    description:
      - Many accounts at once, in place of O(name) and its fields. This is much faster than a loop.
      - Either the policy's section C(accounts), which maps each name to its fields or to V(absent), or a list whose
        items each have C(name), fields and perhaps C(state).
    type: raw
  users:
    description:
      - Maps each user to V(absent), or to the fields of their association here. A user's C(partitions) maps partitions
        to fields in the same way.
      - Or a list of names, which is exact unless each starts with C(+) or C(-).
    type: raw
"""

EXAMPLES = r"""
- name: Give physics 32 GPUs in all, and two users
  slurmward.policy.account:
    name: physics
    parent: root
    grp_tres: {gres/gpu: 32}
    users:
      alice: {}
      bob: {max_jobs: 10}

- name: Manage a tree in one call
  slurmward.policy.account:
    accounts:
      science: {parent: root, fairshare: 100}
      biology: {parent: science, users: [+carol]}
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"association physics/bob": {"max_jobs": null}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"association physics/bob": {"max_jobs": 10}}
commands:
  description: The steps that were run, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: ["sacctmgr --immediate add account name=physics cluster=lab parent=root"]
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
