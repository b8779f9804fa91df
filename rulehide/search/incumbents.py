"""What a search knows: its best answers, and the bounds that it has proved. Threads share both."""

import math
from dataclasses import dataclass
from threading import Event, Lock
from typing import NamedTuple, Protocol

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError


@dataclass(frozen=True, eq=False)
class Answer:
    """A sanitization that has been mined, but perhaps not yet verified. Costs are in whole units."""

    cost: int
    rows: int
    removal: Ints


class Bound(NamedTuple):
    """Every sanitization that removes at most `budget` rows costs at least `cost`, which may be infinite."""

    budget: int
    cost: float


class Incumbents:
    """The answers that no other beats in both cost and size, and the bounds that no other implies.

    Readers take no lock, so each list is replaced and never changed in place.
    """

    def __init__(self) -> None:
        self.answers: list[Answer] = []
        """By ascending cost, and so by descending size."""
        self.bounds = [Bound(-1, math.inf)]
        """The first says that nothing removes fewer than no rows, so that `rows_bound` always has one."""
        self.provers: set[str] = set()
        """The solvers on which the bounds rest, for a cross-check to choose another."""
        self.to_repair: list[Ints] = []
        """Warm starts that break a requirement, the likeliest first."""
        self.changed = Event()
        """Set at each new answer or bound, to wake the thread that verifies."""
        self._lock = Lock()

    def offer(self, removal: Ints, cost: int | None) -> None:
        """Keeps the answer unless another is as good. A cost of None means that it is no sanitization."""
        if cost is None:
            return
        new = Answer(cost, int(removal.sum()), removal)
        with self._lock:
            if not any(old.cost <= new.cost and old.rows <= new.rows for old in self.answers):
                others = [old for old in self.answers if old.cost < new.cost or old.rows < new.rows]
                self.answers = sorted([*others, new], key=lambda answer: answer.cost)
                self._announce()

    def prove(self, budget: int, cost: float, by: str | None = None) -> None:
        """Records a `Bound`. `by` names the solver that proved it, if it needed one."""
        with self._lock:
            if cost > self.bound(budget):
                others = [old for old in self.bounds if old.cost > cost or old.budget > budget]
                self.bounds = [*others, Bound(budget, cost)]
                if by:
                    self.provers.add(by)
                self._announce()

    def best(self, budget: int) -> Answer | None:
        return next((answer for answer in self.answers if answer.rows <= budget), None)

    def best_cost(self, budget: int) -> float:
        best = self.best(budget)
        return best.cost if best else math.inf

    def smallest(self, max_cost: int) -> Answer:
        """The answer with the fewest rows at no more than this cost. There must be one."""
        return [answer for answer in self.answers if answer.cost <= max_cost][-1]

    def bound(self, budget: int) -> float:
        """No sanitization within the budget costs less."""
        return max([0, *(bound.cost for bound in self.bounds if bound.budget >= budget)])

    def rows_bound(self, max_cost: int) -> int:
        """No sanitization of at most this cost removes fewer rows."""
        return 1 + max(bound.budget for bound in self.bounds if bound.cost > max_cost)

    def has_least_cost(self, budget: int) -> bool:
        return self.bound(budget) >= self.best_cost(budget)

    def has_fewest_rows(self, max_cost: int) -> bool:
        return self.rows_bound(max_cost) >= self.smallest(max_cost).rows

    def _announce(self) -> None:
        """An answer below a bound shows a fault in some method, and must never become a result."""
        for answer in self.answers:
            if answer.cost < self.bound(answer.rows):
                raise InternalError(
                    f"An answer that removes {answer.rows} rows costs {answer.cost} units, "
                    f"though a solver proved a bound of {self.bound(answer.rows)}."
                )
        self.changed.set()


class PrivateBounds(Incumbents):
    """Starts from the shared answers and passes its own on, but neither takes nor shares any bound."""

    def __init__(self, shared: Incumbents) -> None:
        super().__init__()
        self._shared = shared
        self.answers, self.to_repair = shared.answers, shared.to_repair

    def offer(self, removal: Ints, cost: int | None) -> None:
        super().offer(removal, cost)
        self._shared.offer(removal, cost)


class Goal(NamedTuple):
    """The least cost within `budget` rows; or, with `max_cost`, the fewest rows at no more than that."""

    budget: int
    max_cost: int | None = None

    def best(self, incumbents: Incumbents) -> Answer | None:
        return incumbents.best(self.budget) if self.max_cost is None else incumbents.smallest(self.max_cost)

    def is_met(self, incumbents: Incumbents) -> bool:
        if self.max_cost is None:
            return incumbents.has_least_cost(self.budget)
        return incumbents.has_fewest_rows(self.max_cost)


class Method(Protocol):
    def pursue(self, goal: Goal, deadline: Deadline) -> None:
        """Improves the incumbents until the goal is proved, or the method can do no more.

        Raises Stopped once the deadline has passed, and may be called again afterwards.
        """
