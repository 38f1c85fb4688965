"""The lab's command line: python -m tools.lab --help."""

from __future__ import annotations

import argparse
import os
import sys

from .cluster import CONTROLLER, HOSTS, Cluster, in_parallel
from .drift import start_drifted
from .image import SUITE_OF_SERIES, ensure_image
from .options import Options
from .podman import PODMAN, ROOT, LabError, install_programs

SUGGESTIONS = """
Slurm {series} is running, and has drifted from {policy}. Try:

    . .venv/bin/activate
    export ANSIBLE_INVENTORY={inventory}
    ansible-playbook audit.yml -e slurmward_policy={policy}
    ansible-playbook remediate.yml -e slurmward_policy={policy} -e slurmward_allow=lock_out_users --check --diff
    ansible-playbook remediate.yml -e slurmward_policy={policy} -e slurmward_allow=lock_out_users
    ansible-playbook playbooks/pending.yml
    python -m tools.lab shell {name}

Remove it with `make lab-down`."""


def images(args: argparse.Namespace) -> None:
    install_programs()
    in_parallel(ensure_image, args.slurm or SUITE_OF_SERIES)


def install(args: argparse.Namespace) -> None:
    install_programs({args.program: args.program})


def up(args: argparse.Namespace) -> None:
    cluster = Cluster(args.name)
    cluster.up(args.slurm)
    if args.drifted:
        start_drifted(cluster)
        inventory = cluster.inventory.relative_to(ROOT)
        policy = f"molecule/policies/{args.slurm}.yml"
        print(SUGGESTIONS.format(series=args.slurm, name=args.name, inventory=inventory, policy=policy))
    else:
        cluster.reset(Options())
        print(f"Slurm {args.slurm} is running. Its inventory is {cluster.inventory}")


def down(args: argparse.Namespace) -> None:
    for cluster in [Cluster(name) for name in args.names] or Cluster.all():
        cluster.down()


def shell(args: argparse.Namespace) -> None:
    container = Cluster(args.name).containers[args.host]
    terminal = ["--tty"] if sys.stdin.isatty() else []
    os.execvp(PODMAN[0], [*PODMAN, "exec", "--interactive", "--workdir=/tmp", *terminal, container, "bash"])


def lab_name(text: str) -> str:
    if not text[:1].isalnum() or not text.replace("-", "").replace(".", "").isalnum():
        raise argparse.ArgumentTypeError("use letters, digits, dots and dashes")
    return text


def parser() -> argparse.ArgumentParser:
    main_parser = argparse.ArgumentParser(prog="python -m tools.lab", description="A Slurm cluster in containers.")
    commands = main_parser.add_subparsers(required=True)

    command = commands.add_parser("images", help="build the images, side by side")
    command.add_argument("--slurm", choices=SUITE_OF_SERIES, action="append")
    command.set_defaults(run=images)

    command = commands.add_parser("install", help="install a program that tests need, if it is missing")
    command.add_argument("program", help="also the name of its Debian package")
    command.set_defaults(run=install)

    command = commands.add_parser("up", help="start a lab, or reset it")
    command.add_argument("name", type=lab_name)
    command.add_argument("--slurm", choices=SUITE_OF_SERIES, default="26.05")
    command.add_argument("--drifted", action="store_true", help="with faults to find, and some jobs")
    command.set_defaults(run=up)

    command = commands.add_parser("down", help="remove the named labs, or all of this checkout's")
    command.add_argument("names", type=lab_name, nargs="*")
    command.set_defaults(run=down)

    command = commands.add_parser("shell", help="open a root shell in a lab")
    command.add_argument("name", type=lab_name)
    command.add_argument("host", choices=HOSTS, nargs="?", default=CONTROLLER)
    command.set_defaults(run=shell)
    return main_parser


if __name__ == "__main__":
    arguments = parser().parse_args()
    try:
        arguments.run(arguments)
    except LabError as error:
        sys.exit(str(error))
