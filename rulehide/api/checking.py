"""Scoring an answer, and checking what is claimed for it."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from rulehide.api.arguments import limited, require_problem
from rulehide.api.results import Evaluation, public
from rulehide.api.solving import require_certifiable_goal, solve
from rulehide.base.atomic import PathLike, check_writable
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, InternalError, Stopped
from rulehide.base.thresholds import plain
from rulehide.base.wording import errors_for_python
from rulehide.data.python_forms import as_sheet
from rulehide.data.sheet import Sheet
from rulehide.files.removals import removed_pairs
from rulehide.files.solution import StoredSolution, read_solution, solution_json, stored_solution
from rulehide.goals.claims import false_claims, within_max_cost
from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound, Goal
from rulehide.problem.result import Result
from rulehide.release.contents import plan_for
from rulehide.verifier import Verifier

if TYPE_CHECKING:
    import pandas as pd

Solution = Result | StoredSolution | PathLike

MISMATCH = "The solution was made for another table or problem: instance_sha256 differs."

log = logging.getLogger(__name__)


class _Score(NamedTuple):
    hidden: int
    cost: Fraction
    rows: int

    def rank(self, goal: str) -> tuple[Fraction | int, ...]:
        """The goal's aims in order. Less is better."""
        if goal == "rows":
            return self.rows, self.cost
        return (-self.hidden, self.cost, self.rows) if goal == "hidden" else (self.cost, self.rows)

    def text(self, goal: str, things: str) -> str:
        hides = f" and hides {self.hidden} sensitive rules" if goal == "hidden" else ""
        return (
            f"Exhaustive search finds an answer of cost {plain(self.cost)} "
            f"that removes {self.rows} {things}{hides}."
        )


@errors_for_python()
def evaluate(
    problem: Problem,
    removed_rows: Iterable[int] | None = None,
    *,
    removed_items: Any = None,
    released: pd.DataFrame | Iterable[Iterable[Any]] | Sheet | None = None,
    deadline: Deadline | None = None,
) -> Evaluation:
    """Scores any method's answer, by mining the data before and after.

    Give exactly one of `removed_rows`, `removed_items` and `released`.

    Args:
        problem: The `Problem` that the answer is for.
        removed_rows: Row numbers from 1, a pandas Index, a boolean mask, or a part of the DataFrame.
        removed_items: The items that each transaction loses, as `{3: ["beer"]}`, `[(3, "beer")]` or `[{"row":
            3, "items": ["beer"]}]`. An integer array of two columns is read as `Evaluation.removal`.
        released: The release itself, as a DataFrame or as baskets. It is matched to the data by its values.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        An `Evaluation`. An answer that is no sanitization is scored too, and its `valid` is False.

    Raises:
        InputError: The answer cannot be read, or names a row or an item that the data lacks.
    """
    require_problem(problem)
    if sum(answer is not None for answer in (removed_rows, removed_items, released)) != 1:
        raise InputError(f"Give either removed_{problem.remove} or released.")
    if released is not None:
        sheet = as_sheet(released, problem.table.encoding)
        unmatched = plan_for(problem.table, problem.remove).unmatched
        return public(Evaluation, Verifier(problem, deadline).evaluate_released(sheet, unmatched))
    removal: Any = removed_rows if removed_items is None else removed_items
    if problem.remove == "items" or removed_items is not None:
        removal = removed_pairs(problem, removal)
    return public(Evaluation, Verifier(problem, deadline).evaluate(removal))


