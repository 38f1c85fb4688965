---
# A host that is only in slurm_config_hosts has its files read and written, and nothing else.
slurmward_is_config_host: "{{ 'slurm_config_hosts' in group_names }}"
slurmward_is_controller: "{{ 'slurm_controllers' in group_names or 'slurm_config_hosts' not in group_names }}"
slurmward_run_is_paused: >-
  {{ groups.slurm_controllers | default(ansible_play_hosts) | map('extract', hostvars)
     | selectattr('slurmward_result.continues', 'defined') | list | length > 0 }}
