"""Reads a release as its source was read, so that the verifier can score it."""

from dataclasses import replace
from pathlib import Path

from rulehide.base.atomic import PathLike
from rulehide.data.bins import as_numbers
from rulehide.data.data import Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Column, Sheet
from rulehide.formats.delimited import release_separator
from rulehide.formats.table_format import keeps_extension
from rulehide.formats.tables import read_with, release_format, with_roles
from rulehide.problem.sources import Dataset
from rulehide.release.contents import plan_for


def read_release(path: PathLike, table: Dataset, remove: str = "rows") -> Sheet:
    """Its columns are named and marked as the source's are. It may lack those that a release leaves out."""
    encoding = table.encoding.dropping(plan_for(table, remove).left_out)
    options = with_released_roles(_options(Path(path), table, encoding), encoding)
    sheet = read_with(Path(path), options)
    if remove == "items" and options.is_ragged and sheet.rows < table.rows:
        # If the blank lines make up the number, they are the baskets that lost all their items.
        with_blanks = read_with(Path(path), replace(options, keeps_empty_lines=True))
        sheet = with_blanks if with_blanks.rows == table.rows else sheet
    sources = {column.name: column for column in table.sheet.columns}
    columns = tuple(_read_like(c, sources.get(c.name, c), encoding) for c in sheet.columns)
    return replace(sheet, columns=columns, decimal_comma=True)


def with_released_roles(options: ReadOptions, encoding: Encoding) -> ReadOptions:
    return replace(with_roles(options, encoding), may_lack=tuple(encoding.drop))


def marked_like(column: Column, source: Column) -> Column:
    return replace(column, null=source.null, literal=source.literal)


def _options(path: Path, table: Dataset, encoding: Encoding) -> ReadOptions:
    sheet, origin = table.sheet, table.sheet.origin
    if own_options := release_format(path, sheet, encoding).release_options:
        return own_options(path, sheet, encoding)
    if origin.path is None:
        return ReadOptions()
    given = origin.options
    options = ReadOptions(encoding=given.encoding if keeps_extension(path, origin) else None)
    if given.separator and origin.separator:
        options = replace(options, separator=release_separator(path, sheet))
    if not given.names_given and given.header is not False:
        return replace(options, header=given.header, known_names=tuple(sheet.names))
    released, *others = (
        tuple(name for name in sheet.names if name not in absent)
        for absent in (encoding.drop, table.encoding.drop, ())
    )
    return replace(options, columns=released, other_columns=tuple(others), header=given.header or None)


def _read_like(column: Column, source: Column, encoding: Encoding) -> Column:
    """Another format spells a null or a number its own way; this gives it the source's spelling again."""
    if column.lists is not None or source.lists is not None:
        return column
    if source.as_written and source is not column:
        column = as_numbers(column, source.values)
    if column.null in column.values and (column.null not in source.values or column.null == source.literal):
        own = markers_of(source, encoding).intersection(source.values)
        if own:
            texts = (min(own) if value == column.null else value for value in column.values)
            return marked_like(Column.of(column.name, texts, column.codes), source)
        return column
    return marked_like(column, source)
