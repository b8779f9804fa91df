"""What sGA2DT and PSO2DT share: the rows that they may remove, and the fitness of a set of those."""

from collections.abc import Collection

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.edit import supporters_to_meet
from rulehide.formulation.model import Model

Rows = frozenset[int]
"""Row numbers, from 1."""


class Fitness:
    """The weighted sum of disclosed patterns, lost patterns and ghosts. Lower is better."""

    def __init__(self, model: Model, deadline: Deadline, usual_ratio: int) -> None:
        """Without a `disclosed_weight`, a disclosed pattern weighs `usual_ratio` times a side effect."""
        self._model, self._deadline = model, deadline
        problem, table, edit = model.problem, model.problem.table, model.edit
        self._price = model.price_of_showing
        if problem.disclosed_weight is None:
            dearest = max(problem.lost_weight, problem.ghost_weight) // problem.cost_unit
            self._price = usual_ratio * max(1, dearest)
        secrets_of_distinct = np.zeros(len(table.counts), dtype=np.int64)
        for secret in model.must_hide:
            deadline.check()
            secrets_of_distinct += table.supporting(secret)
        removable = edit.named(edit.capacity)
        secrets = secrets_of_distinct[table.distinct_of_row[table.positions(removable)]]
        self.supporters: Ints = removable[secrets > 0]
        """The numbers of the rows that may go, and that support some sensitive pattern."""
        self.secrets: Ints = secrets[secrets > 0]
        """How many sensitive patterns each of those supports."""
        hiding = map(model.facts.hidden, model.must_hide)
        quotas = (supporters_to_meet(clauses, edit.slack, len(self.supporters)) for clauses in hiding)
        self.quota = max(quotas, default=0)
        """The most supporters that any one sensitive pattern must lose."""

    def __call__(self, rows: Collection[int]) -> int:
        model, removal = self._model, self.removal(rows)
        after = model.mined_after(removal, self._deadline, in_full=True).rules
        side_effects = sum(map(model.weight, model.mined.keys() ^ set(after)))
        return side_effects + self._price * len(model.shown(removal, self._deadline, among=model.must_hide))

    def removal(self, rows: Collection[int]) -> Ints:
        return self._model.edit.removal_of(np.array(sorted(rows), dtype=np.int64))
