"""What every back end is told, and how a floating-point bound becomes a whole number."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread
from typing import TypeVar

from rulehide.base.arrays import Floats
from rulehide.base.deadline import Deadline

BOUND_MARGIN = 0.25
"""Far above any tolerance on a program that suits floats, and well below the objective's step of 1."""

POLL_SECONDS = 0.01

Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Run:
    deadline: Deadline
    seed: int = 0
    threads: int = 1
    start: Floats | None = None
    """A value for every variable."""
    max_nodes: int | None = None
    """A limit on effort that, unlike one on time, repeats exactly."""
    any_solution: bool = False
    """Stop at the first solution. CBC goes on."""
    on_solution: Callable[[Floats], None] | None = None
    """Hears of better solutions as they are found. CBC reports only its last."""


def until_deadline(job: Callable[[], Returned], stop: Callable[[], object], deadline: Deadline) -> Returned:
    """Runs a solver under watch. A stop that comes before its search has begun is lost, so it is repeated."""
    finished = Event()

    def watch() -> None:
        while not finished.wait(POLL_SECONDS):
            if deadline.passed:
                stop()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return job()
    finally:
        finished.set()
        watcher.join()


def whole_bound(bound: float) -> float:
    """The objective is whole at every real solution, so its bound may be rounded up."""
    return math.ceil(bound - BOUND_MARGIN) if math.isfinite(bound) else -math.inf
