"""A request that hasn't been submitted: what would rule it out, and the nearest one that fits."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from ..cluster.access import association_for, default_qos, takes_user, unix_groups
from ..cluster.accounts import users
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.snapshot import UnavailableError
from ..prose import count
from .bounds import holder, policy_line
from .entries import verdict_fields, without_a_way_round
from .judge import Judge, Prospect
from .nearest import nearest
from .obstacle import Obstacle, Verdict, rank
from .queue import license_obstacles
from .request import Request
from .sbatch import Typed, parse_sbatch
from .spelling import difference, sbatch_options
from .tally import Tally

_LONGEST = 20_000  # characters


def parse_proposal(given: object, user: str) -> list[Typed]:
    """`given` is sbatch's options, or a map of `user` and `options`. There is one result for each component."""
    if isinstance(given, dict):
        if unknown := sorted(given.keys() - {"user", "options"}):
            raise SlurmwardError(f"slurmward_request takes user and options, and not {unknown[0]}.")
        user, given = str(given.get("user") or user), given.get("options") or ""
    if len(str(given)) > _LONGEST:
        raise SlurmwardError(f"slurmward_request is longer than the limit of {_LONGEST:,} characters.")
    try:
        words = [str(word) for word in given] if isinstance(given, list) else _words(str(given))
    except ValueError as error:
        raise SlurmwardError(f"slurmward_request: {str(error).lower()}.") from None
    words = words[words[:1] == ["sbatch"] :]
    if words and not words[0].startswith("-"):
        raise SlurmwardError(f"slurmward_request starts with {words[0][:60]!r}, which isn't an option of sbatch.")
    parts = [list(part) for is_colon, part in groupby(words, lambda word: word == ":") if not is_colon]
    typed = [parse_sbatch(user.strip(), part) for part in parts or [[]]]
    if not typed[0].request.user:
        raise SlurmwardError("slurmward_request needs a user: set slurmward_user too.")
    return typed


def _words(text: str) -> list[str]:
    """Of a command line, or of a script's #SBATCH lines."""
    lines = text.removeprefix("\ufeff").splitlines()
    if directives := [line.strip().removeprefix("#SBATCH") for line in lines if line.strip().startswith("#SBATCH")]:
        return shlex.split("\n".join(directives), comments=True)
    return shlex.split(" ".join(line.removesuffix("\\") for line in lines))


def explain_proposal(cluster: Cluster, parts: Sequence[Typed]) -> tuple[list[Json], list[str]]:
    """The report's `jobs`, and notes on what could make the answer wrong."""
    judge = Judge(cluster)
    names = ["request"] if len(parts) == 1 else [f"request+{index}" for index in range(len(parts))]
    entries = [_entry(judge, name, part) for name, part in zip(names, parts, strict=True)]
    notes = [
        f"{key}={plugins} may change or refuse the request, and so change this answer."
        for key in ("JobSubmitPlugins", "CliFilterPlugins")
        if (plugins := cluster.setting(key))
    ]
    if skipped := list(dict.fromkeys(option for part in parts for option in part.not_judged)):
        notes.append(f"These options weren't judged, and could also hold it up: {', '.join(skipped)}.")
    return entries, notes + ["Each component was judged alone."] * (len(parts) > 1)


def _entry(judge: Judge, name: str, typed: Typed) -> Json:
    cluster, request = judge.cluster, _completed(judge.cluster, typed.request)
    prospects = judge.prospects(request)
    # EnforcePartLimits=ALL has sbatch refuse a job that any one of its partitions wouldn't take.
    strict = [
        p for p in prospects if any(o.cause.startswith("partition-") and o.verdict == "never" for o in p.obstacles)
    ]
    refusing = strict if cluster.typed_setting("EnforcePartLimits") == "ALL" else []
    prospect, tasks = (refusing or prospects)[0], sum(map(len, typed.array)) or 1
    obstacles = [*prospect.obstacles, *_at_submission(cluster, request, prospect, typed, tasks)]
    obstacles += license_obstacles(cluster, request) if request.licenses else ()
    kept = request._replace(partitions=(prospects[0].where.partition,)) if refusing else request
    near = nearest(judge, kept) if any(o.verdict == "never" for o in prospect.obstacles) else request
    if near is None:
        obstacles = [without_a_way_round(o) if o.verdict == "never" and o.knobs else o for o in obstacles]
    fits = Obstacle("waits", "fits", f"It fits partition {prospect.where.partition}, and no limit rules it out.")
    fields = verdict_fields(
        sorted((o._replace(command=()) if o.verdict == "never" else o for o in obstacles), key=rank) or [fits]
    )
    if near and near != request:
        command = shlex.join(["sbatch", *sbatch_options(near)])
        fields |= {"fix": command, "commands": [command], "who": "user"}
        fields["advice"] = f"The nearest request that fits is the same {difference(request, near)}."
    about = {"user": request.user, "account": request.account, "partition": ",".join(request.partitions)}
    sizes = {"qos": ",".join(request.qos), "count": tasks, "gpus": tasks * request.shape.gpus}
    return {"id": name, "reason": "", **fields, "start": None, **about, **sizes, "name": "", "comment": "", "age": 0}


