"""Data as Python holds it, to a sheet and back: lists of baskets, a Series of them, or a DataFrame."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.errors import InputError, nearest
from rulehide.data.categories import without_unused_categories
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import listed
from rulehide.data.item_removal import (
    NO_PAIRS,
    absent_like,
    edits,
    moved,
    moves,
    places_by_line,
    removed_mentions,
)
from rulehide.data.layouts import ITEM, free_name, holds_list_texts, is_present, item_name, list_column
from rulehide.data.sheet import Column, Sheet, cell_text, own_copy, require_distinct_names, text_column

if TYPE_CHECKING:
    import pandas as pd

NAME = "the data"


def are_baskets(data: Any) -> bool:
    """Whether it is a sequence of collections, and no table."""
    if hasattr(data, "columns") or isinstance(data, Mapping | str | bytes) or getattr(data, "ndim", 1) != 1:
        return False
    return isinstance(data, Iterable) and (not isinstance(data, Collection) or any(map(_is_basket, data)))


def as_sheet(data: Any, encoding: Encoding) -> Sheet:
    """Any form that Python may give the data in, or its release."""
    layout = encoding.layout or "table"
    if isinstance(data, Sheet):
        return data
    if isinstance(data, list | tuple) and not data:
        raise InputError(f"{NAME} has no rows.")
    if hasattr(data, "iloc") and data.ndim == 2:
        if layout == "flags":
            return _flags_sheet(data, encoding)
        if layout == "table":
            return Sheet.from_frame(data)
        columns = (_column(str(name).strip(), series) for name, series in data.items())
        return Sheet(tuple(columns), NAME, own_copy(data))
    if layout == "baskets" and hasattr(data, "iloc"):
        name = next(iter(listed(encoding.item_column)), ITEM)
        return Sheet((_column(str(name).strip(), data),), NAME, own_copy(data))
    if (
        layout == "baskets"
        and (are_baskets(data) or getattr(data, "ndim", 1) == 2)
        and not hasattr(data, "tocsr")
    ):
        baskets = own_copy(list(data))
        return Sheet((_baskets_column(ITEM, baskets),), NAME, baskets)
    wanted = "a list of lists of items, or a pandas Series or" if layout == "baskets" else "a pandas"
    raise InputError(f"The table must be {wanted} DataFrame, not {type(data).__name__}.")


def in_own_form(table: Data, lines: Ints, pairs: Ints = NO_PAIRS) -> Any:
    """These lines less these items, in the form that the caller gave. A file gives a DataFrame."""
    return own_copy(_in_own_form(table, lines, pairs), is_new=True)


def _in_own_form(table: Data, lines: Ints, pairs: Ints) -> Any:
    import pandas as pd

    sheet, origin, drop = table.sheet, table.sheet.origin, table.encoding.drop
    if isinstance(origin, list):
        baskets = _without_items(origin, table, pairs)
        return [baskets[line] for line in lines.tolist()]
    if isinstance(origin, pd.Series):
        series = _edited_frame(origin.to_frame(), table, pairs).iloc[lines, 0]
        series.name = origin.name
        return series
    if not isinstance(origin, pd.DataFrame):
        changed = {name: edit.column for name, edit in edits(table, pairs).items()}
        return Sheet(tuple(changed.get(c.name, c) for c in sheet.columns)).to_frame(lines, drop)
    if table.encoding.layout == "flags":
        return _released_flags(origin, table, lines, pairs)
    wanted = [at for at, name in enumerate(sheet.names) if name not in drop]
    return _edited_frame(origin, table, pairs).iloc[lines, wanted]


def released_form(table: Data, lines: Ints, pairs: Ints) -> Any:
    released = in_own_form(table, lines, pairs)
    if hasattr(released, "iloc") and released.ndim == 1:
        return without_unused_categories(released.to_frame()).iloc[:, 0].rename(released.name)
    return released if isinstance(released, list) else without_unused_categories(released)


def line_labels(sheet: Sheet) -> pd.Index:
    """The caller's index, places from 0 in the caller's list, or row numbers from 1 in a file."""
    import pandas as pd

    if isinstance(sheet.origin, pd.DataFrame | pd.Series):
        return sheet.origin.index
    is_list = isinstance(sheet.origin, list)
    return pd.RangeIndex(sheet.rows) if is_list else pd.Index(np.arange(sheet.rows) + 1, name="row")


def _is_basket(cell: Any) -> bool:
    return isinstance(cell, list | tuple | Set | range | np.ndarray)


def _column(name: str, series: pd.Series) -> Column:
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
    column = list_column(name, map(_in_order, baskets))
    if set(column.values) <= {"True", "False"} and column.values:
        raise InputError('Baskets hold items, not True and False. Give a DataFrame, with layout="flags".')
    return column


def _in_order(basket: Any) -> Any:
    """A set has another order in each run."""
    return sorted(basket, key=cell_text) if isinstance(basket, Set) else basket if _is_basket(basket) else ()


def _without_items(baskets: list[Any], table: Data, pairs: Ints) -> list[Any]:
    baskets = list(baskets)
    for _, found, gone in removed_mentions(table, pairs):
        for line, places in places_by_line(found, gone).items():
            kept = [item for at, item in enumerate(_in_order(baskets[line])) if at not in places]
            kind = type(baskets[line])
            if kind is np.ndarray:
                baskets[line] = np.array(kept, dtype=baskets[line].dtype)
            else:
                baskets[line] = kind(kept) if kind in (tuple, set, frozenset) else kept
    return baskets


def _edited_frame(frame: pd.DataFrame, table: Data, pairs: Ints) -> pd.DataFrame:
    if table.encoding.layout != "baskets" or not len(pairs):
        return frame
    sheet, frame, cells = table.sheet, frame.copy(deep=False), list(removed_mentions(table, pairs))
    column, places = cells[0][0], [sheet.names.index(column.name) for column, _, _ in cells]
    if column.lists is not None:
        baskets = _without_items(frame.iloc[:, places[0]].tolist(), table, pairs)
        block = np.fromiter(baskets, object, len(baskets))[:, None]
    else:
        block = frame.iloc[:, places].to_numpy(dtype=object, copy=True)
        if holds_list_texts(column, table.encoding, sheet):
            edited, lines = edits(table, pairs)[column.name]
            block[lines, 0] = edited.cells(lines)
        else:
            unfilled = (np.delete(block[:, at], found.lines) for at, (_, found, _) in enumerate(cells))
            lines, sources = moves(cells)
            block[lines] = moved(block[lines], sources, next((b[0] for b in unfilled if len(b)), None))
    for at, values in zip(places, block.T, strict=True):
        frame.isetitem(at, _typed_like(values, frame.iloc[:, at]))
    return frame


def _typed_like(values: np.ndarray, source: pd.Series) -> Any:
    """In the source's dtype, if that still holds every value."""
    import pandas as pd

    series = pd.Series(values, source.index, dtype=object)
    with suppress(TypeError, ValueError):
        return series.astype("category" if source.dtype == "category" else source.dtype)
    return series.infer_objects()


