"""The ways in which the lines of a sheet can hold the rows of D, one to a file."""

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import require_choice
from rulehide.base.settings import LAYOUTS
from rulehide.data.data import Data, Encoding
from rulehide.data.layouts.baskets import BasketsLayout
from rulehide.data.layouts.flags import FlagsLayout
from rulehide.data.layouts.layout import Layout, TableLayout
from rulehide.data.layouts.pairs import PairsLayout

NO_PAIRS: Ints = np.zeros((0, 2), dtype=np.int64)
NO_ROWS: Ints = np.zeros(0, dtype=np.int64)

_BY_NAME = {
    "table": TableLayout(),
    "baskets": BasketsLayout(),
    "pairs": PairsLayout(),
    "flags": FlagsLayout(),
}


def layout_named(name: object) -> Layout:
    """None is a table."""
    return _BY_NAME[require_choice("layout", name or "table", LAYOUTS)]


def layout_of(encoding: Encoding) -> Layout:
    return layout_named(encoding.layout)


def kept_lines(table: Data, removed_rows: Ints = NO_ROWS, pairs: Ints = NO_PAIRS) -> Ints:
    """The 0-based places in the sheet of the lines that stay. With nothing removed, those of D."""
    if table.number_of_line is None:
        return np.delete(table.row_numbers, table.positions(removed_rows)) - 1
    stays = np.isin(table.number_of_line, np.delete(table.row_numbers, table.positions(removed_rows)))
    stays[table.returns] = False
    for _, found, gone in layout_of(table.encoding).removed_mentions(table, pairs):
        stays[found.lines[gone]] = False
    return np.flatnonzero(stays)
