"""The rows that a rule is learned from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.data.sheet import MISSING
from rulehide.data.table import Table

Conditions = tuple[int, ...]
"""Item numbers, in the order in which they were added to the rule."""


class Cells:
    """A table's distinct rows as item numbers. A missing cell holds the extra item `none`."""

    def __init__(self, table: Table) -> None:
        first_item = np.cumsum([0, *(len(attribute.values) for attribute in table.attributes)])
        self.table = table
        self.none = int(first_item[-1])
        numbered = table.distinct + first_item[:-1].astype(np.int32)
        self.items = np.ascontiguousarray(np.where(table.distinct == MISSING, self.none, numbered))


@dataclass(frozen=True, eq=False)
class Examples:
    """`counts[i]` copies of the distinct row `distinct[i]`; `positive` marks the class being learned."""

    cells: Cells
    distinct: Ints
    counts: Ints
    positive: Bools

    def __getitem__(self, places: Ints | Bools) -> Examples:
        return Examples(self.cells, self.distinct[places], self.counts[places], self.positive[places])

    def totals(self, places: Ints | slice = slice(None)) -> tuple[int, int]:
        """The positive and the negative rows at these places."""
        counts = self.counts[places]
        positives = int(counts @ self.positive[places])
        return positives, int(counts.sum()) - positives

    def meeting(self, conditions: Conditions) -> Ints:
        """The places of the examples that meet every condition."""
        table = self.cells.table
        places = np.arange(len(self.distinct))
        for item in conditions:
            at, value = table.items[item]
            places = places[table.distinct[:, at][self.distinct[places]] == value]
        return places

    def by_item(self) -> tuple[Ints, Ints]:
        """The positive and the negative rows that hold each item."""
        slots = self.cells.items.take(self.distinct, axis=0) * 2 + self.positive[:, None]
        weights = np.repeat(self.counts.astype(np.float64), slots.shape[1])
        tally = np.bincount(slots.ravel(), weights, minlength=2 * self.cells.none + 2)[:-2]
        return tally[1::2], tally[::2]

    def split(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The counts of a stratified random split: two thirds to grow a rule on, a third to prune it on."""
        held_out = np.zeros_like(self.counts)
        for stratum in (self.positive, ~self.positive):
            counts = self.counts[stratum]
            held_out[stratum] = rng.multivariate_hypergeometric(counts, int(counts.sum()) // 3)
        return self.counts - held_out, held_out

    def recounted(self, counts: Ints) -> Examples:
        return Examples(self.cells, self.distinct, counts, self.positive)[counts > 0]
