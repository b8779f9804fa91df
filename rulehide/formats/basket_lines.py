"""Text with a line of any length for each basket: FIMI, SPMF and ragged CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.errors import InputError, nearest
from rulehide.data.layouts import ITEM, free_name, list_column
from rulehide.data.list_cells import is_bracketed
from rulehide.data.sheet import MAX_CELLS, Column, Sheet
from rulehide.formats.delimited import (
    Record,
    SeparatedOrigin,
    first_records,
    read_delimited,
    read_separator,
    records,
)
from rulehide.formats.heading import SAMPLE_ROWS, Rows, count_basket_titles
from rulehide.formats.table_format import ReadOptions, TableFile
from rulehide.formats.text import Text

SPMF_MARKS = ("-1", "-2")
"""They end an itemset and a sequence."""
SPMF_LABEL = re.compile(rb"@ITEM=(-?\d+)=([^\r\n]*)(?:\r\n?|\n)?")

_NUMBERS = re.compile(r"[-\d\s]*")
_SPMF_NOTE = ("@", "#", "%")
_HEADER_WORD = re.compile(r"(item|product|basket|transaction)(s|\(s\)|[ _]?id)?|t?id|itemlist", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class LinesOrigin(SeparatedOrigin):
    header: Record | None
    places: dict[str, int]
    """Where each carried column is among a line's cells."""
    labels: dict[str, str]
    """The names that SPMF's @ITEM lines give to numbers."""
    width: int | None
    """How many cells each line has, if all have as many."""


def read_lines(file: TableFile) -> Sheet:
    text, name, options = file.text, file.name, file.options
    separator, start, sample = top_records(file)
    header, names = _header(sample, options, name)
    first = header or _first_basket(sample)
    title = " ".join(cell for record in sample[: sample.index(first)] for cell in record.cells).strip()
    body = [record.cells for record in sample if record.start >= first.start and record is not header]
    if _has_list_cells(body, names, options):
        as_table = replace(options, separator=separator, header=header is not None)
        return read_delimited(replace(file, options=as_table))
    places = _places(names, options, name, is_in_file=header is not None)
    starts, ends, cells = _cells(file, separator, header.end if header else first.start)
    labels = {key.decode(): label.decode().strip() for key, label in SPMF_LABEL.findall(text.data, 0, start)}
    columns, filled, width = _columns(cells, places, labels, separator, options)
    if not len(filled):
        raise InputError(f"{name} has a header but no rows.")
    origin = LinesOrigin(
        file.path.absolute(),
        options,
        text,
        starts[filled],
        ends[filled],
        separator,
        header,
        places,
        labels,
        width,
    )
    warnings = (f"{name}: the text above the baskets ({title[:60]!r}) is taken for a title.",) * bool(title)
    notes = [line for line in text.data[:start].decode().splitlines() if line.startswith(("#", "%"))]
    title = " ".join([*notes, title]).strip()
    return Sheet(columns, name, origin, warnings, decimal_comma=separator == ";", title=title)


def top_records(file: TableFile) -> tuple[str, int, list[Record]]:
    """The separator, where SPMF's notes end, and the first lines that are not blank."""
    text, name, options = file.text, file.name, file.options
    top = [line for match in islice(text.lines(), 50 * SAMPLE_ROWS) if (line := match[0].decode().strip())]
    separator = read_separator(options.separator) if options.separator else _find_separator(top)
    start = _end_of_notes(text) if separator == " " else 0
    sample = [r for r in first_records(text, separator, name, start) if not r.is_blank]
    if not sample:
        raise InputError(f"{name} is empty.")
    if all(re.fullmatch(r"[\d ]+:[\d.]+:[\d. ]+", line) for line in top[-3:]):
        raise InputError(f"{name} has SPMF's utilities after the items. Cut each line at its first colon.")
    return separator, start, sample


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


def _find_separator(lines: list[str]) -> str:
    """The sign that most lines have. Names hold spaces, so a space separates only where nothing else does."""
    data = [line for line in lines if not line.startswith(_SPMF_NOTE)]
    if all(map(_NUMBERS.fullmatch, data)) and (any(" " in line for line in data) or len(data) < len(lines)):
        return " " if data else ","
    if all(map(is_bracketed, lines[1:] or lines)) and is_bracketed(lines[-1] if lines else ""):
        return "\t"  # Each line is one list.
    bare = [re.sub(r'"[^"]*"', '"', line) for line in lines]
    sign = max("\t;|,", key=lambda sign: sum(sign in line for line in bare))
    if any(sign in line for line in bare):
        return sign
    is_list = any('"' in line and "," in whole for line, whole in zip(bare, lines, strict=True))
    return " " if any(" " in line for line in bare) and not is_list else ","


def _end_of_notes(text: Text) -> int:
    """SPMF's notes stand above lines of numbers. Above words, a line that starts with # is a basket."""
    for match in text.lines():
        if (line := match[0].decode().strip()) and not line.startswith(_SPMF_NOTE):
            return match.start() if _NUMBERS.fullmatch(line) else 0
    return 0


