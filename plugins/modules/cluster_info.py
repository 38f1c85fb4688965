# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Read a Slurm cluster's settings and objects
description:
  - Returns the live cluster as plain data, with the field names and the spellings that a policy uses. Secrets are
    masked.
  - For jobs, use M(slurmward.policy.pending_info).
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.reads_only
options:
  gather:
    description:
      - The parts to read. The task fails if one of them can't be seen.
      - If empty, it reads all that can be seen, and names the rest in RV(unavailable).
    type: list
    elements: str
    default: []
    choices: [config, backfill, qos, associations, partitions, reservations, nodes]
  snapshot:
    description: Read this saved snapshot on the control node, and contact no cluster.
    type: path
"""

EXAMPLES = r"""
- name: Read the QOS and the nodes
  slurmward.policy.cluster_info:
    gather: [qos, nodes]
  register: slurm

- name: Count the GPUs
  ansible.builtin.debug:
    msg: "{{ slurm.cluster }} has {{ slurm.nodes.values() | map(attribute='gpus') | sum }} GPUs"

- name: Make a QOS with the limits of another
  slurmward.policy.qos:
    qos:
      trial: "{{ slurm.qos.normal }}"
"""

RETURN = r"""
cluster:
  description: The ClusterName.
  returned: success
  type: str
slurm_version:
  description: The controller's release of Slurm.
  returned: success
  type: str
unavailable:
  description: Why each part that is left out couldn't be seen.
  returned: success
  type: dict
  sample: {"qos": "this cluster has no slurmdbd"}
config:
  description: The keys of slurm.conf, as C(scontrol show config) prints them.
  returned: when gathered
  type: dict
  sample: {"KillWait": "30 sec"}
backfill:
  description: The tokens of SchedulerParameters as the scheduler applies them, defaults included.
  returned: when gathered
  type: dict
  sample: {"bf_window": "1d", "bf_continue": false}
qos:
  description: Each QOS's fields that are set.
  returned: when gathered
  type: dict
  sample: {"normal": {"max_wall": "14d", "max_tres_per_user": {"gres/gpu": 4}}}
associations:
  description: Each association's own fields, by C(account), C(account/user) or C(account/user/partition).
  returned: when gathered
  type: dict
  sample: {"physics": {"parent": "root"}, "physics/bob": {"max_jobs": 10}}
partitions:
  description: Each partition's fields that are set.
  returned: when gathered
  type: dict
  sample: {"gpu": {"nodes": "g[01-02]", "max_time": "14d"}}
reservations:
  description: Each reservation's fields that are set.
  returned: when gathered
  type: dict
  sample: {"course": {"nodes": "g01", "duration": "3h"}}
nodes:
  description: Each node's C(state), C(reason), C(cpus), C(memory_mb), C(features) and GPUs.
  returned: when gathered
  type: dict
  sample: {"g01": {"state": ["IDLE"], "gpus": 8, "gpus_in_use": 0, "gpu_types": ["h100"]}}
"""
