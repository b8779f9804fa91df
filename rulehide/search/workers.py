"""Runs work in threads, so that the calling thread stays free to verify, report and keep the time."""

import math
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread, current_thread, main_thread
from typing import ParamSpec
from weakref import WeakSet

from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.search.parameters import PARAMETERS

Work = Callable[[Deadline], object]
Arguments = ParamSpec("Arguments")

_left_behind: WeakSet[Thread] = WeakSet()


class Until(Deadline):
    """A deadline that also ends once `condition` holds, and so at the same step of the work in every run."""

    def __init__(self, condition: Callable[[], bool], parent: Deadline) -> None:
        super().__init__(parent=parent)
        self._condition = condition

    @property
    def end(self) -> float:
        return -math.inf if self._condition() else super().end


def run_all(work: Sequence[Work], deadline: Deadline, wake: Event, tick: Callable[[], object]) -> bool:
    """Runs each piece of `work` in a thread, and calls `tick` meanwhile, at once when `wake` is set.

    It ends when all work does, the deadline passes, or `tick` returns True. A thread that is slow to stop is
    left behind, and then the result is False.
    """
    stop = deadline.within()
    failures: list[BaseException] = []
    ended: list[Work] = []

    def guarded(job: Work) -> None:
        try:
            job(stop)
        except Stopped:
            pass
        except BaseException as failure:
            failures.append(failure)
        ended.append(job)
        wake.set()

    threads = [Thread(target=guarded, args=(job,), daemon=True) for job in work]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(min(interval, PARAMETERS.seconds_between_switches))
    try:
        for thread in threads:
            thread.start()
        while len(ended) < len(work) and not failures and not stop.passed and not tick():
            wake.wait(min(PARAMETERS.seconds_between_ticks, stop.remaining))
            wake.clear()
    finally:
        sys.setswitchinterval(interval)
        stop.interrupt()
        give_up = time.monotonic() + PARAMETERS.seconds_to_wind_up
        for thread in filter(Thread.is_alive, threads):
            thread.join(max(0, give_up - time.monotonic()))
        _left_behind.update(filter(Thread.is_alive, threads))
    if failures:
        raise failures[0]
    return len(ended) == len(work)


class CtrlC:
    """Turns Ctrl-C into the end of a deadline, so that in any phase the search keeps what it has."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self._pressed = False

    def guard(self, call: Callable[Arguments, object]) -> Callable[Arguments, None]:
        """Wraps `call` so that a KeyboardInterrupt from it ends the deadline."""

        def guarded(*args: Arguments.args, **keywords: Arguments.kwargs) -> None:
            try:
                call(*args, **keywords)
            except KeyboardInterrupt:
                overdue = time.monotonic() - self._deadline.end
                if self._deadline.interrupted and overdue > PARAMETERS.seconds_before_insisting:
                    raise
                self._pressed = True
                self._deadline.interrupt()

        return guarded

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Catches Ctrl-C in a block. It then waits for the search's threads, since the caller goes on."""
        earlier = signal.getsignal(signal.SIGINT) if current_thread() is main_thread() else None
        if callable(earlier):
            signal.signal(signal.SIGINT, self.guard(earlier))
        try:
            yield
        finally:
            if callable(earlier):
                signal.signal(signal.SIGINT, earlier)
        with suppress(KeyboardInterrupt):
            while self._pressed and (running := [t for t in list(_left_behind) if t.is_alive()]):
                running[0].join()
