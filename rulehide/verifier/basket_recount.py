"""The verifier's own miner of itemsets and association rules, which gives them by name."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.data.patterns import MAX_RULES, CodedPattern, Counts, Pattern
from rulehide.data.transactions import Transactions
from rulehide.problem.problem import Problem
from rulehide.verifier.rows import CACHED_BITS, as_set

Items = tuple[int, ...]
_Extension = tuple[int, int, int]
"""The support with an added item, that item, and the set of rows."""


class BasketRecount:
    """Transactions that have `copies[p]` rows of each distinct row p."""

    def __init__(self, table: Transactions, copies: Ints) -> None:
        self._table, self._copies = table, copies
        self.rows = int(copies.sum())
        self.class_rows: dict[str, int] = {}
        self._sets: dict[str, int] = {}

    def holding(self, items: Iterable[str]) -> int:
        rows = -1
        for name in items:
            if name not in self._sets:
                if name not in self._table.item_numbers:  # An edited release has items of its own.
                    return 0
                if len(self._sets) * self.rows > CACHED_BITS:
                    self._sets = {}
                holders = self._table.holders.at(self._table.item_numbers[name])
                self._sets[name] = _rows_of(holders, self._copies)
            rows = rows & self._sets[name]
        return rows.bit_count()

    def common_items(self, rule: Pattern, support: int) -> set[str]:
        table = self._table
        tally = self._tally(table.matching(self._numbers((*rule.body, *rule.head))))
        return {table.item_names[item] for item in np.flatnonzero(tally >= support).tolist()}

    def mined(self, problem: Problem, deadline: Deadline) -> dict[Pattern, Counts]:
        """Shortest first."""
        support, longest = problem.support_threshold.at(self.rows), problem.max_length or math.inf
        heads = problem.max_consequent if problem.patterns == "rules" else 0
        baskets = self._table.distinct
        supports = dict(frequent_itemsets(baskets, self._copies, support, longest + heads, deadline))
        mined: dict[Pattern, Counts] = {}
        for items in sorted(supports, key=lambda items: (len(items), items)):
            deadline.check()
            support = supports[items]
            for rule in _confident(items, supports, problem, deadline) if heads else [CodedPattern(items)]:
                mined[self._table.name(rule)] = Counts(support, supports[rule.body] - support)
                if len(mined) > MAX_RULES:
                    raise TooManyRules(MAX_RULES)
        return mined

    def interesting_specialisation(
        self, rule: Pattern, support: int, confidence: Fraction, max_length: int | None, deadline: Deadline
    ) -> Pattern | None:
        table, body, head = self._table, self._numbers(rule.body), self._numbers(rule.head)
        room = (max_length or math.inf) - len(body)
        if room < 1:
            return None
        matching, heading = table.matching(body), table.matching(head)
        supports, matches = self._tally(matching & heading), self._tally(matching)
        supports[[*body, *head]] = 0
        needed, out_of = confidence.as_integer_ratio()
        items = np.flatnonzero(supports >= support).tolist()
        for item in items:
            if int(supports[item]) * out_of >= int(matches[item]) * needed:
                return table.name(CodedPattern(tuple(sorted((*body, item))), head))

        def among_matching(marked: Bools) -> int:
            deadline.check()
            return as_set(np.repeat(marked[matching], self._copies[matching]))

        own = among_matching(heading)
        singles = [(item, among_matching(table.matching([item]))) for item in items] if room > 1 else []
        # An entry has the items added, their rows, other items with theirs, and how many of those may follow.
        untried: list[tuple[Items, int, list[tuple[int, int]], int]] = [
            ((), among_matching(matching), singles, len(singles))
        ]
        while untried:
            deadline.check()
            added, rows, options, usable = untried.pop()
            longer = []
            for item, its_rows in options[:usable]:
                both = rows & its_rows
                # An item that sheds no opponent cannot raise the confidence, here or below.
                if (kept := (both & own).bit_count()) >= support and both & ~own != rows & ~own:
                    if kept * out_of >= both.bit_count() * needed:
                        return table.name(CodedPattern(tuple(sorted((*body, *added, item))), head))
                    longer.append((item, both))
            if len(added) + 2 <= room:
                untried += [((*added, item), both, longer, at) for at, (item, both) in enumerate(longer)]
        return None

    def _numbers(self, names: Iterable[Any]) -> Items:
        return tuple(sorted(self._table.item_numbers[name] for name in names))

    def _tally(self, chosen: Bools) -> Ints:
        baskets = self._table.distinct.take(places := np.flatnonzero(chosen))
        weights = np.repeat(self._copies[places], baskets.sizes)
        return np.bincount(baskets.members, weights, self._table.used_items).astype(np.int64)


def frequent_itemsets(
    baskets: Lists, copies: Ints, least: int, longest: float, deadline: Deadline, most: int | None = MAX_RULES
) -> Iterator[tuple[Items, int]]:
    """Each with its support. Pairs are counted in arrays, and longer sets as bits within one item's rows."""
    owners, items = baskets.owners, baskets.members
    totals = np.bincount(items, copies[owners]).astype(np.int64)
    frequent = np.flatnonzero(totals >= least)
    frequent = frequent[np.argsort(totals[frequent], kind="stable")]
    names: list[int] = frequent.tolist()
    yield from (((item,), int(totals[item])) for item in names)
    found = len(names)

    def extend(stem: Items, options: list[_Extension]) -> Iterator[tuple[Items, int]]:
        nonlocal found
        deadline.check()
        found += len(options)
        # Every subset of a frequent set is frequent, so one long set is already too many.
        if most is not None and max(found, 2 ** len(stem)) > most:
            raise TooManyRules(most)
        options.sort()
        for at, (support, item, rows) in enumerate(options, start=1):
            yield tuple(sorted((*stem, item))), support
            if len(stem) + 2 <= longest:
                longer = [
                    (count, other, both)
                    for _, other, its_rows in options[at:]
                    if (count := (both := rows & its_rows).bit_count()) >= least
                ]
                if longer:
                    yield from extend((*stem, item), longer)

    if longest < 2 or len(names) < 2:
        return
    # Items are ranked from the rarest. A set is found in the rows of its first, among the items after that.
    rank = np.full(len(totals), -1)
    rank[frequent] = np.arange(len(names))
    shift, ranks = len(names).bit_length(), rank[items]
    keys = np.sort((owners << shift | ranks)[(ranks >= 0) & (copies > 0)[owners]])
    owners, ranks = keys >> shift, (keys & (1 << shift) - 1).astype(np.min_scalar_type(len(names)))
    ends, by_rank = np.cumsum(np.bincount(owners)), np.argsort(ranks, kind="stable")
    deadline.check()
    for item, places in zip(names, np.split(by_rank, np.cumsum(np.bincount(ranks))[:-1]), strict=True):
        deadline.check()
        its_owners = owners[places]
        sizes, weights = ends[its_owners] - places - 1, copies[its_owners]
        later = ranks[ranges(places + 1, sizes)]
        pairs = np.bincount(later, None if totals[item] == len(places) else np.repeat(weights, sizes))
        partners = np.flatnonzero(pairs >= least)
        sets = [0] * len(partners)
        if len(partners) > 1 and longest > 2:
            is_wanted = (pairs >= least)[later]
            rows, later = np.repeat(np.arange(len(places)), sizes)[is_wanted], later[is_wanted]
            holders = np.split(
                rows[np.argsort(later, kind="stable")], np.cumsum(np.bincount(later)[partners])
            )
            sets = [_rows_of(some, weights) for some in holders[:-1]]
        counts = pairs[partners].astype(np.int64).tolist()
        yield from extend((item,), list(zip(counts, frequent[partners].tolist(), sets, strict=True)))


def _rows_of(places: Ints, copies: Ints) -> int:
    """The set of all the copies of the distinct rows at these places."""
    marked = np.zeros(len(copies), dtype=bool)
    marked[places] = True
    return as_set(np.repeat(marked, copies))


def _confident(
    items: Items, supports: dict[Items, int], problem: Problem, deadline: Deadline
) -> Iterator[CodedPattern]:
    """The confident rules that use all of these items. Moving an item to the head never adds confidence."""
    needed, out_of = problem.min_confidence.as_integer_ratio()
    level = [CodedPattern(items)]
    for _ in range(min(problem.max_consequent, len(items) - 1)):
        deadline.check()
        level = [
            CodedPattern(rest, (*head, item))
            for body, head in level
            for at, item in enumerate(body)
            if (not head or item > head[-1])
            and supports[items] * out_of >= supports[rest := body[:at] + body[at + 1 :]] * needed
        ]
        yield from (rule for rule in level if len(rule.body) <= (problem.max_length or math.inf))
