"""The compiled miner finds what `mine_general` finds."""

from fractions import Fraction

import numpy as np
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.mining import general_releases as releases
from rulehide.mining.general import mine_general
from rulehide.mining.general_releases import ReleaseMiner
from tests.conftest import ROOT
from tests.problems import mixed_problem, random_problem
from tests.stopping import patient  # noqa: F401

pytestmark = pytest.mark.usefixtures("patient")


def agreed(table, counts, support, confidence, max_length=None):
    """How many rules both found."""
    expected = mine_general(table, support, confidence, max_length, counts=counts)
    rules = ReleaseMiner(table, confidence, max_length, 1).general(counts, support, Deadline()).rules
    assert sorted(rules) == sorted(expected)
    assert [len(rule.body) for rule in rules] == sorted(len(rule.body) for rule in rules)
    return len(rules)


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.setattr(releases, "mine_general", lambda *_: pytest.fail("The compiled walk gave up."))


def voting():
    return rulehide.read_instance(ROOT / "instances/voting/k1.toml").table


@pytest.mark.parametrize("make", [random_problem, mixed_problem])
def test_random_releases_with_repeated_rows(no_fallback, make):
    found = 0
    for seed in range(100):
        problem, rng = make(seed, rows=8 + seed), np.random.default_rng(seed)
        counts = rng.integers(0, problem.table.counts + 1)
        counts[0] = problem.table.counts[0]
        support = int(rng.integers(1, 3 + seed // 15))
        found += agreed(problem.table, counts, support, problem.min_confidence, problem.max_length)
    assert found > 400


def test_a_real_table_with_pauses(no_fallback, monkeypatch):
    monkeypatch.setattr(releases, "WORK_BETWEEN_CHECKS", 1000)
    table = voting()
    counts = np.random.default_rng(0).binomial(table.counts, 0.8)
    assert agreed(table, counts, 20, Fraction(19, 20)) > 100


@pytest.mark.parametrize(
    ("limit", "room"),
    [("MAX_RULES", 5), ("MAX_DEPTH", 2), ("MAX_DEPTH", 4), ("MAX_CONDITIONS", 5), ("MAX_WORDS", 10)],
)
def test_past_its_room_the_result_is_the_same(monkeypatch, limit, room):
    monkeypatch.setattr(releases, limit, room)
    table = voting()
    assert agreed(table, table.counts, 30, Fraction(19, 20)) > 50


def test_a_release_with_no_rows_has_no_rules():
    table = voting()
    assert not ReleaseMiner(table, Fraction(1, 2), None, 1).general(0 * table.counts, 0, Deadline()).rules
