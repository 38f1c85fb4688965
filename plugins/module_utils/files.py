"""Replaces config files: checked by Slurm's parser first, atomically, and with a backup."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

from .client import Client, complaint
from .conf_files import collect
from .errors import SlurmwardError
from .masking import mask, unmask
from .wire import Json, digest

_ABSOLUTE_INCLUDE = re.compile(r"^([ \t]*include[ \t]+)(?=/)", re.IGNORECASE | re.MULTILINE)


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _masked(path: Path) -> tuple[str, list[str]]:
    return mask(path.read_bytes().decode("utf-8", "surrogateescape"))


def backup_path(path: str, version: str, backups: Path) -> Path:
    return backups / f"{Path(path).resolve().relative_to('/')}.{version[:8]}"


def edited_text(edit: Json) -> str | None:
    """The file's text after the edit, secrets and all; None if it already is that."""
    path = Path(edit["path"])
    text, secrets = _masked(path)
    if digest(text) == edit["to"]:
        return None
    if digest(text) != edit["from"]:
        raise SlurmwardError(f"{path} changed after the plan was made.")
    for start, end, replacement in reversed(edit["ranges"]):
        text = text[:start] + replacement + text[end:]
    # Secrets go by number, so a broken file that has lost or gained one can't supply them.
    if "original" in edit and edit["original"].exists() and len(kept := _masked(edit["original"])[1]) != len(secrets):
        secrets = kept
    return unmask(text, secrets)


def check_candidates(client: Client, conf: str, edits: list[Json]) -> None:
    """Have Slurm parse a private copy of the whole config with the edits in it."""
    changed = {edit["path"]: text for edit in edits if (text := edited_text(edit)) is not None}
    if not changed:
        return
    with tempfile.TemporaryDirectory(prefix="slurmward-") as root:
        for path, text in {**collect(conf)[0], **changed}.items():
            copy = Path(root + os.path.abspath(path))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(_encode(_ABSOLUTE_INCLUDE.sub(lambda match: match[1] + root, text)))
        result = client.run(["scontrol", "show", "hostnames", "x"], conf=root + os.path.abspath(conf))
    if result["rc"] and client.which("scontrol"):
        raise SlurmwardError(f"Slurm's parser rejects the edited config: {complaint(result).replace(root, '')}")


def write(edit: Json, backups: Path) -> None:
    text = edited_text(edit)
    if text is None:
        return
    target = Path(edit["path"]).resolve()
    backup = backup_path(edit["path"], edit["from"], backups)
    backup.parent.mkdir(parents=True, exist_ok=True)
    replace(backup, target.read_bytes())
    replace(target, _encode(text), like=target)


def replace(target: Path, content: bytes, like: Path | None = None) -> None:
    """Readers see the old content or the new. The file is private, or has the owner, mode and labels of `like`."""
    # A fixed name, so that the next run reuses what a killed one left.
    temporary = target.with_name(f".{target.name}.slurmward-{os.uname().nodename}")
    try:
        temporary.unlink(missing_ok=True)
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if like:
                os.fchown(file.fileno(), like.stat().st_uid, like.stat().st_gid)
                shutil.copystat(like, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise SlurmwardError(f"Can't write {target}: {error.strerror}.") from error
    folder = os.open(target.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
