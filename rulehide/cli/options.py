"""The flags that mirror the instance file. They follow from the table of settings."""

from __future__ import annotations

import csv
import io
import re
from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulehide.base.errors import InputError
from rulehide.base.settings import (
    BINS,
    LIMITS,
    ROWS,
    RULES,
    SETTINGS,
    TEXTS,
    TRUTH,
    WEIGHTS,
    Kind,
    Setting,
    settings_in,
)
from rulehide.base.thresholds import read_whole
from rulehide.cli.output import warn

if TYPE_CHECKING:
    from rulehide.files.instance import Settings

_TITLES = {
    "hiding": "what to hide, and how",
    "mining": "how the recipient will mine",
    "cost": "what each side effect costs",
    "columns": "what the columns hold (NAMES are separated by commas)",
}
REMOVAL_ONLY = [s.name for s in settings_in("hiding", "cost") if s.name != "sensitive"]
"""The settings that only a search for a removal uses."""
_ROW_LIST = re.compile(r"\s*\d+(\s*,\s*\d+)*\s*")


def add_problem_arguments(parser: ArgumentParser) -> Action:
    """INPUT, which is returned, and a flag for every key of an instance file."""
    parser.usage = parser.usage or "%(prog)s INPUT [flags]"
    source = parser.add_argument(
        "input", metavar="INPUT", type=Path, help="an instance file (.toml), or a file of data"
    )
    for group, title in _TITLES.items():
        add = parser.add_argument_group(title).add_argument
        for setting in settings_in(group):
            add(setting.flag, **_declaration(setting))
            if setting.name == "sensitive":
                add(
                    "--hide-file",
                    action="append",
                    type=Path,
                    metavar="FILE",
                    help="a file of sensitive patterns, as mine or another miner prints them",
                )
    add_reader_arguments(parser)
    return source


def hide_from_help(parser: ArgumentParser, *names: str) -> None:
    """These flags stay accepted, so that one set of flags can state a problem to every command."""
    for action in parser._actions:
        if action.dest in names:
            action.help = SUPPRESS


def add_reader_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data").add_argument
    add("--data-dir", type=Path, metavar="DIR", help="where else to look for an instance file's data")
    for setting in settings_in("reader"):
        add(setting.flag, **_declaration(setting))


def add_settings(parser: ArgumentParser, *names: str) -> None:
    for setting in SETTINGS:
        if setting.name in names:
            parser.add_argument(setting.flag, **_declaration(setting))


def _declaration(setting: Setting) -> dict[str, Any]:
    common = {"dest": setting.name, "help": setting.help.replace("%", "%%")}
    if setting.kind is TRUTH:
        return {**common, "action": BooleanOptionalAction}
    if setting.kind is WEIGHTS:
        return {**common, "action": "append", "nargs": 2, "metavar": tuple(setting.metavar.split())}
    action = "append" if setting.kind in _REPEATED else "store"
    return {
        **common,
        "action": action,
        "nargs": "+" if setting.kind is LIMITS else None,
        "metavar": setting.metavar,
    }


def settings_from(args: Namespace) -> Settings:
    """The instance file or table that INPUT names, overridden by the flags."""
    from rulehide.files.instance import load_settings
    from rulehide.files.rule_files import read_rule_texts

    flags, overrides = vars(args), {}
    for setting in SETTINGS:
        if (given := flags.get(setting.name)) is not None:
            overrides[setting.name] = _REPEATED[setting.kind](given) if setting.kind in _REPEATED else given
    settings = load_settings(args.input, data_dir=args.data_dir, **overrides)
    if paths := flags.get("hide_file"):
        listed = [rule for path in paths for rule in read_rule_texts(path, warn, settings.family)]
        settings.values["sensitive"] = [*overrides.get("sensitive", ()), *listed]
    return settings


def files_named_by_flags(args: Namespace) -> list[Path]:
    """The files, other than the instance and its table, that the problem's flags read."""
    row_files = [Path(rows) for rows in args.keep_rows or () if not _ROW_LIST.fullmatch(rows)]
    return [*(args.hide_file or ()), *row_files]


def _names(text: str) -> list[str]:
    """Read as CSV, so that a name with a comma or a line break can be quoted."""
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{text[:60]!r} is not a list of names: {error}.") from None
    return [name for line in lines for name in line] or [""]


def _rows(text: str) -> list[int]:
    from rulehide.files.removals import read_removal

    if _ROW_LIST.fullmatch(text):
        return [read_whole("A row of --keep-rows", row, 1) for row in text.split(",")]
    return list(read_removal(Path(text)))


def _bins(text: str) -> tuple[str, int | list[str]]:
    column, _, bins = (part.strip() for part in text.rpartition("="))
    if not column or not bins:
        raise InputError(
            f"--bins cannot be {text!r}. Write age=4 for four bins, or age=30,50 for cut points."
        )
    if bins.isdecimal():
        return column, read_whole(f"The number of bins of {column!r}", bins, 0)
    return column, [cut.strip() for cut in bins.strip("[]").split(",") if cut.strip()]


def _limit(words: list[str]) -> dict[str, str]:
    limit = {}
    for word in words:
        key, equals, value = word.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in limit:
            raise InputError(
                f"--limit cannot take {word!r}: give each key once, as in --limit each=region max_removed=5%."
            )
        limit[key] = value
    return limit


_REPEATED: dict[Kind, Callable[[list[Any]], Any]] = {
    TEXTS: lambda texts: [name for text in texts for name in _names(text)],
    RULES: list,
    ROWS: lambda texts: [row for text in texts for row in _rows(text)] or None,
    LIMITS: lambda limits: list(map(_limit, limits)),
    BINS: lambda texts: dict(map(_bins, texts)),
    WEIGHTS: dict,
}
"""The kinds whose flag may be repeated, and how all its uses become one value."""
