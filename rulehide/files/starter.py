"""The commented instance file that `rulehide init` writes."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.base.settings import settings_in
from rulehide.data.bins import binned, read_number
from rulehide.data.data import Data, Encoding
from rulehide.data.encoding import markers_of
from rulehide.data.layouts import kept_lines, layout_of
from rulehide.data.layouts.pairs import QUANTITY_NAME
from rulehide.data.numbering import FEWEST_IN_SEQUENCE, is_consecutive
from rulehide.data.sheet import Column, Sheet
from rulehide.data.totals import find_totals, lines_set_aside
from rulehide.formats.layout_guess import CLASS_NAME
from rulehide.release.hints import is_near_unique, is_numeric
from rulehide.release.signs import amounts_in, signs_of_items, signs_of_rows

MOST_CATEGORIES = 12
SUGGESTED_BINS = 3
SUGGESTED_ITEMS = 15
"""So few frequent items give few itemsets, however dense the data is."""
ROUNDING_SHARE = 0.04
"""Rounding a cut point may move this share of the rows to another bin."""
OTHER_MARKERS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "None", ".", "-")

MOST_CODES = 100
"""A column that is named like an id, and has more values, names people or things and not their kinds."""

_ID_NAME = re.compile(r"(?i:(\b|_)(id|nbr|key|code|ref|mrn|ssn|uuid))$|[a-z](I[dD]|Nbr|Key|Code)$|(?i:^id_)")
_NUMBER_NAME = re.compile(
    r"(?i:(\b|_)(no|nr|num|number|#))\.?$|[a-z](No|Nr|Num|Number)$"
    r"|(?i:^(patient|customer|client|member|account|employee|student|subject|user|phone))$"
)
"""These can also name a count, so they mark an id only where most values are rare."""
_TEMPLATE = """\
# `rulehide mine` on this file lists the table's rules. Copy the sensitive ones
# into [hiding], and then run `rulehide solve` on it.
format = 2

[data]
{source}
# The column that rules predict.{candidates}
class = {target}
# Neither used nor released. Suggested: identifiers, and text that differs in most rows.
drop = {drop}
# Released, but never used in a rule.
ignore = []
# A missing cell matches no condition ("no-item"), sets its row aside ("drop-row"), or is a "value".
missing = "no-item"
missing_values = {markers}{doubt}

[data.bins]
# Cut points, or a number of equal-frequency bins. Suggested: about the thirds of each numeric column.
# A release keeps the numbers, unless you solve with --release-bins.
{bins}
[mining]
# A share of the rows (0.1), or a count (25).
min_support = 0.1
min_confidence = 0.8
# max_length = 4

[hiding]
# Such as "column=value & other=value -> class=value".
rules = []
# Leaves each among so many others under the threshold, where it does not stand out. "none" removes less.
hide_among = 10
# Which rows may go: "any", or only those "supporting" a sensitive rule.
scope = "any"
# The most rows that may go: a share of the table, a count, or "all". By default a quarter, if that is enough.
# max_removed = 0.25
# The most that any value's share of the rows may change. 0.05 is five percentage points.
# max_drift = 0.05
"""
_TRANSACTIONS_TEMPLATE = """\
# `rulehide mine` on this file lists the frequent itemsets. Copy the sensitive ones
# into [hiding], and then run `rulehide solve` on it.
format = 2

[data]
{source}
# "baskets": a line for each transaction. "pairs": a line for each item sold. "flags": a column for each item.
{roles}
# Columns that are released as they are.
ignore = {ignore}
# Columns that are not released, since they could tell what was removed.
drop = {drop}

[mining]
# "itemsets", or "rules" with a min_confidence.
patterns = "itemsets"
# A share of the transactions (0.01), or a count (25). Suggested: about that of the item ranked {rank}.
min_support = {support}
# max_length = 4

