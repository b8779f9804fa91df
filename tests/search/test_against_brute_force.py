"""Seeded random problems of every kind, with every option."""

import random
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import accumulate, count, islice

import pytest

import rulehide
from rulehide.base.choices import TECHNIQUES
from rulehide.base.deadline import Deadline
from rulehide.checker import check_certificate
from rulehide.goals.conflict import ConflictSearch
from rulehide.search.options import Options
from rulehide.search.parameters import PARAMETERS
from tests.brute import (
    Definitions,
    brute_force,
    brute_frontier,
    brute_hide_most,
    brute_least_budget,
    brute_least_drift,
)
from tests.problems import ITEM_KINDS, KINDS, is_quick, random_problem
from tests.search.seeds import every_kind, generating_columns, seeds

# `auto` would enumerate tables this small, so "cores" is `auto` kept from that.
SOLVERS = {
    "auto": {},
    "cores": {"without": ["enumeration"]},
    **{name: {"solver": name} for name in ("cpsat", "cbc", "highs", "exhaustive")},
}
INEXACT = ["lsa-removal", "nlsa-removal", "tr-a-removal", "tr-s-removal", "natwichai", "local-search"]
MAX_COSTS = [0, 0, 0.5, 1, 1, 2, 3, 1000]


@cache
def case(kind, seed):
    problem = KINDS[kind](seed)
    return problem, brute_frontier(problem)


@cache
def case_that_may_empty(seed):
    problem = KINDS["basket-items"](seed).replace(may_empty=True, support_of="original")
    return problem, brute_frontier(problem)


@cache
def case_with_many_rules(kind, seed):
    problem, rng = case(kind, seed)[0].replace(disclosed_weight=None), random.Random(seed)
    general = sorted(Definitions(problem).before - set(problem.keep_rules), key=str)
    for rule in rng.sample(general, min(len(general), 3)):
        if is_quick(more := problem.replace(sensitive=[*problem.named, rule])):
            problem = more
    max_cost = rng.choice(MAX_COSTS)
    return problem, max_cost, brute_hide_most(problem, max_cost)


@pytest.fixture
def unexplained(monkeypatch):
    """Conflicts and remedies have their own test, and would take most of the time of the others."""
    monkeypatch.setattr(ConflictSearch, "run", lambda *_: None)


def removed(result):
    """Rows, or items."""
    return len(result.evaluation.removal)


def settings(solver, seed):
    """Half run cold, since a warm start is often already optimal on so few rows. Half have two threads."""
    start = "none" if seed % 2 else "best"
    threads = 1 + seed // 2 % 2
    return {"time_limit": None, "warm_start": start, "threads": threads, "advice": False, **SOLVERS[solver]}


def assert_optimal(kind, seed, solver, **options):
    problem, points = case(kind, seed)
    result = rulehide.solve(problem, **{**settings(solver, seed), **options})
    assert result.stop_reason == "completed", seed
    if not points:
        assert result.status == "infeasible", seed
        return result
    assert result.status == "optimal", seed
    assert (result.evaluation.exact_cost, removed(result)) == points[-1], seed
    assert result.fewest_rows_proved, seed
    for rows, cost in result.smaller_releases:
        assert rows < removed(result) and cost > result.cost, seed
        assert any(least <= Fraction(str(cost)) and size <= rows for least, size in points), seed
    return result


@pytest.mark.parametrize("solver", SOLVERS)
@every_kind
def test_solver_equals_brute_force(kind, solver, unexplained):
    for seed in seeds(4):
        assert_optimal(kind, seed, solver)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("setting", ["disclosed_weight", "may_empty"])
def test_the_settings_of_other_papers_equal_brute_force_with_certificates(
    setting, solver, unexplained, tmp_path
):
    for seed in seeds(3):
        problem, points = (
            case("other-papers", seed) if setting == "disclosed_weight" else case_that_may_empty(seed)
        )
        result = rulehide.solve(problem, certificate=tmp_path / "proof", **settings(solver, seed))
        found = result.evaluation and (result.evaluation.exact_cost, removed(result))
        assert (result.status, found) == (("optimal", points[-1]) if points else ("infeasible", None)), seed
        assert check_certificate(problem, tmp_path / "proof").bound == (found and found[0]), seed


