"""Weka's ARFF, dense or sparse, and KEEL's dialect of it.

No library gives each row's place in the file, which a release of the very same lines needs.
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.bins import as_numbers, read_number
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Column, Sheet, require_size
from rulehide.formats.heading import given_names
from rulehide.formats.table_format import (
    Cells,
    Output,
    TableFile,
    TableFormat,
    TextOrigin,
    extension_of,
    keeps_extension,
    rows_at_once,
)
from rulehide.formats.text import Text

MAX_ARFF_CELLS = 200_000_000
"""Lines times attributes. Checked first, because a small sparse file can stand for a huge table."""

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_KEEL_ROLE = re.compile(r"@(input|output)s?\b(.*)", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|\S""")
_COMMENT = re.compile(rb"^[^\r\n%'\"]*%[% \t]*([^\s%][^\r\n]*)", re.MULTILINE)
_SPARSE_ROW = re.compile(rb"[\r\n]\s*\{")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_SIGNS = frozenset(",{}'\"")
_NOT_PLAIN = re.compile(r"""[\s{}%'"]""")
_NUMERIC_TYPES = ("numeric", "real", "integer")


class ArffError(ValueError):
    """The cause alone. The reader adds the file and the line."""


class Declaration(NamedTuple):
    name: str
    type_text: str
    labels: tuple[str, ...] | None
    """A nominal attribute's values."""

    @property
    def is_numeric(self) -> bool:
        return self.type_text.lower().startswith(_NUMERIC_TYPES)


@dataclass(frozen=True, eq=False, kw_only=True)
class ArffOrigin(TextOrigin):
    preamble: bytes
    """The @relation line, without any comment."""
    declarations: dict[str, Declaration]
    keel_roles: dict[str, str]
    """For KEEL, whether each column is an "input" or an "output"."""


class _Lines:
    """The lines that are neither blank nor comments. `span` is where the latest one lies."""

    def __init__(self, text: Text) -> None:
        self._matches = text.lines()
        self.span = (0, 0)

    def __iter__(self) -> Iterator[str]:
        for match in self._matches:
            line = match[0].decode().strip()
            if line and not line.startswith("%"):
                self.span = match.span()
                yield line


def read_arff(file: TableFile) -> Sheet:
    text, path, options = file.text, file.path, file.options
    lines = _Lines(text)
    try:
        preamble = (_uncommented(next(iter(lines))) + text.newline).encode()
        declarations, roles = _read_declarations(lines, str(path))
        if text.line_number(len(text.data)) * len(declarations) > MAX_ARFF_CELLS:
            raise InputError(f"{path} has more than {MAX_ARFF_CELLS:,} cells, which is the limit for ARFF.")
        cells = Cells(file, len(declarations))
        starts, ends = _read_rows(lines, declarations, cells)
    except ArffError as error:
        raise InputError(f"{path}, line {text.line_number(lines.span[0])}: {error}.") from None
    names = [declaration.name for declaration in declarations]
    if options.names_given and sorted(names) != sorted(given := given_names(names, options, str(path))):
        names = given
    nulls = ("?", "", "<null>") if roles else ("?", "")
    columns = tuple(_column(name, *cells.pop(at), nulls) for at, name in enumerate(names))
    for column, declaration in zip(columns, declarations, strict=True):
        if (code := _undeclared(column, declaration)) is not None:
            line = text.line_number(int(starts[np.argmax(column.codes == code)]))
            raise InputError(
                f"{path}, line {line}: {column.values[code]!r} is not a declared value of {column.name!r}."
            )
    by_name = dict(zip(names, declarations, strict=True))
    roles = {name: roles[d.name] for name, d in by_name.items() if d.name in roles}
    origin = ArffOrigin(
        path=path.absolute(),
        options=options,
        declared_values={name: declaration.labels or () for name, declaration in by_name.items()},
        text=text,
        starts=starts,
        ends=ends,
        preamble=preamble,
        declarations=by_name,
        keel_roles=roles,
    )
    return Sheet(
        tuple(as_numbers(column) if by_name[column.name].is_numeric else column for column in columns),
        file.name,
        origin,
        declared_class=next((name for name, role in roles.items() if role == "output"), None),
        title=_first_comment(text),
    )


