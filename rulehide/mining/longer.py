"""(R7) The items that could be added to a rule's body, to give a specialisation that is not hidden."""

from fractions import Fraction

import numpy as np

from rulehide.base.arrays import Bools, Lists
from rulehide.base.deadline import Deadline
from rulehide.data.data import Attribute, Data
from rulehide.data.patterns import MAX_RULES, CodedPattern
from rulehide.data.sheet import MISSING
from rulehide.data.table import Table
from rulehide.mining.contents import Contents
from rulehide.mining.general import mine_candidates, mine_general
from rulehide.mining.itemsets import FrequentItemsets

Additions = list[tuple[int, ...]]


def possible_additions(
    table: Data, rule: CodedPattern, support: int, room: int | None, deadline: Deadline
) -> Additions:
    """Among them is a shortest one of every release."""
    if isinstance(table, Table):
        within = table.counts * table.matching(rule.body)
        found = mine_candidates(table, support, room, deadline, within, table.label(rule.head))
    else:
        others = table.holdings.only(~np.isin(table.holdings.members, rule.body + rule.head))
        supporters = table.counts * table.supporting(rule)
        found = FrequentItemsets(others, supporters, support, room, MAX_RULES, deadline).itemsets()
    return [more.body for more in found]


def exposed_additions(
    table: Data,
    release: Contents,
    rule: CodedPattern,
    support: int,
    confidence: Fraction,
    room: int | None,
    deadline: Deadline,
) -> Additions:
    """Some of the shortest, if there are any: general rules among the rows that hold the body."""
    deadline.check()
    if isinstance(table, Table):
        among, items = table, np.arange(table.used_items)
        counts, label = release.counts * table.matching(rule.body), table.label(rule.head)
    else:
        lists, counts = release.listed(table)
        rows = np.flatnonzero(_holding(lists, rule.body) & (counts > 0))
        lists, counts, label = lists.take(rows), counts[rows], 1
        is_supporter = _holding(lists, rule.head)
        supports = np.bincount(lists.members, (counts * is_supporter)[lists.owners])
        items = np.setdiff1d(np.flatnonzero(supports >= support), rule.body + rule.head)
        if not len(items):
            return []
        lists = lists.only(np.isin(lists.members, items))
        cells = np.full((len(rows), len(items)), MISSING, dtype=np.int32, order="F")
        cells[lists.owners, np.searchsorted(items, lists.members)] = 0
        among = Table(
            attributes=tuple(Attribute(str(item), ("held",)) for item in items),
            classes=Attribute("head", ("lacking", "held")),
            distinct=cells,
            labels=is_supporter.astype(np.int32),
            distinct_of_row=np.repeat(np.arange(len(rows)), counts),
            row_numbers=np.arange(counts.sum()) + 1,
            sheet=table.sheet,
            encoding=table.encoding,
        )
    if counts[among.labels == label].sum() < support:
        return []
    # At a low support there can be far too many, so one more item is tried first.
    for longest in dict.fromkeys((1, room) if support == 1 else (room,)):
        if found := mine_general(among, support, confidence, longest, deadline, counts, label=label):
            break
    return [tuple(items[list(more.body)].tolist()) for more in found]


def _holding(lists: Lists, items: tuple[int, ...]) -> Bools:
    held: Bools = lists.only(np.isin(lists.members, items)).sizes == len(items)
    return held
