"""The value counters of Katsarou, Gkoulalas-Divanis and Verykios: their data structure L."""

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.data.table import Table


class ValueCounters:
    """How many rows hold each attribute value, among `counts` rows of each distinct row (default: all)."""

    def __init__(self, table: Table, counts: Ints | None = None) -> None:
        self._table = table
        self._first_item = np.cumsum([0, *(len(attribute.values) for attribute in table.attributes)])
        self.of_item: Ints = self._tally(table.distinct, table.counts if counts is None else counts)

    def of_attribute(self, at: int) -> Ints:
        """The counters of one attribute, by value index: a view of `of_item`."""
        return self.of_item[self._first_item[at] : self._first_item[at + 1]]

    def add(self, distinct: Ints, counts: Ints) -> None:
        self.of_item += self._tally(self._table.distinct[distinct], counts)

    def _tally(self, cells: Ints, counts: Ints) -> Ints:
        tally = np.zeros(self._first_item[-1], dtype=np.int64)
        for at, (first, end) in enumerate(zip(self._first_item, self._first_item[1:], strict=False)):
            # Slot 0 takes the missing cells, which hold no value.
            tally[first:end] = np.bincount(cells[:, at] + 1, counts, minlength=end - first + 1)[1:]
        return tally
