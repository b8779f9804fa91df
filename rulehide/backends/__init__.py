"""One thin file per solver. Each is imported when it is first used."""

from collections.abc import Callable
from importlib import import_module

from rulehide.backends.program import Outcome, Program
from rulehide.backends.run import Run

__all__ = ["EXACT_BACKEND", "Run", "solve"]

EXACT_BACKEND = "cpsat"
"""The one that computes in whole numbers."""


def solve(backend: str, program: Program, run: Run) -> Outcome:
    solver: Callable[[Program, Run], Outcome] = import_module(f"rulehide.backends.{backend}").solve
    return solver(program, run)
