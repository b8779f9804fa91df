"""The general rules of a table, and the rules that could become general.

A depth-first walk over the rules of each class, thousands of rules at a step. Its shortcuts are (M1) to
(M4) in models/reductions.md.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from rulehide.base.arrays import Bools, Ints, Words, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.base.thresholds import least_fraction_from
from rulehide.data.patterns import MAX_RULES, CodedPattern, Counts
from rulehide.data.sheet import MISSING
from rulehide.data.table import Table
from rulehide.mining.row_sets import RowSets
from rulehide.mining.trie import RuleTrie

MAX_THREADS = 16
DISTINCT_WORTH_THREADS = 20_000
"""On fewer, the arrays are so small that threads only contend for the interpreter."""
WORDS_PER_STEP = 2**17
MANY_VALUES = 50
"""With more frequent values than this to a column, few pairs of them occur, and only those are tried."""
DISTINCT_PER_SLICE = 8_192
SMALL_CLASS = 1 / 8
"""Classes below this share count their opponents in sets that they all share."""
WORDS_WORTH_NARROWING = 256
FAMILY_WORTH_NARROWING = 20
SHARE_WORTH_NARROWING = 0.4

Found = Iterator[tuple[CodedPattern, Counts]]


def mine_general(
    table: Table,
    support: int,
    confidence: Fraction,
    max_length: int | None = None,
    deadline: Deadline | None = None,
    counts: Ints | None = None,
    threads: int = 1,
    label: int | None = None,
) -> dict[CodedPattern, Counts]:
    """The general rules, shortest first. `counts` says how many rows of each distinct row there are.

    With a `label`, only the rules of that class.
    """
    deadline = deadline or Deadline()
    mining = _Mining(
        table, counts, support, least_fraction_from(confidence, table.rows), max_length, deadline
    )
    general, trie = {}, RuleTrie()
    for rule, rule_counts in mining.rules(label, threads):
        deadline.check()
        if not trie.generalisations(rule):
            general[rule] = rule_counts
            trie.add(rule)
    return general


def mine_candidates(
    table: Table,
    support: int,
    max_length: int | None,
    deadline: Deadline,
    counts: Ints | None = None,
    label: int | None = None,
) -> dict[CodedPattern, Counts]:
    """The frequent rules in which every condition keeps out an opponent. No removal makes another general."""
    candidates: dict[CodedPattern, Counts] = {}
    for rule, rule_counts in _Mining(table, counts, support, None, max_length, deadline).rules(
        label, threads=1
    ):
        deadline.check()
        parent_counts = map(candidates.get, rule.parents())
        if all(parent is not None and parent.opponents > rule_counts.opponents for parent in parent_counts):
            candidates[rule] = rule_counts
    return candidates


class _Mining:
    """What the walks of all classes share. With no `confidence`, every frequent rule is wanted."""

    def __init__(
        self,
        table: Table,
        counts: Ints | None,
        support: int,
        confidence: Fraction | None,
        max_length: int | None,
        deadline: Deadline,
    ) -> None:
        self.table, self.counts = table, table.counts if counts is None else counts
        self.support, self.confidence = support, confidence
        self.max_length, self.deadline = max_length, deadline
        self.distinct = np.flatnonzero(self.counts)
        self.first_item = np.array(table.first_items[: len(table.attributes) + 1])
        self.matches = self.item_counts(self.distinct)
        self._shared_sets: dict[int, Words] = {}

    def rules(self, only: int | None, threads: int) -> list[tuple[CodedPattern, Counts]]:
        """Every rule that is wanted, and some of their specialisations, shortest first."""
        found: list[tuple[CodedPattern, Counts]] = []

        def walk(label: int) -> None:
            self.deadline.check()
            for entry in _ClassWalk(self, label, by_class[starts[label] : starts[label + 1]]).rules():
                found.append(entry)
                if len(found) > MAX_RULES:
                    raise TooManyRules(MAX_RULES)

        of_distinct = self.table.labels[self.distinct]
        by_class = self.distinct[np.argsort(of_distinct, kind="stable")]
        starts = np.cumsum([0, *np.bincount(of_distinct)])
        labels = np.flatnonzero(np.bincount(self.table.labels, weights=self.counts) >= self.support).tolist()
        labels = [label for label in labels if only in (None, label)]
        if threads > 1 and len(self.distinct) >= DISTINCT_WORTH_THREADS:
            with ThreadPoolExecutor(min(threads, MAX_THREADS)) as pool:
                list(pool.map(walk, labels))
        else:
            for label in labels:
                walk(label)
        return sorted(found, key=lambda entry: (len(entry[0].body), entry[0]))

    def item_counts(self, distinct: Ints) -> Ints:
        """How many rows of these distinct rows meet each condition."""
        cells, counts = self.table.distinct[distinct], self.counts[distinct].astype(float)
        tally = np.zeros(self.first_item[-1], dtype=np.int64)
        for at, (first, end) in enumerate(zip(self.first_item, self.first_item[1:], strict=False)):
            self.deadline.check()
            # Slot 0 takes the missing cells, which meet no condition.
            tally[first:end] = np.bincount(cells[:, at] + 1, counts, minlength=end - first + 1)[1:]
        return tally

    def rows_of(self, distinct: Ints) -> RowSets:
        return RowSets(self.table, distinct, self.counts[distinct])

    @cached_property
    def every_row(self) -> RowSets:
        return self.rows_of(self.distinct)

    def shared_sets(self, items: Ints) -> Words:
        """Each condition's set in `every_row`, made once for all classes."""
        new = np.array([item for item in items.tolist() if item not in self._shared_sets], dtype=np.int64)
        self._shared_sets.update(zip(new.tolist(), self.every_row.of_items(new), strict=True))
        return np.array([self._shared_sets[item] for item in items.tolist()])

    @cached_property
    def holders(self) -> tuple[Ints, Ints]:
        """The distinct rows that meet each condition, one condition after another, and where each starts."""
        lists, sizes = [], [np.zeros(1, dtype=np.int64)]
        for at, attribute in enumerate(self.table.attributes):
            self.deadline.check()
            holding = self.distinct[self.table.distinct[self.distinct, at] != MISSING]
            cells = self.table.distinct[holding, at]
            lists.append(holding[np.argsort(cells)].astype(np.int32))
            sizes.append(np.bincount(cells, minlength=len(attribute.values)))
        return np.concatenate(lists), np.cumsum(np.concatenate(sizes))


