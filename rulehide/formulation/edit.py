"""A kind of edit: what may be removed, and what removing it does to each count.

A *deletion* removes one row, or one item from one transaction. A *removal* is an array that says how often
each deletion is made, and its sum is what a budget counts. Two deletions in one transaction can break the
same occurrence of a pattern, so their effects do not add up. The linear programs therefore have *columns*
instead, whose effects do. Where rows are removed, the two are the same.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from rulehide.base.arrays import Floats, Ints, Words
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern, Counts
from rulehide.mining.contents import Contents
from rulehide.mining.row_sets import RowSets
from rulehide.problem.inequality import Inequality
from rulehide.problem.problem import Problem

LOSES_SUPPORTER, LOSES_OPPONENT, GAINS_OPPONENT = range(3)
"""A pattern's three *sides*: the ways in which a deletion or a column can change its counts.

A pattern gains an opponent when a supporter loses an item of the head, and keeps the body.
"""
ROWS_PER_LINE = 16
VALUES_WORTH_A_TALLY = 100
"""With so many limits, and values in a column, one pass counts all the values sooner."""


class Effects(ABC):
    """Things that can each be done up to `capacity` times: the deletions of an edit, or its columns."""

    capacity: Ints
    sets: RowSets
    """Makes and counts bit sets of these things."""

    @abstractmethod
    def sides(self, rule: CodedPattern) -> Words:
        """A bit set of the things on each side of the pattern. Removing rows has no third side."""


class Variables(NamedTuple):
    """The columns as an integer program's variables. A variable is part of a column, or several alike."""

    names: list[str]
    capacity: Ints
    column: Ints
    """For each variable, a column that has the same effects."""
    count_kept: bool
    """Whether a variable counts what stays, and not what goes."""
    to_columns: Callable[[Ints], Ints]
    from_columns: Callable[[Ints], Ints]
    """These two convert between the amounts used of the variables and of the columns."""
    legend: Callable[[], Iterator[str]]
    """What the variables mean, as lines of ASCII."""


