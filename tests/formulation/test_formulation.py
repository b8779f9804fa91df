"""Each reduction and cut in models/, on every removal from small random tables."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import REQUIRED
from rulehide.formulation.groups import Groups
from rulehide.formulation.model import Model
from rulehide.search.cores.method import CoreMethod
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.options import Options
from tests.brute import Definitions
from tests.problems import mixed_problem, paper_problem, random_problem


def removals(model):
    """Every removal within the budget, with its cost by the definitions."""
    definitions, table = Definitions(model.problem), model.problem.table
    for counts in product(*(range(most + 1) for most in model.edit.capacity)):
        if sum(counts) <= model.problem.budget:
            removal = np.array(counts, dtype=int)
            yield removal, definitions.cost(table.positions(model.edit.named(removal)).tolist())


def broken_terms(model, removal):
    clauses, slack = map(model.complete, model.clauses), model.edit.slack_after(removal)
    return {c.term for c in clauses if all(slack(way) < 0 for way in c.alternatives)}


def small_problem(seed):
    return (mixed_problem if seed % 4 else random_problem)(seed, rows=7)


def hiding_longer_rules(seed):
    """A short rule that confidence can hide, while a specialisation still shows."""
    problem = random_problem(seed, rows=7)
    rule = problem.sensitive[0]
    return problem.replace(
        sensitive=rulehide.Rule(rule.conditions[:1], rule.class_column, rule.label),
        min_support=[1, 2, 0.2][seed % 3],
        min_confidence=0.75,
        hide_below=0.1 if seed % 5 == 1 else None,
        hide_by="either",
        hide_longer=True,
        keep_rules=(),
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_complete_clauses_give_the_true_cost_and_slack_bounds_hold(seed):
    problem = small_problem(seed) if seed % 3 else hiding_longer_rules(seed)
    if seed % 5 == 0:
        problem = problem.requiring(problem.sensitive[1:])
    model = Model(problem, Deadline())
    model.add_every_ghost(Deadline())
    bounds = model.slack_bounds(problem.budget)
    ways = {way for clause in model.clauses for way in clause.alternatives}
    assert model.required == [clause.alternatives for clause in model.clauses if clause.term == REQUIRED]
    for removal, cost in removals(model):
        broken, slack = broken_terms(model, removal), model.edit.slack_after(removal)
        assert (REQUIRED in broken) == (cost is None)
        if cost is not None:
            assert sum(model.weights[term] for term in broken) * problem.cost_unit == cost
            assert removal.sum() >= bounds.fewest_removed
            assert all(-1 - bounds.most(~way) <= slack(way) <= bounds.most(way) for way in ways)


def test_assessing_gives_the_true_cost_and_learns_a_clause_that_the_release_breaks():
    lazily_learned = 0
    for seed in range(40):
        problem = small_problem(seed) if seed % 2 else hiding_longer_rules(seed)
        model = Model(problem, Deadline())
        at_first = len(model.required)
        for removal, cost in removals(model):
            units = model.assess(removal, Deadline())
            assert cost == (None if units is None else units * problem.cost_unit), seed
            assert (REQUIRED in broken_terms(model, removal)) == (cost is None), seed
        lazily_learned += len(model.required) > at_first
    assert lazily_learned >= 5


def test_each_requirement_has_its_inequality():
    limit = rulehide.Limit(where="A2=1", max_removed=1, min_share=0.5, max_share="66.67%")
    problem = paper_problem(
        "A3=0 -> C=1", hide_below=1, hide_by="either", hide_confidence_below=0.5, limits=limit
    )
    model = Model(problem, Deadline())
    hiding, *limits = model.required
    assert [~way for way in hiding] == [(*model.must_hide, 1, 0, 0, 1), (*model.must_hide, 1, -1, 0, 0)]
    assert [way[1:] for (way,) in limits] == [(1, 0, 0, 5), (2, 0, -1, 0), (-3, 0, 2, 0)]
    assert {problem.table.counts[problem.table.supporting(way.rule)].sum() for (way,) in limits} == {6}
    assert model.facts.admissible(3)[1:] == (0, 0, 1, 7)


def test_every_sanitization_pays_for_a_term_of_every_core():
    checked = 0
    for seed in range(80):
        model = Model(random_problem(seed, rows=8), Deadline())
        CoreMethod(model, Incumbents(), Options()).pursue(Goal(model.problem.budget), Deadline())
        for removal, cost in removals(model) if model.cores else ():
            if cost is not None:
                broken = broken_terms(model, removal)
                within = [core for core in model.cores if removal.sum() <= core.budget]
                assert all(core.terms & broken for core in within), seed
                checked += 1
    assert checked > 100


def test_spreading_keeps_totals_and_capacities():
    rng = np.random.default_rng(0)
    for _ in range(100):
        capacity, roles = rng.integers(1, 10**6, 30), rng.integers(3, size=(2, 30))
        groups = Groups.merged(capacity, roles)
        assert len(groups) == len(np.unique(roles, axis=1).T)
        amounts = rng.integers(groups.capacity + 1)
        spread = groups.spread(amounts)
        assert (groups.gather(spread) == amounts).all() and (spread >= 0).all() and (spread <= capacity).all()


def test_limits_on_a_column_of_many_values_are_counted_exactly():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": [*rng.integers(150, size=599), "?"], "y": rng.integers(3, size=600)})
    problem = rulehide.Problem(frame, min_support=9, min_confidence=1, max_drift=0.001, keep_rows=[1, 2])
    model, table = Model(problem, Deadline()), problem.table
    removal = rng.integers(model.edit.capacity + 1)
    kept, slack = model.edit.contents(removal).counts, model.edit.slack_after(removal)
    assert len(model.required) > 200
    for (way,) in model.required:
        group = table.matching(way.rule.body)
        assert slack(way) == way.slack(kept[group].sum(), 0, kept.sum())
        assert model.edit.slack(way) == way.slack(table.counts[group].sum(), 0, table.rows)
