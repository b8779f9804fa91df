import logging
import subprocess
import sys

import numpy as np
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.verifier import Verifier
from rulehide.verifier.exhaustive import (
    Enumeration,
    RemovableRows,
    Scorer,
    enumeration_is_quick,
    exhaustive_search,
)
from tests.brute import Definitions, brute_frontier, brute_hide_most
from tests.conftest import ROOT
from tests.problems import KINDS, basket_problem, mixed_problem, paper_problem, sheet_of
from tests.test_layers import VOCABULARY
from tests.verifier.test_every_kind import SEEDS

HARD_RULE = "A1=1 & A3=1 -> C=0"


@pytest.mark.parametrize("kind", KINDS)
def test_it_finds_the_frontier_of_brute_force(kind):
    for seed in SEEDS:
        problem = KINDS[kind](seed)
        enumeration, verifier = Enumeration(problem, Deadline()), Verifier(problem)
        found = [one for batch, _ in enumeration.improvements(Deadline()) for one in batch]
        least = {one.rows: one.cost * problem.cost_unit for one in found}
        assert [(cost, size) for size, cost in least.items()] == brute_frontier(problem), seed
        for one in found[-1:]:
            evaluation = verifier.evaluate(enumeration.named(one.removal))
            assert evaluation.valid, seed
            assert (evaluation.exact_cost, len(evaluation.removal)) == (least[one.rows], one.rows), seed


@pytest.mark.parametrize("kind", KINDS)
def test_it_hides_as_many_as_brute_force(kind):
    for seed in SEEDS[::5]:
        problem = KINDS[kind](seed)
        found = exhaustive_search(problem.requiring(()), Deadline(), hide_most=True)
        answers = [(one.hidden, one.cost * problem.cost_unit, one.rows) for one in found]
        best = min((a for a in answers if a[1] <= 1), key=lambda a: (-a[0], *a[1:]), default=None)
        assert best == brute_hide_most(problem, 1), seed


def test_it_lists_each_release_by_removing_items_once():
    for seed in SEEDS:
        problem = basket_problem(seed, "items")
        definitions, removals = Definitions(problem), Enumeration(problem, Deadline()).rows

        def edits(pairs, table=problem.table):
            lost = {row: tuple(item for its_row, item in pairs if its_row == row) for row, _ in pairs}
            return tuple(sorted((table.distinct_of_row[row - 1], items) for row, items in lost.items()))

        expected = {edits(definitions.numbered(removed).tolist()) for removed in definitions.removals()}
        found = [
            edits(removals.named(removal).tolist())
            for size, count in enumerate(removals.count(10**6))
            for removal in removals.ranked(np.full(count, size), np.arange(count))
        ]
        assert sorted(found) == sorted(expected), seed


def test_it_loads_neither_the_formulation_nor_the_miner():
    code = "import sys, rulehide.verifier.exhaustive; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("rulehide.")} == {
        *VOCABULARY,
        "verifier",
    }


def test_it_enumerates_even_where_a_plain_bound_would_do(caplog):
    problem = paper_problem(HARD_RULE, max_removed=1)
    result = rulehide.solve(problem, without=["enumeration"])
    with caplog.at_level(logging.INFO, "rulehide.verifier.exhaustive"):
        assert rulehide.verify(problem, result, exhaustive=True).optimality == "exhaustive"
    # Nothing, or one of the seven distinct rows.
    assert "The enumeration ended after 8 removals." in caplog.messages


def test_its_scores_are_the_verifiers_past_the_reach_of_brute_force():
    valid = 0
    for seed in range(25):
        problem, rng = mixed_problem(seed, rows=40).requiring(()), np.random.default_rng(seed)
        rows, verifier = RemovableRows(problem), Verifier(problem)
        removals = rng.binomial(rows.capacity, rng.uniform(0, 0.6, (6, 1)))
        costs, hidden = Scorer(problem, rows, "exhaustive", 6, Deadline()).score(removals, Deadline())
        for removal, cost, count in zip(removals, costs, hidden, strict=True):
            evaluation = verifier.evaluate(rows.named(removal))
            assert evaluation.valid == (cost < np.inf), seed
            if evaluation.valid:
                valid += 1
                assert (evaluation.exact_cost, len(evaluation.hidden)) == (
                    int(cost) * problem.cost_unit,
                    count,
                )
    assert valid > 30


def test_it_carries_on_from_batch_to_batch(monkeypatch):
    monkeypatch.setattr("rulehide.verifier.batches.CELLS_PER_BATCH", 50)
    frontier = rulehide.frontier(paper_problem(HARD_RULE), solver="exhaustive")
    assert frontier.complete and [(p.cost, p.removed_bound) for p in frontier.points] == [(2, 2), (1, 3)]


def test_it_counts_exactly_when_rows_are_many():
    """The rule's confidence is exactly the threshold until one more supporter than opponents goes."""
    sheet = sheet_of("AC", ["ax"] * 9_000 + ["ay"] * 1_000 + ["by"] * 10)
    problem = rulehide.Problem(
        sheet, min_support=5, min_confidence=0.9, sensitive="A=a -> C=x", hide_by="either", max_removed=3
    )
    assert [(found.cost, found.rows) for found in exhaustive_search(problem, Deadline())] == [(0, 1)]


@pytest.mark.parametrize("name", ["stall_small", "stall_wide"])
def test_auto_enumerates_tiny_tables_on_which_the_core_search_stalls(name):
    problem = rulehide.read_instance(ROOT / f"tests/search/cases/{name}.toml")
    assert enumeration_is_quick(problem)
    result = rulehide.solve(problem, time_limit=None)
    assert rulehide.verify(problem, result, exhaustive=True).optimality == "exhaustive"
    assert rulehide.frontier(problem, time_limit=None).complete


def test_many_rows_or_many_columns_are_not_quick():
    assert not enumeration_is_quick(rulehide.read_instance(ROOT / "instances/voting/k1.toml"))
    cells = np.random.default_rng(0).integers(2, size=(16, 300)).astype(str).tolist()
    wide = rulehide.Problem(sheet_of([f"c{at}" for at in range(300)], cells), min_support=1, min_confidence=1)
    assert not enumeration_is_quick(wide)
