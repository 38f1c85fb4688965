"""One cluster: its containers, the way in by SSH, and a quick reset."""

from __future__ import annotations

import hashlib
import io
import json
import shlex
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .image import ensure_image
from .options import Options, config_files, second_cluster_files
from .podman import PODMAN, ROOT, RUN_FLAGS, LabError, execute, install_programs, podman

CONTROLLER = "ctl"
NODES = ("g01", "g02")
HOSTS = (CONTROLLER, *NODES)
LABS = ROOT / ".lab"
SHARED_FOLDER = "/srv/slurm"
# A socket's path is limited to about 100 bytes, so it can't be in the checkout.
SOCKETS = Path.home() / ".ansible/cp"


def in_parallel(action: Callable[[str], object], items: Iterable[str]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(action, items))


class Cluster:
    """A lab of this checkout. Its key and inventory are in .lab/NAME."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = LABS / name
        self.inventory = self.folder / "inventory.json"
        self.ssh_config = self.folder / "ssh_config"
        self.prefix = f"slurmward-{hashlib.sha256(bytes(ROOT)).hexdigest()[:6]}-{name}"
        self.containers = {host: f"{self.prefix}-{host}" for host in HOSTS}

    @classmethod
    def all(cls) -> list[Cluster]:
        return [cls(folder.name) for folder in sorted(LABS.glob("*"))]

    @property
    def series(self) -> str:
        try:
            return (self.folder / "series").read_text()
        except FileNotFoundError:
            raise LabError(f"There is no lab named {self.name}. See docs/lab.md.") from None

    def up(self, series: str) -> None:
        """Start the containers, unless they already run this image. Slurm starts with reset()."""
        install_programs()
        image = ensure_image(series)
        state = "--format={{.State.Running}} {{.ImageName}}"
        found = execute(*PODMAN, "container", "inspect", state, *self.containers.values(), check=False)
        if found.stdout.decode().splitlines() == [f"true {image}"] * len(HOSTS) and (self.folder / "series").exists():
            return
        self.down()
        self._write_access_files()
        podman("network", "create", "--internal", "--disable-dns", self.prefix)
        # Small, so that a test can fill it. The nodes mount it too, for the "shared" delivery.
        podman(
            "volume", "create", "--opt=type=tmpfs", "--opt=device=tmpfs", "--opt=o=nr_blocks=16k,mode=755", self.prefix
        )
        for host in HOSTS:
            self._start_container(host, image)
        self._introduce_hosts()
        (self.folder / "series").write_text(series)

    def down(self) -> None:
        if self.folder.exists():
            podman("rm", "--force", "--ignore", "--time=0", *self.containers.values())
            for kind in ("volume", "network"):
                if not execute(*PODMAN, kind, "exists", self.prefix, check=False).returncode:
                    podman(kind, "rm", self.prefix)
            shutil.rmtree(self.folder)

    def reset(self, options: Options) -> None:
        """Start Slurm afresh, with no trace of what happened before."""
        in_parallel(lambda host: self._lay_out(host, options), HOSTS)
        self.run("lab-daemon", "start", "munged", *(("mariadb", "slurmdbd") if options.slurmdbd else ()))
        if options.slurmdbd and not options.accounts:
            self.run("sacctmgr", "-i", stdin=b"delete user alice,bob,carol\ndelete account research\n")
        self.run("lab-daemon", "start", "slurmctld")
        in_parallel(lambda node: self.run("lab-daemon", "start", "munged", "slurmd", host=node), NODES)
        if options.second_cluster:
            self._start_second_cluster(options)
        registered = f"scontrol -o show node {','.join(NODES)} | grep -c 'SlurmdStartTime=[0-9]' | grep -x {len(NODES)}"
        self.run("lab-wait", "sh", "-c", registered)

    def run(
        self, *argv: str, host: str = CONTROLLER, stdin: bytes = b"", check: bool = True, timeout: float = 180
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command as root. A shared SSH connection costs a tenth of `podman exec`."""
        ssh = ("ssh", "-F", self.ssh_config, f"root@{self.containers[host]}")
        return execute(*ssh, f"cd /tmp && exec {shlex.join(argv)}", stdin=stdin, check=check, timeout=timeout)

    def _start_container(self, host: str, image: str) -> None:
        podman(
            "run",
            "--detach",
            *RUN_FLAGS,
            f"--name={self.containers[host]}",
            f"--hostname={host}",
            f"--network={self.prefix}",
            "--dns=127.0.0.1",  # an unknown name fails at once
            f"--env=LAB_PUBLIC_KEY={(self.folder / 'key.pub').read_text().strip()}",
            f"--volume={self.prefix}:{'/etc/slurm' if host == CONTROLLER else SHARED_FOLDER}",
            "--tmpfs=/run/lab:mode=755",
            "--tmpfs=/var/lib:size=256m,mode=755",
            image,
            "/usr/local/bin/lab-init",
        )

    def _introduce_hosts(self) -> None:
        address = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}} {{.Config.Hostname}}"
        table = f"127.0.0.1 localhost\n{podman('container', 'inspect', address, *self.containers.values())}\n"
        in_parallel(lambda host: self.run("tee", "/etc/hosts", host=host, stdin=table.encode()), HOSTS)

    def _write_access_files(self) -> None:
        self.folder.mkdir(parents=True)
        SOCKETS.mkdir(parents=True, exist_ok=True, mode=0o700)
        execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.folder / "key")
        # No port is published: SSH goes in through podman, so it can reach nothing but the named container.
        self.ssh_config.write_text(
            f"ProxyCommand {shlex.join(PODMAN)} exec -i %h socat - TCP:127.0.0.1:22,nodelay,retry=300,interval=0.1\n"
            f'IdentityFile "{self.folder / "key"}"\nIdentitiesOnly yes\nBatchMode yes\n'
            "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n"
            f'ControlMaster auto\nControlPersist 1h\nControlPath "{SOCKETS}/%C"\n'
        )
        access = {
            "ansible_user": "admin",
            "ansible_become": True,
            "ansible_ssh_common_args": shlex.join(["-F", str(self.ssh_config)]),
            "ansible_ssh_timeout": 60,
            "ansible_python_interpreter": "/usr/bin/python3",
        }
        groups = {
            group: {"hosts": {host: {"ansible_host": self.containers[host]} for host in hosts}, "vars": access}
            for group, hosts in (("slurm_controllers", [CONTROLLER]), ("slurm_config_hosts", NODES))
        }
        self.inventory.write_text(json.dumps(groups, indent=2) + "\n")

    def _lay_out(self, host: str, options: Options) -> None:
        self.run("lab-wipe", host=host)
        if host == CONTROLLER or options.delivery == "copy":
            self._unpack("/etc/slurm", config_files(options, self.series), host)
        elif options.delivery == "shared":
            self.run("sh", "-c", f"rmdir /etc/slurm && ln -s {SHARED_FOLDER} /etc/slurm", host=host)

    def _unpack(self, folder: str, files: Mapping[str, str], host: str) -> None:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(f"{folder}/{name}".lstrip("/"))
                entry.size, entry.mtime = len(text.encode()), int(time.time())
                archive.addfile(entry, io.BytesIO(text.encode()))
        self.run("tar", "-xC", "/", host=host, stdin=packed.getvalue())

    def _start_second_cluster(self, options: Options) -> None:
        self._unpack("/etc/slurm-other", second_cluster_files(self.series), CONTROLLER)
        self.run("sacctmgr", "-i", "add", "cluster", "other")
        if options.accounts:
            self.run("sacctmgr", "-i", "add", "account", "research", "cluster=other")
            self.run("sacctmgr", "-i", "add", "user", "alice,bob,carol", "account=research", "cluster=other")
        self.run("lab-daemon", "start", "slurmctld-other")
