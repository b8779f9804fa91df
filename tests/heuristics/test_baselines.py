"""The published methods that remove items: cases worked by hand, and plain versions on random baskets."""

import random
from fractions import Fraction
from itertools import combinations
from math import log10

import numpy as np
import pytest

import rulehide
from rulehide import InputError, Problem
from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.formulation.model import Model
from rulehide.heuristics.baselines import baseline_removal
from tests.brute import brute_force
from tests.problems import association_problem, basket_problem, paper_problem

FOR_ITEMSETS = ("max-accuracy", "max-min", "bba", "sif-idf")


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


def test_sif_idf_edits_the_transaction_that_is_most_like_the_sensitive_itemsets():
    # Of 7 rows, a is in 4, b in 3 and c in 4. ab must lose 2 supporters and ac 1, so the IDFs of a, b and c
    # are log(7/2), log(7/1) and log(7/3): 0.544, 0.845 and 0.368.
    # Row 1 scores 2/2 x 1.389 + 1/2 x 0.544 = 1.661. Row 2 scores 2/3 x (1.389 + 0.912) = 1.534, row 3
    # 2/4 x 1.389 + 1/4 x 0.544 = 0.831, and row 4 2/2 x 0.912 + 1/2 x 0.544 = 1.184.
    # So row 1 loses a, which both itemsets have. The IDFs stay the same, and row 2 loses it next.
    assert cuts(problem_of("ab abc abxy ac c c x", "ab ac", 2), "sif-idf") == {1: "a", 2: "a"}


def test_fhsar_on_the_example_in_spmfs_manual():
    # Rows 1, 3 and 4 have four items, and row 2 three. Item 1 is in two of the rules that row 1 supports, so
    # row 1 weighs 2/8, and so does row 3. Row 2 weighs 1/4, row 4 1/8, and row 5 2/16.
    # Row 1 loses 1, which hides the first two rules: each then has two supporters of the three needed.
    # 5 => 2 is left. Row 1 now weighs 1/4 and loses 2, as does row 2. Row 3 loses the 1 that it was queued
    # with, and then 2, which leaves 5 => 2 with two supporters.
    problem = Problem(
        list(map(list, ["1245", "235", "1245", "1235", "12345", "234"])),
        sensitive=["{4} => {1}", "{1, 2} => {4, 5}", "{5} => {2}"],
        **{"min_support": 0.5, "min_confidence": 0.6, "max_consequent": 2},
        **{"remove": "items", "hide_by": "either"},
    )
    assert cuts(problem, "fhsar") == {1: "12", 2: "2", 3: "12"}


def test_fhsar_stops_at_a_low_confidence_only_where_that_hides():
    baskets = list(map(list, ["ab", "abx", "abx", "abx", "b"]))
    problem = Problem(baskets, sensitive="{b} => {a}", min_support=2, min_confidence=0.7, remove="items")
    assert cuts(problem.replace(hide_by="either"), "fhsar") == {1: "a"}
    assert cuts(problem, "fhsar") == {1: "a", 2: "a", 3: "a"}


def test_fhsar_hides_every_rule_that_can_lose_its_supporters():
    """That includes one that comes back, as its confidence rises while another rule is hidden."""
    problems = (association_problem(seed) for seed in range(400))
    for problem in (one for one in problems if (one.patterns, one.remove) == ("rules", "items")):
        free = {"limits": (), "max_drift": None, "drift_columns": None, "keep_rules": (), "keep_rows": ()}
        free |= {"max_removed": "all", "hide_longer": False, "may_empty": True, "support_of": "original"}
        result = rulehide.solve(problem.replace(**free), solver="fhsar")
        assert result.evaluation and not result.disclosed, problem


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


def plain_sif_idf(baskets, sensitive, threshold):
    def idf(item):
        reduced = max(0, *(support(one, baskets) - threshold + 1 for one in sensitive if item in one))
        return log10(len(baskets) / max(1, support({item}, baskets) - reduced))

    def score(basket):
        parts = (len(one & basket) / len(basket) * sum(map(idf, one & basket)) for one in sensitive)
        return round(sum(parts), 12)

    while exposed := [one for one in sensitive if support(one, baskets) >= threshold]:
        basket = max((basket for basket in baskets if any(one <= basket for one in exposed)), key=score)
        items = sorted(set().union(*(one for one in exposed if one <= basket)))
        basket.remove(max(items, key=lambda item: sum(item in one for one in sensitive)))


def random_case(seed, rows):
    rng = random.Random(seed)
    baskets = [set(rng.sample("abcdef", rng.randint(2, 5))) for _ in range(rows)] + [set("abcdef")]
    drawn = {frozenset(rng.sample("abcdef", rng.randint(2, 3))) for _ in range(3)}
    sensitive = [set(one) for one in drawn if not any(other < one for other in drawn)]
    settings = {"min_support": rng.randint(2, 2 + rows // 5), "remove": "items"}
    return baskets, sensitive, Problem(list(map(sorted, baskets)), sensitive=sensitive, **settings)


@pytest.mark.parametrize(
    ("solver", "plain"), [("bba", plain_bba), ("max-min", plain_max_min), ("sif-idf", plain_sif_idf)]
)
def test_the_greedy_methods_equal_their_plain_versions(solver, plain):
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
            for result in (rulehide.solve(problem, solver=solver) for solver in FOR_ITEMSETS):
                if result.evaluation:
                    answers += 1
                    assert rulehide.evaluate(problem, result.removed_items).valid
                    assert result.cost_bound <= optimum[0] <= result.cost
                assert result.status != "infeasible" or optimum is None
    assert answers > 15


@pytest.mark.parametrize("solver", FOR_ITEMSETS)
def test_no_transaction_is_emptied_and_kept_rows_stay_whole(solver):
    assert cuts(problem_of("a ax ay b", "a", 3, keep_rows=[2]), solver) == {3: "a"}


@pytest.mark.parametrize("solver", FOR_ITEMSETS)
def test_an_answer_that_must_spare_a_last_item_is_kept_for_scoring_unless_it_may_empty(solver):
    problem = problem_of("a a a ax", "a", 2)
    result = rulehide.solve(problem, solver=solver)
    assert result.evaluation is None and len(result.rejected.disclosed) == len(result.rejected.faults) == 1
    assert len(cuts(problem.replace(may_empty=True), solver)) == 3


@pytest.mark.parametrize("solver", FOR_ITEMSETS)
def test_other_problems_are_refused_by_name(solver):
    rows, rules = (problem_of("ab ab", "", 2, **more) for more in ({"remove": "rows"}, {"min_confidence": 1}))
    for problem in (paper_problem(), rows, rules):
        with pytest.raises(InputError, match=f"{solver} hides itemsets by removing items"):
            rulehide.solve(problem, solver=solver)


@pytest.mark.parametrize("solver", FOR_ITEMSETS)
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
