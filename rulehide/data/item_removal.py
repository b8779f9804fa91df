"""What the removal of rows, or of items, leaves of a sheet's lines and cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.data.data import Data
from rulehide.data.layouts import (
    OPPOSITES,
    Mentions,
    holds_list_texts,
    is_present,
    item_columns,
    item_numbers,
    mentions,
)
from rulehide.data.list_cells import ListCells
from rulehide.data.sheet import Column
from rulehide.data.transactions import Transactions

NO_PAIRS: Ints = np.zeros((0, 2), dtype=np.int64)
NO_ROWS: Ints = np.zeros(0, dtype=np.int64)


class Edit(NamedTuple):
    column: Column
    """As it is released."""
    lines: Ints
    """Where it differs from the source's."""


def kept_lines(table: Data, removed_rows: Ints = NO_ROWS, pairs: Ints = NO_PAIRS) -> Ints:
    """The 0-based places in the sheet of the lines that stay. With nothing removed, those of D."""
    if table.number_of_line is None:
        return np.delete(table.row_numbers, table.positions(removed_rows)) - 1
    stays = np.isin(table.number_of_line, np.delete(table.row_numbers, table.positions(removed_rows)))
    for _, found, gone in removed_mentions(table, pairs):
        stays[found.lines[gone]] = False
    return np.flatnonzero(stays)


def removed_mentions(table: Data, pairs: Ints) -> Iterator[tuple[Column, Mentions, Bools]]:
    """Each column of items, and which of its mentions go. An item that is given twice goes twice."""
    if not isinstance(table, Transactions) or not len(pairs):
        return
    is_edited = np.zeros(table.numbered_rows + 1, dtype=bool)
    is_edited[pairs[:, 0]] = True
    keys = np.sort(pair_keys(table, pairs[:, 0], pairs[:, 1]))
    for column in item_columns(table.sheet, table.encoding):
        found = mentions(column, table.encoding, table.sheet)
        rows = rows_of_lines(table, found.lines)
        gone = is_edited[rows]
        own = pair_keys(table, rows[gone], item_numbers(found, table.item_numbers)[gone])
        gone[gone.copy()] = keys[np.searchsorted(keys, own) % len(keys)] == own
        yield column, found, gone


def rows_of_lines(table: Data, lines: Ints) -> Ints:
    return lines + 1 if table.number_of_line is None else table.number_of_line[lines]


def pair_keys(table: Data, rows: Ints, items: Ints) -> Ints:
    """One number for a row and an item, which may be MISSING."""
    return rows.astype(np.int64) * (table.used_items + 1) + items


def edits(table: Data, pairs: Ints) -> dict[str, Edit]:
    """The columns that lose items. Pairs lose whole lines instead."""
    if table.encoding.layout == "pairs":
        return {}
    made, cells = {}, []
    for column, found, gone in removed_mentions(table, pairs):
        lines = np.unique(found.lines[gone])
        if column.lists is not None:
            made[column.name] = Edit(
                Column.of_lists(column.name, column.values, column.lists.only(~gone)), lines
            )
        elif holds_list_texts(column, table.encoding, table.sheet):
            reader, texts = ListCells(column.values), column.cells(lines)
            places = places_by_line(found, gone).values()
            made[column.name] = _with_cells(column, lines, list(map(reader.without, texts, places)))
        elif table.encoding.layout != "flags":
            cells.append((column, found, gone))
        elif len(lines):
            made[column.name] = _with_cells(column, lines, [_absent(column, table)] * len(lines))
    if cells:
        lines, sources = moves(cells)
        texts = moved(np.array([column.cells(lines) for column, _, _ in cells]).T, sources, "")
        made = {
            column.name: _with_cells(column, lines, own)
            for (column, _, _), own in zip(cells, texts.T, strict=True)
        }
    return made


def places_by_line(found: Mentions, gone: Bools) -> dict[int, set[int]]:
    """For each line of lists that loses items, their places in its list."""
    at = np.flatnonzero(gone)
    lines = found.lines[at]
    places = zip(lines.tolist(), (at - np.searchsorted(found.lines, lines)).tolist(), strict=True)
    return {line: {place for _, place in own} for line, own in groupby(places, itemgetter(0))}


def moves(cells: list[tuple[Column, Mentions, Bools]]) -> tuple[Ints, Ints]:
    """Items in several cells close up. The edited lines, and where each of their cells comes from, or -1."""
    lines = np.unique(np.concatenate([found.lines[gone] for _, found, gone in cells]))
    held = np.array([np.isin(lines, found.lines) for _, found, _ in cells]).T
    stays = np.array([np.isin(lines, found.lines[~gone]) for _, found, gone in cells]).T
    sources = np.where(held, -1, np.arange(len(cells)))
    sources[held & (held.cumsum(axis=1) <= stays.sum(axis=1, keepdims=True))] = np.nonzero(stays)[1]
    return lines, sources


def moved(cells: np.ndarray, sources: Ints, blank: object) -> np.ndarray:
    padded = np.column_stack([cells, np.full(len(cells), blank, dtype=object)])
    return np.take_along_axis(padded, sources, axis=1)


def absent_like(present: str) -> str:
    """0 for 1, 0.0 for 1.0, and NO for YES."""
    if (word := OPPOSITES.get(present.lower())) is None:
        return "0" + re.sub(r"\d", "0", "".join(present.partition(".")[1:]))
    return word.upper() if present.isupper() else word.title() if present.istitle() else word


def _absent(column: Column, table: Data) -> str:
    """The commonest spelling of an absent item: in this column, or else in one that is spelt like it."""
    others = (c for c in item_columns(table.sheet, table.encoding) if column.values[0] in c.values)
    for source in (column, *others):
        is_absent = ~is_present(source, table.encoding, table.sheet.name)
        counts = Counter(dict(zip(source.values, np.bincount(source.codes) * is_absent[:-1], strict=True)))
        if (commonest := counts.most_common(1)[0])[1]:
            return commonest[0]
    # Weka declares such a column as {t}.
    return "?" if (column.values[0], column.null) == ("t", "?") else absent_like(column.values[0])


def _with_cells(column: Column, lines: Ints, texts: Iterable[str]) -> Edit:
    codes = column.codes.copy()
    codes[lines] = len(column.values) + np.arange(len(lines))
    new = (text or (column.null or "") for text in texts)
    edited = Column.of(column.name, [*column.values, *new], codes, column.null)
    return Edit(replace(edited, literal=column.literal), lines)
