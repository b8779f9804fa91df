"""Kernels give the same results as Python and as machine code."""

import numpy as np
import pytest

from rulehide.base.deadline import Deadline
from rulehide.compiling.loading import call
from rulehide.formulation.model import Model
from rulehide.mining import general_releases as releases
from rulehide.search.cores import oracle
from rulehide.search.incumbents import Incumbents
from rulehide.search.local import moves
from tests.checker.files import certified
from tests.problems import KINDS, paper_problem
from tests.search.test_local_search import wander
from tests.stopping import patient  # noqa: F401


def small_problem(seed):
    return [*KINDS.values()][seed % len(KINDS)](seed, rows=6 + seed % 2)


def as_python(kernel, *args):
    with np.errstate(all="ignore"):
        return kernel(*args)


@pytest.mark.usefixtures("patient")
class TestPythonAndMachineCodeAgree:
    def test_on_proofs(self, monkeypatch, tmp_path):
        for seed in range(16):
            for run in (call, as_python):
                monkeypatch.setattr(oracle, "call", run)
                certified(small_problem(seed), tmp_path / run.__name__)
            assert (tmp_path / "call").read_bytes() == (tmp_path / "as_python").read_bytes(), seed

    def test_on_annealing(self):
        for seed in range(10):
            native, plain = (
                [
                    (r.removal.tolist(), r.totals.tolist(), r.urgency.tolist())
                    for _, r in wander(small_problem(seed), seed, run, 2)
                ]
                for run in (call, as_python)
            )
            assert native == plain, seed

    def test_on_descent(self, monkeypatch):
        points = {call: [], as_python: []}
        for run, seen in points.items():

            def recording(kernel, land, slope, *rest, run=run, seen=seen):
                run(kernel, land, slope, *rest)
                seen.append(slope.removal.tolist())

            monkeypatch.setattr(moves, "call", recording)
            model = Model(paper_problem("A1=1 & A3=1 -> C=0", min_support=0.2), Deadline())
            mover = moves.Mover(model, Incumbents(), np.random.default_rng(0), Deadline())
            list(mover.descend(0 * model.edit.capacity, moves.Descent(9, work=50_000)))
        assert points[call] == points[as_python] and any(points[call][-1])

    def test_on_mining(self, monkeypatch):
        for seed in range(20):
            problem, mined = KINDS["mixed" if seed % 2 else "plain"](seed), []
            for run in (call, as_python):
                monkeypatch.setattr(releases, "call", run)
                miner = releases.ReleaseMiner(problem.table, problem.min_confidence, problem.max_length, 1)
                mined.append(miner.general(problem.table.counts, 1, Deadline()))
            assert mined[0] == mined[1], seed
