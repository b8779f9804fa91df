"""Writes a release in its input's format, or in the one that its extension names."""

import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rulehide.base.atomic import PathLike, atomic_path, check_writable
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.data.bins import as_numbers
from rulehide.data.data import Encoding
from rulehide.data.layouts import kept_lines
from rulehide.data.sheet import Sheet
from rulehide.data.transactions import Transactions
from rulehide.formats.table_format import Output, TableFile
from rulehide.formats.tables import format_of, release_format
from rulehide.formats.text import read_bytes
from rulehide.problem.sources import Dataset
from rulehide.release.contents import Release, plan_for, require_settled
from rulehide.release.conversion import in_form_for
from rulehide.release.read_back import require_same, require_same_baskets, require_storable
from rulehide.release.reading import marked_like, with_released_roles

SECONDS_PER_COPIED_CELL = 2e-8
SECONDS_PER_COLUMN = 5e-4
SECONDS_PER_VALUE = 1e-5
"""Each distinct value is checked, spelt and compared on its own."""


def write_release(
    release: Release, path: PathLike, *, release_bins: bool = False, deadline: Deadline | None = None
) -> None:
    """`release_bins` writes bins for numbers. Raises Stopped at the deadline, and then leaves no file."""
    table = release.source
    check_release_path(path, table)
    columns, limit = release.columns(release_bins), deadline or Deadline()
    output = Output(columns, table.sheet, release.lines, Path(path), release.encoding, limit, release.edits)
    if isinstance(table, Transactions) and not table.is_table:
        _write(output, partial(require_same_baskets, table, release.pairs))
    else:
        _write(output)


def write_sheet(sheet: Sheet, path: PathLike, like: Sheet, deadline: Deadline | None = None) -> None:
    """Writes edited or generated rows in the manner of `like`."""
    check_path(path, like)
    sources = {column.name: column for column in like.columns}
    columns = tuple(marked_like(column, sources.get(column.name, column)) for column in sheet.columns)
    rows, limit = np.arange(sheet.rows), deadline or Deadline()
    _write(Output(columns, like, rows, Path(path), Encoding(), limit, has_own_rows=True))


def check_release_path(path: PathLike, table: Dataset) -> None:
    """Refuses, before any long work, a release that could not or must not be written."""
    check_path(path, table.sheet)
    require_settled(table)


def check_path(path: PathLike, like: Sheet) -> None:
    check_writable(path, [like.origin.path] if like.origin.path else [])
    release_format(Path(path), like, Encoding()).check(Path(path))


def seconds_to_write(table: Dataset, remove: str, path: PathLike, *, release_bins: bool = False) -> float:
    """A generous estimate of the time that `write_release` takes."""
    sheet, encoding, plan = table.sheet, table.encoding, plan_for(table, remove)
    kind, absent = release_format(Path(path), sheet, encoding), {*encoding.drop, *plan.left_out}
    columns = tuple(column for column in sheet.columns if column.name not in absent)
    output = Output(columns, sheet, kept_lines(table), Path(path), encoding, Deadline())
    cells = sum(sheet.rows if c.lists is None else len(c.lists.members) for c in columns)
    is_altered = remove == "items" or plan.renumbered or plan.as_bins or (release_bins and encoding.bins)
    if output.keeps_columns and kind.copies(output) and not is_altered:
        return cells * SECONDS_PER_COPIED_CELL
    values = sum(len(column.values) for column in columns)
    return cells * kind.seconds_per_cell + len(columns) * SECONDS_PER_COLUMN + values * SECONDS_PER_VALUE


def _write(output: Output, check: Callable[[Output, Sheet], None] = require_same) -> None:
    """Lines that are edited or written anew take the release's name only once they have been read back."""
    kind = release_format(output.path, output.like, output.encoding)
    output = in_form_for(kind, output)
    is_copy = kind.copies(output)
    if not is_copy:
        output = _forgetting_removed(output)
        require_storable(output, kind)
    with atomic_path(output.path) as temporary:
        with _opened(temporary) as file:
            options = (kind.copy if is_copy else kind.write)(output, kind.own(output.like), file)
        if options is None:
            return
        try:
            options = with_released_roles(options, output.encoding)
            draft = TableFile(output.path, read_bytes(temporary), options, output.deadline)
            written = format_of(draft).read(draft)
        except InputError as error:
            raise InputError(f"Cannot write {output.path}, since it would not read back: {error}") from None
        if is_copy:
            output = replace(output, columns=tuple(c.as_written or c for c in output.columns))
        check(output, written)


def _forgetting_removed(output: Output) -> Output:
    """Lets the kept rows alone decide how a number or a missing cell is spelt."""
    if not 0 < len(output.rows) < output.like.rows:
        return output
    stand_ins = np.full(output.like.rows, output.rows[0])
    stand_ins[output.rows] = output.rows
    anew = {}
    for column in set(output.columns).intersection(output.like.columns):
        output.deadline.check()
        if column.as_written:
            anew[column] = as_numbers(column.as_written.take(stand_ins))
        elif "" in column.values:
            anew[column] = column.take(stand_ins)
    like = replace(output.like, columns=tuple(anew.get(column, column) for column in output.like.columns))
    return replace(output, columns=tuple(anew.get(column, column) for column in output.columns), like=like)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb", buffering=2**20) as file:
        if path.suffix.lower() == ".gz":
            with io.BufferedWriter(gzip.GzipFile("", "wb", 4, file, mtime=0), 2**20) as packed:
                yield packed
        else:
            yield file
