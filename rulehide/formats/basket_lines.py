"""Text with a line of any length for each basket: FIMI, SPMF, Orange and ragged CSV."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.errors import InputError, nearest
from rulehide.data.data import Encoding
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.baskets import list_column
from rulehide.data.layouts.layout import ITEM
from rulehide.data.layouts.list_cells import are_spaced_lists, is_bracketed
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import MAX_CELLS, Column, Sheet, free_name
from rulehide.formats.arrow_block import numbers_in
from rulehide.formats.basket_dialects import (
    SPMF_LABEL,
    SPMF_MARKS,
    SPMF_NUMBERS,
    counted_items,
    require_sets_of_items,
    top_lines,
    without_comments,
)
from rulehide.formats.delimited import (
    DELIMITED,
    RawCells,
    Record,
    SeparatedOrigin,
    first_records,
    keeps_separator,
    read_delimited,
    read_separator,
    records,
    release_separator,
    speller,
)
from rulehide.formats.heading import SAMPLE_ROWS, count_basket_titles, require_no_header
from rulehide.formats.table_format import Output, Rows, TableFile, TableFormat, rows_at_once
from rulehide.formats.text import Text


@dataclass(frozen=True, eq=False, kw_only=True)
class LinesOrigin(SeparatedOrigin):
    header: Record | None
    places: dict[str, int]
    """Where each carried column is among a line's cells."""
    width: int | None
    """How many cells each line has, if all have as many."""
    comments: list[str]
    counted: dict[str, str]
    """The item in each cell that has a count."""
    with_returns: Ints
    """The rows with a count that is not positive. That cell is no item, and is not released."""


def read_lines(file: TableFile) -> Sheet:
    name, options = file.name, file.options
    text, comments, are_expected = without_comments(file)
    separator, sample = _top_records(file, text)
    header, names = _header(sample, options, name)
    first = header or _first_basket(sample)
    title = " ".join(cell for record in sample[: sample.index(first)] for cell in record.cells)
    body = [record.cells for record in sample if record.start >= first.start and record is not header]
    if _has_list_cells(body, names, options):
        as_table = replace(options, separator=separator, header=header is not None)
        return read_delimited(replace(file, options=as_table))
    places = _places(names, options, name, is_in_file=header is not None)
    start = header.end if header else 0 if options.keeps_empty_lines else first.start
    starts, ends, cells = _cells(file, text, separator, start)
    labels = {match[1]: match[2].strip() for match in map(SPMF_LABEL.match, comments) if match}
    counted = counted_items(cells.values, file)
    # A comment is blank in `text` alone, and is no empty basket.
    is_original = np.equal(*(np.frombuffer(own.data, np.uint8)[starts] for own in (text, file.text)))
    may_be_empty = is_original & options.keeps_empty_lines
    columns, filled, width = _columns(cells, places, labels | counted, may_be_empty, separator, options.item)
    if not len(filled):
        raise InputError(f"{name} has a header but no rows.")
    returns = [at for at, cell in enumerate(cells.values) if counted.get(cell) == ""]
    assert cells.lists is not None
    with_returns = cells.lists.owners[np.isin(cells.lists.members, returns)] if returns else filled[:0]
    origin = LinesOrigin(
        path=file.path.absolute(),
        options=options,
        separator=separator,
        item_labels=labels,
        text=text,
        starts=starts[filled],
        ends=ends[filled],
        header=header,
        places=places,
        width=width,
        comments=comments,
        counted=counted,
        with_returns=np.flatnonzero(np.isin(filled, with_returns)),
    )
    remarks = " ".join([*(line for line in comments if not line.startswith("@")), title]).strip()
    warnings = []
    if title or (remarks and not are_expected):
        warnings.append(f"{name}: the text {remarks[:60]!r} is taken for a title or a comment.")
    if returns:
        warnings.append(f"{name}: {cells.values[returns[0]]!r} is no purchase, so such cells are set aside.")
    return Sheet(columns, name, origin, tuple(warnings), decimal_comma=separator == ";", title=remarks)


