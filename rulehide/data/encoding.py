"""Turns a sheet into the data D: missing values, bins, and equal rows merged."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.errors import InputError, require_choice
from rulehide.base.settings import MISSING_POLICIES, TOTALS_POLICIES
from rulehide.data.bins import binned
from rulehide.data.data import Attribute, Data, Encoding
from rulehide.data.sheet import MISSING, Column, Sheet, cell_text
from rulehide.data.table import Table
from rulehide.data.totals import blanked, find_totals, lines_set_aside
from rulehide.data.transactions import Transactions

AnyData = TypeVar("AnyData", bound=Data)

MAX_VALUES = 2_000_000
"""Distinct values, over all the columns that rules may use."""


def encode(sheet: Sheet, encoding: Encoding) -> Table:
    (*columns, classes), complete, fields = _encoded(sheet, encoding, has_class=True)
    distinct_of_row, examples = _distinct_rows([*columns, classes], complete)
    return Table(
        attributes=tuple(Attribute(column.name, column.values) for column in columns),
        classes=Attribute(classes.name, classes.values),
        distinct=np.array([column.codes[examples] for column in columns], dtype=np.int32).T,
        labels=classes.codes[examples],
        distinct_of_row=distinct_of_row,
        **fields,
    )


def encode_without_class(sheet: Sheet, encoding: Encoding) -> Transactions:
    """A table whose conditions are its items."""
    columns, complete, fields = _encoded(sheet, encoding, has_class=False)
    cells = np.array([column.codes[complete] for column in columns])
    places, rows = np.nonzero(cells != MISSING)
    first_items = np.cumsum([0, *(len(column.values) for column in columns)])
    attributes = [Attribute(column.name, column.values) for column in columns]
    return Transactions.of(attributes, rows, cells[places, rows] + first_items[places], **fields)


def _encoded(sheet: Sheet, given: Encoding, has_class: bool) -> tuple[list[Column], Bools, dict[str, Any]]:
    """The columns that patterns use, with any class last; the rows that are in D; and fields of `Data`."""
    encoding = with_exact_names(sheet, given, has_class)
    dropped_bins = {name: bins for name, bins in encoding.bins.items() if name in encoding.drop}
    encoding = replace(encoding, bins={n: bins for n, bins in encoding.bins.items() if n not in dropped_bins})
    target = [] if encoding.class_column is None else [sheet.column(encoding.class_column)]
    unused = {encoding.class_column, *encoding.ignore, *encoding.drop}
    attributes = [column for column in sheet.columns if column.name not in unused]
    if not attributes:
        advice = "Is the separator right?" if len(sheet.columns) == 1 else "Ignore or drop fewer."
        beside = ", beside the class" * len(target)
        raise InputError(f"{sheet.name} has no column for rules to use{beside}. {advice}")
    complete = _complete_rows(sheet, target + attributes * (encoding.missing == "drop-row"), encoding)
    totals = find_totals(sheet, complete, encoding.totals)
    complete[aside := lines_set_aside(totals)] = False
    if not complete.any():
        raise InputError(f"{sheet.name} has no row but totals. If they are data, use --totals keep.")
    cells = replace(sheet, columns=tuple(blanked(column, aside) for column in sheet.columns))
    in_bins, encoding = _binned_columns(cells, encoding, complete)
    by_name = {column.name: column for column in cells.columns} | in_bins
    used = [by_name[column.name] for column in (*attributes, *target)]
    _require_few_values(sheet, used)
    columns = [
        _items(column, encoding, encoding.missing == "value" and column.name != encoding.class_column)
        for column in used
    ]
    fields = {"sheet": sheet, "encoding": encoding, "dropped_bins": dropped_bins, "totals": totals}
    fields["named_ignore"] = named_ignore(sheet, given, encoding)
    return columns, complete, {"row_numbers": np.flatnonzero(complete) + 1, **fields}


def split_by(table: AnyData, names: Iterable[str]) -> AnyData:
    """The data whose group columns are those of these names that are ignored or dropped."""
    wanted = set(names) & {*table.encoding.ignore, *table.encoding.drop}
    if wanted == {column.name for column in table.group_columns}:
        return table
    table = cast(AnyData, table.unsplit or table)
    if not wanted:
        return table
    columns = [_unused_column(table, name) for name in table.sheet.names if name in wanted]
    cells = [_cells_of_rows(column, table) for column in columns]
    distinct_of_row = table.distinct_of_row
    for column, codes in zip(columns, cells, strict=True):
        keys = distinct_of_row.astype(np.int64) * (len(column.values) + 1) + codes + 1
        _, examples, distinct_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return replace(
        table.with_distinct(table.distinct_of_row[examples]),
        distinct_of_row=distinct_of_row.astype(np.int32),
        group_columns=tuple(Attribute(column.name, column.values) for column in columns),
        group_cells=tuple(codes[examples] for codes in cells),
        unsplit=table,
    )


def _cells_of_rows(column: Column, table: Data) -> Ints:
    if (numbers := table.number_of_line) is None:
        return column.codes[table.row_numbers - 1]
    cells = np.full(table.numbered_rows + 1, MISSING)
    cells[numbers] = column.codes
    if (mixed := numbers[cells[numbers] != column.codes]).size:
        raise InputError(
            f"A limit cannot name {column.name!r}, since transaction {mixed[0]} has several values of it."
        )
    return cells[table.row_numbers]


def values_of(table: Data, name: str) -> tuple[str, ...]:
    """The values that a condition on any column of the sheet can name."""
    if name in table.column_index:
        return table.columns[table.column_index[name]].values
    return _unused_column(table, name).values


def _unused_column(table: Data, name: str) -> Column:
    """An ignored or dropped column, encoded as if it were an attribute."""
    column, encoding = blanked(table.sheet.column(name), lines_set_aside(table.totals)), table.given_encoding
    if name in encoding.bins:
        in_table = np.full(table.sheet.rows, table.number_of_line is not None)
        in_table[table.row_numbers - 1] = True
        column = binned(column, encoding.bins[name], markers_of(column, encoding), table.sheet, in_table)[0]
    return _items(column, encoding, keep_markers=encoding.missing == "value")


def markers_of(column: Column, encoding: Encoding) -> set[str]:
    """The texts that stand for a missing cell in this column."""
    markers = set(encoding.missing_values) - {column.literal}
    return {marker for marker in (*markers, column.null) if marker is not None}


def with_exact_names(sheet: Sheet, encoding: Encoding, has_class: bool = True) -> Encoding:
    def exact(names: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sheet.column(name).name for name in listed(names)))

    if not isinstance(encoding.bins, Mapping):
        raise InputError(f"bins must map columns to cut points or bin counts, not be {encoding.bins!r}.")
    ignore, drop = exact(encoding.ignore), exact(encoding.drop)
    totals = require_choice("totals", encoding.totals, TOTALS_POLICIES)
    sheet.require_nested_dropped(drop)
    derived = sheet.derived_columns if totals in ("auto", "drop") else ()
    if encoding.quantity and encoding.layout != "pairs":
        raise InputError('quantity names a column of pairs, so it needs layout = "pairs".')
    target = None if encoding.class_column is None else sheet.column(encoding.class_column).name
    target = (target or sheet.default_class({*ignore, *drop, *derived})) if has_class else None
    if target in {*ignore, *drop}:
        raise InputError(f"{target!r} is the class column, so it cannot be ignored or dropped.")
    bins = {sheet.column(name).name: cuts for name, cuts in encoding.bins.items()}
    ignore += tuple(name for name in sheet.row_labels if name not in (target, *ignore, *bins))
    ids, item = exact(encoding.id_columns), next(iter(exact(encoding.item_column)), None)
    drop += tuple(name for name in derived if name not in (target, item, *ids, *ignore, *drop, *bins))
    return Encoding(
        class_column=target,
        ignore=tuple(name for name in ignore if name not in drop),
        drop=drop,
        missing=require_choice("missing", encoding.missing, MISSING_POLICIES),
        missing_values=tuple(cell_text(marker).strip() for marker in listed(encoding.missing_values)),
        bins=bins,
        layout=encoding.layout or "table",
        id_columns=ids,
        item_column=item,
        totals=totals,
        quantity=encoding.quantity if encoding.layout == "pairs" else None,
        has_spaced_lists=encoding.has_spaced_lists,
    )


def named_ignore(sheet: Sheet, given: Encoding, exact: Encoding) -> tuple[str, ...]:
    named = {sheet.column(name).name for name in listed(given.ignore)}
    return tuple(name for name in exact.ignore if name in named)


def listed(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _complete_rows(sheet: Sheet, columns: list[Column], encoding: Encoding) -> Bools:
    complete = np.ones(sheet.rows, dtype=bool)
    for column in columns:
        markers = markers_of(column, encoding)
        complete &= np.array([*(value not in markers for value in column.values), False])[column.codes]
        if not complete.any():
            raise InputError(
                f"{sheet.name} has no complete row: the last ones have no value for {column.name!r}."
            )
    return complete


def _binned_columns(sheet: Sheet, encoding: Encoding, complete: Bools) -> tuple[dict[str, Column], Encoding]:
    """The columns that have bins, and the encoding with its cut points worked out."""
    columns, cuts = {}, {}
    for name, bins in encoding.bins.items():
        column = sheet.column(name)
        columns[name], cuts[name] = binned(column, bins, markers_of(column, encoding), sheet, complete)
    return columns, replace(encoding, bins=cuts)


def _require_few_values(sheet: Sheet, columns: list[Column]) -> None:
    if sum(len(column.values) for column in columns) > MAX_VALUES:
        worst = max(columns, key=lambda column: len(column.values))
        raise InputError(
            f"{sheet.name} has more than {MAX_VALUES:,} distinct values in the columns that rules use, "
            f"which is the limit. {worst.name!r} has {len(worst.values):,}: drop it or give it bins."
        )


def _items(column: Column, encoding: Encoding, keep_markers: bool) -> Column:
    """The values that conditions can name: bins in their order, and others sorted."""
    null = column.null or ""
    has_null = keep_markers and null not in column.values and bool((column.codes == MISSING).any())
    markers = set() if keep_markers else markers_of(column, encoding)
    values = [value for value in (*column.values, *[null] * has_null) if value not in markers]
    if column.name not in encoding.bins:
        values.sort()
    index = {value: at for at, value in enumerate(values)}
    recode = [index.get(value, MISSING) for value in column.values]
    recode.append(index.get(null, MISSING) if keep_markers else MISSING)
    return Column(column.name, tuple(values), np.array(recode, dtype=np.int32)[column.codes])


def _distinct_rows(columns: list[Column], complete: Bools) -> tuple[Ints, Ints]:
    """Each complete row's distinct row, and the position in the sheet of a copy of each."""
    key = np.zeros(len(complete), dtype=np.int64)
    span = 1
    for column in columns:
        radix = len(column.values) + 1
        if span * radix >= 2**62:
            distinct, key = np.unique(key, return_inverse=True)
            span = len(distinct)
        key *= radix
        key += column.codes + 1
        span *= radix
    distinct, distinct_of_row = np.unique(key[complete], return_inverse=True)
    examples = np.empty(len(distinct), dtype=np.int64)
    examples[distinct_of_row] = np.flatnonzero(complete)
    return distinct_of_row.astype(np.int32), examples
