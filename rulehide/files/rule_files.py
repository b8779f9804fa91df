"""Files of patterns as other tools save them."""

import json
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.base.extras import import_extra
from rulehide.data.origin import ReadOptions
from rulehide.data.patterns import Pattern
from rulehide.formats.table_format import TableFile
from rulehide.formats.text import MAX_SETTINGS_BYTES, decode, read_bytes
from rulehide.formats.workbook import MAX_WORKBOOK_CELLS, WORKBOOK
from rulehide.notation.arguments import listed_rules, python_literal
from rulehide.notation.printed import printed_patterns

MAX_RULES = 100_000
MOST_WARNINGS = 5


def read_rule_texts(
    path: PathLike, warn: Callable[[str], object] = warnings.warn, family: str | None = None
) -> list[str | Pattern]:
    """Every line is a pattern, is plainly none (a header, a comment, a default rule), or is an error.

    The file itself shows whether it holds itemsets or rules. Weka prints both, and then the rules are read
    unless `family` is "itemsets".
    """
    file = TableFile(Path(path), read_bytes(path, MAX_SETTINGS_BYTES), ReadOptions())
    text = _workbook_text(file) if WORKBOOK.recognises(file) else decode(file.data, file.name).data.decode()
    skipped: list[str] = []
    document = _document(text, path)
    try:
        rules = printed_patterns(text, skipped, family) if document is None else listed_rules(document)
    except InputError as error:
        raise InputError(f"{path}, {error}" if document is None else f"{path}: {error}") from None
    if not rules:
        cause = f" Its {skipped[0]}" if skipped else ""
        raise InputError(
            f"{path} holds no rule or itemset.{cause} Write one a line, such as a=1 & b=2 -> c=x or {{a, b}}"
        )
    if len(rules) > MAX_RULES:
        raise InputError(f"{path} holds more than {MAX_RULES:,} rules, which is the limit.")
    for warning in skipped[:MOST_WARNINGS]:
        warn(f"{path}, {warning}")
    if len(skipped) > MOST_WARNINGS:
        warn(f"{path}: {len(skipped) - MOST_WARNINGS:,} more such lines are skipped.")
    return rules


def _workbook_text(file: TableFile) -> str:
    """Every row of every visible worksheet, with tabs between its cells. None is set aside as a title."""
    import_extra("openpyxl", "excel", "Reading a workbook")
    from rulehide.formats.xlsx import WorkbookReader, faults_named

    with faults_named(file):
        book = WorkbookReader(file, MAX_WORKBOOK_CELLS)
        sheets = [book.worksheet(title) for title in book.visible]
    rows = ([sheet.cells[at].text for at in row] for sheet in sheets for row in sheet.grid)
    return "\n".join("\t".join(re.sub(r"[\t\r\n]", " ", cell) for cell in row) for row in rows)


def _document(text: str, path: PathLike) -> list[Any] | None:
    """The members of a file that is one list, in JSON or as Python prints it."""
    if not re.match(r'\s*(?:\{\s*"[\w ]+"\s*:|\[\s*\{\s*"[\w ]*"\s*:)', text):
        if not re.match(r"""\s*\[\s*(?:["'\[({]|frozenset)""", text):
            return None
        try:
            return list(json.loads(text))
        except (ValueError, RecursionError):
            return python_literal(text)
    try:
        lines = list(filter(str.strip, text.split("\n")))
        is_lines = len(lines) > 1 and all(re.fullmatch(r"\s*\{.*\}\s*", line) for line in lines)
        document = list(map(json.loads, lines)) if is_lines else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if isinstance(document, dict) and all(isinstance(column, dict) for column in document.values()):
        rows = next(iter(document.values()))  # pandas writes a DataFrame column by column
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    # Spark writes an object on each line, and there may be only one.
    rules = document.get("rules", [document]) if isinstance(document, dict) else document
    if not isinstance(rules, list):
        raise InputError(f"{path} must be a JSON list of patterns, or what `rulehide mine --json` prints.")
    return rules
