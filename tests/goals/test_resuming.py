"""A run goes on from a stored solution and certificate."""

import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.checker import check_certificate
from rulehide.goals.certifying import Certifier
from rulehide.goals.resuming import resume
from rulehide.search.options import Options
from rulehide.search.session import Session
from rulehide.search.workers import Until
from tests.checker.files import optimum
from tests.conftest import ROOT
from tests.problems import KINDS, paper_problem

OPTIONS = Options(warm_start="none", without=frozenset({"enumeration", "local-search"}))


def stopped_after(cores, problem, path, earlier=None):
    """A session that stops at so many new cores and writes its certificate."""
    session = Session(problem, OPTIONS, Deadline(), None)
    stored = earlier and resume(session, earlier)
    enough = len(session.model.cores) + cores
    certifier = Certifier(session, path, stored)
    certifier.leaving_time = lambda outer: Until(lambda: len(session.model.cores) >= enough, outer)
    certified = certifier.run()
    names = session.model.term_rules
    found = {
        frozenset(names[t] for t in core.terms)
        for core in session.model.cores
        if core.budget == problem.budget
    }
    return certified.bound, found


@pytest.mark.parametrize("kind", KINDS)
def test_runs_of_one_core_each_lose_none_and_reach_the_optimum(kind, tmp_path):
    resumed = 0
    for seed in range(20):
        problem = KINDS[kind](seed)
        if not (cost := optimum(problem)):
            continue
        bound, cores, earlier = 0, set(), None
        for run in range(4):
            path = tmp_path / f"{seed}-{run}.cert"
            higher, more = stopped_after(1 if run < 3 else 10**9, problem, path, earlier)
            assert bound <= higher == check_certificate(problem, path).bound <= cost, seed
            assert cores <= more, seed
            resumed += bool(cores)
            bound, cores, earlier = higher, more, path
            if bound == cost:
                break
        assert bound == cost, seed
    assert resumed


def test_a_finished_run_needs_no_search_and_an_older_certificate_serves(tmp_path):
    folder = ROOT / "instances/voting"
    problem = rulehide.read_instance(folder / "share.toml")
    first = rulehide.solve(problem, tie_break=False)
    for stored in (next(folder.glob("**/share*.cert*")), tmp_path / "0.cert"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.cert"
        result = rulehide.solve(
            problem, initial=first.removed_rows, resume=stored, certificate=path, tie_break=False
        )
        assert (result.status, result.certified_bound.bound) == ("optimal", first.cost)
        assert "cost" not in result.seconds


def test_a_certificate_of_another_problem_is_refused(tmp_path):
    rulehide.solve(paper_problem("A1=1 & A3=1 -> C=0"), certificate=tmp_path / "other.cert")
    with pytest.raises(rulehide.InputError, match="cannot go on from"):
        rulehide.solve(paper_problem("A1=0 -> C=1"), resume=tmp_path / "other.cert")