@pytest.mark.parametrize("kind", ITEM_KINDS)
def test_generated_columns_equal_brute_force(kind, unexplained):
    for seed in seeds(20):
        if case(kind, seed)[0].remove == "items":
            with generating_columns(places=1 + seed % 3):
                assert_optimal(kind, seed, "cores", without=["enumeration", "local-search"])


def test_a_kind_that_needs_more_generated_columns_than_it_holds_still_ends(unexplained):
    with generating_columns(places=1):
        assert_optimal("basket-items", 1080, "cores", without=["enumeration", "local-search"], time_limit=60)


@every_kind
def test_several_core_searches_equal_brute_force_and_share_a_certificate(
    kind, unexplained, monkeypatch, tmp_path
):
    """With no wait for the helpers, the improver, or the questions about single terms."""
    for name in ("seconds_before_helpers", "easy_work", "many_singles"):
        monkeypatch.setattr(PARAMETERS, name, 0)
    for seed in seeds(6):
        how = {"threads": 3, "without": ["enumeration", "local-search"], "certificate": tmp_path / "proof"}
        result = assert_optimal(kind, seed, "cores", **how)
        assert result.certified_bound.bound == (result.evaluation and result.evaluation.exact_cost), seed


@every_kind
def test_several_core_searches_hide_as_much_as_the_exhaustive_search(kind, unexplained, monkeypatch):
    monkeypatch.setattr(PARAMETERS, "seconds_before_helpers", 0)
    for seed in seeds(2):
        problem, max_cost, _ = case_with_many_rules(kind, seed)
        how = {"hide_most": True, "max_cost": max_cost, "time_limit": None}
        alone = rulehide.solve(problem, solver="exhaustive", **how)
        helped = rulehide.solve(problem, threads=3, without=["enumeration", "local-search"], **how)
        assert (helped.status, helped.cost, helped.hidden_bound) == (
            alone.status,
            alone.cost,
            alone.hidden_bound,
        ), seed


@pytest.mark.parametrize("technique", TECHNIQUES)
@pytest.mark.parametrize("solver", ["cores", "highs"])
@every_kind
def test_no_technique_changes_the_optimum(kind, solver, technique, unexplained):
    for seed in seeds(1):
        assert_optimal(kind, seed, solver, warm_start="none", without=[technique, "enumeration"])


def test_cbc_does_not_prune_by_whole_steps_from_a_fractional_answer():
    problem = random_problem(415)
    result = rulehide.solve(problem, solver="cbc", warm_start="none", threads=1)
    assert (result.evaluation.exact_cost, result.removed_bound) == brute_frontier(problem)[-1]


@pytest.mark.parametrize("solver", ["cpsat", "cbc"])
@every_kind
def test_textbook_model_equals_brute_force(kind, solver, unexplained):
    for seed in seeds(1):
        assert_optimal(kind, seed, solver, warm_start="none", textbook=True)


@pytest.mark.parametrize("solver", ["auto", "cores", "cpsat", "highs"])
@every_kind
def test_another_solver_confirms_the_bound(kind, solver, unexplained):
    for seed in seeds(1):
        result = assert_optimal(kind, seed, solver, cross_check=True)
        ran = result.solver["cross_check"]
        assert not {solver, *ran["proved_by"]} & set(ran["confirmed_by"]), seed
        assert bool(ran["confirmed_by"]) == (result.cost != 0), seed


@pytest.mark.parametrize("solver", SOLVERS)
@every_kind
def test_frontier_equals_brute_force(kind, solver):
    for seed in seeds(2):
        problem, points = case(kind, seed)
        options = settings(solver, seed)
        del options["warm_start"], options["advice"]
        frontier = rulehide.frontier(problem, **options)
        assert [(p.evaluation.exact_cost, removed(p)) for p in frontier.points] == points, seed
        assert frontier.complete and frontier.stop_reason == "completed", seed
        assert all(point.status == "optimal" and point.fewest_rows_proved for point in frontier.points), seed


