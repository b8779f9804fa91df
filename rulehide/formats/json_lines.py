"""JSON lines, as pandas, Spark and polars write them: an object on each line, with a key for each column.

pyarrow reads a large file of texts and whole numbers. The json module reads any other, since pyarrow refuses
a column that mixes the two, and respells dates and fractions.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress, count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Column, Sheet, cell_text, require_size
from rulehide.formats.delimited import WORTH_PYARROW
from rulehide.formats.parquet import arrow_column
from rulehide.formats.table_format import Output, TableFile, TableFormat, TextOrigin, rows_at_once

LINES_AT_ONCE = 500
"""The garbage collector passes over every record that is alive, so small blocks are quickest."""
TOP_BYTES = 2**16

# Numbers stay as they are spelt, as they do in delimited text.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_RECORD = re.compile(rb'\s*\{ *"[^"\r\n]*" *:')
_DOCUMENT = re.compile(rb'\s*(?:\[\s*(?:\[|\{\s*"[^"\r\n]*"\s*:)|[\[{] *[\r\n])')
_GAP = re.compile(r"[\s,:]*")
_BARE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|True|False")
_SAVE_AS_LINES = "Give an object on each line, as pandas' to_json(orient='records', lines=True) writes."


@dataclass(frozen=True, eq=False, kw_only=True)
class JsonOrigin(TextOrigin):
    pass


class _Field:
    """Collects the values of one key. A single value is a list of one, as R's jsonlite writes such a list."""

    def __init__(self, earlier_rows: int) -> None:
        self.has_lists = self.is_nested = False
        self._index: dict[object, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = []
        self._sizes: list[Ints] = []
        self.add([None] * earlier_rows)

    def add(self, values: list[Any]) -> None:
        sizes, members = np.ones(len(values), dtype=np.int32), iter(values)
        if list in map(type, values):
            self.has_lists = True
            values = [value if type(value) is list else [value] for value in values]
            sizes, members = np.fromiter(map(len, values), np.int32), chain.from_iterable(values)
        try:
            self._codes.append(np.fromiter(map(self._index.__getitem__, members), np.int32))
        except TypeError:  # A list or an object cannot be a dictionary's key.
            self.is_nested = True
        self._sizes.append(sizes)

    def column(self, name: str) -> Column:
        texts, codes, sizes = map(cell_text, self._index), *map(np.concatenate, (self._codes, self._sizes))
        if self.is_nested:
            return Column(name, ("",), np.zeros(len(sizes), dtype=np.int32), null="")
        if self.has_lists:
            return Column.of_lists(name, texts, Lists(np.append(0, np.cumsum(sizes)), codes))
        return Column.of(name, texts, codes, null="")


def read_json_lines(file: TableFile) -> Sheet:
    text, name, options = file.text, file.name, file.options
    if _DOCUMENT.match(text.data):
        raise InputError(f"{name} is one JSON document, or holds sequences of itemsets. {_SAVE_AS_LINES}")
    starts, ends = text.line_spans()
    origin = JsonOrigin(path=file.path.absolute(), options=options, text=text, starts=starts, ends=ends)
    is_worth_it = len(text.data) >= WORTH_PYARROW and options.holds_items and not options.known_names
    if is_worth_it and (ends - starts).min() > 2 and (regular := _regular_columns(file, len(starts))):
        return Sheet(regular, name, origin)
    fields = {key: _Field(0) for key in options.known_names or ()}
    is_row, rows = np.ones(len(starts), dtype=bool), 0
    for first in range(0, len(starts), LINES_AT_ONCE):
        file.deadline.check()
        lines = text.data[starts[first] : ends[first : first + LINES_AT_ONCE][-1]].splitlines()
        is_row[first : first + LINES_AT_ONCE] = filled = list(map(bool, map(bytes.strip, lines)))
        if (records := _records(list(compress(lines, filled)))) is None:
            at = next(at for at, line in enumerate(lines) if filled[at] and _records([line]) is None)
            raise InputError(f"{name}, line {first + at + 1:,} is not a whole JSON object. {_SAVE_AS_LINES}")
        keys = [key for key in dict.fromkeys(chain.from_iterable(records)) if key not in fields]
        require_size(name, rows + len(records), len(fields) + len(keys))
        fields |= {key: _Field(rows) for key in keys}
        for key, field in fields.items():
            field.add([record.get(key) for record in records])
        rows += len(records)
    if rows == 1 and any(field.is_nested for field in fields.values()):
        raise InputError(f"{name} is one JSON document. {_SAVE_AS_LINES}")
    for field in fields.values():
        field.is_nested |= field.has_lists and not options.holds_items
    origin = replace(origin, starts=starts[is_row], ends=ends[is_row])
    columns = tuple(field.column(key.strip()) for key, field in fields.items())
    nested = tuple(key.strip() for key, field in fields.items() if field.is_nested)
    return Sheet(columns, name, origin, nested=nested)


def _regular_columns(file: TableFile, lines: int) -> tuple[Column, ...] | None:
    import pyarrow as pa
    import pyarrow.json

    # Each key of a sparse file takes a whole column, so pyarrow gets only those of the first line.
    with suppress(ValueError):
        schema = pyarrow.json.read_json(pa.BufferReader(next(file.text.lines())[0])).schema
        if all(
            getattr(field.type, "value_type", field.type) in (pa.string(), pa.int64()) for field in schema
        ):
            parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
            table = pyarrow.json.read_json(pa.BufferReader(file.text.data), parse_options=parsing)
            if len(table) == lines:
                return tuple(arrow_column(file, f.name.strip(), f, table[f.name]) for f in schema)
    return None


def _records(lines: list[bytes]) -> list[dict[str, Any]] | None:
    """None unless each line is one object. They are parsed as one array, which is much quicker."""
    try:
        records: list[Any] = _DECODER.decode((b"[%b]" % b",\n".join(lines)).decode())
    except (ValueError, RecursionError):
        return None
    return records if list(map(type, records)) == [dict] * len(lines) else None


def write_json_lines(output: Output, origin: JsonOrigin | None, file: BinaryIO) -> ReadOptions:
    """A column is written without quotes if all its released values are numbers or truths."""
    spelt = []
    for column in (column.take(output.rows) for column in output.columns):
        is_bare = all(map(_BARE.fullmatch, filter(None, column.values)))
        values = (
            "null" if text in ("", column.null) else text.lower() if is_bare else json.dumps(text)
            for text in column.values
        )
        spelt.append(replace(column, values=tuple(values)))
    keys, places = [json.dumps(name) + ":" for name in output.names], np.arange(len(output.rows))
    for rows in np.array_split(places, len(places) // rows_at_once(len(keys)) + 1):
        output.deadline.check()
        for cells in zip(*(column.cells(rows) for column in spelt), strict=True):
            texts = (f"[{','.join(cell)}]" if isinstance(cell, list) else cell for cell in cells)
            file.write(f"{{{','.join(map(str.__add__, keys, texts))}}}\n".encode())
    return ReadOptions(known_names=tuple(output.names))


def copy_json_lines(output: Output, origin: JsonOrigin, file: BinaryIO) -> ReadOptions | None:
    """Only the members that change are spelt anew, so a line keeps its spacing, escapes and order of keys."""
    names, changed = set(output.names), [*output.replaced, *(edit.column for edit in output.edits.values())]
    rows = output.edited_lines if output.keeps_columns else output.rows
    omits_nulls = len(rows) > 0 and not re.search(rb": *null\b", origin.text.data)
    edited = {}
    for row, *cells in zip(rows.tolist(), *(column.cells(rows) for column in changed), strict=True):
        output.deadline.check()
        new = {column.name: cell for column, cell in zip(changed, cells, strict=True)}
        edited[row] = _edited(origin.line(row).decode(), names, new, omits_nulls).encode()
    origin.write(file, origin.lines(output.rows, output.deadline, edited))
    return ReadOptions(encoding=origin.codec, known_names=tuple(output.names)) if edited else None


class _Member(NamedTuple):
    """A member of an object or an array. In the text its key runs from `start`, and its value from `at`."""

    key: str
    value: Any
    start: int
    at: int
    end: int


def _members(text: str) -> Iterator[_Member]:
    def after(place: int) -> int:
        return _GAP.match(text, place).end()  # type: ignore[union-attr]

    is_object, start = text[after(0)] == "{", after(after(0) + 1)
    while text[start] not in "]}":
        key, at = _DECODER.raw_decode(text, start) if is_object else ("", start)
        value, end = _DECODER.raw_decode(text, at := after(at))
        yield _Member(key.strip(), value, start, at, end)
        start = after(end)


def _with_pieces(text: str, members: list[_Member], pieces: list[str]) -> str:
    """The object or array, with these pieces in place of its members."""
    if not members:
        return text
    gap = text[members[0].end : members[1].start] if members[1:] else ""
    return text[: members[0].start] + gap.join(pieces) + text[members[-1].end :]


def _edited(line: str, names: set[str], new: Mapping[str, Any], omits_nulls: bool) -> str:
    members, pieces = list(_members(line)), []
    for key, value, start, at, end in (member for member in members if member.key in names):
        written, cell = line[at:end], new.get(key)
        if isinstance(cell, list):
            items, staying = list(_members(written if isinstance(value, list) else f"[{written}]")), set(cell)
            kept = [written[one.at : one.end] for one in items if cell_text(one.value).strip() in staying]
            if len(kept) < len(items):
                written = _with_pieces(written, items, kept) if isinstance(value, list) else "[]"
        elif cell is not None and cell != cell_text(value).strip():
            if not cell and omits_nulls:
                continue
            written = _spelt_like(cell, written, line)
        pieces.append(line[start:at] + written)
    return _with_pieces(line, members, pieces)


def _spelt_like(text: str, old: str, line: str) -> str:
    if not text or (_BARE.fullmatch(text) and not old.startswith('"')):
        return text.lower() or "null"
    spelt = json.dumps(text, ensure_ascii=line.isascii())
    return spelt.replace("/", "\\/") if "\\/" in line else spelt  # pandas escapes a slash.


def _recognises(file: TableFile) -> bool:
    """A record under a title counts too, so that the title is refused and no JSON is split at its commas."""
    top = file.text.data[:TOP_BYTES]
    is_below = any(_RECORD.match(line) and line.endswith(b"}") for line in top.splitlines()[:10])
    return bool(is_below or _RECORD.match(top) or _DOCUMENT.match(top))


def _release_options(path: Path, like: Sheet, encoding: Encoding) -> ReadOptions:
    """Spark leaves a null's key out, so a release may never mention a column that had some."""
    sparse = (c.name for c in like.columns if "" in c.values and c.lists is None)
    return ReadOptions(known_names=tuple(name for name in sparse if name not in encoding.drop))


JSON_LINES = TableFormat(
    "JSON lines",
    (".jsonl", ".ndjson"),
    JsonOrigin,
    recognises=_recognises,
    read=read_json_lines,
    write=write_json_lines,
    seconds_per_cell=3e-6,
    can_copy=lambda output, origin: True,
    copy=copy_json_lines,
    release_options=_release_options,
    holds_lists=True,
    forbidden=r"[\ud800-\udfff]",
)
