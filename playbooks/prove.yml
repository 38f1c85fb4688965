---
- name: Prove that the policy bites
  hosts: "{{ 'slurm_controllers' if groups.slurm_controllers | default([]) else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Prove that the policy bites
      ansible.builtin.import_role:
        name: slurmward.policy.slurmward
        tasks_from: prove
        rolespec_validate: false  # the module checks the same, without a further task on every host
