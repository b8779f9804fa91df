"""LSA and its three variations: the output is drawn from the supporters of the non-sensitive rules."""

from collections.abc import Sequence
from random import Random

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.data.table import Table
from rulehide.reconstruction.class_rule import ClassRule
from rulehide.reconstruction.editing import Editor, Held
from rulehide.reconstruction.groups import Batch, Group, round_robin, spread, supporting_any

CLEAN = -1


class Drawer:
    def __init__(
        self,
        table: Table,
        sensitive: Sequence[ClassRule],
        method: str,
        counters: str,
        seed: int,
        deadline: Deadline,
    ) -> None:
        self._table, self._sensitive, self._method, self._deadline = table, sensitive, method, deadline
        self._rng = Random(seed) if method == "nlsa" else None
        self._counters = table.item_counts(table.counts)
        """The value counters of Katsarou, Gkoulalas-Divanis and Verykios: their data structure L."""
        self._items = np.array(table.items).reshape(-1, 2)
        held_in_table = self._counters > 0
        self._values = [
            np.flatnonzero(held_in_table & (self._items[:, 0] == at)) for at in range(len(table.attributes))
        ]
        self._accumulates = counters == "supporters"
        if self._accumulates:
            self._counters[:] = 0
        self._named = frozenset(item for rule in sensitive for item in rule.items)
        self._kinds, self._kind_of_pattern = self._kinds_of_sensitive_row()
        self._editors: dict[tuple[int, Held], Editor] = {}
        self._rows_by_distinct = np.argsort(table.distinct_of_row, kind="stable")
        self._ends = np.cumsum(table.counts)

    def can_supply(self, group: Group) -> bool:
        return any(map(len, self._usable(group)))

    def rows(self, group: Group, quota: int) -> Batch:
        table = self._table
        if self._accumulates:
            is_supporter = np.bincount(group.distinct(table), minlength=len(table.counts))
            self._counters += table.item_counts(table.counts * is_supporter)
        sources = self._pool(group, quota)
        distinct = table.distinct_of_row[sources]
        cells = table.distinct[distinct]
        self._edit(group, cells, self._kind_of_pattern[distinct])
        turns = round_robin(len(sources), quota) if quota else sources
        return Batch(cells[turns], table.labels[distinct][turns], sources[turns])

    def _pool(self, group: Group, quota: int) -> Ints:
        """The supporters that reach the output, in table order."""
        clean, editable = self._usable(group)
        if self._method != "tr-s":
            return np.sort(self._at_most(quota, np.union1d(clean, editable)))
        kept = self._at_most(quota, clean)
        return np.sort(np.concatenate([kept, self._at_most(quota - len(kept), editable)]))

    def _usable(self, group: Group) -> tuple[Ints, Ints]:
        """The supporters' distinct rows that need no edit, and those that this method can edit."""
        distinct = group.distinct(self._table)
        kinds = self._kind_of_pattern[distinct]
        editor = self._editor(group)
        present = [] if self._method == "tr-a" else np.unique(kinds[kinds != CLEAN]).tolist()
        editable = [kind for kind in present if editor.can_edit(self._kinds[kind])]
        return distinct[kinds == CLEAN], distinct[np.isin(kinds, editable)]

    def _at_most(self, count: int, distinct: Ints) -> Ints:
        """Places in D of copies of these distinct rows: all, or `count` spread evenly over them."""
        ends = np.cumsum(self._table.counts[distinct])
        size = int(ends[-1]) if len(ends) else 0
        ranks = spread(size, min(size, count))
        which = np.searchsorted(ends, ranks, side="right")
        places: Ints = self._rows_by_distinct[self._ends[distinct[which]] - ends[which] + ranks]
        return places

    def _edit(self, group: Group, cells: Ints, kinds: Ints) -> None:
        editor, counters = self._editor(group), self._counters
        dirty = np.flatnonzero(kinds != CLEAN)
        rows, items = [], []
        for row, kind in zip(dirty.tolist(), kinds[dirty].tolist(), strict=True):
            if row % 1024 == 0:
                self._deadline.check()
            for item in editor.edit(self._kinds[kind], counters, self._rng):
                rows.append(row)
                items.append(item)
        cells[rows, self._items[items, 0]] = self._items[items, 1]

    def _editor(self, group: Group) -> Editor:
        label, locked = key = group.rule.label, self._named.intersection(group.rule.items)
        if key not in self._editors:
            sensitive = [frozenset(rule.items) for rule in self._sensitive if rule.label == label]
            self._editors[key] = Editor(self._table, sensitive, locked, self._values, self._deadline)
        return self._editors[key]

    def _kinds_of_sensitive_row(self) -> tuple[list[Held], Ints]:
        """Groups the rows to edit by the sensitive items that they hold, which decide the valid edits."""
        table, named = self._table, np.array(sorted(self._named))
        dirty = np.flatnonzero(supporting_any(table, table.distinct, table.labels, self._sensitive))
        holds = np.column_stack([table.matching([item])[dirty] for item in named])
        packed = np.packbits(holds, axis=1)
        _, firsts, kinds = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        kind_of_distinct = np.full(len(table.counts), CLEAN)
        kind_of_distinct[dirty] = kinds
        return [frozenset(named[holds[first]].tolist()) for first in firsts], kind_of_distinct
