"""The miner of itemsets and association rules, against mlxtend and against published counts."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.compiling.loading import call
from rulehide.formulation.model import Model
from rulehide.mining import itemsets
from tests.compiling.test_compiling import as_python
from tests.conftest import ROOT
from tests.mining.known_counts import KNOWN_COUNTS
from tests.stopping import patient  # noqa: F401

pytestmark = pytest.mark.usefixtures("patient")


def mined(data, **settings):
    found = rulehide.mine(data, **settings)
    return {(frozenset(one.rule.body), frozenset(one.rule.head)): one.support for one in found}


@pytest.mark.parametrize("run", [call, as_python])
def test_random_baskets_agree_with_mlxtend(monkeypatch, run):
    monkeypatch.setattr(itemsets, "call", run)
    compared = 0
    for seed in range(24):
        rng = np.random.default_rng(seed)
        cells = rng.random((rng.integers(20, 90), 7)) < rng.uniform(0.3, 0.8, 7)
        frame = pd.DataFrame(cells.repeat(rng.integers(1, 2 + 9 * (seed % 2), len(cells)), axis=0))
        frame.columns, rows = list("abcdefg"), len(frame)
        support, longest, head = int(rows * rng.uniform(0.08, 0.25)), [None, 1, 2, 3][seed % 4], 1 + seed % 3
        settings = {"layout": "flags", "min_support": support, "max_length": longest}
        found = apriori(frame, min_support=(support - 0.5) / rows, use_colnames=True)
        counts = {items: round(share * rows) for share, items in found.itertuples(index=False)}
        expected = {(items, frozenset()): n for items, n in counts.items() if len(items) <= (longest or 7)}
        assert mined(frame, **settings) == expected, seed
        rules = association_rules(found, metric="confidence", min_threshold=0.59)
        expected = {
            (x, y): counts[x | y]
            for x, y in zip(rules["antecedents"], rules["consequents"], strict=True)
            if len(x) <= (longest or 7) and len(y) <= head and counts[x | y] >= Fraction(3, 5) * counts[x]
        }
        assert mined(frame, min_confidence=0.6, max_consequent=head, **settings) == expected, seed
        compared += sum(len(y) > 1 for _, y in expected)
    assert compared > 20


def count_in(path, **settings):
    return len(rulehide.mine(rulehide.read_instance(path, layout="baskets", **settings)))


def test_the_known_counts_of_twelve_baskets():
    path = ROOT / "tests/formats/baskets/plain.csv"
    assert count_in(path, min_support=3) == count_in(path, min_support=3, min_confidence=0.6) == 12
    assert count_in(path, min_support=3, min_confidence=0.6, max_consequent=2) == 15


@pytest.mark.parametrize(("name", "support", "confidence", "count"), KNOWN_COUNTS)
def test_the_known_counts_of_real_baskets(shared, name, support, confidence, count):
    assert count_in(shared / "data/baskets" / name, min_support=support, min_confidence=confidence) == count


def long_baskets():
    """Any one of them has a billion subsets, but no two share more than two items."""
    return [["a", "b", *(f"{basket}.{at}" for at in range(28))] for basket in range(10)]


@pytest.mark.parametrize("confidence", [None, 0.5])
def test_a_low_threshold_is_refused_by_name(confidence):
    with pytest.raises(rulehide.InputError, match=r"min_support.*max_length"):
        rulehide.mine(long_baskets(), min_support=1, min_confidence=confidence)


def test_a_tiny_candidate_release_is_abandoned_and_its_shortest_ghosts_are_learned():
    model = Model(rulehide.Problem(long_baskets(), min_support=0.5), Deadline())
    removal = model.edit.removal_of(np.arange(2, 11))
    assert not model.mined_after(removal, Deadline()).is_whole
    assert model.assess(removal, Deadline()) is None
    ghosts = [rule for rule in model.term_rules if rule not in model.mined]
    assert sum(len(rule.body) == 1 for rule in ghosts) == 28
