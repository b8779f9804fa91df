"""Lists the patterns that can matter in some release, for the exhaustive search."""

import math
from collections.abc import Iterable
from functools import cache, reduce
from itertools import combinations, groupby
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Bools
from rulehide.base.deadline import Deadline
from rulehide.data.patterns import CodedPattern
from rulehide.data.table import Table
from rulehide.problem.problem import Problem
from rulehide.verifier.removals import Removals, TooManyRemovals

TRIES_PER_RULE = 20
"""Listing rules is refused, too, when it tries this many times as many as it may list."""


class CountedRule(NamedTuple):
    rule: CodedPattern
    support: int
    matches: int
    """The rows that hold its body."""
    lowered_by: tuple[int, int]
    """The moves that lower each of those counts by one, with a bit for each move. None raises either."""


class RuleLister:
    """A set is an integer, with a bit for the row of each move, and then a bit for each distinct row."""

    def __init__(self, problem: Problem, removals: Removals, limit: int, deadline: Deadline) -> None:
        self._problem, self._limit, self._deadline = problem, limit, deadline
        self._table = table = problem.table
        self._listed = self._tried = 0
        self._smallest_release = table.rows - (removals.most if problem.remove == "rows" else 0)
        self._moves = len(removals.patterns)
        self._order = order = np.r_[removals.patterns, np.arange(len(table.counts))]
        digits = range(int(table.counts.max()).bit_length())
        self._count_digits = [_as_set(table.counts >> digit & 1 == 1) << self._moves for digit in digits]
        self._meeting = cache(lambda item: _as_set(table.matching([item])[order]))
        self._breaking = cache(lambda item: _as_set(removals.breaking(item)))

    def candidates(self) -> list[CountedRule]:
        """The patterns that can be mined from some release, shortest first."""
        problem, table = self._problem, self._table
        least = problem.support_threshold.at(self._smallest_release)
        heads: list[tuple[int, ...]] = [()]
        if isinstance(table, Table):
            heads = [table.head(label) for label in range(len(table.classes.values))]
        elif problem.patterns == "rules":
            itemsets = self._specialisations(CodedPattern(()), least, problem.max_consequent, prunes=False)
            heads = [itemset.rule.body for itemset in itemsets]
        prunes = problem.patterns == "general-rules"
        found = [
            counted
            for head in heads
            for counted in self._specialisations(CodedPattern((), head), least, problem.max_length, prunes)
        ]
        return sorted(found, key=lambda counted: len(counted.rule.body))

    def secrets(self) -> list[list[CountedRule]]:
        """Each sensitive pattern, followed by the specialisations that could show while it is hidden."""
        problem = self._problem
        roots = [self.counted(self._table.code(rule)) for rule in problem.sensitive]
        self._list(len(roots))
        # A specialisation is never more frequent, so only its confidence can matter.
        if not problem.hide_longer or problem.hide_by == "support":
            return [[root] for root in roots]
        families, prunes = [], problem.remove == "rows"
        for rule, root in zip(problem.sensitive, roots, strict=True):
            least = problem.hiding_count(rule, self._smallest_release) if problem.hide_by == "either" else 1
            families.append([root, *self._specialisations(root.rule, least, problem.max_length, prunes)])
        return families

    def counted(self, rule: CodedPattern) -> CountedRule:
        self._deadline.check()
        matching = self._holding(rule.body)
        supporters = matching & self._holding(rule.head)
        breaking_body = reduce(or_, map(self._breaking, rule.body), 0)
        breaking = reduce(or_, map(self._breaking, rule.head), breaking_body)
        lowered_by = supporters & breaking, matching & breaking_body
        return CountedRule(rule, self._size(supporters), self._size(matching), lowered_by)

    def _specialisations(
        self, root: CodedPattern, least: int, longest: int | None, prunes: bool
    ) -> list[CountedRule]:
        """Those with at least this support in D.

        With `prunes`, one that has the same opponents as a parent is left out, with all below it: whichever
        rows go, if it is frequent and confident then so is that parent.
        """
        own, found = self._holding(root.head), []
        level: dict[tuple[int, ...], int] = {(): self._holding(root.body)}
        grown: Iterable[tuple[int, ...]] = [(item,) for item in self._frequent_items(root, least)]
        length = len(root.body)
        while level and length < (longest or math.inf):
            parents, level, length = level, {}, length + 1
            for added in grown:
                self._deadline.check()
                self._tried += 1
                self._refuse_if(self._tried > TRIES_PER_RULE * self._limit)
                matching = parents[added[:-1]] & self._meeting(added[-1])
                if self._size(matching & own) >= least and (
                    not prunes
                    or length == 1
                    or all(
                        parent in parents and parents[parent] & ~own != matching & ~own
                        for parent in combinations(added, len(added) - 1)
                    )
                ):
                    level[added] = matching
                    self._list(1)
                    found.append(self.counted(CodedPattern(tuple(sorted(root.body + added)), root.head)))
            siblings = [list(group) for _, group in groupby(level, key=lambda added: added[:-1])]
            grown = ((*one, other[-1]) for group in siblings for one, other in combinations(group, 2))
        return found

    def _frequent_items(self, root: CodedPattern, least: int) -> list[int]:
        self._deadline.check()
        table = self._table
        supporters = table.counts * table.supporting(root)
        supports = np.concatenate([table.tally(at, supporters) for at in range(len(table.attributes))])
        return [
            item for item in np.flatnonzero(supports >= least).tolist() if item not in root.body + root.head
        ]

    def _list(self, more: int) -> None:
        self._listed += more
        self._refuse_if(self._listed > self._limit)

    def _refuse_if(self, too_many: bool) -> None:
        if too_many:
            raise TooManyRemovals(
                "The search is too large: it has too many rules to count, and the limit here is "
                f"{self._limit:,}. Use another solver, raise min_support, or set max_length."
            )

    def _holding(self, items: Iterable[int]) -> int:
        return reduce(and_, map(self._meeting, items), (1 << len(self._order)) - 1)

    def _size(self, rows: int) -> int:
        return sum((rows & ones).bit_count() << digit for digit, ones in enumerate(self._count_digits))


def _as_set(members: Bools) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")
