"""Flags: a line for each transaction, and a column for each item, which says whether it is there."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.errors import InputError, nearest
from rulehide.data.bins import read_number
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import listed, markers_of
from rulehide.data.layouts.layout import (
    ITEM,
    NAME,
    Edited,
    Layout,
    Mentions,
    item_columns,
    item_name,
    with_cells,
)
from rulehide.data.numbering import is_consecutive, is_id
from rulehide.data.sheet import (
    Column,
    Sheet,
    cell_text,
    free_name,
    own_copy,
    require_distinct_names,
    text_column,
    typed_like,
)

if TYPE_CHECKING:
    import pandas as pd

OPPOSITES = {"true": "false", "yes": "no", "t": "f", "y": "n"}


class FlagsLayout(Layout):
    keeps_empty_lines = True

    def sheet_of_frame(self, frame: pd.DataFrame, encoding: Encoding) -> Sheet:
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
            if _is_sparse(series):
                flags.append(name)
                holders.append(series.array.sp_index.indices[series.array.sp_values > 0])
            elif is_id(column := text_column(name, series)) and name == names[0] and not encoding.id_columns:
                carried.append(column)
            else:
                flags.append(name)
                holders.append(np.flatnonzero(_is_present(column, encoding, NAME)[column.codes]))
        by_item = Lists(np.cumsum(list(map(len, holders))), np.concatenate(holders))
        items = Column.of_lists(free_name(ITEM, set(names)), flags, by_item.inverse(len(frame)))
        return Sheet((*carried, items), NAME, given=own_copy(frame))

    def check_roles(self, sheet: Sheet, encoding: Encoding) -> None:
        if encoding.item_column is not None:
            raise InputError('With layout = "flags" each item has a column of its own, so leave out item.')

    def implied_ids(self, sheet: Sheet, encoding: Encoding) -> tuple[str, ...]:
        """A pivot table starts with its index, which is no item."""
        carried = {*encoding.ignore, *encoding.drop, *sheet.names[: sheet.has_row_names]}
        first = next((column for column in sheet.columns if column.name not in carried), None)
        return (first.name,) if first and is_id(first) else ()

    def code_columns(self, sheet: Sheet, encoding: Encoding) -> set[str]:
        return set(encoding.id_columns)

    def mentions(self, column: Column, encoding: Encoding, sheet: Sheet) -> Mentions:
        if column.lists is not None:
            return Mentions(list(map(item_name, column.values)), column.lists.owners, column.lists.members)
        lines = np.flatnonzero(_is_present(column, encoding, sheet.name)[column.codes])
        return Mentions([item_name(column.name)], lines, np.zeros(len(lines), dtype=np.int32))

    def hints(self, table: Data) -> Iterator[str]:
        for column in filter(is_consecutive, item_columns(table.sheet, table.encoding)):
            yield f"Column {column.name!r} numbers the rows, but counts as an item. Name it with --id."

    def edits(self, table: Data, pairs: Ints) -> dict[str, Edited]:
        made = {}
        for column, found, gone in self.removed_mentions(table, pairs):
            lines = np.unique(found.lines[gone])
            if column.lists is not None:
                made[column.name] = Edited(
                    Column.of_lists(column.name, column.values, column.lists.only(~gone)), lines
                )
            elif len(lines):
                made[column.name] = with_cells(column, lines, [_absent(column, table)] * len(lines))
        return made

    def edited_data(self, table: Data, lines: Ints, pairs: Ints) -> Any:
        import pandas as pd

        frame = table.sheet.given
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
                edited = _cleared(series, name, gone, table) if len(gone) else series
                arrays[at] = edited.iloc[lines].reset_index(drop=True)
        return pd.DataFrame(arrays).set_axis(frame.index[lines]).set_axis(frame.columns[wanted], axis=1)

    def with_file_columns(self, sheet: Sheet) -> Sheet:
        """A DataFrame's flags are held as lists, and a file needs a column for each."""
        return sheet if sheet.given is None else Sheet.from_frame(sheet.given)

    def absent_items(self, table: Data, lines: Ints, pairs: Ints) -> list[str]:
        sheet, supports = table.sheet, table.supports_in(lines, pairs)
        if not sheet.origin.has_header or not supports.any():
            return []
        if sheet.given is None:
            names = [column.name for column in sheet.columns if column.lists is None]
        else:
            names = [str(name).strip() for name in sheet.given.columns]
        held = {table.item_text(item) for item in np.flatnonzero(supports).tolist()}
        carried = {*table.encoding.ignore, *table.encoding.drop}
        return [name for name in names if name not in carried and item_name(name) not in held]

    def numbers_items(self, sheet: Sheet) -> bool:
        return not sheet.origin.has_header


