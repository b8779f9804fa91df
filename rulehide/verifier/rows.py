"""The verifier's own way to count rows. A set of rows is a large integer, with a bit for each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.data.table import Table

Condition = tuple[int, int]
"""An index in `table.columns`, and the index of a value."""

CACHED_BITS = 2**30
BITS_WORTH_GMP = 20_000
"""GMP counts the bits of a long integer about four times as fast as Python, but takes time to import."""


class Rows:
    """Some rows of a table: `copies[i]` of the pattern `patterns[i]`."""

    def __init__(self, table: Table, patterns: Ints, copies: Ints) -> None:
        self.table, self.patterns, self.copies = table, patterns, copies
        self.count = int(copies.sum())
        self._value_counts: dict[int, Ints] = {}
        self._sorted: dict[int, tuple[Ints, Ints]] = {}
        self._sets: dict[Condition, int] = {}

    @classmethod
    def of(cls, table: Table, copies: Ints) -> Rows:
        """`copies` has an entry for every pattern of the table."""
        patterns = np.flatnonzero(copies)
        return cls(table, patterns, copies[patterns])

    def cells(self, column: int) -> Ints:
        return self.table.cells(column)[self.patterns]

    def value_counts(self, column: int) -> Ints:
        if column not in self._value_counts:
            sums = np.bincount(
                self.cells(column) + 1, self.copies, len(self.table.columns[column].values) + 1
            )
            self._value_counts[column] = sums[1:].astype(np.int64)
        return self._value_counts[column]

    def take(self, chosen: Bools | Ints) -> Rows:
        return Rows(self.table, self.patterns[chosen], self.copies[chosen])

    def where(self, conditions: Iterable[Condition]) -> Rows:
        wanted = list(conditions)
        return self.take(self.places(wanted)) if wanted else self

    def places(self, conditions: list[Condition]) -> Ints:
        """Which entries meet the conditions. After one sort, the time follows the rarest condition."""
        ordered = sorted(conditions, key=lambda condition: self.value_counts(condition[0])[condition[1]])
        (column, value), *others = ordered
        if column not in self._sorted:
            cells = self.cells(column)
            order = np.argsort(cells)
            values = np.arange(len(self.table.columns[column].values) + 1)
            self._sorted[column] = order, np.searchsorted(cells[order], values)
        order, starts = self._sorted[column]
        chosen = order[starts[value] : starts[value + 1]]
        for column, value in others:
            chosen = chosen[self.table.cells(column)[self.patterns[chosen]] == value]
        return chosen

    def meeting(self, condition: Condition) -> int:
        """The set of rows that meet a condition."""
        if condition not in self._sets:
            if len(self._sets) * len(self._pattern_of_bit) > CACHED_BITS:
                self._sets = {}
            column, value = condition
            self._sets[condition] = as_set(self.table.cells(column)[self._pattern_of_bit] == value)
        return self._sets[condition]

    @cached_property
    def size(self) -> Callable[[int], int]:
        """Counts the rows in a set."""
        if len(self._pattern_of_bit) == self.count:
            return type(as_set(np.zeros(self.count, dtype=bool))).bit_count
        digits = range(int(self.copies.max()).bit_length())
        planes = [(as_set(self.copies >> digit & 1 == 1), digit) for digit in digits]
        return lambda rows: sum((rows & plane).bit_count() << digit for plane, digit in planes)

    @cached_property
    def _pattern_of_bit(self) -> Ints:
        """A bit is a row or, where equal rows are many, a pattern that `size` weighs."""
        digits = int(self.copies.max(initial=0)).bit_length()
        return (
            np.repeat(self.patterns, self.copies)
            if self.count <= digits * len(self.copies)
            else self.patterns
        )


def as_set(members: Bools) -> int:
    bits = int.from_bytes(np.packbits(members).tobytes())
    if len(members) < BITS_WORTH_GMP:
        return bits
    from gmpy2 import mpz

    return mpz(bits)  # type: ignore[no-any-return,return-value,unused-ignore]
