"""A problem from an instance file, and as one."""

from contextlib import ExitStack
from decimal import Context, Inexact
from fractions import Fraction
from pathlib import Path
from typing import Any

import tomli_w

from rulehide.api.arguments import require_problem
from rulehide.base.atomic import PathLike, atomic_path
from rulehide.base.errors import InputError
from rulehide.base.thresholds import MAX_DIGITS
from rulehide.base.wording import errors_for_python
from rulehide.files.instance import load_settings
from rulehide.files.instance_keys import instance_document
from rulehide.files.starter import source_keys
from rulehide.problem.literals import literal
from rulehide.problem.problem import Problem
from rulehide.release.writing import write_sheet


@errors_for_python()
def read_instance(path: PathLike, *, data_dir: PathLike | None = None, **overrides: Any) -> Problem:
    """Reads a problem from an instance file, or from a data file and some settings.

    Args:
        path: An instance file (.toml), or a file of data in any format that rulehide reads.
        data_dir: A folder in which to look for data that is not at the instance file's `path`.
        **overrides: Arguments of `Problem`, which win over the file's settings. It also takes those that say
            how to read the data: `columns`, `header`, `separator`, `encoding` and `worksheet`.

    Returns:
        A `Problem`.

    Raises:
        InputError: A file is missing or cannot be read, or a setting is wrong.
    """
    return load_settings(path, data_dir=data_dir, **overrides).problem()


@errors_for_python()
def write_instance(problem: Problem, path: PathLike) -> None:
    """Writes an instance file that reads back as the same problem, with the same hash.

    The file names the data's own file. Data that came from Python is written whole beside NAME.toml, as
    NAME.table.csv. That is NAME.table.parquet for lists and flags, or if `missing_values` lacks the empty
    text.

    Args:
        problem: The `Problem` to write.
        path: The file, whose name ends in .toml.

    Raises:
        InputError: The path cannot be written, or the file would read back as another problem. Nothing is
            written.
    """
    require_problem(problem)
    path, sheet = Path(path), problem.table.sheet
    if path.suffix.lower() != ".toml":
        raise InputError(f"Cannot write {path}: an instance file's name must end in .toml.")
    arguments = {name: _exact(name, literal(value)) for name, value in problem.arguments.items()}
    with ExitStack() as files:
        draft = files.enter_context(atomic_path(path))
        if sheet.origin.path:
            readable, source = sheet.origin.path, source_keys(sheet, sheet.origin.path, path)
        else:
            # CSV has only the empty cell for a null, so Parquet serves where that is no missing value.
            is_csv = "" in problem.table.encoding.missing_values
            if any(column.lists is not None for column in sheet.columns):
                # Parquet's lists can be empty, and hold wide flags in little room.
                is_csv, arguments["layout"] = False, "baskets"
            table = path.with_suffix(".table.csv" if is_csv else ".table.parquet")
            readable = files.enter_context(atomic_path(table))
            write_sheet(sheet, readable, sheet)
            source = {"path": table.name}
            source |= {"header": True, "separator": ",", "encoding": "utf-8"} if is_csv else {}

        def write(table_path: object) -> None:
            document = instance_document(str(table_path), arguments | source)
            draft.write_text(tomli_w.dumps(document), encoding="utf-8")

        write(readable.absolute())
        if load_settings(draft).problem().sha256 != problem.sha256:
            raise InputError(
                f"Cannot write {path}: it would read back as another problem. Has the table's file changed?"
            )
        write(source["path"])


def _exact(name: str, value: Any) -> Any:
    """A fraction with more digits than a float holds is written as text."""
    if isinstance(value, dict):
        return {key: _exact(name, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(name, item) for item in value]
    if not isinstance(value, Fraction):
        return value
    try:
        return f"{Context(MAX_DIGITS, traps=[Inexact]).divide(value.numerator, value.denominator):f}"
    except Inexact:
        raise InputError(f"An instance file holds decimals, but {name} has {value}. Round it.") from None
