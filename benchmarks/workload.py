"""A seeded site, said twice: as a policy, and as what Slurm's own tools load."""

from __future__ import annotations

import random
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]
USERS_PER_ACCOUNT = 10
NODES_PER_RESERVATION = 4
# With the scheduler at rest, it doesn't compete with what is being timed.
BACKFILL = {"bf_interval": 3600, "sched_interval": 3600, "bf_continue": True}
RESERVATION_START = "2037-01-01T08:00:00"


@dataclass(frozen=True)
class Size:
    name: str
    qos: int
    accounts: int
    nodes: int  # besides the lab's two real ones
    reservations: int
    jobs: int

    @property
    def users(self) -> int:
        return self.accounts * USERS_PER_ACCOUNT


LAB = Size("lab", qos=4, accounts=2, nodes=0, reservations=1, jobs=12)
LARGE = Size("L", qos=200, accounts=500, nodes=5000, reservations=50, jobs=10_000)


def numbered(letter: str, index: int) -> str:
    """Such as q00001 for the first QOS. A scaled snapshot finds names by this form."""
    return f"{letter}{index + 1:05}"


@dataclass(frozen=True)
class Workload:
    size: Size
    seed: int
    scale: int = 1  # the same values again under further names, as a scaled snapshot has them

    def _numbers(self, purpose: str, count: int, highest: int) -> list[int]:
        chance = random.Random(f"{self.seed} {purpose}")
        return [chance.randint(1, highest) for _ in range(count)] * self.scale

    @cached_property
    def qos(self) -> Json:
        count = self.size.qos
        columns = zip(self._numbers("priority", count, 9999), self._numbers("gpus", count, 64), strict=True)
        return {
            numbered("q", index): {
                "priority": priority,
                "max_wall": f"{60 + priority}m",
                "max_tres_per_user": {"gres/gpu": gpus},
            }
            for index, (priority, gpus) in enumerate(columns)
        }

    @cached_property
    def _max_jobs(self) -> list[int]:
        return self._numbers("users", self.size.users, 999)

    def edits(self, count: int, turn: int) -> dict[int, int]:
        """New limits for the same `count` users: no two alike, and none that an earlier turn gave."""
        users = random.Random(self.seed).sample(range(self.size.users), count)
        return {user: 1000 * (turn + 1) + place for place, user in enumerate(users)}

    def accounts(self, edits: dict[int, int] | None = None) -> Json:
        gpus = self._numbers("accounts", self.size.accounts, 512)
        accounts = {
            numbered("a", index): {"parent": "root", "grp_tres": {"gres/gpu": amount}, "users": {}}
            for index, amount in enumerate(gpus)
        }
        for user, max_jobs in (dict(enumerate(self._max_jobs)) | (edits or {})).items():
            account: Json = accounts[numbered("a", user // USERS_PER_ACCOUNT)]
            account["users"][numbered("u", user)] = {"max_jobs": max_jobs}
        return accounts

    @cached_property
    def reservations(self) -> Json:
        def nodes(index: int) -> str:
            copy, place = divmod(index, self.size.reservations)
            first = copy * self.size.nodes + place * NODES_PER_RESERVATION + 1
            return f"x[{first:05}-{first + NODES_PER_RESERVATION - 1:05}]" if self.size.nodes else "g01"

        return {
            numbered("r", index): {
                "nodes": nodes(index),
                "start": RESERVATION_START,
                "duration": f"{hours}h",
                "users": ["root"],
            }
            for index, hours in enumerate(self._numbers("hours", self.size.reservations, 24))
        }

    def policy(self) -> Json:
        """It names every object."""
        ghosts = self.size.nodes * self.scale
        return {
            "version": 1,
            "config": {"DefMemPerCPU": "1000M"},
            "backfill": BACKFILL,
            "gres": {"types": {"g[01-02]": "h100"} | ({f"x[00001-{ghosts:05}]": "h100"} if ghosts else {})},
            "qos": self.qos,
            "accounts": self.accounts(),
            "partitions": {"gpu": {"max_time": "14d"}} | ({"big": {"max_time": "2d"}} if ghosts else {}),
            "reservations": self.reservations,
        }

    def load_file(self) -> str:
        """All of the accounting, for `sacctmgr load`."""
        lines = [f"QOS - '{name}':{':'.join(qos_settings(fields))}" for name, fields in self.qos.items()]
        lines += ["Cluster - 'lab'", "Parent - 'root'"]
        lines += [
            f"Account - '{name}':GrpTRES=gres/gpu={fields['grp_tres']['gres/gpu']}"
            for name, fields in self.accounts().items()
        ]
        return "\n".join([*lines, *_user_lines(enumerate(self._max_jobs)), ""])


def qos_settings(fields: Json) -> list[str]:
    return [
        f"Priority={fields['priority']}",
        f"MaxWallDurationPerJob={fields['max_wall'].removesuffix('m')}",
        f"MaxTRESPerUser=gres/gpu={fields['max_tres_per_user']['gres/gpu']}",
    ]


def partial_load_file(edits: dict[int, int]) -> str:
    return "\n".join(["Cluster - 'lab'", *_user_lines(sorted(edits.items())), ""])


def _user_lines(limits: Iterable[tuple[int, int]]) -> list[str]:
    lines, parent = [], None
    for user, max_jobs in limits:
        account = numbered("a", user // USERS_PER_ACCOUNT)
        lines += [f"Parent - '{account}'"] * (account != parent)
        lines.append(f"User - '{numbered('u', user)}':DefaultAccount='{account}':MaxJobs={max_jobs}")
        parent = account
    return lines
