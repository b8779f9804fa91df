"""Comma, semicolon, tab, bar or space separated text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Sheet, require_size
from rulehide.formats.arrow_block import read_block
from rulehide.formats.heading import SAMPLE_ROWS, Heading, count_titles, read_heading, with_orange_lines
from rulehide.formats.table_format import (
    Cells,
    Output,
    TableFile,
    TableFormat,
    TextOrigin,
    extension_of,
    rows_at_once,
)
from rulehide.formats.text import Text

BLOCK_BYTES = 2**25
WORTH_PYARROW = 2**19
MAX_LINE_BYTES = 2**24
SAMPLE_BYTES = 2**20
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
TABBED = (".tsv", ".tab")
ORANGE_LINES = 3

_SINGLE_QUOTED = re.compile(r"'.+'")


class Record(NamedTuple):
    cells: list[str]
    start: int
    end: int

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


@dataclass(frozen=True, eq=False, kw_only=True)
class SeparatedOrigin(TextOrigin):
    separator: str


@dataclass(frozen=True, eq=False, kw_only=True)
class DelimitedOrigin(SeparatedOrigin):
    heading: Heading
    header_lines: tuple[bytes, ...]
    """The names, and Orange's types and roles, as they are written."""


def read_delimited(file: TableFile) -> Sheet:
    text, name, options = file.text, file.name, file.options.with_header_settled()
    separator = read_separator(options.separator) if options.separator else find_separator(text)
    sample = list(first_records(text, separator, name))
    rows = [record.cells for record in sample]
    titles = count_titles(rows, options)
    if titles == len(sample):
        raise InputError(f"{name} is empty.")
    first = sample[titles]
    require_size(name, 0, len(first.cells))
    place = f"{name}, line {text.line_number(first.start)}"
    has_row_names = options.header is not False and _has_row_names(text, sample[titles:], separator)
    heading = read_heading([""] * has_row_names + first.cells, options, place)
    heading = with_orange_lines(heading, rows[titles + 1 :], is_tabbed=separator == "\t")
    # Where an empty cell is an absent flag, a row of them is a transaction.
    filled = [row for row in rows[titles + 1 :] if "".join(row).strip()]
    keeps_empty = options.keeps_empty_lines and any(
        not cell.strip()
        for row in filled
        for cell, title in zip(row, heading.names, strict=False)
        if title not in heading.unnamed
    )
    body = _Body(text, separator, Cells(file, len(heading.names)), keeps_empty)
    starts, ends = body.read(sample[titles + heading.lines - 1].end if heading.lines else first.start)
    if body.cells.rows == 0:
        raise InputError(f"{name} has a header but no rows.")
    columns = heading.finished(body.cells.columns(heading.names))
    warnings = heading.warnings(name, rows[:titles], columns, options)
    texts = chain(heading.names, *(column.values for column in columns))
    if b"'" in text.data and (quoted := next(filter(_SINGLE_QUOTED.fullmatch, texts), None)):
        warnings.append(
            f"{name}: the single quotes in {quoted[:60]!r}, as Weka writes them, count as part of the text. "
            "Save the table as ARFF, or with double quotes."
        )
    if has_row_names:
        warnings.append(
            f"{place}: the header is one name short, so the first column is taken for R's row names. "
            f"It is called {heading.names[0]!r}, and no rule uses it."
        )
    title = " ".join(cell for row in rows[:titles] for cell in row).strip()
    top = sample[titles : titles + heading.lines]
    lines = tuple(text.data[r.start : r.end] for r in top if len(top) <= ORANGE_LINES or not r.is_blank)
    origin = DelimitedOrigin(
        path=file.path.absolute(),
        options=options,
        separator=separator,
        has_header=heading.is_in_file,
        unnamed=heading.empty_cells,
        text=text,
        starts=starts,
        ends=ends,
        heading=heading,
        header_lines=lines,
    )
    return Sheet(
        columns,
        name,
        origin,
        tuple(warnings),
        decimal_comma=separator == ";",
        declared_class=heading.declared_class,
        row_labels=heading.names[:has_row_names],
        title=title,
    )


def write_delimited(output: Output, origin: DelimitedOrigin | None, file: BinaryIO) -> ReadOptions:
    separator = release_separator(output.path, output.like)
    text, header = Text(b""), [output.names]
    if origin:
        text = origin.text
        header = origin.heading.written(output.columns, output.like.columns, separator == origin.separator)
    spell = speller(separator)
    top = "".join(separator.join(map(spell, line)) + text.newline for line in header)
    cells = [[spell(cell) for cell in (*column.values, column.null or "")] for column in output.columns]
    text.write(file, chain([top.encode()], output.lines(cells, separator, text.newline)))
    names = None if header else tuple(output.names)
    return ReadOptions(names, bool(header), separator, text.codec)


