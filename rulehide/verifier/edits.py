"""Takes items out of transactions, and says which may go. A pair is a row's number and an item's."""

from dataclasses import replace

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.data.transactions import Transactions
from rulehide.problem.problem import Problem


def removable_items(problem: Problem, deadline: Deadline) -> Lists:
    """For each distinct row, the items of the sensitive patterns that it supports."""
    table, keys = problem.table, [np.zeros(0, dtype=np.int64)]
    for rule in problem.sensitive:
        deadline.check()
        body, head = coded = table.code(rule)
        keys.append(
            (np.flatnonzero(table.supporting(coded))[:, None] * table.used_items + (body + head)).ravel()
        )
    return Lists.of(*np.divmod(np.unique(np.concatenate(keys)), max(1, table.used_items)), len(table.counts))


def are_listed(lists: Lists, places: Ints, items: Ints) -> Bools:
    """Whether the list at each place has the item beside it."""
    theirs = lists.take(places)
    return np.bincount(theirs.owners[theirs.members == items[theirs.owners]], minlength=len(places)) > 0


def checked_pairs(table: Transactions, given: object) -> Ints:
    """The pairs, ascending and each once. Raises InputError for one that D does not have."""
    pairs = np.asarray(given)
    if pairs.size == 0:
        return np.zeros((0, 2), dtype=np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError('With remove = "items" no row is removed. Give the items, or the released data.')
    rows, items = table.numbers_of(pairs[:, 0]), pairs[:, 1].astype(np.int64)
    places = np.searchsorted(table.row_numbers, rows).clip(max=table.rows - 1)
    held = are_listed(table.distinct, table.distinct_of_row[places], items) & (
        table.row_numbers[places] == rows
    )
    if not held.all():
        row, item = pairs[held.argmin()].tolist()
        name = repr(table.item_names[item]) if 0 <= item < table.used_items else f"an item {item}"
        raise InputError(f"Transaction {row} does not hold {name}.")
    return np.column_stack(np.divmod(np.unique(rows * table.used_items + items), table.used_items))


def without_items(table: Transactions, pairs: Ints) -> Transactions:
    """The release, in which each edited transaction is a new distinct row, after those of D."""
    places, edit_of_pair = np.unique(np.searchsorted(table.row_numbers, pairs[:, 0]), return_inverse=True)
    parents, span = table.distinct_of_row[places], table.used_items
    edited = table.distinct.take(parents)
    edited = edited.only(~np.isin(edited.owners * span + edited.members, edit_of_pair * span + pairs[:, 1]))
    distinct_of_row = table.distinct_of_row.copy()
    distinct_of_row[places] = len(table.counts) + np.arange(len(places))
    return replace(
        table,
        distinct=table.distinct.then(edited),
        distinct_of_row=distinct_of_row,
        group_cells=tuple(np.append(cells, cells[parents]) for cells in table.group_cells),
        unsplit=None,
    )
