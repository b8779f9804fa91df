"""The patterns that `hide_similar` makes sensitive."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from weakref import WeakKeyDictionary

import numpy as np

from rulehide.base.deadline import Deadline
from rulehide.base.thresholds import Mining
from rulehide.data.data import Data
from rulehide.data.patterns import CodedPattern, Counts
from rulehide.mining.families import mine_patterns
from rulehide.mining.row_sets import RowSets

_last_mined: WeakKeyDictionary[Data, tuple[object, dict[CodedPattern, Counts]]] = WeakKeyDictionary()
"""A search states one problem again and again, with other requirements."""


def similar_patterns(
    table: Data, mining: Mining, support: int, named: tuple[CodedPattern, ...], least_overlap: Fraction
) -> dict[CodedPattern, list[CodedPattern]]:
    """Those mined from D whose overlap with a named one is at least this, in the order of their items.

    Each comes with the named patterns that bring it in.
    """
    asked, mined = _last_mined.get(table, (None, {}))
    if asked != (mining, support):
        mined = mine_patterns(table, mining, support, Deadline())
        _last_mined[table] = (mining, support), mined
    rows, by_head = RowSets(table, np.arange(len(table.counts)), table.counts), defaultdict(list)
    for secret in named:
        supporters = rows.holding(secret.body + secret.head) & rows.everything
        by_head[secret.head].append((secret, supporters, int(rows.count(supporters))))
    part, whole = least_overlap.as_integer_ratio()

    def resembled(pattern: CodedPattern, own: int) -> Iterator[CodedPattern]:
        # An overlap is at most the ratio of the two supports, so only secrets of a near support are counted.
        near = [
            (secret, supporters, theirs)
            for secret, supporters, theirs in by_head[pattern.head]
            if min(own, theirs) * whole >= max(own, theirs) * part
        ]
        if near:
            secrets, sets, supports = zip(*near, strict=True)
            shared = rows.count(np.array(sets) & rows.holding(pattern.body + pattern.head)).tolist()
            for secret, theirs, both in zip(secrets, supports, shared, strict=True):
                if both * whole >= (own + theirs - both) * part:
                    yield secret

    found = {
        pattern: secrets for pattern, (own, _) in mined.items() if (secrets := [*resembled(pattern, own)])
    }
    return {pattern: found[pattern] for pattern in sorted(found.keys() - set(named))}
