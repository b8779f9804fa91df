"""The top of a table: titles, the header, and the columns' names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rulehide.base.errors import InputError
from rulehide.data.bins import as_numbers
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Column, Sheet, free_name, require_distinct_names
from rulehide.formats.table_format import Rows

SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_NOTE = re.compile(r"# |sep=.?$")
_HEADER_WORD = re.compile(r"(item|product|basket|transaction)(s|\(s\)|[ _]?id)?|t?id|itemlist", re.IGNORECASE)
_MARKERS = ("?", "NA", "N/A", "NaN", "nan", "null", "NULL", "None")
_ORANGE_TYPES = {"d": "discrete", "c": "continuous", "n": "numeric", "s": "string", "t": "time"}
_ORANGE_WORDS = {*_ORANGE_TYPES.values(), "categorical", "text"}
_ORANGE_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}


@dataclass(frozen=True)
class Heading:
    names: tuple[str, ...]
    lines: int
    """How many lines of the file it takes."""
    unnamed: frozenset[str]
    """The names made up for columns that had none."""
    orange: dict[str, tuple[str, str]] | None = None
    """Each column's type and roles, where Orange's two further header lines give them."""

    @property
    def is_in_file(self) -> bool:
        return self.lines > 0

    @property
    def empty_cells(self) -> frozenset[str]:
        """The names made up for the empty cells of a header that the file has."""
        return self.unnamed if self.is_in_file else frozenset()

    @property
    def declared_class(self) -> str | None:
        return next(iter(self._with_role("class")), None)

    def finished(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Reads declared numbers as such, and leaves out the empty columns that trailing separators make."""
        numeric = {
            name for name, (kind, _) in (self.orange or {}).items() if kind in ("continuous", "numeric")
        }
        return tuple(
            as_numbers(column) if column.name in numeric else column
            for column in columns
            if column.name not in self.unnamed or any(column.values)
        )

    def written(self, columns: Sequence[Column], like: Sequence[Column], with_types: bool) -> list[list[str]]:
        """The header lines for these columns. A column that differs from those of `like` is discrete."""
        lines = [[column.name for column in columns]] if self.is_in_file else []
        if self.orange and with_types:
            declared = [self.orange.get(column.name, ("", "")) for column in columns]
            pairs = zip(columns, declared, strict=True)
            lines.append(
                [kind if c in like and kind in _ORANGE_WORDS else "discrete" for c, (kind, _) in pairs]
            )
            lines.append([roles for _, roles in declared])
        return lines

    def warnings(self, name: str, titles: Rows, columns: Sequence[Column], options: ReadOptions) -> list[str]:
        found = []
        if texts := [" ".join(row).strip() for row in titles if "".join(row).strip()]:
            more = f" and {len(texts) - 1} more line{'s' * (len(texts) > 2)}" * (len(texts) > 1)
            found.append(f"the text above the table ({texts[0][:60]!r}{more}) is taken for a title.")
        is_guessed = options.is_header_unknown
        if is_guessed and 2 * sum(map(_is_a_value, columns)) > len(columns):
            found.append(
                "the header looks like a row of data. If it is one, use --no-header or --columns; "
                "otherwise it is not counted, and is always released."
            )
        if self.is_in_file and (row := _row_of_names(columns)):
            found.append(f"row {row} equals the header, and counts as data. If it is a header, delete it.")
        elif _is_clear_header(_rows_under_unique_first(columns)):
            found.append(
                "row 1 looks like a header or a line of units, but counts as data. "
                "Leave only one header line above the rows."
            )
        elif is_guessed and (unnamed := [c.name for c in columns[1:] if c.name in self.unnamed]):
            found.append(
                f"a column has no name, and is called {unnamed[0]!r}. If the line that starts with "
                f"{columns[0].name[:60]!r} is a note and not the header, delete it."
            )
        found += [
            f"the weights in {c!r} are not used: each row counts once." for c in self._with_role("weight")
        ]
        return [f"{name}: {warning}" for warning in found]

    def _with_role(self, role: str) -> list[str]:
        return [name for name, (_, roles) in (self.orange or {}).items() if role in roles.split()]


