---
galaxy_info:
  author: The slurmward.policy maintainers
  description: Audit a Slurm cluster against a policy, fix it safely, and explain pending jobs.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [slurm, hpc, gpu]
dependencies: []
