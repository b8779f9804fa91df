"""Matches a release to D: by values as a multiset, or row by row where items are removed."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.data.bins import binned
from rulehide.data.encoding import encode, encode_without_class, markers_of, split_by
from rulehide.data.layouts import layout_of
from rulehide.data.layouts.encoding import encode_transactions
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.data.totals import blanked, lines_set_aside
from rulehide.data.transactions import Transactions
from rulehide.problem.sources import Dataset


def encode_release(table: Dataset, sheet: Sheet, may_lack: Collection[str] = ()) -> Dataset:
    """D decides what each column is for."""
    encoding = replace(table.encoding, totals="keep", quantity="")
    folded = set(map(str.casefold, sheet.names))

    def present(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name.casefold() in folded)

    release: Dataset
    if table.is_table:
        absent = {*encoding.drop, *(name for name in may_lack if not present([name]))}
        names = [name for name in table.sheet.names if name not in absent]
        ignore = tuple(name for name in encoding.ignore if name not in absent)
        bins = {name: cuts for name, cuts in encoding.bins.items() if name not in absent}
        columns = tuple(replace(sheet.column(name), name=name) for name in names)
        sheet = replace(sheet, columns=columns, row_labels=(), nested=())
        encoder = encode if isinstance(table, Table) else encode_without_class
        release = encoder(sheet, replace(encoding, drop=(), ignore=ignore, bins=bins))
    else:
        # Another method's file may lack the columns that are only carried along.
        spelling = {sheet.column(name).name: name for name in present((*encoding.ignore, *encoding.drop))}
        columns = tuple(replace(c, name=spelling.get(c.name, c.name)) for c in sheet.columns)
        has_ids = layout_of(encoding).has_line_per_item or len(present(encoding.id_columns)) == len(
            encoding.id_columns
        )
        encoding = replace(
            encoding,
            ignore=present(encoding.ignore),
            drop=present(encoding.drop),
            bins={name: encoding.bins[name] for name in present(encoding.bins)},
            id_columns=encoding.id_columns if has_ids else (),
        )
        release = encode_transactions(replace(sheet, columns=columns), encoding, may_be_empty=True)
        release = replace(
            release, attributes=(replace(release.attributes[0], name=table.attributes[0].name),)
        )
    return split_by(release, (c.name for c in table.group_columns if c.name not in table.encoding.drop))


def match_rows(
    table: Dataset, release: Dataset, must_stay: Bools, renumbered: Collection[str] = ()
) -> tuple[Bools, Ints]:
    """Which rows of D the release lacks; and a key for each, the same for those that it cannot tell apart.

    Among equal rows, those that must stay are matched first, and then the last in the file. An id
    among `renumbered` is not compared, if it runs from 1.
    """
    if isinstance(table, Table) or isinstance(release, Table) or table.is_table:
        columns = [_comparable_cells(table, release, name) for name in release.sheet.names]
    else:
        # In pairs, the other columns describe a line, and not its transaction.
        carried = () if layout_of(table.encoding).has_line_per_item else release.encoding.ignore
        ids = release.encoding.id_columns
        new = {name for name in ids if name in renumbered and release.sheet.column(name).counts_from_one}
        columns = [_comparable_cells(table, release, name) for name in {*ids, *carried} - new]
        baskets = table.distinct.then(_in_items_of(table, release)).distinct()[0]
        columns.append(baskets[np.append(table.distinct_of_row, len(table.counts) + release.distinct_of_row)])
    keys = _keys(columns)
    original = keys[: table.rows]
    order = np.lexsort((-np.arange(table.rows), ~must_stay, original))
    return _partners(original, order, keys[table.rows :]) < 0, original


def match_items(table: Transactions, release: Transactions) -> tuple[Ints, int]:
    """The pairs of a row and an item that the release lacks; and how many of its rows add nothing."""
    if ids := release.encoding.id_columns:
        keys = _keys([_comparable_cells(table, release, name) for name in ids])
    else:
        keys = np.append(np.arange(table.rows), np.arange(release.rows))
    original = keys[: table.rows]
    partners = _partners(original, np.argsort(original, kind="stable"), keys[table.rows :])
    paired, span = np.flatnonzero(partners >= 0), table.used_items + release.used_items
    ours = table.distinct.take(table.distinct_of_row)
    theirs = _in_items_of(table, release).take(release.distinct_of_row[partners[paired]])
    held, kept = ours.owners * span + ours.members, paired[theirs.owners] * span + theirs.members
    places, items = np.divmod(held[~_is_among(held, kept)], span)
    subsets = len(paired) - len(np.unique(kept[~_is_among(kept, held)] // span))
    return np.column_stack((table.row_numbers[places], items)), subsets


def _is_among(keys: Ints, ascending: Ints) -> Bools:
    return np.append(ascending, -1)[np.searchsorted(ascending, keys)] == keys  # type: ignore[no-any-return]


def _in_items_of(table: Transactions, release: Transactions) -> Lists:
    """The release's distinct rows in D's numbering, where items of its own come last."""
    numbers = dict(table.item_numbers)
    recode = np.array([numbers.setdefault(name, len(numbers)) for name in release.item_names], dtype=np.int64)
    baskets, span = release.distinct, max(1, len(numbers))
    return Lists(baskets.starts, np.sort(baskets.owners * span + recode[baskets.members]) % span)


def _keys(columns: list[Ints]) -> Ints:
    """A number for each row, which is equal where all its cells are."""
    keys = np.zeros(len(columns[0]), dtype=np.int64)
    for cells in columns:
        if (int(keys.max()) + 1) * (int(cells.max()) + 1) >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (cells.max() + 1) + cells
    return keys


def _partners(original: Ints, order: Ints, released: Ints) -> Ints:
    """For each row of D, a released row with its key, or -1. `order` sorts the keys, and settles ties."""
    in_order, by_key = original[order], np.argsort(released, kind="stable")
    theirs = released[by_key]
    wanted = np.searchsorted(theirs, in_order) + np.arange(len(order)) - np.searchsorted(in_order, in_order)
    is_found = wanted < np.searchsorted(theirs, in_order, side="right")
    partners = np.full(len(order), -1)
    partners[order[is_found]] = by_key[wanted[is_found]]
    return partners


def _comparable_cells(table: Dataset, release: Dataset, name: str) -> Ints:
    """One column of D and then of the release, with equal numbers for equal values."""
    encoding, sides = table.encoding, (table, release)
    columns = [side.sheet.column(name) for side in sides]
    if name in encoding.bins and any(value.startswith("(") for value in columns[1].values):
        # The release holds bins in place of the numbers.
        columns = [
            binned(
                blanked(column, lines_set_aside(side.totals)),
                encoding.bins[name],
                markers_of(column, encoding),
                side.sheet,
            )[0]
            for column, side in zip(columns, sides, strict=True)
        ]
    markers = () if encoding.missing == "value" else (m for c in columns for m in markers_of(c, encoding))
    numbers = dict.fromkeys(("", *markers), 0)
    parts = []
    for column, side in zip(columns, sides, strict=True):
        recode = [numbers.setdefault(value, len(numbers)) for value in column.values]
        lines = side.row_numbers - 1
        if side.number_of_line is not None:
            lines = np.unique(side.number_of_line, return_index=True)[1][lines]
        parts.append(np.array([*recode, 0])[column.codes[lines]])
    return np.concatenate(parts)
