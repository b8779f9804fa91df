"""`rulehide init`: write a commented instance file for a table."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rulehide.base.atomic import write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli.loading import check_outputs, reading
from rulehide.cli.options import add_reader_arguments, add_settings, settings_from
from rulehide.cli.output import Exit, print_json, say, warn
from rulehide.reports.text import counted, visible

if TYPE_CHECKING:
    from rulehide.data.data import Data

ABOUT = """\
It looks at the data, suggests how to read it, and comments on each setting.
Edit the file, and then give it to mine and solve.

  rulehide init demo/staff.csv --class left"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA [flags]"
    add = parser.add_argument
    add("input", metavar="DATA", type=Path, help="a file that holds a table or transactions")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE.toml",
        help="the file to write (default: the data's name, in this folder)",
    )
    add(
        "--class",
        dest="class_column",
        metavar="NAME",
        help="the column that rules predict (default: a guess)",
    )
    add_settings(parser, "layout", "id_columns", "item_column", "quantity")
    add("--force", action="store_true", help="replace the instance file if it exists")
    add_reader_arguments(parser)


def run(args: Namespace, deadline: Deadline) -> int:
    from rulehide.files.starter import starter_instance, transactions_instance
    from rulehide.release.hints import hidden_column_hints, table_hints

    with reading(deadline):
        settings = settings_from(args)
        if settings.instance_path:
            raise InputError(f"{args.input} is an instance file already. Give init a table.")
        if args.class_column is None and args.columns is None:
            settings.guess_layout()
        sheet, layout = settings.sheet(), str(settings.values.get("layout", "table")).lower()
        path = _target(args, list(settings.files))
        if settings.layout.is_table:
            text = starter_instance(sheet, settings.table_path, path, args.class_column)
            warnings = [*sheet.warnings, *hidden_column_hints(sheet)]
            found = f"{counted(sheet.rows, 'row')}. Check its class, drop and bins"
        else:
            text = transactions_instance(settings.table(), settings.table_path, path)
            warnings, found = table_hints(settings.table()), _described(settings.table())
    write_bytes(path, text.encode())
    for warning in warnings:
        warn(warning)
    if args.json:
        print_json({"instance": str(path), "table": str(settings.table_path), "layout": layout})
    else:
        say(
            f"Wrote {visible(path)}, for {found}, and then:"
            f"\n\n  rulehide mine {visible(shlex.quote(str(path)))}"
        )
    return Exit.SUCCESS


def _described(table: Data) -> str:
    encoding = table.encoding
    roles = [f'the layout is "{encoding.layout}"']
    roles += [f"the id is {' with '.join(map(repr, encoding.id_columns))}"] * bool(encoding.id_columns)
    roles += [f"the items are in {encoding.item_column!r}"] * (encoding.item_column is not None)
    roles += [f"{name!r} is dropped" for name in encoding.drop]
    roles += [f"{name!r} is no item" for name in table.named_ignore]
    return (
        f"{counted(table.rows, 'transaction')} of {counted(table.used_items, 'item')}: "
        f"{visible(', '.join(roles))}.\nIf the file is a table, run init with --layout table. "
        "Otherwise check min_support"
    )


def _target(args: Namespace, inputs: list[Path]) -> Path:
    path: Path = args.output or Path(f"{Path(args.input.name.removesuffix('.gz')).stem}.toml")
    check_outputs({"--output": path}, inputs)
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: an instance file's name must end in .toml.")
    if path.exists() and not args.force:
        raise InputError(f"{path} already exists. Name another with --output, or replace it with --force.")
    return path