def write_arff(output: Output, origin: ArffOrigin | None, file: BinaryIO) -> ReadOptions:
    text = origin.text if origin else Text(b"")
    cells = [_spellings(output, column) for column in output.columns]
    header = _header(output, origin, _declarations(output, origin, is_sparse=False), text.newline)
    text.write(file, chain([header], output.lines(cells, ",", text.newline)))
    return ReadOptions(encoding=text.codec)


def copy_arff(output: Output, origin: ArffOrigin, file: BinaryIO) -> ReadOptions:
    """The header is always written anew, since its lists of values and its ranges tell of the rows."""
    declarations = _declarations(output, origin, is_sparse=_SPARSE_ROW.search(origin.text.data) is not None)
    editor, new = _RowEditor(output, origin, declarations), dict(output.new_cells())
    rows = output.rows
    if output.keeps_columns:
        signs = np.flatnonzero(np.frombuffer(origin.text.data, np.uint8) == ord("%"))
        has_sign = np.searchsorted(signs, origin.starts[rows]) < np.searchsorted(signs, origin.ends[rows])
        rows = rows[has_sign | np.isin(rows, list(new))]
    edited = {row: editor.line(row, new.get(row, {})) for row in rows.tolist()}
    header = _header(output, origin, declarations, origin.text.newline)
    origin.write(file, chain([header], origin.lines(output.rows, output.deadline, edited)))
    return ReadOptions(encoding=origin.text.codec)


class _RowEditor:
    """Gives a row its new cells, and takes out its comment and the columns that are left out."""

    def __init__(self, output: Output, origin: ArffOrigin, declarations: list[Declaration]) -> None:
        self._origin, self._deadline = origin, output.deadline
        self._places = {name: at for at, name in enumerate(origin.declarations)}
        self._kept = [self._places[name] for name in output.names]
        self._omitted, self._now_omitted = (
            _omitted(list(origin.declarations.values())),
            _omitted(declarations),
        )
        self._replaced = [(column, _spellings(output, column)) for column in output.replaced]
        self._words_of = cache(lambda row: read_row(origin.line(row).decode().strip(), self._omitted))

    def line(self, row: int, new: dict[str, tuple[str, int | None]]) -> bytes:
        self._deadline.check()
        whole = self._origin.line(row).decode()
        text, end = _uncommented(whole.rstrip("\r\n")), whole[len(whole.rstrip("\r\n")) :]
        words = read_row(text.strip(), self._omitted)
        # An item that moves up keeps its own quotes.
        own = {unquote(word).strip(): word for word in words} if new else {}
        spelt = {self._places[c.name]: spellings[c.codes[row]] for c, spellings in self._replaced}
        for name, (value, example) in new.items():
            at = self._places[name]
            if example is not None:
                spelt[at] = self._words_of(example)[at]
            else:
                spelt[at] = "?" if value in ("?", "") else own.get(value, quote(value))
        if not spelt and len(self._kept) == len(words):
            return (text + end).encode()
        return (self._joined(text, words, spelt) + end).encode()

    def _joined(self, text: str, words: list[str], spelt: dict[int, str]) -> str:
        """With the row's own spacing. A sparse row leaves out a new cell that its column implies."""
        if not _NOT_PLAIN.search(text):
            return ",".join([spelt.get(at, words[at]) for at in self._kept]) + text[len(text.rstrip(",")) :]
        tokens = [token for token in _TOKEN.finditer(text) if token[0] != ","]
        if tokens[0][0] == "{":
            tokens, given = tokens[1:-1], {int(token[0]) for token in tokens[1:-1:2]} - spelt.keys()
            gap = text[tokens[1].end() : tokens[2].start()] if len(tokens) > 2 else ","
            cells = ((place, at, spelt.get(at, words[at])) for place, at in enumerate(self._kept))
            entries = [
                f"{place} {word}"
                for place, at, word in cells
                if at in given or word != self._now_omitted[place]
            ]
            if not tokens:
                return "{" + gap.join(entries) + "}"
        else:
            gap = text[tokens[0].end() : tokens[1].start()] if len(tokens) > 1 else ","
            entries = [spelt.get(at, words[at]) for at in self._kept]
        return text[: tokens[0].start()] + gap.join(entries) + text[tokens[-1].end() :]


def _uncommented(line: str) -> str:
    comment = (
        next((word for word in _TOKEN.finditer(line) if word[0].startswith("%")), None)
        if "%" in line
        else None
    )
    return line if comment is None else line[: comment.start()].rstrip()


