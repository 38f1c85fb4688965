---
- name: Read the other hosts
  ansible.builtin.import_tasks: read_copies.yml

- name: Remediate the cluster
  slurmward.policy.remediate:
    staged: true
    policy: "{{ slurmward_policy | default(omit) }}"
    only: "{{ slurmward_only | default(omit) }}"
    allow: "{{ slurmward_allow | default(omit) }}"
    expect_plan: "{{ slurmward_expect_plan | default(omit) }}"
    config_delivery: "{{ slurmward_config_delivery | default(omit) }}"
    patch_path: "{{ slurmward_patch_path | default(omit) }}"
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
  # Clusters can share a slurmdbd, which deadlocks under parallel writers.
  throttle: 1

- name: Deliver the files, and restore them if the run then fails
  ansible.builtin.include_tasks: deliver.yml
  loop: [deliver, restore]
  when: slurmward_run_is_paused
