# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit
short_description: Check a Slurm cluster against a policy and the built-in rules
description:
  - Reads the cluster, prints the findings and the plan that M(slurmward.policy.remediate) would apply, and fails if
    a finding is grave enough. It changes nothing.
  - Without O(policy) it runs the built-in rules alone. What it can't see is reported as unchecked, never as passed.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.sources
  - slurmward.policy.options.policy
  - slurmward.policy.options.allow
  - slurmward.policy.options.delivery
  - slurmward.policy.options.reads_only
options:
  fail_on:
    description:
      - The least severity that fails the run.
      - Drift from the policy is an error, and so is an item of it that a live audit couldn't check.
    type: str
    default: error
    choices: [error, warning, never]
  offline_conf:
    description: Audit this slurm.conf on the control node, and the files beside it. No Slurm command runs.
    type: path
seealso:
  - module: slurmward.policy.remediate
"""

EXAMPLES = r"""
- name: Run the built-in rules, and only report
  slurmward.policy.audit:
    fail_on: never
    report_dir: "{{ playbook_dir }}/reports"

- name: Compare the cluster with a policy
  slurmward.policy.audit:
    policy: policy.yml
    fail_on: never
  register: audit

- name: List what has drifted
  ansible.builtin.debug:
    msg: "{{ audit.report.findings | selectattr('rule', '==', 'policy-drift') | map(attribute='subject') | list }}"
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
    findings:
      description: Each has C(rule), C(severity), C(status), C(subject), C(message) and C(fix).
      type: list
      elements: dict
    gpu_ceilings:
      description: The most GPUs that each user can hold, and how.
      type: list
      elements: dict
    changes:
      description: Each has C(subject), C(before), C(after), C(commands), C(risks) and C(status).
      type: list
      elements: dict
    plan:
      description: The plan's digest, or V(null) if there is nothing to change.
      type: str
"""
