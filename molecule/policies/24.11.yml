# The policy that `make lab` and Molecule hold their drifted cluster to.
version: 1

qos:
  normal:
    max_tres_per_user: {gres/gpu: 8}
    flags: [+DenyOnLimit]

backfill:
  bf_continue: true
  bf_window: {min: 14d}

gres:
  require_types: true
  types: {"g[01-02]": h100}

partitions:
  gpu: {default_time: 4h, def_mem_per_gpu: 16G}
