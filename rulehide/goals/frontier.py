"""The least cost at each number of rows, or items, removed."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rulehide.base.deadline import Deadline
from rulehide.goals.results import result_of, stop_reason_of, verify_extras
from rulehide.problem.result import Frontier
from rulehide.search.incumbents import Answer
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.workers import Until


def find_frontier(session: Session) -> Frontier:
    """Every point of the frontier or, at the time limit, the best that were found. Each is verified."""
    incumbents, deadline = session.incumbents, session.deadline
    session.start()
    most_reserved = deadline.remaining * PARAMETERS.most_share_to_verify
    # Verifying the warm start tells how long a verification takes.
    session.best_verified(session.problem.budget)

    def is_time_to_verify() -> bool:
        needed = PARAMETERS.points_to_verify * session.seconds_to_verify
        return deadline.remaining < min(most_reserved, needed)

    searching = Until(is_time_to_verify, deadline)
    has_open_points = session.mined and not _walk_frontier(session, searching, PARAMETERS.share_per_point)
    if has_open_points and not searching.passed:
        _walk_frontier(session, searching, 1)
    session.best_verified(session.problem.budget)
    verify_extras(session, _spread(incumbents.answers))
    answers = sorted(session.verified, key=lambda answer: answer.rows)
    # It is complete if nothing is smaller than the first point, and nothing beats a point before the next.
    ends = [*(answer.rows - 1 for answer in answers), session.problem.budget]
    costs = [math.inf, *(answer.cost for answer in answers)]
    complete = all(incumbents.bound(rows) >= cost for rows, cost in zip(ends, costs, strict=True))
    session.cut_short = not complete and (session.cut_short or searching.passed)
    points = [
        replace(
            result_of(session, answer, incumbents.bound(answer.rows)),
            budget=answer.rows,
            is_frontier_point=True,
        )
        for answer in answers
    ]
    return Frontier(session.problem, points, complete, stop_reason_of(session))


def _walk_frontier(session: Session, deadline: Deadline, share: float) -> bool:
    """Proves one point after another, from the least cost down to the fewest rows.

    In that order the budget only falls, so every core stays usable. A point that is not proved within its
    `share` of the time left is passed over, and the result is then False.
    """
    incumbents, budget = session.incumbents, session.problem.budget
    none_passed_over = True
    while not deadline.passed:
        step = deadline.within(deadline.remaining * share if incumbents.best(budget) else None)
        session.least_cost(budget, step)
        session.fewest_rows(budget, step)
        if (point := incumbents.best(budget)) is None:
            break
        if incumbents.has_least_cost(budget) and incumbents.has_fewest_rows(point.cost):
            budget = point.rows - 1
            if not step.passed:
                session.verify(point)
        elif step.passed:
            # Its neighbours are likely to be as hard, so the walk jumps halfway to the smallest answer.
            budget = min(point.rows - 1, (point.rows + incumbents.answers[-1].rows) // 2)
            share = PARAMETERS.share_per_open_point
            none_passed_over = False
        else:
            break
    return none_passed_over


def _spread(answers: Sequence[Answer]) -> list[Answer]:
    """The answers in an order for verifying, such that the first few span the frontier if time runs out.

    After the first, each is the furthest in rows removed from those before it.
    """
    order = list(answers[:1])
    distance = dict.fromkeys(answers[1:], math.inf)
    while distance:
        distance = {a: min(known, abs(a.rows - order[-1].rows)) for a, known in distance.items()}
        order.append(max(distance, key=distance.__getitem__))
        del distance[order[-1]]
    return order
