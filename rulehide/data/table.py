"""A table with a class column, in which a row holds at most one value of each column."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.data.data import Attribute, Data
from rulehide.data.patterns import CodedPattern, Pattern, Rule
from rulehide.data.sheet import MISSING


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Data):
    """A rule's body has items of the attributes, and its head is an item of the class."""

    classes: Attribute
    distinct: Ints
    """distinct rows x attributes: the index of each value, or MISSING where no condition matches."""
    labels: Ints
    """The class of each distinct row."""

    @property
    def used_columns(self) -> tuple[Attribute, ...]:
        return (*self.attributes, self.classes)

    @cached_property
    def holdings(self) -> Lists:
        return self._items_in(np.column_stack((self.distinct, self.labels)))

    def attribute_items(self, distinct: Ints) -> Lists:
        return self._items_in(self.distinct[distinct])

    def _items_in(self, cells: Ints) -> Lists:
        rows, columns = np.nonzero(cells != MISSING)
        return Lists.of(rows, cells[rows, columns] + np.array(self.first_items)[columns], len(cells))

    def likeness_keys(self, distinct: Ints, rng: np.random.Generator) -> Ints:
        """By class, and then by the attributes in a random order."""
        keys, span = self.labels[distinct].astype(np.int64), len(self.classes.values)
        for at in rng.permutation(len(self.attributes)).tolist():
            radix = len(self.attributes[at].values) + 1
            if (span := span * radix) >= 2**62:
                break
            keys = keys * radix + self.distinct[distinct, at] + 1
        return keys

    @cached_property
    def items(self) -> tuple[tuple[int, int], ...]:
        """The attribute index and value index of each item that rules can use."""
        return tuple(map(self.place, range(self.first_items[len(self.attributes)])))

    def cells(self, column: int) -> Ints:
        """The index of each distinct row's value in one of `columns`."""
        beyond = column - len(self.attributes)
        return self.distinct[:, column] if beyond < 0 else (self.labels, *self.group_cells)[beyond]

    def tally(self, column: int, copies: Ints) -> Ints:
        # Slot 0 takes the missing cells.
        sums = np.bincount(self.cells(column) + 1, copies, len(self.columns[column].values) + 1)
        return sums[1:].astype(np.int64)

    def with_distinct(self, parents: Ints) -> Self:
        return replace(self, distinct=np.asfortranarray(self.distinct[parents]), labels=self.labels[parents])

    def head(self, label: int) -> tuple[int]:
        """The head of the rules of a class."""
        return (self.first_items[len(self.attributes)] + label,)

    def label(self, head: tuple[int, ...]) -> int:
        return head[0] - self.first_items[len(self.attributes)]

    def code(self, pattern: Pattern) -> CodedPattern:
        assert isinstance(pattern, Rule)
        body = sorted(self.item(*condition) for condition in pattern.conditions)
        return CodedPattern(tuple(body), (self.item(self.classes.name, pattern.label),))

    def name(self, pattern: CodedPattern) -> Rule:
        return Rule(tuple(map(self.condition, pattern.body)), *self.condition(pattern.head[0]))

    def matching(self, items: Iterable[int]) -> Bools:
        matches = np.ones(len(self.distinct), dtype=bool)
        for item in items:
            at, value = self.place(item)
            matches &= self.cells(at) == value
        return matches
