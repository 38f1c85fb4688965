---
# `make docs` writes this file, from the modules' pages.
argument_specs:
  main:
    short_description: Check a Slurm cluster against a policy and the built-in rules
    description:
      - Reads the cluster, prints the findings and the plan that M(slurmward.policy.remediate) would apply, and
        fails if a finding is grave enough. It changes nothing.
    options:
      slurmward_policy:
        description:
          - The path of a policy on the control node, or a list of them. Maps merge by key, and later files win.
          - A relative path is looked for in the current folder, then beside the playbook, then beside the inventory.
        type: list
        elements: path
      slurmward_only:
        description:
          - The sections of the policy to act on; all if empty.
        type: list
        elements: str
        choices:
          - config
          - backfill
          - gres
          - qos
          - accounts
          - partitions
          - reservations
          - short_pools
          - prune
          - gpu_ceiling
      slurmward_allow:
        description:
          - The risks that are accepted for this run. Nothing permits killing a job or the controller.
        type: list
        elements: str
        choices:
          - lock_out_users
          - strand_jobs
          - drain_nodes
          - delete
          - activate_disk_edits
          - revert_live_changes
          - enable_preemption
          - fragile_reservation
      slurmward_fail_on:
        description:
          - The least severity that fails the run.
          - Drift from the policy is an error, and so is an item of it that a live audit couldn't check.
          - The default is V(error).
        type: str
        choices:
          - error
          - warning
          - never
      slurmward_config_delivery:
        description:
          - How changed config files reach the other hosts.
          - The default is V(auto).
        type: str
        choices:
          - auto
          - configless
          - shared
          - copy
          - patch
      slurmward_snapshot:
        description:
          - Work from this saved snapshot on the control node, and contact no cluster.
        type: path
      slurmward_save_snapshot:
        description:
          - Save what was read, with secrets masked, as this file or in this folder on the control node.
        type: path
      slurmward_offline_conf:
        description:
          - Audit this slurm.conf on the control node, and the files beside it. No Slurm command runs.
        type: path
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  audit:
    short_description: Check a Slurm cluster against a policy and the built-in rules
    description:
      - Reads the cluster, prints the findings and the plan that M(slurmward.policy.remediate) would apply, and
        fails if a finding is grave enough. It changes nothing.
    options:
      slurmward_policy:
        description:
          - The path of a policy on the control node, or a list of them. Maps merge by key, and later files win.
          - A relative path is looked for in the current folder, then beside the playbook, then beside the inventory.
        type: list
        elements: path
      slurmward_only:
        description:
          - The sections of the policy to act on; all if empty.
        type: list
        elements: str
        choices:
          - config
          - backfill
          - gres
          - qos
          - accounts
          - partitions
          - reservations
          - short_pools
          - prune
          - gpu_ceiling
      slurmward_allow:
        description:
          - The risks that are accepted for this run. Nothing permits killing a job or the controller.
        type: list
        elements: str
        choices:
          - lock_out_users
          - strand_jobs
          - drain_nodes
          - delete
          - activate_disk_edits
          - revert_live_changes
          - enable_preemption
          - fragile_reservation
      slurmward_fail_on:
        description:
          - The least severity that fails the run.
          - Drift from the policy is an error, and so is an item of it that a live audit couldn't check.
          - The default is V(error).
        type: str
        choices:
          - error
          - warning
          - never
      slurmward_config_delivery:
        description:
          - How changed config files reach the other hosts.
          - The default is V(auto).
        type: str
        choices:
          - auto
          - configless
          - shared
          - copy
          - patch
      slurmward_snapshot:
        description:
          - Work from this saved snapshot on the control node, and contact no cluster.
        type: path
      slurmward_save_snapshot:
        description:
          - Save what was read, with secrets masked, as this file or in this folder on the control node.
        type: path
      slurmward_offline_conf:
        description:
          - Audit this slurm.conf on the control node, and the files beside it. No Slurm command runs.
        type: path
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  export:
    short_description: Write a live Slurm cluster as a policy
    description:
      - Writes the cluster's settings, QOS, accounts, partitions, reservations and short pools to a commented policy
        on the control node, leaving out defaults. It changes nothing on the cluster.
    options:
      slurmward_export_path:
        description:
          - The file to write on the control node. A file that is replaced is kept as C(FILE.1.bak).
          - A folder gets C(CLUSTER.policy.yml). The default is C(slurmward_report_dir), or else the current folder.
        type: path
      slurmward_snapshot:
        description:
          - Work from this saved snapshot on the control node, and contact no cluster.
        type: path
      slurmward_save_snapshot:
        description:
          - Save what was read, with secrets masked, as this file or in this folder on the control node.
        type: path
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  pending:
    short_description: Explain why Slurm jobs wait, and who must do what
    description:
      - Gives each pending job a verdict, the cause with the cluster's own numbers, and the command that fixes it.
    options:
      slurmward_job:
        description:
          - Only these jobs, such as V(123), V(123_4) or V(123+1). Quote an id that has an underscore, or YAML drops
            it.
          - One that isn't pending is explained from accounting. For a single id there is also a text for a support
            ticket.
        type: list
        elements: str
      slurmward_user:
        description:
          - Only the jobs of these users. With C(slurmward_request), the user who would submit it.
        type: list
        elements: str
      slurmward_partition:
        description:
          - Only the jobs that are queued for one of these partitions.
        type: list
        elements: str
      slurmward_request:
        description:
          - Judge these sbatch options in place of the queue, without submitting anything.
          - Text, a list of words, or a map with C(user) and C(options).
        type: raw
      slurmward_fail_after:
        description:
          - Fail if a job whose verdict is V(never) or V(needs_admin) was submitted this long ago, such as V(12h).
        type: str
      slurmward_snapshot:
        description:
          - Work from this saved snapshot on the control node, and contact no cluster.
        type: path
      slurmward_save_snapshot:
        description:
          - Save what was read, with secrets masked, as this file or in this folder on the control node.
        type: path
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  prove:
    short_description: Show with canary jobs that GPU caps and short pools bite
    description:
      - Submits a few jobs that end at once. A request over a GPU cap must be refused or held, a short job must
        start in each pool, and a long one must be kept out. It fails unless all of that is proven.
    options:
      slurmward_canary_user:
        description:
          - The ordinary user whose jobs these are, and whose caps are tried. Prove needs one.
        type: str
      slurmward_canary_wait:
        description:
          - Seconds to watch each round of jobs. The default is two backfill cycles and ten seconds.
        type: float
      slurmward_policy:
        description:
          - The path of a policy on the control node, or a list of them. Maps merge by key, and later files win.
          - A relative path is looked for in the current folder, then beside the playbook, then beside the inventory.
        type: list
        elements: path
      slurmward_only:
        description:
          - The sections of the policy to act on; all if empty.
        type: list
        elements: str
        choices:
          - config
          - backfill
          - gres
          - qos
          - accounts
          - partitions
          - reservations
          - short_pools
          - prune
          - gpu_ceiling
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  remediate:
    short_description: Bring a Slurm cluster to its policy
    description:
      - Plans the changes that C(slurmward_policy) calls for, applies them under a lock, and reads each one back.
        If that fails, it undoes them.
    options:
      slurmward_policy:
        description:
          - The path of a policy on the control node, or a list of them. Maps merge by key, and later files win.
          - A relative path is looked for in the current folder, then beside the playbook, then beside the inventory.
        type: list
        elements: path
      slurmward_only:
        description:
          - The sections of the policy to act on; all if empty.
        type: list
        elements: str
        choices:
          - config
          - backfill
          - gres
          - qos
          - accounts
          - partitions
          - reservations
          - short_pools
          - prune
          - gpu_ceiling
      slurmward_allow:
        description:
          - The risks that are accepted for this run. Nothing permits killing a job or the controller.
        type: list
        elements: str
        choices:
          - lock_out_users
          - strand_jobs
          - drain_nodes
          - delete
          - activate_disk_edits
          - revert_live_changes
          - enable_preemption
          - fragile_reservation
      slurmward_expect_plan:
        description:
          - The digest that an audit or check mode gave. Any other plan than that one is refused.
        type: str
      slurmward_config_delivery:
        description:
          - How changed config files reach the other hosts.
          - The default is V(auto).
        type: str
        choices:
          - auto
          - configless
          - shared
          - copy
          - patch
      slurmward_patch_path:
        description:
          - The file on the control node that C(patch) delivery writes.
          - By default it is named after the cluster, beside the reports or else in the current folder.
        type: path
      slurmward_snapshot:
        description:
          - Work from this saved snapshot on the control node, and contact no cluster.
        type: path
      slurmward_save_snapshot:
        description:
          - Save what was read, with secrets masked, as this file or in this folder on the control node.
        type: path
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
  rollback:
    short_description: Undo the last change that this collection made to a Slurm cluster
    description:
      - Undoes the last run of M(slurmward.policy.remediate), or of a module such as M(slurmward.policy.qos), from
        the journal on the Slurm host. That run may have been interrupted.
    options:
      slurmward_allow:
        description:
          - The risks that are accepted for this run. Nothing permits killing a job or the controller.
        type: list
        elements: str
        choices:
          - lock_out_users
          - strand_jobs
          - drain_nodes
          - delete
          - activate_disk_edits
          - revert_live_changes
          - enable_preemption
          - fragile_reservation
      slurmward_expect_plan:
        description:
          - The digest that an audit or check mode gave. Any other plan than that one is refused.
        type: str
      slurmward_cluster:
        description:
          - The ClusterName that the host must have. With any other, the task fails and changes nothing.
        type: str
      slurmward_conf:
        description:
          - The path of slurm.conf on the Slurm host, if it isn't where Slurm's clients look.
        type: str
      slurmward_bin_dir:
        description:
          - The folder of Slurm's commands on the Slurm host, if they aren't on its PATH.
        type: str
      slurmward_state_dir:
        description:
          - The folder on the Slurm host for the journal and the backups.
          - The default is V(/var/lib/slurmward).
        type: str
      slurmward_timeout:
        description:
          - Seconds to wait for one Slurm command.
          - The default is V(30).
        type: float
      slurmward_report_dir:
        description:
          - A folder on the control node for the reports, named after the cluster with the endings C(.json), C(.html),
            C(.md), C(.junit.xml) and C(.sarif).
        type: path
