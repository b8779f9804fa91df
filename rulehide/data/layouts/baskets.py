"""Baskets: a line for each transaction. Its items are in a list, in one cell's text, or one to a cell."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.errors import InputError
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import listed
from rulehide.data.layouts.layout import ITEM, NAME, Edited, Layout, Mentions, item_columns, with_cells
from rulehide.data.layouts.list_cells import ListCells, are_spaced_lists
from rulehide.data.numbering import FEWEST_IN_SEQUENCE, is_consecutive
from rulehide.data.sheet import MISSING, Column, Sheet, cell_text, own_copy, text_column, typed_like

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_BASKETS = 1_000

Removed = tuple[Column, Mentions, Bools]
"""What `Layout.removed_mentions` gives for one column."""


class BasketsLayout(Layout):
    is_ragged = True
    python_forms = "a list of lists of items, a Series, a DataFrame or an Arrow table"

    def sheet_of(self, data: Any, encoding: Encoding) -> Sheet:
        dimensions = getattr(data, "ndim", 1)
        if hasattr(data, "iloc") and dimensions == 1:
            name = next(iter(listed(encoding.item_column)), ITEM)
            return Sheet((_frame_column(str(name).strip(), data),), NAME, given=own_copy(data))
        is_matrix = dimensions == 2 and not hasattr(data, "iloc")
        if (are_baskets(data) or is_matrix) and not hasattr(data, "tocsr"):
            baskets = own_copy(list(data))
            return Sheet((_baskets_column(ITEM, baskets),), NAME, given=baskets)
        return super().sheet_of(data, encoding)

    def sheet_of_frame(self, frame: pd.DataFrame, encoding: Encoding) -> Sheet:
        columns = (_frame_column(str(name).strip(), series) for name, series in frame.items())
        return Sheet(tuple(columns), NAME, given=own_copy(frame))

    def settled(self, sheet: Sheet, encoding: Encoding) -> Encoding:
        if encoding.has_spaced_lists is not None:
            return encoding
        column = item_columns(sheet, encoding)[0]
        is_spaced = _holds_list_texts(column, encoding, sheet) and are_spaced_lists(column.values)
        return replace(encoding, has_spaced_lists=is_spaced)

    def mentions(self, column: Column, encoding: Encoding, sheet: Sheet) -> Mentions:
        if _holds_list_texts(column, encoding, sheet):
            cells = ListCells(column.values, encoding.has_spaced_lists)
            parsed = list_column(column.name, [*map(cells.items, column.values), []])
            column = parsed.take(np.where(column.codes == MISSING, len(column.values), column.codes))
        return super().mentions(column, encoding, sheet)

    def hints(self, table: Data) -> Iterator[str]:
        yield from super().hints(table)
        if table.encoding.ignore or table.rows < 2 * FEWEST_IN_SEQUENCE:
            return
        found = self.mentions(item_columns(table.sheet, table.encoding)[0], table.encoding, table.sheet)
        leading = found.codes[np.diff(found.lines, prepend=-1) > 0]
        if len(leading) != table.rows or np.bincount(leading).max() > 1:
            return
        firsts = Column("", tuple(found.names), leading)
        if (np.bincount(found.codes)[leading] == 1).all() or is_consecutive(firsts):
            yield "Each line starts with an item of its own. If that is its id, use --no-header --id A1."

    def edits(self, table: Data, pairs: Ints) -> dict[str, Edited]:
        if not len(pairs):
            return {}
        return self._edits(table, list(self.removed_mentions(table, pairs)))

    def _edits(self, table: Data, cells: list[Removed]) -> dict[str, Edited]:
        column, found, gone = cells[0]
        lines = np.unique(found.lines[gone])
        if column.lists is not None:
            edited = Column.of_lists(column.name, column.values, column.lists.only(~gone))
            return {column.name: Edited(edited, lines)}
        if _holds_list_texts(column, table.encoding, table.sheet):
            places = _places_by_line(found, gone).values()
            lists = ListCells(column.values, table.encoding.has_spaced_lists)
            texts = map(lists.without, column.cells(lines), places)
            return {column.name: with_cells(column, lines, texts)}
        lines, sources = _moves(cells)
        block = _moved(np.array([column.cells(lines) for column, _, _ in cells]).T, sources, "")
        return {
            column.name: with_cells(column, lines, own)
            for (column, _, _), own in zip(cells, block.T, strict=True)
        }

    def edited_data(self, table: Data, lines: Ints, pairs: Ints) -> Any:
        given = table.sheet.given
        if isinstance(given, list):
            baskets = _without_items(given, self.removed_mentions(table, pairs))
            return [baskets[line] for line in lines.tolist()]
        if given.ndim == 1:
            series = self._edited_frame(given.to_frame(), table, pairs).iloc[lines, 0]
            series.name = given.name
            return series
        edited = replace(table.sheet, given=self._edited_frame(given, table, pairs))
        return edited.to_frame(lines, table.encoding.drop)

    def unnamed_columns(self, table: Data) -> tuple[str, ...]:
        return ()

    def unfilled_columns(self, table: Data, lines: Ints, edits: Mapping[str, Edited]) -> list[str]:
        """The columns past the longest released basket."""
        padding = []
        for column in reversed(item_columns(table.sheet, table.encoding)[1:]):
            edited = edits[column.name].column if column.name in edits else column
            if np.isin(self.mentions(edited, table.encoding, table.sheet).lines, lines).any():
                break
            padding.append(column.name)
        return padding

    def _edited_frame(self, frame: pd.DataFrame, table: Data, pairs: Ints) -> pd.DataFrame:
        if not len(pairs):
            return frame
        sheet, frame, cells = table.sheet, frame.copy(deep=False), list(self.removed_mentions(table, pairs))
        column, places = cells[0][0], [sheet.names.index(column.name) for column, _, _ in cells]
        if column.lists is not None:
            baskets = _without_items(frame.iloc[:, places[0]].tolist(), cells)
            block = np.fromiter(baskets, object, len(baskets))[:, None]
        else:
            block = frame.iloc[:, places].to_numpy(dtype=object, copy=True)
            if _holds_list_texts(column, table.encoding, sheet):
                edited, lines = self._edits(table, cells)[column.name]
                block[lines, 0] = edited.cells(lines)
            else:
                unfilled = (np.delete(block[:, at], found.lines) for at, (_, found, _) in enumerate(cells))
                lines, sources = _moves(cells)
                block[lines] = _moved(block[lines], sources, next((b[0] for b in unfilled if len(b)), None))
        for at, values in zip(places, block.T, strict=True):
            frame.isetitem(at, typed_like(values, frame.iloc[:, at]))
        return frame


def are_baskets(data: Any) -> bool:
    """Whether it is a sequence of collections, and no table."""
    is_table = hasattr(data, "columns") or hasattr(data, "schema") or getattr(data, "ndim", 1) != 1
    if is_table or isinstance(data, Mapping | str | bytes):
        return False
    return isinstance(data, Iterable) and (not isinstance(data, Collection) or any(map(_is_basket, data)))


def list_column(name: str, baskets: Iterable[Iterable[object]]) -> Column:
    index: dict[str, int] = {}
    members: list[int] = []
    starts = [0]
    for basket in baskets:
        members += [index.setdefault(i if type(i) is str else cell_text(i), len(index)) for i in basket]
        starts.append(len(members))
    return Column.of_lists(name, index, Lists(np.array(starts), np.array(members, dtype=np.int32)))


def _is_basket(cell: Any) -> bool:
    if type(cell) is list:
        return True
    return isinstance(cell, Collection) and not isinstance(cell, str | bytes | Mapping)


def _frame_column(name: str, series: pd.Series) -> Column:
    if (
        series.dtype.kind == "O"
        and str(series.dtype) not in ("str", "string")
        and any(map(_is_basket, series))
    ):
        return _baskets_column(name, series.tolist())
    return text_column(name, series)


def _baskets_column(name: str, baskets: list[Any]) -> Column:
    for at, basket in enumerate(baskets):
        if not _is_basket(basket) and cell_text(basket):
            raise InputError(f"Transaction {at + 1:,} must be a list or set of items, not {basket!r:.60}.")
    top = (item for basket in baskets[:SAMPLE_BASKETS] for item in _in_order(basket))
    if (nested := next((item for item in top if _is_basket(item)), None)) is not None:
        raise InputError(
            f"An item must be a text or a number, not {nested!r:.60}. rulehide hides patterns in sets of "
            "items, and not in sequences, utilities or probabilities."
        )
    column = list_column(name, map(_in_order, baskets))
    if set(column.values) <= {"True", "False"} and column.values:
        raise InputError('Baskets hold items, not True and False. Give a DataFrame, with layout="flags".')
    return column


def _in_order(basket: Any) -> Any:
    """A basket's items. A set is sorted, since it has another order in each run."""
    if isinstance(basket, Set):
        return sorted(basket, key=cell_text)
    return basket if _is_basket(basket) else ()


