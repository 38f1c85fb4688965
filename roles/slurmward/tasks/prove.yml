---
- name: Submit canary jobs
  slurmward.policy.prove:
    staged: true
    canary_user: "{{ slurmward_canary_user | default(omit) }}"
    canary_wait: "{{ slurmward_canary_wait | default(omit) }}"
    policy: "{{ slurmward_policy | default(omit) }}"
    only: "{{ slurmward_only | default(omit) }}"
    cluster: "{{ slurmward_cluster | default(omit) }}"
    conf: "{{ slurmward_conf | default(omit) }}"
    bin_dir: "{{ slurmward_bin_dir | default(omit) }}"
    state_dir: "{{ slurmward_state_dir | default(omit) }}"
    timeout: "{{ slurmward_timeout | default(omit) }}"
    report_dir: "{{ slurmward_report_dir | default(omit) }}"
  register: slurmward_result
  when: slurmward_is_controller
