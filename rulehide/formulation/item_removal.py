"""The edit that removes items from transactions, one in each deletion. models/items.md has the proofs."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import combinations
from threading import Lock

import numpy as np

from rulehide.base.arrays import Floats, Ints, Lists, Words, ranges
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, ProgramTooLarge
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.formulation.edit import Columns, Edit, Effects, Variables, row_lines, supporters_to_remove
from rulehide.mining.contents import Contents
from rulehide.mining.row_sets import RowSets
from rulehide.problem.inequality import Inequality
from rulehide.problem.problem import Problem

MAX_COLUMNS = 1_000_000
"""For an integer program, which needs them all."""
WORTH_LISTING = 20_000
"""Past so many, the oracle is quicker if it generates the columns of the wide kinds."""
NARROW = 3
"""A kind that may lose more items than these is *wide*."""
GENERATED = 8
"""The generated columns that a wide kind holds at one time."""
MAX_DELETIONS = 10_000_000


class TooManyColumns(ProgramTooLarge):
    def __str__(self) -> str:
        return (
            f"A proof would have to weigh more than {MAX_COLUMNS:,} ways to take items from a transaction, "
            "since some transactions support very many sensitive patterns."
        )


class _ItemSets(Effects):
    """Effects of which each takes a set of items, `taken`, from one copy of a row of `distinct`."""

    def __init__(self, table: Data, distinct: Ints, taken: Lists) -> None:
        self.sets = RowSets(table, distinct, np.ones_like(distinct))
        self.taken = taken
        takers = taken.inverse(table.first_items[-1])

        @lru_cache(self.sets.cache_size)
        def taking(item: int) -> Words:
            return self.sets.where(np.bincount(takers.at(item), minlength=len(distinct)) > 0)

        self._taking, self._is_taken = taking, takers.sizes > 0
        """For an item, the bit set of the effects that take it."""

    def sides(self, rule: CodedPattern) -> Words:
        supporters, opponents = self.sets.sides(rule)
        body, head = np.zeros((2, len(supporters)), dtype=np.uint64)
        for broken, items in ((body, rule.body), (head, rule.head)):
            for item in filter(self._is_taken.__getitem__, items):
                broken |= self._taking(item)
        return np.array([supporters & (body | head), opponents & body, supporters & head & ~body])


class ItemRemoval(_ItemSets, Edit):
    def __init__(self, problem: Problem) -> None:
        Edit.__init__(self, problem)
        table = self.table
        self._span = table.used_items
        room = table.holdings.sizes[table.distinct_of_row] - problem.items_kept
        self.sensitive = [tuple(sorted(rule.body + rule.head)) for rule in map(table.code, problem.sensitive)]
        parts, listed = [np.zeros(0, dtype=np.int64)], 0
        for items in self.sensitive:
            rows = np.flatnonzero(table.matching(items)[table.distinct_of_row] & self._free & (room > 0))
            parts.append(np.add.outer(rows * self._span, items).ravel())
            listed += len(parts[-1])
            # Patterns overlap, so a long list is first rid of its repeats.
            if listed > 2 * MAX_DELETIONS:
                parts = [np.unique(np.concatenate(parts))]
                listed = len(parts[0])
                if listed > MAX_DELETIONS:
                    raise InputError(
                        f"More than {MAX_DELETIONS:,} items could be removed, which is the limit."
                    )
        self._keys = np.unique(np.concatenate(parts))
        """Each deletion as one number, its transaction's place times `_span` plus its item. They ascend."""
        self.positions, self.items = np.divmod(self._keys, self._span)
        """Each deletion's transaction, as a place in D, and its item."""
        self.scope, starts, self.owners = np.unique(self.positions, return_index=True, return_inverse=True)
        """The transactions that may lose items, and each deletion's place among those."""
        self.row_starts = np.append(starts, len(self.items))
        self.room = room[self.scope]
        self.distinct = table.distinct_of_row[self.positions]
        self.capacity = np.ones_like(self.items)
        _ItemSets.__init__(self, table, self.distinct, Lists(np.arange(len(self.items) + 1), self.items))
        self._columns: ItemColumns | None = None
        self._known_too_few = -math.inf
        """The highest limit on the columns that has been tried."""
        self._lock = Lock()

    def columns(self, deadline: Deadline) -> Columns:
        return self._listed(MAX_COLUMNS, deadline)

    def columns_to_price(self, deadline: Deadline) -> Columns:
        with suppress(TooManyColumns):
            return self._listed(WORTH_LISTING, deadline)
        return ItemColumns(self, deadline, narrow=NARROW)

    def _listed(self, most: int, deadline: Deadline) -> ItemColumns:
        with self._lock:
            if self._columns is None and most > self._known_too_few:
                with suppress(TooManyColumns):
                    self._columns = ItemColumns(self, deadline, most)
                self._known_too_few = most
        if self._columns is None or self._columns.listed > most:
            raise TooManyColumns
        return self._columns

    def contents(self, removal: Ints) -> Contents:
        table = self.table
        made = np.flatnonzero(removal)
        rows = np.unique(self.positions[made])
        whole = table.holdings.take(table.distinct_of_row[rows])
        edited = whole.only(~np.isin(rows[whole.owners] * self._span + whole.members, self._keys[made]))
        untouched = table.counts - np.bincount(table.distinct_of_row[rows], minlength=len(table.counts))
        return Contents(untouched, edited)

    def named(self, removal: Ints) -> Ints:
        made = np.flatnonzero(removal)
        return np.column_stack((self.table.row_numbers[self.positions[made]], self.items[made]))

    def removal_of(self, named: Ints) -> Ints:
        return self.deleting(np.searchsorted(self.table.row_numbers, named[:, 0]), named[:, 1])

    def deleting(self, positions: Ints, items: Ints) -> Ints:
        """The removal that takes these items from the transactions at these places."""
        removal = self.no_removal()
        removal[np.searchsorted(self._keys, positions * self._span + items)] = 1
        return removal

    def slack_bounds(self, budget: int, hiding: Iterable[Inequality] = ()) -> FallingCounts:
        return FallingCounts(self, budget, hiding)

    def hiding_deletions(self, rule: CodedPattern, removal: Ints, worth: Floats) -> Ints:
        """All take the same item. If confidence counts, it is one of the head, which lowers that most."""
        breaking = np.flatnonzero(self.sets.members(self.sides(rule)[0]))
        made = np.bincount(self.owners, removal, len(self.room))
        broken = np.bincount(self.owners[breaking], removal[breaking], len(self.room))
        is_open = (made < self.room) & (broken == 0)
        breaking = breaking[is_open[self.owners[breaking]]]
        victims = rule.body + rule.head if self.problem.hide_by == "support" else rule.head
        deletions: Ints = breaking[self.items[breaking] == min(victims, key=worth.__getitem__)]
        return deletions

    def trimmed(self, removal: Ints) -> Ints:
        before = np.append(0, np.cumsum(removal))
        within_transaction = before[1:] - before[self.row_starts[self.owners]]
        return np.where(within_transaction <= self.room[self.owners], removal, 0)

    def likeness_keys(self, rng: np.random.Generator) -> Ints:
        """Groups the same item of similar transactions or, less often, each transaction's items."""
        keys = self.table.likeness_keys(self.table.distinct_of_row[self.scope], rng)
        ranks = np.argsort(np.argsort(keys))[self.owners]
        return ranks + self.items * len(self.scope) if rng.random() < 0.6 else ranks

    def _counter(self, removal: Ints) -> Callable[[CodedPattern], tuple[int, int]]:
        made = np.flatnonzero(removal)
        rows, owners = np.unique(self.positions[made], return_inverse=True)
        lost = np.bincount(self.items[made], minlength=self.table.first_items[-1])
        taken = Lists.of(owners, self.items[made], len(rows))
        edited = _ItemSets(self.table, self.table.distinct_of_row[rows], taken)

        def counts_after(rule: CodedPattern) -> tuple[int, int]:
            support, opponents = self.counts(rule)
            if len(rule.body) == 1 and not rule.head:
                return support - int(lost[rule.body[0]]), 0
            supporters_lost, opponents_lost, opponents_gained = edited.sets.count(edited.sides(rule)).tolist()
            return support - supporters_lost, opponents - opponents_lost + opponents_gained

        return counts_after


