"""A layout says how the lines of a sheet hold the rows of D. It reads, edits and gives back that shape."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.errors import InputError
from rulehide.base.settings import EDITS, FAMILIES
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.sheet import MISSING, Column, Sheet
from rulehide.data.transactions import Transactions

if TYPE_CHECKING:
    import pandas as pd

ITEM = "item"
"""The name of the items' column, where the data gives it none."""
NAME = "the data"
"""What messages call transactions that come from Python."""

_WHOLE = re.compile(r"-?[0-9]+\.0")


class Mentions(NamedTuple):
    """Line `lines[i]` of the sheet names the item `names[codes[i]]`. The name "" is no item."""

    names: Sequence[str]
    lines: Ints
    codes: Ints


class Edited(NamedTuple):
    column: Column
    """As it is released."""
    lines: Ints
    """Where it differs from the source's."""


class Layout:
    """By default a line is a row, and a cell of a column of items holds one item or a list of them.

    `pairs` are always the items that are removed: a row's number and an item's number on each line.
    """

    is_table = False
    is_ragged = False
    keeps_empty_lines = False
    """These two are for the readers, and `ReadOptions` defines them."""
    has_line_per_item = False
    """Whether a row takes several lines, which only its id holds together."""
    python_forms = "a pandas DataFrame or an Arrow table"
    families: tuple[str, ...] = ("itemsets", "rules")
    removable: tuple[str, ...] = EDITS
    """The patterns that can be mined from data in this layout, and what may be removed from it."""

    def default_family(self, has_confidence: bool) -> str:
        return "rules" if has_confidence else "itemsets"

    def sheet_of(self, data: Any, encoding: Encoding) -> Sheet:
        """The sheet of data that comes from Python."""
        if not hasattr(data, "iloc") or data.ndim != 2:
            raise InputError(f"The table must be {self.python_forms}, not {type(data).__name__}.")
        return self.sheet_of_frame(data, encoding)

    def sheet_of_frame(self, frame: pd.DataFrame, encoding: Encoding) -> Sheet:
        return Sheet.from_frame(frame)

    def check_roles(self, sheet: Sheet, encoding: Encoding) -> None:
        """Refuses id and item columns that the layout cannot have."""

    def implied_ids(self, sheet: Sheet, encoding: Encoding) -> tuple[str, ...]:
        """The column that plainly names the transactions, where the user names none."""
        return ()

    def settled(self, sheet: Sheet, encoding: Encoding) -> Encoding:
        """With what the layout learns from the cells, once every column has its role."""
        return encoding

    def returns(self, sheet: Sheet, encoding: Encoding) -> Ints:
        """The lines that are no purchases."""
        return np.zeros(0, dtype=np.int64)

    def code_columns(self, sheet: Sheet, encoding: Encoding) -> set[str]:
        """The columns whose numbers name something, and so add up to nothing."""
        return {*encoding.id_columns, *(column.name for column in item_columns(sheet, encoding))}

    def number_of_line(self, sheet: Sheet, encoding: Encoding, totals: Ints) -> Ints | None:
        """None if each line is a row of its own. Then only the lines of `totals` may share an id."""
        if not encoding.id_columns:
            return None
        firsts, keys = id_keys(sheet, encoding)
        if (repeats := np.setdiff1d(np.flatnonzero(firsts[keys] != np.arange(sheet.rows)), totals)).size:
            raise InputError(
                f"{sheet.name}: rows {firsts[keys[repeats[0]]] + 1:,} and {repeats[0] + 1:,} have the same "
                "id. If they are one transaction, use --layout pairs. If not, name the column with --ignore."
            )
        return None

    def mentions(self, column: Column, encoding: Encoding, sheet: Sheet) -> Mentions:
        """The items in one column, in the order in which they are written."""
        markers = markers_of(column, encoding)
        names = ["" if value in markers else item_name(value) for value in column.values]
        if column.lists is not None:
            return Mentions(names, column.lists.owners, column.lists.members)
        lines = np.flatnonzero(np.array([*map(bool, names), False])[column.codes])
        return Mentions(names, lines, column.codes[lines])

    def hints(self, table: Data) -> Iterator[str]:
        """Signs that the transactions were misread."""
        if (empty := np.flatnonzero(table.holdings.sizes[table.distinct_of_row] == 0)).size:
            yield f"Transaction {empty[0] + 1:,} has no item, but is counted. If it is a note, delete it."

    def removed_mentions(self, table: Data, pairs: Ints) -> Iterator[tuple[Column, Mentions, Bools]]:
        """Each column of items, and which of its mentions go. An item that is given twice goes twice."""
        if not isinstance(table, Transactions) or not len(pairs):
            return
        is_edited = np.zeros(table.numbered_rows + 1, dtype=bool)
        is_edited[pairs[:, 0]] = True
        keys = np.sort(pair_keys(table, pairs[:, 0], pairs[:, 1]))
        for column in item_columns(table.sheet, table.encoding):
            found = self.mentions(column, table.encoding, table.sheet)
            rows = table.rows_of_lines(found.lines)
            gone = is_edited[rows]
            own = pair_keys(table, rows[gone], item_numbers(found, table.item_numbers)[gone])
            gone[gone.copy()] = keys[np.searchsorted(keys, own) % len(keys)] == own
            yield column, found, gone

    def edits(self, table: Data, pairs: Ints) -> dict[str, Edited]:
        """The columns whose cells change when items go."""
        return {}

    def edited_data(self, table: Data, lines: Ints, pairs: Ints) -> Any:
        """These lines of the caller's own object, less these items and the dropped columns."""
        return table.sheet.to_frame(lines, table.encoding.drop)

    def with_file_columns(self, sheet: Sheet) -> Sheet:
        """The sheet with the columns that a file of this layout has."""
        return sheet

    def unnamed_columns(self, table: Data) -> tuple[str, ...]:
        """The columns that a reader finds only as long as some line fills them."""
        unnamed = table.sheet.origin.unnamed - {table.encoding.class_column}
        return tuple(name for name in table.sheet.names if name in unnamed)

    def unfilled_columns(self, table: Data, lines: Ints, edits: Mapping[str, Edited]) -> list[str]:
        """The columns that no released line fills, and that a removed one may have needed."""
        columns = map(table.sheet.column, self.unnamed_columns(table))
        return [column.name for column in columns if not any(column.take(lines).values)]

    def absent_items(self, table: Data, lines: Ints, pairs: Ints) -> list[str]:
        """The columns whose names would tell of an item that the release lacks."""
        return []

    def numbers_items(self, sheet: Sheet) -> bool:
        """Whether the file knows its items by consecutive numbers, so that a gap shows a lost one."""
        return bool(sheet.origin.item_labels)