def _header(sample: list[Record], options: ReadOptions, name: str) -> tuple[Record | None, list[str]]:
    """The header line, if there is one, and the names of the first cells."""
    if not options.has_basket_header:
        if options.header is None and not options.names_given:
            require_no_header([record.cells for record in sample], name)
        return None, list(options.columns or ())
    wanted = {each.casefold() for each in (*options.carried, options.item) if each is not None}
    named = (record for record in sample if wanted & {cell.strip().casefold() for cell in record.cells})
    header = next(named, sample[0])
    return header, list(options.columns or map(str.strip, header.cells))


def _first_basket(sample: list[Record]) -> Record:
    """`sample` lacks the blank lines, which set a title off, so they are put back."""
    lines: list[Record] = sample[:1]
    for before, after in pairwise(sample):
        lines += [after] if before.end == after.start else [Record([], before.end, after.start), after]
    return lines[count_basket_titles([line.cells for line in lines])]


def _has_list_cells(body: Rows, names: list[str], options: ReadOptions) -> bool:
    """Whether one cell holds each whole basket, so that the file is a table."""
    if options.item is not None:
        is_last = [name.casefold() for name in names[-1:]] == [options.item.casefold()]
        return not (is_last and any(len(row) > len(names) for row in body))
    if any(len(row) > len({*options.carried} - {*options.may_lack}) + 1 for row in body):
        return False
    return any(re.search(r"[,;|]|^[\[{]|^\d+ \d[\d ]*$", row[-1].strip()) for row in body)


def _places(names: list[str], options: ReadOptions, file_name: str, is_in_file: bool) -> dict[str, int]:
    """The carried columns, in the file's order. A cell with no name is called A1, A2 and so on."""
    places = {"A1": 0} if is_in_file and len(names) > 1 and not names[0] else {}
    if options.item is not None:
        places = {name or f"A{at + 1}": at for at, name in enumerate(names[:-1])}
    folded = [name.casefold() for name in names]
    for name in options.carried:
        if name.casefold() in folded:
            at = names.index(name) if name in names else folded.index(name.casefold())
            places[names[at]] = at
        elif name in options.may_lack:
            continue
        elif re.fullmatch(r"[Aa][1-9]\d{0,3}", name):
            places[name.upper()] = int(name[1:]) - 1
        else:
            advice = nearest(name, names) if names else "Use --header, or call its first cell A1."
            raise InputError(f"{file_name} has no column {name!r}. {advice}")
    return dict(sorted(places.items(), key=lambda place: place[1]))


def _cells(file: TableFile, separator: str, start: int) -> tuple[Ints, Ints, Column]:
    """Where each line starts and ends, and all its cells."""
    data = file.text.data
    if data.count(separator.encode()) > MAX_CELLS:
        raise InputError(f"{file.name} has more than {MAX_CELLS:,} cells, which is the limit.")
    if b'"' in data or start == len(data):
        ends = [start]

        def cells_of(record: Record) -> Sequence[str]:
            ends.append(record.end)
            return record.cells

        cells = list_column("", map(cells_of, records(file.text, separator, file.name, start)))
        return np.array(ends[:-1], dtype=np.int64), np.array(ends[1:], dtype=np.int64), cells
    import pyarrow as pa
    import pyarrow.compute as pc

    signs = np.frombuffer(data, dtype=np.uint8)[start:]
    is_end = signs == ord("\n")
    if b"\r" in data:
        is_end[:-1] |= (signs[:-1] == ord("\r")) & ~is_end[1:]
    is_end[-1] = True
    bounds = np.append(0, np.flatnonzero(is_end) + 1) + start
    lines = pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data))
    if separator == " ":
        split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        split = pc.split_pattern(lines, separator)
    coded = split.values.dictionary_encode()
    # Through the buffers, because to_numpy imports pandas.
    offsets, codes = (np.frombuffer(a.buffers()[1], np.int32, len(a)) for a in (split.offsets, coded.indices))
    del split
    file.deadline.check()
    cells = Column.of_lists("", coded.dictionary.to_pylist(), Lists(offsets.astype(np.int64), codes))
    return bounds[:-1], bounds[1:], cells


def _columns(
    cells: Column, places: dict[str, int], labels: dict[str, str], separator: str, options: ReadOptions
) -> tuple[tuple[Column, ...], Ints, int | None]:
    """The carried columns and the one of items; which lines are not blank; and their common width."""
    assert cells.lists is not None
    lists, marks = cells.lists, SPMF_MARKS if separator == " " else ()
    texts = ["" if value in marks else value for value in cells.values]
    is_item = np.array(list(map(bool, texts)), dtype=bool)[lists.members]
    filled = np.flatnonzero(lists.only(is_item).sizes)
    starts, sizes = lists.starts[filled], lists.sizes[filled]
    columns = []
    for name, at in places.items():
        held = starts[sizes > at] + at
        codes = np.full(len(filled), len(texts))
        codes[sizes > at] = lists.members[held]
        columns.append(Column.of(name, [*cells.values, ""], codes))
        is_item[held] = False
    items = lists.only(is_item)
    items = Lists(np.append(items.starts[filled], items.starts[-1]), items.members)
    name = options.item or free_name(ITEM, set(places))
    first = next(at for at in range(len(places) + 1) if at not in places.values())
    columns.insert(first, Column.of_lists(name, (labels.get(text, text) for text in texts), items))
    return tuple(columns), filled, int(sizes[0]) if len(np.unique(sizes)) == 1 else None