class FallingCounts:
    """(I3) The `SlackBounds` for items. A deletion lowers each of P, B and T by at most one."""

    def __init__(self, edit: ItemRemoval, budget: int, hiding: Iterable[Inequality]) -> None:
        self._edit = edit
        self._budget = min(budget, len(edit.capacity))
        quotas = (supporters_to_remove(hidden, edit.slack(hidden)) or 0 for hidden in hiding)
        self.fewest_removed = max(quotas, default=0)
        self._most_lost = cache(self._falls)

    def most(self, inequality: Inequality) -> int:
        rule, per_supporter, per_opponent, per_kept, _ = inequality
        # The factors of P, of the body's count B = P + N, and of T.
        prices = per_supporter - per_opponent, per_opponent, per_kept
        falls = zip(prices, (*self._most_lost(rule), self._budget), strict=True)
        return self._edit.slack(inequality) - sum(price * fall for price, fall in falls if price < 0)

    def _falls(self, rule: CodedPattern) -> tuple[int, int]:
        """The most by which the pattern's supporters, and the rows with its body, can fall."""
        support, opponents = self._edit.counts(rule)
        supporters_lost, opponents_lost, opponents_gained = self._edit.sets.count(
            self._edit.sides(rule)
        ).tolist()
        bodies_lost = supporters_lost - opponents_gained + opponents_lost
        most_supporters = min(self._budget, support, supporters_lost)
        return most_supporters, min(self._budget, support + opponents, bodies_lost)


