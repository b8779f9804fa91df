"""Sets of rows as words of bits, sized by the distinct rows of a table."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from rulehide.base.arrays import Bools, Ints, Words
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.data.table import Table

WORD_BITS = 64
CACHE_BYTES = 2**26


class RowSets:
    """The subsets of `counts[i]` rows of each distinct row `distinct[i]`.

    A distinct row has one bit for each binary digit of its count, so any number of its copies is a choice
    of those bits. A word's bits stand for the same power of two, so counting is a popcount and a dot product.
    The first words hold the lowest digit: one bit for each distinct row, in order.

    An item's set has every bit of its holders. Intersect it with `everything`, or a `subset`, to count.
    """

    def __init__(self, table: Data, distinct: Ints, counts: Ints) -> None:
        self._table, self.distinct = table, distinct
        self._having_digit = [np.flatnonzero(counts >> digit) for digit in range(1, _digits(counts))]
        self.lowest_words = _words_for(len(distinct))
        higher_words = [_words_for(len(places)) for places in self._having_digit]
        self.words = self.lowest_words + sum(higher_words)
        # Floats hold these counts exactly, and their dot product is several times quicker.
        self._worth = np.repeat(2.0 ** np.arange(1, len(higher_words) + 1), higher_words)
        self.size = int(counts.sum())
        self.everything = self.subset(counts)
        self.of_item = lru_cache(self.cache_size)(lambda item: self.where(table.matching([item])[distinct]))
        self._any = self.where(np.ones(len(distinct), dtype=bool))

    @property
    def cache_size(self) -> int:
        """How many sets a cache may keep, so that memory does not grow with the number of values or rules."""
        return max(64, CACHE_BYTES // (8 * self.words + 1))

    def where(self, members: Bools) -> Words:
        """Every bit of the distinct rows that are marked."""
        return self._packed([members, *(members[places] for places in self._having_digit)])

    def subset(self, amounts: Ints) -> Words:
        """`amounts[i]` rows of each distinct row, which is at most its count."""
        higher = (amounts[places] >> digit & 1 == 1 for digit, places in enumerate(self._having_digit, 1))
        return self._packed([amounts & 1 == 1, *higher])

    def of_items(self, items: Ints) -> Words:
        """The rows of a table that meet each of these conditions on attributes, ready to count."""
        assert isinstance(self._table, Table)
        sets = np.empty((len(items), self.words), dtype=np.uint64)
        loaded, cells = -1, self.distinct
        for at in np.argsort(items).tolist():
            attribute, value = self._table.place(items[at])
            if attribute != loaded:
                loaded, cells = attribute, self._table.distinct[self.distinct, attribute]
            sets[at] = self.where(cells == value)
        sets &= self.everything
        return sets

    def holding(self, items: Iterable[int]) -> Words:
        rows = self._any.copy()
        for item in items:
            rows &= self.of_item(item)
        return rows

    def sides(self, rule: CodedPattern) -> Words:
        """Two sets: the pattern's supporters, and its opponents."""
        sides = np.array([self.holding(rule.head), self.holding(rule.body)])
        sides[0] &= sides[1]
        sides[1] ^= sides[0]
        return sides

    def members(self, sets: Words) -> Bools:
        """The inverse of `where`, along the last axis."""
        return np.unpackbits(sets.view(np.uint8), axis=-1, count=len(self.distinct), bitorder="little").view(
            np.bool_
        )

    def count(self, sets: Words) -> Ints:
        """The rows in each set, along the last axis."""
        bits = np.bitwise_count(sets)
        rows: Ints = np.einsum("...i->...", bits[..., : self.lowest_words], dtype=np.int32).astype(np.int64)
        if len(self._worth):
            rows += (bits[..., self.lowest_words :] @ self._worth).astype(np.int64)
        return rows

    def _packed(self, digits: list[Bools]) -> Words:
        packed, start = np.zeros(8 * self.words, dtype=np.uint8), 0
        for bits in digits:
            packed[start : start + (len(bits) + 7) // 8] = np.packbits(bits, bitorder="little")
            start += 8 * _words_for(len(bits))
        return packed.view(np.uint64)


def _digits(counts: Ints) -> int:
    return int(counts.max(initial=0)).bit_length()


def _words_for(bits: int) -> int:
    return -(-bits // WORD_BITS)
