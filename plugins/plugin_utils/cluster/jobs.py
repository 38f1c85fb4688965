"""The queue."""

from __future__ import annotations

import secrets
from dataclasses import dataclass

from ...module_utils.wire import Json
from .hostlist import expand
from .snapshot import Read
from .units import parse_time, read_tres

# Job names are printed raw, so only a separator that no user can guess keeps the records apart.
_SEPARATOR = f"<{secrets.token_hex(4)}>"
_COLUMNS = (
    *("JobArrayID", "State", "UserName", "Account", "QOS", "Partition", "Reservation", "NodeList"),
    *("StartTime", "EndTime", "TimeLimit", "tres-alloc", "Reason", "Name"),
)
_FORMAT = ",".join(f"{column}:{_SEPARATOR}" for column in _COLUMNS)
JOBS = Read("jobs", ("squeue", "--all", "--noheader", "--noconvert", f"--Format={_FORMAT}"), private="jobs")
READS = (JOBS,)


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    state: str
    user: str
    account: str
    qos: str
    partitions: tuple[str, ...]
    reservation: str
    node_list: str
    start: int | None
    end: int | None
    time_limit: int | None  # seconds; None is unlimited
    tres: dict[str, int]  # held, or asked for while pending; GPUs only if they were tracked at submission
    reason: str
    name: str

    @property
    def pending(self) -> bool:
        return self.state == "PENDING"

    @property
    def running(self) -> bool:
        """Whether it holds nodes, suspended and completing jobs included."""
        return not self.pending and bool(self.node_list)

    @property
    def nodes(self) -> list[str]:
        return expand(self.node_list) if self.node_list else []


def parse_jobs(result: Json) -> list[Job]:
    specs = [spec.split(":", 1) for spec in result["argv"][-1].removeprefix("--Format=").split(",")]
    columns, separator = [column for column, _ in specs], specs[0][1]
    cells = result["out"].split(separator)
    rows = zip(*[iter(cells)] * len(columns), strict=False)
    return [_job(dict(zip(columns, row, strict=True))) for row in rows]


def _job(row: dict[str, str]) -> Job:
    def word(column: str) -> str:
        return "" if row[column] == "(null)" else row[column]

    def moment(column: str) -> int | None:
        return int(row[column]) if row[column].isdigit() else None

    return Job(
        id=row["JobArrayID"].strip(),
        state=row["State"],
        user=row["UserName"],
        account=word("Account"),
        qos=word("QOS"),
        partitions=tuple(row["Partition"].split(",")),
        reservation=word("Reservation"),
        node_list=word("NodeList"),
        start=moment("StartTime"),
        end=moment("EndTime"),
        time_limit=parse_time(row["TimeLimit"]) if row["TimeLimit"][:1].isdigit() else None,
        tres=read_tres(row["tres-alloc"]),
        reason=row["Reason"],
        name=row["Name"],
    )
