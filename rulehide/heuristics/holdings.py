"""What SIF-IDF and FHSAR share: which sensitive items each transaction holds, as they go one at a time."""

import numpy as np

from rulehide.base.arrays import Bools, Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import is_broken
from rulehide.formulation.item_removal import ItemRemoval
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality


class Holdings:
    """A row here is a place among the transactions that may lose items, and an item a place in `items`."""

    def __init__(self, model: Model, deadline: Deadline) -> None:
        assert isinstance(model.edit, ItemRemoval)
        self._edit, table, secrets = model.edit, model.edit.table, model.must_hide
        self.items = np.array(sorted({item for one in secrets for item in one.body + one.head}), dtype=int)
        shape = len(secrets), len(self.items)
        self._bodies = np.array([np.isin(self.items, one.body) for one in secrets], bool).reshape(shape)
        heads = np.array([np.isin(self.items, one.head) for one in secrets], bool).reshape(shape)
        self.secrets: Bools = self._bodies | heads
        """For each sensitive pattern, which items it has."""
        distinct = table.distinct_of_row[self._edit.scope]
        self.holds = np.zeros((len(distinct), len(self.items)), dtype=bool)
        for at, item in enumerate(self.items.tolist()):
            self.holds[:, at] = table.matching((item,))[distinct]
        self.supports = np.zeros((len(distinct), len(secrets)), dtype=bool)
        """For each row, which sensitive patterns it still supports."""
        for at, secret in enumerate(self.secrets):
            deadline.check()
            self.supports[:, at] = self.holds[:, secret].all(axis=1)
        self.lengths, self.room = table.holdings.sizes[distinct], self._edit.room.copy()
        counts = np.array([self._edit.counts(one) for one in secrets], dtype=np.int64).reshape(-1, 2)
        self.support, self._matches = counts[:, 0], counts.sum(axis=1)
        self._hiding = list(map(model.facts.hidden, secrets))
        self.exposed = np.array([self._is_exposed(at) for at in range(len(secrets))], dtype=bool)
        """Which sensitive patterns are not hidden."""
        self._taken: list[tuple[int, int]] = []

    def take(self, row: int, item: int) -> None:
        holds_body = ~(self._bodies & ~self.holds[row]).any(axis=1)
        self._matches -= holds_body & self._bodies[:, item]
        self.support -= self.supports[row] & self.secrets[:, item]
        self.supports[row] &= ~self.secrets[:, item]
        self.holds[row, item] = False
        self.lengths[row] -= 1
        self.room[row] -= 1
        self._taken.append((row, item))
        # A rule that was hidden by its confidence can come back, when an opponent loses part of its body.
        for at in np.flatnonzero(self.secrets[:, item]).tolist():
            self.exposed[at] = self._is_exposed(at)

    def removal(self) -> Ints:
        rows, items = np.array(self._taken, dtype=np.int64).reshape(-1, 2).T
        return self._edit.deleting(self._edit.scope[rows], self.items[items])

    def _is_exposed(self, secret: int) -> bool:
        support, matches = int(self.support[secret]), int(self._matches[secret])

        def slack(inequality: Inequality) -> int:
            # Removing items leaves the thresholds as they are, so the amount kept has no factor.
            return inequality.slack(support, matches - support, 0)

        return any(is_broken(clause, slack) for clause in self._hiding[secret])
