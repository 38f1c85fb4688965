---
- name: Choose the policy
  ansible.builtin.import_playbook: choose_policy.yml

- name: Remediate
  ansible.builtin.import_playbook: slurmward.policy.remediate
