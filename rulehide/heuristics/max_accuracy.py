"""The method of Menon, Sarkar and Mukherjee: touch the fewest transactions, and strip each greedily."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np

from rulehide import backends
from rulehide.backends.program import Program
from rulehide.base.arrays import Ints, Lists
from rulehide.heuristics.baskets import Baskets, Itemset


def hide(baskets: Baskets, rng: np.random.Generator) -> None:
    itemsets = list(baskets.excess)
    supporters = [baskets.candidates(itemset) for itemset in itemsets]
    starts = np.cumsum([0, *map(len, supporters)])
    supported = Lists(starts, np.concatenate([np.arange(0), *supporters])).inverse(len(baskets.room))
    # A transaction of nothing but sensitive items would be left empty.
    singles = np.array([len(itemset) == 1 for itemset in itemsets], dtype=bool)
    can_be_stripped = supported.only(singles[supported.members]).sizes <= baskets.room
    supported = supported.only(can_be_stripped[supported.owners])
    losers = defaultdict(list)
    for row in _fewest_rows(baskets, supported).tolist():
        baskets.deadline.check()
        for item in _victims([itemsets[at] for at in supported.at(row)], rng):
            losers[item].append(row)
    for item, rows in losers.items():
        baskets.take(item, np.array(rows))


def _fewest_rows(baskets: Baskets, supported: Lists) -> Ints:
    """The covering program. Rows that support the same itemsets share a variable, and the first ones go."""
    excess, program = list(baskets.excess.values()), Program()
    if max(excess, default=0) <= 0 or not len(supported.members):
        return np.arange(0)
    kinds, firsts = supported.distinct()
    rows_of_kind = Lists(np.arange(len(kinds) + 1), kinds).inverse(len(firsts))
    for kind, rows in enumerate(rows_of_kind.sizes.tolist()):
        program.objective[program.add_variable(f"strip{kind}", rows)] = 1
    covering = supported.take(firsts).inverse(len(excess))
    for at, needed in enumerate(excess):
        program.add_row(covering.at(at), np.ones_like(covering.at(at)), needed)
    # The rest of the time is for stripping and verifying the best cover found.
    deadline = baskets.deadline.within(baskets.deadline.remaining / 2)
    if (values := backends.solve("highs", program, backends.Run(deadline)).values) is None:
        return np.arange(0)
    return np.concatenate([rows_of_kind.at(kind)[: round(rows)] for kind, rows in enumerate(values.tolist())])


def _victims(itemsets: list[Itemset], rng: np.random.Generator) -> Iterator[int]:
    """Each is in most of the itemsets that are still whole."""
    while counts := Counter(chain.from_iterable(itemsets)):
        most = max(counts.values())
        tied = [item for item, count in counts.items() if count == most]
        yield (victim := tied[rng.integers(len(tied))])
        itemsets = [itemset for itemset in itemsets if victim not in itemset]
