"""When the answer removes much of the data: a few good releases that remove less."""

from collections.abc import Iterable

from rulehide.base.deadline import Deadline
from rulehide.goals.results import SMALLER_RELEASES, is_large, verify_extras
from rulehide.problem.records import SmallerRelease
from rulehide.search.incumbents import Answer
from rulehide.search.parameters import PARAMETERS
from rulehide.search.session import Session
from rulehide.search.workers import Until


class TradeOff:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._seconds = min(
            PARAMETERS.most_seconds_for_smaller_releases,
            PARAMETERS.share_for_smaller_releases * session.deadline.remaining,
        )

    def leaving_time(self, deadline: Deadline) -> Deadline:
        return Until(lambda: self._session.deadline.remaining < self._seconds and self._is_wanted(), deadline)

    def explore(self, deadline: Deadline) -> None:
        """Seeks the least cost within a few budgets. Running out of time here cuts nothing short."""
        session, deadline = self._session, deadline.within(self._seconds)
        if not self._is_wanted():
            return
        was_cut_short, fewest = session.cut_short, session.incumbents.rows_bound(2**62)
        budgets = {
            max(int(share * session.problem.size), fewest + fewest // 4)
            for share in PARAMETERS.smaller_budgets
        }
        for left, budget in reversed(list(enumerate(sorted(budgets), start=1))):
            turn = deadline.within(deadline.remaining / left)
            session.least_cost(min(budget, session.problem.budget), turn, phase="trade_off")
            session.fewest_rows(min(budget, session.problem.budget), turn)
        session.cut_short = was_cut_short or session.deadline.interrupted

    def _is_wanted(self) -> bool:
        if self._session.options.work_limit is not None:
            return False  # The budgets share out time by the clock, so the run would not repeat.
        best = self._session.incumbents.best(self._session.problem.budget)
        return best is not None and is_large(self._session, best)


def smaller_releases_of(session: Session, answer: Answer | None) -> tuple[SmallerRelease, ...]:
    if answer is None or not is_large(session, answer):
        return ()
    verify_extras(session, _corners(answer, session.incumbents.answers))
    corners = _corners(answer, session.verified)
    return tuple(SmallerRelease(other.rows, session.verified[other].cost) for other in corners)


def _corners(answer: Answer, others: Iterable[Answer]) -> list[Answer]:
    """By ascending size. It drops one after another the answer that adds least to what the rest offer."""
    corners = sorted((other for other in others if other.rows < answer.rows), key=lambda other: other.rows)

    def gain(at: int) -> float:
        """Over its smaller neighbour in cost, and its larger one in size. Both count as ratios."""
        own, larger = corners[at], [*corners, answer][at + 1]
        dearer = corners[at - 1].cost if at else 2 * own.cost + 1
        return (1 - (own.cost + 1) / (dearer + 1)) * (1 - own.rows / larger.rows)

    while len(corners) > SMALLER_RELEASES:
        del corners[min(range(len(corners)), key=gain)]
    return corners
