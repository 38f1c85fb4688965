---
requires_ansible: ">=2.16.0"
action_groups:
  slurm:
    - account
    - audit
    - backfill
    - cluster_info
    - config
    - export
    - gres
    - partition
    - pending_info
    - prove
    - qos
    - remediate
    - reservation
    - rollback
    - short_pool
