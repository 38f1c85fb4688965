"""What the `lab` fixture gives a test. It reads Slurm with Slurm's own commands, never with the product's parsers."""

import re
import tempfile
import textwrap
import time
from pathlib import Path

from tools.lab.cluster import HOSTS, NODES
from tools.lab.options import Options
from tools.lab.podman import PODMAN, ROOT

from .ansible import run_playbook

SLURM_CONF = "/etc/slurm/slurm.conf"
HOSTS_OF_DAEMON = {"slurmd": NODES}


class Lab:
    podman = PODMAN

    def __init__(self, cluster, scratch, **options):
        self._cluster = cluster
        self._scratch = scratch
        self._is_reset = False
        self.options = Options(**options)
        self.series = cluster.series

    def __repr__(self):
        return f"<Lab {self.series}>"

    # The cluster

    def reset(self, **options):
        """Start again from a pristine cluster with these options."""
        self.options = Options(**options)
        self._cluster.reset(self.options)
        self._is_reset = True

    @property
    def cluster(self):
        # Reset on first use, so that a test that begins with reset() pays for one.
        if not self._is_reset:
            self._cluster.reset(self.options)
            self._is_reset = True
        return self._cluster

    @property
    def containers(self):
        return self.cluster.containers

    @property
    def inventory(self):
        return self.cluster.inventory

    # Commands and files

    def attempt(self, *argv, host="ctl", user=None, stdin="", check=False, timeout=180):
        """Run a command, and return its returncode, stdout and stderr."""
        argv = (*(("runuser", "-u", user, "--") if user else ()), *map(str, argv))
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = self.cluster.run(*argv, host=host, stdin=data, check=check, timeout=timeout)
        done.stdout, done.stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
        return done

    def run(self, *argv, check=True, **how):
        """Run a command, and return its stdout without the last line ends."""
        return self.attempt(*argv, check=check, **how).stdout.rstrip("\n")

    def sh(self, script, **how):
        return self.run("bash", "-ec", script, **how)

    def read(self, path, host="ctl"):
        return self.attempt("cat", path, host=host, check=True).stdout

    def write(self, path, content, host="ctl", mode=None):
        data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        self.run("sh", "-c", 'mkdir -p "$(dirname "$0")" && cat >"$0"', path, host=host, stdin=data)
        if mode is not None:
            self.run("chmod", f"{mode:o}", path, host=host)

    def exists(self, path, host="ctl"):
        return self.attempt("test", "-e", path, host=host).returncode == 0

    def fill_disk(self, folder):
        """Leave no room under /etc/slurm or /var/lib/slurmward, on the controller."""
        filler = self._filler(folder)
        self.sh(f"fallocate -l $(df -B1 --output=avail {Path(filler).parent} | tail -n 1) {filler}")

    def free_disk(self, folder):
        self.run("rm", self._filler(folder))

    @staticmethod
    def _filler(folder):
        return {"/etc/slurm": "/etc/slurm/filler", "/var/lib/slurmward": "/var/lib/filler"}[folder]

    # Slurm's configuration

    def write_conf(self, path, content, reconfigure=True):
        """Write a config file on each host that has a copy of its own."""
        for host in HOSTS if self.options.delivery == "copy" else ["ctl"]:
            self.write(Path("/etc/slurm", path), content, host=host)
        if reconfigure:
            self.reconfigure()

    def edit_conf(self, old, new, path=SLURM_CONF, reconfigure=True):
        text = self.read(Path("/etc/slurm", path))
        assert old in text, f"{old!r} is not in {path}:\n{text}"
        self.write_conf(path, text.replace(old, new), reconfigure)

    def append_conf(self, lines, path=SLURM_CONF, reconfigure=True):
        self.write_conf(path, self.read(Path("/etc/slurm", path)) + lines.rstrip("\n") + "\n", reconfigure)

    def reconfigure(self):
        self.run("scontrol", "reconfigure")
        self.run("lab-wait", "sinfo")

    def config(self, key):
        """A value as `scontrol show config` prints it."""
        return re.search(rf"^{key} += (.*)$", self.run("scontrol", "show", "config"), re.MULTILINE)[1]

    def sacctmgr(self, *args):
        """Run sacctmgr with no prompt or header, and fields parted by |."""
        return self.run("sacctmgr", "-inP", *args)

    # Jobs

    def submit(self, user, *sbatch_args):
        """Submit a job that sleeps for an hour, unless there is a --wrap, and return its id."""
        wrapped = any(str(arg).startswith("--wrap") for arg in sbatch_args)
        script = () if wrapped else ("--wrap=exec sleep 3600",)
        return self.run("sbatch", "--parsable", "--output=/dev/null", *sbatch_args, *script, user=user).split(";")[0]

    def job_field(self, job, field):
        """One of squeue's --Format fields, for a job that may have ended."""
        return self.run("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={field}:")

    def job_state(self, job):
        return self.job_field(job, "State")

    def job_reason(self, job):
        return self.job_field(job, "Reason")

    def jobs(self, state="RUNNING", *squeue_args):
        return self.run("squeue", "--noheader", f"--states={state}", "--format=%i", *squeue_args).split()

    def wait_for_state(self, job, state="RUNNING", deadline=90):
        self.wait_for(lambda: self.job_state(job) == state, deadline, f"job {job} to be {state}")

    def wait_for_reason(self, job, reason, deadline=90):
        self.wait_for(lambda: reason in self.job_reason(job), deadline, f"job {job} to wait on {reason}")

    def cancel(self, *jobs):
        """Cancel these jobs, or all, and wait until they have gone."""
        jobs = set(jobs or self._unfinished())
        if jobs:
            self.run("scancel", *jobs)
            self.wait_for(lambda: not jobs & self._unfinished(), what="the jobs to end")

    def _unfinished(self):
        return set(self.run("squeue", "--noheader", "--all", "--format=%F").split())

    def wait_for(self, predicate, deadline=90, what=None):
        """Poll until the predicate returns something true, and return that. The deadline is in seconds."""
        end = time.monotonic() + deadline
        while not (value := predicate()):
            if time.monotonic() > end:
                queue = self.run("timeout", "5", "squeue", "--states=all", "--format=%i %u %j %T %r", check=False)
                raise AssertionError(f"Waited {deadline} s for {what or predicate}. The queue:\n{queue[:4000]}")
            time.sleep(0.3)
        return value

    # Daemons: munged, mariadb, slurmdbd, slurmctld, slurmctld-other, and slurmd (on both nodes unless host is given)

    def start(self, daemon, host=None):
        self._daemon("start", daemon, host)

    def stop(self, daemon, host=None):
        self._daemon("stop", daemon, host)

    def restart(self, daemon, host=None):
        self.stop(daemon, host)
        self.start(daemon, host)

    def freeze(self, daemon, host=None):
        self._daemon("freeze", daemon, host)

    def thaw(self, daemon, host=None):
        self._daemon("thaw", daemon, host)

    def _daemon(self, action, daemon, host):
        for each in [host] if host else HOSTS_OF_DAEMON.get(daemon, ["ctl"]):
            self.run("lab-daemon", action, daemon, host=each)

    # Ansible

    def playbook(self, name, policy=None, **how):
        """Run playbooks/NAME.yml, or the playbook at a Path or with a full name. See run_playbook for the rest."""
        playbook = name if isinstance(name, Path) or "." in name else ROOT / "playbooks" / f"{name}.yml"
        policy = textwrap.dedent(policy) if isinstance(policy, str) else policy
        return run_playbook(playbook, self._new_folder(), policy=policy, **{"inventory": self.inventory} | how)

    def play(self, text, **how):
        """Run a playbook given as text."""
        path = self._new_folder() / "play.yml"
        path.write_text(textwrap.dedent(text))
        return self.playbook(path, **how)

    def tasks(self, text, **how):
        """Run a list of tasks, given as text, on the controller."""
        tasks = textwrap.indent(textwrap.dedent(text), "    ")
        return self.play(f"- hosts: slurm_controllers\n  gather_facts: false\n  tasks:\n{tasks}", **how)

    def _new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))