def _first_comment(text: Text) -> str:
    found = _COMMENT.search(text.data) if b"%" in text.data else None
    return found[1].decode() if found else ""


def _omitted(declarations: list[Declaration]) -> list[str]:
    return [quote(declaration.labels[0]) if declaration.labels else "0" for declaration in declarations]


def keeps_dialect(output: Output, origin: ArffOrigin | None) -> bool:
    """Weka cannot read KEEL's lines, so a KEEL table that is released as .arff loses them."""
    is_for_weka = extension_of(output.path) == ".arff" and not keeps_extension(
        output.path, output.like.origin
    )
    return origin is not None and not (origin.keel_roles and is_for_weka)


def _read_declarations(lines: _Lines, name: str) -> tuple[list[Declaration], dict[str, str]]:
    """The attributes, and the roles that KEEL gives them."""
    declarations: dict[str, Declaration] = {}
    roles: dict[str, str] = {}
    for line in lines:
        if declarations and re.fullmatch(r"@data\s*(%.*)?", line, re.IGNORECASE):
            return list(declarations.values()), roles
        if role := _KEEL_ROLE.fullmatch(line):
            roles |= {unquote(word.strip()): role[1].lower() for word in role[2].split(",")}
            continue
        if not line.lower().startswith("@attribute"):
            raise ArffError(f"expected @attribute{' or @data' * bool(declarations)}, not {line[:40]!r}")
        declaration = read_declaration(line)
        if declarations.setdefault(declaration.name, declaration) is not declaration:
            raise ArffError(f"the column name {declaration.name!r} is repeated")
        require_size(name, 0, len(declarations))
    raise ArffError("the file ends before @data")


def _read_rows(lines: _Lines, declarations: list[Declaration], cells: Cells) -> tuple[Ints, Ints]:
    omitted = _omitted(declarations)
    spans = array("q")

    def rows() -> Iterator[list[str]]:
        for line in lines:
            spans.extend(lines.span)
            yield read_row(line, omitted)

    stream = rows()
    while batch := list(islice(stream, rows_at_once(cells.width))):
        cells.add_rows(batch)
    return np.array(spans[::2]), np.array(spans[1::2])


def _column(name: str, words: list[str], codes: Ints, nulls: tuple[str, ...]) -> Column:
    """A bare ? is a null, and reads as it would in CSV. Where a quoted one is a value, nulls are empty."""
    has_literal = any(word != "?" and unquote(word).strip() == "?" for word in words)
    null = "" if has_literal else "?"
    column = Column.of(name, (null if word in nulls else unquote(word) for word in words), codes, null)
    return replace(column, literal="?" if has_literal else None)


def _undeclared(column: Column, declaration: Declaration) -> int | None:
    if declaration.labels is None:
        return None
    known = {*declaration.labels, column.null}
    return next((code for code, value in enumerate(column.values) if value not in known), None)


def _spellings(output: Output, column: Column) -> list[str]:
    nulls = output.nulls(column)
    return [*("?" if value in nulls else quote(value) for value in column.values), "?"]


def _header(
    output: Output, origin: ArffOrigin | None, declarations: list[Declaration], newline: str
) -> bytes:
    lines = [""]
    for name, type_text, labels in declarations:
        kind = type_text if labels is None else "{" + ",".join(map(quote, labels)) + "}"
        lines.append(f"@attribute {quote(name)} {kind}")
    roles = origin.keel_roles if origin and keeps_dialect(output, origin) else {}
    for role in ("input", "output"):
        if names := [quote(name) for name in output.names if roles.get(name) == role]:
            lines.append(f"@{role}s {', '.join(names)}")
    preamble = origin.preamble if origin else b"@relation release\n"
    # KEEL has no blank lines in its header.
    return (
        preamble
        + newline.join([*filter(None, lines), "@data", ""] if roles else [*lines, "", "@data", ""]).encode()
    )


