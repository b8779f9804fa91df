"""The core search's simplex method, against HiGHS on random linear programs."""

from itertools import pairwise

import highspy
import numpy as np
import pytest

from rulehide.backends.highs import new_highs
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality
from rulehide.search.cores.cdcl import GIVEN
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied
from rulehide.search.parameters import Effort
from tests.problems import KINDS
from tests.search.seeds import seeds
from tests.stopping import patient  # noqa: F401

MARGIN = 1e-5


def random_inequalities(model, rng, largest):
    """Each nearly holds at one random release, so that they can often be met together, and often not."""
    edit, rules = model.edit, [*model.mined, *model.sensitive]
    slack = edit.slack_after(edit.trimmed(rng.binomial(edit.capacity, 0.3)))
    for at in rng.integers(len(rules), size=rng.integers(2, 12)):
        way = Inequality(rules[at], *rng.integers(-largest, largest + 1, 3).tolist(), 0)
        yield way._replace(least=slack(way) + int(rng.integers(-2 * largest, largest + 1)))


def linear_rows(model, columns, inequalities):
    """A and b of Ax <= b, scaled. The effect of each column is counted on the release that it gives."""
    units = np.eye(len(columns.capacity), dtype=np.int64)
    after = [model.edit.slack_after(columns.removal(unit)) for unit in units]
    rows = [[*(model.edit.slack(w) - slack(w) for slack in after), model.edit.slack(w)] for w in inequalities]
    starts = columns.kind_starts
    rows += [[*units[a:b].sum(axis=0), columns.copies[a]] for a, b in pairwise(starts) if a < b]
    rows = np.array(rows, dtype=float)
    rows /= np.abs(rows[:, :-1]).max(axis=1, keepdims=True).clip(1)
    return rows[:, :-1], rows[:, -1]


def by_highs(costs, capacity, matrix, most):
    highs, every = new_highs(), np.arange(len(costs), dtype=np.int32)
    highs.addVars(len(costs), 0 * costs, capacity.astype(float))
    highs.changeColsCost(len(costs), every, costs)
    for row, bound in zip(matrix, most, strict=True):
        highs.addRow(-highspy.kHighsInf, bound, len(row), every, row)
    highs.run()
    is_feasible = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getInfo().objective_function_value if is_feasible else None


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("largest", [3, 10**6])
@pytest.mark.parametrize("kind", ["plain", "basket-rows", "basket-items"])
def test_it_agrees_with_highs_from_a_fresh_basis_and_from_the_last(kind, largest):
    seen = set()
    for seed in seeds(15):
        rng = np.random.default_rng(seed)
        problem = KINDS[kind](seed, rows=40).replace(min_support=3, hide_below=None, keep_rules=())
        model = Model(problem, Deadline())
        columns = model.edit.columns(Deadline())
        if not len(columns.capacity):
            continue
        costs, given = 1 + rng.random(len(columns.capacity)), [model.facts.admissible(problem.budget)]
        oracle = Oracle(model, costs, lambda _: None, Deadline())
        for is_fresh in (True, False, False):
            given += (new := list(random_inequalities(model, rng, largest)))
            oracle._add([[oracle._literal(way)] for way in new], GIVEN, Deadline())
            verdict = oracle.decide([], problem.budget, Effort(100, 10**10), Deadline())
            matrix, most = linear_rows(model, columns, given)
            program = costs * columns.sizes, columns.capacity, matrix
            optimum = by_highs(*program, most)
            if optimum is None and by_highs(*program, most + MARGIN) is not None:
                break
            assert isinstance(verdict, Refuted if optimum is None else Satisfied), seed
            seen.add((is_fresh, optimum is None))
            if optimum is None:
                break
            assert (matrix @ verdict.point <= most + MARGIN).all(), seed
            assert not is_fresh or program[0] @ verdict.point == pytest.approx(optimum, abs=1e-3), seed
    assert {(True, True), (True, False), (False, True)} <= seen
