"""Turns output rows back into the user's columns. Every cell is a copy of a cell of D in the same column."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.data.python_forms import without_unused_categories
from rulehide.data.table import Table
from rulehide.reconstruction.groups import GENERATED, Batch

if TYPE_CHECKING:
    import pandas as pd


class Assembly:
    """Copying cells keeps a column's spelling and type, and gives a binned column a real number."""

    def __init__(self, table: Table, batch: Batch, rng: np.random.Generator) -> None:
        self._table = table
        generated = batch.sources == GENERATED
        sources = table.row_numbers[batch.sources] - 1
        source_distinct = table.distinct_of_row[batch.sources]
        coded = {a.name: (table.distinct[:, at], batch.cells[:, at]) for at, a in enumerate(table.attributes)}
        coded[table.classes.name] = table.labels, batch.labels
        self._donors: dict[str, Ints] = {}
        edited = np.zeros(len(sources), dtype=bool)
        for name in table.sheet.names:
            if name in table.encoding.drop:
                continue
            # An ignored column counts as one value, so any row may lend its cell to a generated row.
            of_distinct, wanted = coded.get(name) or (np.zeros_like(table.labels), np.zeros_like(sources))
            changed = generated | (of_distinct[source_distinct] != wanted)
            edited |= changed & ~generated
            self._donors[name] = sources
            if changed.any():
                holders = _holders(of_distinct[table.distinct_of_row], wanted[changed], rng)
                self._donors[name] = sources.copy()
                self._donors[name][changed] = table.row_numbers[holders] - 1
        self.edited_rows = int(edited.sum())
        released = (column for column in table.sheet.columns if column.name in self._donors)
        columns = tuple(replace(c, codes=c.codes[self._donors[c.name]]) for c in released)
        self.sheet = replace(table.sheet.detached(), columns=columns, name="the output", warnings=())

    def to_frame(self) -> pd.DataFrame:
        """A caller's columns and dtypes, with a fresh index."""
        import pandas as pd

        original = self._table.sheet
        if original.given is None:
            return self.sheet.to_frame(np.arange(self.sheet.rows)).reset_index(drop=True)
        columns = [
            original.given.iloc[self._donors[name], at].reset_index(drop=True)
            for at, name in enumerate(original.names)
            if name in self._donors
        ]
        return without_unused_categories(pd.concat(columns, axis=1))


def _holders(value_of_row: Ints, wanted: Ints, rng: np.random.Generator) -> Ints:
    """For each wanted value, a random place in D that holds it."""
    slots = (value_of_row + 1).astype(np.min_scalar_type(int(value_of_row.max()) + 1))
    counts = np.bincount(slots)
    firsts = np.cumsum(counts) - counts
    return np.argsort(slots, kind="stable")[firsts[wanted + 1] + rng.integers(counts[wanted + 1])]
