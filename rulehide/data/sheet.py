"""A table as the user brought it: named columns of text, before any mining choice."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rulehide.base.arrays import Ints, Lists
from rulehide.base.errors import InputError, nearest
from rulehide.data.origin import Origin

if TYPE_CHECKING:
    import pandas as pd

MISSING = -1
MAX_COLUMNS = 10_000
MAX_ROWS = 50_000_000
MAX_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`. The code MISSING is a cell with no text at all, such as NaN."""

    name: str
    values: tuple[str, ...]
    codes: Ints
    null: str | None = None
    """The text given to the format's own nulls. It is missing whatever `missing_values` says."""
    literal: str | None = None
    """A text that the format marks as a true value, as ARFF does with a quoted '?'."""
    as_written: Column | None = None
    """For a column that the file declares numeric: its cells before 1 and 1.0 were made one value."""
    lists: Lists | None = None
    """For a column of baskets: each row's items, as places in `values`. Its codes are all MISSING."""

    @classmethod
    def of(cls, name: str, texts: Iterable[str], codes: Ints, null: str | None = None) -> Column:
        """Trims the texts, merges equal ones and forgets unused ones, so that every format reads alike."""
        every = [*texts, null or ""]
        used = np.zeros(len(every), dtype=bool)
        used[codes] = True
        trimmed = list(map(str.strip, compress(every, used.tolist())))
        values, recode = tuple(dict.fromkeys(trimmed)), np.cumsum(used, dtype=np.int32) - 1
        if len(values) < len(trimmed):
            index = {value: at for at, value in enumerate(values)}
            recode[used] = [index[text] for text in trimmed]
        return cls(name, values, recode[codes], null)

    @classmethod
    def of_lists(cls, name: str, texts: Iterable[str], lists: Lists) -> Column:
        items = cls.of(name, texts, lists.members)
        nothing = np.full(len(lists.starts) - 1, MISSING, dtype=np.int32)
        return cls(name, items.values, nothing, "", lists=lists._replace(members=items.codes))

    @property
    def counts_from_one(self) -> bool:
        """Whether its values are 1, 2, 3 and so on, with no hole."""
        return set(self.values) == {str(number + 1) for number in range(len(self.values))}

    def cells(self, positions: Ints) -> NDArray[np.object_]:
        """Texts and None, or lists of texts."""
        values = np.array([*self.values, None], dtype=object)
        if self.lists is None:
            return values[self.codes[positions]]
        starts, members = self.lists.take(positions)
        items = values[members].tolist()
        return np.fromiter((items[a:b] for a, b in pairwise(starts.tolist())), object, len(positions))

    def take(self, positions: Ints) -> Column:
        if self.lists is not None:
            return Column.of_lists(self.name, self.values, self.lists.take(positions))
        taken = Column.of(self.name, self.values, self.codes[positions], self.null)
        return replace(taken, literal=self.literal)


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: tuple[Column, ...]
    name: str = "the table"
    origin: Origin = field(default_factory=Origin)
    warnings: tuple[str, ...] = ()
    decimal_comma: bool = False
    """Whether 1,234 is known to be a little over one."""
    declared_class: str | None = None
    """The column that the file itself marks as the class, as Orange and KEEL do."""
    row_labels: tuple[str, ...] = ()
    """Columns that name the rows, such as a pandas index. They are released, but no rule uses them."""
    nested: tuple[str, ...] = ()
    """Columns of lists or records. Their cells are not read, so they must be dropped."""
    hidden: tuple[str, ...] = ()
    """Columns that a spreadsheet does not show."""
    implied: tuple[str, ...] = ()
    """Row labels that the file stores as a range, not as cells."""
    title: str = ""
    """Some of the titles and comments that the file has beside its rows."""
    derived_columns: tuple[str, ...] = ()
    derived_rows: frozenset[int] = frozenset()
    """Where a spreadsheet's formulas draw on other rows: whole columns, and the places of other lines."""
    given: Any = None
    """The caller's own DataFrame, Series or list, if the data came from Python."""
    arrow_type: type | None = None
    """The type of the caller's object, if `given` was made from it through the Arrow interface."""

    def __post_init__(self) -> None:
        require_distinct_names(self.name, self.names)
        if not self.columns or self.rows == 0:
            raise InputError(f"{self.name} has no rows.")
        require_size(self.name, self.rows, len(self.columns))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Sheet:
        if frame.ndim != 2:
            raise InputError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
        require_size("the table", *frame.shape)
        columns = (text_column(str(name).strip(), frame.iloc[:, at]) for at, name in enumerate(frame.columns))
        return cls(tuple(columns), given=own_copy(frame))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.columns[0].codes)

    @property
    def has_row_names(self) -> bool:
        """Whether the first column alone has no name, as R and pandas write their row labels."""
        first, *others = self.columns
        is_alone = first.name == "A1" and bool(others) and "A2" not in self.names
        return is_alone and len(first.values) == self.rows

    @property
    def index(self) -> pd.Index | None:
        """That of the caller's DataFrame or Series."""
        return self.given.index if hasattr(self.given, "iloc") else None

    def detached(self) -> Sheet:
        """The cells alone, without the file's bytes or the caller's object."""
        return replace(self, origin=Origin(), given=None, arrow_type=None)

    def column(self, name: object) -> Column:
        """Matches exactly, then ignoring case where that is unambiguous."""
        text = str(name).strip()
        matches = [column for column in self.columns if column.name == text] or [
            column for column in self.columns if column.name.casefold() == text.casefold()
        ]
        if len(matches) != 1:
            raise InputError(f"{self.name} has no column {text!r}. {nearest(text, self.names)}")
        return matches[0]

    def default_class(self, unused: Collection[str] = ()) -> str:
        """The class that the file declares, or else its last column of data that is not `unused`."""
        choices = [name for name in self.names if name not in {*unused, *self.row_labels}]
        if self.declared_class in choices:
            return self.declared_class
        return (choices or self.names)[-1]

    def require_nested_dropped(self, drop: Collection[str]) -> None:
        for name in self.nested:
            if name not in drop:
                raise InputError(
                    f"{self.name}: column {name!r} holds lists or records, and a cell must be a single "
                    "value. Leave it out with --drop. If its lists are baskets, use --layout baskets."
                )

    def hashed_columns(self, drop: Collection[str], not_items: Collection[str]) -> list[Column]:
        """The cells that a problem's hash covers. Numbers that are binned or ignored count as written."""
        return [
            column.as_written if column.as_written and column.name in not_items else column
            for column in self.columns
            if column.name not in drop and column.name not in self.implied
        ]

    def to_frame(self, positions: Ints, without: Collection[str] = ()) -> pd.DataFrame:
        """The rows at 0-based `positions`; a caller's table keeps its index, columns and dtypes."""
        import pandas as pd

        wanted = [at for at, name in enumerate(self.names) if name not in without]
        if isinstance(self.given, pd.DataFrame):
            return self.given.iloc[positions, wanted]
        cells = {self.columns[at].name: self.columns[at].cells(positions) for at in wanted}
        return pd.DataFrame(cells, index=pd.Index(positions + 1, name="row"))


