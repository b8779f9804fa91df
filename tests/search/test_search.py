from fractions import Fraction

import pytest

import rulehide
from rulehide import backends
from rulehide.base.choices import BACKENDS, HEURISTICS
from rulehide.base.deadline import Deadline
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.goals.conflict import ConflictSearch
from rulehide.goals.cross_check import CrossCheck
from rulehide.search.incumbents import Incumbents
from rulehide.search.options import Options
from tests.brute import brute_force
from tests.problems import dense_voting, paper_problem, random_problem, sheet_of, voting
from tests.stopping import has_answer, patient, stopping_when  # noqa: F401

HARD_RULE = "A1=1 & A3=1 -> C=0"
pytestmark = pytest.mark.usefixtures("patient")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_the_warm_start_is_a_whole_solution_and_is_never_lost(monkeypatch, backend, heuristic):
    """tests/backends shows that a solver takes the start that it is given."""
    calls, solve = [], backends.solve
    monkeypatch.setattr(backends, "solve", lambda *call: calls.append(call) or solve(*call))
    alone = rulehide.solve(voting(), solver=f"{heuristic}-removal")
    result = rulehide.solve(
        voting(), solver=backend, warm_start=heuristic, tie_break=False, without=["cores", "local-search"]
    )
    name, program, run = calls[0]
    assert name == backend
    assert run.start[program.names.index("removed")] == len(alone.removed_rows)
    for row in program.linear_rows():
        total = row.coefficients @ run.start[row.variables]
        assert total == row.least if row.exactly else total >= row.least
    assert result.cost <= alone.cost
    assert result.solver["warm_start"] == alone.solver["name"] == f"{heuristic}-removal"


def test_each_heuristic_drops_what_it_says():
    rows = ["abx"] * 3 + ["acx"] * 2 + ["dcx"] * 4 + ["eey"] * 3
    problem = rulehide.Problem(sheet_of("ABC", rows), min_support=3, min_confidence=1, sensitive="A=a -> C=x")
    removed = {name: rulehide.solve(problem, solver=f"{name}-removal").removed_rows for name in HEURISTICS}
    assert removed["tr-a"] == [1, 2, 3, 4, 5]
    # B=c has support to spare and the higher counter, while B=b has neither.
    assert removed["tr-s"] == removed["lsa"] == [1, 4, 5]
    at_random = {
        tuple(rulehide.solve(problem, solver="nlsa-removal", seed=s).removed_rows) for s in range(12)
    }
    assert len(at_random) > 1 and {len(rows) for rows in at_random} == {3}


def test_initial_rows_are_used_if_they_hide_the_rules():
    problem = paper_problem(HARD_RULE)
    best = rulehide.solve(problem).removed_rows
    assert rulehide.solve(problem, solver="tr-a-removal", initial=best).cost == 1
    ignored = rulehide.solve(problem, initial=[1])
    assert ignored.cost == 1 and "not used" in ignored.notes[0]


@pytest.mark.parametrize("solver", ["auto", *BACKENDS])
def test_one_thread_and_a_seed_repeat_exactly(solver):
    problem = voting(support_of="released")
    runs = [rulehide.solve(problem, solver=solver, threads=1, seed=7, time_limit=None) for _ in range(2)]
    assert runs[0].stop_reason == "completed" and runs[0].removed_rows == runs[1].removed_rows


@pytest.mark.parametrize("solver", ["auto", *BACKENDS])
def test_cut_short_the_best_answer_is_honest(solver):
    problem, seen = dense_voting(), []
    result = rulehide.solve(problem, solver=solver, **stopping_when(has_answer, seen))
    assert (result.status, result.stop_reason) == ("feasible", "interrupted")
    assert result.cost_bound < result.cost and rulehide.verify(problem, result).valid
    assert seen[-1].cost >= result.cost


@pytest.mark.parametrize("solver", ["auto", *BACKENDS, "exhaustive", "natwichai"])
def test_nothing_to_hide_or_nothing_to_remove(solver):
    for problem in (paper_problem(scope="supporting"), paper_problem("A1=0 -> C=0", keep_rows=range(1, 11))):
        result = rulehide.solve(problem, solver=solver, warm_start="none")
        assert (result.status, result.cost, result.removed_rows) == ("optimal", 0, [])
    stuck = rulehide.solve(paper_problem(HARD_RULE, keep_rows=range(1, 11)), solver=solver)
    assert stuck.status == ("unknown" if solver == "natwichai" else "infeasible")


def test_no_time_gives_no_answer():
    result = rulehide.solve(voting(), time_limit=0)
    assert (result.status, result.stop_reason, result.cost, result.released) == (
        "unknown",
        "time_limit",
        None,
        None,
    )


def test_a_frontier_cut_short_still_has_points():
    frontier = rulehide.frontier(dense_voting(), **stopping_when(has_answer))
    assert not frontier.complete and frontier.points and frontier.points[-1].status == "feasible"


def test_cross_check_turns_a_false_core_or_bound_into_an_error():
    problem = paper_problem("A3=0 -> C=1")
    for cores in ([Core(frozenset({0}), problem.budget)], []):
        model, incumbents = Model(problem, Deadline()), Incumbents()
        model.cores += cores
        incumbents.prove(problem.budget, 1)
        with pytest.raises(rulehide.InternalError):
            CrossCheck(model, incumbents, Options()).run(Deadline())


def test_a_conflict_is_named_and_minimal():
    problem = paper_problem(["A1=0 -> C=1", HARD_RULE], keep_rows=[1, 3, 9], max_removed=8)
    result = rulehide.solve(problem)
    assert result.status == "infeasible"
    assert result.conflict == (f"hide {HARD_RULE}", "keep row 1 (keep_rows)", "keep row 3 (keep_rows)")


def test_random_conflicts_are_minimal_by_brute_force():
    def conflicts(problem, requirements):
        settings = {
            "sensitive": (),
            "keep_rules": (),
            "keep_rows": (),
            "max_removed": None,
            "hide_below": None,
        }
        for _, name, value in requirements:
            settings[name] = settings[name] + value if isinstance(value, tuple) else value
        return brute_force(problem.replace(**settings)) is None

    problems = [p for p in map(random_problem, range(150)) if p.scope == "any" and brute_force(p) is None]
    assert len(problems) > 10
    for problem in problems:
        search = ConflictSearch(problem)
        search.run(Deadline())
        assert conflicts(problem, search.conflict)
        assert not any(
            conflicts(problem, [r for r in search.conflict if r != one]) for one in search.conflict
        )


@pytest.mark.parametrize(
    ("claim", "verdict"), [(1, "confirmed"), (2, "refuted"), (0, "unattainable"), (0.5, "unattainable")]
)
def test_claims(claim, verdict):
    judged = rulehide.check_claim(paper_problem(HARD_RULE), claim)
    assert (judged.verdict, judged.claimed) == (verdict, Fraction(str(claim)))
    assert verdict != "refuted" or judged.result.cost < claim


def test_a_claim_between_bound_and_answer_is_undecided():
    judged = rulehide.check_claim(dense_voting(), 14, threads=1, **stopping_when(has_answer))
    assert judged.verdict == "undecided" and judged.result.cost_bound <= 14 <= judged.result.cost
