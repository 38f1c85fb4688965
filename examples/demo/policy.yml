# What `make demo` holds the recorded cluster to.
version: 1

qos:
  normal:
    max_tres_per_user: {gres/gpu: 4}
    flags: [+DenyOnLimit]

backfill:
  bf_continue: true
  bf_resolution: {max: 300}

partitions:
  gpu: {default_time: 4h}

waivers:
  - {rule: gpu-not-confined, reason: The lab's containers have no cgroups, until: 2035-12-31}