@pytest.mark.parametrize("solver", SOLVERS)
@every_kind
def test_fewest_rows_within_a_cost_equals_brute_force(kind, solver, unexplained):
    for seed in seeds(2):
        (problem, points), max_cost = case(kind, seed), random.Random(seed).choice(MAX_COSTS)
        result = rulehide.solve(
            problem, max_cost=max_cost, cross_check=seed % 7 == 1, **settings(solver, seed)
        )
        assert (result.goal, result.max_cost, result.stop_reason) == ("rows", max_cost, "completed"), seed
        if best := next((point for point in points if point[0] <= max_cost), None):
            assert result.status == "optimal", seed
            assert (result.evaluation.exact_cost, removed(result)) == best, seed
            assert (result.exact_bound, result.removed_bound) == best, seed
        else:
            assert result.status == "infeasible", seed


@pytest.mark.parametrize("solver", SOLVERS)
@every_kind
def test_hiding_most_equals_brute_force(kind, solver, unexplained):
    for seed in seeds(1 if solver in ("cpsat", "cbc", "highs") else 4):
        problem, max_cost, best = case_with_many_rules(kind, seed)
        result = rulehide.solve(
            problem, hide_most=True, max_cost=max_cost, cross_check=seed % 7 == 3, **settings(solver, seed)
        )
        assert (result.goal, result.stop_reason) == ("hidden", "completed"), seed
        assert result.status == ("optimal" if best else "infeasible"), seed
        if best:
            assert (len(result.hidden), result.evaluation.exact_cost, removed(result)) == best, seed
            assert (result.hidden_bound, result.exact_bound, result.removed_bound) == best, seed
            assert len(result.disclosed) == len(problem.sensitive) - best[0], seed


@every_kind
def test_verify_confirms_the_optimum_of_each_goal_and_rejects_a_worse_answer(kind, unexplained):
    for seed in seeds(1):
        goals_rejected(kind, seed)


def test_verify_rejects_a_worse_answer_for_each_goal(unexplained):
    rejected = accumulate((goals_rejected("plain", seed) for seed in range(100)), set.union)
    assert {"cost", "rows", "hidden"} in rejected


def goals_rejected(kind, seed):
    """Those for which a heuristic's answer was passed off as optimal, and was not."""
    rejected = set()
    problem, max_cost, _ = case_with_many_rules(kind, seed)
    for of, goal in (
        (case(kind, seed)[0], {}),
        (case(kind, seed)[0], {"max_cost": max_cost}),
        (problem, {"max_cost": max_cost, "hide_most": True}),
    ):
        best = rulehide.solve(of, **goal)
        checked = rulehide.verify(of, best, exhaustive=True)
        assert (checked.valid, checked.optimality) == (True, "exhaustive"), seed
        rough = rulehide.solve(of, solver="tr-a-removal", **goal)
        if rough.evaluation:
            assert rulehide.verify(of, rough, exhaustive=True).valid, seed
            cost, rows, hidden = rough.evaluation.exact_cost, removed(rough), len(rough.hidden)
            boast = replace(
                rough, status="optimal", exact_bound=cost, removed_bound=rows, hidden_bound=hidden
            )
            is_best = (cost, rows, hidden) == (best.exact_bound, best.removed_bound, len(best.hidden))
            assert rulehide.verify(of, boast).valid, seed
            assert rulehide.verify(of, boast, exhaustive=True).valid == is_best, seed
            denial = replace(rough, status="infeasible", evaluation=None, exact_bound=None)
            assert not rulehide.verify(of, denial, exhaustive=True).valid, seed
            rejected |= set() if is_best else {best.goal}
    return rejected


