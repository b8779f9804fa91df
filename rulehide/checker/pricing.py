"""The most that a weighted sum of counts can be when items go, found with no list of the sets of items.

A "priced" step is checked by this maximum. Each transaction's best set comes from branch and bound on its
items, which runs on all the transactions at once.
"""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.deadline import Deadline
from rulehide.checker.certificate import Rejected
from rulehide.checker.edits import CACHED_CELLS, Items, Sum, TooMuchToCheck, holders, union
from rulehide.problem.problem import Problem

MAX_CELLS = 2 * 10**10
"""A limit on the work of a whole certificate: nodes, times the items and itemsets of their steps."""
NODES_AT_ONCE = 2**12


class Nodes(NamedTuple):
    """Nodes of the search, one to a line of each array. A node has taken some items, and left some."""

    root: Ints
    free: Bools
    """The items that may yet be taken."""
    whole: Bools
    """The itemsets that the transaction still holds."""
    room: Ints
    """How many more items may go."""
    value: Any
    """What the items that were taken have gained."""

    def only(self, chosen: Any) -> "Nodes":
        return Nodes(*(part[chosen] for part in self))


class PricedRemovals:
    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._problem, self._deadline, self._cells = problem, deadline, 0
        table = problem.table
        self._holders = lru_cache(CACHED_CELLS // len(table.counts) + 1)(partial(holders, table))
        sensitive = [union(*table.code(pattern)) for pattern in problem.sensitive]
        self._sensitive = {item: [one for one in sensitive if item in one] for item in union(*sensitive)}
        pinned = table.distinct_of_row[table.positions(problem.keep_rows)]
        self._copies = table.counts - np.bincount(pinned, minlength=len(table.counts))
        self._open = np.flatnonzero(self._among(np.arange(len(table.counts)), sensitive) & (self._copies > 0))
        """The distinct rows that can change."""
        self._holding = lru_cache(CACHED_CELLS // (len(self._open) + 1))(partial(self._among, self._open))

    def greatest(self, total: Sum) -> int:
        """The sum in D, plus what the best set adds to it in each transaction."""
        problem, table = self._problem, self._problem.table
        if total.singled_out:
            raise Rejected('A "priced" step has an atom that singles out some transactions.')
        factors = {items: factor for items, factor in total.supports.items() if factor}
        in_table = total.per_kept * problem.size
        in_table += sum(f * int(table.counts[self._holders(items)].sum()) for items, f in factors.items())
        # An item can raise the sum only through an itemset of negative factor, or through the amount kept.
        wanted = union(*(items for items, factor in factors.items() if factor < 0))
        items = [item for item in self._sensitive if item in wanted or total.per_kept < 0]
        if not items or not len(self._open):
            return in_table
        may_lose = [self._holding(tuple(self._sensitive[item])) for item in items]
        itemsets = [one for one in factors if not set(one).isdisjoint(items)]
        has = np.array([[item in one for item in items] for one in itemsets], bool).reshape(-1, len(items))
        flags = np.column_stack([*may_lose, *(self._holding((one,)) for one in itemsets)])
        room = np.minimum(table.holdings.sizes[self._open] - (not problem.may_empty), len(items))
        # Transactions that agree in all of this are priced once.
        keys = np.column_stack((np.packbits(flags, axis=1), room.astype(np.int32)[:, None].view(np.uint8)))
        keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        exact = total.exact_type(problem.size + table.rows)
        gains = np.array([-factors[one] for one in itemsets], dtype=exact)
        free, whole = np.hsplit(flags[firsts], [len(items)])
        best = self._best(
            has,
            gains,
            -total.per_kept,
            Nodes(np.arange(len(firsts)), free, whole, room[firsts], np.zeros(len(firsts), exact)),
        )
        return in_table + int(best[kinds] @ self._copies[self._open].astype(exact))

    def _among(self, rows: Ints, itemsets: Iterable[Items]) -> Bools:
        """Which of these distinct rows hold at least one of the itemsets."""
        return np.isin(rows, np.concatenate([rows[:0], *map(self._holders, itemsets)]), kind="table")

    def _best(self, has: Bools, gains: Any, per_item: int, roots: Nodes) -> Any:
        """For each root, the most that taking items can gain. `has` says which items each itemset has."""
        best, stack = roots.value.copy(), [roots]
        # Products with this matrix only count, so they are exact.
        meets, is_good = has.astype(np.float32), gains > 0
        while stack:
            self._deadline.check()
            nodes = stack.pop()
            if len(nodes.root) > NODES_AT_ONCE:
                stack += nodes.only(slice(0, None, 2)), nodes.only(slice(1, None, 2))
                continue
            self._cells += nodes.free.size + nodes.whole.size + NODES_AT_ONCE
            if self._cells > MAX_CELLS:
                raise TooMuchToCheck
            np.maximum.at(best, nodes.root, nodes.value)
            # An item that can gain nothing is never taken.
            helps = (nodes.whole & is_good) @ meets + (per_item > 0)
            free = nodes.free & (helps > 0) & (nodes.room > 0)[:, None]
            # A node is dropped if all the gains in its reach, at no cost, would not beat the best.
            in_reach = (nodes.whole & is_good & (free @ meets.T > 0)) @ gains
            in_reach += free.sum(axis=1).astype(gains.dtype) * max(per_item, 0)
            is_live = nodes.value + in_reach > best[nodes.root]
            if not is_live.any():
                continue
            root, free, whole, room, value = nodes._replace(free=free).only(is_live)
            # The items that cost nothing are all taken, unless the room may run out.
            taken = free & ((whole & ~is_good) @ meets == 0) & (per_item >= 0)
            taken &= (room >= free.sum(axis=1))[:, None]
            # Where there are none, the node branches on the item that helps most.
            branches = np.flatnonzero(~taken.any(axis=1))
            taken[branches, (helps[is_live] * free)[branches].argmax(axis=1)] = True
            without = Nodes(root, free & ~taken, whole, room, value)
            broken, count = whole & (taken @ meets.T > 0), taken.sum(axis=1)
            value = value + broken @ gains + count.astype(gains.dtype) * per_item
            with_them = without._replace(whole=whole & ~broken, room=room - count, value=value)
            stack.append(
                Nodes._make(map(np.concatenate, zip(without.only(branches), with_them, strict=True)))
            )
        return best
