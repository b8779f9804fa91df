"""Writes baskets as lines: the source's own, less some cells, or anew."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rulehide.base.arrays import Lists
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.layouts import ITEM, free_name, mentions
from rulehide.data.sheet import Column, Sheet
from rulehide.formats.basket_lines import SPMF_LABEL, SPMF_MARKS, LinesOrigin, read_lines
from rulehide.formats.delimited import DELIMITED, RawCells, release_separator, speller
from rulehide.formats.parquet import PARQUET
from rulehide.formats.table_format import Origin, Output, ReadOptions, TableFormat, rows_at_once
from rulehide.formats.text import Text


def in_form_for(kind: TableFormat, output: Output) -> tuple[TableFormat, Output]:
    """Lists, list texts and rows of cells are turned into the one that the new format has for baskets."""
    sheet, encoding = output.like, output.encoding
    is_own = isinstance(sheet.origin, kind.origin)
    if keeps_lines(output.path, sheet) and is_own:
        return LINES, output
    if is_own and not isinstance(sheet.origin, LinesOrigin):
        return kind, output
    carried = [column for column in output.columns if column.name in encoding.ignore]
    held = [column for column in output.columns if column.name not in encoding.ignore]
    if encoding.item_column is not None:
        columns = (c if c.lists is None or kind is PARQUET else _as_texts(c) for c in output.columns)
        return kind, replace(output, columns=tuple(columns))
    if kind not in (DELIMITED, PARQUET):
        raise InputError(
            f"Cannot write {output.path}: baskets with no column of their own go into text or Parquet, "
            f"and not into {kind.name}."
        )
    lists = held[0] if held[0].lists is not None else _as_lists(held, encoding, sheet)
    return LINES if kind is DELIMITED else kind, replace(output, columns=(*carried, lists))


def keeps_lines(path: Path, like: Sheet) -> bool:
    return isinstance(like.origin, LinesOrigin) and like.origin.separator == release_separator(path, like)


def line_options(path: Path, like: Sheet, encoding: Encoding) -> ReadOptions:
    """How to read what `write_lines` writes."""
    origin, separator = like.origin, release_separator(path, like)
    if not (isinstance(origin, LinesOrigin) and keeps_lines(path, like)):
        had_header = isinstance(origin, Origin) and bool(origin.options.header)
        return ReadOptions(header=bool(encoding.ignore) or had_header, separator=separator)
    names = origin.options.columns or ()
    if origin.header is None or names:
        named = dict(enumerate(names)) | {at: name for name, at in origin.places.items()}
        names = tuple(named.get(at, "") for at in range(max(named, default=-1) + 1))
    names = tuple(name for name in names if name not in encoding.drop)
    return ReadOptions(names or None, origin.header is not None, separator, origin.text.codec)


def write_lines(output: Output, file: BinaryIO) -> ReadOptions:
    options = line_options(output.path, output.like, output.encoding)
    Text(b"").write(file, _new_lines(output, options))
    return options


def copy_lines(output: Output, file: BinaryIO) -> ReadOptions | None:
    origin = output.like.origin
    assert isinstance(origin, LinesOrigin)
    editor = _LineEditor(output, origin)
    rows = output.edited_lines if output.keeps_columns and not editor.spare else output.rows
    is_edited = np.isin(rows, output.edited_lines).tolist()
    baskets = zip(rows.tolist(), editor.items.cells(rows), is_edited, strict=True)
    edited = {row: editor.line(row, basket, has_lost) for row, basket, has_lost in baskets}
    origin.write(file, chain(editor.top(), origin.lines(output.rows, output.deadline, edited)))
    return line_options(output.path, output.like, output.encoding) if edited else None


def _as_texts(column: Column) -> Column:
    lines = np.arange(len(column.codes))
    return Column.of(
        column.name, (str([item for item in items if item]) for items in column.cells(lines)), lines, ""
    )


def _as_lists(columns: Sequence[Column], encoding: Encoding, sheet: Sheet) -> Column:
    found = [mentions(column, encoding, sheet) for column in columns]
    firsts = np.cumsum([0, *(len(each.names) for each in found)])
    lines = np.concatenate([each.lines for each in found])
    codes = np.concatenate([each.codes + first for each, first in zip(found, firsts, strict=False)])
    order = lines.argsort(kind="stable")
    names = chain.from_iterable(each.names for each in found)
    name = free_name(ITEM, {*encoding.ignore, *encoding.drop})
    return Column.of_lists(name, names, Lists.of(lines[order], codes[order], sheet.rows))


def _new_lines(output: Output, options: ReadOptions) -> Iterator[bytes]:
    separator = options.separator or ","
    spell = speller(separator)
    if options.header:
        yield (separator.join(map(spell, output.names)) + "\n").encode()
    *carried, items = (replace(c, values=tuple(map(spell, c.values))) for c in output.columns)
    for rows in np.array_split(output.rows, len(output.rows) // rows_at_once(10) + 1):
        output.deadline.check()
        cells = zip(*(column.cells(rows) for column in (*carried, items)), strict=True)
        yield "".join(separator.join([*own, *filter(None, basket)]) + "\n" for *own, basket in cells).encode()


class _LineEditor:
    """Items that stay move up into the first cells, and the rest go or become the file's own padding."""

    def __init__(self, output: Output, origin: LinesOrigin) -> None:
        self._origin, self._output = origin, output
        self._spell = speller(origin.separator)
        self._carried = set(origin.places.values())
        self._dropped = {at for name, at in origin.places.items() if name in output.encoding.drop}
        self._replaced = {origin.places[column.name]: column for column in output.replaced}
        self._blanks = {"", *output.encoding.missing_values, *SPMF_MARKS * (origin.separator == " ")}
        self._name = cache(lambda cell: origin.labels.get(text := RawCells.text(cell), text))
        self._padding = self._find_padding()
        self.items = next(column for column in output.columns if column.lists is not None)
        self.spare = self._spare_places(origin.width) if origin.width and self._padding is not None else set()
        """The padding that no released basket needs, and that would tell of a longer one."""

    def top(self) -> Iterator[bytes]:
        """SPMF's lines that name the released items, and the header. Titles and comments stay behind."""
        origin = self._origin
        if origin.labels:
            kept = set(self.items.take(self._output.rows).values)
            for line in origin.text.data[: origin.starts[0]].splitlines(keepends=True):
                label = SPMF_LABEL.match(line)
                if label[2].decode().strip() in kept if label else line.startswith(b"@CONVERTED_FROM_"):
                    yield line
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
            if self._padding is None and max(self._carried, default=-1) < places[len(kept) - 1]:
                gone = gone | set(range(places[len(kept) - 1] + 1, places[-1] + 1))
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


LINES = replace(
    DELIMITED,
    read=read_lines,
    write=write_lines,
    can_copy=lambda output: keeps_lines(output.path, output.like),
    copy=copy_lines,
)
