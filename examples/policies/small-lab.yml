# A research group with a few GPU machines: nobody takes them all, and a quick test needn't wait for days.
version: 1

qos:
  normal:
    max_tres_per_user: {gres/gpu: 8}
    flags: [+DenyOnLimit]  # a job that could never start is refused at once

partitions:
  gpu:
    max_time: 7d
    default_time: 4h
    def_mem_per_gpu: 24G

short_pools:
  quick:
    partition: gpu
    node_count: 1
    max_time: 1h

backfill:
  bf_continue: true
  bf_window: {min: 7d}
  bf_resolution: 300