def _flags_sheet(frame: pd.DataFrame, encoding: Encoding) -> Sheet:
    """The flags become one column of lists, so that a wide, sparse frame stays small."""
    names = [str(name).strip() for name in frame.columns]
    require_distinct_names(NAME, names)
    given = {
        str(n).strip()
        for n in (*listed(encoding.id_columns), *listed(encoding.ignore), *listed(encoding.drop))
    }
    folded = {name.casefold() for name in given.difference(names)}
    if unknown := sorted(folded.difference(map(str.casefold, names))):
        raise InputError(f"{NAME} has no column {unknown[0]!r}. {nearest(unknown[0], names)}")
    carried, flags, holders = [], [], [np.zeros(0, dtype=np.int64)]
    for name, (_, series) in zip(names, frame.items(), strict=True):
        if name in given or name.casefold() in folded:
            carried.append(text_column(name, series))
            continue
        flags.append(name)
        if _is_sparse(series):
            holders.append(series.array.sp_index.indices[series.array.sp_values > 0])
        else:
            column = text_column(name, series)
            holders.append(np.flatnonzero(is_present(column, encoding, NAME)[column.codes]))
    by_item = Lists(np.cumsum(list(map(len, holders))), np.concatenate(holders))
    items = Column.of_lists(free_name(ITEM, set(names)), flags, by_item.inverse(len(frame)))
    return Sheet((*carried, items), NAME, own_copy(frame))


def _is_sparse(series: pd.Series) -> bool:
    """Whether it stores its present items, as numbers or truths, and not its absent ones."""
    cells = series.array
    if not hasattr(cells, "sp_values") or cells.sp_values.dtype.kind not in "biuf":
        return False
    return (not cell_text(cells.fill_value) or not cells.fill_value) and not (cells.sp_values < 0).any()


def _released_flags(frame: pd.DataFrame, table: Data, lines: Ints, pairs: Ints) -> pd.DataFrame:
    import pandas as pd

    place = np.full(len(frame), -1)
    place[lines] = np.arange(len(lines))
    cleared = Lists(np.arange(len(pairs) + 1), pairs[:, 1]).inverse(table.used_items)
    numbers = {name: item for item, name in enumerate(table.attributes[0].values)}
    wanted = [at for at, name in enumerate(frame.columns) if str(name).strip() not in table.encoding.drop]
    arrays = {}
    for at in wanted:
        series, name = frame.iloc[:, at], str(frame.columns[at]).strip()
        item = None if name in table.encoding.ignore else numbers.get(item_name(name))
        gone = lines[:0] if item is None else pairs[cleared.at(item), 0] - 1
        if _is_sparse(series):
            # A cleared flag is not stored as a zero, which would mark it.
            cells, held = series.array, series.array.sp_index.indices
            stays = (place[held] >= 0) & ~np.isin(held, gone)
            arrays[at] = sparse_array(cells.sp_values[stays], place[held[stays]], len(lines), cells.dtype)
        else:
            arrays[at] = (
                (_cleared(series, name, gone, table) if len(gone) else series)
                .iloc[lines]
                .reset_index(drop=True)
            )
    return pd.DataFrame(arrays).set_axis(frame.index[lines]).set_axis(frame.columns[wanted], axis=1)


def sparse_array(values: np.ndarray, places: Ints, length: int, dtype: Any) -> Any:
    import pandas as pd

    kind: Any = pd.arrays.SparseArray
    if hasattr(kind, "from_indices"):  # Later versions of pandas deprecate the other way.
        return kind.from_indices(values, places, length, dtype.fill_value, dtype=dtype.subtype)
    return kind(values, type(kind([1]).sp_index)(length, places.astype(np.int32)), dtype=dtype)


def _cleared(series: pd.Series, name: str, gone: Ints, table: Data) -> Any:
    column = text_column(name, series)
    absent = np.flatnonzero(~is_present(column, table.encoding, NAME)[column.codes])
    values = series.to_numpy(dtype=object, copy=True)
    if len(absent):
        values[gone] = values[
            absent[np.argmax(column.codes[absent] == np.bincount(column.codes[absent]).argmax())]
        ]
    else:
        values[gone] = absent_like(values[0]) if isinstance(values[0], str) else type(values[0])(0)
    return _typed_like(values, series)
