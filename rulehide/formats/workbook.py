"""Excel workbooks. A release is a new workbook of values: other sheets, formulas and notes stay behind."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError, nearest
from rulehide.base.extras import import_extra
from rulehide.data.origin import Origin, ReadOptions
from rulehide.data.sheet import Column, Sheet, cell_text, require_size
from rulehide.data.totals import LAST_ROWS
from rulehide.formats.heading import (
    SAMPLE_ROWS,
    Heading,
    count_titles,
    read_heading,
    require_no_header,
    top_rows,
    with_orange_lines,
)
from rulehide.formats.table_format import Output, Rows, TableFile, TableFormat, extension_of, in_order_met

if TYPE_CHECKING:
    from rulehide.formats.xlsx import Cell, WorkbookReader, Worksheet

EXCEL_ROWS = 1_048_576
MAX_WORKBOOK_CELLS = 20_000_000
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
"""How an .xls file starts, and also an .xlsx file with a password."""


@dataclass(frozen=True, eq=False, kw_only=True)
class WorkbookOrigin(Origin):
    worksheet: str
    counts_from_1904: bool
    heading: Heading
    cells: list[Cell]
    codes: dict[str, Ints]
    """For each column, its rows' places in `cells`."""


def read_workbook(file: TableFile) -> Sheet:
    import_extra("openpyxl", "excel", "Reading a workbook")
    from rulehide.formats.xlsx import WorkbookReader, faults_named

    name, options = file.name, file.options.with_header_settled()
    with faults_named(file):
        book = WorkbookReader(file, MAX_WORKBOOK_CELLS)
        title, notes = _choose(book, file)
        sheet = book.worksheet(title)
    top, numbers = _top_cells(sheet)
    sample = [[cell.text for cell in row] for row in top]
    titles = count_titles(sample, options)
    if titles == len(sample):
        raise InputError(f"{name}: the worksheet {title!r} is empty.")
    table = sheet.grid[np.searchsorted(sheet.numbers, numbers[titles]) :]
    width = int(np.flatnonzero(table.any(axis=0))[-1]) + 1
    require_size(name, 0, width)
    first = sample[titles] + [""] * (width - len(sample[titles]))
    heading = read_heading(first, options, f"{name}, worksheet {title!r}")
    heading = with_orange_lines(heading, sample[titles + 1 :], is_tabbed=False)
    body = sheet.grid[np.searchsorted(sheet.numbers, numbers[titles] + heading.lines) :]
    if not len(body):
        raise InputError(f"{name}: the worksheet {title!r} has a header but no rows.")
    row_numbers = np.array(sheet.numbers[-len(body) :])
    named = [at for at, title in enumerate(heading.names[:width]) if title not in heading.unnamed]
    if options.keeps_empty_lines and not body[:, named].all():
        # Where an empty cell is an absent flag, an empty row above the last is a transaction.
        places = row_numbers - (numbers[titles] + heading.lines)
        require_size(name, int(places[-1]), body.shape[1])
        filled, body = body, np.zeros((places[-1] + 1, body.shape[1]), dtype=body.dtype)
        body[places] = filled
        row_numbers = np.arange(len(body)) + numbers[titles] + heading.lines
    codes = dict(zip(heading.names, body.T, strict=False))
    columns = heading.finished([_column(name, codes[name], sheet.cells, file) for name in heading.names])
    if options.has_bare_baskets and file.options.is_header_unknown:
        require_no_header(top_rows(Sheet(columns, name)), name)
    hidden = {heading.names[at] for span in sheet.hidden_columns for at in span if at < width}
    notes += heading.warnings(name, sample[:titles], columns, options)
    notes += _layout_warnings(name, sheet, numbers[titles])
    derived, derived_rows = _derived(sheet, row_numbers, heading, numbers[titles])
    origin = WorkbookOrigin(
        path=file.path.absolute(),
        options=options,
        has_header=heading.is_in_file,
        unnamed=heading.empty_cells,
        worksheet=title,
        counts_from_1904=book.counts_from_1904,
        heading=heading,
        cells=sheet.cells,
        codes=codes,
    )
    return Sheet(
        columns,
        name,
        origin,
        tuple(notes),
        declared_class=heading.declared_class,
        hidden=tuple(column.name for column in columns if column.name in hidden),
        title=" ".join(cell for row in sample[:titles] for cell in row).strip(),
        derived_columns=tuple(column.name for column in columns if column.name in derived),
        derived_rows=frozenset(derived_rows),
    )


