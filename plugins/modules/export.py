# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: export
short_description: Write a live Slurm cluster as a policy
description:
  - Writes the cluster's settings, QOS, accounts, partitions, reservations and short pools to a commented policy on
    the control node, leaving out defaults. It changes nothing on the cluster.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.sources
  - slurmward.policy.options.reads_only
options:
  export_path:
    description:
      - The file to write on the control node. A file that is replaced is kept as C(FILE.1.bak).
      - A folder gets C(CLUSTER.policy.yml). The default is O(report_dir), or else the current folder.
    type: path
seealso:
  - module: slurmward.policy.audit
"""

EXAMPLES = r"""
- name: Write the cluster as a policy
  slurmward.policy.export:
    export_path: "{{ playbook_dir }}/exported.yml"
  register: exported

- name: Audit the cluster with it
  slurmward.policy.audit:
    policy: "{{ exported.report.export_path }}"
    fail_on: never
"""

RETURN = r"""
report:
  description: The same as the JSON report, which docs/reports.md describes.
  returned: success
  type: dict
  contains:
    export_path:
      description: The file that holds the policy.
      type: str
    notes:
      description: What was left out, and any drift that an audit with the policy would report.
      type: list
      elements: str
"""
