"""The verifier's own miner of class rules, which gives them by name."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import repeat
from operator import and_

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.data.patterns import MAX_RULES, Counts, Pattern, Rule
from rulehide.data.table import Table
from rulehide.problem.problem import Problem
from rulehide.verifier.rows import Condition, Rows

RARE = 64
"""A condition is rare if it matches fewer than one row in this many. Its rows are listed, not made a set."""
MANY_CONDITIONS = 300
SMALL_CLASS = 8
"""A class with fewer than one row in this many shares the whole table's sets for its opponents."""

_Extension = tuple[int, Condition, int, int, int]
"""The number of opponents, the added condition, the supporters and opponents as sets, and the support."""


class TableRecount:
    """A table that has `copies[p]` rows of each distinct row p."""

    def __init__(self, table: Table, copies: Ints) -> None:
        self._table = table
        self._all = Rows.of(table, copies)
        self.rows = self._all.count
        tally = self._all.value_counts(len(table.attributes)).tolist()
        self.class_rows: dict[str, int] = dict(zip(table.classes.values, tally, strict=True))

    def holding(self, items: Iterable[tuple[str, str]]) -> int:
        table, rows = self._table, self._all
        try:
            conditions = self._coded(items)
        except KeyError:  # An edited release has values of its own.
            return 0
        if any(
            len(table.columns[at].values) > RARE and rows.value_counts(at)[value] * RARE < rows.count
            for at, value in conditions
        ):
            return rows.where(conditions).count
        return rows.size(reduce(and_, map(rows.meeting, conditions)))

    def common_items(self, rule: Pattern, support: int) -> set[tuple[str, str]]:
        rows = self._all.where(self._coded((*rule.body, *rule.head)))
        return {
            (column.name, column.values[value])
            for at, column in enumerate(self._table.attributes)
            for value in np.flatnonzero(rows.value_counts(at) >= support).tolist()
        }

    def mined(self, problem: Problem, deadline: Deadline) -> dict[Pattern, Counts]:
        support, longest = problem.support_threshold.at(self.rows), problem.max_length or math.inf
        is_general = problem.patterns == "general-rules"
        mined: dict[Pattern, Counts] = {}
        for label, rows in enumerate(self.class_rows.values()):
            if rows >= support:
                search = _Search(label, support, problem.min_confidence, longest, deadline, is_general)
                search.below((), self._all)
                ordered = sorted(search.found, key=lambda rule: (len(rule), sorted(rule)))
                for conditions in _minimal(ordered, deadline) if is_general else ordered:
                    deadline.check()
                    mined[self._named(conditions, label)] = search.found[conditions]
            if len(mined) > MAX_RULES:
                raise TooManyRules(MAX_RULES)
        return mined

    def interesting_specialisation(
        self, rule: Pattern, support: int, confidence: Fraction, max_length: int | None, deadline: Deadline
    ) -> Pattern | None:
        *stem, (_, label) = self._coded([*rule.body, *rule.head])
        search = _Search(label, support, confidence, max_length or math.inf, deadline, one_is_enough=True)
        search.below(tuple(stem), self._all.where(stem))
        shortest = min(search.found, key=len, default=None)
        return None if shortest is None else self._named(shortest, label)

    def _coded(self, conditions: Iterable[tuple[str, str]]) -> list[Condition]:
        return [self._table.place(self._table.item(*condition)) for condition in conditions]

    def _named(self, conditions: Iterable[Condition], label: int) -> Rule:
        attributes, classes = self._table.attributes, self._table.classes
        named = tuple((attributes[at].name, attributes[at].values[value]) for at, value in sorted(conditions))
        return Rule(named, classes.name, classes.values[label])