def speller(separator: str) -> Callable[[str], str]:
    # Every likely separator is quoted, so that no reader takes it for the real one.
    special = re.compile(f'[{re.escape(separator)}"\r\n,;|\t]' + ("|^$" if separator == " " else ""))
    return lambda cell: _quoted(cell) if special.search(cell) else cell


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


class RawCells:
    """A line's cells as they are written, with their quotes and spaces."""

    def __init__(self, line: bytes, separator: str) -> None:
        whole, sign = line.decode(), re.escape(separator)
        text = whole.rstrip(" \r\n" + "\t" * (separator == " "))
        self._end = whole[len(text) :]
        self._separator = separator.strip(" ")
        if separator == " ":
            self.cells: list[str] = re.findall(r'\s*(?:"(?:[^"]|"")*+"\S*|\S+)', text)
        else:
            self.cells = re.findall(rf'((?: *"(?:[^"]|"")*+")?[^{sign}]*){sign}', text + separator)

    def joined(self, cells: Iterable[str]) -> bytes:
        """The line begins as it did, whichever cell is now its first."""
        first, *others = list(cells) or [""]
        indent = self.cells[0].removesuffix(self.cells[0].lstrip())
        return (self._separator.join([indent + first.lstrip(), *others]) + self._end).encode()

    @staticmethod
    def text(cell: str) -> str:
        return (
            next(csv.reader([cell.strip()], delimiter="\0"))[0] if cell.lstrip().startswith('"') else cell
        ).strip()

    def respell(self, at: int, spelt: str) -> None:
        """Puts new text in a cell, quoted if the cell was."""
        cell = self.cells[at]
        if spelt.startswith('"') and self._separator:
            self.cells[at] = spelt  # Many readers take a quote after a space for part of the text.
        elif cell.lstrip().startswith('"') and not spelt.startswith('"'):
            self.cells[at] = self.spaced_like(cell, _quoted(spelt))
        else:
            self.cells[at] = self.spaced_like(cell, spelt)

    @staticmethod
    def spaced_like(cell: str, text: str) -> str:
        return cell.replace(cell.strip(), text, 1) if cell.strip() else cell + text


def copy_delimited(output: Output, origin: DelimitedOrigin, file: BinaryIO) -> ReadOptions | None:
    heading, names, edited = origin.heading, set(output.names), _edited_lines(output, origin)
    # An empty column with no name is only a separator too many, and stays.
    blank = {name for name in heading.unnamed - names if _is_blank(output, name)}
    places = [at for at, name in enumerate(heading.names) if name in names or name in blank]
    if len(places) == len(heading.names) and not output.replaced:
        lines = origin.lines(output.rows, output.deadline, edited)
    else:
        lines = _cut_lines(output, origin, places, edited)
    origin.write(file, chain(_header_lines(output, origin, places), lines))
    if output.columns == output.like.columns:
        return None
    given = tuple("" if heading.names[at] in blank else heading.names[at] for at in places)
    return ReadOptions(given, heading.is_in_file, origin.separator, origin.text.codec, known_names=given)


def _is_blank(output: Output, name: str) -> bool:
    if name not in output.like.names:
        return True
    return not output.like.origin.options.is_ragged and not any(
        output.like.column(name).take(output.rows).values
    )


def _header_lines(output: Output, origin: DelimitedOrigin, places: list[int]) -> Iterator[bytes]:
    heading, replaced = origin.heading, {column.name for column in output.replaced}
    # R's header has no cell for the row names.
    names = heading.names[len(output.like.row_labels) :]
    kept = {heading.names[at]: place for place, at in enumerate(places)}
    for number, line in enumerate(origin.header_lines):
        raw = RawCells(line, origin.separator)
        cells = dict(zip(names, raw.cells, strict=False))
        for name, cell in cells.items():
            if number == 0 and name in heading.unnamed and name in output.names:
                # A made-up name goes by its place, so it is written down once its column moves.
                cells[name] = cell if kept[name] == heading.names.index(name) else name
            elif number == 1 and cell.strip() and (name in replaced or " " in cell.strip()):
                cells[name] = "discrete"  # Orange's list of values would name those of removed rows.
        own = [cell for name, cell in cells.items() if name in kept]
        yield line if own == raw.cells else raw.joined(own)


