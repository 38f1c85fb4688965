---
- name: Explain pending jobs
  hosts: "{{ 'slurm_controllers' if groups.slurm_controllers | default([]) else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Explain pending jobs
      ansible.builtin.import_role:
        name: slurmward.policy.slurmward
        tasks_from: pending
        rolespec_validate: false  # the module checks the same, without a further task on every host
