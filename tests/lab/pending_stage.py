"""Queues real jobs, asks for the verdicts, and then lets Slurm have the last word on each verdict and each fix."""

import time
from dataclasses import dataclass

from tests.lab.direct import Engine
from tests.pending_recordings import record


@dataclass
class Situation:
    options: str
    verdict: str
    cause: str
    says: str = ""
    user: str = "alice"
    reason: str = ""  # one that Slurm must reach first
    job: str = ""


class Stage:
    def __init__(self, lab, tmp_path):
        self.lab, self.engine, self.situations = lab, Engine(lab, tmp_path), []

    def block(self, user, *options):
        job = self.lab.submit(user, "-t60", *options)
        self.lab.wait_for_state(job)
        return job

    def queue(self, *situations, **ids):
        """Each job ends as soon as it starts."""
        lines = []
        for each in situations:
            options = each.options.format(**ids)
            lines.append(f"runuser -u {each.user} -- sbatch --parsable -o /dev/null -t5 --wrap=true {options}")
        for each, job in zip(situations, self.lab.sh("\n".join(lines)).split(), strict=True):
            each.job = job
        self.situations += situations
        return situations[0].job

    def explain(self, name):
        def settled():
            reasons = dict(line.split(" ", 1) for line in self.lab.run("squeue", "-htPD", "-o%F %r").splitlines())
            return all(each.reason in reasons[each.job] for each in self.situations)

        self.lab.wait_for(settled, what="Slurm's reasons", deadline=60)
        self.backfill_passes()
        path = self.engine.tmp_path / "snapshot.json"
        result = self.engine.run("pending", save_snapshot=str(path))
        print(result.output)
        self.entries = {}
        for entry in sorted(result.report["jobs"], key=lambda entry: entry["id"]):
            first = self.entries.setdefault(entry["id"].partition("_")[0].partition("+")[0], entry)
            if first["cause"] == "other-component":
                first |= {key: entry[key] for key in ("fix", "commands", "who")}
        got = [(each.options, *map(self.entries[each.job].get, ("verdict", "cause"))) for each in self.situations]
        assert not set(got) - {(each.options, each.verdict, each.cause) for each in self.situations}
        for each in self.situations:
            assert each.says in self.entries[each.job]["message"], each
        record(f"{name}-{self.lab.series}", path, {e.job: [e.verdict, e.cause] for e in self.situations})

    def backfill_passes(self, passes=2):
        def cycles():
            return int(self.lab.sh("sdiag | sed -n '/^Backfilling/,$s/.*Total cycles: *//p'"))

        # Backfill rests while nothing changes, and so this can't wait for ever.
        goal, end = cycles() + passes, time.monotonic() + 8
        self.lab.wait_for(lambda: cycles() >= goal or time.monotonic() > end)

    def unfinished(self, situations):
        queued = set(self.lab.run("squeue", "-aho", "%F").split())
        return [each.options for each in situations if each.job in queued]

    def finish(self, situations):
        if not situations:
            return
        try:
            self.lab.wait_for(lambda: not self.unfinished(situations), deadline=150)
        except AssertionError as error:
            raise AssertionError(f"{self.unfinished(situations)} didn't start. {error}") from None
        jobs = ",".join(each.job for each in situations)
        assert set(self.lab.run("squeue", "-ho", "%T", "-t", "all", "-j", jobs).split()) == {"COMPLETED"}

    def fix(self, situations):
        for entry in (self.entries[each.job] for each in situations):
            if entry["commands"]:
                self.lab.sh(entry["fix"], user=entry["user"] if entry["who"] == "user" else None)

    def prove(self, unblock):
        """With the blockers gone, those that wait must run, and no other. The rest must run once they are fixed."""
        unblock()
        stuck = [each for each in self.situations if each.verdict != "waits"]
        self.finish([each for each in self.situations if each.verdict == "waits"])
        self.backfill_passes()
        assert self.unfinished(stuck) == [each.options for each in stuck]
        self.fix(stuck)
        for policy in (self.entries[each.job]["policy"] for each in stuck if not self.entries[each.job]["commands"]):
            for line in policy:
                assert not self.engine.run("remediate", as_policy(line)).failed
        self.finish(stuck)


def as_policy(line):
    path, value = line.split(": ", 1)
    keys = path.split(".")
    return "version: 1\n" + f"{keys[0]}: " + "".join(f"{{{key}: " for key in keys[1:]) + value + "}" * len(keys[1:])


def never(options, cause, says="", **rest):
    return Situation(options, "never", cause, says, **rest)


def waits(options, cause, says="", **rest):
    return Situation(options, "waits", cause, says, **rest)


def admin(options, cause, says="", **rest):
    return Situation(options, "needs_admin", cause, says, **rest)