class Columns(Effects):
    """The variables of the linear programs. `amounts` is always an array of how much each is used."""

    sizes: Ints
    """How many rows, or items, each column removes."""
    copies: Ints
    """How many rows of D each column stands for, including any that must stay."""
    kind_starts: Ints
    """(I1) Where each kind's columns start, and where the last end. Empty when rows are removed."""
    wide: Ints = np.zeros(0, dtype=np.int64)
    """(I4) The kinds whose sets are not listed. Each has a column for each item, and then some to fill."""
    wide_room: Ints = wide
    """How many items each of those may lose together."""
    generated: Words = np.zeros((0, 0, 0), dtype=np.uint64)
    """The sets with which the oracle has filled those columns, as a bit for each of the kind's items."""

    @abstractmethod
    def removal(self, amounts: Ints) -> Ints:
        """The deletions that these whole amounts make."""

    @abstractmethod
    def named_at_random(self, amounts: Ints, rng: np.random.Generator) -> Ints:
        """Like `Edit.named`, but draws which equal rows go, since their order could betray the edit."""

    @abstractmethod
    def amounts(self, removal: Ints) -> Ints:
        """The inverse of `removal`. It leaves out any part for which there is no column."""

    @abstractmethod
    def point(self, amounts: Floats) -> Floats:
        """A removal, perhaps in fractions of deletions, that is near these fractions of columns."""

    @abstractmethod
    def variables(self, rules: Iterable[CodedPattern], merge: bool, deadline: Deadline) -> Variables:
        """With `merge`, columns share a variable unless one of `rules` tells them apart."""

    @abstractmethod
    def subject(self, column: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """For a certificate: the numbers of the column's rows, and the items that it takes, if not all."""


class SlackBounds(Protocol):
    """(R4) What holds in every sanitization within a budget."""

    fewest_removed: int
    """A lower bound on the amount removed."""

    def most(self, inequality: Inequality) -> int:
        """An upper bound on the inequality's slack."""


class Edit(Effects):
    """What may be removed from D. `capacity` says how often each deletion can be made."""

    distinct: Ints
    """The distinct row of D in which each deletion is made."""
    row_starts: Ints
    """Where each transaction's deletions start, and where the last end. Empty when rows are removed."""
    room: Ints
    """For each of those transactions, how many of its deletions may be made together."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.table = problem, problem.table
        self._every_row = RowSets(self.table, np.arange(len(self.table.counts)), self.table.counts)
        self._free = np.ones(self.table.rows, dtype=bool)
        """Whether each row of D may be edited, as far as `keep_rows` goes."""
        self._free[self.table.positions(problem.keep_rows)] = False
        self._counts: dict[CodedPattern, Counts] = {}
        self._tally = cache(lambda column: self.table.tally(column, self.table.counts))

    @abstractmethod
    def columns(self, deadline: Deadline) -> Columns:
        """Raises ProgramTooLarge if there are too many to list."""

    def columns_to_price(self, deadline: Deadline) -> Columns:
        """The columns for one oracle, which generates those that are too many to list."""
        return self.columns(deadline)

    @abstractmethod
    def contents(self, removal: Ints) -> Contents:
        """What the release holds, for the miners."""

    @abstractmethod
    def named(self, removal: Ints) -> Ints:
        """The removal as the verifier and the user know it: row numbers, or pairs of a row number and an
        item.
        """

    @abstractmethod
    def removal_of(self, named: Ints) -> Ints:
        """The inverse of `named`."""

    @abstractmethod
    def slack_bounds(self, budget: int, hiding: Iterable[Inequality] = ()) -> SlackBounds:
        """(R4) The bounds may assume the inequalities in `hiding`, which every sanitization meets."""

    @abstractmethod
    def hiding_deletions(self, rule: CodedPattern, removal: Ints, worth: Floats) -> Ints:
        """Deletions not yet made that each take away a supporter. Items of less `worth` go first."""

    @abstractmethod
    def trimmed(self, removal: Ints) -> Ints:
        """The removal, without the deletions that would leave the table or a transaction empty."""

    @abstractmethod
    def likeness_keys(self, rng: np.random.Generator) -> Ints:
        """Sorting the deletions by these keys brings similar ones together."""

    @abstractmethod
    def _counter(self, removal: Ints) -> Callable[[CodedPattern], tuple[int, int]]:
        """Counts the supporters and opponents of patterns after the removal."""

    def no_removal(self) -> Ints:
        return np.zeros_like(self.capacity)

    def counts(self, rule: CodedPattern) -> Counts:
        """The pattern's supporters and opponents in D."""
        if rule not in self._counts:
            rows = self._every_row
            counts = self._tallied(rule, self._tally)
            self._counts[rule] = counts or Counts(*rows.count(rows.sides(rule) & rows.everything).tolist())
        return self._counts[rule]

    def note_counts(self, mined: Mapping[CodedPattern, Counts]) -> None:
        """Saves counting again the patterns that were mined from D."""
        self._counts.update(mined)

    def slack(self, inequality: Inequality) -> int:
        """By how much the inequality holds in D. Negative when it fails."""
        return inequality.slack(*self.counts(inequality.rule), self.problem.size)

    def slack_after(self, removal: Ints) -> Callable[[Inequality], int]:
        """A function like `slack`, for the release. It counts each pattern only once."""
        counts = cache(self._counter(removal))
        kept = self.problem.size - int(removal.sum())
        return lambda inequality: inequality.slack(*counts(inequality.rule), kept)

    def _tallied(self, rule: CodedPattern, tally: Callable[[int], Ints]) -> Counts | None:
        """One value's count from a tally of its whole column, or None where that does not pay.

        `max_drift` can put a limit on each of thousands of values.
        """
        if len(rule.body) != 1 or rule.head or len(self.problem.group_limits) < VALUES_WORTH_A_TALLY:
            return None
        column, value = self.table.place(rule.body[0])
        is_worth_it = len(self.table.columns[column].values) >= VALUES_WORTH_A_TALLY
        return Counts(int(tally(column)[value]), 0) if is_worth_it else None


def supporters_to_remove(inequality: Inequality, slack: int) -> int | None:
    """How many of its pattern's supporters must go for the inequality to hold. None if that does not help."""
    if slack >= 0:
        return 0
    _, used, _ = inequality.usage
    # Each supporter gains -used of slack, and the division rounds up.
    return -(slack // -used) if used < 0 else None


def supporters_to_meet(
    clauses: Iterable[Sequence[Inequality]], slack: Callable[[Inequality], int], if_no_help: int
) -> int:
    """How many must go for each of a pattern's clauses to hold, by the alternative that needs fewest."""
    needs = []
    for clause in clauses:
        by_way = (supporters_to_remove(way, slack(way)) for way in clause)
        needs.append(min((rows for rows in by_way if rows is not None), default=if_no_help))
    return max(needs)


def row_lines(name: str, rows: Sequence[int]) -> Iterator[str]:
    """For a legend: the row numbers that belong to a variable, a few to a line."""
    for at in range(0, len(rows), ROWS_PER_LINE):
        yield f"{name} rows {' '.join(map(str, rows[at : at + ROWS_PER_LINE]))}"
