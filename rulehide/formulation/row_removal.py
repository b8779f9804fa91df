"""The edit that removes rows. A deletion takes one copy of a distinct row, and is its own column."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache

import numpy as np

from rulehide.base.arrays import Floats, Ints, Lists, Words, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import ProgramTooLarge
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.edit import LOSES_SUPPORTER, Columns, Edit, Variables, row_lines
from rulehide.formulation.groups import Groups
from rulehide.formulation.slack_bounds import QuotaBounds
from rulehide.mining.contents import Contents
from rulehide.mining.row_sets import RowSets
from rulehide.problem.inequality import Inequality
from rulehide.problem.problem import Problem

MAX_ROW_VARIABLES = 2_000_000


class RowRemoval(Edit, Columns):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        table, every_row = self.table, self._every_row
        capacity = np.bincount(table.distinct_of_row[self._free], minlength=len(table.counts))
        if problem.scope == "supporting":
            supporters = np.zeros_like(every_row.everything)
            for rule in problem.sensitive:
                supporters |= every_row.sides(table.code(rule))[LOSES_SUPPORTER]
            capacity[~every_row.members(supporters)] = 0
        self.distinct = np.flatnonzero(capacity)
        self.capacity, self.copies = capacity[self.distinct], table.counts[self.distinct]
        self.sizes = np.ones_like(self.capacity)
        self.row_starts = self.room = self.kind_starts = np.zeros(0, dtype=np.int64)
        all_may_go = self.capacity.sum() == table.rows
        self.sets = every_row if all_may_go else RowSets(table, self.distinct, self.capacity)
        self._sides = lru_cache(self.sets.cache_size)(self.sets.sides)

    def sides(self, rule: CodedPattern) -> Words:
        return self._sides(rule)

    def columns(self, deadline: Deadline) -> Columns:
        return self

    def contents(self, removal: Ints) -> Contents:
        counts = self.table.counts.copy()
        counts[self.distinct] -= removal
        return Contents(counts)

    def named(self, removal: Ints) -> Ints:
        """Among equal rows, the first in the file go."""
        going = (self.table.counts - self.contents(removal).counts)[self.table.distinct_of_row]
        return self.table.row_numbers[self._free & (self._rank_among_equals < going)]

    def removal_of(self, named: Ints) -> Ints:
        gone = self.table.distinct_of_row[self.table.positions(named)]
        return np.bincount(gone, minlength=len(self.table.counts))[self.distinct]

    def slack_bounds(self, budget: int, hiding: Iterable[Inequality] = ()) -> QuotaBounds:
        return QuotaBounds(self, budget, hiding)

    def hiding_deletions(self, rule: CodedPattern, removal: Ints, worth: Floats) -> Ints:
        supporters = self.sets.members(self.sides(rule)[LOSES_SUPPORTER])
        return np.flatnonzero(supporters & (removal < self.capacity))

    def trimmed(self, removal: Ints) -> Ints:
        if removal.sum() < self.table.rows:
            return removal
        return np.where(np.arange(len(removal)) == removal.argmax(), removal - 1, removal)

    def likeness_keys(self, rng: np.random.Generator) -> Ints:
        return self.table.likeness_keys(self.distinct, rng)

    def removal(self, amounts: Ints) -> Ints:
        return self.trimmed(amounts)

    def named_at_random(self, amounts: Ints, rng: np.random.Generator) -> Ints:
        table = self.table
        going = table.counts - self.contents(amounts).counts
        # Shuffles the rows, groups the equal ones in that order, and takes the first of each group.
        places = rng.permutation(np.flatnonzero(self._free & (going > 0)[table.distinct_of_row]))
        equals = Lists(np.arange(len(places) + 1), table.distinct_of_row[places]).inverse(len(going))
        drawn: Ints = np.sort(places[equals.members[ranges(equals.starts[:-1], going)]])
        return table.row_numbers[drawn]

    def amounts(self, removal: Ints) -> Ints:
        return removal

    def point(self, amounts: Floats) -> Floats:
        return amounts

    def variables(self, rules: Iterable[CodedPattern], merge: bool, deadline: Deadline) -> Variables:
        """The rows kept of each group of like rows (R3) or, without `merge`, whether each row is kept."""
        if not merge:
            return self._row_variables()
        groups = Groups.merged(self.capacity, (self._roles(rule) for rule in rules if not deadline.passed))
        deadline.check()
        names = [f"group{group}" for group in range(len(groups))]

        def legend() -> Iterator[str]:
            yield "groupN is how many stay of the rows listed for it below. A row in no group must stay."
            rows, deletions = self._rows_and_deletions()
            by_group = rows[np.argsort(groups.group_of[deletions], kind="stable")]
            for name, members in zip(names, np.split(by_group, groups.capacity.cumsum()), strict=False):
                yield from row_lines(name, members.tolist())

        return Variables(names, groups.capacity, groups.examples, True, groups.spread, groups.gather, legend)

    def subject(self, column: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        first = np.argmax(self.table.distinct_of_row == self.distinct[column])
        return (int(self.table.row_numbers[first]),), ()

    def _row_variables(self) -> Variables:
        """The textbook's variables: one for each row that may go."""
        if self.capacity.sum() > MAX_ROW_VARIABLES:
            raise ProgramTooLarge
        rows, deletions = self._rows_and_deletions()
        order = np.argsort(deletions, kind="stable")
        deletions = deletions[order]
        rank = np.arange(len(deletions)) - np.searchsorted(deletions, deletions)
        return Variables(
            names=[f"keep{row}" for row in rows[order]],
            capacity=np.ones_like(deletions),
            column=deletions,
            count_kept=True,
            to_columns=lambda gone: np.bincount(deletions, gone, len(self.capacity)).astype(np.int64),
            from_columns=lambda removal: (rank < removal[deletions]).astype(np.int64),
            legend=lambda: iter(["keepN is 1 when row N stays. A row with no variable must stay."]),
        )

    def _rows_and_deletions(self) -> tuple[Ints, Ints]:
        """The numbers of the rows that may go, and the deletion that takes each."""
        rows = self.named(self.capacity)
        return rows, np.searchsorted(self.distinct, self.table.distinct_of_row[self.table.positions(rows)])

    def _roles(self, rule: CodedPattern) -> Ints:
        """For each deletion: 1 if its row supports the rule, 2 if it opposes it, and else 0."""
        supporters, opponents = self.sets.members(self.sides(rule)).view(np.int8)
        roles: Ints = supporters + 2 * opponents
        return roles

    def _counter(self, removal: Ints) -> Callable[[CodedPattern], tuple[int, int]]:
        gone = self.sets.subset(removal)
        tally = cache(lambda column: self.table.tally(column, self.contents(removal).counts))

        def counts_after(rule: CodedPattern) -> tuple[int, int]:
            if tallied := self._tallied(rule, tally):
                return tallied
            support, opponents = self.counts(rule)
            supporters_gone, opponents_gone = self.sets.count(self.sides(rule) & gone).tolist()
            return support - supporters_gone, opponents - opponents_gone

        return counts_after

    @cached_property
    def _rank_among_equals(self) -> Ints:
        """For each row of D that may be edited, how many such rows before it are equal to it."""
        distinct = np.where(self._free, self.table.distinct_of_row, len(self.table.counts))
        sizes = np.bincount(distinct)
        order = np.argsort(distinct.astype(np.min_scalar_type(len(sizes))), kind="stable")
        rank = np.empty(len(distinct), dtype=np.int32)
        rank[order] = np.arange(len(distinct)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return rank
