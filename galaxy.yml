---
namespace: slurmward
name: policy
version: 0.1.0
readme: README.md
authors:
  - The slurmward.policy maintainers
description: Audit a live Slurm GPU cluster against a written policy, fix it safely, and explain pending jobs.
license:
  - GPL-3.0-or-later
tags:
  - slurm
  - hpc
  - gpu
  - linux
build_ignore:
  - ".*"
  - "*.tar.gz"
  - __pycache__
  - CONTRIBUTING.md
  - Makefile
  - ansible.cfg
  - audit.yml
  - benchmarks
  - build
  - collections
  - molecule
  - pyproject.toml
  - remediate.yml
  - requirements-dev.txt
  - tests
  - tools
