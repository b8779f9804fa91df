"""The thresholds that `hide_among` draws, so that a hidden pattern lies among its peers.

models/crowds.md defines the draw. Stored solutions and certificates depend on every step of it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rulehide.base.thresholds import Threshold, least_fraction_from
from rulehide.data.data import Data
from rulehide.data.patterns import Pattern

NEIGHBOURS = 2


class Shape(NamedTuple):
    """What a pattern has in common with its peers."""

    length: int
    """The number of items in the body."""
    head: tuple[Any, ...]


class Crowd(NamedTuple):
    """The peers among which the sensitive patterns of one shape hide."""

    wanted: int
    supports: tuple[int, ...]
    """In D, the highest first. There are fewer than `wanted` only if D has no more peers."""

    @property
    def is_full(self) -> bool:
        return len(self.supports) == self.wanted

    def agrees_with(self, peers: Callable[[int], Iterator[int]]) -> bool:
        """`peers` is another count, which gives the support of each peer that has at least a given one."""
        least = self.supports[-1] if self.is_full else 1
        found = list(islice(peers(least), 2 * self.wanted))
        if len(found) == 2 * self.wanted:
            # Very many peers may share the lowest support, so only those above it are all counted.
            found = [*peers(least + 1), *[least] * self.wanted]
        return tuple(sorted(found, reverse=True)[: self.wanted]) == self.supports


def shape_of(rule: Pattern) -> Shape:
    return Shape(len(rule.body), rule.head)


def drawn_thresholds(
    table: Data, sensitive: Sequence[Pattern], crowds: Mapping[Shape, Crowd], mined_at: Threshold
) -> Iterator[tuple[Pattern, Threshold]]:
    """A threshold for each sensitive pattern that has a peer."""
    names = {
        rule: repr([sorted(map(table.item_text, side)) for side in table.code(rule)]) for rule in sensitive
    }
    seed = sha256(_data_digest(table) + repr(sorted(names.values())).encode()).digest()
    for rule, name in names.items():
        if supports := crowds[shape_of(rule)].supports:
            number = int.from_bytes(sha256(seed + name.encode()).digest())
            support = _drawn_support(supports, mined_at.at(table.rows), number)
            yield rule, _just_above(support, table.rows, mined_at)


def _drawn_support(supports: Sequence[int], threshold: int, number: int) -> int:
    """A support near that of a random peer."""
    # A recipient looks first at one row under the threshold, so that is avoided unless most peers are there.
    further = [support for support in supports if support < threshold - 1]
    if 2 * len(further) >= len(supports):
        supports = further
    # Where supports are spread out, a tie with one peer would point at the two of them.
    number, at = divmod(number, len(supports))
    near = supports[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1]
    return near[-1] + number % (near[0] - near[-1] + 1)


def _just_above(support: int, rows: int, mined_at: Threshold) -> Threshold:
    """A pattern is below this exactly when it has at most that support or, like `mined_at`, that share."""
    if not mined_at.is_share:
        return Threshold(support + 1)
    # Two different ratios of counts differ by more than this step.
    return Threshold(least_fraction_from(Fraction(support, rows) + Fraction(1, 2 * rows**2), rows))


def _data_digest(table: Data) -> bytes:
    """Depends on every row, and not on the order of the rows, or on how a reader numbered the items."""
    texts = (table.item_text(item).encode(errors="replace") for item in range(table.used_items))
    of_item = np.frombuffer(b"".join(sha256(text).digest()[:8] for text in texts), dtype="<u8")
    starts, members = table.holdings
    sums = np.concatenate((np.zeros(1, np.uint64), np.cumsum(of_item[members])))
    of_row = np.diff(sums[starts])[table.distinct_of_row]
    return sha256(np.sort(of_row).astype("<u8").tobytes()).digest()
