"""Turns a sheet in one of the three layouts of transactions into the data D."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.errors import InputError
from rulehide.data.bins import read_number
from rulehide.data.data import Attribute, Encoding
from rulehide.data.encoding import markers_of, named_ignore, with_exact_names
from rulehide.data.list_cells import ListCells
from rulehide.data.sheet import MISSING, Column, Sheet, cell_text
from rulehide.data.totals import Total, blanked, find_totals, lines_set_aside
from rulehide.data.transactions import Transactions, item_order

MAX_ITEMS = 10_000_000
MAX_BASKET = 100_000
ITEM = "item"
"""The name of the items' column, where the data gives it none."""
OPPOSITES = {"true": "false", "yes": "no", "t": "f", "y": "n"}

_WHOLE = re.compile(r"-?[0-9]+\.0")


class Mentions(NamedTuple):
    """Line `lines[i]` of the sheet names the item `names[codes[i]]`. The name "" is no item."""

    names: Sequence[str]
    lines: Ints
    codes: Ints


def encode_transactions(sheet: Sheet, given: Encoding, *, may_be_empty: bool = False) -> Transactions:
    """In the result's encoding, every column that is carried along is ignored or dropped."""
    encoding = _with_roles(sheet, given)
    totals = find_totals(sheet, np.ones(sheet.rows, dtype=bool), encoding.totals, _codes(sheet, encoding))
    number_of_line = _number_of_line(sheet, encoding, lines_set_aside(totals))
    numbered = np.arange(1, sheet.rows + 1) if number_of_line is None else number_of_line
    # A line that adds up its own receipt goes with that receipt, and tells nothing of the others.
    totals = tuple(
        one for one, lines in zip(totals, _lines_beside(totals, numbered), strict=True) if not lines
    )
    aside = lines_set_aside(totals)
    row_numbers = np.delete(np.arange(1, numbered.max() + 1), numbered[aside] - 1)
    found = [mentions(blanked(column, aside), encoding, sheet) for column in item_columns(sheet, encoding)]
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


def _codes(sheet: Sheet, encoding: Encoding) -> set[str]:
    """The columns whose numbers name something, and so add up to nothing."""
    items = () if encoding.layout == "flags" else (column.name for column in item_columns(sheet, encoding))
    return {*encoding.id_columns, *items}


def _lines_beside(totals: Sequence[Total], numbered: Ints) -> list[int]:
    """For each of these lines, how many of its transaction's lines are no totals."""
    lines = [total.line for total in totals]
    others: list[int] = np.bincount(np.delete(numbered, lines), minlength=numbered.max() + 1)[
        numbered[lines]
    ].tolist()
    return others


def item_columns(sheet: Sheet, encoding: Encoding) -> list[Column]:
    carried = {*encoding.ignore, *encoding.drop}
    return [column for column in sheet.columns if column.name not in carried]


def mentions(column: Column, encoding: Encoding, sheet: Sheet) -> Mentions:
    """The items in one column, in the order in which they are written."""
    if encoding.layout == "flags":
        if column.lists is not None:
            return Mentions(list(map(item_name, column.values)), column.lists.owners, column.lists.members)
        lines = np.flatnonzero(is_present(column, encoding, sheet.name)[column.codes])
        return Mentions([item_name(column.name)], lines, np.zeros(len(lines), dtype=np.int32))
    if holds_list_texts(column, encoding, sheet):
        cells = ListCells(column.values)
        parsed = list_column(column.name, [*map(cells.items, column.values), []])
        column = parsed.take(np.where(column.codes == MISSING, len(column.values), column.codes))
    markers = markers_of(column, encoding)
    names = ["" if value in markers else item_name(value) for value in column.values]
    if column.lists is not None:
        return Mentions(names, column.lists.owners, column.lists.members)
    lines = np.flatnonzero(np.array([*map(bool, names), False])[column.codes])
    return Mentions(names, lines, column.codes[lines])


def item_numbers(found: Mentions, numbers: dict[str, int]) -> Ints:
    return np.array([numbers.get(name, MISSING) for name in found.names], dtype=np.int32)[found.codes]


def holds_list_texts(column: Column, encoding: Encoding, sheet: Sheet) -> bool:
    is_alone = len(sheet.columns) - len(encoding.ignore) - len(encoding.drop) == 1
    return encoding.layout == "baskets" and column.lists is None and is_alone


def item_name(text: str) -> str:
    """One empty cell makes pandas write a column's 7 as 7.0."""
    return text[:-2] if text.endswith(".0") and _WHOLE.fullmatch(text) else text


