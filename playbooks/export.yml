---
- name: Write the cluster as a policy
  hosts: "{{ 'slurm_controllers' if groups.slurm_controllers | default([]) else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Write the cluster as a policy
      ansible.builtin.import_role:
        name: slurmward.policy.slurmward
        tasks_from: export
        rolespec_validate: false  # the module checks the same, without a further task on every host
