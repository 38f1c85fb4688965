"""A file's text before and after, as a diff for people and as ranges for the host."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from itertools import accumulate

from ...module_utils.wire import Json, digest
from ..cluster.conf import SlurmConf


@dataclass(frozen=True)
class FileEdit:
    host: str  # its inventory name; empty for the Slurm host itself
    path: str
    before: str
    after: str

    def request(self) -> Json:
        old, new = _lines(self.before), _lines(self.after)
        starts = [0, *accumulate(map(len, old))]
        ranges = [
            [starts[old_start], starts[old_end], "".join(new[new_start:new_end])]
            for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]
        return {"path": self.path, "from": digest(self.before), "to": digest(self.after), "ranges": ranges}

    def diff(self, old_name: str = "", new_name: str = "", context: int = 3) -> str:
        names = (old_name or self.path, new_name or self.path)
        lines = difflib.unified_diff(_lines(self.before), _lines(self.after), *names, n=context)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def edits_between(host: str, before: SlurmConf, after: SlurmConf) -> list[FileEdit]:
    """slurm.conf comes last: a daemon that starts midway then finds what it names already in place."""
    paths = sorted(after.files, key=lambda path: (path in after.used_files, path == after.path, path))
    return [
        FileEdit(host, path, before.files[path], after.files[path])
        for path in paths
        if before.files[path] != after.files[path]
    ]


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, as for Slurm and patch."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