def write_workbook(output: Output, origin: WorkbookOrigin | None, file: BinaryIO) -> ReadOptions:
    from rulehide.formats.xlsx import Cell, WorkbookWriter

    header = origin.heading.written(output.columns, output.like.columns, True) if origin else [output.names]
    top = [[Cell(text, text) for text in line] for line in header]
    size = len(top) + len(output.rows), max([len(output.columns), *map(len, top)])
    if size[0] > EXCEL_ROWS:
        raise InputError(f"A worksheet holds {EXCEL_ROWS:,} rows at most. Release as .csv or .parquet.")
    writer = WorkbookWriter()
    spelt_top = [[writer.spell(cell, at) for at, cell in enumerate(row)] for row in top]
    spellings, codes = [], []
    for at, column in enumerate(output.columns):
        output.deadline.check()
        if origin and column.name in output.edits:
            cells, places = _edited_cells(output, column, origin)
        else:
            cells, places = _released_cells(output, column, origin)
        spellings.append([writer.spell(cell, at) for cell in cells])
        codes.append(places)
    blocks = chain([iter(map(tuple, spelt_top))], output.spelt_rows(spellings, codes))
    title = origin.worksheet if origin else "release"
    writer.write(file, title, blocks, size, origin is not None and origin.counts_from_1904)
    names = tuple(output.names)
    return ReadOptions(header=True, known_names=names) if header else ReadOptions(names, header=False)


def _first_rows(file: TableFile) -> Rows:
    return top_rows(
        read_workbook(replace(file, options=replace(file.options, header=False, is_ragged=False)))
    )


def _choose(book: WorkbookReader, file: TableFile) -> tuple[str, list[str]]:
    """The worksheet to read, and a warning if there are others."""
    wanted, titles = file.options.worksheet, list(book.parts)
    if wanted is None:
        tables = [title for title in book.visible if _has_table(book, title)] or titles[:1]
        note = f"{file.name}: reading the worksheet {tables[0]!r}. Use --worksheet for "
        return tables[0], [note + ", ".join(map(repr, tables[1:])) + "."] if tables[1:] else []
    by_name = {str(at): title for at, title in enumerate(titles, 1)} | {t.casefold(): t for t in titles}
    if str(wanted).casefold() not in by_name:
        raise InputError(f"{file.name} has no worksheet {wanted!r}. {nearest(str(wanted), titles)}")
    return by_name[str(wanted).casefold()], []


def _has_table(book: WorkbookReader, title: str) -> bool:
    filled = np.count_nonzero(book.worksheet(title, SAMPLE_ROWS).grid, axis=1)
    return bool(np.count_nonzero(filled > 1) > 1)


def _top_cells(sheet: Worksheet) -> tuple[list[list[Cell]], range]:
    """The first rows without their empty ends, blank rows included, and their numbers in Excel."""
    rows = dict(zip(sheet.numbers[:SAMPLE_ROWS], sheet.grid, strict=False))
    first = min(rows, default=1)
    numbers = range(first, min(first + SAMPLE_ROWS, max(rows, default=0) + 1))
    codes: Iterator[list[int]] = (
        np.trim_zeros(rows[number], "b").tolist() if number in rows else [] for number in numbers
    )
    return [[sheet.cells[code] for code in row] for row in codes], numbers


def _column(name: str, codes: Ints, cells: list[Cell], file: TableFile) -> Column:
    file.deadline.check()
    used, places = np.unique(codes, return_inverse=True)
    return Column.of(name, (cells[code].text for code in used.tolist()), places, null="")


def _layout_warnings(name: str, sheet: Worksheet, first_row: int) -> Iterator[str]:
    def some(places: list[str]) -> str:
        return ", ".join(places[:5]) + f" and {len(places) - 5:,} more" * (len(places) > 5)

    for number in sheet.totals:
        yield f"{name}: the totals row of a table (row {number} in the worksheet) is not read or released."
    if hidden := [str(number) for number in sheet.hidden_rows]:
        yield (
            f"{name}: rows that are hidden or filtered out ({some(hidden)} in the worksheet) are read, and "
            "a release shows them. Delete them if they are not part of the table."
        )
    if merged := [span for span in sheet.merged if int(re.sub(r".*\D", "", span) or 0) >= first_row]:
        yield (
            f"{name}: merged cells ({some(merged)}) give their value to their first cell only, so the others "
            "count as missing. Unmerge and fill them."
        )


