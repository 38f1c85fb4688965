---
# Slurm 22.05, a smoke test: only the tests that name this series. The settings are in ../base.yml.
scenario:
  name: slurm-22.05