def conflicts(problem, requirements):
    """By brute force, on the problem with no other requirement."""
    given = {"sensitive": (), "keep_rules": (), "keep_rows": (), "limits": (), "drift_columns": ()}
    given |= {"max_removed": None, "hide_below": None, "hide_confidence_below": None}
    given |= {"scope": "any", "hide_longer": False, "hide_similar": None}
    given |= {"hide_by": "support" if problem.hide_by == "support" else "either"}
    if problem.remove == "items":
        given |= {"may_empty": True, "support_of": "original"}
    for _, name, value in requirements:
        given[name] = given[name] + value if isinstance(value, tuple) else value
    if not given["drift_columns"]:
        given |= {"drift_columns": None, "max_drift": None}
    rules, given["sensitive"] = given["sensitive"], problem.sensitive
    has_own = given.pop("thresholds", False)
    definitions = Definitions(problem.replace(**given, thresholds=None, hide_among=None).requiring(rules))
    if has_own:
        definitions.amounts = Definitions(problem).amounts
    return all(definitions.cost(removed) is None for removed in definitions.removals())


@pytest.mark.parametrize(("without", "by_default"), [((), 2), (("enumeration",), 1)])
@every_kind
def test_conflicts_are_minimal_and_remedies_are_least(kind, without, by_default):
    infeasible = (seed for seed in count() if not case(kind, seed)[1])
    for seed in islice(infeasible, len(seeds(by_default))):
        problem = case(kind, seed)[0]
        search = ConflictSearch(problem, Options(without=frozenset(without)))
        search.run(Deadline())
        assert search.is_minimal and conflicts(problem, search.conflict), seed
        for one in search.conflict:
            assert not conflicts(problem, [other for other in search.conflict if other != one]), seed
        least = {
            "max_removed": None if problem.max_removed is None else brute_least_budget(problem),
            "max_drift": None if problem.max_drift is None else brute_least_drift(problem),
        }
        expected = {name: (name, value, value) for name, value in least.items() if value is not None}
        assert search.remedies == expected, seed


def suits(solver, problem):
    has_share = any(
        threshold.is_share for rule in problem.sensitive for threshold in problem.thresholds_of(rule)
    )
    is_small = len(problem.sensitive) <= 5
    return solver != "natwichai" or (problem.remove == "rows" and is_small and not has_share)


@pytest.mark.parametrize("solver", INEXACT)
@every_kind
def test_heuristics_never_claim_too_much(kind, solver, unexplained):
    for seed in seeds(4):
        problem, points = case(kind, seed)
        if not suits(solver, problem):
            continue
        result = rulehide.solve(problem, solver=solver, threads=1)
        if not points:
            assert result.status in ("infeasible", "unknown"), seed
            continue
        assert result.exact_bound <= points[-1][0], seed
        if result.status == "optimal":
            assert result.evaluation.exact_cost == points[-1][0], seed
            assert result.removed_bound <= points[-1][1], seed


@pytest.mark.parametrize("solver", INEXACT)
@every_kind
def test_heuristics_that_choose_what_to_hide_never_claim_too_much(kind, solver, unexplained):
    for seed in seeds(2):
        problem, max_cost, best = case_with_many_rules(kind, seed)
        if not suits(solver, problem):
            continue
        result = rulehide.solve(problem, solver=solver, hide_most=True, max_cost=max_cost, threads=1)
        if best is None:
            assert result.status in ("infeasible", "unknown"), seed
        else:
            assert result.hidden_bound >= best[0] and result.stop_reason == "completed", seed
            assert result.status != "optimal" or len(result.hidden) == best[0], seed
            assert result.evaluation is None or rulehide.verify(problem, result).valid, seed


def test_for_itemsets_no_other_item_is_worth_removing():
    """Without limits, since taking any item from a basket may be a way to meet one."""
    problems = (
        KINDS["basket-items"](seed, rows=4 + seed % 2).replace(limits=(), max_drift=None, drift_columns=None)
        for seed in count()
    )
    small = (problem for problem in problems if problem.patterns == "itemsets" and problem.size <= 11)
    wider = 0
    for problem in islice(small, len(seeds(15))):
        result = rulehide.solve(problem, without="enumeration", threads=1)
        found = result.evaluation and (result.evaluation.exact_cost, removed(result))
        assert found == brute_force(problem, any_item=True)
        wider += len(Definitions(problem, any_item=True).removable()) > len(Definitions(problem).removable())
    assert wider > len(seeds(15)) / 2