def _holds_list_texts(column: Column, encoding: Encoding, sheet: Sheet) -> bool:
    """If only one column holds items, each of its cells is the text of a whole basket."""
    return column.lists is None and len(sheet.columns) - len(encoding.ignore) - len(encoding.drop) == 1


def _without_items(baskets: list[Any], cells: Iterable[Removed]) -> list[Any]:
    baskets = list(baskets)
    for _, found, gone in cells:
        for line, places in _places_by_line(found, gone).items():
            basket, kind = baskets[line], type(baskets[line])
            if hasattr(basket, "take"):  # An array of numpy's or pandas'.
                baskets[line] = basket.take([at for at in range(len(basket)) if at not in places])
            else:
                kept = [item for at, item in enumerate(_in_order(basket)) if at not in places]
                baskets[line] = kind(kept) if kind in (tuple, set, frozenset) else kept
    return baskets


def _places_by_line(found: Mentions, gone: Bools) -> dict[int, set[int]]:
    """For each line of lists that loses items, their places in its list."""
    at = np.flatnonzero(gone)
    lines = found.lines[at]
    places = zip(lines.tolist(), (at - np.searchsorted(found.lines, lines)).tolist(), strict=True)
    return {line: {place for _, place in own} for line, own in groupby(places, itemgetter(0))}


def _moves(cells: list[Removed]) -> tuple[Ints, Ints]:
    """Items in several cells close up. The edited lines, and where each of their cells comes from, or -1."""
    lines = np.unique(np.concatenate([found.lines[gone] for _, found, gone in cells]))
    held = np.array([np.isin(lines, found.lines) for _, found, _ in cells]).T
    stays = np.array([np.isin(lines, found.lines[~gone]) for _, found, gone in cells]).T
    sources = np.where(held, -1, np.arange(len(cells)))
    sources[held & (held.cumsum(axis=1) <= stays.sum(axis=1, keepdims=True))] = np.nonzero(stays)[1]
    return lines, sources


def _moved(cells: np.ndarray, sources: Ints, blank: object) -> np.ndarray:
    padded = np.column_stack([cells, np.full(len(cells), blank, dtype=object)])
    return np.take_along_axis(padded, sources, axis=1)
