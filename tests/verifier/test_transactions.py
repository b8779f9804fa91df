"""What the verifier does with transactions, beyond scoring the removals that brute force lists."""

import gzip
import pickle
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from rulehide import InputError, InternalError, Limit, Problem, Stopped
from rulehide.base.deadline import Deadline
from rulehide.base.errors import TooManyRules
from rulehide.data.layouts.baskets import list_column
from rulehide.data.sheet import Sheet
from rulehide.verifier import Verifier, rows
from rulehide.verifier.exhaustive import enumeration_is_quick, exhaustive_search
from rulehide.verifier.recount import counts_of, recount_of
from tests.brute import Definitions
from tests.mining.known_counts import KNOWN_COUNTS
from tests.problems import basket_problem, sheet_of


def baskets(lists):
    return Sheet((list_column("item", lists),))


def problem_of(lists, **settings):
    return Problem(baskets(lists), layout="baskets", **{"min_support": 2, **settings})


def pairs(text):
    """Each word is an id, and then the items of its transaction."""
    return sheet_of(["id", "item"], [(word[0], item) for word in text.split() for item in word[1:]])


def pairs_problem(**settings):
    encoding = {"layout": "pairs", "id_columns": "id", "item_column": "item"}
    return Problem(pairs("1ab 2ab 3abc 4c"), min_support=2, sensitive="{a, b}", **encoding, **settings)


@pytest.mark.parametrize(("name", "support", "confidence", "count"), KNOWN_COUNTS)
def test_it_mines_the_known_counts(shared, name, support, confidence, count):
    with (gzip.open if name.endswith(".gz") else open)(shared / "data/baskets" / name, "rt") as lines:
        lists = [line.strip().split("," if name.endswith(".csv") else None) for line in lines]
    problem = problem_of(lists, min_support=support, min_confidence=confidence)
    assert len(Verifier(problem).mined) == count
    assert not enumeration_is_quick(problem)


def test_it_mines_the_known_counts_of_the_small_shop(shared):
    lists = [line.split(",") for line in (shared / "cases/baskets/plain.csv").read_text().splitlines()]
    settings = ({}, {"min_confidence": 0.6}, {"min_confidence": 0.6, "max_consequent": 2})
    assert [len(Verifier(problem_of(lists, min_support=3, **s)).mined) for s in settings] == [12, 12, 15]


def test_long_sets_of_rows_are_counted_like_short_ones(monkeypatch):
    monkeypatch.setattr(rows, "BITS_WORTH_GMP", 10)
    for seed in range(15):
        problem = basket_problem(seed, rows=60)
        definitions, mined = Definitions(problem), Verifier(problem).mined
        assert set(mined) == definitions.before, seed
        recount = recount_of(problem.table, problem.table.counts)
        assert all(counts_of(rule, recount) == counts for rule, counts in mined.items()), seed


def test_a_specialisation_is_found_however_many_items_it_adds():
    lengths = set()
    for seed in range(60):
        rng = random.Random(seed)
        lists = [["x", "y"], *(["x", *rng.sample("abcde", rng.randint(2, 4))] for _ in range(25))]
        lists += [[*basket, "y"] for basket in rng.sample(lists, 8)]
        confidence, longest = Fraction(rng.randint(3, 7), 10), rng.choice([None, 2, 3, 4])
        problem = problem_of(lists, min_confidence=confidence, max_length=longest, sensitive="{x} => {y}")
        definitions, (rule,) = Definitions(problem), problem.sensitive
        showing = definitions.before & set(definitions.specialisations(rule))
        recount = recount_of(problem.table, problem.table.counts)
        found = recount.interesting_specialisation(rule, 2, confidence, longest, Deadline())
        assert found in (showing or {None}), seed
        lengths.add(found and len(found.body))
    assert None in lengths and max(lengths - {None}) > 3


def test_a_release_too_small_to_mine_is_refused():
    problem = problem_of([range(3_000), *[["a"]] * 9], min_support=0.5)
    with pytest.raises(TooManyRules):
        Verifier(problem).evaluate(range(2, 11))
    with pytest.raises(Stopped):
        Verifier(problem, Deadline(0))


@pytest.mark.parametrize(
    ("release", "removed", "is_subset"),
    [("4c 2ba", [1, 3], True), ("4c 5ab", [1, 2, 3], False), ("4c 3ab", [1, 2, 3], False)],
)
def test_released_rows_are_matched_by_id(release, removed, is_subset):
    found = Verifier(pairs_problem()).evaluate_released(pairs(release))
    assert (found.removed_rows, found.is_subset, found.valid) == (removed, is_subset, is_subset)


