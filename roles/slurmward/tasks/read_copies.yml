---
- name: Read the other hosts' config files
  slurmward.policy.relay:
    step: read
    conf: "{{ slurmward_conf | default(omit) }}"
    bin_dir: "{{ slurmward_bin_dir | default(omit) }}"
  when: slurmward_is_config_host and not slurmward_snapshot | default('') and not slurmward_offline_conf | default('')
