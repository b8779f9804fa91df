"""A run goes on from a stored solution and certificate."""

from dataclasses import replace

import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.checker import check_certificate
from rulehide.cli import main
from rulehide.goals.certifying import Certifier
from rulehide.goals.resuming import resume
from rulehide.search.options import Options
from rulehide.search.session import Session
from rulehide.search.workers import Until
from tests.checker.files import optimum
from tests.conftest import ROOT
from tests.problems import KINDS, paper_problem
from tests.search.test_hitting_tree import hitting_problem

OPTIONS = Options(warm_start="none", without=frozenset({"enumeration", "local-search"}))


def stopped_after(cores, problem, path, earlier=(), options=OPTIONS):
    """A session that stops at so many new cores and writes its certificate."""
    session = Session(problem, options, Deadline(), None)
    stored = [resume(session, one) for one in earlier]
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
        bound, cores, earlier = 0, set(), []
        for run in range(4):
            path = tmp_path / f"{seed}-{run}.cert"
            higher, more = stopped_after(1 if run < 3 else 10**9, problem, path, earlier)
            assert bound <= higher == check_certificate(problem, path).bound <= cost, seed
            assert cores <= more, seed
            resumed += bool(cores)
            bound, cores, earlier = higher, more, [path]
            if bound == cost:
                break
        assert bound == cost, seed
    assert resumed


def test_certificates_of_separate_runs_add_up(tmp_path):
    (problem, _), higher = hitting_problem(3), 0
    for cores in range(2, 8):
        paths = [tmp_path / f"{cores}-{seed}.cert" for seed in range(4)]
        runs = [
            stopped_after(cores, problem, path, (), replace(OPTIONS, seed=at))
            for at, path in enumerate(paths)
        ]
        bounds, found = zip(*runs, strict=True)
        bound, merged = stopped_after(0, problem, tmp_path / "merged.cert", paths)
        assert merged >= set().union(*found) and bound >= max(bounds)
        # The merged file alone gives all the cores again.
        assert stopped_after(0, problem, tmp_path / "again.cert", [tmp_path / "merged.cert"]) == (
            bound,
            merged,
        )
        higher += bound > max(bounds)
    assert higher


@pytest.mark.parametrize(
    "words",
    [
        "INPUT --resume ONE TWO",
        "INPUT --resume ONE --resume TWO",
        "--resume ONE TWO INPUT",
        "--resume TWO INPUT",
    ],
)
def test_the_command_takes_certificates_before_or_after_its_input(words, tmp_path, monkeypatch):
    files = {
        "INPUT": ROOT / "instances/voting/k5.toml",
        "ONE": tmp_path / "1.cert",
        "TWO": tmp_path / "2.cert",
    }
    for cores, name in enumerate(("ONE", "TWO"), start=1):
        stopped_after(cores, rulehide.read_instance(files["INPUT"]), files[name])
    read = []
    monkeypatch.setattr(
        "rulehide.goals.resuming.resume", lambda at, path: read.append(path) or resume(at, path)
    )
    assert main(["solve", "--no-tie-break", *(str(files.get(word, word)) for word in words.split())]) == 0
    assert read == [files[name] for name in ("ONE", "TWO") if name in words]


def test_the_command_still_needs_its_input(capsys):
    assert main(["solve", "--resume", "one.cert"]) == 2 and "required: INPUT" in capsys.readouterr().err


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
