"""Matches a released table to D by values, as a multiset."""

from dataclasses import dataclass, replace

import numpy as np

from rulehide.core.arrays import Bools, Ints
from rulehide.core.encoding import encode
from rulehide.core.sheet import Sheet
from rulehide.core.table import Table


@dataclass(frozen=True)
class Match:
    release: Table
    removed: Bools
    """For each row of D, whether the release lacks it."""
    foreign_rows: int
    """Rows of the release that D does not have, or not as often."""


def match_release(table: Table, sheet: Sheet, must_stay: Bools) -> Match:
    """Among equal rows, those that must stay are matched first, and then the last in the file."""
    names = [name for name in table.sheet.names if name not in table.encoding.drop]
    sheet = replace(sheet, columns=tuple(replace(sheet.column(name), name=name) for name in names))
    release = encode(sheet, replace(table.encoding, drop=()))
    keys = np.zeros(table.rows + release.rows, dtype=np.int64)
    for name in names:
        cells = _comparable_cells(table, release, name)
        keys = np.unique(keys * (cells.max() + 1) + cells, return_inverse=True)[1]
    original, released = keys[: table.rows], keys[table.rows :]
    copies = np.bincount(released, minlength=keys.max() + 1)
    order = np.lexsort((-np.arange(table.rows), ~must_stay, original))
    in_order = original[order]
    removed = np.empty(table.rows, dtype=bool)
    removed[order] = np.arange(table.rows) - np.searchsorted(in_order, in_order) >= copies[in_order]
    return Match(release, removed, sheet.rows - int((~removed).sum()))


def _comparable_cells(table: Table, release: Table, name: str) -> Ints:
    """One column of D and then of the release, with equal numbers for equal values."""
    binned = name in table.encoding.bins and _holds_bin_labels(release, name)
    markers = () if table.encoding.missing == "value" else table.encoding.missing_values
    numbers = dict.fromkeys(("", *markers), 0)
    parts = []
    for side in (table, release):
        values, codes = _bins(side, name) if binned else _texts(side, name)
        recode = [numbers.setdefault(value, len(numbers)) for value in values]
        parts.append(np.array([*recode, 0])[codes])
    return np.concatenate(parts)


def _holds_bin_labels(release: Table, name: str) -> bool:
    labels = next((a.values for a in release.attributes if a.name == name), ())
    return any(value in labels and value.startswith("(") for value in release.sheet.column(name).values)


def _texts(table: Table, name: str) -> tuple[tuple[str, ...], Ints]:
    column = table.sheet.column(name)
    return column.values, column.codes[table.row_numbers - 1]


def _bins(table: Table, name: str) -> tuple[tuple[str, ...], Ints]:
    at = [attribute.name for attribute in table.attributes].index(name)
    return table.attributes[at].values, table.patterns[table.pattern_of_row, at]
