"""What a table format is: what its reader and writer are given, and what the reader remembers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.data import Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.item_removal import Edit
from rulehide.data.sheet import MAX_CELLS, Column, Sheet, require_size
from rulehide.formats.text import Text, decode

CELLS_AT_ONCE = 200_000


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


@dataclass(frozen=True)
class ReadOptions:
    columns: tuple[str, ...] | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | int | None = None
    other_columns: tuple[tuple[str, ...], ...] = ()
    """The names to use if the file has so many columns instead, since a release may lack some."""
    known_names: tuple[str, ...] | None = None
    """The source's names, by which a release's header is told from notes however few rows are left."""
    layout: str = "table"
    ids: tuple[str, ...] = ()
    item: str | None = None
    carried: tuple[str, ...] = ()
    """The id, ignored and dropped columns. Among baskets, every other cell is an item."""
    may_lack: tuple[str, ...] = ()
    """Those of them that a release need not have."""

    @property
    def has_basket_header(self) -> bool:
        is_implied = not self.names_given and (bool(self.ids) or self.item is not None)
        return is_implied if self.header is None else self.header

    @property
    def names_given(self) -> bool:
        return self.columns is not None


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


@dataclass(frozen=True, eq=False)
class Origin:
    """What a reader remembers, so that a release can be written in the same manner."""

    path: Path
    options: ReadOptions


@dataclass(frozen=True, eq=False)
class TextOrigin(Origin):
    """Row i of the sheet is `text.data[starts[i]:ends[i]]`."""

    text: Text
    starts: Ints
    ends: Ints

    def line(self, row: int) -> bytes:
        return self.text.data[self.starts[row] : self.ends[row]]

    @property
    def has_gaps(self) -> bool:
        """Whether there are blank lines or comments among the rows."""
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
    edits: Mapping[str, Edit] = field(default_factory=dict)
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

    @property
    def keeps_extension(self) -> bool:
        origin = self.like.origin
        return isinstance(origin, Origin) and extension_of(self.path) == extension_of(origin.path)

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
class TableFormat:
    """One entry of `tables.FORMATS`."""

    name: str
    extensions: tuple[str, ...]
    origin: type[Origin]
    recognises: Callable[[TableFile], bool]
    read: Callable[[TableFile], Sheet]
    write: Callable[[Output, BinaryIO], ReadOptions]
    """Writes the rows anew, and returns the options with which to read them back."""
    seconds_per_cell: float
    """A generous time to write a cell and read it back."""
    can_copy: Callable[[Output], bool] = lambda output: False
    """Whether the lines of the source, a `TextOrigin`, are already in the form that is wanted."""
    copy: Callable[[Output, BinaryIO], ReadOptions | None] = lambda output, file: None
    """Then: writes those lines, with only the cells altered that must be. None if no cell was."""
    check: Callable[[Path], object] = lambda path: None
    """Refuses, before any long work, a path that cannot be written."""
    forbidden: str = r"[\0\ud800-\udfff]"
    """A pattern for the characters that a cell cannot hold."""
    longest_cell: int = 2**31 - 1
    max_cells: int = MAX_CELLS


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