def _declarations(output: Output, origin: ArffOrigin | None, is_sparse: bool) -> list[Declaration]:
    """They follow from the released cells and the source's types, and from no list or range of the source."""
    declarations, is_same_dialect = [], keeps_dialect(output, origin)
    sources = origin.declarations if origin else {}
    for column in output.columns:
        output.deadline.check()
        nulls, source = output.nulls(column), sources.get(column.name)
        if is_same_dialect and not output.has_own_rows:
            nulls = {"", column.null or ""}  # The lines are copied, so a quoted marker stays a value.
        values = sorted(set((column.as_written or column).take(output.rows).values) - nulls)
        if source and source.labels is None and not any(value.startswith("(") for value in values):
            declarations.append(Declaration(column.name, _type_for(source, values, is_same_dialect), None))
            continue
        # The order of a list may be that of the source's rows. But a sparse row implies the first value.
        implied = source.labels[:1] if source and source.labels and is_sparse else ()
        labels = tuple(sorted(values, key=lambda value: value not in implied))
        declarations.append(Declaration(column.name, "string", labels or None))
    return declarations


def _type_for(source: Declaration, values: list[str], may_have_range: bool) -> str:
    kind, has_range, _ = source.type_text.partition("[")
    if not (source.is_numeric and has_range):
        return source.type_text
    numbers = sorted((number, value) for value in values if (number := read_number(value)) is not None)
    return f"{kind}[{numbers[0][1]}, {numbers[-1][1]}]" if numbers and may_have_range else kind.strip()


def read_declaration(line: str) -> Declaration:
    words = _tokens(line)
    if len(words) < 3:
        raise ArffError("an @attribute needs a name and a type")
    name, kind = unquote(words[1]).strip(), words[2].lower()
    if kind == "{" and words[-1] == "}":
        return Declaration(name, "nominal", tuple(unquote(word).strip() for word in _values(words[3:-1])))
    if kind.partition("[")[0] not in (*_NUMERIC_TYPES, "string", "date"):
        raise ArffError(f"the type of {name!r} must be {{a,b}}, numeric, string or date, not {words[2]!r}")
    return Declaration(name, " ".join(words[2:]).replace(" , ", ", "), None)


def read_row(line: str, omitted: list[str]) -> list[str]:
    """The cells, still quoted. A sparse row takes the others from `omitted`."""
    if not _NOT_PLAIN.search(line):
        cells = line.split(",")
        if len(cells) == len(omitted) + 1 and not cells[-1]:
            cells.pop()
    elif (words := _tokens(line))[0] == "{":
        cells = _sparse(words, omitted)
    else:
        cells = _values(words)
    if len(cells) != len(omitted):
        raise ArffError(f"the row has {len(cells)} cells, but the table has {len(omitted)} columns")
    return cells


def unquote(word: str) -> str:
    if not word.startswith(("'", '"')):
        return word
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])


def quote(text: str) -> str:
    if text not in ("", "?") and not re.search(r"""[\s,{}%'"\\]""", text):
        return text
    escaped = re.sub(r"""['"\\%]""", r"\\\g<0>", text)
    for letter, sign in _ESCAPES.items():
        escaped = escaped.replace(sign, f"\\{letter}")
    return f"'{escaped}'"


def _tokens(line: str) -> list[str]:
    words: list[str] = _TOKEN.findall(line)
    return words[:-1] if words[-1].startswith("%") else words


def _values(words: list[str]) -> list[str]:
    if words[-1:] == [","]:  # Weka passes over a trailing comma
        words = words[:-1]
    values = [word for word in words if word != ","]
    if not _SIGNS.isdisjoint(values):
        raise ArffError(
            "row weights are not supported" if "{" in values else "a quote or brace is not paired"
        )
    if len(words) - len(values) not in (0, len(values) - 1):
        raise ArffError("a value is empty, or holds a space and needs quotes")
    return values


def _sparse(words: list[str], omitted: list[str]) -> list[str]:
    pairs = [word for word in words[1:-1] if word != ","]
    if words[-1] != "}" or len(pairs) % 2 or not _SIGNS.isdisjoint(pairs):
        raise ArffError("a sparse row must look like {0 a, 3 b}, with no weight")
    cells = omitted.copy()
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 9 and int(index) < len(cells)):
            raise ArffError(f"{index!r} is not an attribute's index, from 0 to {len(cells) - 1}")
        cells[int(index)] = value
    return cells


ARFF = TableFormat(
    "ARFF",
    (".arff",),
    ArffOrigin,
    recognises=lambda file: _START.match(file.text.data) is not None,
    read=read_arff,
    write=write_arff,
    seconds_per_cell=1.5e-6,
    can_copy=keeps_dialect,
    copy=copy_arff,
    max_cells=MAX_ARFF_CELLS,
)