@dataclass
class _Search:
    """Finds the interesting rules of one class.

    Where the general ones are enough, only weak rules are extended, by conditions that shed some opponents.
    """

    label: int
    least: int
    confidence: Fraction
    max_length: float
    deadline: Deadline
    general_is_enough: bool = True
    one_is_enough: bool = False
    found: dict[tuple[Condition, ...], Counts] = field(default_factory=dict)

    def below(
        self, stem: tuple[Condition, ...], rows: Rows, usable: Callable[[Condition], bool] | None = None
    ) -> None:
        """Searches the specialisations of `stem`, which `rows` match, that add `usable` conditions."""
        if len(stem) >= self.max_length or self._is_done():
            return
        own = rows.where([(len(rows.table.attributes), self.label)])
        growing: dict[Condition, tuple[int, int]] = {}
        needed, out_of = self.confidence.as_integer_ratio()
        for condition, p, n in self._frequent_conditions(rows, own):
            is_idle = self.general_is_enough and n == rows.count - own.count
            if stem and (is_idle or (usable and not usable(condition))):
                continue
            if is_confident := p * out_of >= (p + n) * needed:
                self.found[(*stem, condition)] = Counts(p, n)
            if not (is_confident and self.general_is_enough):
                growing[condition] = p, n
        if len(growing) < 2 or len(stem) + 2 > self.max_length:
            return
        fewest = rows.count / RARE if len(growing) > MANY_CONDITIONS else 0
        common = {condition: (p, n) for condition, (p, n) in growing.items() if p + n >= fewest}
        rare = growing.keys() - common.keys()
        if common:
            self._combine(stem, common, rows, own)
        # A rule with rare conditions is found below the last of them.
        for last in self._with_frequent_pair(rare, own):
            self.below(
                (*stem, last),
                rows.where([last]),
                lambda c, last=last: c in common or (c in rare and c < last),  # type: ignore[misc]
            )

    def _is_done(self) -> bool:
        self.deadline.check()
        if len(self.found) > MAX_RULES:
            raise TooManyRules(MAX_RULES)
        return self.one_is_enough and bool(self.found)

    def _frequent_conditions(self, rows: Rows, own: Rows) -> Iterator[tuple[Condition, int, int]]:
        for attribute in range(len(rows.table.attributes)):
            self.deadline.check()
            supports = own.value_counts(attribute)
            if (values := np.flatnonzero(supports >= self.least)).size:
                opponents = rows.value_counts(attribute)[values] - supports[values]
                conditions = zip(repeat(attribute), values.tolist())
                yield from zip(conditions, supports[values].tolist(), opponents.tolist(), strict=True)

    def _with_frequent_pair(self, conditions: set[Condition], own: Rows) -> Iterator[Condition]:
        """Those that are frequent together with some other condition."""
        by_attribute = defaultdict(list)
        for attribute, value in conditions:
            by_attribute[attribute].append(value)
        for attribute, values in sorted(by_attribute.items()):
            rows = own.take(np.isin(own.cells(attribute), values))
            patterns = np.repeat(rows.patterns, np.minimum(rows.copies, self.least))
            high_bits = rows.table.cells(attribute)[patterns].astype(np.int64) << 32
            paired: set[int] = set()
            for other in set(range(len(rows.table.attributes))) - {attribute}:
                self.deadline.check()
                pairs = np.sort(high_bits + rows.table.cells(other)[patterns] + 1)
                ends = pairs[self.least - 1 :]
                paired.update(np.unique(ends[ends == pairs[: len(ends)]] >> 32).tolist())
            yield from ((attribute, value) for value in sorted(paired))

    def _combine(
        self, stem: tuple[Condition, ...], growing: dict[Condition, tuple[int, int]], rows: Rows, own: Rows
    ) -> None:
        """Searches every combination of these conditions, depth first."""
        class_column = len(rows.table.attributes)
        if own.count * SMALL_CLASS < rows.count:
            other, not_own = rows, ~rows.meeting((class_column, self.label))
        else:
            other, not_own = rows.take(rows.cells(class_column) != self.label), -1
        own_size, other_size, least, found = own.size, other.size, self.least, self.found
        prunes, against = self.general_is_enough, self.confidence.numerator
        in_favour = self.confidence.denominator - against

        def extend(stem: tuple[Condition, ...], options: list[_Extension]) -> None:
            options.sort(reverse=True)
            unavoidable = options[0][3]
            for at in range(1, len(options)):
                opposed, condition, supporters, opponents, support = options[at]
                # These opponents match every rule below, so they cap its confidence.
                unavoidable = unavoidable & opponents
                if unavoidable and support * in_favour < other_size(unavoidable) * against:
                    continue
                if self._is_done():
                    return
                longer = []
                for its_opposed, added, its_supporters, its_opponents, _ in options[:at]:
                    if (p := own_size(both := supporters & its_supporters)) < least:
                        continue
                    n = other_size(rivals := opponents & its_opponents)
                    if prunes and n in (opposed, its_opposed):
                        continue
                    if p * in_favour >= n * against:
                        found[(*stem, condition, added)] = Counts(p, n)
                        if prunes:
                            continue
                    longer.append((n, added, both, rivals, p))
                if len(longer) > 1 and len(stem) + 3 <= self.max_length:
                    extend((*stem, condition), longer)

        singles = []
        for condition, (p, n) in growing.items():
            self.deadline.check()
            singles.append((n, condition, own.meeting(condition), other.meeting(condition) & not_own, p))
        extend(stem, singles)


def _minimal(rules: list[tuple[Condition, ...]], deadline: Deadline) -> Iterator[tuple[Condition, ...]]:
    """The rules that contain no other, given the shortest first."""
    by_ends: dict[tuple[Condition, Condition], list[frozenset[Condition]]] = defaultdict(list)
    # The search never extends an interesting condition, so no other rule contains one.
    yield from (rule for rule in rules if len(rule) == 1)
    for rule in (rule for rule in rules if len(rule) > 1):
        deadline.check()
        whole, ordered = frozenset(rule), sorted(rule)
        ends = ((first, last) for at, first in enumerate(ordered) for last in ordered[at:])
        if not any(shorter < whole for pair in ends for shorter in by_ends.get(pair, ())):
            by_ends[ordered[0], ordered[-1]].append(whole)
            yield rule
