# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The pages' words for runs/options.py. The role's argument specs and docs/variables.md are made from them too."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster:
    description: The ClusterName that the host must have. With any other, the task fails and changes nothing.
    type: str
  conf:
    description: The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
    type: str
  bin_dir:
    description: The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
    type: str
  state_dir:
    description: The folder on the Slurm host for the journal and the backups.
    type: str
    default: /var/lib/slurmward
  timeout:
    description: Seconds to wait for one Slurm command.
    type: float
    default: 30
requirements:
  - On the control node, the Python packages in the collection's requirements.txt
  - On the Slurm host, Python 3.9 or later, and the clients of Slurm 22.05 or later
"""

    REPORT = r"""
options:
  report_dir:
    description:
      - A folder on the control node for the reports, named after the cluster with the endings
        C(.json), C(.html), C(.md), C(.junit.xml) and C(.sarif).
    type: path
  staged:
    description: Set by the role, which reads and writes the other hosts' files around this task. Leave it unset.
    type: bool
    default: false
"""

    SOURCES = r"""
options:
  snapshot:
    description: Work from this saved snapshot on the control node, and contact no cluster.
    type: path
  save_snapshot:
    description: Save what was read, with secrets masked, as this file or in this folder on the control node.
    type: path
"""

    POLICY = r"""
options:
  policy:
    description:
      - The path of a policy on the control node, or a list of them. Maps merge by key, and later files win.
      - A relative path is looked for in the current folder, then beside the playbook, then beside the inventory.
    type: list
    elements: path
    default: []
  only:
    description: The sections of the policy to act on; all if empty.
    type: list
    elements: str
    default: []
    choices: [config, backfill, gres, qos, accounts, partitions, reservations, short_pools, prune, gpu_ceiling]
"""

    ALLOW = r"""
options:
  allow:
    description: The risks that are accepted for this run. Nothing permits killing a job or the controller.
    type: list
    elements: str
    default: []
    choices:
      lock_out_users: Users who can submit jobs now no longer could.
      strand_jobs: Queued jobs could then never start.
      drain_nodes: Nodes take no new jobs until the change is made.
      delete: Objects are deleted.
      activate_disk_edits: The reconfigure also activates edits that someone else left in the files.
      revert_live_changes: The reconfigure drops changes that were made with scontrol and aren't in the files.
      enable_preemption: Jobs can be preempted that couldn't be before.
      fragile_reservation: A reservation is made in a form that this release of Slurm handles badly.
"""

    EXPECT_PLAN = r"""
options:
  expect_plan:
    description: The digest that an audit or check mode gave. Any other plan than that one is refused.
    type: str
"""

    DELIVERY = r"""
options:
  config_delivery:
    description: How changed config files reach the other hosts.
    type: str
    default: auto
    choices:
      auto: Pick one of the next three where the cluster shows which; otherwise refuse and ask.
      configless: The controller sends them.
      shared: All hosts read one folder.
      copy: Write them on each host of the inventory group C(slurm_config_hosts). Only the role and playbooks can.
      patch: Edit nothing, and write a patch for the tool that owns the files.
  patch_path:
    description:
      - The file on the control node that C(patch) delivery writes.
      - By default it is named after the cluster, beside the reports or else in the current folder.
    type: path
"""

    READS_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It changes nothing on the cluster in either mode.
  diff_mode:
    description: Shows what changes in diff mode.
    support: N/A
"""

    WRITES = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It makes the same plan and passes it through the same guards.
  diff_mode:
    description: Shows what changes in diff mode.
    support: full
notes:
  - Changing the cluster needs root or the SlurmUser, so use C(become).
  - Where clusters share a slurmdbd, set C(throttle) to 1, since it can deadlock under parallel writers.
"""

    SECTION = r"""
options: {}
notes:
  - The task is a policy of one section. It passes the guards of M(slurmward.policy.remediate), is read back, and can
    be undone with M(slurmward.policy.rollback) until the next change.
  - What the task doesn't name is left alone. V(null) clears a setting, so use C(omit) for one that may not be given.
  - A number or a time may be exact, or a mapping with C(min), C(max) or both. A list is exact, unless each item starts
    with C(+) or C(-).
  - Give a time with its unit, as in V(12h), or quote it. Ansible reads an unquoted C(12:00:00) as 43200, so a bare
    number of 60 or more is refused wherever Slurm would take it as minutes.
  - A module can't reach other hosts. Where each node has its own copy of slurm.conf, a change to that file is refused;
    use the role for it.
"""
