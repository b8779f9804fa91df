"""The yes-or-no question behind the other goals: is there a sanitization within a cost and a budget?"""

from enum import Enum, auto

from rulehide.base.deadline import Deadline
from rulehide.search.session import Session
from rulehide.search.workers import Until


class Decision(Enum):
    FOUND = auto()
    REFUTED = auto()
    OPEN = auto()


def decide(session: Session, max_cost: int, budget: int, deadline: Deadline) -> Decision:
    """Whether some sanitization within the budget costs at most `max_cost`. One that is found is verified."""
    incumbents = session.incumbents

    def is_decided() -> bool:
        return incumbents.best_cost(budget) <= max_cost or incumbents.bound(budget) > max_cost

    # As a deadline it stops the methods at a step that repeats, and as `enough` it counts as no lack of time.
    session.least_cost(budget, Until(is_decided, deadline), is_decided)
    if incumbents.bound(budget) > max_cost:
        return Decision.REFUTED
    answer = session.best_verified(budget) if is_decided() else None
    return Decision.FOUND if answer and answer.cost <= max_cost else Decision.OPEN
