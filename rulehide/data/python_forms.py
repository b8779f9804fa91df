"""Data as Python holds it, to a sheet and back: lists of baskets, a Series of them, or a DataFrame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.data import Data, Encoding
from rulehide.data.layouts import NO_PAIRS, layout_of
from rulehide.data.layouts.layout import NAME
from rulehide.data.sheet import Sheet, own_copy

if TYPE_CHECKING:
    import pandas as pd


def as_sheet(data: Any, encoding: Encoding) -> Sheet:
    """Any form that Python may give the data in, or its release."""
    if isinstance(data, Sheet):
        return data
    if isinstance(data, list | tuple) and not data:
        raise InputError(f"{NAME} has no rows.")
    return layout_of(encoding).sheet_of(data, encoding)


def in_own_form(table: Data, lines: Ints, pairs: Ints = NO_PAIRS) -> Any:
    """These lines less these items, in the form that the caller gave. A file gives a DataFrame."""
    sheet, layout = table.sheet, layout_of(table.encoding)
    if sheet.given is not None:
        return own_copy(layout.edited_data(table, lines, pairs), is_new=True)
    changed = {name: edit.column for name, edit in layout.edits(table, pairs).items()}
    return Sheet(tuple(changed.get(c.name, c) for c in sheet.columns)).to_frame(lines, table.encoding.drop)


def released_form(table: Data, lines: Ints, pairs: Ints) -> Any:
    released = in_own_form(table, lines, pairs)
    if hasattr(released, "iloc") and released.ndim == 1:
        return without_unused_categories(released.to_frame()).iloc[:, 0].rename(released.name)
    return released if isinstance(released, list) else without_unused_categories(released)


def line_labels(sheet: Sheet) -> pd.Index:
    """The caller's index, places from 0 in the caller's list, or row numbers from 1 in a file."""
    import pandas as pd

    if sheet.given is None:
        return pd.Index(np.arange(sheet.rows) + 1, name="row")
    return pd.RangeIndex(sheet.rows) if sheet.index is None else sheet.index


def without_unused_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Categories and index levels would name a removed row's value, or tell of it by their order."""
    import pandas as pd

    def own(values: Any) -> Any:
        if not isinstance(values.dtype, pd.CategoricalDtype):
            return values
        used = values.array.remove_unused_categories()
        return used if used.ordered else used.reorder_categories(pd.Categorical(used.categories).categories)

    frame, index = frame.copy(deep=False), frame.index
    for at, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(at, own(frame.iloc[:, at]))
    if isinstance(index, pd.MultiIndex):
        levels = [own(index.get_level_values(at)) for at in range(index.nlevels)]
        frame.index = pd.MultiIndex.from_arrays(levels, names=index.names)
    elif isinstance(index, pd.CategoricalIndex):
        frame.index = pd.CategoricalIndex(own(index), name=index.name)
    return frame
