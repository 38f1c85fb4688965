"""Fills caches, Python's imports among them, while a call to the host waits."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread


class Meanwhile:
    def __init__(self) -> None:
        self._work: list[Callable[[], object]] = []
        self._thread: Thread | None = None

    def add(self, work: Callable[[], object]) -> None:
        """The run must ask for the result itself later: that is when any fault is raised."""
        self._work.append(work)

    def start(self) -> None:
        if self._work and not self._thread:
            sys.setswitchinterval(0.0002)  # or each of the connection's system calls would wait 5 ms for its turn
            self._thread = Thread(target=self._do_all, daemon=True)
            self._thread.start()

    def finish(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None

    def _do_all(self) -> None:
        while self._work:
            with suppress(Exception):
                self._work.pop()()
