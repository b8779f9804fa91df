"""Checks on what callers pass."""

import numbers

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.problem.problem import Problem


def limited(time_limit: float | None, deadline: Deadline | None) -> Deadline:
    """Whichever comes first."""
    if time_limit is not None and not (isinstance(time_limit, numbers.Real) and time_limit >= 0):
        raise InputError(f"time_limit must be a number of seconds, or None, not {time_limit!r}.")
    return Deadline(time_limit, deadline)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(
            f"Give a Problem, from rulehide.Problem or read_instance, not a {type(problem).__name__}."
        )
