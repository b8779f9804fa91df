"""What a table and a set of transactions have in common: numbered rows, which hold numbered items."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.errors import InputError
from rulehide.base.thresholds import Number
from rulehide.data.patterns import CodedPattern, Pattern
from rulehide.data.sheet import Sheet
from rulehide.data.totals import Total


@dataclass(frozen=True)
class Encoding:
    """How a sheet becomes data. In `Data.encoding` names are exact, and bins are cut points."""

    class_column: str | None = None
    ignore: Sequence[str] = ()
    drop: Sequence[str] = ()
    missing: str = "no-item"
    missing_values: Sequence[str] = ("", "?")
    bins: Mapping[str, int | Sequence[Number]] = field(default_factory=dict)
    layout: str | None = None
    id_columns: Sequence[str] = ()
    item_column: str | None = None
    totals: str = "auto"
    quantity: str | None = None
    has_spaced_lists: bool | None = None
    """No setting: whether spaces part the names in a cell. D decides, and its releases are read alike."""

    def dropping(self, names: Iterable[str]) -> Encoding:
        drop = tuple(dict.fromkeys((*self.drop, *names)))
        return replace(self, drop=drop, ignore=tuple(name for name in self.ignore if name not in drop))


@dataclass(frozen=True)
class Attribute:
    name: str
    values: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Data(ABC):
    """The data D. Equal rows are stored once, as a distinct row with a count.

    An item is a value of a column, and items are numbered column by column. Patterns use those of
    `used_columns`, which come first. Limits may also use those of `group_columns`.
    """

    attributes: tuple[Attribute, ...]
    distinct_of_row: Ints
    row_numbers: Ints
    """Ascending, and from 1. Rows set aside leave gaps."""
    sheet: Sheet
    encoding: Encoding
    number_of_line: Ints | None = None
    """Where a row takes several lines of the sheet: the row number of each line."""
    group_columns: tuple[Attribute, ...] = ()
    """The ignored and dropped columns that limits name. Rows that differ in one are distinct."""
    group_cells: tuple[Ints, ...] = ()
    """For each of those columns, the index of each distinct row's value, or MISSING."""
    unsplit: Self | None = None
    """The same data with no group columns, if this has some."""
    dropped_bins: Mapping[str, int | Sequence[Number]] = field(default_factory=dict)
    """The bins given for dropped columns, which only limits use."""
    named_ignore: tuple[str, ...] = ()
    """The columns that the user named in `ignore`. The others in `encoding.ignore` are only carried along."""
    totals: tuple[Total, ...] = ()
    """The lines that look like rows of totals."""
    returns: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """The 0-based lines of pairs that are set aside, since their quantity is not positive."""

    @property
    @abstractmethod
    def used_columns(self) -> tuple[Attribute, ...]: ...

    @property
    @abstractmethod
    def holdings(self) -> Lists:
        """The items of `used_columns` that each distinct row holds, ascending."""

    @abstractmethod
    def attribute_items(self, distinct: Ints) -> Lists:
        """The items of `attributes` that each of these distinct rows holds."""

    @abstractmethod
    def likeness_keys(self, distinct: Ints, rng: np.random.Generator) -> Ints:
        """Sorting these distinct rows by their keys brings similar ones together, in some random respect."""

    @abstractmethod
    def matching(self, items: Iterable[int]) -> Bools:
        """Which distinct rows hold every one of these items."""

    @abstractmethod
    def tally(self, column: int, copies: Ints) -> Ints:
        """How many rows hold each value of one of `columns`, among so many `copies` of each distinct row."""

    @abstractmethod
    def code(self, pattern: Pattern) -> CodedPattern:
        """Raises KeyError for an item that the data does not have."""

    @abstractmethod
    def name(self, pattern: CodedPattern) -> Pattern: ...

    @abstractmethod
    def with_distinct(self, parents: Ints) -> Self:
        """A copy whose distinct rows are copies of these."""

    @property
    def is_table(self) -> bool:
        """Whether the items are values of named columns. Otherwise they are the one attribute's values."""
        return self.encoding.layout == "table"

    def rows_of_lines(self, lines: Ints) -> Ints:
        """The row number of each of these 0-based lines of the sheet."""
        return lines + 1 if self.number_of_line is None else self.number_of_line[lines]

    @property
    def given_encoding(self) -> Encoding:
        """What would encode the sheet in the same way again."""
        bins = {**self.encoding.bins, **self.dropped_bins}
        return replace(self.encoding, ignore=self.named_ignore, bins=bins, has_spaced_lists=None)

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def numbered_rows(self) -> int:
        """Those of D, and those set aside."""
        return self.sheet.rows if self.number_of_line is None else int(self.number_of_line.max())

    @property
    def rows_set_aside(self) -> int:
        return self.numbered_rows - self.rows

    @cached_property
    def counts(self) -> Ints:
        """The number of copies of each distinct row."""
        return np.bincount(self.distinct_of_row)

    @cached_property
    def columns(self) -> tuple[Attribute, ...]:
        return (*self.used_columns, *self.group_columns)

    @cached_property
    def column_index(self) -> dict[str, int]:
        return {column.name: at for at, column in enumerate(self.columns)}

    @cached_property
    def first_items(self) -> tuple[int, ...]:
        """The number of each column's first item, and then the number of all items."""
        return tuple(accumulate((len(column.values) for column in self.columns), initial=0))

    @cached_property
    def _value_indexes(self) -> dict[int, dict[str, int]]:
        return {}

    @property
    def used_items(self) -> int:
        """How many items patterns can use."""
        return self.first_items[len(self.used_columns)]

    def place(self, item: int) -> tuple[int, int]:
        """The item's index in `columns`, and the index of its value."""
        at = bisect_right(self.first_items, item) - 1
        return at, item - self.first_items[at]

    def item(self, name: str, value: str) -> int:
        """Raises KeyError for a condition that the table does not have."""
        at = self.column_index[name]
        if at not in self._value_indexes:
            self._value_indexes[at] = {text: index for index, text in enumerate(self.columns[at].values)}
        return self.first_items[at] + self._value_indexes[at][value]

    def condition(self, item: int) -> tuple[str, str]:
        at, value = self.place(item)
        return self.columns[at].name, self.columns[at].values[value]

    def condition_text(self, name: str, value: str) -> str:
        """An item of baskets is written bare."""
        return f"{name}={value}" if self.is_table or name != self.attributes[0].name else value

    def item_text(self, item: int) -> str:
        return "=".join(self.condition(item))

    def items_named(self, name: str) -> range:
        """The items that a name in `drift_columns` covers."""
        at = self.column_index[name]
        return range(self.first_items[at], self.first_items[at + 1])

    def item_counts(self, copies: Ints) -> Ints:
        """How many rows hold each item of `attributes`, among so many `copies` of each distinct row."""
        return np.concatenate([self.tally(column, copies) for column in range(len(self.attributes))])

    def supports_in(self, lines: Ints, pairs: Ints) -> Ints:
        """The support of each item in these lines of transactions, less these pairs of a row and an item."""
        rows = np.flatnonzero(np.bincount(self.rows_of_lines(lines)))
        copies = np.bincount(self.distinct_of_row[self.positions(rows)], minlength=len(self.counts))
        return self.item_counts(copies) - np.bincount(pairs[:, 1], minlength=self.used_items)

    def emptied_rows(self, pairs: Ints) -> Ints:
        """The numbers of the rows that lose all their items with these pairs of a row and an item."""
        rows, lost = np.unique(pairs[:, 0], return_counts=True)
        sizes = self.holdings.sizes[self.distinct_of_row[self.row_numbers.searchsorted(rows)]]
        emptied: Ints = rows[lost == sizes]
        return emptied

    def supporting(self, pattern: CodedPattern) -> Bools:
        return self.matching((*pattern.body, *pattern.head))

    def positions(self, rows: Iterable[int] | Ints) -> Ints:
        """The distinct, ascending 0-based places in D of these rows. Rows set aside have none."""
        named = np.zeros(self.numbered_rows + 1, dtype=bool)
        named[self.numbers_of(rows)] = True
        return np.flatnonzero(named[self.row_numbers])

    def numbers_of(self, rows: Any) -> Ints:
        """Row numbers, from row numbers, a boolean mask, or a pandas Index or DataFrame of some rows."""
        if rows is None or not isinstance(rows, Iterable):
            rows = [] if rows is None else [rows]
        is_mask = getattr(getattr(rows, "dtype", None), "kind", "") == "b"
        if hasattr(rows, "get_indexer") and not is_mask:
            return self._labelled(rows)
        if hasattr(rows, "columns"):
            return self._labelled(rows.index)
        if hasattr(rows, "to_numpy") and is_mask:
            mask = rows.to_numpy(dtype=bool, na_value=False)
            if hasattr(rows, "iloc") and not self._is_in_order(rows.index):
                return self._labelled(rows.index[mask])
            rows = mask
        numbers = np.asarray(rows if isinstance(rows, np.ndarray) else list(rows))
        if numbers.size == 0:
            return np.zeros(0, dtype=np.int64)
        if numbers.ndim == 1 and numbers.dtype == bool:
            if len(numbers) not in (self.numbered_rows, self.rows):
                raise InputError(
                    f"The mask has {len(numbers)} entries, but the table has {self.numbered_rows} rows."
                )
            return (
                np.flatnonzero(numbers) + 1
                if len(numbers) == self.numbered_rows
                else self.row_numbers[numbers]
            )
        if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
            raise InputError(f"Row numbers must be whole numbers from 1 to {self.numbered_rows}.")
        outside = numbers[(numbers < 1) | (numbers > self.numbered_rows)]
        if outside.size:
            raise InputError(
                f"There is no row {outside[0]}: rows are numbered from 1 to {self.numbered_rows}."
            )
        return numbers.astype(np.int64)

    def _is_in_order(self, index: Any) -> bool:
        """Whether a mask with this index has an entry for each row, in the table's order."""
        if self.sheet.index is not None:
            return bool(index.equals(self.sheet.index))
        return index.name != "row" and bool(np.array_equal(index, np.arange(self.numbered_rows)))

    def _labelled(self, labels: Any) -> Ints:
        index = self.sheet.index
        if index is None:
            if labels.name == "row":  # The index of a release.
                return self.numbers_of(labels.to_numpy())
            raise InputError(
                f"{self.sheet.name} was not given as a DataFrame, so a pandas Index names none of its rows. "
                "Give a list of row numbers from 1, or a boolean mask."
            )
        if (unknown := labels[~labels.isin(index)]).size:
            raise InputError(f"The table's index has no label {unknown.tolist()[0]!r}.")
        places = np.flatnonzero(index.isin(labels))
        if len(places) > len(labels) or (len(places) < len(labels) and not index.is_unique):
            raise InputError("The table's index repeats some of these labels. Give a boolean mask instead.")
        return self.rows_of_lines(places)
