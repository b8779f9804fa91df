"""Mines many releases of one table with the compiled walk."""

from fractions import Fraction

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import least_fraction_from
from rulehide.compiling.loading import call, is_compiled
from rulehide.data.patterns import CodedPattern, Counts
from rulehide.data.table import Table
from rulehide.mining import general_kernels as kernels
from rulehide.mining.contents import Mined
from rulehide.mining.general import mine_general
from rulehide.mining.general_kernels import FINISHED, FOUND, PAUSED, WORK, Walk, advance, lay_out

MAX_CONDITIONS = 2_000
MAX_DEPTH = 40
MAX_RULES = 50_000
MAX_WORDS = 2**25
WORK_BETWEEN_CHECKS = 10**8


class ReleaseMiner:
    """Threads may share a miner."""

    def __init__(self, table: Table, confidence: Fraction, max_length: int | None, threads: int) -> None:
        self._table, self._max_length, self._threads = table, max_length, threads
        self._confidence = least_fraction_from(confidence, table.rows)
        self._labels = table.labels.astype(np.int64)
        first = np.array(table.first_items[: len(table.attributes)], dtype=np.int32)
        cells = np.where(table.distinct < 0, len(table.items), table.distinct + first)
        rows = np.zeros(len(table.items) + 1)
        for column in cells.T:
            rows += np.bincount(column, table.counts, len(rows))
        order = np.argsort(-rows[:-1], kind="stable")
        self._items = np.sort(order[:MAX_CONDITIONS])
        self._least_support = 1 + int(rows[order[MAX_CONDITIONS:]].max(initial=0))
        place = np.full(len(table.items) + 1, -1, dtype=np.int16)
        place[self._items] = np.arange(len(self._items))
        self._cells = np.ascontiguousarray(place[cells])

    def general(self, counts: Ints, support: int, deadline: Deadline) -> Mined:
        """The general rules of the release that has `counts` rows of each distinct row."""
        if not counts.any():
            return Mined({}, 1)
        if is_compiled(kernels) and (mined := self._walked(counts, support, deadline)):
            return mined
        rules = mine_general(
            self._table, support, self._confidence, self._max_length, deadline, counts, self._threads
        )
        return Mined(rules, 20 * self._cells.size + 100_000 * len(rules))

    def _walked(self, counts: Ints, support: int, deadline: Deadline) -> Mined | None:
        """None where the compiled walk lacks room."""
        classes, singles = len(self._table.classes.values), len(self._items)
        digits = range(int(counts.max()).bit_length())
        bits = np.array([np.bincount(self._labels, counts >> digit & 1, classes) for digit in digits])
        words = -(-bits.T.astype(np.int64) // 64)
        first_word = np.append(0, np.cumsum(words))
        room = min(singles * MAX_DEPTH, MAX_WORDS // int(first_word[-1]))
        if support < self._least_support or room <= 3 * singles:
            return None
        sets = np.empty((room, first_word[-1]), dtype=np.uint64)
        sets[:singles] = 0
        walk = Walk(
            support=min(support, self._table.rows + 1),
            per_supporter=self._confidence.denominator - self._confidence.numerator,
            per_opponent=self._confidence.numerator,
            max_length=min(self._max_length or MAX_DEPTH, MAX_DEPTH),
            items=self._items,
            sets=sets,
            digits=np.repeat(np.tile(digits, classes), words.ravel()),
            class_start=first_word[:: len(digits)].copy(),
            options=np.empty((room, 4), dtype=np.int64),
            families=np.empty((MAX_DEPTH, 3), dtype=np.int64),
            unavoidable=np.empty((MAX_DEPTH, first_word[-1]), dtype=np.uint64),
            found=np.empty((MAX_RULES, MAX_DEPTH + 2), dtype=np.int64),
            found_counts=np.empty((MAX_RULES, 2), dtype=np.int64),
            signatures=np.empty(MAX_RULES, dtype=np.uint64),
            marks=np.zeros(singles, dtype=np.int64),
            state=np.array([-1, -1, 0, 2 * self._cells.size]),
        )
        call(lay_out, walk, self._cells, self._labels, counts, 64 * first_word[:-1].reshape(words.shape))
        while (status := call(advance, walk, int(walk.state[WORK]) + WORK_BETWEEN_CHECKS)) == PAUSED:
            deadline.check()
        if status != FINISHED:
            return None
        found, items = walk.found[: walk.state[FOUND]], self._items.tolist()
        rules = [
            CodedPattern(tuple(sorted([items[place] for place in places[:length]])), self._table.head(label))
            for label, length, *places in found[:, : 2 + found[:, 1].max(initial=0)].tolist()
        ]
        counted = zip(rules, map(Counts._make, walk.found_counts[: len(rules)].tolist()), strict=True)
        mined = dict(sorted(counted, key=lambda entry: (len(entry[0].body), entry[0])))
        return Mined(mined, int(walk.state[WORK]) + 3_000 * len(rules) + 200_000)