def _cut_lines(
    output: Output, origin: DelimitedOrigin, places: list[int], edited: dict[int, bytes]
) -> Iterator[bytes | memoryview]:
    """The lines with only the cells at these places, and with new ones in the replaced columns."""
    spell, separator = cache(speller(origin.separator)), origin.separator.encode()
    replaced = [(origin.heading.names.index(column.name), column) for column in output.replaced]
    can_split, data = not replaced and separator != b" ", origin.text.data
    for rows in np.array_split(output.rows, len(output.rows) // rows_at_once(len(places)) + 1):
        output.deadline.check()
        block, new = [], [(at, column.cells(rows)) for at, column in replaced]
        spans = zip(rows.tolist(), origin.starts[rows].tolist(), origin.ends[rows].tolist(), strict=True)
        for place, (row, start, end) in enumerate(spans):
            line = edited.get(row) or data[start:end]
            if can_split and b'"' not in line and not line.startswith(b" "):
                # Most lines need no parser, and splitting is three times as quick.
                body = line.rstrip(b" \r\n")
                cells = body.split(separator)
                block.append(separator.join([cells[at] for at in places]).lstrip(b" ") + line[len(body) :])
                continue
            raw = RawCells(line, origin.separator)
            for at, texts in new:
                raw.respell(at, spell(texts[place] or ""))
            block.append(raw.joined(raw.cells[at] for at in places))
        yield b"".join(block)


def _edited_lines(output: Output, origin: DelimitedOrigin) -> dict[int, bytes]:
    """A new cell is spelt as the same text is elsewhere in its column, or else quoted as its column is."""
    if not output.edits:
        return {}
    places = {name: at for at, name in enumerate(origin.heading.names)}
    needs_quotes = re.compile(
        f'[{re.escape(origin.separator)}\r\n]|^"' + '|"' * (b'""' in origin.text.data)
    ).search

    @cache
    def cells_of(line: int) -> list[str]:
        return RawCells(origin.line(line), origin.separator).cells

    @cache
    def is_always_quoted(at: int) -> bool:
        top = (cells_of(line)[at].strip() for line in range(min(SAMPLE_ROWS, len(origin.starts))))
        free = [cell for cell in top if cell and not needs_quotes(RawCells.text(cell))]
        return bool(free) and all(cell.startswith('"') for cell in free)

    edited = {}
    for line, new in output.new_cells():
        raw = RawCells(origin.line(line), origin.separator)
        for name, (text, example) in new.items():
            at = places[name]
            spelt = _quoted(text) if needs_quotes(text) or is_always_quoted(at) else text
            raw.cells[at] = (
                raw.spaced_like(raw.cells[at], spelt) if example is None else cells_of(example)[at]
            )
        edited[line] = raw.joined(raw.cells)
    return edited


def release_separator(path: Path, like: Sheet) -> str:
    """Text keeps its separator, unless one of the two extensions says tabs and the other does not."""
    origin, wants_tabs = like.origin, extension_of(path) in TABBED
    if origin.path is None or origin.separator is None:
        return "\t" if wants_tabs else ","
    had_tabs = extension_of(origin.path) in TABBED
    if wants_tabs and not had_tabs:
        return "\t"
    is_new_csv = extension_of(path) == ".csv" != extension_of(origin.path)
    return "," if is_new_csv and (had_tabs or like.row_labels) else origin.separator


def keeps_separator(output: Output, origin: SeparatedOrigin) -> bool:
    return origin.separator == release_separator(output.path, output.like)


def _has_row_names(text: Text, sample: list[Record], separator: str) -> bool:
    """Whether this is R's write.table: each row starts with a name of its own, which the header lacks.

    A header may also just have lost a name, so the labels must be quoted as R does it, or be set off by a
    tab, or be whole numbers set off by a space.
    """
    header, *rows = (record for record in sample if not record.is_blank)
    if not rows or any(len(row.cells) != len(header.cells) + 1 for row in rows):
        return False
    labels = {row.cells[0] for row in rows}
    if len(labels) < len(rows) or not any(row.cells[-1].strip() for row in rows):
        return False
    is_quoted = all(text.data.startswith(b'"', record.start) for record in (header, *rows))
    return is_quoted or separator == "\t" or (separator == " " and all(map(str.isdecimal, labels)))


@dataclass
class _Body:
    """Reads the rows a block at a time: with pyarrow if the block is regular, else with the csv module."""

    text: Text
    separator: str
    cells: Cells
    keeps_empty: bool

    def read(self, start: int) -> tuple[Ints, Ints]:
        """Fills `cells`, and returns where each row starts and ends."""
        data = self.text.data
        spans = [np.zeros((2, 0), dtype=np.int64)]
        while start < len(data):
            end = data.rfind(b"\n", start, start + BLOCK_BYTES) + 1
            is_worth_it = end - start >= WORTH_PYARROW and self.separator != " "
            if is_worth_it and (block := read_block(data, start, end, self.separator, self.cells.width)):
                self.cells.add_coded(block.columns)
                spans.append(np.array([block.starts, block.ends]))
                start = end
            else:
                start = self._read_records(start, start + BLOCK_BYTES, spans)
        starts, ends = np.concatenate(spans, axis=1)
        return starts, ends

    def _read_records(self, start: int, stop: int, spans: list[Ints]) -> int:
        stream = records(self.text, self.separator, self.cells.name, start)
        while start < stop and (batch := list(islice(stream, rows_at_once(self.cells.width)))):
            rows = [self._whole(record) for record in batch if self._is_row(record)]
            self.cells.add_rows([row.cells for row in rows])
            spans.append(np.array([[r.start for r in rows], [r.end for r in rows]], dtype=np.int64))
            start = batch[-1].end
        return start

    def _is_row(self, record: Record) -> bool:
        return not record.is_blank or (self.keeps_empty and len(record.cells) == self.cells.width)

    def _whole(self, record: Record) -> Record:
        found, width = len(record.cells), self.cells.width
        if found != width:
            advice = f" A value that holds {self.separator!r} needs double quotes." if found > width else ""
            if found > width and any(cell.startswith("'") for cell in record.cells):
                advice += " Single quotes, as Weka writes them, do not count: save the table as ARFF."
            advice += " The header must name every column." * (found == width + 1)
            advice += " If each line is a basket of items, use --layout baskets."
            raise InputError(
                f"{self.cells.name}, line {self.text.line_number(record.start)}: the row has {found} "
                f"cell{'s' * (found > 1)}, but the table has {width} column{'s' * (width > 1)}.{advice}"
            )
        return record


def records(text: Text, separator: str, name: str, start: int = 0) -> Iterator[Record]:
    """Every record from byte `start` on. A quoted cell may span lines."""
    end = start
    read: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal end
        for match in text.lines(start):
            if match.end() - end > MAX_LINE_BYTES:
                raise csv.Error(f"the line is longer than {MAX_LINE_BYTES // 2**20} MB")
            end = match.end()
            line = match[0].decode()
            read.append(line.strip() + "\n" if separator == " " else line)
            yield read[-1]
        if read:
            raise csv.Error("a quote is never closed")

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(read) > 1:
                _require_paired_quotes(read, separator)
            read.clear()
            yield Record(cells, start, end)
            start = end
    except csv.Error as error:
        cause = str(error)
        if "field limit" in cause:
            cause = f"a quote is never closed, or a cell has more than {csv.field_size_limit():,} characters"
        raise InputError(f"{name}, line {text.line_number(start)}: {cause}.") from None


def first_records(text: Text, separator: str, name: str, start: int = 0) -> Iterator[Record]:
    """Enough of the top of the file to see its layout."""
    if first := re.compile(rb"\S").search(text.data, start):
        start = max(text.data.rfind(end, 0, first.start()) for end in (b"\n", b"\r")) + 1
        for record in islice(records(text, separator, name, start), SAMPLE_ROWS):
            yield record
            if record.end - start > SAMPLE_BYTES:
                return


def read_separator(value: str) -> str:
    separator = {**SEPARATORS, "\\t": "\t", "pipe": "|"}.get(value.lower(), value)
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n':
        raise InputError(f"The separator cannot be {value!r}. Give one sign, or {', '.join(SEPARATORS)}.")
    return separator


def find_separator(text: Text) -> str:
    """The separator that gives most of the first lines the same number of cells."""
    return max(SEPARATORS.values(), key=lambda separator: _fit(text, separator))


def _fit(text: Text, separator: str) -> tuple[float, bool, int]:
    rows: list[list[str]] = []
    with suppress(InputError):
        rows.extend(r.cells for r in first_records(text, separator, "") if not r.is_blank)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, separator == ",", 1
    width, agreeing = max(widths.items(), key=lambda item: item[::-1])
    is_decimal = separator == "," and not any(re.search(r"\D,|,\D", ",".join(row)) for row in rows)
    # Spaces follow commas and occur inside values, so they separate only where nothing else does.
    return agreeing / len(rows) / (4 if separator == " " else 1), not is_decimal, width


def _require_paired_quotes(lines: list[str], separator: str) -> None:
    """Two stray quotes would otherwise swallow the rows between them."""
    unpadded = [re.sub(r'" +(?=\W|$)', '"', line) if separator != " " else line for line in lines]
    try:
        next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise csv.Error("a quote is never closed") from None


DELIMITED = TableFormat(
    "delimited text",
    (".csv", *TABBED),
    DelimitedOrigin,
    recognises=lambda file: True,
    read=read_delimited,
    write=write_delimited,
    seconds_per_cell=3e-7,
    can_copy=keeps_separator,
    copy=copy_delimited,
    longest_cell=csv.field_size_limit(),
)
