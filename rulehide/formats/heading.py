"""The top of a table: titles, the header, and the columns' names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rulehide.core.errors import InputError
from rulehide.core.sheet import Column, require_distinct_names
from rulehide.formats.origin import ReadOptions

SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Heading:
    names: tuple[str, ...]
    is_in_file: bool
    unnamed: frozenset[str]
    """The names made up for columns that had none."""

    def without_margins(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Leaves out columns with neither a name nor a value, as a trailing separator makes."""
        return tuple(c for c in columns if c.name not in self.unnamed or any(c.values))


def count_titles(sample: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """How many of the first rows, blank ones included, lie above the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in sample]
    full = max(filled, default=0)
    has_header = options.header or (options.header is None and not options.names_given)
    for at, row in enumerate(sample):
        if filled[at] == 0 or (filled[at] < full and row[0].startswith("#") and has_header):
            continue
        if has_header:
            # A header with a few names missing is no title: reading on would shift the columns.
            is_set_apart = 0 in filled[at : at + 4] and full not in filled[at : filled.index(0, at)]
            is_short = filled[at] == 1 or filled[at] * 2 < full or (is_set_apart and len(row) < full)
            is_title = is_short and filled[at] < full and (bool(row[0].strip()) or full > 2)
        else:
            is_title = len(row) == 1 < full
        if not is_title:
            return at
    return len(sample)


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
    made_up = {at: _free_name(f"A{at + 1}", taken) for at, name in enumerate(names) if not name}
    complete = tuple(made_up.get(at, name) for at, name in enumerate(names))
    try:
        require_distinct_names(place, complete)
    except InputError as error:
        advice = "" if options.names_given else " If that is a row of data, use --no-header or --columns."
        raise InputError(f"{error}{advice}") from None
    return Heading(complete, is_in_file, frozenset(made_up.values()))


def given_names(cells: Sequence[str], options: ReadOptions, place: str) -> list[str]:
    """The user's names for a row like this one. Empty cells past the last name need none."""
    choices = [names for names in (options.columns, options.other_columns) if names is not None]
    for names in sorted(choices, key=len, reverse=True):
        if len(names) <= len(cells) and not any(cells[len(names) :]):
            return [*names, *[""] * (len(cells) - len(names))]
    raise InputError(
        f"{place}: there are {len(cells)} columns, but {len(choices[0])} column names are given."
    )


def heading_warnings(
    name: str, titles: Sequence[Sequence[str]], columns: Sequence[Column], options: ReadOptions
) -> tuple[str, ...]:
    warnings = []
    if texts := [" ".join(row).strip() for row in titles if "".join(row).strip()]:
        warnings.append(
            f"{name}: the text above the table ({texts[0][:60]!r}) is taken for a title, and is released."
        )
    if (
        options.header is None
        and not options.names_given
        and 2 * sum(map(_is_a_value, columns)) > len(columns)
    ):
        warnings.append(
            f"{name}: the header looks like a row of data. If it is one, use --no-header or --columns; "
            "otherwise it is not counted, and is always released."
        )
    return tuple(warnings)


def _is_a_value(column: Column) -> bool:
    return column.name in column.values or bool(_NUMBER.fullmatch(column.name))


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