@dataclass(frozen=True)
class _Rules:
    """Rules of one length. Those of a family differ in their last item only."""

    own: RowSets
    other: RowSets
    """The rows over which the sets of supporters, and of opponents, range."""
    family: Ints
    items: Ints
    supporters: Words
    opponents: Words
    support: Ints
    opposed: Ints

    def __getitem__(self, which: Ints) -> _Rules:
        own, other, *arrays = vars(self).values()
        return _Rules(own, other, *(array[which] for array in arrays))

    @property
    def words(self) -> int:
        return self.own.words + self.other.words

    @property
    def pairs_per_step(self) -> int:
        return max(1, WORDS_PER_STEP // self.words)


class _ClassWalk:
    """The walk over one class, whose distinct rows are `own`."""

    def __init__(self, mining: _Mining, label: int, own: Ints) -> None:
        self._mining, self._label, self._own_distinct = mining, label, own
        self._support = mining.item_counts(own)

    def rules(self) -> Found:
        mining = self._mining
        frequent = np.flatnonzero(self._support >= mining.support)
        support = self._support[frequent]
        opposed = mining.matches[frequent] - support
        found, extendable = self._sort_out(support, opposed)
        yield from self._named(frequent[found, None], support[found], opposed[found])
        if mining.max_length == 1 or extendable.sum() < 2:
            return
        items = frequent[extendable][np.argsort(opposed[extendable], kind="stable")]
        if len(items) > MANY_VALUES * len(mining.table.attributes):
            yield from self._below_many(items)
            return
        own = mining.table.labels[mining.distinct] == self._label
        if len(self._own_distinct) < SMALL_CLASS * len(own):
            other = mining.every_row
            opponents = mining.shared_sets(items) & other.where(~own)
        else:
            other = mining.rows_of(mining.distinct[~own])
            opponents = other.of_items(items)
        yield from self._below(self._singles(items, mining.rows_of(self._own_distinct), other, opponents))

    def _singles(self, items: Ints, own: RowSets, other: RowSets, opponents: Words) -> _Rules:
        support = self._support[items]
        counts = support, self._mining.matches[items] - support
        return _Rules(
            own, other, np.zeros_like(items), items[:, None], own.of_items(items), opponents, *counts
        )

    def _below(self, rules: _Rules) -> Found:
        """The rules come family by family. Fewest opponents come first, which makes (M3) bite."""
        later = np.searchsorted(rules.family, rules.family, side="right") - np.arange(len(rules.family)) - 1
        if self._mining.confidence is not None:
            later *= self._is_confident(rules.support, self._fewest_opponents(rules, later))
        for parents in _in_steps(later, rules.pairs_per_step):
            left = np.repeat(parents, later[parents])
            yield from self._joined(rules, left, ranges(parents + 1, later[parents]))

    def _below_many(self, items: Ints) -> Found:
        """Takes a few first conditions at a time, and makes sets of only the rows that meet one of them."""
        mining = self._mining
        holders, starts = mining.holders
        items = items[np.argsort(np.diff(starts)[items], kind="stable")]
        sizes = np.diff(starts)[items]
        place = np.full(len(self._support) + 1, -1)
        place[items] = np.arange(len(items))
        for firsts in _in_steps(sizes, DISTINCT_PER_SLICE):
            mining.deadline.check()
            distinct = holders[ranges(starts[items[firsts]], sizes[firsts])]
            own = mining.table.labels[distinct] == self._label
            left, right = self._frequent_pairs(np.repeat(firsts, sizes[firsts])[own], distinct[own], place)
            if not len(left):
                continue
            own_rows, other = (mining.rows_of(np.unique(distinct[side])) for side in (own, ~own))
            used = np.union1d(left, right)
            singles = self._singles(items[used], own_rows, other, other.of_items(items[used]))
            left, right = np.searchsorted(used, left), np.searchsorted(used, right)
            partners = np.bincount(left)
            for parents in _in_steps(partners, singles.pairs_per_step):
                pairs = slice(*np.searchsorted(left, [parents[0], parents[-1] + 1]))
                yield from self._joined(singles, left[pairs], right[pairs])

    def _frequent_pairs(self, firsts: Ints, distinct: Ints, place: Ints) -> tuple[Ints, Ints]:
        """Pairs each distinct row's first condition with its later ones. Conditions go by their `place`."""
        mining = self._mining
        cells = mining.table.distinct[distinct]
        seconds = place[np.where(cells == MISSING, -1, cells + mining.first_item[:-1])]
        rows, columns = np.nonzero(seconds > firsts[:, None])
        pairs, pair_of = np.unique(firsts[rows] * len(place) + seconds[rows, columns], return_inverse=True)
        frequent = pairs[np.bincount(pair_of, mining.counts[distinct[rows]]) >= mining.support]
        return frequent // len(place), frequent % len(place)

    def _joined(self, rules: _Rules, left: Ints, right: Ints) -> Found:
        """Each pair as one rule, if it is frequent and has fewer opponents than either; and all below."""
        self._mining.deadline.check()
        supporters = rules.supporters[left]
        supporters &= rules.supporters[right]
        support = rules.own.count(supporters)
        frequent = np.flatnonzero(support >= self._mining.support)
        left, right, support = left[frequent], right[frequent], support[frequent]
        opponents = rules.opponents[left]
        opponents &= rules.opponents[right]
        opposed = rules.other.count(opponents)
        gains = opposed < np.minimum(rules.opposed[left], rules.opposed[right])
        items = np.column_stack((rules.items[left], rules.items[right, -1]))
        found, extendable = (gains & mask for mask in self._sort_out(support, opposed))
        yield from self._named(items[found], support[found], opposed[found])
        if items.shape[1] == self._mining.max_length:
            return
        go_on = np.flatnonzero(extendable)
        go_on = go_on[np.bincount(left[go_on])[left[go_on]] > 1]
        go_on = go_on[np.lexsort((opposed[go_on], left[go_on]))]
        sets = supporters[frequent[go_on]], opponents[go_on]
        longer = _Rules(
            rules.own, rules.other, left[go_on], items[go_on], *sets, support[go_on], opposed[go_on]
        )
        del supporters, opponents
        for families in self._narrowed(longer, rules) if len(go_on) else ():
            yield from self._below(families)

    def _narrowed(self, rules: _Rules, parents: _Rules) -> Iterator[_Rules]:
        """(M4) A large family whose parent matches few rows goes on with sets of those rows alone."""
        if rules.words < WORDS_WORTH_NARROWING or len(rules.family) < FAMILY_WORTH_NARROWING:
            yield rules
            return
        table, in_sets = self._mining.table, rules.own.size + rules.other.size
        sizes = np.bincount(rules.family, minlength=len(parents.support))
        is_rare = parents.support + parents.opposed < SHARE_WORTH_NARROWING * in_sets
        narrow = is_rare & (sizes >= FAMILY_WORTH_NARROWING)
        for parent in np.flatnonzero(narrow).tolist():
            own, other = rules.own.distinct, rules.other.distinct
            for at, value in map(table.place, parents.items[parent].tolist()):
                own, other = (distinct[table.distinct[distinct, at] == value] for distinct in (own, other))
            own_rows = self._mining.rows_of(own)
            other_rows = self._mining.rows_of(other[table.labels[other] != self._label])
            family = rules[np.flatnonzero(rules.family == parent)]
            supporters, opponents = (rows.of_items(family.items[:, -1]) for rows in (own_rows, other_rows))
            yield replace(family, own=own_rows, other=other_rows, supporters=supporters, opponents=opponents)
        if len(rest := np.flatnonzero(~narrow[rules.family])):
            yield rules[rest] if narrow.any() else rules

    def _fewest_opponents(self, rules: _Rules, later_siblings: Ints) -> Ints:
        """The opponents left when a rule takes on the last item of every later sibling."""
        common = rules.opponents.copy()
        for distance in range(1, int(later_siblings.max()) + 1):
            places = np.flatnonzero(later_siblings == distance)
            common[places] &= common[places + 1]
        return rules.other.count(common)

    def _sort_out(self, support: Ints, opposed: Ints) -> tuple[Bools, Bools]:
        """Which frequent rules to report, and which to extend."""
        if self._mining.confidence is None:
            return np.ones(len(support), dtype=bool), opposed > 0
        confident = self._is_confident(support, opposed)
        return confident, ~confident

    def _is_confident(self, support: Ints, opposed: Ints) -> Bools:
        confidence = self._mining.confidence
        assert confidence is not None
        return support * confidence.denominator >= (support + opposed) * confidence.numerator

    def _named(self, items: Ints, support: Ints, opposed: Ints) -> Found:
        for row, *counts in zip(np.sort(items).tolist(), support.tolist(), opposed.tolist(), strict=True):
            yield CodedPattern(tuple(row), self._mining.table.head(self._label)), Counts(*counts)


def _in_steps(sizes: Ints, per_step: int) -> list[Ints]:
    """The places whose size is not 0, in runs whose sizes add up to about `per_step`."""
    places = np.flatnonzero(sizes)
    step = np.cumsum(sizes[places]) // per_step
    return np.split(places, np.flatnonzero(np.diff(step)) + 1) if places.size else []
