# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: remediate
short_description: Bring a Slurm cluster to its policy
description:
  - Plans the changes that O(policy) calls for, applies them under a lock, and reads each one back. If that fails, it
    undoes them.
  - A plan that would harm users is refused, with nothing changed, unless O(allow) names the risk. A change that must
    wait for jobs to end is reported as waiting, and a later run finishes it.
  - Where each node has its own copy of slurm.conf, use the role or the playbook, which can reach those hosts.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.sources
  - slurmward.policy.options.policy
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
seealso:
  - module: slurmward.policy.audit
  - module: slurmward.policy.rollback
"""

EXAMPLES = r"""
- name: Preview the plan
  slurmward.policy.remediate:
    policy: policy.yml
  check_mode: true
  register: preview

- name: Apply that plan and no other
  slurmward.policy.remediate:
    policy: policy.yml
    expect_plan: "{{ preview.report.plan }}"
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
