"""The most sensitive patterns hidden within a cost; then the least cost, then the fewest rows.

The model prices each pattern that shows above the whole allowance for lost patterns and ghosts. So its least
total answers the first two questions at once, and dividing a total by that price gives the patterns that show
and, as the remainder, the cost.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from rulehide.base.deadline import Deadline
from rulehide.data.patterns import MAX_RULES
from rulehide.goals.cross_check import CrossCheckRecord
from rulehide.goals.results import (
    infeasible,
    leaving_time_to_cross_check,
    leaving_time_to_verify,
    result_of,
    status_of,
    with_cross_check,
)
from rulehide.problem.problem import Problem
from rulehide.problem.result import Result
from rulehide.search.options import Options
from rulehide.search.session import Listener, Session
from rulehide.search.workers import Until


def find_most_hidden(
    problem: Problem,
    options: Options,
    deadline: Deadline,
    listener: Listener | None,
    max_cost: Fraction,
    initial: Iterable[int] | None,
    tie_break: bool,
    cross_check: bool,
) -> Result:
    # Neither D nor a release may have more patterns than the limit, so a larger allowance is no different.
    dearest = max(problem.lost_weight, problem.ghost_weight, *problem.rule_weights.values())
    allowance = math.floor(min(max_cost, 2 * MAX_RULES * dearest) / problem.cost_unit)
    session = Session(problem.requiring(()), options, deadline, listener, allowance)
    budget, incumbents = problem.budget, session.incumbents
    price = allowance + 1

    def is_enough() -> bool:
        """Without the tie-break, only the number hidden needs proof."""
        best = incumbents.best(budget)
        return not tie_break and best is not None and incumbents.bound(budget) >= best.cost // price * price

    session.start(initial)
    searching = leaving_time_to_verify(session, draws=tie_break)
    costing = leaving_time_to_cross_check(searching, cross_check)
    session.least_cost(budget, Until(is_enough, costing), is_enough)
    record = CrossCheckRecord(session, budget) if cross_check and session.mined else None
    bound = record.check.confirmed if record else incumbents.bound(budget)
    if tie_break:
        session.fewest_rows(budget, searching)
    if bound == math.inf:
        result = infeasible(session, max_cost)
    else:
        fewest_shown, least_cost = divmod(int(bound), price)
        answer = session.best_verified(budget)
        if tie_break and answer:
            answer = session.typical(answer)
        is_most = answer is not None and answer.cost // price == fewest_shown
        result = result_of(session, answer, least_cost if is_most else 0)
        result = replace(
            result,
            status=status_of(answer, is_most),
            evaluation=result.evaluation and replace(result.evaluation, goal="hidden"),
            hidden_bound=len(problem.sensitive) - fewest_shown,
        )
    result = replace(result, problem=problem, goal="hidden", max_cost=max_cost)
    return with_cross_check(result, record, "the rules hidden")
