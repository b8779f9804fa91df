"""A kind of edit: what may be removed, and what removing it does to each count.

A *deletion* removes one row, or one item from one transaction. A *removal* is an array that says how often
each deletion is made, and its sum is what a budget counts. Two deletions in one transaction can break the
same occurrence of a pattern, so their effects do not add up. The linear programs therefore have *columns*
instead, whose effects do. Where rows are removed, the two are the same.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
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
VALUES_WORTH_A_TALLY = 100


class Effects(ABC):
    """Things that can each be done up to `capacity` times: the deletions of an edit, or its columns."""

    capacity: Ints
    sets: RowSets
    """Sets of these things."""

    @abstractmethod
    def sides(self, rule: CodedPattern) -> Words:
        """The set of those that are on each side of the pattern. An edit that never has the last omits it."""


class Variables(NamedTuple):
    """The columns as an integer program's variables. Each stands for a part of one, or for several alike."""

    names: list[str]
    capacity: Ints
    column: Ints
    """A column that has the same effects."""
    count_kept: bool
    """Whether a variable is how much of its capacity is not used."""
    to_columns: Callable[[Ints], Ints]
    from_columns: Callable[[Ints], Ints]
    legend: Callable[[], Iterator[str]]
    """What the variables mean, as lines of ASCII."""


class Columns(Effects):
    sizes: Ints
    """How many rows, or items, each removes."""
    copies: Ints
    """The rows on which each can be used."""
    kind_starts: Ints
    """Where runs of columns start that share their copies, and where the last ends. Empty if none do."""

    @abstractmethod
    def removal(self, amounts: Ints) -> Ints: ...

    @abstractmethod
    def named_at_random(self, amounts: Ints, rng: np.random.Generator) -> Ints:
        """As the verifier takes it. Which of a column's copies are used is drawn, since order can tell."""

    @abstractmethod
    def amounts(self, removal: Ints) -> Ints:
        """The inverse, without any part of the removal for which there is no column."""

    @abstractmethod
    def point(self, amounts: Floats) -> Floats:
        """A removal, perhaps in fractions of deletions, that is near these fractions of columns."""

    @abstractmethod
    def variables(self, rules: Iterable[CodedPattern], merge: bool, deadline: Deadline) -> Variables:
        """With `merge`, they need tell apart only what these patterns do."""

    @abstractmethod
    def subject(self, column: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """For a certificate: the numbers of the column's rows, and the items that it takes, if not all."""


class SlackBounds(Protocol):
    """(R4) What holds in every sanitization within a budget."""

    @property
    def fewest_removed(self) -> int: ...

    def most(self, inequality: Inequality) -> int:
        """None leaves the inequality more slack."""


class Edit(Effects):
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
        self._free[self.table.positions(problem.keep_rows)] = False
        self._counts: dict[CodedPattern, Counts] = {}
        self._tally = cache(lambda column: self.table.tally(column, self.table.counts))

    @abstractmethod
    def columns(self, deadline: Deadline) -> Columns:
        """Raises ProgramTooLarge if there are too many to list."""

    @abstractmethod
    def contents(self, removal: Ints) -> Contents: ...

    @abstractmethod
    def named(self, removal: Ints) -> Ints:
        """As the verifier takes it."""

    @abstractmethod
    def removal_of(self, named: Ints) -> Ints: ...

    @abstractmethod
    def slack_bounds(self, budget: int, hiding: Iterable[Inequality]) -> SlackBounds:
        """`hiding` holds hiding inequalities (3) that every sanitization meets."""

    @abstractmethod
    def hiding_deletions(self, rule: CodedPattern, removal: Ints, worth: Floats) -> Ints:
        """Deletions not yet made that each take away a supporter. Items of less `worth` go first."""

    @abstractmethod
    def trimmed(self, removal: Ints) -> Ints:
        """The removal, without the deletions that would leave nothing."""

    @abstractmethod
    def likeness_keys(self, rng: np.random.Generator) -> Ints:
        """Sorting the deletions by these keys brings similar ones together."""

    @abstractmethod
    def _counter(self, removal: Ints) -> Callable[[CodedPattern], tuple[int, int]]:
        """Counts the supporters and opponents of patterns after the removal."""

    def counts(self, rule: CodedPattern) -> Counts:
        """The pattern's supporters and opponents in D."""
        if rule not in self._counts:
            rows = self._every_row
            self._counts[rule] = self._tallied(rule, self._tally) or Counts(
                *rows.count(rows.sides(rule) & rows.everything).tolist()
            )
        return self._counts[rule]

    def note_counts(self, mined: Mapping[CodedPattern, Counts]) -> None:
        """Saves counting again the patterns that were mined from D."""
        self._counts.update(mined)

    def slack(self, inequality: Inequality) -> int:
        """By how much the inequality holds in D. Negative when it fails."""
        return inequality.slack(*self.counts(inequality.rule), self.problem.size)

    def slack_after(self, removal: Ints) -> Callable[[Inequality], int]:
        """`slack` for many inequalities after one removal."""
        counts, kept = cache(self._counter(removal)), self.problem.size - int(removal.sum())
        return lambda inequality: inequality.slack(*counts(inequality.rule), kept)

    def _tallied(self, rule: CodedPattern, tally: Callable[[int], Ints]) -> Counts | None:
        """`max_drift` can put a limit on each of thousands of values, so those are counted all at once."""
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
    return -(slack // -used) if used < 0 else None
