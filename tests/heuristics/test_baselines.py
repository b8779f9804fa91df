"""The published methods that remove items: cases worked by hand, and plain versions on random baskets."""

import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import rulehide
from rulehide import InputError, Problem
from rulehide.base.choices import BASELINES
from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.formulation.model import Model
from rulehide.heuristics.baselines import baseline_removal
from tests.brute import brute_force
from tests.problems import basket_problem, paper_problem


def problem_of(baskets, sensitive, min_support, **settings):
    settings = {"remove": "items", "hide_longer": True, "min_support": min_support, **settings}
    return Problem(list(map(list, baskets.split())), sensitive=list(map(set, sensitive.split())), **settings)


def cuts(problem, solver):
    result = rulehide.solve(problem, solver=solver, threads=1)
    return {edit["row"]: "".join(edit["items"]) for edit in result.removed_items}


def test_max_accuracy_touches_the_one_transaction_that_serves_both_itemsets():
    assert cuts(problem_of("ab bc abc", "ab bc", 2), "max-accuracy") == {3: "b"}


def test_max_accuracy_strips_a_chosen_transaction_of_every_sensitive_itemset():
    # Row 1 must serve ab and c. Once there, it also loses d, which is not even frequent.
    assert cuts(problem_of("abcdx ab cx", "ab c d", 2), "max-accuracy")[1] in ("acd", "bcd")


def test_max_min_takes_the_item_with_the_stronger_border_and_spares_that_border():
    # The border is ac (3) and bd (4). So b goes, from row 2, which does not support bd.
    assert cuts(problem_of("abd abc abe ac ac bd bd bd", "ab", 3), "max-min") == {2: "b"}


def test_bba_takes_the_removal_of_least_weight():
    # The border is a (4), which weighs 1/2, and b (5), which weighs 1/3. After one loss b weighs 2/3.
    assert cuts(problem_of("ab ab ab a b b", "ab", 2), "bba") == {1: "b", 2: "a"}


def border_of(baskets, sensitive, threshold):
    items = sorted(set().union(*baskets))
    every = (set(some) for size in range(len(items)) for some in combinations(items, size + 1))
    stay = [s for s in every if support(s, baskets) >= threshold and not any(one <= s for one in sensitive)]
    return [one for one in stay if not any(one < other for other in stay)]


def support(itemset, baskets):
    return sum(itemset <= basket for basket in baskets)


def plain_bba(baskets, sensitive, threshold):
    border, original = border_of(baskets, sensitive, threshold), list(map(set, baskets))

    def weight(itemset):
        before, now = support(itemset, original), support(itemset, baskets)
        if now > threshold:
            return -(-Fraction(before - now + 1, before - threshold) * 2**20 // 1)
        return (2 * len(border) + threshold - now) * 2**20

    for itemset in sorted(sensitive, key=lambda one: (-len(one), support(one, baskets), sorted(one))):
        while support(itemset, baskets) >= threshold:
            _, row, item = min(
                (sum(weight(one) for one in border if item in one and one <= basket), row, item)
                for row, basket in enumerate(baskets)
                for item in itemset
                if itemset <= basket
            )
            baskets[row].remove(item)


def plain_max_min(baskets, sensitive, threshold):
    border, waiting = border_of(baskets, sensitive, threshold), list(sensitive)
    while waiting:
        waiting.sort(key=lambda one: (support(one, baskets), -len(one), sorted(one)))
        itemset = waiting.pop(0)
        while len(rows := [basket for basket in baskets if itemset <= basket]) >= threshold:
            weakest = {i: min(support(one, baskets) for one in border if i in one) for i in sorted(itemset)}
            tied = [item for item in weakest if weakest[item] == max(weakest.values())]
            sparing = (
                (basket, item)
                for item in tied
                for basket in rows
                if not any(item in b and b <= basket and support(b, baskets) == weakest[item] for b in border)
            )
            basket, item = next(sparing, (rows[0], tied[0]))
            basket.remove(item)


def random_case(seed, rows):
    rng = random.Random(seed)
    baskets = [set(rng.sample("abcdef", rng.randint(2, 5))) for _ in range(rows)] + [set("abcdef")]
    drawn = {frozenset(rng.sample("abcdef", rng.randint(2, 3))) for _ in range(3)}
    sensitive = [set(one) for one in drawn if not any(other < one for other in drawn)]
    settings = {"min_support": rng.randint(2, 2 + rows // 5), "remove": "items"}
    return baskets, sensitive, Problem(list(map(sorted, baskets)), sensitive=sensitive, **settings)


@pytest.mark.parametrize(("solver", "plain"), [("bba", plain_bba), ("max-min", plain_max_min)])
def test_the_border_methods_equal_their_plain_versions(solver, plain):
    for seed in range(20):
        baskets, sensitive, problem = random_case(seed, 25)
        plain(baskets, sensitive, problem.min_support)
        assert list(map(set, rulehide.solve(problem, solver=solver).released)) == baskets, seed


def test_max_accuracy_touches_the_fewest_transactions():
    for seed in range(15):
        baskets, sensitive, problem = random_case(seed, 8)
        most_spared = max(
            size
            for size in range(len(baskets) + 1)
            for spared in combinations(baskets, size)
            if all(support(one, spared) < problem.min_support for one in sensitive)
        )
        assert len(cuts(problem, "max-accuracy")) == len(baskets) - most_spared, seed


def test_answers_are_valid_under_every_option():
    answers = 0
    for problem in (basket_problem(seed, "items") for seed in range(40)):
        if problem.patterns == "itemsets":
            optimum = brute_force(problem)
            for result in (rulehide.solve(problem, solver=solver) for solver in BASELINES):
                if result.evaluation:
                    answers += 1
                    assert rulehide.evaluate(problem, result.removed_items).valid
                    assert result.cost_bound <= optimum[0] <= result.cost
                assert result.status != "infeasible" or optimum is None
    assert answers > 15


@pytest.mark.parametrize("solver", BASELINES)
def test_no_transaction_is_emptied_and_kept_rows_stay_whole(solver):
    assert cuts(problem_of("a ax ay b", "a", 3, keep_rows=[2]), solver) == {3: "a"}


@pytest.mark.parametrize("solver", BASELINES)
def test_other_problems_are_refused_by_name(solver):
    rows, rules = (problem_of("ab ab", "", 2, **more) for more in ({"remove": "rows"}, {"min_confidence": 1}))
    for problem in (paper_problem(), rows, rules):
        with pytest.raises(InputError, match=f"{solver} hides itemsets by removing items"):
            rulehide.solve(problem, solver=solver)


@pytest.mark.parametrize("solver", BASELINES)
def test_they_stop_at_the_deadline(solver):
    model = Model(problem_of("ab ab ab", "ab", 2), Deadline())
    with pytest.raises(Stopped):
        baseline_removal(solver, model, np.random.default_rng(0), Deadline(0))


def test_bba_gives_up_as_a_start_only_when_it_was_not_asked_for(monkeypatch):
    monkeypatch.setattr("rulehide.search.parameters.PARAMETERS.most_cells_unasked", 0)
    problem = problem_of("ab ab ab", "ab", 2)
    assert baseline_removal("bba", Model(problem, Deadline()), None, Deadline(), most_work=0) is None
    assert len(cuts(problem, "bba")) == len(cuts(problem, "local-search")) == 2
    with pytest.raises(InputError, match="bba hides itemsets"):
        rulehide.solve(paper_problem(), warm_start="bba")
