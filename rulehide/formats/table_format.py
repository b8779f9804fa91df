"""What a table format is: what its reader and writer are given, and what the reader remembers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.data import Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts.layout import Edited
from rulehide.data.origin import Origin, ReadOptions
from rulehide.data.sheet import MAX_CELLS, Column, Sheet, require_size
from rulehide.formats.text import Text, decode

CELLS_AT_ONCE = 200_000

OwnOrigin = TypeVar("OwnOrigin", bound=Origin)
Rows = Sequence[Sequence[str]]


def rows_at_once(width: int) -> int:
    return max(100, CELLS_AT_ONCE // width)


def in_order_met(codes: Ints) -> tuple[list[int], Ints]:
    """The distinct codes by their first row, and each row's place among them."""
    used, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    order = firsts.argsort()
    return used[order].tolist(), order.argsort()[places]


def extension_of(path: Path) -> str:
    """In lower case, and before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def keeps_extension(path: Path, origin: Origin) -> bool:
    return origin.path is not None and extension_of(path) == extension_of(origin.path)


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file to read. `data` is its content, unpacked."""

    path: Path
    data: bytes
    options: ReadOptions
    deadline: Deadline = field(default_factory=Deadline)

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def text(self) -> Text:
        return decode(self.data, self.name, self.options.encoding)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextOrigin(Origin):
    """Row i of the sheet is `text.data[starts[i]:ends[i]]`."""

    text: Text
    starts: Ints
    ends: Ints

    def line(self, row: int) -> bytes:
        return self.text.data[self.starts[row] : self.ends[row]]

    @property
    def codec(self) -> str:
        return self.text.codec

    @property
    def has_gaps(self) -> bool:
        return bool((self.starts[1:] != self.ends[:-1]).any())

    def lines(
        self, rows: Ints, deadline: Deadline, edited: Mapping[int, bytes]
    ) -> Iterator[bytes | memoryview]:
        """The text of these rows, which ascend, and nothing that stands between them."""
        is_edited = np.isin(rows, list(edited))
        # A run of neighbouring lines is copied in one piece.
        is_first = np.ones(len(rows), dtype=bool)
        is_first[1:] = (self.starts[rows[1:]] != self.ends[rows[:-1]]) | is_edited[1:] | is_edited[:-1]
        firsts, lasts = rows[is_first], rows[np.roll(is_first, -1)]
        runs, data = (
            np.column_stack([firsts, self.starts[firsts], self.ends[lasts]]),
            memoryview(self.text.data),
        )
        for part in np.array_split(runs, len(runs) // CELLS_AT_ONCE + 1):
            deadline.check()
            for row, start, end in part.tolist():
                yield edited[row] if row in edited else data[start:end]

    def write(self, file: BinaryIO, pieces: Iterable[bytes | memoryview]) -> None:
        """The last line ends as the source's does, so its end does not show whether that one was removed."""
        if not self.line(len(self.starts) - 1).endswith((b"\n", b"\r")):
            *pieces, last = pieces
            pieces = [*pieces, bytes(last).rstrip(b"\r\n")]
        self.text.write(file, pieces)


@dataclass(frozen=True, eq=False)
class Output:
    """Cells to write in the manner of `like`. A column that `like` shares with `columns` is unchanged."""

    columns: tuple[Column, ...]
    like: Sheet
    rows: Ints
    """The positions in `columns` to write."""
    path: Path
    encoding: Encoding
    deadline: Deadline
    edits: Mapping[str, Edited] = field(default_factory=dict)
    """The columns that lost items."""
    has_own_rows: bool = False
    """Whether the rows were made anew, and so are not lines of `like`."""

    @property
    def edited_lines(self) -> Ints:
        return np.unique(np.concatenate([self.rows[:0], *(edit.lines for edit in self.edits.values())]))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def keeps_columns(self) -> bool:
        """Whether these are the source's columns, but for the items that they lost."""
        edited = {name: edit.column for name, edit in self.edits.items()}
        return self.columns == tuple(edited.get(column.name, column) for column in self.like.columns)

    @property
    def replaced(self) -> list[Column]:
        """The columns in which every cell is new: bins, or an id that is numbered again."""
        own = set(self.like.columns)
        return [column for column in self.columns if column not in own and column.name not in self.edits]

    def unedited_rows(self, name: str) -> Ints:
        """The released lines whose cell in this column is the source's. A new cell is made like these."""
        edited, lines = self.edits[name]
        changed = lines[edited.cells(lines) != self.like.column(name).cells(lines)]
        return np.setdiff1d(self.rows, changed, assume_unique=True)

    def new_cells(self) -> Iterator[tuple[int, dict[str, tuple[str, int | None]]]]:
        """For each edited line, its new texts by column, each with a released line that has it too."""
        cells: dict[int, dict[str, tuple[str, int | None]]] = defaultdict(dict)
        for name, (column, lines) in self.edits.items():
            unedited = self.unedited_rows(name)
            firsts = unedited[np.unique(self.like.column(name).codes[unedited], return_index=True)[1]]
            examples = dict(zip(column.cells(firsts), firsts.tolist(), strict=True))
            changed = np.setdiff1d(lines, unedited, assume_unique=True)
            for line, text in zip(changed.tolist(), column.cells(changed), strict=True):
                cells[line][name] = text, examples.get(text)
        for line, own in cells.items():
            self.deadline.check()
            yield line, own

    def nulls(self, column: Column) -> set[str]:
        """The texts that may be written as a format's own null, without changing any rule's counts."""
        is_told_from_empty = self.encoding.missing == "value" and "" in column.values
        is_marker = "?" in markers_of(column, self.encoding) and not is_told_from_empty
        return {"", column.null or "", "?" if is_marker else ""}

    def source_rows(self, column: Column) -> Ints | None:
        """For each row to write, a row of `like` with the same cell. None if some value is new."""
        source = next((other for other in self.like.columns if other.name == column.name), None)
        if source is None or source is column:
            return None if source is None else self.rows
        example = np.zeros(len(source.values) + 1, dtype=np.int64)
        example[source.codes] = np.arange(len(source.codes))
        row_of = dict(zip(source.values, example.tolist(), strict=False))
        rows = np.array([row_of.get(value, -1) for value in (*column.values, source.null or "")])
        found: Ints = rows[column.codes[self.rows]]
        return found if (found >= 0).all() else None

    def spelt_rows(
        self, spellings: list[list[str]], codes: list[Ints]
    ) -> Iterator[Iterator[tuple[str, ...]]]:
        """Blocks of rows. Row i of column j is `spellings[j][codes[j][i]]`."""
        spelt = [np.array(texts, dtype=object) for texts in spellings]
        step = rows_at_once(len(spelt))
        for at in range(0, len(self.rows), step):
            self.deadline.check()
            block = (texts[rows[at : at + step]].tolist() for texts, rows in zip(spelt, codes, strict=True))
            yield zip(*block, strict=True)

    def lines(self, spellings: list[list[str]], separator: str, newline: str) -> Iterator[bytes]:
        """The rows as text. `spellings` has each column's values, and last its cell with no text."""
        for block in self.spelt_rows(spellings, [column.codes[self.rows] for column in self.columns]):
            yield (newline.join(map(separator.join, block)) + newline).encode()


@dataclass(frozen=True)
class TableFormat(Generic[OwnOrigin]):
    """One entry of `tables.FORMATS`. Its writers get the source's origin if this format read the source."""

    name: str
    extensions: tuple[str, ...]
    origin: type[OwnOrigin]
    recognises: Callable[[TableFile], bool]
    read: Callable[[TableFile], Sheet]
    write: Callable[[Output, OwnOrigin | None, BinaryIO], ReadOptions]
    """Writes the rows anew, and returns the options with which to read them back."""
    seconds_per_cell: float
    """A generous time to write a cell and read it back."""
    can_copy: Callable[[Output, OwnOrigin], bool] = lambda output, origin: False
    """Whether the lines of the source are already in the form that is wanted."""
    copy: Callable[[Output, OwnOrigin, BinaryIO], ReadOptions | None] = lambda output, origin, file: None
    """Then: writes those lines, with only the cells altered that must be. None if no cell was."""
    takes: Callable[[Path, Sheet, Encoding], bool] = lambda path, like, encoding: True
    """Whether a release with one of the extensions is for this format, and not for a later one."""
    release_options: Callable[[Path, Sheet, Encoding], ReadOptions] | None = None
    """How to read a release, if its source's names and header do not say."""
    first_rows: Callable[[TableFile], Rows] | None = None
    """The top of a file as it stands, if the format can hold baskets with no header."""
    holds_lists: bool = False
    """Whether a basket can be written as a list, and not only as text."""
    check: Callable[[Path], object] = lambda path: None
    """Refuses, before any long work, a path that cannot be written."""
    forbidden: str = r"[\0\ud800-\udfff]"
    """A pattern for the characters that a cell cannot hold."""
    longest_cell: int = 2**31 - 1
    max_cells: int = MAX_CELLS

    def own(self, sheet: Sheet) -> OwnOrigin | None:
        """The sheet's origin, if this format read it."""
        return sheet.origin if isinstance(sheet.origin, self.origin) else None

    def copies(self, output: Output) -> bool:
        origin = self.own(output.like)
        return origin is not None and not output.has_own_rows and self.can_copy(output, origin)


class Cells:
    """Collects rows of text into columns, a block at a time."""

    def __init__(self, file: TableFile, width: int) -> None:
        require_size(file.name, 0, width)
        self.name = file.name
        self._deadline = file.deadline
        self.width = width
        self.rows = 0
        self._indexes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(width)]
        self._blocks: list[list[Ints]] = [[np.zeros(0, dtype=np.int32)] for _ in range(width)]

    def add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self._grow(len(rows))
        for at, texts in enumerate(zip(*rows, strict=True)):
            self._blocks[at].append(self._codes(at, texts))

    def add_coded(self, columns: Sequence[tuple[Sequence[str], Ints]]) -> None:
        """Each column as its distinct texts, and each row's index among them."""
        self._grow(len(columns[0][1]))
        for at, (texts, codes) in enumerate(columns):
            self._blocks[at].append(self._codes(at, texts)[codes])

    def pop(self, at: int) -> tuple[list[str], Ints]:
        """A column's distinct texts and codes. Its blocks are freed."""
        texts, codes = list(self._indexes[at]), np.concatenate(self._blocks[at])
        self._indexes[at], self._blocks[at] = {}, []
        return texts, codes

    def columns(self, names: Sequence[str], null: str | None = None) -> list[Column]:
        return [Column.of(name, *self.pop(at), null) for at, name in enumerate(names)]

    def _codes(self, at: int, texts: Sequence[str]) -> Ints:
        return np.fromiter(map(self._indexes[at].__getitem__, texts), dtype=np.int32, count=len(texts))

    def _grow(self, rows: int) -> None:
        self._deadline.check()
        self.rows += rows
        require_size(self.name, self.rows, self.width)
