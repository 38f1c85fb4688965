---
# Slurm 24.11. The settings are in ../base.yml.
scenario:
  name: slurm-24.11