def _derived(sheet: Worksheet, rows: Ints, heading: Heading, top: int) -> tuple[set[str], set[int]]:
    """Where formulas draw on other rows of the table: whole columns, and the places of any other rows.

    `rows` are the numbers in Excel of the table's rows, and `top` is that of its first line.
    """
    places: dict[int, list[int]] = defaultdict(list)
    for row, at, reach in sheet.formulas:
        if reach >= top and rows[0] <= row <= rows[-1] and at < len(heading.names):
            places[at].append(int(np.searchsorted(rows, row)))
    whole = {at for at, own in places.items() if len(own) > LAST_ROWS or 2 * len(own) > len(rows)}
    # Subtotals are few, and stand apart.
    whole = {at for at in whole if 2 * len(places[at]) > len(rows) or np.median(np.diff(places[at])) == 1}
    others = {place for at, own in places.items() if at not in whole for place in own}
    return {heading.names[at] for at in whole}, others


def _released_cells(output: Output, column: Column, origin: WorkbookOrigin | None) -> tuple[list[Cell], Ints]:
    """The distinct cells of the rows to write, and each row's place among them.

    The cells come in the order of these rows, because the source's order would spell out a removed row.
    """
    # Numbers that were made one value are written as that value.
    is_respelt = column.as_written is not None and column.as_written.values != column.values
    if origin and not is_respelt and (rows := output.source_rows(column)) is not None:
        used, places = in_order_met(origin.codes[column.name][rows])
        return [origin.cells[code] for code in used], places
    kept = column.take(output.rows)
    used, places = in_order_met(kept.codes)
    texts = (kept.values[code] for code in used)
    if origin and not output.has_own_rows and column in output.replaced:
        model = origin.cells[origin.codes[column.name][output.rows[0]]]
        return [_typed_like(text, [model._replace(number_format="General")]) for text in texts], places
    return [_typed_like(text, []) for text in texts], places


def _edited_cells(output: Output, column: Column, origin: WorkbookOrigin) -> tuple[list[Cell], Ints]:
    """A cell that gets another item is made like one that has it already, or else like its neighbours."""
    codes = origin.codes[column.name].astype(np.int64)
    unedited = output.unedited_rows(column.name)
    models = [origin.cells[code] for code in in_order_met(codes[unedited])[0] if code]
    by_text = {cell.text: cell for cell in reversed(models)}
    changed = np.setdiff1d(output.rows, unedited, assume_unique=True)
    # Where every cell of the column moved, the first column of items shows how the file types them.
    first = next(iter(output.edits))
    models = models or [origin.cells[code] for code in origin.codes[first][output.rows[:SAMPLE_ROWS]]]
    new = [by_text.get(text) or _typed_like(text, models[:SAMPLE_ROWS]) for text in column.values]
    codes[changed] = len(origin.cells) + column.codes[changed]
    used, places = in_order_met(codes[output.rows])
    every = [*origin.cells, *new]
    return [every[code] for code in used], places


def _typed_like(text: str, models: list[Cell]) -> Cell:
    """A number stays text only where the models hold theirs as text."""
    from rulehide.formats.xlsx import Cell

    is_number = _is_plain_number(text)
    model = next((cell for cell in models if cell.text and _is_plain_number(cell.text) == is_number), None)
    if model and (model.kind == "s" or is_number):
        return Cell(text, text, model.kind, model.number_format)
    return Cell(text, text, "n" if is_number else "s")


def _is_plain_number(text: str) -> bool:
    """Whether Excel can hold it as a number that reads back as the same text, so 7 but not 007."""
    return (
        bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text))
        and len(text) <= 15
        and cell_text(float(text)) == text
    )


def _check(path: Path) -> None:
    if path.suffix.lower() == ".gz" and extension_of(path) == ".xlsx":
        raise InputError(f"Cannot write {path}: a workbook is packed already, so choose .xlsx alone.")
    import_extra("openpyxl", "excel", "Writing a workbook")


WORKBOOK = TableFormat(
    "a workbook",
    (".xlsx",),
    WorkbookOrigin,
    recognises=lambda file: file.data.startswith((b"PK\x03\x04", OLD_OFFICE)),
    read=read_workbook,
    write=write_workbook,
    seconds_per_cell=4.5e-6,
    first_rows=_first_rows,
    check=_check,
    forbidden=r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]",
    longest_cell=32_767,
    max_cells=MAX_WORKBOOK_CELLS,
)
