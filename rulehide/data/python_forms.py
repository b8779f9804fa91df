"""Data as Python holds it, to a sheet and back: lists of baskets, a Series, a DataFrame or an Arrow table."""

from __future__ import annotations

from dataclasses import replace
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
    sheet = layout_of(encoding).sheet_of(converted := from_arrow(data), encoding)
    return sheet if converted is data else replace(sheet, arrow_type=type(data))


def from_arrow(data: Any) -> Any:
    """A table or a column with the Arrow interface, such as polars', in pandas. Anything else as it is."""
    is_arrow = hasattr(type(data), "__arrow_c_stream__") or hasattr(type(data), "__arrow_c_array__")
    if not is_arrow or hasattr(type(data), "iloc"):
        return data
    import pandas as pd
    import pyarrow as pa

    def series(cells: Any) -> Any:
        # to_pandas refuses polars' lists of texts and, in older versions, its categories.
        if pa.types.is_nested(cells.type) or pa.types.is_dictionary(cells.type):
            return pd.Series(cells.to_pylist(), dtype=object)
        return cells.to_pandas(integer_object_nulls=True)

    cells = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)])
    if pa.types.is_struct(cells.type):
        return pd.concat(map(series, cells.flatten()), axis=1, keys=cells.type.names)
    return series(cells).rename(getattr(data, "name", None))


def _to_arrow(data: Any, kind: type | None) -> Any:
    """pandas' data as polars' own again, or as pyarrow's for any other `kind` with the Arrow interface."""
    if kind is None:
        return data
    import pyarrow as pa

    if data.ndim == 1:
        cells = pa.array(data)
        return kind(data.name, cells) if kind.__module__.startswith("polars") else cells
    table = pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata()
    return kind(table) if kind.__module__.startswith("polars") else table


def in_own_form(table: Data, lines: Ints, pairs: Ints = NO_PAIRS) -> Any:
    """These lines less these items, in the form that the caller gave. A file gives a DataFrame."""
    sheet, layout = table.sheet, layout_of(table.encoding)
    if sheet.given is not None:
        return own_copy(layout.edited_data(table, lines, pairs), is_new=True)
    changed = {name: edit.column for name, edit in layout.edits(table, pairs).items()}
    return Sheet(tuple(changed.get(c.name, c) for c in sheet.columns)).to_frame(lines, table.encoding.drop)


def released_form(table: Data, lines: Ints, pairs: Ints) -> Any:
    released = in_own_form(table, lines, pairs)
    if isinstance(released, list):
        return released
    if released.ndim == 1:
        released = without_unused_categories(released.to_frame()).iloc[:, 0].rename(released.name)
    else:
        released = without_unused_categories(released)
    return _to_arrow(released, table.sheet.arrow_type)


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
