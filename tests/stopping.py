"""Ways to stop a search that do not depend on the machine's speed."""

import time
from importlib import import_module

import pytest

from rulehide.base.deadline import Deadline
from rulehide.compiling import MODULES
from rulehide.compiling.loading import wait_until_compiled
from rulehide.search.parameters import PARAMETERS


@pytest.fixture
def patient(monkeypatch):
    """The kernels are compiled, and work that may finish after a stop has all the time that it needs."""
    assert all(wait_until_compiled(import_module(name), Deadline()) for name in MODULES)
    for name in ("seconds_to_verify_late", "seconds_to_tidy_late", "seconds_to_check_late"):
        monkeypatch.setattr(PARAMETERS, name, 600)


class Countdown(Deadline):
    """Within its `with` block, it passes once any deadlines have been checked so many times."""

    def __init__(self, checks, interrupts=False):
        super().__init__()
        self.counted, self._checks, self._interrupts = 0, checks, interrupts

    def __enter__(self):
        check = self._check = Deadline.check

        def counting(deadline):
            self.counted += 1
            if self.counted > self._checks:
                self._end, self._interrupted = min(self._end, time.monotonic()), self._interrupts
            check(deadline)

        Deadline.check = counting
        return self

    def __exit__(self, *_):
        Deadline.check = self._check


def stopping_when(condition, seen=None):
    """Arguments for a search that is interrupted at the first progress event that meets the condition."""
    deadline = Deadline()

    def listen(progress):
        if seen is not None:
            seen.append(progress)
        if condition(progress):
            deadline.interrupt()

    return {"time_limit": None, "deadline": deadline, "on_progress": listen}


def has_answer(progress):
    """Once the search proper has begun."""
    return progress.phase == "cost" and progress.cost is not None
