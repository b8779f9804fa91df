"""What a method removed, as a user gives it: row numbers, or the items that each transaction lost."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.data.sheet import cell_text
from rulehide.data.transactions import Transactions
from rulehide.files.rule_files import read_row_numbers
from rulehide.formats.text import read_text
from rulehide.notation.items import Items
from rulehide.notation.printed import cells_of
from rulehide.problem.problem import Problem

_SHAPE = 'Give the items removed like [{"row": 3, "items": ["beer"]}], {3: ["beer"]} or [(3, "beer")].'
_BAD_LINE = "line {} must hold a row number and the items it lost, as in: 3,beer"
_WHOLE = re.compile(r"[0-9]{1,15}(?:\.0*)?|[0-9](?:\.[0-9]+)?[eE]\+0[0-9]")


def read_removal(path: PathLike, problem: Problem) -> Any:
    """A solution file serves for both edits. So do lines that hold a row number, and then any items."""
    if problem.remove == "rows":
        return read_row_numbers(path)
    text = read_text(path)
    try:
        return removed_pairs(problem, _listed(text) if text.lstrip().startswith(("{", "[")) else _lines(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def removed_pairs(problem: Problem, given: Any) -> Ints:
    """A line of a row's number and an item's number for each item named. Such an array is taken as it is."""
    table = problem.table
    if problem.remove != "items" or not isinstance(table, Transactions):
        raise InputError("This problem removes rows. To remove items, give --remove items.")
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu" and given.shape[1:] == (2,):
        return given.astype(np.int64)
    rows, spellings = [], []
    for row, items in _entries(given):
        several = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        for item in several:
            rows.append(row)
            spellings.append(cell_text(item))
    distinct = list(dict.fromkeys(spellings))
    names = dict(zip(distinct, map(Items(table.item_names).only, distinct), strict=True))
    numbers = np.array([table.item_numbers[names[spelling]] for spelling in spellings], dtype=np.int64)
    return np.column_stack((table.numbers_of(rows), numbers))


def _entries(given: Any) -> Iterable[tuple[Any, Any]]:
    if hasattr(given, "itertuples"):
        given = given.itertuples(index=False)
    if not isinstance(given, Iterable):
        raise InputError(_SHAPE)
    for entry in given.items() if isinstance(given, Mapping) else given:
        if isinstance(entry, Mapping) and {"row", "items"} <= entry.keys():
            entry = entry["row"], entry["items"]
        if not (isinstance(entry, tuple | list) and len(entry) == 2 and np.isscalar(entry[0])):
            raise InputError(f"This problem removes items, and {entry!r:.60} names none. {_SHAPE}")
        yield entry[0], entry[1]


def _listed(text: str) -> Any:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}.") from None
    if not isinstance(document, dict):
        return document
    if document.get("removed_rows") or document.get("removed_items") is None:
        raise InputError("it has no removed_items, and this problem removes items.")
    return document["removed_items"]


def _lines(text: str) -> Iterable[tuple[int, list[str]]]:
    """A header may name the columns `row` and `item`. Titles above the first line of data are passed over."""
    columns, started, passed = (0, slice(1, None)), False, 0
    for number, line in enumerate(text.splitlines(), start=1):
        if not re.search(r"\w", line) or re.match(r"\s*#(?![A-Z/0]+[!?,;\t])", line):  # #N/A is no comment.
            continue
        cells = cells_of(line, next((sign for sign in line if sign in "\t,;"), " "))
        names = [cell.lower().removesuffix("s") for cell in cells]
        row, items = "".join(cells[columns[0] :][:1]), list(filter(None, cells[columns[1]]))
        if not started and {"row", "item"} <= set(names):
            at = names.index("item")
            columns, started = (names.index("row"), slice(at, at + 1 if any(names[at + 1 :]) else None)), True
        elif items and _WHOLE.fullmatch(row) and float(row).is_integer():
            started = True
            yield int(float(row)), items
        elif started or re.match(r"[-#0-9]", row):
            raise InputError(_BAD_LINE.format(number))
        else:
            passed = number
    if passed and not started:
        raise InputError(_BAD_LINE.format(passed))
