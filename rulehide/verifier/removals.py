"""Every removal in the scope, counted and put in order of size, for the exhaustive search.

Equal rows are interchangeable, so a removal says only how many times it makes each *move*. A move takes away
one copy of a distinct row, or takes a set of items from one.
"""

from abc import ABC, abstractmethod
from itertools import combinations

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.problem.problem import Problem
from rulehide.verifier.edits import removable_items

MAX_REMOVALS = 20_000_000
MAX_ITEM_MOVES = 20_000


class TooManyRemovals(InputError):
    """A search by enumeration is past its stated size."""


def refuse_if_too_many(solver: str, removals: int, limit: int = MAX_REMOVALS) -> None:
    if removals > limit:
        raise TooManyRemovals(
            f"The {solver} search is too large: it has {removals:,} or more removals "
            f"to try, and the limit here is {limit:,}. Use another solver, or a smaller problem."
        )


class Removals(ABC):
    patterns: Ints
    """The distinct row that each move is made on, ascending."""
    sizes: Ints
    """How many rows or items each move removes."""
    most: int
    """The largest size of a removal."""

    def __init__(self, problem: Problem) -> None:
        self._table = table = problem.table
        self._free = np.ones(table.rows, dtype=bool)
        self._free[table.positions(problem.keep_rows)] = False
        self._copies = np.bincount(table.distinct_of_row[self._free], minlength=len(table.counts))

    @abstractmethod
    def breaking(self, item: int) -> Bools:
        """The moves after which the release has no such row that holds this item."""

    @abstractmethod
    def count(self, limit: int) -> Ints:
        """How many removals there are of each size. Raises TooManyRemovals past the limit."""

    @abstractmethod
    def ranked(self, sizes: Ints, ranks: Ints) -> Ints:
        """After `count`: a line for each removal that has this lexicographic rank in its size."""

    @abstractmethod
    def named(self, removal: Ints) -> Ints:
        """As `Verifier.evaluate` takes it. Among equal rows, the first in the file are used."""

    def _rows_like(self, distinct: int) -> Ints:
        return self._table.row_numbers[np.flatnonzero(self._free & (self._table.distinct_of_row == distinct))]


def removals_of(problem: Problem, deadline: Deadline) -> Removals:
    return RemovableRows(problem) if problem.remove == "rows" else RemovableItems(problem, deadline)


class RemovableRows(Removals):
    """Up to `capacity` rows may go of each of `patterns`."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        table, capacity = problem.table, self._copies
        if problem.scope == "supporting":
            capacity *= np.any([table.supporting(table.code(rule)) for rule in problem.sensitive], axis=0)
        self.patterns = np.flatnonzero(capacity)
        self.sizes = np.ones_like(self.patterns)
        self.capacity = capacity[self.patterns]
        self.most = min(problem.budget, int(self.capacity.sum()))

    def breaking(self, item: int) -> Bools:
        return np.ones(len(self.patterns), dtype=bool)

    def count(self, limit: int) -> Ints:
        ways: Ints = (np.arange(self.most + 1) == 0).astype(np.int64)
        # For each move, last first: the ways to remove up to each number of rows with the moves after it.
        self._rest: list[Ints] = []
        for copies in self.capacity[::-1].tolist():
            self._rest.append(up_to := np.cumsum(ways))
            ways = up_to.copy()
            ways[copies + 1 :] -= up_to[: -copies - 1]
            refuse_if_too_many("exhaustive", int(ways.sum()), limit)
        return ways

    def ranked(self, sizes: Ints, ranks: Ints) -> Ints:
        removals = np.zeros((len(self.patterns), len(ranks)), dtype=np.int64)
        for move, up_to in enumerate(reversed(self._rest)):
            target = up_to[sizes] - ranks
            rest = np.searchsorted(up_to, target)
            removals[move], ranks, sizes = sizes - rest, up_to[rest] - target, rest
        return removals.T

    def named(self, removal: Ints) -> Ints:
        rows = [self._rows_like(self.patterns[at])[: removal[at]] for at in np.flatnonzero(removal)]
        return np.sort(np.concatenate([np.zeros(0, dtype=np.int64), *rows]))


class RemovableItems(Removals):
    """Any set of a transaction's removable items may go, but all that it has only under `may_empty`."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        super().__init__(problem)
        removable, lengths = removable_items(problem, deadline), problem.table.holdings.sizes
        longest = np.minimum(removable.sizes, lengths - problem.items_kept).clip(0, problem.budget) * (
            self._copies > 0
        )
        self._moves: list[tuple[int, tuple[int, ...]]] = []
        for distinct in np.flatnonzero(longest).tolist():
            for size in range(1, longest[distinct] + 1):
                for items in combinations(removable.at(distinct).tolist(), size):
                    self._moves.append((distinct, items))
                    refuse_if_too_many("exhaustive", len(self._moves), MAX_ITEM_MOVES)
        self.patterns = np.array([distinct for distinct, _ in self._moves], dtype=np.int64)
        self.sizes = np.array([len(items) for _, items in self._moves], dtype=np.int64)
        self.most = min(problem.budget, int(longest @ self._copies))
        self._is_first = np.diff(self.patterns, prepend=-1) > 0

    def breaking(self, item: int) -> Bools:
        return np.array([item in items for _, items in self._moves], dtype=bool)

    def count(self, limit: int) -> Ints:
        copies = np.minimum(self._copies[self.patterns], self.most)
        if int((copies + 1).sum()) * (self.most + 1) > limit:
            raise TooManyRemovals(
                "The exhaustive search is too large: it has too many items to remove. Use another solver, "
                "or set max_removed."
            )
        ways: Ints = (np.arange(self.most + 1) == 0).astype(np.int64)
        # For each move, last first: at [c][k], the ways to remove k items with the moves after it, when c
        # copies of its distinct row are left.
        self._rest: list[Ints] = []
        for move in reversed(range(len(self._moves))):
            if move + 1 == len(self._moves) or self._is_first[move + 1]:
                table = np.tile(ways, (copies[move] + 1, 1))
            self._rest.append(table)
            table, size = table.copy(), self.sizes[move]
            for left in range(1, len(table)):
                table[left, size:] += table[left - 1, :-size]
            ways = table[-1]
            refuse_if_too_many("exhaustive", int(ways.sum()), limit)
        return ways

    def ranked(self, sizes: Ints, ranks: Ints) -> Ints:
        removals = np.zeros((len(self._moves), len(ranks)), dtype=np.int64)
        sizes, ranks = sizes.copy(), ranks.copy()
        for move, rest in enumerate(reversed(self._rest)):
            if self._is_first[move]:
                copies = np.full(len(ranks), len(rest) - 1)
            # The removals that make the move no more come before those that make it again.
            again = np.flatnonzero(ranks >= rest[copies, sizes])
            while again.size:
                ranks[again] -= rest[copies[again], sizes[again]]
                removals[move, again] += 1
                copies[again] -= 1
                sizes[again] -= self.sizes[move]
                again = again[ranks[again] >= rest[copies[again], sizes[again]]]
        return removals.T

    def named(self, removal: Ints) -> Ints:
        pairs = []
        for distinct in np.unique(self.patterns[removal > 0]).tolist():
            moves = np.repeat(np.arange(len(removal)), removal * (self.patterns == distinct))
            for row, move in zip(self._rows_like(distinct).tolist(), moves.tolist(), strict=False):
                pairs += [(row, item) for item in self._moves[move][1]]
        return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)
