"""The integer program with cores as cuts (8), and without."""

import pytest

import rulehide
from rulehide.base.choices import BACKENDS
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.search import programs
from rulehide.search.incumbents import Goal, Incumbents
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from tests.brute import brute_force
from tests.conftest import ROOT
from tests.problems import mixed_problem, paper_problem


def solved(model, backend, options):
    incumbents, budget = Incumbents(), model.problem.budget
    method = programs.ProgramMethod(model, incumbents, options, backend)
    method.pursue(Goal(budget), Deadline())
    if best := incumbents.best(budget):
        method.pursue(Goal(budget, best.cost), Deadline())
    return incumbents


@pytest.mark.parametrize("work", [10**3, 10**6, PARAMETERS.first_turn_work])
def test_turns_of_any_length_reach_the_optimum(monkeypatch, work):
    monkeypatch.setattr(PARAMETERS, "first_turn_work", work)
    for seed in range(18):
        problem, backend = mixed_problem(seed), BACKENDS[seed % len(BACKENDS)]
        incumbents = solved(Model(problem, Deadline()), backend, Options())
        best = incumbents.best(problem.budget)
        assert (best and (best.cost * problem.cost_unit, best.rows)) == brute_force(problem), seed
        assert incumbents.has_least_cost(problem.budget) and incumbents.provers <= {backend}
        assert best is None or incumbents.has_fewest_rows(best.cost)


def test_without_cores_a_false_core_is_not_believed():
    model = Model(paper_problem("A3=0 -> C=1"), Deadline())
    model.cores.append(Core(frozenset(), model.problem.budget))
    best = solved(model, "cpsat", Options(without=frozenset({"cores"}))).best(model.problem.budget)
    assert (best.cost, best.rows, len(model.cores)) == (0, 4, 1)


def test_a_core_for_a_smaller_budget_is_no_cut():
    model = Model(paper_problem("A1=1 & A3=1 -> C=0"), Deadline())
    linear = programs.Linearised(model, [], 3, Deadline())
    model.cores += [Core(frozenset({0}), 2), Core(frozenset({1}), 3)]
    linear.add_cores()
    assert list(linear.term_patterns.values()) == [model.term_rules[1]]


def test_a_run_in_short_turns_repeats(monkeypatch):
    monkeypatch.setattr(PARAMETERS, "first_turn_work", 10**6)
    problem = rulehide.read_instance(ROOT / "instances/voting/share.toml").replace(support_of="original")
    first, second = (rulehide.solve(problem, solver="cpsat", threads=1, time_limit=None) for _ in range(2))
    assert first.status == "optimal" and first.removed_rows == second.removed_rows
