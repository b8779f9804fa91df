"""The most that a weighted sum of counts can be, over all that an edit may do to D.

A "rows" step is checked by this maximum. It needs no solver, since each row can take its own best choice.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rulehide.base.arrays import Bools, Ints, Lists, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.checker.certificate import Atom
from rulehide.data.data import Data
from rulehide.data.transactions import Transactions
from rulehide.problem.problem import Problem

CACHED_CELLS = 2**26
"""Bounds the memory of what is kept from one step to the next."""
MAX_CHOICES = 2**22
"""The most pairs of a kind of transaction and a set of items that it may lose."""
MAX_LISTING_CELLS = 2**26
"""Bounds the memory for listing one kind's sets."""
ITEMSETS_AT_ONCE = 12
"""So many itemsets share one table of sums, which has a line for each subset of them."""

Items = tuple[int, ...]


class TooMuchToCheck(InputError):
    def __str__(self) -> str:
        return "The certificate is not usable: checking it would pass the limit on work."


@dataclass
class Sum:
    """A weighted sum of counts in the release, as the factor of each."""

    per_kept: int = 0
    supports: Counter[Items] = field(default_factory=Counter)
    """The factor of each itemset's support."""
    singled_out: Counter[tuple[tuple[int, ...], Items]] = field(default_factory=Counter)
    """The factor of each "equal" or "losing" atom's count, by the rows and the items that it names."""

    def exact_type(self, size: int) -> Any:
        """The dtype for this sum: machine integers if no partial sum can overflow, and else Python's."""
        factors = (self.per_kept, *self.supports.values(), *self.singled_out.values())
        return np.int64 if size * sum(map(abs, factors)) < 2**63 else object


def union(*sides: Items) -> Items:
    return tuple(sorted({item for side in sides for item in side}))


def holders(table: Data, items: Items) -> Ints:
    """The distinct rows that hold all of the items, ascending."""
    if not isinstance(table, Transactions) or not items or items[-1] >= table.used_items:
        return np.flatnonzero(table.matching(items))
    found, *others = sorted(map(table.holders.at, items), key=len)
    for other in others:
        found = found[other.take(other.searchsorted(found), mode="clip") == found]
    return found


def visits(table: Data, items: Items) -> int:
    """The work of `holders`: how many distinct rows it starts from."""
    if not isinstance(table, Transactions) or not items or items[-1] >= table.used_items:
        return len(table.counts)
    return min(len(table.holders.at(item)) for item in items)


