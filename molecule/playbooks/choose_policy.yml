---
- name: Choose the policy
  hosts: slurm_controllers
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Choose the policy of this Slurm series
      ansible.builtin.set_fact:
        slurmward_policy: "{{ lab_checkout }}/molecule/policies/{{ lab_series }}.yml"
        slurmward_allow: [lock_out_users]
