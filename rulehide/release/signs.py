"""Recognises the columns that would tell what was removed. A *sign* says how, after the column's name."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from rulehide.base.arrays import Floats, Ints
from rulehide.data.bins import read_number
from rulehide.data.data import Data
from rulehide.data.layouts import kept_lines
from rulehide.data.numbering import FEWEST_IN_SEQUENCE, USUAL, is_consecutive, numbers_transactions
from rulehide.data.sheet import Column

LEAST_CORRELATION = 0.5
LINES_TO_ADD_UP = 40

NUMBERING = "holds consecutive numbers, whose holes show what went"
ROW_NAMES = "holds R's or pandas' row names"
FORMULA = "has a formula that draws on other rows"
RUNNING_SUM = "is a running total, whose steps give what went"

_RUNNING = re.compile(r"running.?(total|sum|balance)|cumul|cum.?sum", re.IGNORECASE)
_TOTAL = re.compile(r"total|amount|\bsum|_sum|spen[dt]|price|value|revenue|count\b|items|size", re.IGNORECASE)


def signs_of_rows(table: Data, columns: Sequence[Column]) -> dict[str, str]:
    """Those of these columns that would show which rows went."""
    sheet, lines = table.sheet, kept_lines(table)
    firsts = lines
    if table.number_of_line is not None:
        firsts = lines[np.unique(table.number_of_line[lines], return_index=True)[1]]
    signs = dict.fromkeys(_running_sums(sheet.columns, lines), RUNNING_SUM)
    for column in columns:
        if column.name in table.encoding.id_columns:
            is_numbering = numbers_transactions(column, table, firsts)
        else:
            is_quantity = column.name in table.encoding.bins
            is_numbering = is_consecutive(column, lines, is_quantity)
            is_numbering = is_numbering or (
                firsts is not lines and is_consecutive(column, firsts, is_quantity)
            )
        if is_numbering or column.name in sheet.implied:
            signs[column.name] = NUMBERING
        elif column.name in sheet.derived_columns:
            signs[column.name] = FORMULA
        elif (
            column is sheet.columns[0]
            and sheet.has_row_names
            and column.name not in table.encoding.id_columns
        ):
            signs[column.name] = ROW_NAMES
    return {column.name: signs[column.name] for column in columns if column.name in signs}


def signs_of_items(table: Data, columns: Sequence[Column]) -> dict[str, str]:
    """Those of these carried columns that would show which items went."""
    signs = {column.name: _sign_of_items(column, table) for column in columns}
    return {name: sign for name, sign in signs.items() if sign}


def _running_sums(columns: Sequence[Column], lines: Ints) -> Iterator[str]:
    """The columns whose steps are another's values, from either end; or that are named so, and rise."""
    top = lines[:LINES_TO_ADD_UP]
    if len(top) < FEWEST_IN_SEQUENCE:
        return
    numeric = (c for c in columns if c.lists is None and not np.isnan(_amount(c.cells(top[:1])[0] or "")))
    amounts = {c: np.array([_amount(text or "") for text in c.cells(top)]).round(6) for c in numeric}
    addends = {tuple(part) for own in amounts.values() for part in (own[1:], -own[:-1])}
    for column, own in amounts.items():
        steps = np.diff(own).round(6)
        is_sum = len(set(own)) > len(own) / 2 and len(set(steps)) > 1 and tuple(steps) in addends
        if is_sum or (_RUNNING.search(column.name) and (steps >= 0).all() and steps.any()):
            yield column.name


def _sign_of_items(column: Column, table: Data) -> str | None:
    if column.name in table.encoding.id_columns:
        return None
    if column.lists is not None:
        return "holds lists, which may name the removed items or count them"
    if column.name in table.sheet.derived_columns:
        return FORMULA
    lines = kept_lines(table)
    if table.number_of_line is not None and is_consecutive(column, lines):
        return "numbers the lines, so its holes show where items went"
    places = np.searchsorted(table.row_numbers, table.rows_of_lines(lines))
    numbers = amounts_in(column)[lines]
    is_number = ~np.isnan(numbers)
    if is_number.mean() < USUAL / 2:
        return "names the transaction's items" if _names_items(column, table, lines, places) else None
    order = np.argsort(places[is_number], kind="stable")
    return _sign_of_numbers(column.name, numbers[is_number][order], places[is_number][order], table)


def _sign_of_numbers(name: str, numbers: Floats, places: Ints, table: Data) -> str | None:
    """`places` ascend, and say which transaction each number belongs to."""
    known, starts, lines = np.unique(places, return_index=True, return_counts=True)
    least, most, sums = (way.reduceat(numbers, starts) for way in (np.minimum, np.maximum, np.add))
    sizes, several = table.holdings.sizes[table.distinct_of_row][known], lines > 1
    if not several.any() or (least == most)[several].mean() >= USUAL:
        if np.mean(most == sizes) >= USUAL:
            return "counts a transaction's items, and so shows which ones lost some"
        if _TOTAL.search(name) or _grows_with(most, sizes):
            return "looks like a transaction's total, from which subtraction gives what went"
        return None
    steps = (most - least)[several] / (lines[several] - 1)
    if np.median(steps) > 0 and np.mean(steps == np.median(steps)) >= USUAL:
        return "numbers the lines of a transaction, so its holes show where items went"
    changes = np.diff(numbers)[np.diff(places) == 0]
    if len(changes) >= FEWEST_IN_SEQUENCE and max(np.mean(changes > 0), np.mean(changes < 0)) >= USUAL:
        return RUNNING_SUM
    if np.median(sums) and np.isclose(sums, np.median(sums), rtol=0.02).mean() >= USUAL:
        return "holds each line's share of its transaction, so the shares that are left fall short"
    return None


def _names_items(column: Column, table: Data, lines: Ints, places: Ints) -> bool:
    """Whether its text mostly holds two or more of the items of its own transaction."""
    baskets = table.holdings.take(table.distinct_of_row[places[:1000]])
    named = [
        sum(table.item_text(item).casefold() in (text or "").casefold() for item in baskets.at(at).tolist())
        > 1
        for at, text in enumerate(column.cells(lines[:1000]))
        if baskets.sizes[at] > 1
    ]
    return bool(named) and 2 * sum(named) > len(named)


def amounts_in(column: Column) -> Floats:
    """Each line's number, or NaN."""
    return np.array([*map(_amount, column.values), np.nan])[column.codes]


def _amount(text: str) -> float:
    """It may have a currency's sign, and separators of thousands."""
    text = re.sub(r"^[A-Z]{3} | [A-Z]{3}$", "", text).strip("$€£¥% ")
    number = read_number(text)
    if number is None:
        number = read_number(re.sub(r"(?<=\d)[.,' ](?=\d{3}(?!\d))", "", text))
    return np.nan if number is None or abs(number) > 1e100 else float(number)


def _grows_with(numbers: Floats, sizes: Ints) -> bool:
    varies = len(sizes) >= FEWEST_IN_SEQUENCE and np.ptp(numbers) > 0 and np.ptp(sizes) > 0
    return bool(varies and np.corrcoef(numbers, sizes)[0, 1] >= LEAST_CORRELATION)
