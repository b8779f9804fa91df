"""Guesses whether a file holds transactions, and in which layout. Only `init` acts on a guess."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from rulehide.base.errors import InputError
from rulehide.data.bins import read_number
from rulehide.data.layouts.flags import read_flag
from rulehide.data.layouts.layout import item_name
from rulehide.data.layouts.list_cells import ListCells, are_spaced_lists, is_bracketed
from rulehide.data.numbering import FEWEST_IN_SEQUENCE, ID_NAME, ORDER_NAME, USUAL, is_consecutive, is_id
from rulehide.data.sheet import Column, Sheet
from rulehide.formats.basket_dialects import ORANGE_EXTENSION, OtherData
from rulehide.formats.heading import SAMPLE_ROWS, is_header
from rulehide.formats.table_format import Rows, TableFile, extension_of
from rulehide.formats.tables import format_of

CLASS_NAME = re.compile(r"class|label|target|outcome", re.IGNORECASE)

_ITEM = re.compile(r"item|product|article|basket|sku\b|stock.?code|description", re.IGNORECASE)
_BUYER = re.compile(r"member|customer|client|user", re.IGNORECASE)
_DAY = re.compile(r"date|day|time", re.IGNORECASE)
_LIST = re.compile(r"item|products|articles|basket|cart|purchases|goods", re.IGNORECASE)

Roles = dict[str, Any]
"""Arguments of `Problem`. A table has none."""


def guess_layout(file: TableFile) -> Roles:
    """A file that cannot be read has no roles, and reading it as a table will say what is wrong."""
    as_baskets = replace(file, options=replace(file.options, is_ragged=True))
    try:
        first_rows = format_of(as_baskets).first_rows
        if first_rows and (roles := as_lines(first_rows(as_baskets))):
            return roles
        if first_rows and extension_of(file.path) == ORANGE_EXTENSION:
            return {"layout": "baskets"}
    except OtherData as error:
        raise InputError(f"{error} If it is a table, give --layout table.") from None
    except InputError:
        pass
    with suppress(InputError):
        return _as_columns(replace(file, options=replace(file.options, holds_items=True)))
    return {}


def _as_columns(file: TableFile) -> Roles:
    sheet = format_of(file).read(file)
    if sheet.declared_class or any(map(CLASS_NAME.fullmatch, sheet.names)):
        return {}
    if file.options.is_header_unknown and len(sheet.columns) <= 3 and _has_data_for_header(sheet):
        roles = _as_columns(replace(file, options=replace(file.options, header=False)))
        return roles and {**roles, "header": False}
    return _as_lists(sheet) or _as_flags(sheet) or _as_pairs(sheet) or _as_unnamed_pairs(sheet)


def _has_data_for_header(sheet: Sheet) -> bool:
    first, last = sheet.columns[0], sheet.columns[-1]
    is_list = is_bracketed(last.name) or re.search(r"\w[,;|] ?\w", last.name)
    return bool(is_list or last.name in last.values or first.name.isdecimal() or first.name in first.values)


def as_lines(rows: Rows) -> Roles:
    """Baskets differ in length and have no gaps, or are FIMI's rising numbers, or are lists in one cell."""
    header = [cell.strip() for cell in rows[0]] if is_header(rows) else []
    body = [[cell.strip() for cell in row] for row in rows[bool(header) :]]
    baskets = [[cell for cell in row if cell] for row in body]
    sizes = Counter(map(len, baskets))
    if len(body) < 4 or any(row[: len(basket)] != basket for row, basket in zip(body, baskets, strict=True)):
        return {}
    places = {(cell, at) for basket in baskets for at, cell in enumerate(basket)}
    items_move = len(places) > len({cell for cell, _ in places}) or len(set(map(len, body))) > 2
    are_distinct = 2 * sum(len(set(basket)) == len(basket) for basket in baskets) > len(baskets)
    is_ragged = len(sizes) > 2 and max(sizes.values()) < 0.9 * len(body) and items_move and are_distinct
    firsts = [row[0] for row in body]
    has_ids = not header and _are_ids(firsts) and min(sizes) > 1
    are_rising = not header and min(sizes) > 4 and all(_is_rising(b[has_ids:]) for b in baskets)
    are_lists = set(sizes) == {1} and any(re.search(r"[,;|]", basket[0]) for basket in baskets)
    if not (is_ragged or are_rising or are_lists):
        return {}
    roles: Roles = {"layout": "baskets", **({"header": True} if header else {})}
    if has_ids:
        roles |= {"header": False, "id_columns": ["A1"]}
    elif (
        header and header[0] and all(text == str(len(b) - 1) for text, b in zip(firsts, baskets, strict=True))
    ):
        roles["drop"] = header[:1]
    elif header and header[0] and len(set(firsts)) == len(firsts) and min(sizes) > 1:
        roles["id_columns"] = header[:1]
    return roles


def _are_ids(cells: list[str]) -> bool:
    if not len(set(cells)) == len(cells) >= 2 * FEWEST_IN_SEQUENCE:
        return False
    return _is_rising(cells) or is_consecutive(Column("", tuple(cells), np.arange(len(cells))))


def _is_rising(cells: Sequence[str]) -> bool:
    numbers = [cell.strip() for cell in cells if cell.strip() not in ("", "-1", "-2")]
    return all(n.isdecimal() and len(n) < 19 for n in numbers) and all(
        a < b for a, b in pairwise(map(int, numbers))
    )


