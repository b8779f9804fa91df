"""Pairs: a line for each item of a transaction, with the transaction's id."""

from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts.baskets import BasketsLayout
from rulehide.data.layouts.layout import Layout, id_keys
from rulehide.data.sheet import Sheet


class PairsLayout(Layout):
    """An item is removed with its whole line, so no cell changes."""

    has_line_per_item = True

    def sheet_of_frame(self, frame: Any, encoding: Encoding) -> Sheet:
        """A column of lists is read as one, so that `check_roles` can refuse it as the items."""
        return BasketsLayout().sheet_of_frame(frame, encoding)

    def check_roles(self, sheet: Sheet, encoding: Encoding) -> None:
        ids, item = encoding.id_columns, encoding.item_column
        if not ids or item is None:
            raise InputError(
                'layout = "pairs" needs the columns that name a transaction (--id) and the one that holds '
                f"its item (--item). {sheet.name} has {', '.join(map(repr, sheet.names[:12]))}."
            )
        if dropped := [name for name in ids if name in encoding.drop]:
            raise InputError(
                f"{dropped[0]!r} tells which lines are one transaction, so it cannot be dropped."
            )
        if sheet.column(item).lists is not None:
            raise InputError(f'{sheet.name}: the column {item!r} holds lists, so the layout is "baskets".')

    def number_of_line(self, sheet: Sheet, encoding: Encoding, totals: Ints) -> Ints:
        """Transactions are numbered by first appearance."""
        for column in map(sheet.column, encoding.id_columns):
            markers = markers_of(column, encoding)
            is_missing = np.array([*(value in markers for value in column.values), True])[column.codes]
            is_missing[totals] = False
            if is_missing.any():
                raise InputError(
                    f"{sheet.name}: row {is_missing.argmax() + 1:,} has no {column.name!r}, so it is in no "
                    "transaction. Fill it in, or delete the row."
                )
        firsts, keys = id_keys(sheet, encoding)
        return firsts.argsort().argsort()[keys] + 1
