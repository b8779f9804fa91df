"""The core search's simplex method, against HiGHS on random linear programs."""

from itertools import pairwise

import highspy
import numpy as np
import pytest

from rulehide.backends.highs import new_highs
from rulehide.base.deadline import Deadline
from rulehide.formulation import item_removal
from rulehide.formulation.model import Model
from rulehide.problem.inequality import Inequality
from rulehide.search.cores.cdcl import GIVEN
from rulehide.search.cores.oracle import Oracle, Refuted, Satisfied
from rulehide.search.parameters import Effort
from tests.problems import KINDS
from tests.search.seeds import generating_columns, seeds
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
        oracle = Oracle(model, columns, costs, lambda _: None)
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


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("kind", ["basket-items", "association"])
def test_generated_columns_reach_what_all_the_listed_ones_do(kind, monkeypatch):
    monkeypatch.setattr(item_removal, "_needed_sets", item_removal._every_set)
    seen, generated = set(), 0
    for seed in seeds(30):
        rng = np.random.default_rng(seed)
        problem = KINDS[kind](seed, rows=40).replace(min_support=3, hide_below=None, keep_rules=())
        if problem.remove == "rows":
            continue
        model = Model(problem, Deadline())
        listed, given = model.edit.columns(Deadline()), [model.facts.admissible(problem.budget)]
        with generating_columns(places=8):
            columns = model.edit.columns_to_price(Deadline())
        if not len(columns.wide):
            continue
        oracle = Oracle(model, columns, 1 + rng.random(len(columns.capacity)), lambda _: None)
        for _ in range(3):
            given += (new := list(random_inequalities(model, rng, 3)))
            oracle._add([[oracle._literal(way)] for way in new], GIVEN, Deadline())
            verdict = oracle.decide([], problem.budget, Effort(100, 10**10), Deadline())
            matrix, most = linear_rows(model, listed, given)
            program = 1.0 * listed.sizes, listed.capacity, matrix
            is_feasible = by_highs(*program, most) is not None
            if not is_feasible and by_highs(*program, most + MARGIN) is not None:
                break
            assert isinstance(verdict, Satisfied if is_feasible else Refuted), seed
            seen.add(is_feasible)
            generated += columns.generated.any()
            if not is_feasible:
                break
    assert seen == {True, False} and generated


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("hashes_collide", [False, True])
@pytest.mark.parametrize("kind", ["basket-rows", "basket-items"])
def test_merged_columns_refute_what_the_whole_program_does(kind, hashes_collide):
    """If the hashes collide they may refute less, but never more."""
    merged = refuted = 0
    for seed in seeds(25):
        rng = np.random.default_rng(seed)
        problem = KINDS[kind](seed, rows=80).replace(support_of="original", limits=(), max_drift=None)
        model = Model(problem, Deadline())
        columns = model.edit.columns(Deadline())
        if problem.patterns != "itemsets" or not model.weights or not len(columns.capacity):
            continue
        for _ in range(4):
            small, whole = (
                Oracle(model, columns, np.ones(len(columns.capacity)), lambda _: None) for _ in "sw"
            )
            small._merger.salts[:] *= not hashes_collide
            terms = rng.permutation(small.terms_outside((), Deadline()))[: rng.integers(1, 4)].tolist()
            whole.read_new_clauses(Deadline())
            is_core = isinstance(
                whole.decide(terms, problem.budget, Effort(100, 10**10), Deadline()), Refuted
            )
            is_found = small.refute(terms, problem.budget, Deadline()) is not None
            assert is_found <= is_core if hashes_collide else is_found == is_core, seed
            merged += small._small.shape[0] > 0
            refuted += is_core and small._small.shape[0] > 0
    assert merged > refuted > 0
