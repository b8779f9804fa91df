"""What a miner is given, and what it gives back."""

from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern, Counts


class Contents(NamedTuple):
    """The rows of a release: so many copies of each distinct row of D, and the rows that were edited."""

    counts: Ints
    edited: Lists | None = None

    @property
    def rows(self) -> int:
        return int(self.counts.sum()) + (0 if self.edited is None else len(self.edited.starts) - 1)

    def listed(self, table: Data) -> tuple[Lists, Ints]:
        """Some rows' items, and the copies of each."""
        whole, edited = table.holdings, self.edited
        if edited is None:
            return whole, self.counts
        counts = np.append(self.counts, np.ones(len(edited.starts) - 1, dtype=np.int64))
        return whole.then(edited), counts


class Mined(NamedTuple):
    rules: dict[CodedPattern, Counts]
    """Shortest first."""
    work: int
    """About a nanosecond each."""
    is_whole: bool = True
    """False if the release has too many patterns to be worth mining, and these are only the shortest."""