class ItemColumns(_ItemSets, Columns):
    """(I1) A column takes one set of items from a transaction of one *kind*: of those that are alike."""

    def __init__(
        self, edit: ItemRemoval, deadline: Deadline, most: float = math.inf, narrow: float = math.inf
    ) -> None:
        """Raises TooManyColumns past the `most`. Kinds with more than `narrow` items to lose are wide."""
        self._edit = edit
        table = edit.table
        distinct = table.distinct_of_row[edit.scope]
        self._kind_of_row, examples = _kinds(edit.problem, edit.sensitive, distinct)
        self._rows_of_kind = Lists(np.arange(len(distinct) + 1), self._kind_of_row).inverse(len(examples))
        holds = np.array([table.matching(items)[distinct[examples]] for items in edit.sensitive], dtype=bool)
        kinds, itemsets = np.nonzero(holds.reshape(len(edit.sensitive), len(examples)).T)
        supported = Lists.of(kinds, itemsets, len(examples))
        # Kinds that support the same sensitive patterns may lose the same sets, which are listed once.
        list_of_kind, firsts = supported.distinct()
        # The checker prices every set, so where any kind is wide, the others leave out no set either.
        losable = np.diff(edit.row_starts)[examples]
        self.wide = np.flatnonzero(losable > narrow)
        listing = _needed_sets if _only_needed_items_go(edit.problem) and not len(self.wide) else _every_set
        sets: list[tuple[int, ...]] = []
        starts, total = [0], 0
        for first, alike in zip(firsts.tolist(), np.bincount(list_of_kind).tolist(), strict=True):
            patterns = [edit.sensitive[at] for at in supported.at(first)]
            for items in listing(patterns) if losable[first] <= narrow else _singles_and_blanks(patterns):
                sets.append(items)
                total += alike
                if total > most:
                    raise TooManyColumns
            deadline.check()
            starts.append(len(sets))
        members = np.array([item for items in sets for item in items], dtype=np.int64)
        every = Lists(np.cumsum([0, *map(len, sets)]), members)
        choices = Lists(np.array(starts), np.arange(len(sets))).take(list_of_kind)
        # A transaction keeps at least one item, unless it may be emptied.
        choices = choices.only(every.sizes[choices.members] <= edit.room[examples][choices.owners])
        self.kind_starts, self._kinds = choices.starts, choices.owners
        self.capacity = self.copies = self._rows_of_kind.sizes[self._kinds]
        _ItemSets.__init__(self, table, distinct[examples][self._kinds], every.take(choices.members))
        self.sizes = self.taken.sizes
        self.listed = total
        """The columns, and the sets that were left out since they would empty a transaction."""
        self.wide_room = edit.room[examples][self.wide].astype(np.int64)
        words = -(-losable[self.wide].max(initial=0) // 64)
        self.generated = np.zeros((len(self.wide), GENERATED, words), dtype=np.uint64)

    def removal(self, amounts: Ints) -> Ints:
        """The first transactions of a kind go to its first column. A kind that runs out loses no more."""
        return self._removal(amounts, self._rows_of_kind.members)

    def named_at_random(self, amounts: Ints, rng: np.random.Generator) -> Ints:
        rows = self._rows_of_kind
        shuffled = rows.members[np.lexsort((rng.random(len(rows.members)), rows.owners))]
        return self._edit.named(self._removal(amounts, shuffled))

    def _removal(self, amounts: Ints, rows_by_kind: Ints) -> Ints:
        used = np.flatnonzero(amounts)
        columns = np.repeat(used, amounts[used])
        kinds = self._kinds[columns]
        rank = np.arange(len(kinds)) - np.searchsorted(kinds, kinds)
        fits = rank < self.copies[columns]
        rows = rows_by_kind[(self._rows_of_kind.starts[kinds] + rank)[fits]]
        rows, columns = self._as_listed(rows, columns[fits])
        taken = self.taken.take(columns)
        return self._edit.deleting(self._edit.scope[rows][taken.owners], taken.members)

    def _as_listed(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """Adds, for each row that a generated column is used on, the column of each of its items."""
        blanks = np.flatnonzero(self.sizes[columns] == 0)
        kinds = self._kinds[columns[blanks]]
        places = columns[blanks] - self.kind_starts[kinds + 1] + GENERATED
        sets = self.generated[self.wide.searchsorted(kinds), places]
        uses, items = np.nonzero(np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little"))
        return np.append(rows, rows[blanks[uses]]), np.append(columns, self.kind_starts[kinds[uses]] + items)

    def amounts(self, removal: Ints) -> Ints:
        made = np.flatnonzero(removal)
        rows, owners = np.unique(self._edit.owners[made], return_inverse=True)
        kinds = np.unique(self._kind_of_row[rows])
        columns = ranges(self.kind_starts[kinds], np.diff(self.kind_starts)[kinds])
        both = self.taken.take(columns).then(Lists.of(owners, self._edit.items[made], len(rows)))
        # The columns, and then the edited transactions, get a key that is equal where kind and items are.
        kinds_of_both = np.append(self._kinds[columns], self._kind_of_row[rows])
        keys = both.distinct()[0] * len(self.kind_starts) + kinds_of_both
        _, numbers = np.unique(keys, return_inverse=True)
        amounts = np.zeros_like(self.capacity)
        amounts[columns] = np.bincount(numbers[len(columns) :], minlength=len(keys))[numbers[: len(columns)]]
        return amounts

    def point(self, amounts: Floats) -> Floats:
        """Rounds the amounts, carrying each remainder over to the next column."""
        whole = np.diff(np.floor(np.cumsum(amounts.clip(0, self.capacity)) + 0.5), prepend=0)
        return self.removal(whole.astype(np.int64)).astype(float)

    def variables(self, rules: Iterable[CodedPattern], merge: bool, deadline: Deadline) -> Variables:
        names = [f"lose{column}" for column in range(len(self.capacity))]

        def legend() -> Iterator[str]:
            yield "loseN is how many rows of its kind lose exactly its items. A row of no kind loses nothing."
            for kind in range(len(self.kind_starts) - 1):
                yield from row_lines(f"kind{kind}", self._row_numbers(kind))
                for column in range(*self.kind_starts[kind : kind + 2]):
                    items = map(self._edit.table.item_text, self.taken.at(column).tolist())
                    yield f"{names[column]} kind{kind} {json.dumps(list(items))}"

        return Variables(names, self.capacity, np.arange(len(names)), False, np.copy, np.copy, legend)

    def subject(self, column: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self._row_numbers(self._kinds[column]), tuple(self.taken.at(column).tolist())

    def _row_numbers(self, kind: int) -> tuple[int, ...]:
        return tuple(self._edit.table.row_numbers[self._edit.scope[self._rows_of_kind.at(kind)]].tolist())


def _kinds(problem: Problem, sensitive: list[tuple[int, ...]], distinct: Ints) -> tuple[Ints, Ints]:
    """(I1) Numbers these rows alike where no clause can tell them apart. Also gives each kind's first."""
    table = problem.table
    least = problem.support_threshold.at(table.rows)
    if problem.hide_longer and problem.hide_by == "either":
        least = min((problem.hiding_count(rule, table.rows) for rule in problem.sensitive), default=least)
    elif problem.hide_longer and problem.hide_by != "support":
        least = 1
    matters = np.ones(table.first_items[-1], dtype=bool)
    matters[: table.used_items] = table.tally(0, table.counts) >= least
    for items in (*sensitive, *(group.items + group.rate_of for group in problem.group_limits)):
        matters[list(items)] = True
    held = table.holdings.take(distinct)
    seen = held.only(matters[held.members])
    # Whether it has any other item matters too, since only then may a transaction lose all of these.
    marks = [seen.distinct()[0], held.sizes > seen.sizes, *(cells[distinct] for cells in table.group_cells)]
    _, firsts, kinds = np.unique(np.column_stack(marks), axis=0, return_index=True, return_inverse=True)
    return kinds.ravel(), firsts


def _only_needed_items_go(problem: Problem) -> bool:
    """(I2) Whether putting an item back can break no requirement but hiding, and can add no cost."""
    return problem.patterns == "itemsets" and not any(
        group.rate_of
        or (group.demand.max_share is not None and group.rows > group.demand.max_share * problem.table.rows)
        for group in problem.group_limits
    )


def _singles_and_blanks(patterns: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """(I4) The columns of a wide kind: each item alone, and then empty sets for the oracle to fill."""
    return [*((item,) for item in sorted(set().union(*patterns))), *[()] * GENERATED]


def _every_set(patterns: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Every set of these patterns' items, but the empty one."""
    items = sorted(set().union(*patterns))
    return (some for size in range(len(items)) for some in combinations(items, size + 1))


def _needed_sets(itemsets: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """(I2) The sets in which each item is the only one taken from some itemset, depth first."""
    items = sorted(set().union(*itemsets))
    # A set of itemsets is the bits of an integer. `within` has the itemsets that hold each item.
    within = [sum(1 << at for at, itemset in enumerate(itemsets) if item in itemset) for item in items]

    def extend(
        taken: tuple[int, ...], alone: list[int], broken: int, start: int
    ) -> Iterator[tuple[int, ...]]:
        """`alone` has the itemsets that each taken item alone breaks; `broken` has those that any does."""
        for at in range(start, len(items)):
            still = [*(own & ~within[at] for own in alone), within[at] & ~broken]
            if all(still):
                longer = (*taken, items[at])
                yield longer
                yield from extend(longer, still, broken | within[at], at + 1)

    return extend((), [], 0, 0)