@pytest.mark.parametrize(
    ("release", "removed", "is_subset", "fault"),
    [
        ("4c 3abc 2b 1a", {1: "b", 2: "a"}, True, None),
        ("1a 2b 3ab 4c", {1: "b", 2: "a", 3: "c"}, True, "Transaction 3 loses 'c'"),
        ("2b 3abc 4c", {1: "ab", 2: "a"}, True, "has 3 of the 4 transactions"),
        ("1az 2b 3abc 4ca", {1: "b", 2: "a"}, False, "2 released transactions"),
        ("1a 2b 3abc 4c 5c", {1: "b", 2: "a"}, False, "1 released transactions"),
    ],
)
def test_an_edited_release_is_matched_by_id(release, removed, is_subset, fault):
    found = Verifier(pairs_problem(remove="items")).evaluate_released(pairs(release))
    assert {edit["row"]: "".join(edit["items"]) for edit in found.removed_items} == removed
    assert (found.is_subset, found.removed_rows) == (is_subset, [])
    assert found.valid if fault is None else fault in found.faults[0]


def test_without_ids_an_edited_release_is_matched_by_place():
    verifier = Verifier(problem_of(["ab", "ab", "c", "c"], sensitive="{a, b}", remove="items"))
    found = verifier.evaluate_released(baskets(["ab", "a", "c", "c"]))
    assert found.valid and [change.text for change in found.lost] == ["{b}"]
    swapped = verifier.evaluate_released(baskets(["c", "a", "ab", "cz"]))
    assert (swapped.is_subset, swapped.cost) == (False, 1)


def test_a_release_may_lack_the_columns_that_are_carried_along():
    frame = pd.DataFrame({"a": [1, 1, 0], "b": [1, 1, 1], "till": list("pqq")})
    limit = Limit("till=q", max_removed=0)
    problem = Problem(frame, layout="flags", ignore=["till"], min_support=2, sensitive="{a, b}", limits=limit)
    assert Verifier(problem).evaluate_released(Sheet.from_frame(frame.iloc[1:, :2])).valid
    assert not Verifier(problem).evaluate_released(Sheet.from_frame(frame.iloc[[0, 2]])).within_limits


def test_a_rate_in_a_dropped_column_is_confirmed_from_a_release():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(900, 3)), columns=["region", "a", "c"])
    gone = frame[frame.a == 0].groupby(["region", "c"]).head(20).index
    limit = Limit(each="region", rate_of="c=0", max_rate_drift=0.02)
    problem = Problem(frame, min_support=300, min_confidence=1, drop=["region"], limits=limit)
    verifier, released = Verifier(problem), frame.drop(index=gone, columns="region")
    assert verifier.evaluate(gone).within_limits
    assert verifier.evaluate_released(Sheet.from_frame(released)).within_limits
    skewed = verifier.evaluate_released(Sheet.from_frame(released[(released.c > 0) | (released.a > 0)]))
    assert "at a rate of" in skewed.faults[0]


@pytest.mark.parametrize(
    ("removal", "message"),
    [
        ([1, 2], "no row is removed"),
        ([[4, 0]], "4 does not hold 'a'"),
        ([[1, 9]], "item 9"),
        ([[5, 0]], "no row 5"),
    ],
)
def test_a_removal_of_what_is_not_there_is_refused(removal, message):
    with pytest.raises(InputError, match=message):
        Verifier(pairs_problem(remove="items")).evaluate(removal)


def test_it_finds_for_itself_what_hide_similar_adds():
    problem = pairs_problem(hide_similar=1)
    found = pickle.loads(pickle.dumps(Verifier(problem).evaluate([1])))
    assert [(proxy.text, proxy.overlap) for proxy in found.proxies] == [("{a, b}", 1), ("{a}", 1), ("{b}", 1)]
    problem.sensitive = problem.sensitive[:-1]
    with pytest.raises(InternalError, match="hide_similar"):
        Verifier(problem)


def test_many_copies_of_a_basket_are_searched_as_one():
    problem = problem_of(["ab"] * 60, min_support=30, sensitive="{a, b}", remove="items")
    assert [(found.cost, found.rows) for found in exhaustive_search(problem, Deadline())][-1] == (0, 31)
    wide = problem_of([range(40)] * 2, max_length=1, sensitive=[set(range(40))], remove="items")
    assert not enumeration_is_quick(wide)
    with pytest.raises(InputError, match="too large"):
        exhaustive_search(wide, Deadline())