def _top_records(file: TableFile, text: Text) -> tuple[str, list[Record]]:
    """The separator, and the first lines that are not blank."""
    name, options, top = file.name, file.options, list(islice(top_lines(text), 50 * SAMPLE_ROWS))
    require_sets_of_items(text, file)
    separator = read_separator(options.separator) if options.separator else _find_separator(top)
    sample = [record for record in first_records(text, separator, name) if not record.is_blank]
    if not sample:
        raise InputError(f"{name} is empty.")
    return separator, sample


def _find_separator(lines: list[str]) -> str:
    """The sign that most lines have. Names hold spaces, so a space separates only where nothing else does."""
    if all(map(SPMF_NUMBERS.fullmatch, lines)) and any(" " in line for line in lines):
        return " "
    if all(map(is_bracketed, lines[1:] or lines)) and is_bracketed(lines[-1] if lines else ""):
        return "\t"  # Each line is one list.
    bare = [re.sub(r'"[^"]*"', '"', line) for line in lines]
    sign = max("\t;|,", key=lambda sign: sum(sign in line for line in bare))
    if any(sign in line for line in bare):
        return sign
    is_list = any('"' in line and "," in whole for line, whole in zip(bare, lines, strict=True))
    return " " if any(" " in line for line in bare) and not is_list else ","


def _header(sample: list[Record], options: ReadOptions, name: str) -> tuple[Record | None, list[str]]:
    """The header line, if there is one, and the names of the first cells."""
    if options.has_bare_baskets:
        if options.is_header_unknown:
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
    return any(re.search(r"[,;|]|^[\[{]|^\d+ \d[\d ]*$", row[-1].strip()) for row in body) or (
        options.may_have_spaced_lists and are_spaced_lists({row[-1] for row in body})
    )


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


def _cells(file: TableFile, text: Text, separator: str, start: int) -> tuple[Ints, Ints, Column]:
    """Where each line starts and ends, and all its cells."""
    data = text.data
    if data.count(separator.encode()) > MAX_CELLS:
        raise InputError(f"{file.name} has more than {MAX_CELLS:,} cells, which is the limit.")
    if b'"' in data or start == len(data):
        found = [start]

        def cells_of(record: Record) -> Sequence[str]:
            found.append(record.end)
            return record.cells

        cells = list_column("", map(cells_of, records(text, separator, file.name, start)))
        return np.array(found[:-1], dtype=np.int64), np.array(found[1:], dtype=np.int64), cells
    import pyarrow as pa
    import pyarrow.compute as pc

    starts, ends = text.line_spans(start)
    bounds = pa.py_buffer(np.append(start, ends))
    lines = pa.LargeStringArray.from_buffers(len(ends), bounds, pa.py_buffer(data))
    if separator == " ":
        split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        split = pc.split_pattern(lines, separator)
    coded = split.values.dictionary_encode()
    offsets, codes = numbers_in(split.offsets), numbers_in(coded.indices)
    del split
    file.deadline.check()
    cells = Column.of_lists("", coded.dictionary.to_pylist(), Lists(offsets.astype(np.int64), codes))
    return starts, ends, cells


def _columns(
    cells: Column,
    places: dict[str, int],
    labels: dict[str, str],
    may_be_empty: Bools,
    separator: str,
    item: str | None,
) -> tuple[tuple[Column, ...], Ints, int | None]:
    """The carried columns and the one of items; which lines are not blank; and their common width."""
    assert cells.lists is not None
    lists, marks = cells.lists, SPMF_MARKS if separator.isspace() else ()
    texts = ["" if value in marks else labels.get(value, value) for value in cells.values]
    is_item = np.array(list(map(bool, texts)), dtype=bool)[lists.members]
    filled = np.flatnonzero(lists.only(is_item).sizes + may_be_empty)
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
    name = item or free_name(ITEM, set(places))
    first = next(at for at in range(len(places) + 1) if at not in places.values())
    columns.insert(first, Column.of_lists(name, texts, items))
    return tuple(columns), filled, int(sizes[0]) if len(np.unique(sizes)) == 1 else None


