# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gres
short_description: Manage the types of a Slurm cluster's GPUs
description:
  - Gives GPUs their type in slurm.conf and gres.conf, or renames it, without losing a job.
  - Nodes are drained for it, which needs V(drain_nodes) in O(allow). While they still run jobs the change waits, and a
    later run finishes it.
  - If a type goes away, Slurm refuses jobs that name it, so that needs V(strand_jobs) too.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.allow
  - slurmward.policy.options.expect_plan
  - slurmward.policy.options.delivery
  - slurmward.policy.options.writes
  - slurmward.policy.options.section
  - slurmward.policy.fields.gres
options:
  gres:
    description: The policy's section C(gres) as one mapping, in place of its keys as options.
    type: dict
  types:
    description:
      - Maps each host list to the type of those nodes' GPUs, or to a mapping from old types to new ones.
    type: dict
"""

EXAMPLES = r"""
- name: Require that every GPU has a type
  slurmward.policy.gres:
    require_types: true

- name: Rename the GPUs of two nodes
  slurmward.policy.gres:
    types:
      "g[01-02]": h200
    allow: [drain_nodes, strand_jobs]
"""

RETURN = r"""
before:
  description: For each thing that changes, the fields that change, as they were; V(null) if it is new.
  returned: success
  type: dict
  sample: {"gres g[01-02]": {"gres": "gpu:h100:8"}}
after:
  description: The same fields as they are now, or in check mode would be; V(null) for a thing that is deleted.
  returned: success
  type: dict
  sample: {"gres g[01-02]": {"gres": "gpu:h200:8"}}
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
