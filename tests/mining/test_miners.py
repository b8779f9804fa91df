"""The search's miner and the verifier's, against the definition and against mlxtend."""

import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.mining import general as miner
from rulehide.mining.general import mine_candidates, mine_general
from rulehide.verifier import Verifier
from rulehide.verifier.recount import recount_of
from tests.brute import Definitions
from tests.conftest import ROOT
from tests.outside import interesting_by_mlxtend
from tests.problems import random_problem


def test_both_miners_follow_the_definition():
    for seed in range(300):
        problem = random_problem(seed, rows=random.Random(seed).choice([8, 30, 150]))
        expected = Definitions(problem).before
        assert {mined.rule for mined in rulehide.mine(problem)} == expected, seed
        assert set(Verifier(problem).mined) == expected, seed


@pytest.mark.parametrize(
    "settings",
    [
        {"MANY_VALUES": 0, "DISTINCT_PER_SLICE": 20},
        {"WORDS_WORTH_NARROWING": 0, "FAMILY_WORTH_NARROWING": 2, "SHARE_WORTH_NARROWING": 0.5},
        {"WORDS_WORTH_NARROWING": 0, "FAMILY_WORTH_NARROWING": 2, "SMALL_CLASS": 1},
    ],
)
def test_counting_only_the_rows_that_matter_gives_the_same_rules(monkeypatch, settings):
    problems = [random_problem(seed, rows=60) for seed in range(40)]
    candidates = [mine_candidates(problem.table, 2, None, Deadline()) for problem in problems]
    for name, value in settings.items():
        monkeypatch.setattr(miner, name, value)
    for problem, expected in zip(problems, candidates, strict=True):
        assert {mined.rule for mined in rulehide.mine(problem)} == Definitions(problem).before
        assert mine_candidates(problem.table, 2, None, Deadline()) == expected


@pytest.mark.parametrize(("values", "classes"), [(400, 2), (4, 30)])
def test_many_values_or_classes_are_mined_as_the_verifier_does(values, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(values, size=(3_000, 4)), columns=list("abcd"))
    frame["e"], frame["class"] = (
        frame["a"] // 3 + rng.integers(2, size=3_000),
        rng.integers(classes, size=3_000),
    )
    problem = rulehide.Problem(frame, min_support=2, min_confidence=0.7)
    mined = {found.rule for found in rulehide.mine(problem)}
    assert mined == set(Verifier(problem).mined)
    assert any(len(rule.conditions) > 1 for rule in mined)


def test_large_counts_of_equal_rows_are_counted_exactly():
    for seed in range(40):
        table = random_problem(seed, rows=40).table
        problem = rulehide.Problem(table, min_support=100_000, min_confidence=0.6)
        counts = np.random.default_rng(seed).integers(0, 300_000, len(table.counts))
        mined = mine_general(table, 100_000, Fraction(3, 5), counts=counts)
        for rule, (support, opponents) in mined.items():
            assert support == counts[table.supporting(rule)].sum()
            assert support + opponents == counts[table.matching(rule.body)].sum()
        recounted = recount_of(table, counts).mined(problem, Deadline())
        assert {table.name(rule): found for rule, found in mined.items()} == recounted


def test_no_removal_makes_a_rule_general_that_is_no_candidate():
    for seed in range(100):
        problem = random_problem(seed)
        definitions, table = Definitions(problem), problem.table
        candidates = set(map(table.name, mine_candidates(table, 1, problem.max_length, Deadline())))
        for kept in random.Random(seed).choices(range(1, definitions.everything + 1), k=20):
            assert definitions.general(kept) <= candidates, seed


@pytest.mark.parametrize(("support", "confidence"), [(0.4, 0.5), (0.25, 0.9), (0.3, 0.97)])
def test_voting_agrees_with_mlxtend(support, confidence):
    frame = pd.read_csv(ROOT / "instances/voting/voting.csv")
    interesting = interesting_by_mlxtend(frame, "party", support, confidence)
    general = {rule for rule in interesting if not any(map(rule.specialises, interesting))}
    mined = rulehide.mine(frame, min_support=support, min_confidence=confidence)
    assert {rule.rule: rule.support for rule in mined} == {rule: interesting[rule] for rule in general}
    if (support, confidence) == (0.4, 0.5):
        assert (len(general), len(interesting)) == (14, 71)


def test_threads_change_nothing():
    cells = np.random.default_rng(0).integers(4, size=(25_000, 10))
    table = rulehide.Problem(pd.DataFrame(cells), min_support=1, min_confidence=1).table
    alone, together = (list(mine_general(table, 100, Fraction(3, 10), threads=n).items()) for n in (1, 2))
    assert alone == together != []


def test_exploding_rules_are_refused_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 60)))
    with pytest.raises(rulehide.InputError, match=r"min_support.*max_length"):
        rulehide.mine(frame, min_support=2, min_confidence=0.9)
