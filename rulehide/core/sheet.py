"""A table as the user brought it: named columns of text, before any mining choice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rulehide.core.arrays import Ints
from rulehide.core.errors import InputError, nearest

if TYPE_CHECKING:
    import pandas as pd

MISSING = -1


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`. The code MISSING is a cell with no text at all, such as NaN."""

    name: str
    values: tuple[str, ...]
    codes: Ints


@dataclass(frozen=True, eq=False)
class Sheet:
    """`origin` is the caller's DataFrame, or what a reader needs to write a release in the same format."""

    columns: tuple[Column, ...]
    name: str = "the table"
    origin: object = None
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        repeated = [name for name, times in Counter(self.names).items() if times > 1]
        if repeated:
            raise InputError(f"{self.name}: the column name {repeated[0]!r} is repeated.")
        if not self.columns or self.rows == 0:
            raise InputError(f"{self.name} has no rows.")

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Sheet:
        columns = (_text_column(str(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns))
        return cls(tuple(columns), origin=frame.copy(deep=False))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.columns[0].codes)

    def column(self, name: str) -> Column:
        """Matches exactly, then ignoring case where that is unambiguous."""
        matches = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if column.name.casefold() == name.strip().casefold()
        ]
        if len(matches) != 1:
            raise InputError(f"{self.name} has no column {name!r}. {nearest(name, self.names)}")
        return matches[0]

    def to_frame(self, positions: Ints, without: Collection[str] = ()) -> pd.DataFrame:
        """The rows at 0-based `positions`; a caller's DataFrame keeps its index, columns and dtypes."""
        import pandas as pd

        wanted = [at for at, name in enumerate(self.names) if name not in without]
        if isinstance(self.origin, pd.DataFrame):
            return self.origin.iloc[positions, wanted]
        cells = {
            column.name: np.array([*column.values, None], dtype=object)[column.codes[positions]]
            for column in (self.columns[at] for at in wanted)
        }
        return pd.DataFrame(cells, index=pd.Index(positions + 1, name="row"))


def _text_column(name: str, series: pd.Series) -> Column:
    codes, distinct = series.factorize()
    texts, merged = np.unique(np.array([str(value) for value in distinct], dtype=object), return_inverse=True)
    return Column(name, tuple(texts), np.append(merged, MISSING)[codes].astype(np.int32))
