---
- name: Explain pending jobs
  slurmward.policy.pending_info:
    staged: true
    job: "{{ slurmward_job | default(omit) }}"
    user: "{{ slurmward_user | default(omit) }}"
    partition: "{{ slurmward_partition | default(omit) }}"
    request: "{{ slurmward_request | default(omit) }}"
    fail_after: "{{ slurmward_fail_after | default(omit) }}"
    snapshot: "{{ slurmward_snapshot | default(omit) }}"
    save_snapshot: "{{ slurmward_save_snapshot | default(omit) }}"
    cluster: "{{ slurmward_cluster | default(omit) }}"
    conf: "{{ slurmward_conf | default(omit) }}"
    bin_dir: "{{ slurmward_bin_dir | default(omit) }}"
    state_dir: "{{ slurmward_state_dir | default(omit) }}"
    timeout: "{{ slurmward_timeout | default(omit) }}"
    report_dir: "{{ slurmward_report_dir | default(omit) }}"
  register: slurmward_result
  when: slurmward_is_controller
