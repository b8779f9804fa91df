"""The default budget, in every exact solver, in `verify` and in certificates."""

import json
import lzma
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import count

import pytest

import rulehide
from rulehide.cli import main
from rulehide.files.solution import solution_json, stored_solution
from rulehide.search.cores.proof_log import packed
from tests.brute import brute_frontier, brute_hide_most
from tests.problems import KINDS, PAPER_CSV, paper_problem
from tests.search.seeds import seeds
from tests.search.test_against_brute_force import SOLVERS, settings, unexplained  # noqa: F401

pytestmark = pytest.mark.usefixtures("unexplained")
ROW_KINDS = [kind for kind in KINDS if kind != "basket-items"]


@cache
def case(seed):
    """A problem whose threshold is a share of the release, its budget, and the best (cost, rows) in that."""
    for attempt in count():
        problem = KINDS[ROW_KINDS[seed % len(ROW_KINDS)]](f"budget {seed} {attempt}")
        is_share = isinstance(problem.min_support, Fraction) and problem.support_of == "released"
        if is_share and problem.remove == "rows":
            break
    problem = problem.replace(max_removed=None)
    points, rows = brute_frontier(problem), problem.table.rows
    for budget in (rows // 4, rows // 2, 3 * rows // 4, rows - 1):
        if within := [point for point in points if point[1] <= budget]:
            return problem, budget, within[-1], points[-1]
    return problem, rows - 1, None, None


@cache
def tempting():
    """The seeds at which a larger release is cheaper."""
    return [seed for seed in range(60) if case(seed)[2] != case(seed)[3]]


@pytest.mark.parametrize("solver", SOLVERS)
def test_solver_equals_brute_force(solver):
    for seed in dict.fromkeys([*seeds(6), *tempting()[:3]]):
        problem, budget, best, _ = case(seed)
        result = rulehide.solve(problem, **settings(solver, seed))
        assert (result.budget, result.status) == (budget, "optimal" if best else "infeasible"), seed
        assert result.problem is problem and solution_json(result)["budget"] == budget, seed
        if best:
            assert (result.evaluation.exact_cost, len(result.removed_rows)) == best, seed
            assert result.exact_bound == best[0] and result.fewest_rows_proved, seed


def test_the_problems_meet_every_budget():
    quarters = {
        round(4 * budget / problem.table.rows) for problem, budget, best, _ in map(case, range(60)) if best
    }
    assert {1, 2, 3} <= quarters and len(tempting()) >= 3


def test_verify_and_certificates_speak_of_the_releases_within_it(tmp_path):
    proof, again = tmp_path / "proof.cert", tmp_path / "again.cert"
    for seed in dict.fromkeys([*seeds(4), *tempting()[:3]]):
        problem, budget, best, _ = case(seed)
        result = rulehide.solve(problem, certificate=proof, advice=False, threads=1)
        assert rulehide.verify(problem, result, exhaustive=True).optimality == "exhaustive", seed
        rulehide.certify(problem, result, again)
        for path in (proof, again):
            checked = rulehide.verify(problem, result, certificate=path)
            assert (checked.faults, checked.optimality, checked.budget) == ((), "certified", budget), seed
        resumed = rulehide.solve(problem, resume=proof, certificate=again, threads=1)
        assert resumed.certified_bound.bound == (best and best[0]), seed


def test_a_proof_within_the_budget_is_no_proof_beyond_it(tmp_path):
    proof = tmp_path / "proof.cert"
    for seed in tempting()[:3]:
        problem, budget, _, cheapest = case(seed)
        result = rulehide.solve(problem, certificate=proof, advice=False)
        assert "--max-removed all" not in str(result) and 'max_removed="all" lifts' in str(result)
        lifted = problem.replace(max_removed="all")
        assert lifted.sha256 == problem.sha256
        assert rulehide.verify(lifted, result, certificate=proof).optimality == "unchecked"
        assert rulehide.solve(lifted, resume=proof).evaluation.exact_cost == cheapest[0]
        boast = stored_solution({**solution_json(result), "budget": None})
        assert not rulehide.verify(problem, boast, exhaustive=True).valid
        assert f"at most {budget} rows" in rulehide.verify(problem, boast, certificate=proof).faults[0]
        document = json.loads(lzma.decompress(proof.read_bytes()))
        proof.write_bytes(packed(json.dumps({**document, "budget": None}).encode()))
        assert "rejected" in rulehide.verify(problem, boast, certificate=proof).faults[0]


def test_no_answer_within_a_quarter_is_not_infeasible():
    problem = next(
        problem for problem, budget, best, _ in map(case, count()) if best and budget > problem.size // 4
    )
    denial = replace(
        rulehide.solve(problem, advice=False), status="infeasible", evaluation=None, exact_bound=None
    )
    assert not rulehide.verify(problem, replace(denial, budget=problem.size // 4), exhaustive=True).valid


def test_under_hide_most_it_stays_a_quarter():
    for seed in seeds(6):
        problem = case(seed)[0]
        best = brute_hide_most(problem.replace(max_removed=problem.size // 4), 2)
        result = rulehide.solve(problem, hide_most=True, max_cost=2, **settings("cores", seed))
        assert (result.budget, result.status) == (problem.size // 4, "optimal" if best else "infeasible"), (
            seed
        )
        if best:
            assert (len(result.hidden), result.evaluation.exact_cost, len(result.removed_rows)) == best, seed
        assert rulehide.verify(problem, result, exhaustive=True).optimality == "exhaustive", seed


def test_what_it_does_not_bind():
    problem, budget, _, (cost, rows) = case(tempting()[0])
    assert rulehide.solve(problem, solver="local-search", advice=False).budget >= budget
    assert rulehide.solve(problem, solver="tr-s-removal").budget is None
    assert len(rulehide.solve(problem, max_cost=cost).removed_rows) == rows > budget
    assert len(rulehide.frontier(problem).points[-1].removed_rows) == rows
    assert rulehide.check_claim(problem, cost).verdict == "confirmed"
    assert not paper_problem(min_support=2).default_budgets
    assert not paper_problem(min_support=0.2, support_of="original").default_budgets
    assert not rulehide.Problem([["a", "b"]] * 8, min_support=0.5, remove="items").default_budgets


@pytest.mark.parametrize(
    ("top", "budgets"), [("format = 1", ()), ("format = 2", (2, 5, 7, 9)), ("", (2, 5, 7, 9))]
)
def test_only_format_1_has_no_default_budget(tmp_path, capsys, top, budgets):
    (tmp_path / "t.csv").write_text(PAPER_CSV)
    text = '[data]\npath = "t.csv"\n[mining]\nmin_support = 0.2\nmin_confidence = 0.9\n'
    (path := tmp_path / "t.toml").write_text(f'{top}\n{text}[hiding]\nrules = ["A1=0 -> C=1"]\n')
    problem = rulehide.read_instance(path)
    assert problem.default_budgets == problem.replace(min_support=0.3).default_budgets == budgets
    assert problem.sha256 == paper_problem("A1=0 -> C=1", min_support=0.2, max_removed=9).sha256
    rulehide.write_instance(problem, tmp_path / "again.toml")
    assert rulehide.read_instance(tmp_path / "again.toml").default_budgets == budgets
    for flags, has_budget in (([], bool(budgets)), (["--max-removed", "ALL"], False)):
        assert main(["solve", str(path), "--json", "--no-advice", *flags]) == 0
        solution = json.loads(capsys.readouterr().out)
        # At no cost, no larger release can be cheaper, so the verdict need not name the budget.
        assert ("budget" in solution, solution["cost"]) == (has_budget, 0)
    assert "Budget" not in str(rulehide.solve(problem, advice=False))
