import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.data.sheet import Sheet
from rulehide.files.solution import solution_json, stored_solution
from rulehide.problem.records import Drift
from rulehide.verifier import Verifier, rows, table_recount
from rulehide.verifier.recount import counts_of, recount_of
from tests.brute import Definitions
from tests.problems import mixed_problem, paper_problem, random_problem

HARD_RULE = "A1=1 & A3=1 -> C=0"


def test_any_removal_is_scored_by_the_definitions():
    for seed in range(250):
        problem, rng = random_problem(seed), random.Random(seed)
        definitions = Definitions(problem)
        places = rng.sample(range(problem.table.rows), rng.randrange(problem.table.rows))
        by_rows = rulehide.evaluate(problem, problem.table.row_numbers[places])
        allowed = set(places) <= set(definitions.removable()) and len(places) <= definitions.most_removed()
        cost = definitions.cost(places)
        assert by_rows.valid == (allowed and cost is not None), seed
        assert cost in (None, by_rows.exact_cost), seed
        by_table = rulehide.evaluate(problem, released=by_rows.released.sample(frac=1, random_state=seed))
        assert (by_table.exact_cost, len(by_table.removed)) == (by_rows.exact_cost, len(places)), seed
        assert by_table.is_subset and by_table.valid >= by_rows.valid, seed


def test_limits_and_stricter_hiding_are_scored_by_the_definitions():
    verdicts = set()
    for seed in range(200):
        problem, rng = mixed_problem(seed), random.Random(seed)
        table, definitions, verifier = problem.table, Definitions(problem), Verifier(problem)
        for size in (1, 2, rng.randrange(table.rows)):
            places = rng.sample(range(table.rows), size)
            found, kept = verifier.evaluate(table.row_numbers[places]), definitions.kept(places)
            disclosed = [rule for rule in problem.sensitive if not definitions.is_hidden(rule, kept)]
            assert [change.rule for change in found.disclosed] == disclosed, seed
            assert found.within_limits == definitions.within_limits(kept), seed
            assert definitions.cost(places, must_hide=()) in (None, found.exact_cost), seed
            groups = [group for name in definitions.used for group in definitions.groups((), name)]
            assert found.drift.size == pytest.approx(max(abs(definitions.drift(g, kept)) for g in groups)), (
                seed
            )
            assert found.within_limits == all(
                meets(limit, table, places) for limit in problem.group_limits
            ), seed
            verdicts.add((found.within_limits, any(change.related for change in found.disclosed)))
    assert len(verdicts) == 4


def test_a_released_table_meets_the_limits_if_some_choice_among_equal_rows_does():
    for seed in range(200):
        problem, rng = mixed_problem(seed), random.Random(seed)
        verifier, table = Verifier(problem), problem.table
        free = [row for row in table.row_numbers.tolist() if row not in problem.keep_rows]
        by_rows = verifier.evaluate(rng.sample(free, min(len(free), rng.randint(1, 3))))
        by_table = verifier.evaluate_released(Sheet.from_frame(by_rows.released))
        assert by_table.within_limits >= by_rows.within_limits, seed
        kept = Definitions(problem).kept(table.positions(by_table.removed).tolist())
        assert by_table.within_limits == Definitions(problem).within_limits(kept), seed
        assert by_table.metrics == by_rows.metrics and by_table.drift.size == by_rows.drift.size, seed


def test_a_limit_on_a_dropped_column_is_confirmed_from_a_large_release():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(6, size=(3_000, 4)), columns=["region", "a", "b", "c"])
    gone = frame[frame.a == 0].groupby("region").head(40).index
    for most, expected in ((40, True), (39, False)):
        limit = rulehide.Limit(each="region", max_removed=most)
        problem = rulehide.Problem(frame, min_support=900, min_confidence=1, drop=["region"], limits=limit)
        found = rulehide.evaluate(problem, released=frame.drop(index=gone, columns="region"))
        assert (found.within_limits, found.is_subset, len(found.removed)) == (expected, True, 240)


def test_drift_and_the_measures_of_a_known_removal():
    found = rulehide.evaluate(paper_problem(["A1=0 -> C=1", "A3=0 -> C=1"], max_drift=0.25), [4, 5, 6])
    assert found.drift == Drift("A1", "0", 4 / 10, 1 / 7)
    assert not found.within_limits and "max_drift allows 25 points" in found.faults[-1]
    assert (len(found.disclosed), len(found.lost), len(found.ghost), len(found.preserved)) == (1, 2, 1, 1)
    assert found.metrics == {
        "hiding_failure": 0.5,
        "misses_cost": 1,
        "artificial_patterns": 0.5,
        "dissimilarity": 12 / 40,
    }
    change = next(c for c in found.value_changes if (c.column, c.value) == ("A3", "1"))
    assert (change.rows_before, change.rows_after) == (5, 3)
    assert (change.class_rates_before, change.class_rates_after) == ({"0": 0.6, "1": 0.4}, {"0": 1.0})


def test_a_drift_of_exactly_the_limit_is_allowed():
    for max_drift, expected in (("10%", True), (0.099999, False)):
        problem = paper_problem(max_drift=max_drift, drift_columns=["C"])
        assert rulehide.evaluate(problem, [4, 5, 6, 7, 1]).within_limits == expected


def test_an_edited_release_is_measured_as_it_stands():
    problem = paper_problem(HARD_RULE, limits=rulehide.Limit("A1=1", min_share=0.5))
    edited = problem.to_frame()
    edited.loc[[1, 2], "A1"] = "new"
    found = rulehide.evaluate(problem, released=edited)
    assert (found.drift, found.within_limits) == (Drift("A1", "1", 0.6, 0.4), False)
    assert found.metrics["dissimilarity"] == 4 / 40
    assert ("new", 0, 2) in [(c.value, c.rows_before, c.rows_after) for c in found.value_changes]


