"""The budget that a search has when the user gives none."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from rulehide.problem.problem import Problem
from rulehide.problem.result import Result

Search = Callable[[Problem, bool], Result | None]
"""Solves a problem. If it is told that a larger budget can follow, it may give up, and return None."""


def within_budgets(problem: Problem, budgets: Sequence[int], search: Search) -> Result:
    """The result under the first of `budgets` that has an answer, or else under the last.

    With no `budgets`, the problem is solved as it is.
    """
    began = time.monotonic()
    result = None
    for budget in budgets:
        waited = time.monotonic() - began
        if result := search(problem.within(budget), budget != budgets[-1]):
            break
    if result is None:
        return cast(Result, search(problem, False))
    seconds = dict(result.seconds)
    if budget != budgets[0]:
        seconds |= {key: seconds[key] + waited for key in ("first_answer", "total") if key in seconds}
        seconds["smaller_budgets"] = waited
    # The result is reported for the problem as the user stated it, with the budget beside it.
    evaluation = result.evaluation
    if evaluation is not None:
        stated = problem.requiring(()) if result.goal == "hidden" else problem
        evaluation = replace(evaluation, problem=stated, budget=budget)
    return replace(result, problem=problem, evaluation=evaluation, budget=budget, seconds=seconds)
