"""The frequent itemsets of some rows, and the rules over them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import combinations, repeat

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.compiling.loading import call, is_compiled, wait_until_compiled
from rulehide.data.patterns import MAX_RULES, CodedPattern, Counts
from rulehide.mining import itemset_kernels as kernels
from rulehide.mining.itemset_kernels import FOUND, NO_PARENT, PAUSED, TOO_MANY, WORK, Rows, Walk

MAX_DEPTH = 24
"""An itemset that is longer has more frequent subsets than any limit allows."""
CELLS_WORTH_COMPILING = 2_000
WORK_BETWEEN_CHECKS = 10**8
SLOWNESS_OF_PYTHON = 300

_pattern, _counts = partial(tuple.__new__, CodedPattern), partial(tuple.__new__, Counts)
"""Several times as fast as the classes' own constructors."""


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The garbage collector would scan the new tuples again and again, which takes longer than mining."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class FrequentItemsets:
    """Raises TooManyRules, in bounded memory, if there are more than `most`."""

    def __init__(
        self, lists: Lists, counts: Ints, support: int, max_length: int | None, most: int, deadline: Deadline
    ) -> None:
        if len(lists.members) > CELLS_WORTH_COMPILING:
            wait_until_compiled(kernels, deadline)
        self._deadline, self._most = deadline, most
        rows = Rows(lists.starts, lists.members, counts.astype(np.int64))
        supports, holding = np.zeros((2, lists.members.max(initial=0) + 1), dtype=np.int64)
        call(kernels.tally, rows, supports, holding)
        self._items = np.argsort(-supports, kind="stable")[: np.count_nonzero(supports >= support)]
        self._walk(rows, holding, min(support, int(counts.sum()) + 1), max_length or MAX_DEPTH + 3)

    def __len__(self) -> int:
        return len(self._support)

    @_without_collecting()
    def itemsets(self) -> dict[CodedPattern, Counts]:
        """Shortest first."""
        found: dict[CodedPattern, Counts] = {}
        counts = {support: Counts(support, 0) for support in np.unique(self._support).tolist()}
        for nodes, ranks in self._levels():
            patterns = map(_pattern, zip(self._tuples(ranks), repeat(())))
            found.update(zip(patterns, map(counts.__getitem__, self._support[nodes].tolist()), strict=True))
        return found

    def of_length(self, length: int, below: int) -> Iterator[tuple[tuple[int, ...], int]]:
        """Those with so many items and a support under `below`, each with its support."""
        for nodes, ranks in self._levels():
            if ranks.shape[1] == length:
                is_rare = self._support[nodes] < below
                yield from zip(
                    self._tuples(ranks[is_rare]), self._support[nodes[is_rare]].tolist(), strict=True
                )

    @_without_collecting()
    def rules(
        self, confidence: Fraction, max_body: int | None, max_head: int, first_head: int = 0
    ) -> dict[CodedPattern, Counts]:
        """The confident rules, shortest first. A head has only items from `first_head` on."""
        keys = self._parents * len(self._items) + self._ranks
        order = np.argsort(keys)
        keys, found = keys[order], dict[CodedPattern, Counts]()
        for nodes, ranks in self._levels():
            length = ranks.shape[1]
            sizes = range(max(1, length - (max_body or length)), min(max_head + 1, length))
            for head in (head for size in sizes for head in combinations(range(length), size)):
                self._deadline.check()
                chosen = np.flatnonzero((self._items[ranks[:, head]] >= first_head).all(axis=1))
                bodies, body = np.delete(ranks[chosen], head, axis=1), np.full(len(chosen), NO_PARENT)
                # A body is frequent too, and its items are in the tree's order.
                for column in bodies.T:
                    body = order[np.searchsorted(keys, body * len(self._items) + column)]
                support, matches = self._support[nodes[chosen]], self._support[body]
                strong = np.flatnonzero(support * confidence.denominator >= matches * confidence.numerator)
                if len(found) + len(strong) > min(self._most, MAX_RULES):
                    raise TooManyRules(MAX_RULES)
                sides = self._tuples(bodies[strong]), self._tuples(ranks[chosen[strong]][:, head])
                counts = zip(support[strong].tolist(), (matches - support)[strong].tolist(), strict=True)
                found.update(zip(map(_pattern, zip(*sides, strict=True)), map(_counts, counts), strict=True))
        return found

    def _walk(self, rows: Rows, holding: Ints, support: int, max_length: int) -> None:
        frequent, digits = len(self._items), int(rows.counts.max(initial=0)).bit_length()
        ranks, holder_starts = (
            np.full(len(holding), -1, np.int32),
            np.append(0, np.cumsum(holding[self._items])),
        )
        ranks[self._items] = np.arange(frequent)
        # The item of rank r has at most r pairs. Memory that is never written costs nothing.
        words = np.minimum(holding[self._items] * digits, holding[self._items] * rows.counts.max(initial=0))
        words = words // 64 + digits
        room = int((words * np.arange(1, frequent + 1)).max(initial=0))
        walk = Walk(
            support=support,
            max_length=min(max_length, MAX_DEPTH + 3),
            ranked=np.empty(holder_starts[-1], dtype=np.int32),
            holder_starts=holder_starts,
            holders=np.empty((holder_starts[-1], 3), dtype=np.int32),
            together=np.empty(frequent, dtype=np.int64),
            slots=np.empty(frequent, dtype=np.int64),
            next_bit=np.empty(digits, dtype=np.int64),
            digits=np.empty(words.max(initial=0), dtype=np.int64),
            sets=np.empty(room * min(MAX_DEPTH, max_length), dtype=np.uint64),
            options=np.empty(frequent * MAX_DEPTH, dtype=np.int64),
            families=np.empty((MAX_DEPTH, 2), dtype=np.int64),
            found=np.empty((self._most + frequent + 1, 3), dtype=np.int64),
            state=np.array([0, -1, 0, 0, 15 * len(rows.members)]),
        )
        call(kernels.lay_out, rows, walk, ranks, holder_starts.copy())
        spell = WORK_BETWEEN_CHECKS // (1 if is_compiled(kernels) else SLOWNESS_OF_PYTHON)
        while (status := call(kernels.advance, walk, int(walk.state[WORK]) + spell)) == PAUSED:
            self._deadline.check()
        if status == TOO_MANY:
            raise TooManyRules(self._most)
        self._parents, self._ranks, self._support = walk.found[: walk.state[FOUND]].T.copy()
        self.work = int(walk.state[WORK])

    def _levels(self) -> Iterator[tuple[Ints, Ints]]:
        """For each length: the nodes of the tree, and their items by falling rank."""
        nodes, ranks = np.array([NO_PARENT]), np.zeros((1, 0), dtype=np.int64)
        while len(nodes):
            self._deadline.check()
            # The last place stands for NO_PARENT.
            place = np.full(len(self) + 1, -1)
            place[nodes] = np.arange(len(nodes))
            nodes = np.flatnonzero(place[self._parents] >= 0)
            ranks = np.column_stack((ranks[place[self._parents[nodes]]], self._ranks[nodes]))
            yield nodes, ranks

    def _tuples(self, ranks: Ints) -> Iterator[tuple[int, ...]]:
        return zip(*np.sort(self._items[ranks], axis=1).T.tolist(), strict=True)
