"""When work must stop: at a time limit, or on request."""

from __future__ import annotations

import math
import time

from rulehide.base.errors import Stopped


class Deadline:
    """Shared between threads. A deadline made by `within` also ends when its parent does."""

    def __init__(self, seconds: float | None = None, parent: Deadline | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._parent = parent
        self._interrupted = False

    def within(self, seconds: float | None = None) -> Deadline:
        return Deadline(seconds, self)

    def bring_forward(self, seconds: float) -> None:
        """Ends so much sooner, unless that moment has gone by."""
        if self.remaining > seconds:
            self._end = self.end - seconds

    def interrupt(self) -> None:
        """Safe to call from a signal handler."""
        self._interrupted = True
        self._end = min(self._end, time.monotonic())

    @property
    def interrupted(self) -> bool:
        return self._interrupted or (self._parent is not None and self._parent.interrupted)

    @property
    def end(self) -> float:
        return self._end if self._parent is None else min(self._end, self._parent.end)

    @property
    def remaining(self) -> float:
        return max(0.0, self.end - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def wait(self) -> None:
        """Sleeps until the deadline. It wakes often, since another thread may bring the deadline forward."""
        while not self.passed:
            time.sleep(0.002)

    def check(self) -> None:
        if self.passed:
            raise Stopped("interrupted" if self.interrupted else "the time limit was reached")


class Grace(Deadline):
    """Ends a little after another deadline does, for work that is worth finishing."""

    def __init__(self, after: Deadline, seconds: float) -> None:
        super().__init__()
        self._after = after
        self._seconds = seconds

    @property
    def end(self) -> float:
        return self._after.end + self._seconds
