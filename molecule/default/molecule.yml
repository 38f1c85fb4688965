---
# Slurm 26.05. The settings are in ../base.yml.
scenario:
  name: default
