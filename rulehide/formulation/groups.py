"""(R3) Rows that no rule of a program can tell apart share one variable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, reduce

import numpy as np

from rulehide.base.arrays import Ints


class Groups:
    """A partition of the distinct rows that may go. A capacity is a number of copies."""

    def __init__(self, group_of: Ints, member_capacity: Ints) -> None:
        self.group_of = group_of
        self._member_capacity = member_capacity
        self.capacity = np.bincount(group_of, weights=member_capacity).astype(np.int64)
        self.examples = np.empty(len(self.capacity), dtype=np.int64)
        """One member of each group."""
        self.examples[group_of] = np.arange(len(group_of))

    @classmethod
    def merged(cls, capacity: Ints, roles: Iterable[Ints]) -> Groups:
        """The largest groups whose members agree in every one of `roles`, each an array of 0, 1 and 2."""
        return cls(reduce(_split, roles, np.zeros(len(capacity), dtype=np.int64)), capacity)

    def __len__(self) -> int:
        return len(self.capacity)

    def gather(self, amounts: Ints) -> Ints:
        """Each group's total of its members' amounts."""
        return np.bincount(self.group_of, weights=amounts, minlength=len(self)).astype(np.int64)

    def spread(self, amounts: Ints) -> Ints:
        """Shares each group's amount evenly among its members, which disturbs other rules least."""
        order, groups, filled = self._layout
        capacity, amount = self.capacity[groups], amounts[groups]
        spread = np.empty(len(order), dtype=np.int64)
        spread[order] = (
            filled * amount // capacity - (filled - self._member_capacity[order]) * amount // capacity
        )
        return spread

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints]:
        """The members group by group, their groups, and the capacity up to each within its group."""
        order = np.argsort(self.group_of.astype(np.min_scalar_type(len(self))), kind="stable")
        groups = self.group_of[order]
        before = np.cumsum(self.capacity) - self.capacity
        return order, groups, np.cumsum(self._member_capacity[order]) - before[groups]


def _split(group_of: Ints, roles: Ints) -> Ints:
    """Splits each group by role. The part with its lowest role keeps the group's number."""
    count = int(group_of.max(initial=-1)) + 1
    cells = group_of * 3 + roles
    present = np.zeros((count, 3), dtype=bool)
    present.ravel()[cells] = True
    present[np.arange(count), present.argmax(axis=1)] = False
    new_cells = np.flatnonzero(present)
    number = np.repeat(np.arange(count), 3)
    number[new_cells] = count + np.arange(len(new_cells))
    finer: Ints = number[cells]
    return finer