def _takes(path: Path, like: Sheet, encoding: Encoding) -> bool:
    """A table stays a table, and baskets with a column of their own become one unless lines are copied."""
    if not layout_of(encoding).is_ragged or DELIMITED.own(like):
        return False
    return encoding.item_column is None or _copied_origin(path, like) is not None


def _copied_origin(path: Path, like: Sheet) -> LinesOrigin | None:
    origin = BASKET_LINES.own(like)
    return origin if origin and origin.separator == release_separator(path, like) else None


def _release_options(path: Path, like: Sheet, encoding: Encoding) -> ReadOptions:
    origin, separator = _copied_origin(path, like), release_separator(path, like)
    if origin is None:
        header = bool(encoding.ignore or like.origin.options.header)
        return ReadOptions(header=header, separator=separator, has_counts=False)
    names = origin.options.columns or ()
    if origin.header is None or names:
        named = dict(enumerate(names)) | {at: name for name, at in origin.places.items()}
        names = tuple(named.get(at, "") for at in range(max(named, default=-1) + 1))
    names = tuple(name for name in names if name not in encoding.drop)
    header, has_counts = origin.header is not None, bool(origin.counted)
    return ReadOptions(names or None, header, separator, origin.text.codec, has_counts=has_counts)


def write_lines(output: Output, origin: LinesOrigin | None, file: BinaryIO) -> ReadOptions:
    """The carried cells come first on each line, and then the items."""
    options = _release_options(output.path, output.like, output.encoding)
    separator = release_separator(output.path, output.like)
    spell, columns = speller(separator), sorted(output.columns, key=lambda column: column.lists is not None)
    if options.header:
        file.write((separator.join(spell(column.name) for column in columns) + "\n").encode())
    spelt = [replace(column, values=tuple(map(spell, column.values))) for column in columns]
    for rows in np.array_split(output.rows, len(output.rows) // rows_at_once(10) + 1):
        output.deadline.check()
        cells = zip(*(column.cells(rows) for column in spelt), strict=True)
        lines = (separator.join([*carried, *filter(None, basket)]) + "\n" for *carried, basket in cells)
        file.write("".join(lines).encode())
    return options


def copy_lines(output: Output, origin: LinesOrigin, file: BinaryIO) -> ReadOptions | None:
    editor = _LineEditor(output, origin)
    shortened = np.union1d(output.edited_lines, np.intersect1d(origin.with_returns, output.rows))
    rows = shortened if output.keeps_columns and not editor.spare else output.rows
    is_edited = np.isin(rows, shortened).tolist()
    baskets = zip(rows.tolist(), editor.items.cells(rows), is_edited, strict=True)
    edited = {row: editor.line(row, basket, has_lost) for row, basket, has_lost in baskets}
    origin.write(file, chain(editor.top(), origin.lines(output.rows, output.deadline, edited)))
    return _release_options(output.path, output.like, output.encoding) if edited else None


class _LineEditor:
    """Items that stay move up into the first cells, and the rest go or become the file's own padding."""

    def __init__(self, output: Output, origin: LinesOrigin) -> None:
        self._origin, self._output = origin, output
        self._spell = speller(origin.separator)
        self._carried = set(origin.places.values())
        self._dropped = {at for name, at in origin.places.items() if name in output.encoding.drop}
        self._replaced = {origin.places[column.name]: column for column in output.replaced}
        self._blanks = {"", *output.encoding.missing_values, *SPMF_MARKS * origin.separator.isspace()}
        names = {**origin.item_labels, **origin.counted}
        self._name = cache(lambda cell: names.get(text := RawCells.text(cell)) or text)
        self._padding = self._find_padding()
        self.items = next(column for column in output.columns if column.lists is not None)
        self.spare = self._spare_places(origin.width) if origin.width and self._padding is not None else set()
        """The padding that no released basket needs, and that would tell of a longer one."""

    def top(self) -> Iterator[bytes]:
        """SPMF's lines that name the released items, and the header. Titles and comments stay behind."""
        origin = self._origin
        if origin.item_labels:
            kept = set(self.items.take(self._output.rows).values)
            lines = [line for line in origin.comments if line.startswith("@CONVERTED_FROM_")]
            # A label may stand above the first basket with its item, and that basket may be gone.
            for number, name in sorted(origin.item_labels.items(), key=lambda label: int(label[0])):
                lines += [f"@ITEM={number}={name}"] * (name in kept)
            yield "".join(line + origin.text.newline for line in lines).encode()
        if origin.header:
            line = origin.text.data[origin.header.start : origin.header.end]
            raw = RawCells(line, origin.separator)
            gone = self._dropped | self._spare_places(len(raw.cells))
            yield raw.joined(cell for at, cell in enumerate(raw.cells) if at not in gone) if gone else line

    def line(self, line: int, basket: list[str], has_lost: bool) -> bytes:
        self._output.deadline.check()
        raw = self._raw(line)
        cells, gone = raw.cells, self._dropped | self.spare
        for at, column in self._replaced.items():
            if at < len(cells):
                raw.respell(at, self._spell(column.values[column.codes[line]]))
        if has_lost or any(self._name(cells[at]) not in self._blanks for at in self.spare):
            names = [self._name(cell) for cell in cells]
            places = [
                at for at, name in enumerate(names) if at not in self._carried and name not in self._blanks
            ]
            staying = set(basket)
            kept = [cells[at].strip() for at in places if names[at] in staying]
            if self.spare:
                places = [at for at in range(len(cells)) if at not in self._carried]
            for at, text in zip(places, kept, strict=False):
                cells[at] = RawCells.spaced_like(cells[at], text)
            end = places[len(kept) - 1] + 1 if kept else places[0]
            if self._padding is None and max(self._carried, default=-1) < end:
                gone = gone | set(range(end, places[-1] + 1))
            else:
                for at in places[len(kept) :]:
                    cells[at] = self._padding or ""
        return raw.joined(cell for at, cell in enumerate(cells) if at not in gone)

    def _spare_places(self, width: int) -> set[int]:
        """Those of a line of this width that are for items, past the longest released basket."""
        lists = self.items.lists
        assert lists is not None
        is_item = np.array([value not in self._blanks for value in self.items.values], dtype=bool)
        longest = int(lists.only(is_item[lists.members]).sizes[self._output.rows].max(initial=1))
        return set([at for at in range(width) if at not in self._carried][longest:])

    def _raw(self, line: int) -> RawCells:
        return RawCells(self._origin.line(line), self._origin.separator)

    def _find_padding(self) -> str | None:
        """The cell that fills short lines up, if all the lines are as wide."""
        origin = self._origin
        if origin.width is None:
            return None
        last = max(set(range(origin.width)) - self._carried, default=0)
        top = (self._raw(line).cells for line in range(min(len(origin.starts), 1000)))
        ends = (cells[last] for cells in top if last < len(cells))
        padding = next((cell for cell in ends if self._name(cell) in self._blanks - {*SPMF_MARKS}), None)
        return "" if padding is None and origin.header and origin.separator != " " else padding


BASKET_LINES = TableFormat(
    DELIMITED.name,
    DELIMITED.extensions,
    LinesOrigin,
    recognises=lambda file: file.options.is_ragged,
    read=read_lines,
    write=write_lines,
    seconds_per_cell=DELIMITED.seconds_per_cell,
    can_copy=keeps_separator,
    copy=copy_lines,
    takes=_takes,
    release_options=_release_options,
    first_rows=lambda file: [record.cells for record in _top_records(file, without_comments(file)[0])[1]],
    holds_lists=True,
    longest_cell=DELIMITED.longest_cell,
)
