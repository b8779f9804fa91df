"""What the search writes: a proof of the optimum or, wherever it stops, of a true bound."""

import pytest

import rulehide
from rulehide.base.choices import BASELINES, SOLVERS, TECHNIQUES
from rulehide.base.deadline import Deadline
from rulehide.checker import check_certificate
from rulehide.checker.proof import Proof
from rulehide.goals import certifying
from rulehide.problem.problem import Problem
from rulehide.search.cores import cdcl, oracle
from tests.checker.files import PROBLEMS, certified, is_true, load, optimum, small_problem
from tests.conftest import ROOT
from tests.problems import KINDS, PAPER_ROWS, paper_problem, sheet_of
from tests.stopping import Countdown, patient  # noqa: F401

RULE = "A1=1 & A3=1 -> C=0"
pytestmark = pytest.mark.usefixtures("patient")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof"


def voting(name):
    return rulehide.read_instance(ROOT / f"instances/voting/{name}.toml")


def only_fractions_would_do():
    """Each pair of three rows must lose one, and each pair must keep one. Half of every row would do."""
    return Problem(
        sheet_of("PQRSTUC", ["aabaabx", "abaabax", "baabaax", "cccaaax"]),
        min_support=2,
        min_confidence=1,
        sensitive=[f"{column}=a -> C=x" for column in "PQR"],
        keep_rules=[f"{column}=a -> C=x" for column in "STU"],
    )


@pytest.mark.parametrize(
    ("settings", "cost"), [({}, 1), ({"scope": "supporting"}, 2), ({"max_removed": 1}, None)]
)
def test_the_papers_example(path, settings, cost):
    problem = paper_problem(RULE, **settings)
    result = rulehide.solve(problem, certificate=path)
    assert result.certified_bound.bound == check_certificate(problem, path).bound == cost
    assert not result.certified_bound.shortfall and load(path)["version"] == 4


@pytest.mark.parametrize(
    "how",
    [
        *({"solver": name} for name in SOLVERS if name not in BASELINES),
        {"textbook": True},
        {"without": TECHNIQUES},
    ],
    ids=str,
)
def test_the_optimum_is_certified_whatever_the_solver(path, monkeypatch, how):
    # Alone and with no time limit, the local search would go on for long.
    monkeypatch.setattr("rulehide.search.local.method.LocalSearch.pursue", lambda *_: None)
    problem = paper_problem(RULE)
    result = rulehide.solve(problem, certificate=path, time_limit=None, tie_break=False, **how)
    assert result.certified_bound.bound == check_certificate(problem, path).bound == 1
    assert (result.evaluation.optimality == "certified") == (result.cost == 1)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_share_of_the_release_is_certified_by_the_thresholds_count(path, threads):
    problem = voting("share")
    result = rulehide.solve(problem, certificate=path, threads=threads, time_limit=None, tie_break=False)
    assert rulehide.verify(problem, result, certificate=path).optimality == "certified"
    assert any(atom[0] == "linear" and atom[3][3] for atom in load(path)["atoms"])


def test_a_least_share_may_be_that_of_the_support_threshold(path):
    sheet = sheet_of("AC", ["ax", "ax", "by", "by"])
    limit = rulehide.Limit(where="A=a", min_share=0.5)
    problem = Problem(sheet, min_support=0.5, min_confidence=1, sensitive="A=a -> C=x", limits=limit)
    assert certified(problem, path).bound is None


def test_only_whole_rows_make_this_infeasible(path):
    assert certified(only_fractions_would_do(), path).bound is None


@pytest.mark.parametrize("confidence", ["0.9", "0.90000000000000000000001"])
def test_many_rows_and_long_decimals(path, confidence):
    sheet = sheet_of(["A1", "A2", "A3", "C"], PAPER_ROWS * 5000)
    problem = Problem(
        sheet, min_support=10_000, min_confidence=confidence, sensitive=RULE, scope="supporting"
    )
    assert certified(problem, path).bound == rulehide.solve(problem, tie_break=False).cost > 0


def test_version_1_files_still_check():
    for name in ("voting-k3", "voting-share", "paper-options"):
        stem = ROOT / "tests/released/files" / name
        problem = rulehide.read_instance(stem.with_suffix(".toml"), data_dir=_tables(name))
        assert load(stem.with_suffix(".cert"))["version"] == 1
        checked = rulehide.verify(problem, f"{stem}.solution.json", certificate=stem.with_suffix(".cert"))
        assert checked.optimality == "certified"


def _tables(name):
    return ROOT / "instances" / name.split("-")[0]


@pytest.mark.parametrize(
    ("interrupts", "reason"), [(True, certifying.INTERRUPTED), (False, certifying.OUT_OF_TIME)]
)
def test_wherever_the_search_stops_there_is_a_true_bound_or_a_reason(path, interrupts, reason):
    problem, bounds = voting("k5"), set()
    with Countdown(10**9) as whole:
        cost = rulehide.solve(problem, threads=1, tie_break=False, certificate=path, deadline=whole).cost
    for step in range(13):
        path.unlink(missing_ok=True)
        with Countdown(whole.counted * step // 12, interrupts) as deadline:
            result = rulehide.solve(problem, threads=1, tie_break=False, certificate=path, deadline=deadline)
        if (proved := result.certified_bound) is None:
            assert not path.exists() and result.notes
            continue
        assert check_certificate(problem, path).bound == proved.bound <= min(cost, result.cost_bound)
        assert proved.shortfall == ("" if proved.bound == result.cost else reason)
        bounds.add(proved.bound)
    assert min(bounds) < max(bounds) == cost


def test_small_problems_stopped_anywhere_give_true_bounds(path):
    for seed in range(max(30, PROBLEMS // 10)):
        problem = small_problem(list(KINDS)[seed % len(KINDS)], seed)
        with Countdown(seed * 37 % 300) as deadline:
            proved = certified(problem, path, deadline)
        if proved is not None:
            assert is_true(proved.bound, optimum(problem)), seed
            assert proved.shortfall or proved.bound == optimum(problem), seed


def test_a_proof_past_the_checkers_limits_says_so(path, monkeypatch):
    monkeypatch.setattr(Proof, "is_too_large", lambda proof: len(proof.steps) > 1)
    proved = certified(paper_problem(RULE), path)
    assert (proved.bound, proved.shortfall) == (0, certifying.TOO_LARGE)


def test_a_bound_that_rests_on_cp_sat_is_reported_but_not_certified(path, monkeypatch):
    call = oracle.call

    def stuck_in_whole_rows(kernel, *args):
        if kernel is not cdcl.search or not args[6]:
            return call(kernel, *args)
        status = call(kernel, *args[:6], False, *args[7:])
        return cdcl.STUCK if status == cdcl.FOUND_POINT else status

    monkeypatch.setattr(oracle, "call", stuck_in_whole_rows)
    result = rulehide.solve(only_fractions_would_do(), certificate=path, threads=1, without="enumeration")
    assert result.status == "infeasible"
    assert (result.certified_bound.bound, result.certified_bound.shortfall) == (0, certifying.NOT_REPLAYABLE)


def test_certify_with_no_time_stops_and_writes_nothing(path):
    problem = paper_problem(RULE, max_removed=1)
    with pytest.raises(rulehide.Stopped):
        rulehide.certify(problem, rulehide.solve(problem), path, deadline=Deadline(0))
    assert not path.exists()