def count_titles(sample: Rows, options: ReadOptions) -> int:
    """How many of the first rows, blank ones included, lie above the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in sample]
    full = max(filled, default=0)
    if not full:
        return len(sample)
    if options.has_bare_baskets:
        return count_basket_titles(sample)
    if known := set(options.known_names or ()):
        matches = [len(known.intersection(cell.strip() for cell in row)) for row in sample]
        if max(matches) > 1:
            return matches.index(max(matches))
    has_header = options.header or options.is_header_unknown
    first_full = filled.index(full)
    if has_header and 0 in filled[first_full : first_full + 10]:
        # Notes as wide as the table are told from it only by a gap, and a clear header after that.
        gap = filled.index(0, first_full)
        after = next((at for at in range(gap, len(sample)) if filled[at]), gap)
        if filled[after] == full and _is_clear_header(sample[after:]):
            return after
    # Without a header further down, a short first row is a faulty header and no title.
    header_follows = has_header and _looks_like_names(sample[first_full:])
    clear_header_follows = has_header and _is_clear_header(sample[first_full:])
    for at, row in enumerate(sample[:first_full]):
        is_one_cell = len(row) == 1 or (has_header and filled[at] == 1 and (full > 2 or row[0].strip()))
        is_set_apart = filled[at] * 2 <= full or 0 in filled[at:first_full] or "".join(row).startswith("#")
        if options.holds_items and not options.keeps_empty_lines and filled[at] == 1:
            is_one_cell = is_one_cell or 0 in filled[at:first_full] or bool(_NOTE.match(row[0]))
        is_title = is_one_cell or clear_header_follows or (header_follows and is_set_apart)
        if filled[at] and not is_title:
            return at
    return first_full


def count_basket_titles(sample: Rows) -> int:
    """A basket may have one item, so a title is only a note, or some words that the only gap sets off."""
    filled = [at for at, row in enumerate(sample) if "".join(row).strip()]
    gaps = [after for before, after in pairwise(filled) if after > before + 1]
    if len(filled) > 3 and gaps == filled[1:2]:
        title, *beside = (cell.strip() for cell in sample[filled[0]])
        is_item = any(title in map(str.strip, sample[at]) for at in filled[1:])
        if " " in title and not any(beside) and not is_item:
            return filled[1]
    return next((at for at in filled if not _NOTE.match(sample[at][0])), filled[0])


def require_no_header(rows: Rows, name: str) -> None:
    if is_header(rows):
        first = [cell.strip() for cell in rows[0] if cell.strip()]
        raise InputError(
            f"{name}: the first line ({', '.join(first)[:60]}) looks like a header. If it is one, use "
            "--header; if it is a basket, use --no-header."
        )


def is_header(rows: Rows) -> bool:
    """Whether the first line is like `Item 1,Item 2` or `0,1,2`, and so no basket."""
    first = [cell.strip() for cell in rows[0] if cell.strip()]
    below = {cell.strip() for row in rows[1:] for cell in row} - {""}
    prefix = first[-1].rstrip("0123456789") if first else ""
    numbers = [
        cell.removeprefix(prefix) for cell in first[len(first) > 2 and not first[0].startswith(prefix) :]
    ]
    is_numbered = len(numbers) > 1 and any(
        numbers == [str(at + origin) for at in range(len(numbers))] for origin in (0, 1)
    )
    is_new = bool(below) and below.isdisjoint(first)
    if is_numbered and not prefix:
        is_padded = len(set(map(len, rows))) == 1 and not all(row[-1].strip() for row in rows)
        return (is_padded and first[0] == "0") or (is_new and not any(map(str.isdecimal, below)))
    return is_new and (is_numbered or any(map(_HEADER_WORD.fullmatch, first)))


def top_rows(sheet: Sheet) -> Rows:
    top = np.arange(min(sheet.rows, SAMPLE_ROWS))
    return list(zip(*(column.cells(top) for column in sheet.columns), strict=True))


def with_orange_lines(heading: Heading, below: Rows, is_tabbed: bool) -> Heading:
    """Recognises the line of types and the line of roles that Orange writes under the names."""
    if not heading.is_in_file or len(below) < 3:
        return heading
    filled = [at for at, row in enumerate(below) if "".join(row).strip()]
    # Blank lines may have crept in between the two, and either of the two may itself be blank.
    for first, second in (filled[:2] if len(filled) > 2 else (0, 1), (0, 1)):
        if max(len(below[first]), len(below[second])) > len(heading.names):
            continue
        types, roles = (_padded(below[at], len(heading.names)) for at in (first, second))
        if _are_orange_lines(types, roles, below[second + 1 :], is_tabbed):
            declared = (
                (_ORANGE_TYPES.get(kind, kind), " ".join(_ORANGE_ROLES.get(f, f) for f in cell.split()))
                for kind, cell in zip(types, roles, strict=True)
            )
            return replace(heading, lines=second + 2, orange=dict(zip(heading.names, declared, strict=True)))
    return heading


def _are_orange_lines(types: list[str], roles: list[str], body: Rows, is_tabbed: bool) -> bool:
    keywords = {*_ORANGE_TYPES, *_ORANGE_WORDS}
    flags = [set(re.split(r"(?<!\\) +", cell)) - {""} for cell in roles]
    # A type with spaces lists a discrete column's values. A flag with = is a free annotation.
    fits = [
        (not kind or kind in keywords or " " in kind)
        and all(flag in _ORANGE_ROLES or flag in _ORANGE_ROLES.values() or "=" in flag for flag in own)
        for kind, own in zip(types, flags, strict=True)
    ]
    if all(any(kind in row[at : at + 1] for row in body) for at, kind in enumerate(types)):
        return False
    if not all(fits):
        return "class" in roles and 2 * sum(kind in keywords for kind in types) > len(types)
    # Single letters may as well be data, so they need more evidence.
    is_spelt_out = bool(set().union(*flags) & {*_ORANGE_ROLES.values()} or _ORANGE_WORDS.intersection(types))
    has_types = not keywords.isdisjoint(types) if is_tabbed else keywords.issuperset(types)
    return is_spelt_out or (has_types and "" in roles)


def _padded(row: Sequence[str], width: int) -> list[str]:
    return [*(cell.strip() for cell in row), *[""] * (width - len(row))]


def read_heading(first_row: Sequence[str], options: ReadOptions, place: str) -> Heading:
    cells = [cell.strip() for cell in first_row]
    if options.columns is None:
        is_in_file = options.header is not False
        names = cells if is_in_file else [""] * len(cells)
    else:
        names = given_names(cells, options, place)
        repeats_names = sorted(c.casefold() for c in cells if c) == sorted(n.casefold() for n in names if n)
        is_in_file = repeats_names if options.header is None else options.header
        if repeats_names and is_in_file:
            by_case = {name.casefold(): name for name in names}
            names = [cell if cell in names else by_case.get(cell.casefold(), "") for cell in cells]
    taken = set(names)
    made_up = {at: free_name(f"A{at + 1}", taken) for at, name in enumerate(names) if not name}
    complete = tuple(made_up.get(at, name) for at, name in enumerate(names))
    try:
        require_distinct_names(place, complete)
    except InputError as error:
        advice = "" if options.names_given else " If that is a row of data, use --no-header or --columns."
        raise InputError(f"{error}{advice}") from None
    return Heading(complete, int(is_in_file), frozenset(made_up.values()))


def given_names(cells: Sequence[str], options: ReadOptions, place: str) -> list[str]:
    """The user's names for a row like this one. Empty cells past the last name need none."""
    choices = [options.columns or (), *options.other_columns]
    for names in sorted(choices, key=len, reverse=True):
        if len(names) <= len(cells) and not any(cells[len(names) :]):
            return [*names, *[""] * (len(cells) - len(names))]
    if options.is_ragged and len(cells) < len(choices[0]):
        return list(choices[0][: len(cells)])  # No basket is long enough for the last columns.
    raise InputError(
        f"{place}: there are {len(cells)} columns, but {len(choices[0])} column names are given."
    )


