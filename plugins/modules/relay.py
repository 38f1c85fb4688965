# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: relay
short_description: Internal; the role's steps on the hosts that have their own config files
description:
  - Reads and writes the config files of the inventory group C(slurm_config_hosts) for the role, and resumes the run
    that waited for them.
  - It is not for use in playbooks, and its options can change in any release.
author: The slurmward.policy maintainers (@slurmward)
options:
  step:
    description: What to do on this host.
    type: str
    required: true
    choices:
      read: Read its config files.
      write: Write the files that the plan has for it.
      resume: Go on with the run that waited for the other hosts.
  conf:
    description: The path of slurm.conf on this host.
    type: str
  bin_dir:
    description: The folder of Slurm's commands on this host.
    type: str
"""

EXAMPLES = r"""
- name: Use the role that calls this module
  ansible.builtin.import_role:
    name: slurmward.policy.slurmward
    tasks_from: remediate
  vars:
    slurmward_policy: policy.yml
"""

RETURN = r"""
report:
  description: The report of the run that was resumed.
  returned: when a resumed run ends well
  type: dict
"""
