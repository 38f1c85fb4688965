from . import Case, Scene

WALL = "qos: {normal: {max_wall: 2d}}"


def waiver(until):
    return f"{WALL}\nwaivers: [{{rule: policy-drift, subject: qos normal, reason: Agreed, until: {until}}}]"


CASES = [
    Case(
        "policy-drift",
        "max-wall",
        wrong=Scene(policy=WALL),
        near_miss=Scene("sacctmgr -i modify qos normal set MaxWall=48:00:00", policy=WALL),
        severity="error",
        subject="qos normal",
        says="max_wall",
    ),
    Case(
        "waiver-expired",
        "ended",
        wrong=Scene(policy=waiver("2020-01-01")),
        near_miss=Scene(policy=waiver("2999-01-01")),
        severity="warning",
        subject="waiver policy-drift qos normal",
        says="ended on 2020-01-01",
        by_hand=Scene("sacctmgr -i modify qos normal set MaxWall=2-0", policy=WALL),
    ),
]
