"""The other goals, explanations, cross-checks and Ctrl-C, on problems whose answers are known."""

import json
import signal
import threading
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.data.sheet import Column, Sheet
from rulehide.formulation.clauses import Core
from rulehide.formulation.model import Model
from rulehide.goals.cross_check import CrossCheck
from rulehide.search.incumbents import Incumbents
from rulehide.search.options import Options
from tests.conftest import ROOT
from tests.problems import dense_voting, paper_problem, sheet_of, voting

HARD_RULE = "A1=1 & A3=1 -> C=0"


def test_max_cost_trades_cost_for_rows():
    for max_cost, expected in ((1, (1, 3)), ("1.9", (1, 3)), (2, (2, 2)), (10**20, (2, 2))):
        result = rulehide.solve(paper_problem(HARD_RULE), max_cost=max_cost)
        assert (result.status, result.cost, len(result.removed_rows)) == ("optimal", *expected)


def test_too_low_a_max_cost_is_named_with_the_least_that_would_do():
    result = rulehide.solve(paper_problem(HARD_RULE), max_cost=0.5)
    assert result.conflict == (f"hide {HARD_RULE}", "cost at most 0.5 (max_cost)")
    assert (result.status, result.remedies) == ("infeasible", (("max_cost", 1, 1),))


@pytest.mark.parametrize("goal", [{"max_cost": -1}, {"max_cost": "few"}, {"hide_most": "maybe"}])
def test_a_goal_that_cannot_be_meant_is_refused(goal):
    with pytest.raises(rulehide.InputError, match=next(iter(goal))):
        rulehide.solve(paper_problem(HARD_RULE), **goal)


@pytest.mark.parametrize("goal", [{"max_cost": 1}, {"hide_most": True}])
def test_a_certificate_refuses_another_goal_by_name(goal, tmp_path):
    problem, path = paper_problem(HARD_RULE), tmp_path / "proof.cert"
    result = rulehide.solve(problem, **goal)
    for call in (
        lambda: rulehide.solve(problem, certificate=path, **goal),
        lambda: rulehide.certify(problem, result, path),
        lambda: rulehide.verify(problem, result, certificate=ROOT / "instances/paper/rule3.cert"),
    ):
        with pytest.raises(rulehide.InputError, match=next(iter(goal))):
            call()
    assert not path.exists()


def test_hide_most_chooses_among_twenty_rules():
    """Each of ten rules B=b has one row to spare, and shares its rows with two of the sensitive rules."""
    rows = [[f"a{2 * b + a}", f"b{b}", "x"] for b in range(10) for a in (0, 0, 0, 1, 1, 1)]
    sensitive = [f"A=a{a} -> C=x" for a in range(20)]
    problem = rulehide.Problem(
        sheet_of("ABC", [*rows, ["z", "z", "y"]]),
        min_support=3,
        min_confidence=1,
        sensitive=sensitive,
        hide_below=2,
    )
    for max_cost, hidden in ((5, 15), (10, 20)):
        result = rulehide.solve(problem, hide_most=True, max_cost=max_cost, time_limit=None)
        assert (result.status, len(result.hidden), result.hidden_bound) == ("optimal", hidden, hidden)
        assert (result.cost, len(result.disclosed)) == (max_cost, 20 - hidden)
        assert len(result.removed_rows) == result.removed_bound == 2 * hidden


@pytest.mark.parametrize(
    ("goal", "forgery", "fault"),
    [
        ({"max_cost": 2}, {"max_cost": 1}, "its max_cost is 1"),
        ({"max_cost": 2}, {"removed_bound": 1}, "rows removed and bound differ"),
        ({"hide_most": True}, {"hidden_bound": 2}, "rules hidden and bound differ"),
        ({"hide_most": True}, {"hidden_bound": 0, "status": "feasible"}, "is below those that it hides"),
        ({"hide_most": True}, {"disclosed": []}, "list of disclosed rules is wrong"),
        ({"hide_most": True}, {"goal": "cost"}, "is not hidden"),
    ],
)
def test_verify_checks_what_each_goal_claims(goal, forgery, fault, tmp_path):
    problem = paper_problem([HARD_RULE, "A1=0 -> C=1"] if "hide_most" in goal else HARD_RULE, max_removed=3)
    path = tmp_path / "solution.json"
    rulehide.solve(problem, **goal).write_solution(path)
    assert rulehide.verify(problem, path, exhaustive=True).valid
    path.write_text(json.dumps(json.loads(path.read_text()) | forgery))
    assert fault in " ".join(rulehide.verify(problem, path).faults)


def test_a_conflict_names_the_limit_and_a_remedy_works():
    limit = rulehide.Limit(where="A3=1", max_removed=1)
    spare = rulehide.Limit(each="C", min_share=0.01)
    limited = rulehide.solve(paper_problem(HARD_RULE, limits=[spare, limit]))
    assert limited.conflict == (f"hide {HARD_RULE}", "remove at most 1 of the rows with A3=1 (limits)")
    assert limited.remedies == ()
    problem = paper_problem(HARD_RULE, max_drift=0.01, drift_columns=["A2", "C"], max_removed=2)
    result = rulehide.solve(problem)
    assert "(max_drift)" in result.conflict[-1]
    least = {setting: enough for setting, at_least, enough in result.remedies if at_least == enough}
    assert least["max_drift"] == Fraction(7, 40)
    assert rulehide.solve(problem.replace(max_drift=least["max_drift"])).status == "optimal"


