"""The table formats, and reading a table in any of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.encoding import listed
from rulehide.data.layouts import layout_of
from rulehide.data.origin import ReadOptions
from rulehide.data.sheet import Sheet
from rulehide.formats.arff import ARFF
from rulehide.formats.basket_dialects import require_sets_of_items
from rulehide.formats.basket_lines import BASKET_LINES
from rulehide.formats.delimited import DELIMITED
from rulehide.formats.json_lines import JSON_LINES
from rulehide.formats.parquet import PARQUET
from rulehide.formats.table_format import TableFile, TableFormat, extension_of, keeps_extension
from rulehide.formats.text import ASSUMED_CODEC, read_bytes
from rulehide.formats.workbook import OLD_OFFICE, WORKBOOK

FORMATS: tuple[TableFormat[Any], ...] = (WORKBOOK, PARQUET, ARFF, JSON_LINES, BASKET_LINES, DELIMITED)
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
SUPPORTED = ", ".join(dict.fromkeys(f"{kind.name} ({kind.extensions[0]})" for kind in reversed(FORMATS)))


def read_sheet(path: PathLike, *, roles: Encoding | None = None, **settings: Any) -> Sheet:
    """`roles` gives the layout and the columns that hold no items. `settings` are for `read_options`."""
    return read_with(Path(path), with_roles(read_options(**settings), roles or Encoding()))


def read_options(columns: Sequence[str] | None = None, **others: Any) -> ReadOptions:
    """`columns` names the columns of a file with no header; with `header=True` it renames them."""
    if isinstance(columns, str):
        columns = columns.split(",")
    return ReadOptions(tuple(str(name).strip() for name in columns) if columns else None, **others)


def with_roles(options: ReadOptions, roles: Encoding) -> ReadOptions:
    def names(*groups: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(name).strip() for group in groups for name in listed(group)))

    layout = layout_of(roles)
    return replace(
        options,
        holds_items=not layout.is_table,
        is_ragged=layout.is_ragged,
        keeps_empty_lines=layout.keeps_empty_lines,
        may_have_spaced_lists=roles.has_spaced_lists is not False,
        ids=names(roles.id_columns),
        item=next(iter(names(roles.item_column)), None),
        carried=names(roles.id_columns, roles.ignore, roles.drop),
    )


def read_with(path: Path, options: ReadOptions) -> Sheet:
    file = TableFile(path, read_bytes(path), options)
    kind = format_of(file)
    try:
        sheet = kind.read(file)
    except InputError:
        if kind is DELIMITED:  # Its rows may be ragged because they are sequences, or have utilities.
            require_sets_of_items(file.text, file)
        raise
    if sheet.origin.codec != ASSUMED_CODEC or options.encoding:
        return sheet
    note = f"{path} is not UTF-8, so it is read as Windows-1252. If its letters look wrong, give --encoding."
    return replace(sheet, warnings=(note, *sheet.warnings))


def format_of(file: TableFile) -> TableFormat[Any]:
    path, options = file.path, file.options
    # Many programs export text under the name .xls, and Spark writes JSON lines under .json.
    is_text_export = extension_of(path) in (".xls", ".json") and not file.data.startswith(OLD_OFFICE)
    if extension_of(path) in UNSUPPORTED and not is_text_export:
        raise InputError(f"Cannot read {path}: save the table as one of {SUPPORTED}.")
    kind = next(kind for kind in FORMATS if kind.recognises(file))
    if options.worksheet is not None and kind is not WORKBOOK:
        raise InputError(f"{path} is not a workbook, so it has no worksheet {options.worksheet!r}.")
    return kind


def release_format(path: Path, like: Sheet, encoding: Encoding) -> TableFormat[Any]:
    """The format that a new extension names, or else the source's."""
    extension, is_new = extension_of(path), not keeps_extension(path, like.origin)
    if is_new and extension in UNSUPPORTED:
        raise InputError(f"Cannot write {path}: choose one of {SUPPORTED}.")
    if not (is_new and any(extension in kind.extensions for kind in FORMATS)):
        extension = next((kind for kind in FORMATS if kind.own(like)), DELIMITED).extensions[0]
    return next(kind for kind in FORMATS if extension in kind.extensions and kind.takes(path, like, encoding))