class RowRemovals:
    """All that removing rows may do: keep between the fewest and the most copies of each distinct row."""

    def __init__(self, problem: Problem) -> None:
        self._table = table = problem.table
        longest = table.holders.sizes.max(initial=1) if isinstance(table, Transactions) else len(table.counts)
        self._holders = lru_cache(2 * CACHED_CELLS // int(longest))(partial(holders, table))
        self._most = table.counts.astype(np.int64)
        removable = np.full(len(self._most), problem.scope != "supporting")
        for pattern in problem.sensitive:
            removable[holders(table, union(*table.code(pattern)))] = True
        pinned = table.distinct_of_row[table.positions(problem.keep_rows)]
        self._fewest = np.where(removable, np.bincount(pinned, minlength=len(self._most)), self._most)

    def work(self, literals: int) -> int:
        """The work of `greatest`, for a step with so many literals."""
        return len(self._most)

    def greatest(self, total: Sum) -> int:
        """Keeps the most copies of each row that adds to the sum, and the fewest of every other."""
        table = self._table
        exact = total.exact_type(table.rows)
        gains = np.full(len(self._most), total.per_kept + total.supports[()], dtype=exact)
        for items, factor in total.supports.items():
            if items and factor:
                gains[self._holders(items)] += factor
        for (rows, _), factor in total.singled_out.items():
            gains[table.distinct_of_row[table.row_numbers.searchsorted(rows)]] += factor
        return int(gains @ np.where(gains > 0, self._most, self._fewest).astype(exact))


class ItemRemovals:
    """All that removing items may do: each transaction loses one of the sets of items that it may.

    Transactions have one *profile* if they support the same sensitive patterns, and so may lose the same
    sets. They are of one *kind* if no atom can tell them apart either. A *choice* is a kind with one of its
    sets.
    """

    def __init__(self, problem: Problem, atoms: list[Atom], deadline: Deadline) -> None:
        self._table = table = problem.table
        self._size, self._deadline = problem.size, deadline
        sensitive = [union(*table.code(pattern)) for pattern in problem.sensitive]
        is_supporter = np.zeros(len(table.counts), dtype=bool)
        for items in sensitive:
            is_supporter[holders(table, items)] = True
        is_open = is_supporter[table.distinct_of_row]
        is_open[table.positions(problem.keep_rows)] = False
        # All arrays over transactions are over these alone, since no other can change.
        self._numbers, self._distinct = table.row_numbers[is_open], table.distinct_of_row[is_open]

        profiles = self._split(np.zeros(len(self._numbers), dtype=np.int64), map(self._holding, sensitive))
        supported: list[list[Items]] = [[] for _ in range(profiles.max(initial=-1) + 1)]
        for items in sensitive:
            for profile in np.unique(profiles[self._holding(items)]).tolist():
                supported[profile].append(items)
        self._sets, sets_of_profile = self._listed(supported, only_needed_items_go(problem))
        self._takers = self._sets.inverse(table.first_items[-1])
        """For each item, the sets that have it."""

        sizes = table.holdings.sizes[self._distinct]
        losable = np.array([len(union(*patterns)) for patterns in supported], dtype=np.int64)
        sides = {
            side for atom in atoms if atom.kind == "linear" for side in (atom.rule.body, union(*atom.rule))
        }
        at_risk = (items for items in sides if any(len(self._takers.at(item)) for item in items))
        # Kinds differ in having an item that cannot go, in the itemsets at risk, and in the "losing" atoms.
        kinds = self._split(profiles, [sizes == losable[profiles]])
        kinds = self._split(kinds, map(self._holding, at_risk))
        kinds = self._split(kinds, (np.isin(self._numbers, rows) for rows in {atom.rows for atom in atoms}))
        _, self._firsts, self._copies = np.unique(kinds, return_index=True, return_counts=True)
        """The first transaction of each kind, and how many it has."""
        if sets_of_profile.sizes[profiles[self._firsts]].sum() > MAX_CHOICES:
            raise TooMuchToCheck
        choices = sets_of_profile.take(profiles[self._firsts])
        leaves_an_item = self._sets.sizes[choices.members] < sizes[self._firsts][choices.owners]
        self._choices = choices if problem.may_empty else choices.only(leaves_an_item)
        """For each kind, the sets that it may lose. The empty set is always one."""

        cached = lru_cache(CACHED_CELLS // (len(self._firsts) + len(self._sets.starts)))
        self._effect, self._losing = cached(self._effect_on), cached(self._choices_losing)

    def work(self, literals: int) -> int:
        """The work of `greatest`, for a step with so many literals."""
        return len(self._choices.members) * (2 + literals // 2)

    def greatest(self, total: Sum) -> int:
        """The sum in D, plus what the best choice adds to it in each transaction."""
        exact = total.exact_type(self._size + self._table.rows)
        starts, chosen = self._choices
        in_table = total.per_kept * self._size
        breakable = []
        gains = (self._sets.sizes.astype(exact) * -total.per_kept)[chosen]
        for items, factor in total.supports.items():
            if factor:
                support, held, broken = self._effect(items)
                in_table += factor * support
                if broken.any():
                    breakable.append((factor, held, broken))
        for first in range(0, len(breakable), ITEMSETS_AT_ONCE):
            self._deadline.check()
            # One bit for each itemset, and a table of the sum for each set of bits.
            held_bits, broken_bits = np.zeros(len(held), np.uint16), np.zeros(len(broken), np.uint16)
            sums = np.zeros(1, dtype=exact)
            for bit, (factor, held, broken) in enumerate(breakable[first : first + ITEMSETS_AT_ONCE]):
                held_bits |= held.astype(np.uint16) << bit
                broken_bits |= broken.astype(np.uint16) << bit
                sums = np.concatenate((sums, sums + factor))
            # A choice loses the factor of each itemset that its kind holds and its set breaks.
            gains -= sums.take(held_bits.repeat(self._choices.sizes) & broken_bits.take(chosen))
        for (rows, items), factor in total.singled_out.items():
            others, choices = self._losing(rows, items)
            in_table += factor * others
            gains[choices] -= factor
        return in_table + int(np.maximum.reduceat(gains, starts[:-1]) @ self._copies.astype(exact))

    def _holding(self, items: Items) -> Bools:
        return np.isin(self._distinct, holders(self._table, items), kind="table")

    def _effect_on(self, items: Items) -> tuple[int, Bools, Bools]:
        """The itemset's support in D, the kinds that hold it, and the sets that take an item of it."""
        found = holders(self._table, items)
        broken = np.zeros(len(self._sets.sizes), dtype=bool)
        for item in items:
            broken[self._takers.at(item)] = True
        held = np.isin(self._distinct[self._firsts], found, kind="table")
        return int(self._table.counts[found].sum()), held, broken

    def _choices_losing(self, rows: tuple[int, ...], items: Items) -> tuple[int, Ints]:
        """A "losing" atom's count if nothing is removed, and the choices that each lower it by one."""
        kinds = np.flatnonzero(np.isin(self._numbers[self._firsts], rows))
        shared = np.zeros(len(self._sets.sizes), dtype=np.int64)
        for item in items:
            shared[self._takers.at(item)] += 1
        is_exactly = (shared == len(items)) & (self._sets.sizes == len(items))
        places = ranges(self._choices.starts[kinds], self._choices.sizes[kinds])
        # A transaction that cannot change loses exactly the empty set.
        others = len(rows) if items else int(self._copies[kinds].sum())
        return others, places[is_exactly[self._choices.members[places]]]

    def _split(self, kinds: Ints, marks: Iterable[Bools]) -> Ints:
        """Numbers the transactions again, alike only where their kinds and all of the marks agree."""
        for marked in marks:
            self._deadline.check()
            halves = 2 * kinds + marked.astype(np.int64)
            kinds = (np.cumsum(np.bincount(halves) > 0) - 1)[halves]
        return kinds

    def _listed(self, supported: list[list[Items]], only_needed: bool) -> tuple[Lists, Lists]:
        """The different sets of items and, for each profile, the numbers of those that it may lose."""
        sizes, members = [np.zeros(0, dtype=np.int64)], [np.zeros(0, dtype=np.int64)]
        listed = [0]
        for patterns in supported:
            self._deadline.check()
            items = np.array(union(*patterns))
            sets = _sets(np.array([np.isin(items, pattern) for pattern in patterns]), only_needed)
            sizes.append(sets.sum(axis=1))
            members.append(items[np.nonzero(sets)[1]])
            listed.append(listed[-1] + len(sets))
            if listed[-1] > MAX_CHOICES:
                raise TooMuchToCheck
        every = Lists(np.append(0, np.cumsum(np.concatenate(sizes))), np.concatenate(members))
        numbers, firsts = every.distinct()
        return every.take(firsts), Lists(np.array(listed), numbers)


def _sets(patterns: Bools, only_needed: bool) -> Bools:
    """The sets of items that may go. A set, like each of `patterns`, is a row of flags for the items.

    An item is *needed* in a set if it alone breaks some pattern. It is then needed in each subset that has
    it, so the sets can grow item by item.
    """
    has = patterns.astype(np.float32)  # For a fast product, which is exact for such small counts.
    sets = np.zeros((1, patterns.shape[1]), dtype=bool)
    for item in range(patterns.shape[1]):
        if len(sets) * sum(patterns.shape) > MAX_LISTING_CELLS:
            raise TooMuchToCheck
        larger = sets.copy()
        larger[:, item] = True
        if only_needed:
            is_broken_once = larger @ has.T == 1
            is_needed = is_broken_once @ has > 0
            larger = larger[(is_needed | ~larger).all(axis=1)]
        sets = np.concatenate((sets, larger))
    return sets


def only_needed_items_go(problem: Problem) -> bool:
    """Whether putting back a needless item can never do harm: the lemma in models/certificates.md."""
    return problem.patterns == "itemsets" and all(
        group.demand.min_rate is None
        and group.demand.max_rate is None
        and (group.demand.max_share is None or group.rows <= group.demand.max_share * problem.table.rows)
        for group in problem.group_limits
    )