def read_flag(text: str) -> bool | None:
    if (word := text.lower()) in OPPOSITES or word in OPPOSITES.values():
        return word in OPPOSITES
    number = read_number(text)
    return None if number is None or number < 0 else number > 0


def _is_present(column: Column, encoding: Encoding, place: str) -> Bools:
    """For each value of a column of flags, and last for a cell with no text."""
    markers = markers_of(column, encoding) | {""}
    flags = [value not in markers and read_flag(value) for value in column.values]
    if None in flags:
        code = flags.index(None)
        is_return = read_number(column.values[code]) is not None
        raise InputError(
            f"{place}: row {np.argmax(column.codes == code) + 1:,}, column {column.name!r} holds "
            f"{column.values[code][:40]!r}, which is no flag such as 1, 0, true or no. If the column is no "
            "item, name it with --id, --ignore or --drop. If this marks an absent item, add it to "
            "--missing-values." + " If it is a return, make the table from the sales alone." * is_return
        )
    return np.array([*flags, False], dtype=bool)


def _absent(column: Column, table: Data) -> str:
    """The commonest spelling of an absent item: in this column, or else in one that is spelt like it."""
    others = (c for c in item_columns(table.sheet, table.encoding) if column.values[0] in c.values)
    for source in (column, *others):
        is_absent = ~_is_present(source, table.encoding, table.sheet.name)
        counts = Counter(dict(zip(source.values, np.bincount(source.codes) * is_absent[:-1], strict=True)))
        if (commonest := counts.most_common(1)[0])[1]:
            return commonest[0]
    # Weka declares such a column as {t}.
    return "?" if (column.values[0], column.null) == ("t", "?") else _absent_like(column.values[0])


def _absent_like(present: str) -> str:
    """0 for 1, 0.0 for 1.0, and NO for YES."""
    if (word := OPPOSITES.get(present.lower())) is None:
        return "0" + re.sub(r"\d", "0", "".join(present.partition(".")[1:]))
    return word.upper() if present.isupper() else word.title() if present.istitle() else word


def _is_sparse(series: pd.Series) -> bool:
    """Whether it stores its present items, as numbers or truths, and not its absent ones."""
    cells = series.array
    if not hasattr(cells, "sp_values") or cells.sp_values.dtype.kind not in "biuf":
        return False
    return (not cell_text(cells.fill_value) or not cells.fill_value) and not (cells.sp_values < 0).any()


def sparse_array(values: np.ndarray, places: Ints, length: int, dtype: Any) -> Any:
    import pandas as pd

    kind: Any = pd.arrays.SparseArray
    if hasattr(kind, "from_indices"):  # Later versions of pandas deprecate the other way.
        return kind.from_indices(values, places, length, dtype.fill_value, dtype=dtype.subtype)
    return kind(values, type(kind([1]).sp_index)(length, places.astype(np.int32)), dtype=dtype)


def _cleared(series: pd.Series, name: str, gone: Ints, table: Data) -> Any:
    column = text_column(name, series)
    absent = np.flatnonzero(~_is_present(column, table.encoding, NAME)[column.codes])
    values = series.to_numpy(dtype=object, copy=True)
    if len(absent):
        values[gone] = values[
            absent[np.argmax(column.codes[absent] == np.bincount(column.codes[absent]).argmax())]
        ]
    else:
        values[gone] = _absent_like(values[0]) if isinstance(values[0], str) else type(values[0])(0)
    return typed_like(values, series)
