"""What a method removed, as a user gives it: row numbers, or the items that each transaction lost."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.data.encoding import listed
from rulehide.data.sheet import cell_text
from rulehide.data.transactions import Transactions
from rulehide.formats.text import read_text
from rulehide.notation.items import Items
from rulehide.notation.printed import cells_of
from rulehide.problem.problem import Problem

_SHAPE = 'Give the items removed like [{"row": 3, "items": ["beer"]}], {3: ["beer"]} or [(3, "beer")].'
_ROW_NUMBER = re.compile(r"[0-9]{1,15}(?:\.0*|L)?|[0-9](?:\.[0-9]+)?[eE]\+[01][0-9]")
_ROW_COLUMN = re.compile(r"[a-z_. ]*(?:row|removed)[a-z_. ]*|x|v1", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*|^sep=.$")
"""#N/A and #REF! are a spreadsheet's errors, and no comments."""
_R_PLACE = re.compile(r"^\s*(?:##|#>)?\s*\[\d+\]\s+(?=\d)")
"""R prints a vector with the place of each line's first number: [1] 3 4"""


def read_removal(path: PathLike, problem: Problem | None = None) -> Any:
    """The rows, or each row with the items that it lost: from a solution, from JSON, or from lines.

    With no problem, the file lists rows.
    """
    text, remove = read_text(path), problem.remove if problem else "rows"
    known = problem.table.item_numbers if problem and isinstance(problem.table, Transactions) else {}
    try:
        # A JSON list of row numbers is also a line of them.
        is_json = text.lstrip().startswith("{" if remove == "rows" else ("{", "["))
        removal = _stored(text, remove) if is_json else _typed(text, remove, known)
        return removed_pairs(problem, removal) if problem and remove == "items" else removal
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
        for item in listed(items):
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


def _stored(text: str, remove: str) -> Any:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}.") from None
    if not isinstance(document, dict):
        return document
    rows, items = document.get("removed_rows"), document.get("removed_items")
    if remove == "items" and (rows or items is None):
        raise InputError("it has no removed_items, and this problem removes items.")
    if remove == "rows" and not (isinstance(rows, list) and all(type(row) is int for row in rows)):
        raise InputError("it has no list of row numbers under removed_rows.")
    return rows if remove == "rows" else items


def _typed(text: str, remove: str, known: Container[str]) -> Iterable[Any]:
    numbered = enumerate((_R_PLACE.sub("", line) for line in text.splitlines()), start=1)
    lines = {number: line for number, line in numbered if re.search(r"\w", _COMMENT.sub("", line))}
    if remove == "items":
        return _items_of_rows(lines, known)  # An item's name may hold #, so nothing is cut from a line.
    words = _row_words({number: _COMMENT.sub("", line) for number, line in lines.items()})
    return [_row_number(word, number) for number, own in words.items() for word in own]


def _row_number(word: str, line: int) -> int:
    """As people type it, or as R and pandas print it."""
    if not (_ROW_NUMBER.fullmatch(word) and (number := float(word.removesuffix("L"))).is_integer()):
        raise InputError(f"line {line}: {word[:40]!r} is not a row number.")
    return int(number)


def _row_words(lines: dict[int, str]) -> dict[int, list[str]]:
    """Each line's words, without a header, row names or other columns."""
    first = next(iter(lines), 0)
    top = lines.get(first, "")
    separator = next((sign for sign in ",;\t" if sign in top), ",")
    names = cells_of(top, separator) if top else []
    named = [at for at, name in enumerate(names) if _ROW_COLUMN.fullmatch(name)]
    if len(names) == 2 and not names[0] and re.fullmatch(r"0|\D.*", names[1]):
        named = [1]  # the first column is the index of R or pandas
    if named:
        lines = {number: line for number, line in lines.items() if number != first}
    if named and len(names) > 1:
        if len(named) > 1:
            raise InputError(f"both {names[named[0]]!r} and {names[named[1]]!r} may be the rows. Keep one.")
        rows = {number: cells_of(line, separator) for number, line in lines.items()}
        for number, cells in rows.items():
            if len(cells) != len(names):
                raise InputError(f"line {number}: there are {len(cells)} cells under {len(names)} names.")
        return {number: [cells[named[0]]] for number, cells in rows.items()}
    words = {n: re.findall(r'[^\s,;\[\]()"]+', re.sub(r"^\s*c\(", "", line)) for n, line in lines.items()}
    if words and all(len(pair) == 2 for pair in words.values()):
        if all(re.fullmatch(r'\s*"[^"]*"[\s,;]+[^"]+', line) for line in lines.values()):
            return {number: pair[1:] for number, pair in words.items()}  # R quotes its row names
        counted = [[str(at + start) for at in range(len(words))] for start in (0, 1)]
        if (named or len(words) > 1) and [pair[0] for pair in words.values()] in counted:
            raise InputError(
                "the first column counts the lines, so it may be row names and not rows. "
                "Write one row number a line."
            )
    return words


def _items_of_rows(lines: dict[int, str], known: Container[str]) -> Iterator[tuple[int, list[str]]]:
    """A header may name the columns `row` and `item`. Titles above the first line of data are passed over.

    A line that goes on with `known` items alone is no title: its row number is damaged.
    """
    columns, started = (0, slice(1, None)), False
    for number, line in lines.items():
        cells = cells_of(line, next((sign for sign in line if sign in "\t,;"), " "))
        names = [cell.lower().removesuffix("s") for cell in cells]
        row, items = "".join(cells[columns[0] :][:1]), list(filter(None, cells[columns[1]]))
        is_data = re.match(r"[-#0-9]", row) or (items and all(item in known for item in items))
        if not started and {"row", "item"} <= set(names):
            at = names.index("item")
            columns, started = (names.index("row"), slice(at, at + 1 if any(names[at + 1 :]) else None)), True
        elif items and _ROW_NUMBER.fullmatch(row):
            started = True
            yield _row_number(row, number), items
        elif started or is_data or number == next(reversed(lines)):
            raise InputError(f"line {number} must hold a row number and the items it lost, as in: 3,beer")
