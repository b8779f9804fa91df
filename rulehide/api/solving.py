"""The searches."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from rulehide.advice.search import (
    MOST_ROWS_UNASKED,
    can_advise,
    seconds_to_advise,
    with_advice,
    without_advice,
)
from rulehide.api.arguments import limited, require_problem
from rulehide.api.results import ClaimVerdict, Frontier, Result, public, public_result
from rulehide.base.atomic import PathLike, check_writable
from rulehide.base.choices import EXACT_SOLVERS, OWN_SOLVERS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.base.thresholds import Number, read_truth, read_weight
from rulehide.base.wording import errors_for_python
from rulehide.files.removals import removed_pairs
from rulehide.goals.default_budget import within_budgets
from rulehide.goals.frontier import find_frontier
from rulehide.goals.hide_most import find_most_hidden
from rulehide.goals.optimum import find_fewest_rows, find_optimum, judge_claim
from rulehide.problem import result as records
from rulehide.problem.problem import Problem
from rulehide.search.options import Options
from rulehide.search.session import Listener, Session
from rulehide.search.workers import CtrlC
from rulehide.verifier.groups import seconds_to_compare


@errors_for_python()
def solve(
    problem: Problem,
    *,
    solver: str = "auto",
    warm_start: str = "best",
    time_limit: float | None = 60,
    work_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    max_cost: Number | None = None,
    hide_most: bool = False,
    tie_break: bool = True,
    advice: bool | None = None,
    initial: Iterable[Any] | None = None,
    cross_check: bool = False,
    textbook: bool = False,
    without: Iterable[str] = (),
    certificate: PathLike | None = None,
    resume: PathLike | Iterable[PathLike] | None = None,
    on_progress: Listener | None = None,
    deadline: Deadline | None = None,
) -> Result:
    """Finds the sanitization of least cost, and verifies it.

    At the time limit, or on Ctrl-C, it returns the best verified answer so far. A second Ctrl-C, over three
    seconds later, gives up on that.

    Args:
        problem: The `Problem` to solve.
        solver: "auto", or the name of another solver or of a published heuristic.
        warm_start: The heuristic that gives the first answer: "best" tries them all, and the others are
            "lsa", "nlsa", "tr-a", "tr-s", "bba" and "none".
        time_limit: Seconds of wall time, or None for no limit.
        work_limit: A limit on the work done, of about so many seconds. A run that it ends repeats exactly.
        threads: How many threads to use. The default is every core, up to 8.
        seed: Fixes the random choices.
        max_cost: Seek the smallest removal that costs at most this, and not the least cost.
        hide_most: Hide as many sensitive patterns as `max_cost` allows, which is then 0 by default. The
            others can still be mined from the release.
        tie_break: Among the answers of least cost, seek the smallest removal, and draw a typical one.
        advice: Where the release fails a check, seek settings that pass more checks. By default that is done
            on up to 500,000 rows.
        initial: An answer to start from: the rows or the items removed, as for `evaluate`.
        cross_check: Have a second solver confirm the bound.
        textbook: Solve the complete integer program, with no reduction.
        without: The names of techniques to switch off, to measure what they gain.
        certificate: A path at which to write a proof of the bound.
        resume: The certificate of an earlier run to go on from, or several.
        on_progress: A function that is called with a `Progress` while the search runs.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        A `Result`. An infeasible problem, or a time limit that is reached, shows in its `status`.

    Raises:
        InputError: An argument is wrong, or the problem is past a limit of size.
        InternalError: The search and the verifier disagree, or a solver failed.
    """
    require_problem(problem)
    options = Options.read(solver, threads, seed, warm_start, textbook, without, work_limit)
    most = None if max_cost is None else read_weight("max_cost", max_cost)
    goal = "hidden" if read_truth("hide_most", hide_most) else "cost" if most is None else "rows"
    if goal == "hidden" and problem.disclosed_weight is not None:
        raise InputError("--hide-most and --disclosed-weight both say when a secret may stay. Give only one.")
    limit = limited(time_limit, deadline)
    if initial is not None:
        # It may be an iterator, and more than one search reads it.
        initial = (
            removed_pairs(problem, initial)
            if problem.remove == "items"
            else problem.table.numbers_of(initial)
        )
    earlier = list(map(Path, [resume] if isinstance(resume, str | os.PathLike) else resume or ()))
    if earlier:
        require_certifiable_goal(goal)
    if certificate is not None:
        from rulehide.checker import require_covered

        require_certifiable_goal(goal)
        require_covered(problem)
        check_writable(certificate)
    budgets = problem.default_budgets if options.solver in OWN_SOLVERS else ()
    # The advice must repeat when it is run, and the steps of a cross-check or a stored proof would not.
    could_advise = tie_break and goal == "cost" and not cross_check and not earlier and can_advise(options)
    # Where a secret may stay, advice could pass a check by hiding less.
    could_advise = could_advise and problem.disclosed_weight is None
    is_wanted = problem.table.rows <= MOST_ROWS_UNASKED if advice is None else read_truth("advice", advice)
    advises = could_advise and is_wanted
    spare = max(seconds_to_advise(limit) if advises else 0.0, seconds_to_compare(problem.table))
    how = initial, tie_break, cross_check
    with _ended_by_ctrl_c(limit, on_progress) as listener:

        def least_cost(budgeted: Problem, may_give_up: bool) -> records.Result | None:
            session = Session(budgeted, options, limit, listener, seconds_to_spare=spare)
            proof = None if certificate is None else Path(certificate)
            return find_optimum(session, *how, proof, earlier, may_give_up)

        def most_hidden(budgeted: Problem, _: bool) -> records.Result:
            return find_most_hidden(budgeted, options, limit, listener, most or Fraction(0), *how)

        if goal == "hidden":
            result = within_budgets(problem, budgets[:1], most_hidden)
        elif most is not None:
            result = find_fewest_rows(Session(problem, options, limit, listener), most, *how)
        else:
            result = within_budgets(problem, budgets, least_cost)
        result = public_result(result)  # Before the advice, so that the checks are made only once.
        if advises:
            result = with_advice(result, options, initial, limit, listener)
        elif could_advise and advice is None:
            result = without_advice(result)
    return public_result(replace(result, stop_reason="interrupted") if limit.interrupted else result)


@errors_for_python()
def frontier(
    problem: Problem,
    *,
    solver: str = "auto",
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
    without: Iterable[str] = (),
    on_progress: Listener | None = None,
    deadline: Deadline | None = None,
) -> Frontier:
    """Finds the trade-off between the amount removed and the cost.

    Its points are the sanitizations that no other beats in both. At the time limit, or on Ctrl-C, it returns
    the points that were found so far.

    Args:
        problem: The `Problem` to solve. Only its own `max_removed` limits the amount removed.
        solver: An exact solver: "auto", "cpsat", "cbc", "highs" or "exhaustive".
        time_limit: Seconds of wall time for all the points, or None for no limit.
        threads: How many threads to use. The default is every core, up to 8.
        seed: Fixes the random choices.
        without: The names of techniques to switch off, as for `solve`.
        on_progress: A function that is called with a `Progress` while the search runs.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        A `Frontier`.

    Raises:
        InputError: The solver is not exact, an argument is wrong, or the problem is past a limit of size.
        InternalError: The search and the verifier disagree, or a solver failed.
    """
    require_problem(problem)
    options = Options.read(solver, threads, seed, without=without)
    if options.solver not in EXACT_SOLVERS:
        raise InputError(f"The frontier needs an exact solver, which {options.solver} is not.")
    limit = limited(time_limit, deadline)
    with _ended_by_ctrl_c(limit, on_progress) as listener:
        found = find_frontier(Session(problem, options, limit, listener))
    return public(Frontier, found, points=list(map(public_result, found.points)))


@errors_for_python()
def check_claim(
    problem: Problem,
    cost: Number,
    *,
    solver: str = "auto",
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
    on_progress: Listener | None = None,
    deadline: Deadline | None = None,
) -> ClaimVerdict:
    """Tests a claim that the least cost of a problem is `cost`, by searching.

    Args:
        problem: The `Problem` that the claim is about. It gets no default budget.
        cost: The claimed least cost.
        solver: The solver that searches, as for `solve`.
        time_limit: Seconds of wall time, or None for no limit.
        threads: How many threads to use. The default is every core, up to 8.
        seed: Fixes the random choices.
        on_progress: A function that is called with a `Progress` while the search runs.
        deadline: For the commands, which share one time limit among their steps. Leave it out.

    Returns:
        A `ClaimVerdict`.

    Raises:
        InputError: An argument is wrong, or the problem is past a limit of size.
        InternalError: The search and the verifier disagree, or a solver failed.
    """
    require_problem(problem)
    claimed, options = read_weight("The claimed cost", cost), Options.read(solver, threads, seed)
    limit = limited(time_limit, deadline)
    with _ended_by_ctrl_c(limit, on_progress) as listener:
        verdict = judge_claim(Session(problem, options, limit, listener), claimed)
    return public(ClaimVerdict, verdict, result=public_result(verdict.result))


def require_certifiable_goal(goal: str) -> None:
    if goal != "cost":
        option = "--hide-most" if goal == "hidden" else "--max-cost"
        raise InputError(f'Certificates cover only the least cost, and not the goal "{goal}" of {option}.')


@contextmanager
def _ended_by_ctrl_c(limit: Deadline, on_progress: Listener | None) -> Iterator[Listener | None]:
    """Ctrl-C ends the limit, even when it arrives in the caller's own callback."""
    ctrl_c = CtrlC(limit)
    with ctrl_c.caught():
        yield on_progress and ctrl_c.guard(on_progress)
