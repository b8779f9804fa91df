"""The exhaustive search: scores every removal in the scope, straight from the definitions.

It is the independent check of optima, so it lists its own rules and takes no bound from anyone.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.problem.problem import Problem
from rulehide.verifier.batches import Scorer
from rulehide.verifier.listing import RuleLister
from rulehide.verifier.removals import (
    MAX_REMOVALS,
    RemovableRows,
    TooManyRemovals,
    refuse_if_too_many,
    removals_of,
)

__all__ = [
    "Enumeration",
    "RemovableRows",
    "ScoredRemoval",
    "Scorer",
    "TooManyRemovals",
    "enumeration_is_quick",
    "exhaustive_search",
    "refuse_if_too_many",
]

QUICK_PATTERNS = 40
QUICK_ROWS = 10_000
QUICK_REMOVALS = 2**18
QUICK_RULES = 10_000
QUICK_WORK = 2 * 10**8
TINY_ROWS = 24
TINY_PATIENCE = 16
"""With so few rows a solver's relaxation says little of the cost, so this much more work still pays."""

log = logging.getLogger(__name__)


class ScoredRemoval(NamedTuple):
    cost: int
    """In units of `problem.cost_unit`."""
    rows: int
    """How many rows, or items, it removes."""
    hidden: int
    """How many sensitive rules it hides."""
    removal: Ints
    """How many times it makes each move."""


def exhaustive_search(
    problem: Problem, deadline: Deadline, *, hide_most: bool = False
) -> list[ScoredRemoval]:
    """Sanitizations, among which are all those that no other beats in both cost and rows removed.

    With `hide_most`, that holds for each number of rules hidden. Raises InputError when it is too large.
    """
    enumeration = Enumeration(problem, deadline)
    return [found for batch, _ in enumeration.improvements(deadline, hide_most=hide_most) for found in batch]


def enumeration_is_quick(problem: Problem) -> bool:
    """Whether the exhaustive search is sure to take under a second, or a few seconds on a tiny table."""
    if len(problem.table.counts) > QUICK_PATTERNS or problem.table.rows > QUICK_ROWS:
        return False
    has_costs = any(
        (problem.lost_weight, problem.ghost_weight, problem.disclosed_weight, *problem.rule_weights.values())
    )
    patience = TINY_PATIENCE if has_costs and problem.table.rows <= TINY_ROWS else 1
    try:
        rows = removals_of(problem, Deadline())
        # Transactions may have many more moves than distinct rows, and each adds to the work.
        width = max(1, len(rows.patterns) // QUICK_PATTERNS)
        removals = int(rows.count(patience * QUICK_REMOVALS // width).sum())
        most_rules = min(QUICK_RULES, patience * QUICK_WORK // (removals * width))
        lister = RuleLister(problem, rows, most_rules, Deadline())
        lister.candidates()
        lister.secrets()
    except TooManyRemovals:
        return False
    return True


class Enumeration:
    """Every removal, smallest first. Raises InputError at once when there are too many."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._problem = problem
        self.rows = removals_of(problem, deadline)
        self._up_to_size = np.cumsum(self.rows.count(MAX_REMOVALS))
        self._scorer = Scorer(problem, self.rows, "exhaustive", int(self._up_to_size[-1]), deadline)

    def named(self, removal: Ints) -> Ints:
        """A `ScoredRemoval.removal`, as `Verifier.evaluate` takes it."""
        return self.rows.named(removal)

    def improvements(
        self, deadline: Deadline, *, hide_most: bool = False
    ) -> Iterator[tuple[list[ScoredRemoval], int]]:
        """For each batch: the sanitizations that cost less than all before, and the size now fully tried.

        With `hide_most`, each is compared only with those that hide as many rules.
        """
        total, every_rule = int(self._up_to_size[-1]), len(self._problem.sensitive)
        log.info(
            "Enumerating up to %d removals, of at most %d %s.", total, self.rows.most, self._problem.remove
        )
        least = np.full(every_rule + 1, np.inf)
        per_disclosed = (self._problem.disclosed_weight or 0) // self._problem.cost_unit
        for first in range(0, total, self._scorer.batch):
            end = min(total, first + self._scorer.batch)
            sizes = np.searchsorted(self._up_to_size, ranks := np.arange(first, end), side="right")
            removals = self.rows.ranked(sizes, ranks - np.append(0, self._up_to_size)[sizes])
            costs, hidden = self._scorer.score(removals, deadline)
            costs += per_disclosed * (every_rule - hidden)
            league = hidden if hide_most else np.full_like(hidden, every_rule)
            found = []
            for count in np.unique(league[costs < least[league]]):
                records = np.minimum.accumulate(np.r_[least[count], np.where(league == count, costs, np.inf)])
                least[count] = records[-1]
                found += [
                    ScoredRemoval(int(costs[at]), int(sizes[at]), int(hidden[at]), removals[at].copy())
                    for at in np.flatnonzero(records[1:] < records[:-1])
                ]
            # Nothing later can beat a removal that costs nothing and hides all that counts.
            if end == total or least[every_rule] == 0:
                log.info("The enumeration ended after %d removals.", end)
                yield found, self._problem.budget
                return
            yield found, int(np.searchsorted(self._up_to_size, end, side="right")) - 1
