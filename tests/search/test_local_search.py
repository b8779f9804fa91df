"""The local search: its counting, and what it adds to each solver."""

import numpy as np
import pytest

import rulehide
from rulehide.base.choices import BACKENDS, HEURISTICS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import Stopped
from rulehide.compiling.loading import call
from rulehide.formulation.model import Model
from rulehide.search.local import kernels
from rulehide.search.local.method import LocalSearch
from rulehide.search.local.pool import Pool, similarity_orders, standing_in
from rulehide.verifier import Verifier
from tests.problems import KINDS
from tests.search.seeds import every_kind, seeds
from tests.search.test_search import dense_voting, voting
from tests.stopping import Countdown, has_answer, patient, stopping_when  # noqa: F401

pytestmark = pytest.mark.usefixtures("patient")


def white_heat(budget):
    """So hot that nearly every move is taken."""
    chances = dict.fromkeys(
        ("urgency_gain", "urgency_decay", "focus", "swaps", "similar_swaps", "infeasible_moves"), 0.3
    )
    return kernels.Heat(
        temperature=100.0,
        exponentials=np.random.default_rng(0).exponential(size=4096),
        softness=2.0,
        per_breach=1.0,
        per_removed=0.0,
        budget=budget,
        enough=0,
        **chances,
    )


def wander(problem, seed, run=call, slices=6):
    """The model, and the release after each slice of random moves. The pool holds every possible ghost."""
    model = Model(problem, Deadline())
    if not len(model.edit.capacity):
        return
    pool = Pool(model, similarity_orders(model.edit, np.random.default_rng(seed)), Deadline())
    pool.add(model.candidates(Deadline()), Deadline())
    land, heat, journal = (
        pool.landscape(Deadline()),
        white_heat(problem.budget),
        np.empty((9999, 2), np.int64),
    )
    release = standing_in(land, 0 * model.edit.capacity, seed + 1)
    for _ in range(slices):
        run(kernels.anneal, land, release, heat, journal, int(release.totals[kernels.WORK]) + 20_000)
        yield model, release


@every_kind
def test_after_random_moves_it_counts_as_the_verifier_does(kind):
    """The kernels count the side effects. A trial adds the price of the secrets that show."""
    compared = set()
    for seed in seeds(14):
        problem = KINDS[kind](seed).replace(disclosed_weight=None)
        verifier = Verifier(problem, Deadline())
        for model, release in wander(problem, seed):
            if release.removal.sum() <= problem.budget:
                evaluation = verifier.evaluate(model.edit.named(release.removal))
                assert int(release.totals[kernels.COST]) * problem.cost_unit == evaluation.exact_cost, seed
                compared.add((seed, release.removal.tobytes(), evaluation.exact_cost > 0))
    assert sum(costs for *_, costs in compared) > len(seeds(14)) / 2


def test_a_pool_that_is_stopped_as_it_grows_lays_out_every_rule_that_rows_match():
    """Otherwise the kernels would count past the end of their arrays."""
    model = Model(dense_voting(), Deadline())
    ghosts = model.possible_ghosts(Deadline())
    for known in range(0, 300, 60):
        pool = Pool(model, similarity_orders(model.edit, np.random.default_rng(0)), Deadline())
        pool.add(ghosts[:known], Deadline())
        pool.landscape(Deadline())
        with pytest.raises(Stopped), Countdown(1) as deadline:
            pool.add(ghosts[: known + 70], deadline)
        land = pool.landscape(Deadline())
        matches = np.unpackbits((land.supports | land.bodies).view(np.uint8), axis=1, bitorder="little")
        assert matches.any() and not matches[:, len(land.weights) :].any()


def test_alone_it_improves_on_the_heuristics_and_claims_no_proof():
    problem = dense_voting()
    start = min(rulehide.solve(problem, solver=f"{name}-removal").cost for name in HEURISTICS)
    better = stopping_when(lambda progress: (progress.cost or start) < start)
    result = rulehide.solve(problem, solver="local-search", threads=1, **better)
    assert result.status == "feasible" and result.cost < start and rulehide.verify(problem, result).valid


def test_without_it_the_optimum_is_the_same_and_it_never_runs(monkeypatch):
    expected = rulehide.solve(voting(), time_limit=None)
    monkeypatch.setattr(LocalSearch, "__init__", lambda *_: pytest.fail("The local search was made."))
    for threads in (1, 2):
        result = rulehide.solve(voting(), without="local-search", threads=threads, time_limit=None)
        assert (result.status, result.cost, len(result.removed_rows)) == (
            "optimal",
            2,
            len(expected.removed_rows),
        )
    assert (
        rulehide.solve(dense_voting(), without="local-search", **stopping_when(has_answer)).status
        == "feasible"
    )


@pytest.mark.parametrize("solver", ["auto", *BACKENDS])
def test_cut_short_no_single_row_can_return_at_no_cost(solver):
    problem = dense_voting()
    verifier, start = Verifier(problem, Deadline()), rulehide.solve(problem, solver="tr-a-removal")

    def can_return(result):
        for row in result.removed_rows:
            after = verifier.evaluate(set(result.removed_rows) - {row})
            if after.valid and after.cost <= result.cost:
                return True
        return False

    result = rulehide.solve(problem, solver=solver, warm_start="tr-a", **stopping_when(has_answer))
    assert result.status == "feasible" and can_return(start) and not can_return(result)


def test_a_warm_start_that_breaks_a_limit_is_repaired():
    free, problem = voting(), voting(max_drift=0.02)
    for name in HEURISTICS:
        broken = rulehide.solve(free, solver=f"{name}-removal").removed_rows
        assert not rulehide.evaluate(problem, broken).within_limits
    result = rulehide.solve(problem, solver="local-search", threads=1, **stopping_when(has_answer))
    assert result.evaluation.within_limits and rulehide.verify(problem, result).valid


def test_one_thread_repeats_exactly_while_it_takes_turns_with_the_core_search(monkeypatch):
    step, runs = LocalSearch.step, []

    def counted_step(search, goal, deadline):
        runs[-1].append(search.work)
        if len(runs[-1]) == 25:
            limit.interrupt()
        return step(search, goal, deadline)

    monkeypatch.setattr(LocalSearch, "step", counted_step)
    for _ in range(2):
        limit = Deadline()
        runs.append([])
        result = rulehide.solve(dense_voting(), threads=1, seed=3, time_limit=None, deadline=limit)
        runs[-1] += [result.cost, result.cost_bound, result.removed_rows]
    assert runs[0] == runs[1] and runs[0][24] > 0