def _looks_like_names(rows: Rows) -> bool:
    """Whether no cell of the first row is a number, or comes again below."""
    names = [cell.strip() for row in rows[:1] for cell in row]
    repeats = (
        name and name == cell.strip() for row in rows[1:] for name, cell in zip(names, row, strict=False)
    )
    return not any(map(_NUMBER.fullmatch, names)) and not any(repeats)


def _is_clear_header(rows: Rows) -> bool:
    """Whether the first row looks like names, over columns that mostly hold numbers or a few values."""
    body = [row for row in rows[1:] if "".join(row).strip()]
    if len(body) < 6 or not _looks_like_names(rows):
        return False
    names = {at: cell.strip() for at, cell in enumerate(rows[0]) if cell.strip()}
    regular = 0
    for at, name in names.items():
        values = [row[at].strip() for row in body if at < len(row) and row[at].strip()]
        is_numeric = bool(values) and all(map(_NUMBER.fullmatch, values))
        regular += name not in _MARKERS and (is_numeric or 0 < 3 * len(set(values)) <= len(values))
    return regular >= 2 and 2 * regular > len(names)


def _rows_under_unique_first(columns: Sequence[Column]) -> list[tuple[str, ...]]:
    """The first rows, or none if a value of the very first comes again anywhere below."""
    if any(np.count_nonzero(column.codes == column.codes[0]) > 1 for column in columns):
        return []
    texts = ([column.values[code] for code in column.codes[:SAMPLE_ROWS].tolist()] for column in columns)
    return list(zip(*texts, strict=True))


def _row_of_names(columns: Sequence[Column]) -> int | None:
    """The number of a row that repeats the header, as joining two files leaves."""
    if not all(column.name in column.values for column in columns):
        return None
    repeats = np.logical_and.reduce([c.codes == c.values.index(c.name) for c in columns])
    return int(repeats.argmax()) + 1 if repeats.any() else None


def _is_a_value(column: Column) -> bool:
    return column.name in column.values or bool(_NUMBER.fullmatch(column.name))
