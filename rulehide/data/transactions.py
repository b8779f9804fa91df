"""Transactions: rows that are sets of items, with no class."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.data.data import Attribute, Data
from rulehide.data.patterns import AssociationRule, CodedPattern, Itemset, Pattern


@dataclass(frozen=True, eq=False, kw_only=True)
class Transactions(Data):
    """Baskets have one attribute, whose values are the items. A table's items are named column=value."""

    distinct: Lists

    @classmethod
    def of(cls, attributes: Sequence[Attribute], rows: Ints, items: Ints, **fields: Any) -> Transactions:
        """The row at the 0-based place `rows[i]` of D holds `items[i]`. Pairs may repeat, in any order."""
        span = max(1, sum(len(attribute.values) for attribute in attributes))
        keys = np.sort(rows.astype(np.int64) * span + items)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        every = Lists.of(keys // span, keys % span, len(fields["row_numbers"]))
        numbers, firsts = every.distinct()
        return cls(
            attributes=tuple(attributes), distinct=every.take(firsts), distinct_of_row=numbers, **fields
        )

    @property
    def used_columns(self) -> tuple[Attribute, ...]:
        return self.attributes

    @property
    def holdings(self) -> Lists:
        return self.distinct

    @cached_property
    def holders(self) -> Lists:
        """The distinct rows that hold each item."""
        return self.distinct.inverse(self.used_items)

    @cached_property
    def item_names(self) -> tuple[str, ...]:
        if not self.is_table:
            return self.attributes[0].values
        return tuple(f"{column.name}={value}" for column in self.attributes for value in column.values)

    @cached_property
    def item_numbers(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.item_names)}

    def attribute_items(self, distinct: Ints) -> Lists:
        return self.distinct.take(distinct)

    def likeness_keys(self, distinct: Ints, rng: np.random.Generator) -> Ints:
        """By whether they hold each of some items. A common item is likely to come early."""
        keys, supports = np.zeros(len(self.counts), dtype=np.int64), self.holders.sizes + 0.1
        for digit, item in enumerate(np.argsort(supports**2 / rng.exponential(size=len(supports)))[-62:]):
            keys[self.holders.at(item)] += 1 << digit
        return keys[distinct]

    def item_text(self, item: int) -> str:
        return self.item_names[item] if item < self.used_items else super().item_text(item)

    def items_named(self, name: str) -> range:
        if name in self.column_index:
            return super().items_named(name)
        return range(self.item_numbers[name], self.item_numbers[name] + 1)

    def matching(self, items: Iterable[int]) -> Bools:
        matches = np.ones(len(self.counts), dtype=bool)
        for item in items:
            if item < self.used_items:
                holding = np.zeros(len(matches), dtype=bool)
                holding[self.holders.at(item)] = True
            else:
                at, value = self.place(item)
                holding = self.group_cells[at - len(self.attributes)] == value
            matches &= holding
        return matches

    def tally(self, column: int, copies: Ints) -> Ints:
        first, end = self.first_items[column : column + 2]
        if column >= len(self.attributes):
            # Slot 0 takes the missing cells.
            cells = self.group_cells[column - len(self.attributes)]
            return np.bincount(cells + 1, copies, end - first + 1)[1:].astype(np.int64)
        held = self.distinct.take(rows := np.flatnonzero(copies))
        sums = np.bincount(held.members, np.repeat(copies[rows], held.sizes), self.used_items)
        return sums[first:end].astype(np.int64)

    def code(self, pattern: Pattern) -> CodedPattern:
        assert isinstance(pattern, Itemset | AssociationRule)
        number = self.item_numbers.__getitem__
        return CodedPattern(
            tuple(sorted(map(number, pattern.body))), tuple(sorted(map(number, pattern.head)))
        )

    def name(self, pattern: CodedPattern) -> Itemset | AssociationRule:
        name = self.item_names.__getitem__
        body = tuple(map(name, pattern.body))
        return AssociationRule(body, tuple(map(name, pattern.head))) if pattern.head else Itemset(body)

    def with_distinct(self, parents: Ints) -> Self:
        return replace(self, distinct=self.distinct.take(parents))


def item_order(name: str) -> tuple[bool, int, str]:
    """Numbers by size, and then words. It rests on the names alone, so a release has the order of D."""
    is_number = name.isascii() and name.isdigit()
    return not is_number, len(name) * is_number, name
