"""What a user should know about their table before they release it."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from string import ascii_letters
from typing import cast

import numpy as np

from rulehide.data.bins import read_number
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts import layout_of
from rulehide.data.numbering import FEWEST_IN_SEQUENCE
from rulehide.data.sheet import Column, Sheet
from rulehide.data.transactions import Transactions
from rulehide.formats.heading import top_rows
from rulehide.formats.layout_guess import as_lines
from rulehide.release.contents import SETTLE_TOTALS
from rulehide.release.signs import FORMULA

MANY_VALUES = 20
MOST_OF_A_KIND = 5
FOREIGN_MARKERS = frozenset(
    (".", "._", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "\\N", *(f".{x}" for x in ascii_letters))
)
"""How SAS, Stata, R, Excel, pandas and databases write a missing cell."""

_MAY_BE_SYNTAX = re.compile(r"[()\[\]{}:=;|\t\xa0#@]|^-")
_SYNTAX = re.compile(r"""^-[12]$|^@[A-Z_]+=|^# |#SUP|": ?["\d\[{]|^[\[{(]['"].*[\]})]$|\S\(0?\.\d+\)$""")
_WITH_NUMBER = re.compile(r"(.*\S)(?: ?= ?|[:(\[])-?[\d.]+[)\]]?")


def table_hints(table: Data, *, release_bins: bool = False) -> list[str]:
    """The reader's warnings, and hints about the columns."""
    encoding = table.encoding
    hints = [*table.sheet.warnings, *hidden_column_hints(table.sheet, encoding.drop), *_totals_hints(table)]
    if not table.is_table:
        return [*hints, *_item_hints(table)]
    released = [column for column in table.sheet.columns if column.name not in encoding.drop]
    as_they_are = [column for column in released if column.name not in (*encoding.ignore, *encoding.bins)]
    with_numbers = [column for column in released if not (release_bins and column.name in encoding.bins)]
    hints += [
        *_basket_hint(table.sheet),
        *_marker_hints(as_they_are, encoding),
        *few([hint for column in as_they_are for hint in _case_variants(column)]),
        *few([_unique_hint(column, encoding) for column in as_they_are if is_near_unique(column, encoding)]),
    ]
    if numeric := [repr(column.name) for column in with_numbers if _keeps_numbers(column, encoding)]:
        hints.append(
            f"A release keeps the numbers in {', '.join(numeric)}, so other bins may reveal a hidden rule. "
            "--release-bins writes the bins in their place."
        )
    return hints


def hidden_column_hints(sheet: Sheet, drop: Collection[str] = ()) -> list[str]:
    return [
        f"{sheet.name}: the column {name!r} is hidden, but it is read, and a release shows it. "
        "Leave it out with --drop."
        for name in sheet.hidden
        if name not in drop
    ]


def is_numeric(column: Column, encoding: Encoding) -> bool:
    markers = markers_of(column, encoding)
    return all(value in markers or read_number(value) is not None for value in column.values)


def is_near_unique(column: Column, encoding: Encoding) -> bool:
    """Whether most filled cells hold a value of their own."""
    if len(column.values) < MANY_VALUES:
        return False
    markers = markers_of(column, encoding)
    is_value = np.array([*(value not in markers for value in column.values), False])
    return bool(2 * is_value.sum() > is_value[column.codes].sum())


def _marker_hints(columns: list[Column], encoding: Encoding) -> Iterator[str]:
    found: dict[str, str] = {}
    for column in columns:
        for marker in sorted(FOREIGN_MARKERS.intersection(column.values) - markers_of(column, encoding)):
            found.setdefault(marker, column.name)
    for marker, name in list(found.items())[:MOST_OF_A_KIND]:
        yield (
            f"Column {name!r} has {marker!r}, which counts as a value. If it stands for a missing cell, "
            "add it to --missing-values."
        )


def _basket_hint(sheet: Sheet) -> Iterator[str]:
    rows = list(top_rows(sheet))
    if sheet.origin.has_header:
        rows.insert(0, ["" if name in sheet.origin.unnamed else name for name in sheet.names])
    if as_lines(rows):
        yield f"{sheet.name} looks like baskets of items, but is read as a table. Use --layout baskets."


def _item_hints(table: Data) -> Iterator[str]:
    items = table.attributes[0]
    named = Column(items.name, items.values, np.arange(0))
    yield from _case_variants(named)
    if (item := unparsed_item(table)) is not None:
        yield f"The item {item[:60]!r} looks like a piece of the file's syntax, so the file may be misread."
    for marker in sorted(FOREIGN_MARKERS.intersection(items.values))[:1]:
        yield f"{marker!r} counts as an item. If it stands for an empty cell, add it to --missing-values."
    if table.rows >= FEWEST_IN_SEQUENCE and table.holdings.sizes.max() == 1:
        yield "No transaction has more than one item. Are the layout, the id and the separator right?"
    yield from layout_of(table.encoding).hints(table)


def unparsed_item(table: Data) -> str | None:
    """An item that looks like a piece of JSON or of a list, like several items, or like one with a number."""
    if table.is_table:
        return None
    known = cast(Transactions, table).item_numbers
    for name in filter(_MAY_BE_SYNTAX.search, known):
        is_unbalanced = sum(map(name.count, "([{")) != sum(map(name.count, ")]}"))
        if _SYNTAX.search(name) or (is_unbalanced and re.search(r"""[\[\]{}]|\(['"]|['"]\)""", name)):
            return name
        if (numbered := _WITH_NUMBER.fullmatch(name)) and numbered[1] in known:
            return name
        if len(parts := re.split(r"[;|\t\xa0]", name)) > 1 and any(part.strip() in known for part in parts):
            return name
    return None


def _totals_hints(table: Data) -> Iterator[str]:
    if aside := [total for total in table.totals if total.is_set_aside]:
        more = f", as are {len(aside) - 1:,} more" if aside[1:] else ""
        yield f"{aside[0].text}, so it is set aside as totals{more}. If it is data, use --totals keep."
    doubtful = [total for total in table.totals if not total.is_set_aside]
    if doubtful and table.encoding.totals != "keep":
        yield f"{doubtful[0].text}, so it may be a row of totals, but counts as data. {SETTLE_TOTALS}"
    for name in (name for name in table.sheet.derived_columns if name in table.encoding.drop):
        yield f"Column {name!r} {FORMULA}, so it is neither used nor released."


def _case_variants(column: Column) -> Iterator[str]:
    seen: dict[str, str] = {}
    for value in column.values:
        first = seen.setdefault(" ".join(unicodedata.normalize("NFKC", value).casefold().split()), value)
        if first != value:
            yield (
                f"Column {column.name!r} has both {first!r} and {value!r}. They count as two values, and a "
                "recipient who merges them may see a hidden rule."
            )
            return


def _unique_hint(column: Column, encoding: Encoding) -> str:
    remedy = (
        "give it bins (--bins), or drop it (--drop)" if is_numeric(column, encoding) else "drop it (--drop)"
    )
    if column.name == encoding.class_column:
        remedy = "check that it is the class (--class)"
    return (
        f"Column {column.name!r} has {len(column.values):,} values in {len(column.codes):,} rows: {remedy}."
    )


def _keeps_numbers(column: Column, encoding: Encoding) -> bool:
    return column.name in encoding.bins and any(read_number(value) is not None for value in column.values)


def few(hints: list[str]) -> list[str]:
    if len(hints) <= MOST_OF_A_KIND:
        return hints
    return [*hints[:MOST_OF_A_KIND], f"The same goes for {len(hints) - MOST_OF_A_KIND:,} more columns."]
