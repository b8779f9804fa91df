"""The table formats, and reading a table in any of them. The content decides which, not the extension."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError, require_choice
from rulehide.base.settings import LAYOUTS
from rulehide.data.data import Encoding
from rulehide.data.encoding import listed
from rulehide.data.sheet import Sheet
from rulehide.formats.arff import ARFF
from rulehide.formats.basket_lines import read_lines, require_no_header
from rulehide.formats.delimited import DELIMITED
from rulehide.formats.heading import SAMPLE_ROWS, Rows
from rulehide.formats.parquet import PARQUET
from rulehide.formats.table_format import Origin, ReadOptions, TableFile, TableFormat, extension_of
from rulehide.formats.text import read_bytes
from rulehide.formats.workbook import OLD_OFFICE, WORKBOOK

FORMATS = (WORKBOOK, PARQUET, ARFF, DELIMITED)
"""The first that recognises a file reads it. Delimited text takes anything, so it comes last."""

UNSUPPORTED = (
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".json",
    ".sav",
    ".dta",
    ".rds",
    ".feather",
    ".pdf",
    ".zip",
)
SUPPORTED = ", ".join(f"{kind.name} ({kind.extensions[0]})" for kind in reversed(FORMATS))


def read_sheet(path: PathLike, *, roles: Encoding | None = None, **settings: Any) -> Sheet:
    """`roles` gives the layout and the columns that hold no items. `settings` are for `read_options`."""
    return read_with(Path(path), with_roles(read_options(**settings), roles or Encoding()))


def read_options(
    *,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    worksheet: str | int | None = None,
) -> ReadOptions:
    """`columns` names the columns of a file with no header; with `header=True` it renames them."""
    if isinstance(columns, str):
        columns = columns.split(",")
    names = tuple(str(name).strip() for name in columns) if columns else None
    return ReadOptions(names, header, separator, encoding, worksheet)


def with_roles(options: ReadOptions, roles: Encoding) -> ReadOptions:
    def names(*groups: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(name).strip() for group in groups for name in listed(group)))

    return replace(
        options,
        layout=require_choice("layout", roles.layout or "table", LAYOUTS),
        ids=names(roles.id_columns),
        item=next(iter(names(roles.item_column)), None),
        carried=names(roles.id_columns, roles.ignore, roles.drop),
    )


def read_with(path: Path, options: ReadOptions) -> Sheet:
    file = TableFile(path, read_bytes(path), options)
    return read_as(format_of(file), file)


def format_of(file: TableFile) -> TableFormat:
    path, options = file.path, file.options
    # Many programs export text under the name .xls.
    is_text_export = extension_of(path) == ".xls" and not file.data.startswith(OLD_OFFICE)
    if extension_of(path) in UNSUPPORTED and not is_text_export:
        raise InputError(f"Cannot read {path}: save the table as one of {SUPPORTED}.")
    kind = next(kind for kind in FORMATS if kind.recognises(file))
    if options.worksheet is not None and kind is not WORKBOOK:
        raise InputError(f"{path} is not a workbook, so it has no worksheet {options.worksheet!r}.")
    return kind


def read_as(kind: TableFormat, file: TableFile) -> Sheet:
    options = file.options
    if options.layout == "table":
        return kind.read(file)
    if options.layout == "baskets" and kind is DELIMITED:
        return read_lines(file)
    if options.layout == "baskets" and kind is WORKBOOK and not options.has_basket_header:
        sheet = read_without_header(file)
        if options.header is None and not options.names_given:
            require_no_header(top_rows(sheet), file.name)
        return sheet
    # Items that are numbers make a header look like a row of data.
    is_named = options.header is None and not options.names_given and kind in (DELIMITED, WORKBOOK)
    return kind.read(replace(file, options=replace(options, header=True)) if is_named else file)


def read_without_header(file: TableFile) -> Sheet:
    return WORKBOOK.read(replace(file, options=replace(file.options, header=False)))


def top_rows(sheet: Sheet) -> Rows:
    top = np.arange(min(sheet.rows, SAMPLE_ROWS))
    return list(zip(*(column.cells(top) for column in sheet.columns), strict=True))


def release_format(path: Path, like: Sheet) -> TableFormat:
    """The format that a new extension names, or else the source's."""
    extension = extension_of(path)
    own = next((kind for kind in FORMATS if isinstance(like.origin, kind.origin)), DELIMITED)
    if isinstance(like.origin, Origin) and extension == extension_of(like.origin.path):
        return own
    if extension in UNSUPPORTED:
        raise InputError(f"Cannot write {path}: choose one of {SUPPORTED}.")
    return next((kind for kind in FORMATS if extension in kind.extensions), own)
