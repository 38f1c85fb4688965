---
- name: Read the other hosts
  ansible.builtin.import_tasks: read_copies.yml

- name: Audit the cluster
  slurmward.policy.audit:
    staged: true
    policy: "{{ slurmward_policy | default(omit) }}"
    only: "{{ slurmward_only | default(omit) }}"
    allow: "{{ slurmward_allow | default(omit) }}"
    fail_on: "{{ slurmward_fail_on | default(omit) }}"
    config_delivery: "{{ slurmward_config_delivery | default(omit) }}"
    snapshot: "{{ slurmward_snapshot | default(omit) }}"
    save_snapshot: "{{ slurmward_save_snapshot | default(omit) }}"
    offline_conf: "{{ slurmward_offline_conf | default(omit) }}"
    cluster: "{{ slurmward_cluster | default(omit) }}"
    conf: "{{ slurmward_conf | default(omit) }}"
    bin_dir: "{{ slurmward_bin_dir | default(omit) }}"
    state_dir: "{{ slurmward_state_dir | default(omit) }}"
    timeout: "{{ slurmward_timeout | default(omit) }}"
    report_dir: "{{ slurmward_report_dir | default(omit) }}"
  register: slurmward_result
  when: slurmward_is_controller