def test_a_conflict_names_the_way_of_hiding():
    """Every row that matches the rule supports it, so only removing them all lowers its confidence."""
    result = rulehide.solve(paper_problem(HARD_RULE, hide_by="confidence", max_removed=2))
    assert result.conflict == (
        f"hide {HARD_RULE}",
        "remove at most 2 rows (max_removed)",
        "hide by confidence (hide_by)",
    )
    assert result.remedies == (("max_removed", 3, 3),)


def test_a_conflict_counts_items_where_items_go():
    problem = rulehide.Problem([["a", "b", "c"]] * 4, min_support=2, sensitive="{a, b}", remove="items")
    result = rulehide.solve(problem.replace(max_removed=2, scope="supporting"))
    assert result.conflict == ("hide {a, b}", "remove at most 2 items (max_removed)")
    assert result.remedies == (("max_removed", 3, 3),)
    kept = rulehide.solve(problem.replace(keep_rows=[1, 2])).conflict
    assert kept == ("hide {a, b}", "keep row 1 whole (keep_rows)", "keep row 2 whole (keep_rows)")


def test_a_large_removal_lists_smaller_releases_that_their_budgets_reach():
    result = rulehide.solve(paper_problem(HARD_RULE))
    assert result.smaller_releases == ((2, 2),)
    assert rulehide.solve(paper_problem(HARD_RULE, max_removed=2)).smaller_releases == ()


def test_a_cross_check_on_millions_of_rows_does_not_credit_highs():
    """HiGHS's floating point is not trusted there, and CP-SAT must not confirm itself."""
    counts = {"abx": 1_000_000, "acx": 250_000, "ecy": 900_000}
    small = sheet_of("ABC", list(counts))
    sheet = Sheet(
        tuple(Column(c.name, c.values, np.repeat(c.codes, [*counts.values()])) for c in small.columns)
    )
    problem = rulehide.Problem(sheet, min_support=1_000_000, min_confidence=0.999999, sensitive="A=a -> C=x")
    result = rulehide.solve(problem, solver="cpsat", cross_check=True, tie_break=False, time_limit=None)
    assert (result.status, result.cost) == ("optimal", 1)
    assert result.solver["cross_check"] == {"proved_by": ["cpsat"], "confirmed_by": ["cores"]}
    assert "(cores)" in result.notes[-1]


@pytest.mark.parametrize("first", ["auto", "cpsat"])
def test_a_cross_check_takes_no_core_on_trust(first):
    problem = paper_problem("A3=0 -> C=1")
    model, incumbents = Model(problem, Deadline()), Incumbents()
    model.cores.append(Core(frozenset({0}), problem.budget))
    incumbents.prove(problem.budget, 1)
    with pytest.raises(rulehide.InternalError, match="disagree"):
        CrossCheck(model, incumbents, replace(Options(), solver=first)).run(Deadline())


def ctrl_c_in(phase, press=lambda: signal.raise_signal(signal.SIGINT)):
    """A listener that presses it once, as soon as there is an answer."""
    pressed = []

    def listener(progress):
        if progress.phase.startswith(phase) and progress.cost is not None and not pressed:
            pressed.append(True)
            press()

    return listener


def raise_interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("problem", "phase", "options"),
    [
        (dense_voting, "cost", {}),
        (dense_voting, "cost", {"cross_check": True, "solver": "highs"}),
        (dense_voting, "cost", {"certificate": "proof.cert"}),
        (dense_voting, "rows", {"max_cost": 1000}),
        (dense_voting, "hide most", {"hide_most": True}),
        (voting, "cross check", {"cross_check": True}),
    ],
)
def test_ctrl_c_keeps_the_verified_answer_and_leaves_no_thread(
    problem, phase, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    before, handler = set(threading.enumerate()), signal.getsignal(signal.SIGINT)
    result = rulehide.solve(problem(), time_limit=None, on_progress=ctrl_c_in(phase), **options)
    assert (result.status, result.stop_reason) == ("feasible", "interrupted")
    assert set(threading.enumerate()) <= before and signal.getsignal(signal.SIGINT) is handler
    assert rulehide.verify(problem(), result).valid


def test_ctrl_c_outside_a_callback_is_caught_too():
    main = threading.main_thread().ident
    press = threading.Thread(target=signal.pthread_kill, args=(main, signal.SIGINT))
    result = rulehide.solve(dense_voting(), time_limit=None, on_progress=ctrl_c_in("cost", press.start))
    assert (result.status, result.stop_reason) == ("feasible", "interrupted")


def test_a_frontier_that_is_cut_short_gives_its_verified_points():
    problem = dense_voting()
    frontier = rulehide.frontier(problem, time_limit=None, on_progress=ctrl_c_in("cost", raise_interrupt))
    assert (frontier.complete, frontier.stop_reason) == (False, "interrupted")
    assert frontier.points and all(rulehide.verify(problem, point).valid for point in frontier.points)
