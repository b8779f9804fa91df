"""Pairs: a line for each item of a transaction, with the transaction's id."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.bins import read_number
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts.baskets import BasketsLayout
from rulehide.data.layouts.layout import Layout, id_keys
from rulehide.data.sheet import Column, Sheet

QUANTITY_NAME = re.compile(
    r"quantit|qty|menge|anzahl|cantidad|quantidade|aantal|antal|ilość|количество|数量"
    r"|(^|[_ ])units?([_ ]?s(ales|old))?$",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"[-\u2212] ?[\d.,][\d.,' ]*|\([\d.,]+\)|[\d.,]+-")
"""Accounts put a negative number in brackets, and SAP puts its sign last."""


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

    def returns(self, sheet: Sheet, encoding: Encoding) -> Ints:
        if encoding.quantity == "" or (column := quantity_column(sheet, encoding)) is None:
            return super().returns(sheet, encoding)
        return unsold_lines(column)

    def hints(self, table: Data) -> Iterator[str]:
        yield from super().hints(table)
        sheet, encoding = table.sheet, table.encoding
        if (quantity := quantity_column(sheet, encoding)) is None and encoding.quantity is None:
            for column in _carried(sheet, encoding):
                if (
                    any(map(_NEGATIVE.fullmatch, column.values))
                    and 2 * len(unsold_lines(column)) < sheet.rows
                ):
                    yield f"{column.name!r} is negative in places. If those are returns, use --quantity."
        elif quantity and len(table.returns):
            yield (
                f"Lines whose {quantity.name!r} is not positive are returns, and are neither mined nor "
                f"released: {len(table.returns):,} of {sheet.rows:,}, from row {table.returns[0] + 1:,}."
            )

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


def quantity_column(sheet: Sheet, encoding: Encoding) -> Column | None:
    """The one that the user names, or else the one with the plainest name for a quantity."""
    if encoding.quantity:
        return sheet.column(encoding.quantity)
    named = [column for column in _carried(sheet, encoding) if QUANTITY_NAME.search(column.name)]
    return next(filter(_counts_sales, sorted(named, key=lambda column: len(column.name))), None)


def unsold_lines(quantity: Column) -> Ints:
    is_unsold = [bool(_NEGATIVE.fullmatch(text)) or read_number(text) == 0 for text in quantity.values]
    return np.flatnonzero(np.array([*is_unsold, False])[quantity.codes])


def _counts_sales(column: Column) -> bool:
    """A column such as qty_returned is mostly 0."""
    is_zero = np.array([*(read_number(text) == 0 for text in column.values), False])[column.codes]
    return bool(is_zero.mean() < 0.5 and len(unsold_lines(column)) < len(column.codes))


def _carried(sheet: Sheet, encoding: Encoding) -> list[Column]:
    return [c for c in sheet.columns if c.name not in (*encoding.id_columns, encoding.item_column)]
