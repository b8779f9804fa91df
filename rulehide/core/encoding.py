"""Turns a sheet into the table D: missing values, bins, and equal rows merged."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from rulehide.core.arrays import Bools, Ints
from rulehide.core.errors import InputError, require_choice
from rulehide.core.sheet import MISSING, Column, Sheet
from rulehide.core.table import Attribute, Encoding, Table
from rulehide.core.thresholds import plain

MISSING_POLICIES = ("no-item", "drop-row", "value")


def encode(sheet: Sheet, encoding: Encoding) -> Table:
    encoding = _with_exact_names(sheet, encoding)
    target = _without_markers(sheet.column(str(encoding.class_column)), encoding)
    unused = {target.name, *encoding.ignore, *encoding.drop}
    columns = [column for column in sheet.columns if column.name not in unused]
    if encoding.missing != "value":
        columns = [_without_markers(column, encoding) for column in columns]
    complete = target.codes != MISSING
    if encoding.missing == "drop-row":
        for column in columns:
            complete &= column.codes != MISSING
    if not complete.any():
        raise InputError(f"{sheet.name} has no complete row.")
    columns = [_binned(c, encoding) if c.name in encoding.bins else c for c in columns]
    pattern_of_row, examples = _distinct_rows([*columns, target], complete)
    patterns = np.asfortranarray(np.array([column.codes[examples] for column in columns], dtype=np.int32).T)
    return Table(
        attributes=tuple(Attribute(column.name, column.values) for column in columns),
        classes=Attribute(target.name, target.values),
        patterns=patterns,
        labels=target.codes[examples],
        pattern_of_row=pattern_of_row,
        row_numbers=np.flatnonzero(complete) + 1,
        sheet=sheet,
        encoding=encoding,
    )


def _with_exact_names(sheet: Sheet, encoding: Encoding) -> Encoding:
    return replace(
        encoding,
        class_column=sheet.column(encoding.class_column or sheet.names[-1]).name,
        ignore=tuple(sheet.column(name).name for name in encoding.ignore),
        drop=tuple(sheet.column(name).name for name in encoding.drop),
        missing=require_choice("missing", encoding.missing, MISSING_POLICIES),
        bins={sheet.column(name).name: cuts for name, cuts in encoding.bins.items()},
    )


def _without_markers(column: Column, encoding: Encoding) -> Column:
    values = sorted(set(column.values) - set(encoding.missing_values))
    index = {value: at for at, value in enumerate(values)}
    recode = np.array([*(index.get(value, MISSING) for value in column.values), MISSING], dtype=np.int32)
    return Column(column.name, tuple(values), recode[column.codes])


def _binned(column: Column, encoding: Encoding) -> Column:
    cuts = [Fraction(str(cut)) for cut in encoding.bins[column.name]]
    edges = ["-inf", *(str(plain(cut)) for cut in cuts)]
    names = [f"({low},{high}]" for low, high in zip(edges, edges[1:])] + [f"({edges[-1]},inf)"]
    recode = np.array([*(sum(Fraction(value) > cut for cut in cuts) for value in column.values), MISSING])
    return Column(column.name, tuple(names), recode[column.codes])


def _distinct_rows(columns: list[Column], complete: Bools) -> tuple[Ints, Ints]:
    """Each complete row's pattern, and the position in the sheet of one row with each pattern."""
    key = np.zeros(int(complete.sum()), dtype=np.int64)
    span = 1
    for column in columns:
        radix = len(column.values) + 1
        if span * radix >= 2**62:
            distinct, key = np.unique(key, return_inverse=True)
            span = len(distinct)
        key = key * radix + (column.codes[complete] + 1)
        span *= radix
    distinct, pattern_of_row = np.unique(key, return_inverse=True)
    examples = np.empty(len(distinct), dtype=np.int64)
    examples[pattern_of_row] = np.flatnonzero(complete)
    return pattern_of_row.astype(np.int32), examples
