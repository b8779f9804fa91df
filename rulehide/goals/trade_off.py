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
    """Searches under a few smaller budgets after the main search, if its answer is large."""

    def __init__(self, session: Session) -> None:
        self._session = session
        share = PARAMETERS.share_for_smaller_releases * session.deadline.remaining
        self._seconds = min(PARAMETERS.most_seconds_for_smaller_releases, share)

    def leaving_time(self, deadline: Deadline) -> Deadline:
        """Ends early enough for `explore`, but only while the best answer is large."""
        return Until(lambda: self._session.deadline.remaining < self._seconds and self._is_wanted(), deadline)

    def explore(self, deadline: Deadline) -> None:
        """Seeks the least cost within each budget. Running out of time here does not count against the
        result.
        """
        if not self._is_wanted():
            return
        session, problem = self._session, self._session.problem
        deadline = deadline.within(self._seconds)
        was_cut_short = session.cut_short
        # No sanitization of any cost removes fewer, and a budget needs some room above that.
        fewest = session.incumbents.rows_bound(2**62)
        least = fewest + fewest // 4
        budgets = sorted({max(int(share * problem.size), least) for share in PARAMETERS.smaller_budgets})
        while budgets:
            turn = deadline.within(deadline.remaining / len(budgets))
            budget = min(budgets.pop(), problem.budget)
            session.least_cost(budget, turn, phase="trade_off")
            session.fewest_rows(budget, turn)
        session.cut_short = was_cut_short or session.deadline.interrupted

    def _is_wanted(self) -> bool:
        if self._session.options.work_limit is not None:
            return False  # The budgets share out time by the clock, so the run would not repeat.
        best = self._session.incumbents.best(self._session.problem.budget)
        return best is not None and is_large(self._session, best)


def smaller_releases_of(session: Session, answer: Answer | None) -> tuple[SmallerRelease, ...]:
    """A few verified answers that remove less than this one, if it is large."""
    if answer is None or not is_large(session, answer):
        return ()
    verify_extras(session, _best_smaller(answer, session.incumbents.answers))
    smaller = _best_smaller(answer, session.verified)
    return tuple(SmallerRelease(other.rows, session.verified[other].cost) for other in smaller)


def _best_smaller(answer: Answer, others: Iterable[Answer]) -> list[Answer]:
    """A few of the smaller answers, by ascending size. Those that add least to the rest are dropped."""
    smaller = sorted((other for other in others if other.rows < answer.rows), key=lambda other: other.rows)

    def gain(at: int) -> float:
        """The share of cost saved on its smaller neighbour, times the share of rows saved on its larger."""
        own, larger = smaller[at], [*smaller, answer][at + 1]
        dearer = smaller[at - 1].cost if at else 2 * own.cost + 1
        return (1 - (own.cost + 1) / (dearer + 1)) * (1 - own.rows / larger.rows)

    while len(smaller) > SMALLER_RELEASES:
        del smaller[min(range(len(smaller)), key=gain)]
    return smaller