def _as_lists(sheet: Sheet) -> Roles:
    """A column of lists that is named like one, or that has nothing but an id beside it."""
    ids = _ids(sheet)
    if len(sheet.columns) == 2 and is_id(sheet.columns[0]):
        ids = sheet.names[:1]
    others = [column for column in sheet.columns if column.name not in ids]
    named = [column for column in others if _ITEM.search(column.name) or _LIST.search(column.name)]
    lists = [column.name for column in named or (others * (len(others) == 1)) if _holds_lists(column, sheet)]
    if not lists and len(sheet.columns) <= 3:
        lists = [column.name for column in others if column.lists is not None]
    return {"layout": "baskets", "id_columns": ids[:1], "item_column": lists[0]} if lists else {}


def _holds_lists(column: Column, sheet: Sheet) -> bool:
    top = [value for value in column.values[:SAMPLE_ROWS] if value]
    if column.lists is not None or column.name in sheet.nested or (top and all(map(is_bracketed, top))):
        return True
    # Prose has commas and spaces too, so it takes a name for a list, or no column but an id beside it.
    is_named = bool(_LIST.search(column.name)) and not re.search("name|desc|title", column.name.lower())
    is_unnamed = not sheet.origin.has_header and len(sheet.columns) == 2
    if not (is_named or len(sheet.columns) <= 3) or all(read_number(text) is not None for text in top):
        return False
    is_spaced = (
        (is_named or is_unnamed) and 2 * len(top) > min(sheet.rows, SAMPLE_ROWS) and are_spaced_lists(top)
    )
    baskets = list(map(ListCells(top, is_spaced).items, top))
    items = [item for basket in baskets for item in basket]
    recur = len(set(items)) < len(items) and len(set(map(len, baskets))) > 1
    is_plain = bool(_ITEM.search(column.name)) and len(sheet.columns) <= 3
    return (is_plain or recur) and 2 * sum(len(basket) > 1 for basket in baskets) > len(top)


def _as_flags(sheet: Sheet) -> Roles:
    """Columns of truths, or a pivot table's counts. Beside a transaction's id there may be a few others."""
    ids = _ids(sheet) or [
        column.name for column in sheet.columns[:1] if _BUYER.search(column.name) and is_id(column)
    ]
    others = [column for column in sheet.columns if column.name not in ids]
    flags = list(filter(_holds_truths, others))
    if len(flags) < len(others) and ids[sheet.has_row_names :]:
        shares = {column: _share_of_zeros(column) for column in others}
        counts = [column for column in others if shares[column] or column in flags]
        flags = counts if np.mean([shares[column] for column in counts] or 0) > 1 / 3 else flags
    rest = [column.name for column in others if column not in flags]
    if len(flags) < 5 or (rest and (2 * len(rest) > len(flags) or not any(map(ORDER_NAME.search, ids)))):
        return {}
    return {
        "layout": "flags",
        "drop": sheet.names[: sheet.has_row_names],
        "id_columns": ids[sheet.has_row_names :][:1],
        "ignore": [*ids[sheet.has_row_names :][1:], *rest],
    }


def _holds_truths(column: Column) -> bool:
    return len(column.values) <= 3 and all(
        read_flag(value) is not None and (value.isalpha() or item_name(value) in ("0", "1"))
        for value in set(column.values) - {"", "?"}
    )


def _share_of_zeros(column: Column) -> float:
    """Of a column of counts, with its empty cells; else 0. A few faulty cells are left for the reader."""
    numbers = [read_number(value) for value in column.values]
    is_count = np.array([number is not None and number == number.to_integral() for number in numbers])
    is_empty = np.array([not value for value in column.values])[column.codes]
    zeros = np.array([number == 0 for number in numbers])[column.codes]
    # Goods that are sold by weight have fractions, but so has a table of measurements with gaps.
    if zeros.mean() < 0.5 and is_count[column.codes].sum() < USUAL * (~is_empty).sum():
        return 0
    return float((zeros | is_empty).mean())


def _as_pairs(sheet: Sheet) -> Roles:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [c.name for c in sheet.columns if pattern.search(c.name) and 1 < len(c.values) < sheet.rows]

    orders = [name for name in named(ORDER_NAME) if not _DAY.search(name)]
    ids = orders[:1] or [*named(_BUYER)[:1], *named(_DAY)[:1] * bool(named(_BUYER))]
    items = [name for name in named(_ITEM) if name not in ids]
    if not ids or not items:
        return {}
    # A name tells a reader more than a code.
    item = max(items, key=lambda name: len(re.sub(r"[\d.]", "", "".join(sheet.column(name).values))))
    return {"layout": "pairs", "id_columns": ids, "item_column": item}


def _as_unnamed_pairs(sheet: Sheet) -> Roles:
    """arules' `single`: ids and items that both recur, but seldom together. A table's rows would repeat."""
    if len(sheet.columns) not in (2, 3) or (len(sheet.columns) == 3 and sheet.origin.has_header):
        return {}
    # An id's lines mostly follow each other.
    ids, items = sorted(sheet.columns[:2], key=lambda column: np.count_nonzero(np.diff(column.codes)))
    pairs = np.unique(ids.codes.astype(np.int64) * len(items.values) + items.codes)
    recur = all(FEWEST_IN_SEQUENCE <= len(column.values) < USUAL * sheet.rows for column in (ids, items))
    if not recur or len(pairs) < USUAL * sheet.rows or np.ptp(np.bincount(ids.codes)) == 0:
        return {}
    return {"layout": "pairs", "id_columns": [ids.name], "item_column": items.name}


def _ids(sheet: Sheet) -> list[str]:
    labels = (*sheet.names[: sheet.has_row_names], *sheet.row_labels)
    unique = [c.name for c in sheet.columns if len(c.values) == sheet.rows > 2 and c.lists is None]
    return [name for name in unique if ORDER_NAME.search(name) or ID_NAME.search(name) or name in labels]