[hiding]
# Such as "{{beer, nappies}}" or "{{beer}} => {{nappies}}".
rules = []
# Leaves each among so many others under the threshold, where it does not stand out. "none" removes less.
hide_among = 10
# Whole "rows" go, or only some "items", which usually loses fewer patterns.
remove = "rows"
"""


def transactions_instance(table: Data, table_path: PathLike, instance_path: PathLike) -> str:
    encoding = table.encoding
    roles = {"layout": encoding.layout, "id": encoding.id_columns, "item": encoding.item_column}
    roles["quantity"] = encoding.quantity
    supports = np.sort(table.tally(0, table.counts))[::-1][:SUGGESTED_ITEMS]
    ignore, drop = _carried_columns(table)
    return _TRANSACTIONS_TEMPLATE.format(
        source=_lines(source_keys(table.sheet, table_path, instance_path)),
        roles=_lines({key: value for key, value in roles.items() if value}),
        ignore=_commented(ignore),
        drop=_commented(drop),
        rank=len(supports),
        support=float(f"{supports[-1] / table.rows:.2g}")
        if supports[-1] > FEWEST_IN_SEQUENCE
        else supports[-1],
    )


def _carried_columns(table: Data) -> tuple[dict[str, str], dict[str, str]]:
    """Those to release and those to drop, with their reasons. Numbers are dropped unless plainly safe."""
    encoding, lines = table.encoding, kept_lines(table)
    columns = [table.sheet.column(name) for name in encoding.ignore if name not in encoding.id_columns]
    signs = signs_of_rows(table, columns) | signs_of_items(table, columns)
    ignore, drop = {}, dict.fromkeys(encoding.drop, "numbers the lines, or counts their items")
    is_pairs = layout_of(encoding).has_line_per_item
    items_repeat = is_pairs and len(lines) > 2 * table.used_items
    transactions = table.rows_of_lines(lines)
    for column in columns:
        codes, is_number = column.codes[lines], np.isfinite(amounts_in(column)[lines]).mean() > 0.5
        if items_repeat and _decides(table.sheet.column(encoding.item_column).codes[lines], codes):
            ignore[column.name] = "follows from the line's item"
        elif column.name in signs:
            drop[column.name] = signs[column.name]
        elif (
            is_pairs and is_number and QUANTITY_NAME.search(column.name) and not _decides(transactions, codes)
        ):
            ignore[column.name] = "is the quantity on its own line"
        elif is_number and not _ID_NAME.search(column.name):
            drop[column.name] = "holds numbers, which may add up other lines"
        elif _decides(transactions, codes) and not is_near_unique(column, encoding):
            ignore[column.name] = "describes the whole transaction, and holds no amount"
        else:
            drop[column.name] = "may describe other items, or number the lines"
    return ignore, drop


def _decides(keys: Ints, codes: Ints) -> bool:
    """Whether lines with the same key have the same code."""
    example = np.zeros(keys.max() + 2, dtype=codes.dtype)
    example[keys] = codes
    return bool((example[keys] == codes).all())


def _commented(reasons: dict[str, str]) -> str:
    lines = "".join(f"    {_toml(name)},  # {reason}\n" for name, reason in reasons.items())
    return f"[\n{lines}]" if lines else "[]"


def starter_instance(
    sheet: Sheet, table_path: PathLike, instance_path: PathLike, class_column: str | None = None
) -> str:
    target = _likely_class(sheet) if class_column is None else sheet.column(class_column)
    # A label such as Total would make a column of numbers look like text.
    aside = lines_set_aside(find_totals(sheet, np.ones(sheet.rows, dtype=bool), "auto"))
    lines = np.delete(np.arange(sheet.rows), aside)
    if len(aside) and len(lines):
        sheet = replace(sheet, columns=tuple(column.take(lines) for column in sheet.columns))
    others = [column for column in sheet.columns if column.name != target.name]
    encoding = Encoding(missing_values=_markers(sheet))
    drop = [column for column in others if _is_identifier(column, sheet, encoding)]
    if len(drop) == len(others):
        drop = []
    drop = [
        column
        for column in others
        if column in drop or column.name in (*sheet.nested, *sheet.derived_columns)
    ]
    cuts = {column.name: _cuts(column, sheet, encoding) for column in others if column not in drop}
    may_be_missing = "NA" not in encoding.missing_values and any("NA" in c.values for c in sheet.columns)
    rivals = [column.name for column in others if _could_be_class(column)][:8] if class_column is None else []
    return _TEMPLATE.format(
        source=_lines(source_keys(sheet, table_path, instance_path)),
        candidates=f" A guess; others with few values: {_toml(rivals)[1:-1]}" if rivals else "",
        target=_toml(target.name),
        markers=_toml(encoding.missing_values),
        doubt='  # The table has "NA". Add it if it means a missing cell.' * may_be_missing,
        drop=_toml([column.name for column in drop]),
        bins="".join(f"{_key(name)} = {_toml(points)}\n" for name, points in cuts.items() if points),
    )


def source_keys(sheet: Sheet, table_path: PathLike, instance_path: PathLike) -> dict[str, object]:
    """The path from the instance file to the table, and the options that it was read with."""
    table = Path(table_path).parent.resolve() / Path(table_path).name
    try:
        table = Path(os.path.relpath(table, Path(instance_path).parent.resolve()))
    except ValueError:  # on another Windows drive
        table = table.absolute()
    options = {setting.name: getattr(sheet.origin.options, setting.name) for setting in settings_in("reader")}
    return {"path": table.as_posix()} | {key: value for key, value in options.items() if value is not None}


def _likely_class(sheet: Sheet) -> Column:
    named = (name for name in sheet.names if CLASS_NAME.fullmatch(name))
    return sheet.column(sheet.declared_class or next(named, sheet.default_class(sheet.nested)))


def _markers(sheet: Sheet) -> tuple[str, ...]:
    """The default markers, those that stand among numbers, and NA in a table that R wrote."""
    found = set()
    for column in sheet.columns:
        if present := set(OTHER_MARKERS).intersection(column.values):
            others = Encoding(missing_values=("", "?", *present))
            is_from_r = sheet.has_row_names and present == {"NA"}
            if is_from_r or (is_numeric(column, others) and any(map(read_number, column.values))):
                found |= present
    return ("", "?", *(marker for marker in OTHER_MARKERS if marker in found))


def _could_be_class(column: Column) -> bool:
    return 2 <= len(column.values) <= 5


def _is_identifier(column: Column, sheet: Sheet, encoding: Encoding) -> bool:
    if column.name in sheet.row_labels or is_consecutive(column, strictly=True):
        return True
    if column is sheet.columns[0] and (sheet.has_row_names or _is_ascending(column)):
        return True
    if _ID_NAME.search(column.name) and len(column.values) > MOST_CODES:
        return True
    is_named = _ID_NAME.search(column.name) or _NUMBER_NAME.search(column.name)
    is_measure = is_numeric(column, encoding) and not is_named
    has_rare_values = len(column.values) > max(MOST_CODES, len(column.codes) / 20)
    return (is_near_unique(column, encoding) and not is_measure) or bool(is_named and has_rare_values)


def _is_ascending(column: Column) -> bool:
    """Whether it holds rising whole numbers, as the row numbers of a filtered table do."""
    if len(column.values) < max(len(column.codes), FEWEST_IN_SEQUENCE):
        return False
    if not all(text.isdecimal() and len(text) < 19 for text in column.values):
        return False
    return bool((np.diff(np.array(list(map(int, column.values)))[column.codes]) > 0).all())


def _cuts(column: Column, sheet: Sheet, encoding: Encoding) -> Sequence[object]:
    if (
        len(column.values) <= MOST_CATEGORIES
        or _ID_NAME.search(column.name)
        or not is_numeric(column, encoding)
    ):
        return []
    markers = markers_of(column, encoding)
    try:
        exact = binned(column, SUGGESTED_BINS, markers, sheet)[1]
    except InputError:  # its commas are ambiguous
        return []
    numbers = np.array([np.nan if v in markers else float(read_number(v) or 0) for v in column.values])
    cells = numbers[column.codes]
    cells = cells[~np.isnan(cells)]
    short = sorted({_shortened(Decimal(str(cut)), cells) for cut in exact})
    # A cut at the largest number would leave the last bin empty.
    useful = [cut for cut in short if float(cut) < cells.max()] or short
    return [int(cut) if cut == int(cut) and abs(cut) < 2**63 else float(cut) for cut in useful]


def _shortened(cut: Decimal, cells: np.ndarray) -> Decimal:
    """The cut point with the fewest digits that splits the rows nearly as this one does."""
    below = np.count_nonzero(cells <= float(cut))
    for digits in range(1, 17):
        rounded = Decimal(f"{cut:.{digits - 1}e}")
        if abs(np.count_nonzero(cells <= float(rounded)) - below) <= max(1, ROUNDING_SHARE * len(cells)):
            return rounded
    return cut


def _lines(keys: dict[str, Any]) -> str:
    return "\n".join(f"{key} = {_toml(value)}" for key, value in keys.items())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: object) -> str:
    """JSON's texts, numbers and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
