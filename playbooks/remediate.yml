---
- name: Remediate the cluster
  hosts: >-
    {{ 'slurm_controllers' ~ (':slurm_config_hosts' if groups.slurm_config_hosts | default([]) else '')
       if groups.slurm_controllers | default([]) else 'localhost' }}
  gather_facts: false
  tasks:
    - name: Remediate the cluster
      ansible.builtin.import_role:
        name: slurmward.policy.slurmward
        tasks_from: remediate
        rolespec_validate: false  # the module checks the same, without a further task on every host
