# Departments share one GPU partition. Each has a quota, and long jobs are a privilege.
version: 1

config:
  EnforcePartLimits: ALL

qos:
  normal:
    max_tres_per_user: {gres/gpu: 4}
    max_wall: 2d
    flags: [+DenyOnLimit]
  long:
    max_tres_per_user: {gres/gpu: 2}  # on top of the 4 in normal
    max_wall: 14d
    flags: [+DenyOnLimit]
  "course-*":  # whatever QOS the teaching staff add stay small
    max_tres_per_user: {gres/gpu: {max: 1}}
    max_wall: {max: 4h}
    flags: [+DenyOnLimit]

accounts:
  physics:
    grp_tres: {gres/gpu: 8}
    users:
      alice: {qos: [normal, long], default_qos: normal}
      bob: {}
  biology:
    grp_tres: {gres/gpu: 8}
    users:
      carol: {}

gpu_ceiling: {max: 6, except: [root]}  # the outcome, however QOS and accounts combine

partitions:
  gpu:
    default_time: 2h
    def_mem_per_gpu: 24G

backfill:
  bf_continue: true
  bf_window: {min: 14d}
  bf_resolution: 600
  bf_max_job_user: 50