def test_a_copy_that_requires_fewer_rules_reports_the_others_without_fault():
    problem = paper_problem(["A1=0 -> C=1", "A3=0 -> C=1"])
    narrowed = problem.requiring(problem.sensitive[:1])
    found = rulehide.evaluate(narrowed.replace(max_removed=3), [4, 5, 6])
    assert found.valid and [change.rule for change in found.disclosed] == [problem.sensitive[1]]
    assert narrowed.sha256 != problem.sha256 and not rulehide.evaluate(problem, [4, 5, 6]).valid


@pytest.mark.parametrize(
    "shortcuts", [{"MANY_CONDITIONS": 0, "RARE": 1}, {"MANY_CONDITIONS": 0, "RARE": 3, "SMALL_CLASS": 1}]
)
def test_the_ways_of_mining_large_tables_follow_the_definition(monkeypatch, shortcuts):
    for name, value in shortcuts.items():
        monkeypatch.setattr(table_recount, name, value)
    monkeypatch.setattr(rows, "BITS_WORTH_GMP", 20)
    for seed in range(80):
        problem = random_problem(seed, rows=60).replace(patterns=["general-rules", "class-rules"][seed % 2])
        definitions, recounted = Definitions(problem), recount_of(problem.table, problem.table.counts)
        assert set(Verifier(problem).mined) == definitions.before, seed
        for rule, supporters, matching in definitions.rules[:10]:
            assert counts_of(rule, recounted) == (
                supporters.bit_count(),
                (matching - supporters).bit_count(),
            ), seed


def meets(limit, table, removed):
    members = table.matching(limit.items)[table.distinct_of_row]
    assert members.sum() == limit.rows
    kept = limit.rows - int(members[removed].sum())
    most = 1 if limit.demand.max_share is None else limit.demand.max_share
    return (
        kept >= limit.demand.fewest
        and (limit.demand.min_share or 0) <= Fraction(kept, table.rows - len(removed)) <= most
    )


def test_removing_row_8_creates_the_papers_ghost():
    ghosts = rulehide.evaluate(paper_problem(), [8]).ghost
    assert [(ghost.text, ghost.reason) for ghost in ghosts] == [("A1=1 & A2=0 -> C=0", "now_confident")]


def test_an_edited_release_is_scored_but_is_no_subset():
    problem = paper_problem(HARD_RULE)
    edited = rulehide.evaluate(problem, []).released
    edited.loc[[1, 2], "A1"] = "new"
    evaluation = rulehide.evaluate(problem, released=edited)
    assert (evaluation.is_subset, evaluation.valid, evaluation.disclosed) == (False, False, [])
    assert "A1=new -> C=0" in [ghost.text for ghost in evaluation.ghost]


@pytest.mark.parametrize("settings", [{}, {"ignore": ["age"]}, {"class_column": "age"}])
def test_a_release_of_bins_matches_whatever_the_column_is_for(settings):
    frame = pd.DataFrame({"age": [20, 25, 50, 60], "a": list("xxyy"), "c": list("ppqq")})
    problem = rulehide.Problem(frame, min_support=2, min_confidence=1, bins={"age": [30]}, **settings)
    released = frame.assign(age=["(-inf,30]"] * 2 + ["(30,inf)"] * 2).iloc[1:]
    evaluation = rulehide.evaluate(problem, released=released)
    assert (evaluation.is_subset, evaluation.removed_rows) == (True, [1])


def test_a_specialisation_that_surfaces_is_a_leak():
    rows = ["aax"] * 3 + ["abx"] * 3 + ["aby"] * 2 + ["bay"] * 4
    frame = pd.DataFrame(map(list, rows), columns=list("ABC"))
    problem = rulehide.Problem(
        frame, min_support=3, min_confidence=0.75, sensitive="A=a -> C=x", hide_by="either"
    )
    evaluation = rulehide.evaluate(problem, [4])
    assert evaluation.valid
    assert [leak.text for leak in evaluation.leaks] == ["A=a & B=a -> C=x"]
    assert evaluation.leaks[0] in evaluation.ghost


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ({"cost": 0, "cost_bound": 0}, "cost is 0, but should be 1"),
        ({"cost_bound": 0}, "cost and bound differ"),
        ({"removed_rows": [1]}, "not hidden"),
        ({"removed_bound": 4}, "removed_bound"),
        ({"ghost": [{"text": "A1=0 -> C=0"}]}, "list of ghost"),
        ({"instance_sha256": "0"}, "another table"),
    ],
)
def test_a_false_claim_is_rejected(claim, fault):
    problem = paper_problem(HARD_RULE)
    document = solution_json(rulehide.solve(problem))
    assert rulehide.verify(problem, stored_solution(document), exhaustive=True).optimality == "exhaustive"
    assert fault in " ".join(rulehide.verify(problem, stored_solution(document | claim)).faults)


def test_exhaustive_search_exposes_a_false_optimum():
    narrow = rulehide.solve(paper_problem(HARD_RULE, scope="supporting"))
    stored = replace(stored_solution(solution_json(narrow)), instance_sha256=None)
    assert rulehide.verify(paper_problem(HARD_RULE), stored).valid
    assert "cost 1" in rulehide.verify(paper_problem(HARD_RULE), stored, exhaustive=True).faults[0]


def test_a_frontier_point_is_not_confirmed_as_the_optimum():
    problem = paper_problem(HARD_RULE)
    fewest_rows, least_cost = rulehide.frontier(problem).points
    assert (fewest_rows.cost, least_cost.cost) == (2, 1)
    checked = rulehide.verify(problem, fewest_rows, exhaustive=True)
    assert (checked.valid, checked.optimality) == (True, "unchecked")
