"""Turns a sheet in one of the three layouts of transactions into the data D."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.data import Attribute, Encoding
from rulehide.data.encoding import listed, named_ignore, with_exact_names
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.layout import ITEM, item_columns, item_numbers
from rulehide.data.sheet import MISSING, Sheet, free_name
from rulehide.data.totals import Total, blanked, find_totals, lines_set_aside
from rulehide.data.transactions import Transactions, item_order

MAX_ITEMS = 10_000_000
MAX_BASKET = 100_000


def encode_transactions(sheet: Sheet, given: Encoding, *, may_be_empty: bool = False) -> Transactions:
    """In the result's encoding, every column that is carried along is ignored or dropped."""
    layout = layout_of(given)
    encoding = layout.settled(sheet, _with_roles(sheet, given))
    codes, returns = layout.code_columns(sheet, encoding), layout.returns(sheet, encoding)
    totals = find_totals(sheet, np.ones(sheet.rows, dtype=bool), encoding.totals, codes)
    number_of_line = layout.number_of_line(sheet, encoding, lines_set_aside(totals))
    numbered = np.arange(1, sheet.rows + 1) if number_of_line is None else number_of_line
    # A line that adds up its own receipt goes with that receipt, and tells nothing of the others.
    totals = tuple(
        one for one, lines in zip(totals, _lines_beside(totals, numbered), strict=True) if not lines
    )
    aside = np.union1d(lines_set_aside(totals), returns)
    row_numbers = np.flatnonzero(np.bincount(np.delete(numbered, aside)))
    found = [
        layout.mentions(blanked(column, aside), encoding, sheet) for column in item_columns(sheet, encoding)
    ]
    names = {each.names[at] for each in found for at in np.flatnonzero(np.bincount(each.codes)).tolist()}
    names.discard("")
    if not names and not may_be_empty:
        raise InputError(f"{sheet.name} has no item in any transaction.")
    if len(names) > MAX_ITEMS:
        raise InputError(f"{sheet.name} has more than {MAX_ITEMS:,} different items, which is the limit.")
    numbers = {name: item for item, name in enumerate(sorted(names, key=item_order))}
    items = np.concatenate([item_numbers(each, numbers) for each in found])
    rows = np.concatenate([each.lines for each in found])[items != MISSING]
    rows = np.searchsorted(row_numbers, numbered[rows])
    del found, numbered
    name = encoding.item_column or free_name(ITEM, {*encoding.ignore, *encoding.drop})
    table = Transactions.of(
        [Attribute(name, tuple(numbers))],
        rows,
        items[items != MISSING],
        row_numbers=row_numbers,
        totals=totals,
        returns=returns,
        named_ignore=named_ignore(sheet, given, encoding),
        number_of_line=number_of_line,
        sheet=sheet,
        encoding=replace(encoding, bins={n: b for n, b in encoding.bins.items() if n not in encoding.drop}),
        dropped_bins={name: bins for name, bins in encoding.bins.items() if name in encoding.drop},
    )
    if (sizes := table.holdings.sizes).max() > MAX_BASKET:
        raise InputError(
            f"{sheet.name}: transaction {sizes[table.distinct_of_row].argmax() + 1:,} has more than "
            f"{MAX_BASKET:,} items, which is the limit."
        )
    return table


def _lines_beside(totals: Sequence[Total], numbered: Ints) -> list[int]:
    """For each of these lines, how many of its transaction's lines are no totals."""
    lines = [total.line for total in totals]
    others: list[int] = np.bincount(np.delete(numbered, lines), minlength=numbered.max() + 1)[
        numbered[lines]
    ].tolist()
    return others


def _with_roles(sheet: Sheet, given: Encoding) -> Encoding:
    unread = tuple(name for name in sheet.nested if sheet.column(name).lists is None)
    named = [sheet.column(name).name for name in listed(given.item_column)]
    if nested := [name for name in unread if name in named or len(sheet.columns) == 1]:
        raise InputError(
            f"{sheet.name}: column {nested[0]!r} holds sequences of itemsets, or records. Give each "
            "transaction as one list of items, or each record a line of its own."
        )
    encoding = with_exact_names(replace(sheet, nested=unread), given, has_class=False)
    if not encoding.id_columns:
        encoding = replace(encoding, id_columns=layout_of(encoding).implied_ids(sheet, encoding))
    ids, item = encoding.id_columns, encoding.item_column
    if given.class_column is not None:
        raise InputError(f'Transactions have no class. Leave out class, or layout = "{encoding.layout}".')
    if encoding.missing != "no-item":
        raise InputError(f'A missing cell is no item, so missing cannot be "{given.missing}".')
    layout_of(encoding).check_roles(sheet, encoding)
    if item is not None and item in {*ids, *encoding.drop}:
        raise InputError(f"{item!r} holds the items, so it cannot be the id or be dropped.")
    carried = {*encoding.ignore, *encoding.drop, *ids, *sheet.names[: sheet.has_row_names]}
    holding = [item] if item is not None else [name for name in sheet.names if name not in carried]
    if len(lists := [name for name in holding if sheet.column(name).lists is not None]) > 1:
        raise InputError(f"{sheet.name} has several columns of lists. Name the items' column with --item.")
    if not (used := set(lists or holding)):
        raise InputError(f"{sheet.name} has no column left for the items. Ignore or drop fewer.")
    if binned := [name for name in encoding.bins if name in used]:
        raise InputError(f"{binned[0]!r} holds items, which take no bins.")
    return replace(encoding, ignore=tuple(n for n in sheet.names if n not in used and n not in encoding.drop))
