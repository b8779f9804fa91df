"""sGA2DT and PSO2DT: each step on a case worked from PPSF's method, and whole runs against brute force."""

from collections import Counter

import numpy as np
import pytest

import rulehide
from rulehide import InputError, Problem
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics import pso2dt, sga2dt
from rulehide.heuristics.fitness import Fitness
from tests.brute import Definitions, brute_force
from tests.problems import KINDS

both = pytest.mark.parametrize("solver", ["sga2dt", "pso2dt"])


def problem_of(baskets, sensitive, min_support, **settings):
    secrets = list(map(set, sensitive.split()))
    return Problem(list(map(list, baskets.split())), sensitive=secrets, min_support=min_support, **settings)


def fitness_of(problem, ratio=98):
    model = Model(problem, Deadline())
    return Fitness(model.requiring(model.sensitive, Deadline()), Deadline(), ratio)


def test_the_quota_and_the_fitness_of_a_worked_case():
    # ab is in 5 of 10 rows. At 40%, (5 - 4) / 0.6 = 1.67, so two supporters must go.
    problem = problem_of("ab ab ab abc abc a c d d d", "ab", 0.4)
    fitness = fitness_of(problem)
    assert (fitness.quota, fitness.supporters.tolist()) == (2, [1, 2, 3, 4, 5])
    # One row leaves 4 of 9. Two leave b in 3 of 8, so it is lost. Three lose b, and make c and d ghosts.
    assert [fitness(rows) for rows in ([1], [1, 2], [1, 2, 3])] == [98, 1, 3]
    assert fitness_of(problem.replace(disclosed_weight=8))([1]) == 8


def test_sga2dt_removes_four_times_one_more_than_the_quota_and_only_supporters():
    # 30 of 100 rows hold ab, at a threshold of 29%: (30 - 29) / 0.71 = 1.4, so the size is 4 x (2 + 1).
    problem = problem_of("ab " * 30 + "a " * 35 + "b " * 35, "ab", 0.29)
    result = rulehide.solve(problem, solver="sga2dt")
    assert len(result.removed_rows) == 12 and max(result.removed_rows) <= 30 and result.cost == 0


def test_a_crossover_swaps_the_tails_and_a_short_child_is_filled_from_the_pool():
    first, second = sga2dt.crossed(np.array([1, 4, 6]), np.array([2, 3, 4]), 2)
    assert (first.tolist(), second.tolist()) == ([1, 4], [2, 3, 6])
    assert sga2dt.filled(first, 3, np.array([1, 4, 9]), np.random.default_rng(0)).tolist() == [1, 4, 9]


@pytest.mark.parametrize(
    ("baskets", "count", "expected"),
    [
        # One supporter must go, and two rows support all three secrets.
        ("abc abc a b c", 3, (set(), [1, 2], 1)),
        # Two must go, and one row supports all. It goes, with 4 x (2 - 1) places for those that support two.
        ("abc ab ab ac bc bc a c", 4, ({1}, [2, 3, 4, 5, 6], 4)),
        # No row supports all, and too few support two to fill 4 x 1 places, so any supporter may go.
        ("ab a b c c x", 2, (set(), [1, 2, 3, 4, 5], 4)),
    ],
)
def test_pso2dt_chooses_its_pool_and_size(baskets, count, expected):
    fixed, pool, size = pso2dt.plan(fitness_of(problem_of(baskets, "a b c", count)), 3)
    assert (fixed, pool.tolist(), size) == expected


def test_a_particle_takes_the_rows_that_it_lacks_and_fills_up_from_its_own_or_with_none():
    rng, position = np.random.default_rng(0), frozenset({1, 2})
    moves = Counter(pso2dt.moved(position, frozenset({2, 3, 4}), 3, rng) for _ in range(900))
    assert set(moves) == {frozenset({3, 4, last}) for last in (1, 2, pso2dt.NO_ROW)}
    assert min(moves.values()) > 250
    cut = {pso2dt.moved(position, frozenset({3, 4, 5}), 2, rng) for _ in range(50)}
    assert cut == set(map(frozenset, [(3, 4), (3, 5), (4, 5)]))


def test_pso2dt_finds_the_one_row_that_loses_nothing():
    # Any one of rows 1 to 3 hides ab, but row 1 takes c under the threshold, and row 2 takes d.
    problem = problem_of("abc abd ab a b c c d d", "ab", 3)
    assert rulehide.solve(problem, solver="pso2dt").removed_rows == [3]


@both
def test_the_seed_decides_the_answer(solver):
    problem = problem_of("ab " * 20 + "abc " * 20 + "abd " * 20 + "a b " * 9, "ab", 57)
    model = Model(problem, Deadline())
    hide = {"sga2dt": sga2dt.hide, "pso2dt": pso2dt.hide}[solver]
    removals = [hide(model, np.random.default_rng(seed), Deadline()).tobytes() for seed in (1, *range(1, 9))]
    assert removals[0] == removals[1] and len(set(removals)) > 1


@both
def test_an_answer_that_leaves_a_secret_is_no_release_unless_that_has_a_price(solver):
    # Eight rows or fewer go, but each of nine secrets needs one of its own.
    problem = problem_of(" ".join("abcdefghi" * 3), " ".join("abcdefghi"), 3)
    result = rulehide.solve(problem, solver=solver)
    assert (result.status, result.released) == ("unknown", None) and "--disclosed-weight" in result.notes[0]
    priced = rulehide.solve(problem.replace(disclosed_weight=8), solver=solver)
    assert priced.status == "feasible" and priced.cost == 8 * len(priced.disclosed) > 0


@both
def test_removing_items_is_refused(solver):
    with pytest.raises(InputError, match=f"{solver} removes rows"):
        rulehide.solve(problem_of("ab ab", "ab", 2, remove="items"), solver=solver)


@both
def test_answers_cost_what_brute_force_says_under_every_option(solver):
    answers = 0
    for problem in (KINDS["other-papers"](seed) for seed in range(30)):
        if problem.remove == "rows" and (result := rulehide.solve(problem, solver=solver)).evaluation:
            answers += 1
            places = problem.table.positions(result.removed_rows).tolist()
            assert result.evaluation.exact_cost == Definitions(problem).cost(places)
            assert result.exact_bound <= brute_force(problem)[0]
    assert answers > 5
