# Eight-GPU nodes for training. Teams have quotas, and one node keeps two GPUs for debugging.
# A pool of single GPUs needs Slurm 26.05.
version: 1

gres:
  require_types: true
  types: {"g[01-02]": h100}

qos:
  normal:
    max_tres_per_user: {gres/gpu: 2}
    max_wall: 12h
    flags: [+DenyOnLimit]
  team-language: &team
    priority: 100
    grp_tres: {gres/gpu: 8}
    max_wall: 7d
    flags: [+DenyOnLimit]
  team-vision: *team

accounts:
  language:
    qos: [normal, team-language]
    default_qos: normal
    users: {alice: {}}
  vision:
    qos: [normal, team-vision]
    default_qos: normal
    users: {bob: {}}

short_pools:
  debug:
    nodes: g01  # not every node, since a pool node can't run a long eight-GPU job
    gpus_per_node: 2
    max_time: 30m

partitions:
  gpu:
    max_time: 7d
    default_time: 1h
    def_mem_per_gpu: 30G

backfill:
  bf_continue: true
  bf_window: {min: 7d}
  bf_resolution: 300