class TableLayout(Layout):
    """A column for each attribute. A table loses only whole rows."""

    is_table = True
    python_forms = "a pandas DataFrame, an Arrow table, or a list of lists of items"
    families = FAMILIES
    removable = ("rows",)

    def default_family(self, has_confidence: bool) -> str:
        return "general-rules"


def item_columns(sheet: Sheet, encoding: Encoding) -> list[Column]:
    carried = {*encoding.ignore, *encoding.drop}
    return [column for column in sheet.columns if column.name not in carried]


def item_numbers(found: Mentions, numbers: dict[str, int]) -> Ints:
    return np.array([numbers.get(name, MISSING) for name in found.names], dtype=np.int32)[found.codes]


def item_name(text: str) -> str:
    """One empty cell makes pandas write a column's 7 as 7.0."""
    return text[:-2] if text.endswith(".0") and _WHOLE.fullmatch(text) else text


def pair_keys(table: Data, rows: Ints, items: Ints) -> Ints:
    """One number for a row and an item, which may be MISSING."""
    return rows.astype(np.int64) * (table.used_items + 1) + items


def id_keys(sheet: Sheet, encoding: Encoding) -> tuple[Ints, Ints]:
    """The first line with each distinct id, and the place of each line's id among those."""
    keys = np.zeros(sheet.rows, dtype=np.int64)
    for column in map(sheet.column, encoding.id_columns):
        keys = keys * (len(column.values) + 1) + column.codes + 1
        # An id's lines mostly follow each other, so only the first of each run is sorted.
        runs = np.flatnonzero(np.diff(keys, prepend=-1))
        _, firsts, places = np.unique(keys[runs], return_index=True, return_inverse=True)
        keys = np.repeat(places, np.diff(runs, append=len(keys)))
    return runs[firsts], keys


def with_cells(column: Column, lines: Ints, texts: Iterable[str]) -> Edited:
    codes = column.codes.copy()
    codes[lines] = len(column.values) + np.arange(len(lines))
    new = (text or (column.null or "") for text in texts)
    edited = Column.of(column.name, [*column.values, *new], codes, column.null)
    return Edited(replace(edited, literal=column.literal), lines)
