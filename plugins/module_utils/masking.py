"""Keeps secrets on the Slurm host: they leave it only as numbered placeholders."""

from __future__ import annotations

import re

from .errors import SlurmwardError

_CONTINUATION = r"\\[ \t]*\r?\n"
_GAP = rf"(?:[ \t]|{_CONTINUATION})*"
# Comments are searched too, since that is where old passwords end up.
_SECRET = re.compile(
    rf"""\b(?:licenses|gres|TRESBillingWeights|PriorityWeightTRES)(?:=|[ ]+=[ ])\S+  # names, such as cae_token:50
       | (?:pass|passwd|password|passphrase|secret|token|(?:api|secret|access)[_.]?key){_GAP}[=:]{_GAP}(?!\(null\))
         (?P<value>"(?:{_CONTINUATION}|[^"\n])*"|(?:{_CONTINUATION}|\S)+)
       | ://[^\s/:@]*:(?P<login>[^\s/]+)(?=@)""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\[hidden-(\d+)\]")


def mask(text: str) -> tuple[str, list[str]]:
    """Return the text with each secret replaced, on the same lines, and the secrets."""
    secrets: list[str] = []

    def hide(match: re.Match[str]) -> str:
        group = match.lastgroup
        if group is None:
            return match[0]
        pieces = re.split(f"({_CONTINUATION})", match[group])
        for index in range(0, len(pieces), 2):
            if pieces[index]:
                secrets.append(pieces[index])
                pieces[index] = f"[hidden-{len(secrets)}]"
        return text[match.start() : match.start(group)] + "".join(pieces)

    return _SECRET.sub(hide, text), secrets


def unmask(text: str, secrets: list[str]) -> str:
    """Put back the secrets that `mask` took from an earlier version of the same file."""

    def reveal(match: re.Match[str]) -> str:
        if int(match[1]) > len(secrets):
            raise SlurmwardError("The new text needs a secret that this host's copy of the file doesn't hold.")
        return secrets[int(match[1]) - 1]

    return _SECRET.sub(lambda match: _PLACEHOLDER.sub(reveal, match[0]), text)
