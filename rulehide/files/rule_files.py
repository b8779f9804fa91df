"""Files of patterns as other tools save them, and files of row numbers."""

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
from rulehide.formats.text import MAX_SETTINGS_BYTES, decode, read_bytes, read_text
from rulehide.formats.workbook import MAX_WORKBOOK_CELLS, WORKBOOK
from rulehide.notation.arguments import listed_rules, python_literal
from rulehide.notation.printed import cells_of, printed_patterns

MAX_RULES = 100_000
MOST_WARNINGS = 5

_ROW_COLUMN = re.compile(r"[a-z_. ]*(?:row|removed)[a-z_. ]*|x|v1", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"[0-9]{1,15}(?:\.0*|L)?|[0-9]e\+[01][0-9]")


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
    document = _json(text, path)
    if isinstance(document, dict) and all(isinstance(column, dict) for column in document.values()):
        rows = next(iter(document.values()))  # pandas writes a DataFrame column by column
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    rules = document.get("rules") if isinstance(document, dict) else document
    if not isinstance(rules, list):
        raise InputError(f"{path} must be a JSON list of patterns, or what `rulehide mine --json` prints.")
    return rules


def read_row_numbers(path: PathLike) -> list[int]:
    """A list of numbers, a column of a table as R or pandas saves it, or a solution's `removed_rows`."""
    text = read_text(path)
    if text.lstrip().startswith("{"):
        rows = _json(text, path).get("removed_rows")
        if not isinstance(rows, list) or any(type(row) is not int for row in rows):
            raise InputError(f"{path} has no list of row numbers under removed_rows.")
        return rows
    lines = {}
    for number, line in enumerate(text.splitlines(), start=1):
        # R prints a vector with the place of each line's first number: [1] 3 4
        line = re.sub(r"^\s*(?:##|#>)?\s*\[\d+\]\s+(?=\d)", "", line)
        line = re.sub(
            r"#(?!N/A|[A-Z/0]+[!?]).*|^sep=.$", "", line
        )  # #N/A is a spreadsheet's error, no comment
        if re.search(r"[^\s,;]", line):
            lines[number] = line
    numbers = []
    for number, words in _row_number_words(lines, path).items():
        for word in words:
            if not _ROW_NUMBER.fullmatch(word):
                raise InputError(f"{path}, line {number}: {word[:40]!r} is not a row number.")
            numbers.append(int(float(word.removesuffix("L"))))
    return numbers


def _row_number_words(lines: dict[int, str], path: PathLike) -> dict[int, list[str]]:
    """Each line's words, without a header, row names or other columns."""
    first = next(iter(lines), 0)
    top = lines.get(first, "")
    separator = next((sign for sign in ",;\t" if sign in top), ",")
    names = cells_of(top, separator) if top else []
    named = [at for at, name in enumerate(names) if _ROW_COLUMN.fullmatch(name)]
    if len(names) == 2 and not names[0] and re.fullmatch(r"0|\D.*", names[1]):
        named = [1]  # the first column is the index of R or pandas
    if named:
        lines = {number: line for number, line in lines.items() if number != first}
    if named and len(names) > 1:
        if len(named) > 1:
            raise InputError(
                f"{path}: both {names[named[0]]!r} and {names[named[1]]!r} may be the rows. Keep one."
            )
        rows = {number: cells_of(line, separator) for number, line in lines.items()}
        for number, cells in rows.items():
            if len(cells) != len(names):
                raise InputError(
                    f"{path}, line {number}: there are {len(cells)} cells under {len(names)} names."
                )
        return {number: [cells[named[0]]] for number, cells in rows.items()}
    words = {n: re.findall(r'[^\s,;\[\]()"]+', re.sub(r"^\s*c\(", "", line)) for n, line in lines.items()}
    if words and all(len(pair) == 2 for pair in words.values()):
        if all(re.fullmatch(r'\s*"[^"]*"[\s,;]+[^"]+', line) for line in lines.values()):
            return {number: pair[1:] for number, pair in words.items()}  # R quotes its row names
        counted = [[str(at + start) for at in range(len(words))] for start in (0, 1)]
        if (named or len(words) > 1) and [pair[0] for pair in words.values()] in counted:
            raise InputError(
                f"{path}: the first column counts the lines, so it may be row names and not rows. "
                "Write one row number a line."
            )
    return words


def _json(text: str, path: PathLike) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
