"""What every back end is told, and how a floating-point bound becomes a whole number."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from rulehide.core.arrays import Floats
from rulehide.core.deadline import Deadline

BOUND_MARGIN = 0.25
"""Far above any tolerance on a program that suits floats, and well below the step between objective values."""

POLL_SECONDS = 0.01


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


def whole_bound(bound: float) -> float:
    """The objective is whole at every real solution, so its bound may be rounded up."""
    return math.ceil(bound - BOUND_MARGIN) if math.isfinite(bound) else -math.inf
