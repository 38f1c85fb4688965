---
- name: Write the other hosts' config files
  slurmward.policy.relay:
    step: write

- name: Go on with the cluster
  slurmward.policy.relay:
    step: resume
  throttle: 1