@errors_for_python()
def verify(
    problem: Problem,
    result: Solution,
    *,
    exhaustive: bool = False,
    certificate: PathLike | None = None,
    deadline: Deadline | None = None,
) -> Evaluation:
    """Mines the release again, and checks everything that a solution claims.

    Args:
        problem: The `Problem` that the solution is for.
        result: A `Result`, or the path of a solution file.
        exhaustive: Also confirm the status and the bounds by trying every removal, which only a small problem
            allows.
        certificate: The path of a certificate, to check that it proves the bound.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        An `Evaluation`. If a claim is false, its `valid` is False and its `faults` say why.

    Raises:
        InputError: A file is missing or damaged, or the problem is too large for `exhaustive`.
    """
    require_problem(problem)
    stored = _stored(result)
    if certificate is not None:
        require_certifiable_goal(stored.goal)
    if stored.instance_sha256 not in (None, problem.sha256):
        rows = [row for row in stored.removed_rows or () if 1 <= row <= problem.table.numbered_rows]
        evaluation = evaluate(problem, rows if problem.remove == "rows" else (), deadline=deadline)
        return replace(evaluation, faults=(MISMATCH, *evaluation.faults))
    log.info("Mining the table and the release again, for the goal %s.", stored.goal)
    stated, problem = problem, problem.requiring(()) if stored.goal == "hidden" else problem
    evaluation = replace(
        evaluate(problem, _removal(problem, stored) or (), deadline=deadline), goal=cast(Goal, stored.goal)
    )
    answer = None if stored.removed_rows is None else evaluation
    if answer is None:
        proof_asked = stored.status == "infeasible" and (exhaustive or certificate is not None)
        nothing = f"The solution holds no answer to check: its status is {stored.status}."
        evaluation = replace(evaluation, faults=() if proof_asked else (nothing,))
    evaluation = _with_faults(evaluation, false_claims(stated, stored, answer))
    if stored.certified_bound is not None and certificate is None:
        note = "The solution's certified_bound is not confirmed, since no certificate was given."
        evaluation = replace(evaluation, notes=(*evaluation.notes, note))
    claimed_for = problem if stored.budget is None else problem.within(stored.budget)
    if exhaustive and evaluation.valid:
        evaluation = _searched(claimed_for, stored, evaluation, deadline)
    if certificate is not None and evaluation.valid:
        evaluation = _with_certificate(claimed_for, stored, evaluation, certificate, deadline)
    if stored.budget in problem.default_budgets:
        return replace(evaluation, budget=stored.budget)
    if claimed_for.budget < problem.budget and (
        evaluation.optimality != "unchecked" or evaluation.certified_bound
    ):
        note = f"The proof covers only answers that remove at most {claimed_for.budget} {problem.remove}."
        return replace(
            evaluation, optimality="unchecked", certified_bound=None, notes=(*evaluation.notes, note)
        )
    return evaluation


@errors_for_python()
def certify(
    problem: Problem,
    result: Solution,
    path: PathLike,
    *,
    time_limit: float | None = 120,
    deadline: Deadline | None = None,
) -> CertifiedBound:
    """Writes a certificate for a solution that you already have, by proving its bound again.

    Args:
        problem: The `Problem` that the solution is for.
        result: A `Result`, or the path of a solution file.
        path: Where to write the certificate.
        time_limit: Seconds of wall time, or None for no limit.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        A `CertifiedBound`. It can be below the solution's cost, as when time runs out.

    Raises:
        InputError: The solution is not valid for this problem, or was made with `max_cost` or `hide_most`, or
            the path cannot be written.
        Stopped: Time ran out before any bound was proved.
    """
    require_problem(problem)
    check_writable(path)
    limit, stored = limited(time_limit, deadline), _stored(result)
    require_certifiable_goal(stored.goal)
    if stored.instance_sha256 not in (None, problem.sha256):
        raise InputError(MISMATCH)
    evaluation = None
    if stored.status != "infeasible":
        evaluation = verify(problem, replace(stored, instance_sha256=None), deadline=limit)
        if not evaluation.valid:
            raise InputError(f"The solution cannot be certified. {evaluation.faults[0]}")
    result = solve(
        problem.within(problem.budget if stored.budget is None else stored.budget),
        time_limit=None,
        tie_break=False,
        initial=_removal(problem, stored),
        certificate=path,
        deadline=limit,
    )
    if (certified := result.certified_bound) is None:
        raise Stopped("interrupted" if limit.interrupted else "the time limit was reached")
    if (found := result.evaluation) and (evaluation is None or found.exact_cost < evaluation.exact_cost):
        return replace(certified, shortfall=f"The search found an answer of cost {found.cost}.")
    return certified


def _stored(result: Solution) -> StoredSolution:
    if isinstance(result, Result):
        return stored_solution(solution_json(result))
    return result if isinstance(result, StoredSolution) else read_solution(result)


def _removal(problem: Problem, stored: StoredSolution) -> list[Any] | None:
    return stored.removed_rows if problem.remove == "rows" else stored.removed_items


def _with_faults(evaluation: Evaluation, faults: Iterable[str]) -> Evaluation:
    return replace(evaluation, faults=(*evaluation.faults, *faults))