def own_copy(data: Any, is_new: bool = False) -> Any:
    """A DataFrame, a Series, a list of baskets or a cell, so that later changes to one leave the other.

    Of a frame or series that `is_new`, only the lists in its cells are still shared.
    """
    if isinstance(data, list):
        return [own_copy(basket) if hasattr(basket, "copy") else basket for basket in data]
    if not hasattr(data, "iloc"):
        return data.copy() if hasattr(data, "copy") else data
    if data.ndim == 1:
        # Even pandas' deep copy shares the lists in its cells.
        is_mutable = data.dtype == object and any(
            hasattr(kind, "copy") for kind in set(map(type, data.array))
        )
        return data.map(own_copy) if is_mutable else data.copy(deep=not is_new)
    is_sparse = all(str(dtype).startswith("Sparse") for dtype in data.dtypes)  # pandas cannot change those.
    frame = data.copy(deep=not (is_new or is_sparse))
    for at in np.flatnonzero((frame.dtypes == np.dtype(object)).to_numpy()).tolist():
        frame.isetitem(at, own_copy(frame.iloc[:, at], is_new=True))
    return frame


def free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def require_size(name: str, rows: int, columns: int) -> None:
    for size, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"{name} has more than {limit:,} {unit}, which is the limit.")


def require_distinct_names(place: str, names: Iterable[str]) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(f"{place}: the column name {repeated[0]!r} is repeated.")


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would hold it. 1.0 is "1", since one NaN turns integers into floats."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value + 0).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def text_column(name: str, series: pd.Series) -> Column:
    if series.dtype == object:
        # As text first: 1 and True are equal as objects, and lists cannot be hashed.
        series = series.map(cell_text, na_action="ignore")
    codes, distinct = series.factorize()
    values = np.asarray(distinct) if distinct.dtype.kind == "f" else distinct
    return Column.of(name, map(cell_text, values), codes, null="")


def typed_like(values: np.ndarray, source: pd.Series) -> Any:
    """In the source's dtype, if that still holds every value."""
    import pandas as pd

    series = pd.Series(values, source.index, dtype=object)
    with suppress(TypeError, ValueError):
        return series.astype("category" if source.dtype == "category" else source.dtype)
    return series.infer_objects()
