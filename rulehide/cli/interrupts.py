"""Ctrl-C, SIGTERM, SIGHUP and the time limit, turned into a deadline that the work can honour."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rulehide.base.deadline import Deadline

INSIST_AFTER_SECONDS = 3.0
GRACE_SECONDS = 1.0
POLL_SECONDS = 0.05


class _Abandon(BaseException):
    """Not an Exception, so that no reader takes it for a fault in the file."""


@contextmanager
def interrupted_by_signals(deadline: Deadline) -> Iterator[None]:
    """A signal ends the deadline. Another, some seconds later, gives up on finishing tidily."""
    first = float("inf")

    def interrupt(*_: object) -> None:
        nonlocal first
        deadline.interrupt()
        first = min(first, time.monotonic())
        if time.monotonic() - first > INSIST_AFTER_SECONDS:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no SIGHUP, and nohup asks for it to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    with ExitStack() as handlers:
        for number in numbers:
            handlers.enter_context(_handling(number, interrupt))
        yield


@contextmanager
def abandoned_at(deadline: Deadline, grace: float = GRACE_SECONDS) -> Iterator[None]:
    """Raises Stopped out of work that never looks at the deadline, such as reading a file.

    The work gets `grace` seconds more, so that a small table is always read.
    """
    if not hasattr(signal, "setitimer") or not _in_main_thread():
        yield
        return
    overdue = float("inf")

    def poll(*_: object) -> None:
        nonlocal overdue
        if deadline.passed:
            overdue = min(overdue, time.monotonic())
        if time.monotonic() - overdue > grace:
            overdue = float("inf")
            raise _Abandon

    try:
        with _handling(signal.SIGALRM, poll):
            earlier = signal.setitimer(signal.ITIMER_REAL, POLL_SECONDS, POLL_SECONDS)
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, *earlier)
    except _Abandon:
        deadline.check()


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    if not _in_main_thread():
        yield
        return
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