def _searched(
    problem: Problem, stored: StoredSolution, evaluation: Evaluation, deadline: Deadline | None
) -> Evaluation:
    """Holds the solution's status and bounds against every answer that the exhaustive search finds."""
    from rulehide.verifier.exhaustive import exhaustive_search

    found = exhaustive_search(problem, deadline or Deadline(), hide_most=stored.goal == "hidden")
    answers = [_Score(one.hidden, one.cost * problem.cost_unit, one.rows) for one in found]
    answers = [answer for answer in answers if within_max_cost(stored, answer.cost)]
    best = min(answers, key=lambda answer: answer.rank(stored.goal), default=None)
    own = _Score(len(evaluation.hidden), evaluation.exact_cost, len(evaluation.removal))
    if stored.removed_rows is None:
        return (
            _with_faults(evaluation, [best.text(stored.goal, problem.remove)])
            if best
            else _exhaustive(evaluation)
        )
    if best is None or best.rank(stored.goal) > own.rank(stored.goal):
        raise InternalError("The exhaustive search missed an answer that the verifier accepts.")
    refuting = [answer for answer in answers if _breaks_a_bound(stored, own, answer)]
    if best.rank(stored.goal)[0] == own.rank(stored.goal)[0]:
        evaluation = _exhaustive(evaluation)
    elif stored.status == "optimal":
        refuting.append(best)
    elif not refuting:
        return replace(evaluation, notes=(*evaluation.notes, best.text(stored.goal, problem.remove)))
    if witness := min(refuting, key=lambda answer: answer.rank(stored.goal), default=None):
        return _with_faults(evaluation, [witness.text(stored.goal, problem.remove)])
    return evaluation


def _exhaustive(evaluation: Evaluation) -> Evaluation:
    return replace(evaluation, optimality="exhaustive")


def _breaks_a_bound(stored: StoredSolution, own: _Score, other: _Score) -> bool:
    """A bound on a later aim holds among the answers that are as good as this one in the earlier aims."""
    cheaper = plain(other.cost) < (stored.cost_bound or 0)
    smaller = other.rows < (stored.removed_bound or 0)
    if stored.goal == "rows":
        return smaller or (cheaper and other.rows <= own.rows)
    if stored.goal == "hidden" and stored.hidden_bound is not None and other.hidden > stored.hidden_bound:
        return True
    hides_as_many = stored.goal == "cost" or other.hidden >= own.hidden
    return hides_as_many and (cheaper or (smaller and other.cost <= own.cost))


def _checked(problem: Problem, path: Path, deadline: Deadline | None) -> CertifiedBound:
    """Where an answer has a budget, a certificate of the problem with that `max_removed` serves too."""
    from rulehide.checker import OtherProblem, check_certificate

    try:
        return check_certificate(problem, path, deadline)
    except OtherProblem:
        if problem is problem.as_stated:
            raise
        return check_certificate(problem.replace(max_removed=problem.budget), path, deadline)


def _with_certificate(
    problem: Problem,
    stored: StoredSolution,
    evaluation: Evaluation,
    path: PathLike,
    deadline: Deadline | None,
) -> Evaluation:
    from rulehide.checker import Rejected

    try:
        certified = _checked(problem, Path(path), deadline)
    except Rejected as rejection:
        return _with_faults(evaluation, [f"The certificate is rejected: {rejection}"])
    if certified.budget is not None and certified.budget < problem.budget:
        fault = (
            f"The certificate covers only answers that remove at most {certified.budget} {problem.remove}."
        )
        return _with_faults(evaluation, [fault])
    evaluation = replace(evaluation, certified_bound=certified)
    needed: Fraction | None = None if stored.removed_rows is None else evaluation.exact_cost
    if certified.bound == needed:
        return replace(evaluation, optimality="certified")
    if needed is None:
        return _with_faults(evaluation, ["The certificate does not prove that there is no sanitization."])
    if certified.bound is None or certified.bound > needed:
        return _with_faults(evaluation, ["The certificate proves more than this answer allows."])
    # A file that says how much is certified is held to that. Any other is held to its status.
    key, claimed = "certified_bound", stored.certified_bound
    if claimed is None:
        key, claimed = "status, optimal", evaluation.cost if stored.status == "optimal" else -math.inf
    if claimed > (proved := plain(certified.bound)):
        fault = f"The certificate proves a bound of only {proved}, and so not the solution's {key}."
        return _with_faults(evaluation, [fault])
    return evaluation
