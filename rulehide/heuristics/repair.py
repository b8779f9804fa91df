"""Makes a warm start meet the limits on groups, by removing more rows at random."""

import numpy as np

from rulehide.base.arrays import Ints
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import is_broken
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality

ROUNDS = 30
MOST_CLAUSES = 300
"""Among more, mending one mostly breaks another, and the local search does better."""


def repaired(model: Model, removal: Ints, rng: np.random.Generator, deadline: Deadline) -> Ints | None:
    """Mends each broken required clause in turn. None if that fails, or passes the budget."""
    problem, edit = model.problem, model.edit
    if problem.remove != "rows" or not problem.group_limits or len(model.required) > MOST_CLAUSES:
        return None
    removal = removal.copy()
    for _ in range(ROUNDS):
        slack, is_met = edit.slack_after(removal), True
        for alternatives in model.required:
            deadline.check()
            if not is_broken(alternatives, slack):
                continue
            choices = (_rows_to_meet(model, way, -slack(way), removal) for way in alternatives)
            choice = min(filter(None, choices), key=lambda choice: choice[1], default=None)
            if choice is None or removal.sum() + choice[1] > problem.budget:
                return None
            deletions, needed = choice
            left = edit.capacity - removal
            removal[deletions] += rng.multivariate_hypergeometric(left[deletions], needed)
            slack, is_met = edit.slack_after(removal), False
        if is_met:
            return removal
    return None


def _rows_to_meet(model: Model, way: Inequality, lacking: int, removal: Ints) -> tuple[Ints, int] | None:
    """The deletions that help the inequality most, and how many must be made. None if too few are left."""
    edit, left = model.edit, model.edit.capacity - removal
    of_other, of_supporter, of_opponent = way.usage
    supporters, opponents = edit.sets.members(edit.sides(way.rule))
    gains = -np.select([supporters, opponents], [of_supporter, of_opponent], of_other)
    gain = int(gains[left > 0].max(initial=0))
    if not gain:
        return None
    deletions, needed = np.flatnonzero((gains == gain) & (left > 0)), -(-lacking // gain)
    return (deletions, needed) if needed <= left[deletions].sum() else None
