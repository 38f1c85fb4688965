# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollback
short_description: Undo the last change that this collection made to a Slurm cluster
description:
  - Undoes the last run of M(slurmward.policy.remediate), or of a module such as M(slurmward.policy.qos), from the
    journal on the Slurm host. That run may have been interrupted.
  - Undoing passes the same guards as any change, and is refused where it would overwrite what someone changed since.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.writes
seealso:
  - module: slurmward.policy.remediate
"""

EXAMPLES = r"""
- name: Shorten the longest job
  slurmward.policy.qos:
    name: normal
    max_wall: 2d

- name: Take that back
  slurmward.policy.rollback:
"""

RETURN = r"""
report:
  description: The same as the JSON report, which docs/reports.md describes.
  returned: success
  type: dict
  contains:
    cluster:
      description: The ClusterName.
      type: str
    changes:
      description: Each has C(subject), C(before), C(after), C(commands), C(risks) and C(status).
      type: list
      elements: dict
    plan:
      description: The plan's digest, or V(null) if there is nothing to change.
      type: str
"""
