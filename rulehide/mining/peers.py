"""The peers from which `hide_among` draws: patterns of a secret's shape that are just too rare in D."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

import numpy as np

from rulehide.base.arrays import Ints, Lists
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, TooManyRules
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern
from rulehide.mining.itemsets import FrequentItemsets
from rulehide.mining.row_sets import RowSets

ITEMSETS_AT_ONCE = 250_000
MAX_ITEMSETS = 4_000_000
"""For one shape. The verifier counts them again, in about ten seconds."""


class PeerSearch:
    """Finds the peers of one sensitive pattern, which are those of every other of its shape."""

    def __init__(
        self, table: Data, secret: CodedPattern, sensitive: Sequence[CodedPattern], confidence: Fraction
    ) -> None:
        self._table, self._secret, self._confidence = table, secret, confidence
        self._sensitive = sorted((frozenset(body + head) for body, head in sensitive), key=len)
        self._rows = RowSets(table, np.arange(len(table.counts)), table.counts)
        holders = np.flatnonzero(table.matching(secret.head))
        lists = table.attribute_items(holders)
        self._lists, self._counts = lists.only(~np.isin(lists.members, secret.head)), table.counts[holders]
        self._itemsets_left = MAX_ITEMSETS

    def highest_supports(self, threshold: int, wanted: int) -> tuple[int, ...]:
        """Goes down from the threshold in ever wider bands of support, until it has enough peers."""
        found: list[int] = []
        below = min(threshold, self._table.rows + 1)
        width = 1
        while below > 1 and len(found) < wanted:
            least = max(1, below - width)
            self._itemsets_left = MAX_ITEMSETS
            in_band = self._peers(least, below)
            # In a band of one support, any peer is as good as another.
            found += islice(in_band, wanted) if width == 1 else in_band
            below, width = least, min(max(2 * width, threshold // 50), max(1, least // 3))
        return tuple(sorted(found, reverse=True)[:wanted])

    def _peers(self, least: int, below: int) -> Iterator[int]:
        rows, head = self._rows, self._secret.head
        for body, support in self._bodies((), self._lists, self._counts, least, below):
            if head and support < self._confidence * int(rows.count(rows.holding(body) & rows.everything)):
                continue
            if not any(map(frozenset(body + head).issuperset, self._sensitive)):
                yield support

    def _bodies(
        self, stem: tuple[int, ...], lists: Lists, counts: Ints, least: int, below: int
    ) -> Iterator[tuple[tuple[int, ...], int]]:
        """The itemsets of the right length that extend `stem` within its rows, and are in the band."""
        length = len(self._secret.body) - len(stem)
        most = ITEMSETS_AT_ONCE + self._table.used_items  # Single items always fit.
        try:
            frequent = FrequentItemsets(lists, counts, least, length, most, Deadline())
        except TooManyRules:
            self._spend(ITEMSETS_AT_ONCE // 10)
        else:
            self._spend(len(frequent))
            yield from ((stem + items, support) for items, support in frequent.of_length(length, below))
            return
        # There are too many to hold, so they are mined under each item in turn. The rarest comes first,
        # since its itemsets are the fewest, and the nearest to the threshold.
        supports = np.bincount(lists.members, counts[lists.owners]).astype(np.int64)
        holders, is_later = lists.inverse(len(supports)), supports >= least
        for item in sorted(np.flatnonzero(is_later).tolist(), key=supports.__getitem__):
            is_later[item] = False
            own, weights = lists.take(holders.at(item)), counts[holders.at(item)]
            yield from self._bodies((*stem, item), own.only(is_later[own.members]), weights, least, below)

    def _spend(self, itemsets: int) -> None:
        self._itemsets_left -= itemsets
        if self._itemsets_left < 0:
            raise InputError(
                f"hide_among would count over {MAX_ITEMSETS:,} itemsets to find the peers of "
                f"{self._table.name(self._secret)}, which is the limit. Raise min_support, or give "
                'thresholds of your own with hide_among = "none".'
            )
