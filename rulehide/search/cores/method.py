"""Alternates between finding cores and paying for the cheapest terms that meet them all."""

import math
from collections import Counter

from rulehide.backends import Run
from rulehide.core.deadline import Deadline
from rulehide.formulation.model import Core, Model
from rulehide.search.board import Board
from rulehide.search.cores.hitting import cheapest_hitting_set
from rulehide.search.cores.oracle import Oracle, Refuted
from rulehide.search.options import Options

FIRST_EFFORT = 30


class CoreMethod:
    """Budgets must be asked for in falling order."""

    def __init__(self, model: Model, board: Board, options: Options) -> None:
        self._model, self._board, self._options = model, board, options
        self._oracle = Oracle(model, board, options)
        self._cores: list[frozenset[int]] = []
        self._appearances: Counter[int] = Counter()
        self._cheapest: set[int] = set()

    def least_cost(self, budget: int, deadline: Deadline) -> None:
        self._settle(budget, math.inf, deadline)

    def fewest_rows(self, max_cost: int, deadline: Deadline) -> None:
        while not self._board.has_fewest_rows(max_cost):
            self._settle(self._board.smallest(max_cost).rows - 1, max_cost + 1, deadline)

    def _settle(self, budget: int, ceiling: float, deadline: Deadline) -> None:
        """Until the least cost within the budget is proved, or shown to be at least `ceiling`."""
        board, weights = self._board, self._model.weights
        self._oracle.restrict(budget)
        effort = FIRST_EFFORT
        while board.bound(budget) < min(ceiling, board.best_cost(budget)):
            known = len(self._cores)
            self._dive(budget, ceiling, effort, deadline)
            if len(self._cores) == known:
                effort *= 2
            elif not self._cores[-1]:
                board.prove(budget, math.inf)
            else:
                self._cheapest = cheapest_hitting_set(self._cores, weights, Run(deadline, self._options.seed))
                board.prove(budget, sum(weights[term] for term in self._cheapest))

    def _dive(self, budget: int, ceiling: float, effort: int, deadline: Deadline) -> None:
        """From the cheapest hitting set, pays for one term of each new core until the rest can be zero."""
        paid, weights = set(self._cheapest), self._model.weights
        while verdict := self._oracle.check(
            paid, min(ceiling, self._board.best_cost(budget)), effort, deadline
        ):
            if isinstance(verdict, Refuted):
                self._cores.append(frozenset(verdict.terms))
                self._model.cores.append(Core(self._cores[-1], budget))
                self._appearances.update(verdict.terms)
                term = max(
                    verdict.terms, key=lambda term: self._appearances[term] / weights[term], default=None
                )
            else:
                term = verdict.troublemaker
            if term is None:
                return
            paid.add(term)