def _completed(cluster: Cluster, request: Request) -> Request:
    """With the partition, account and QOS that Slurm would choose."""
    partitions = request.partitions or tuple(
        name for name, record in cluster.partitions.items() if record.get("default")
    )
    if not partitions:
        raise SlurmwardError("slurmward_request: this cluster has no default partition, so it needs --partition.")
    account, qos = request.account, request.qos
    with suppress(UnavailableError):
        account = account or cluster.derive(users).get(request.user, Record()).text("default_account")
        association = association_for(cluster, request.user, account, partitions[0])
        qos = qos or ((default_qos(cluster, association),) if association else ())
    return request._replace(account=account, qos=qos or ("",), partitions=partitions)


def _at_submission(
    cluster: Cluster, request: Request, prospect: Prospect, typed: Typed, tasks: int
) -> Iterator[Obstacle]:
    """What sbatch checks, and a queued job has passed."""
    name = prospect.where.partition
    partition, tally = cluster.partitions.get(name, Record()), Tally(cluster)
    if partition.text("state") == "DRAIN":
        yield Obstacle("needs_admin", "partition-down", f"Partition {name} is DRAIN, and takes no new jobs.")
    if partition.get("root_only") and request.user != "root":
        yield Obstacle("never", "partition-access", f"Partition {name} takes only jobs that root submits.")
    yield from _group_rule(cluster, request, name, partition)
    size, highest = cluster.typed_setting("MaxArraySize"), max((span[-1] for span in typed.array if span), default=-1)
    if isinstance(size, int) and highest >= size:
        message = f"Its array goes up to {highest:,}; MaxArraySize allows indices up to {size - 1:,}."
        yield Obstacle("never", "array-limit", message, "Split the array.")
    for limit in (limit for limit in prospect.limits if "submit_jobs" in limit.field):
        used = tally.used(limit, request.user, request.account, name)
        if used + tasks > limit.amount:
            verdict: Verdict = "waits" if tasks <= limit.amount else "never" if limit.amount else "needs_admin"
            allowed = count(limit.amount, "submitted job")
            message = f"{holder(limit)} allows {allowed}; {used:,} count now, and it adds {tasks:,}."
            advice = "sbatch refuses it until some have ended." if verdict == "waits" else "Submit fewer at once."
            yield Obstacle(verdict, "submit-limit", message, advice, policy=policy_line(limit, used + tasks))
    yield from tally.spent(prospect, request.user, request.account)
    yield from tally.reached(prospect, request.user, request.account)


def _group_rule(cluster: Cluster, request: Request, name: str, partition: Record) -> Iterator[Obstacle]:
    groups, known = partition.words("allow_groups"), cluster.derive(unix_groups)
    if not groups or request.user == "root" or any(request.user in known.get(group, ()) for group in groups):
        return
    message = f"Partition {name} takes only the Unix groups {', '.join(groups)}"
    # Only users with an association were looked up.
    if not takes_user(cluster, partition, request.user) and association_for(
        cluster, request.user, request.account, name
    ):
        advice = f"An administrator must add {request.user} to one, and then run `scontrol reconfigure`."
        yield Obstacle("needs_admin", "partition-access", f"{message}, and {request.user} is in none.", advice)
    else:
        yield Obstacle("unknown", "partition-access", f"{message}.")
