import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.data.sheet import Column, Sheet
from tests.conftest import ROOT
from tests.outside import interesting_by_mlxtend
from tests.problems import paper_problem, random_problem, sheet_of

PAPER_OPTIMA = [
    ("A3=0 -> C=1", (0, 4), (0, 4)),
    ("A1=0 -> C=1", (0, 3), (0, 3)),
    ("A1=1 & A3=1 -> C=0", (1, 3), (2, 2)),
    ("A2=0 & A3=1 -> C=0", (0, 1), (0, 1)),
]


@pytest.mark.parametrize("solver", ["auto", "cpsat", "cbc", "highs", "exhaustive"])
@pytest.mark.parametrize(("rule", "of_any", "of_supporting"), PAPER_OPTIMA)
def test_the_papers_table(solver, rule, of_any, of_supporting):
    for scope, optimum in (("any", of_any), ("supporting", of_supporting)):
        result = rulehide.solve(paper_problem(rule, scope=scope), solver=solver)
        assert (result.status, result.cost, len(result.removed_rows)) == ("optimal", *optimum)


def test_the_papers_search_misses_the_optimum_and_does_not_claim_it():
    missed = rulehide.solve(paper_problem("A1=1 & A3=1 -> C=0"), solver="natwichai")
    assert (missed.status, missed.cost, missed.cost_bound) == ("feasible", 2, 0)
    assert rulehide.solve(paper_problem("A3=0 -> C=1"), solver="natwichai").status == "optimal"


@pytest.mark.parametrize("solver", ["exhaustive", "natwichai"])
def test_a_search_that_is_too_large_says_so(solver):
    with pytest.raises(rulehide.InputError, match="too large"):
        rulehide.solve(rulehide.read_instance(ROOT / "instances/mushroom/k3.toml"), solver=solver)


@pytest.mark.parametrize("scope", ["any", "supporting"])
def test_a_recipients_miner_finds_no_sensitive_rule(scope):
    frame = pd.read_csv(ROOT / "instances/voting/voting.csv")
    general = rulehide.mine(frame, min_support=0.4, min_confidence=0.5)
    for first in range(0, 12, 3):
        problem = rulehide.Problem(
            frame, min_support=0.4, min_confidence=0.5, sensitive=general[first : first + 2], scope=scope
        )
        assert set(problem.sensitive) <= set(interesting_by_mlxtend(frame, "party", 0.4, 0.5))
        found = interesting_by_mlxtend(rulehide.solve(problem).released, "party", 0.4, 0)
        assert not set(problem.sensitive) & set(found)


def test_the_release_keeps_the_callers_index_and_dtypes():
    frame = (
        pd.read_csv(ROOT / "instances/paper/table.csv")
        .astype({"A2": "category"})
        .set_axis(list("abcdefghij"))
    )
    result = rulehide.solve(
        rulehide.Problem(frame, min_support=2, min_confidence=0.9, sensitive=["A1=0 -> C=1"])
    )
    pd.testing.assert_frame_equal(result.released, frame.drop(frame.index[np.array(result.removed_rows) - 1]))


def test_solvers_agree_past_the_reach_of_brute_force():
    for seed in range(40):
        problem = random_problem(seed, rows=60)
        results = [rulehide.solve(problem, solver=solver, threads=1) for solver in ("auto", "cpsat")]
        assert results[0].status in ("optimal", "infeasible")
        assert len({(r.status, r.cost, r.removed_bound) for r in results}) == 1, seed


def test_solvers_agree_on_rules_too_long_to_write_out():
    """The class is the parity of six bits, so every general rule has six conditions or more."""
    rng = np.random.default_rng(0)
    cells = np.array([[*map(int, f"{n:06b}"), 0, n.bit_count() % 2] for n in range(64)] * 3)
    cells[:, 6] = rng.integers(2, size=len(cells))
    frame = pd.DataFrame(cells).add_prefix("c")
    general = rulehide.mine(frame, min_support=3, min_confidence=0.9)
    long = [rule for rule in general if len(rule.rule.conditions) == 6]
    problem = rulehide.Problem(frame, min_support=3, min_confidence=0.9, sensitive=long[:2], hide_below=1)
    results = [rulehide.solve(problem, solver=solver, warm_start="none") for solver in ("auto", "highs")]
    assert {(r.status, r.cost, r.removed_bound) for r in results} == {
        ("optimal", results[0].cost, len(results[0].removed_rows))
    }


@pytest.mark.parametrize("solver", ["auto", "cpsat", "cbc", "highs"])
@pytest.mark.parametrize(("shared_supporters", "cost"), [(2_999_999, 0), (3_000_000, 1)])
def test_one_row_in_ten_million_decides_the_cost(solver, shared_supporters, cost):
    """B=b has exactly the threshold's support, so it survives only if no row that it shares with A=a goes."""
    counts = {
        "abx": shared_supporters,
        "acx": 500_000,
        "dbx": 3_000_000 - shared_supporters,
        "ecy": 2_900_000,
        "fgy": 2_000_000,
        "fgx": 1_600_000,
    }
    small = sheet_of("ABC", list(counts))
    sheet = Sheet(
        tuple(Column(c.name, c.values, np.repeat(c.codes, list(counts.values()))) for c in small.columns)
    )
    problem = rulehide.Problem(sheet, min_support=3_000_000, min_confidence=0.999999, sensitive="A=a -> C=x")
    result = rulehide.solve(problem, solver=solver, warm_start="none", advice=False)
    assert (result.status, result.cost, result.removed_bound) == ("optimal", cost, 500_000 + cost)