def list_column(name: str, baskets: Iterable[Iterable[object]]) -> Column:
    index: dict[str, int] = {}
    members: list[int] = []
    starts = [0]
    for basket in baskets:
        members += [index.setdefault(i if type(i) is str else cell_text(i), len(index)) for i in basket]
        starts.append(len(members))
    return Column.of_lists(name, index, Lists(np.array(starts), np.array(members, dtype=np.int32)))


def read_flag(text: str) -> bool | None:
    if (word := text.lower()) in OPPOSITES or word in OPPOSITES.values():
        return word in OPPOSITES
    number = read_number(text)
    return None if number is None or number < 0 else number > 0


def is_present(column: Column, encoding: Encoding, place: str) -> Bools:
    """For each value of a column of flags, and last for a cell with no text."""
    markers = markers_of(column, encoding) | {""}
    flags = [value not in markers and read_flag(value) for value in column.values]
    if None in flags:
        code = flags.index(None)
        raise InputError(
            f"{place}: row {np.argmax(column.codes == code) + 1:,}, column {column.name!r} holds "
            f"{column.values[code][:40]!r}, which is no flag such as 1, 0, true or no. If the column is no "
            "item, name it with --id, --ignore or --drop. If this marks an absent item, add it to "
            "--missing-values."
        )
    return np.array([*flags, False], dtype=bool)


def free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _with_roles(sheet: Sheet, given: Encoding) -> Encoding:
    unread = tuple(name for name in sheet.nested if sheet.column(name).lists is None)
    encoding = with_exact_names(replace(sheet, nested=unread), given, has_class=False)
    layout, ids, item = encoding.layout, encoding.id_columns, encoding.item_column
    if given.class_column is not None:
        raise InputError(f'Transactions have no class. Leave out class, or layout = "{layout}".')
    if encoding.missing != "no-item":
        raise InputError(f'A missing cell is no item, so missing cannot be "{given.missing}".')
    if layout == "flags" and item is not None:
        raise InputError('With layout = "flags" each item has a column of its own, so leave out item.')
    if item is not None and item in {*ids, *encoding.drop}:
        raise InputError(f"{item!r} holds the items, so it cannot be the id or be dropped.")
    if layout == "pairs" and (not ids or item is None):
        raise InputError(
            'layout = "pairs" needs the columns that name a transaction (--id) and the one that holds its '
            f"item (--item). {sheet.name} has {', '.join(map(repr, sheet.names[:12]))}."
        )
    if layout == "pairs" and (dropped := [name for name in ids if name in encoding.drop]):
        raise InputError(f"{dropped[0]!r} tells which lines are one transaction, so it cannot be dropped.")
    carried = {*encoding.ignore, *encoding.drop, *ids, *sheet.names[: sheet.has_row_names]}
    holding = [item] if item is not None else [name for name in sheet.names if name not in carried]
    if len(lists := [name for name in holding if sheet.column(name).lists is not None]) > 1:
        raise InputError(f"{sheet.name} has several columns of lists. Name the items' column with --item.")
    if lists and layout == "pairs":
        raise InputError(f'{sheet.name}: the column {item!r} holds lists, so the layout is "baskets".')
    if not (used := set(lists or holding)):
        raise InputError(f"{sheet.name} has no column left for the items. Ignore or drop fewer.")
    if binned := [name for name in encoding.bins if name in used]:
        raise InputError(f"{binned[0]!r} holds items, which take no bins.")
    return replace(encoding, ignore=tuple(n for n in sheet.names if n not in used and n not in encoding.drop))


def _number_of_line(sheet: Sheet, encoding: Encoding, totals: Ints) -> Ints | None:
    """Pairs are numbered by first appearance. In the other layouts only totals may share an id."""
    if not encoding.id_columns:
        return None
    keys = np.zeros(sheet.rows, dtype=np.int64)
    for column in map(sheet.column, encoding.id_columns):
        markers = markers_of(column, encoding)
        is_missing = np.array([*(value in markers for value in column.values), True])[column.codes]
        is_missing[totals] = False
        if encoding.layout == "pairs" and is_missing.any():
            raise InputError(
                f"{sheet.name}: row {is_missing.argmax() + 1:,} has no {column.name!r}, so it is in no "
                "transaction. Fill it in, or delete the row."
            )
        keys = keys * (len(column.values) + 1) + column.codes + 1
        _, firsts, keys = np.unique(keys, return_index=True, return_inverse=True)
    if encoding.layout == "pairs":
        return firsts.argsort().argsort()[keys] + 1
    if (repeats := np.setdiff1d(np.flatnonzero(firsts[keys] != np.arange(sheet.rows)), totals)).size:
        raise InputError(
            f"{sheet.name}: rows {firsts[keys[repeats[0]]] + 1:,} and {repeats[0] + 1:,} have the same id. "
            "If they are one transaction, use --layout pairs. If not, name the column with --ignore."
        )
    return None
