"""Checks that a format can hold a release, and that the written file does."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.errors import InputError
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.layout import item_columns, item_numbers, pair_keys
from rulehide.data.sheet import Column, Sheet
from rulehide.data.transactions import Transactions
from rulehide.formats.table_format import Output, TableFormat


def require_storable(output: Output, kind: TableFormat[Any]) -> None:
    if len(output.rows) * len(output.columns) > kind.max_cells:
        raise InputError(f"Cannot write {output.path}: {kind.name} is limited to {kind.max_cells:,} cells.")
    forbidden = re.compile(kind.forbidden)
    codec = output.like.origin.codec if kind.own(output.like) else "utf-8"

    def fault(text: str) -> str | None:
        if sign := forbidden.search(text):
            return f"{kind.name} cannot hold the control or reserved character U+{ord(sign[0]):04X}"
        if not text.isascii() and text.encode(codec, "replace").decode(codec) != text:
            return f"the encoding {codec} cannot hold it"
        if len(text) > kind.longest_cell:
            return f"{kind.name} holds at most {kind.longest_cell:,} characters in a cell"
        return None

    for column in output.columns:
        output.deadline.check()
        if reason := fault(column.name):
            raise InputError(
                f"Cannot write {output.path}: a column is named {column.name[:40]!r}, and {reason}."
            )
        for code, text in enumerate(column.values):
            if (
                column.lists is not None
                and (reason := fault(text))
                and text in column.take(output.rows).values
            ):
                raise InputError(f"Cannot write {output.path}: an item is {text[:40]!r}, and {reason}.")
            if (reason := fault(text)) and (held := column.codes[output.rows] == code).any():
                raise _refusal(output, column, int(held.argmax()), reason)


def require_same(output: Output, written: Sheet) -> None:
    """Every cell must read back as its text. Only a null may be spelt in the new format's way."""
    if written.names != output.names or written.rows != len(output.rows):
        raise InputError(
            f"Cannot write {output.path}: its {len(output.rows):,} rows of {output.names} would read back as "
            f"{written.rows:,} rows of {written.names}. Release in another format."
        )
    for column, found in zip(output.columns, written.columns, strict=True):
        output.deadline.check()
        found = found.as_written or found
        code_of = {text: code for code, text in enumerate(found.values)}
        texts, nulls = (*column.values, column.null or ""), output.nulls(column)
        codes = column.codes[output.rows]
        is_same = np.array([code_of.get(text, -1) for text in texts])[codes] == found.codes
        if found.null in code_of:
            is_same |= np.array([text in nulls for text in texts])[codes] & (
                found.codes == code_of[found.null]
            )
        if not is_same.all():
            at = int(is_same.argmin())
            raise _refusal(
                output, column, at, f"it would read back as {found.values[found.codes[at]][:40]!r}"
            )


def require_same_baskets(table: Transactions, pairs: Ints, output: Output, written: Sheet) -> None:
    """The file must hold the verified transactions, line by line, and the carried cells."""
    refusal = f"Cannot write {output.path}: it would read back as other transactions. Release it as Parquet."
    carried = tuple(column for column in output.columns if column.name in output.encoding.ignore)
    if written.rows < len(output.rows):  # Readers skip an empty line.
        is_emptied = np.isin(table.rows_of_lines(output.rows), table.emptied_rows(pairs))
        output = replace(output, rows=output.rows[~is_emptied])
    pairs = pairs[np.isin(pairs[:, 0], table.rows_of_lines(output.rows))]
    if written.rows != len(output.rows) or not {c.name for c in carried} <= set(written.names):
        raise InputError(refusal)
    if carried:
        cells = Sheet(tuple(written.column(column.name) for column in carried))
        require_same(replace(output, columns=carried), cells)
    encoding, keys = replace(output.encoding, drop=()), []
    for column in item_columns(written, encoding):
        found = layout_of(encoding).mentions(column, encoding, written)
        is_item = np.array(list(map(bool, found.names)), dtype=bool)[found.codes]
        rows = table.rows_of_lines(output.rows[found.lines])
        keys.append(pair_keys(table, rows, item_numbers(found, table.item_numbers))[is_item])
    read = np.sort(np.concatenate(keys))
    rows = np.flatnonzero(np.bincount(table.rows_of_lines(output.rows)))
    baskets = table.holdings.take(table.distinct_of_row[table.positions(rows)])
    wanted = pair_keys(table, rows[baskets.owners], baskets.members)
    wanted = np.delete(wanted, np.searchsorted(wanted, pair_keys(table, pairs[:, 0], pairs[:, 1])))
    if not np.array_equal(read[np.diff(read, prepend=-1) > 0], wanted):
        raise InputError(refusal)


def _refusal(output: Output, column: Column, at: int, reason: str) -> InputError:
    row = int(output.rows[at])
    text = (*column.values, "")[column.codes[row]]
    return InputError(
        f"Cannot write {output.path}: row {row + 1}, column {column.name!r} holds {text[:40]!r}, and "
        f"{reason}. Correct the cell, or release in another format."
    )
