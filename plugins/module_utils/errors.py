"""The one exception that users see."""

from __future__ import annotations


class SlurmwardError(Exception):
    """A fault with a complete message: shown as it is, with no traceback."""
