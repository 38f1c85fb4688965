---
- name: Write the cluster as a policy
  slurmward.policy.export:
    export_path: "{{ slurmward_export_path | default(omit) }}"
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
