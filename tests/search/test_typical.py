"""Among equal answers, the one that is released is drawn evenly."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.search.incumbents import Answer
from rulehide.search.typical import typical_answer
from tests.brute import Definitions
from tests.conftest import ROOT
from tests.problems import KINDS
from tests.search.seeds import every_kind, seeds

WIPE = pd.read_csv(ROOT / "tests/release/cases/wipe.csv")
SECRETS = ["marital=div -> income=low", "job=clerk -> income=low"]


def draw(model, start, rng):
    answer, columns = (
        typical_answer(model, start, rng, Deadline(), may_wait=True),
        model.edit.columns(Deadline()),
    )
    return answer, columns.named_at_random(columns.amounts(answer.removal), rng)


@pytest.mark.parametrize("solver", ["auto", "cpsat", "highs"])
def test_no_subgroup_is_emptied_where_an_equal_answer_spares_it(solver):
    """26 of the 120 divorced with a low income must go, so 4.3 of the 20 who are clerks do on average."""
    problem, clerks = rulehide.Problem(WIPE, min_support=95, min_confidence=0.8, sensitive=SECRETS), []
    for seed in range(12):
        result = rulehide.solve(problem, solver=solver, seed=seed, advice=False, threads=1)
        assert (result.cost, len(result.removed_rows), result.removed_bound) == (0, 26, 26)
        clerks.append((WIPE.loc[result.removed_index, "job"] == "clerk").sum())
    assert 3 <= np.mean(clerks) <= 6 and max(clerks) <= 10


@pytest.mark.parametrize("remove", ["rows", "items"])
def test_the_seed_says_which_of_equal_rows_go_and_their_order_does_not(remove):
    problem = rulehide.Problem([["a", "b"]] * 200, min_support=101, sensitive="{a, b}", remove=remove)

    def touched(seed):
        result = rulehide.solve(problem, seed=seed, advice=False, threads=1)
        return result.removed_rows or [one["row"] for one in result.removed_items]

    assert touched(0) == touched(0) != touched(1)
    assert 35 <= sum(row <= 100 for row in touched(0)) <= 65


@pytest.mark.parametrize("remove", ["rows", "items"])
def test_every_equal_answer_is_about_as_likely(remove):
    baskets = [list(basket) for basket in ("abc", "abc", "abd", "abd", "abe", "ab", "acd", "bcd", "cd", "ae")]
    problem = rulehide.Problem(baskets, min_support=4, sensitive="{a, b}", remove=remove, max_length=2)
    best, definitions = rulehide.solve(problem, tie_break=False).evaluation, Definitions(problem)
    removals = combinations(definitions.removable(), len(best.removal))
    equal = [
        one
        for one in removals
        if not definitions.empties_a_transaction(one) and definitions.cost(one) == best.cost
    ]
    model, rng, draws = Model(problem, Deadline()), np.random.default_rng(0), 12 * len(equal)
    start = Answer(best.cost, len(best.removal), model.edit.removal_of(best.removal))
    drawn = Counter(draw(model, start, rng)[1].tobytes() for _ in range(draws))
    assert drawn.keys() <= {definitions.numbered(one).tobytes() for one in equal} and len(equal) > 10
    assert len(drawn) >= 0.95 * len(equal) and max(drawn.values()) < 3 * 12


@every_kind
def test_a_draw_is_as_good_by_the_definitions(kind):
    moved = 0
    for seed in seeds(25):
        problem = KINDS[kind](seed, rows=30)
        if (found := rulehide.solve(problem, solver="tr-s-removal").evaluation) and len(found.removal):
            model, cost = Model(problem, Deadline()), int(found.exact_cost / problem.cost_unit)
            start = Answer(cost, len(found.removal), model.edit.removal_of(found.removal))
            answer, named = draw(model, start, np.random.default_rng(seed))
            drawn = rulehide.evaluate(problem, named)
            assert drawn.valid and drawn.exact_cost == answer.cost * problem.cost_unit <= found.exact_cost, (
                seed
            )
            assert len(named) <= len(found.removal), seed
            moved += not np.array_equal(answer.removal, start.removal)
    assert moved
