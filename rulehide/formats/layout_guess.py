"""Guesses whether a file holds transactions, and in which layout. Only `init` acts on a guess."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rulehide.base.errors import InputError
from rulehide.data.layouts.flags import read_flag
from rulehide.data.layouts.layout import item_name
from rulehide.data.layouts.list_cells import is_bracketed
from rulehide.data.sheet import Column, Sheet
from rulehide.formats.heading import SAMPLE_ROWS, is_header
from rulehide.formats.table_format import Rows, TableFile
from rulehide.formats.tables import format_of

CLASS_NAME = re.compile(r"class|label|target|outcome", re.IGNORECASE)

_ITEM = re.compile(r"item|product|article|basket|sku\b|stock.?code|description", re.IGNORECASE)
_ORDER = re.compile(
    r"(?<![a-z])(order|invoice|transaction|receipt|basket|ticket|bill|session|tid\b)", re.IGNORECASE
)
_BUYER = re.compile(r"member|customer|client|user", re.IGNORECASE)
_DAY = re.compile(r"date|day|time", re.IGNORECASE)
_ID = re.compile(r"(\b|_)id$", re.IGNORECASE)

Roles = dict[str, Any]
"""Arguments of `Problem`. A table has none."""


def guess_layout(file: TableFile) -> Roles:
    as_baskets = replace(file, options=replace(file.options, is_ragged=True))
    first_rows = format_of(as_baskets).first_rows
    with suppress(InputError):
        if first_rows and (roles := as_lines(first_rows(as_baskets))):
            return roles
    as_items = replace(file, options=replace(file.options, holds_items=True))
    sheet = format_of(as_items).read(as_items)
    if sheet.declared_class or any(map(CLASS_NAME.fullmatch, sheet.names)):
        return {}
    return _as_lists(sheet) or _as_flags(sheet) or _as_pairs(sheet)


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
    are_rising = not header and min(sizes) > 4 and all(map(_is_rising, [rows[0], *baskets]))
    are_lists = set(sizes) == {1} and any(re.search(r"[,;|]", basket[0]) for basket in baskets)
    if not (is_ragged or are_rising or are_lists):
        return {}
    roles: Roles = {"layout": "baskets", **({"header": True} if header else {})}
    firsts = [row[0] for row in body]
    if header and header[0] and all(text == str(len(b) - 1) for text, b in zip(firsts, baskets, strict=True)):
        roles["drop"] = header[:1]
    elif header and header[0] and len(set(firsts)) == len(firsts) and min(sizes) > 1:
        roles["id_columns"] = header[:1]
    return roles


def _is_rising(cells: Sequence[str]) -> bool:
    numbers = [cell.strip() for cell in cells if cell.strip() not in ("", "-1", "-2")]
    return all(n.isdecimal() and len(n) < 19 for n in numbers) and all(
        a < b for a, b in pairwise(map(int, numbers))
    )


def _as_lists(sheet: Sheet) -> Roles:
    def holds_lists(column: Column) -> bool:
        top = [value for value in column.values[:SAMPLE_ROWS] if value]
        is_named = _ITEM.search(column.name) and 2 * sum("," in value for value in top) > len(top)
        return (
            column.lists is not None
            or (bool(top) and all(map(is_bracketed, top)))
            or bool(is_named and len(sheet.columns) <= 3)
        )

    lists = [column.name for column in sheet.columns if holds_lists(column)]
    ids = _ids(sheet)
    if len(lists) != 1 or not (_ITEM.search(lists[0]) or len(ids) + 1 == len(sheet.columns)):
        return {}
    return {"layout": "baskets", "id_columns": ids[:1], "item_column": lists[0]}


def _as_flags(sheet: Sheet) -> Roles:
    ids = _ids(sheet)
    flags = [column for column in sheet.columns if column.name not in ids]
    values = {value for column in flags for value in column.values[:5]} - {"", "?"}
    if len(flags) < 5 or any(len(column.values) > 3 for column in flags):
        return {}
    if not all(
        read_flag(value) is not None and (value.isalpha() or item_name(value) in ("0", "1"))
        for value in values
    ):
        return {}
    return {
        "layout": "flags",
        "drop": sheet.names[: sheet.has_row_names],
        "id_columns": ids[sheet.has_row_names :][:1],
    }


def _as_pairs(sheet: Sheet) -> Roles:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [c.name for c in sheet.columns if pattern.search(c.name) and 1 < len(c.values) < sheet.rows]

    orders = [name for name in named(_ORDER) if not _DAY.search(name)]
    ids = orders[:1] or [*named(_BUYER)[:1], *named(_DAY)[:1] * bool(named(_BUYER))]
    items = [name for name in named(_ITEM) if name not in ids]
    if not ids or not items:
        return {}
    # A name tells a reader more than a code.
    item = max(items, key=lambda name: len("".join(sheet.column(name).values)))
    return {"layout": "pairs", "id_columns": ids, "item_column": item}


def _ids(sheet: Sheet) -> list[str]:
    unique = [
        column.name
        for column in sheet.columns
        if len(column.values) == sheet.rows > 2 and column.lists is None
    ]
    return [n for n in unique if _ORDER.search(n) or _ID.search(n) or n in sheet.names[: sheet.has_row_names]]
