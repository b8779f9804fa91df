"""What Max-Accuracy, Max-Min and BBA share: the transactions as they shrink, and the border."""

from collections import defaultdict
from itertools import compress

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.item_removal import ItemRemoval
from rulehide.formulation.model import Model
from rulehide.mining.trie import RuleTrie

Itemset = tuple[int, ...]


class TooMuchWork(Exception):
    """The method has used up the work that it was allowed."""


class Baskets:
    """A row here is a place among the transactions that may lose items."""

    def __init__(self, model: Model, deadline: Deadline, most_work: float) -> None:
        assert isinstance(model.edit, ItemRemoval)
        self._work_left = most_work
        self.model, self.deadline, self._edit, self._table = model, deadline, model.edit, model.edit.table
        self._distinct, self.room = self._table.distinct_of_row[self._edit.scope], self._edit.room.copy()
        self._lost: dict[int, list[int]] = defaultdict(list)
        hidden = RuleTrie(model.must_hide)
        table = self._table
        least = {one: model.problem.hiding_count(table.name(one), table.rows) for one in model.must_hide}
        self.excess = {
            itemset.body: self._edit.counts(itemset).support - least[itemset] + 1
            for itemset in model.must_hide
            if all(least[subset] > least[itemset] for subset in hidden.generalisations(itemset))
        }
        """How many more supporters each sensitive itemset must lose, unless hiding a subset hides it too."""
        self._supporters = {}
        for itemset in self.excess:
            deadline.check()
            self._supporters[itemset] = np.flatnonzero(self._table.matching(itemset)[self._distinct])

    def spend(self, cells: int) -> None:
        """A limit on the cells read, unlike one on time, repeats exactly."""
        self.deadline.check()
        self._work_left -= cells
        if self._work_left < 0:
            raise TooMuchWork

    def candidates(self, itemset: Itemset) -> Ints:
        """The rows that still support a sensitive itemset, and have an item to spare."""
        self.deadline.check()
        rows = self._supporters[itemset]
        return rows.compress(self.room[rows] > 0)

    def take(self, item: int, rows: Ints) -> None:
        self._lost[item] += rows.tolist()
        self.room[rows] -= 1
        for itemset, supporters in self._supporters.items():
            if item in itemset:
                self._supporters[itemset] = np.setdiff1d(supporters, rows, assume_unique=True)
                self.excess[itemset] -= len(supporters) - len(self._supporters[itemset])

    def holding(self, itemsets: list[Itemset], rows: Ints) -> Bools:
        """For each itemset, which of these rows still support it."""
        self.spend(len(rows) * sum(map(len, itemsets)))
        places = {item: at for at, item in enumerate(set().union(*itemsets))}
        place_of = np.full(self._table.used_items, len(places))
        place_of[list(places)] = np.arange(len(places))
        held = self._table.holdings.take(self._distinct[rows])
        holds = np.zeros((len(places) + 1, len(rows)), dtype=bool)
        holds[place_of[held.members], held.owners] = True
        for item in places.keys() & self._lost.keys():
            holds[places[item]] &= ~np.isin(rows, self._lost[item])
        supported = [holds[[places[item] for item in itemset]].all(axis=0) for itemset in itemsets]
        return np.array(supported, dtype=bool).reshape(len(itemsets), len(rows))

    def removal(self) -> Ints:
        deletions = [(row, item) for item, rows in self._lost.items() for row in rows]
        rows, items = np.array(deletions, dtype=np.int64).reshape(-1, 2).T
        return self._edit.deleting(self._edit.scope[rows], items)


class Border:
    """The revised positive border: the maximal frequent itemsets that hold no sensitive one."""

    def __init__(self, baskets: Baskets) -> None:
        self._baskets, mined = baskets, baskets.model.mined
        doomed, subsets = set(baskets.excess), set[Itemset]()
        # Shortest first, so the fate of an itemset's subsets is known.
        for itemset, _ in mined:
            baskets.deadline.check()
            parents = [itemset[:at] + itemset[at + 1 :] for at in range(len(itemset))]
            if itemset in doomed or not doomed.isdisjoint(parents):
                doomed.add(itemset)
            else:
                subsets.update(parents)
        maximal = [one for one in mined if one.body not in doomed and one.body not in subsets]
        self.itemsets = [one.body for one in maximal]
        self.original = np.array([mined[one].support for one in maximal], dtype=np.int64)
        self.support = self.original.copy()

    def around(self, itemset: Itemset, rows: Ints) -> tuple[Ints, Bools, Bools]:
        """The border itemsets that meet this one; which of them hold each item; and the rows of each."""
        meets = [not set(itemset).isdisjoint(other) for other in self.itemsets]
        others = list(compress(self.itemsets, meets))
        with_item = np.array([[item in other for other in others] for item in itemset], dtype=bool)
        return np.flatnonzero(meets), with_item, self._baskets.holding(others, rows)
