import hashlib
from dataclasses import fields
from inspect import signature

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide import InputError, Limit, Problem
from rulehide.base.settings import PROBLEM_SETTINGS, settings_in
from rulehide.data.data import Encoding
from rulehide.notation.rule_text import resolve_rule
from tests.problems import PAPER_CSV, PAPER_ROWS, paper_problem, random_problem

THRESHOLDS = {"min_support": 2, "min_confidence": 0.9}
HARD_RULE = "A1=1 & A3=1 -> C=0"


@pytest.fixture
def frame():
    return pd.DataFrame(map(list, PAPER_ROWS), columns=["A1", "A2", "A3", "C"])


def test_the_signature_is_the_table_of_settings():
    columns = {setting.name for setting in settings_in("columns")}
    assert columns | {"has_spaced_lists"} == {field.name for field in fields(Encoding)}
    assert set(signature(Problem).parameters) == {"data", *columns, *(s.name for s in PROBLEM_SETTINGS)}


def test_problems_with_no_new_key_keep_the_hashes_of_version_0_1():
    hashes = "".join(random_problem(seed).sha256 for seed in range(60))
    assert hashlib.sha256(hashes.encode()).hexdigest()[:16] == "6367da8a53a4634e"


def test_every_new_setting_changes_the_hash():
    changes = [
        {},
        {"hide_longer": True},
        {"hide_confidence_below": 0},
        {"hide_confidence_below": 0.5},
        {"max_drift": 0},
        {"max_drift": 0.1},
        {"max_drift": 0.1, "drift_columns": "C"},
        {"limits": Limit(each="C", max_removed=1)},
        {"limits": Limit("C=1", max_removed=1)},
        {"limits": Limit("C=1", min_share=0.5)},
        {"limits": Limit("C=1", max_share=0.5)},
    ]
    assert len({paper_problem(hide_by="either", **change).sha256 for change in changes}) == len(changes)


def test_a_dropped_column_is_hashed_only_if_a_limit_names_it(frame):
    shuffled = frame.assign(A2=frame.A2.to_numpy()[::-1])
    for limits, distinct in (((), 1), (Limit(each="A2", max_removed=1), 2)):
        problems = [Problem(f, drop="A2", limits=limits, **THRESHOLDS) for f in (frame, shuffled)]
        assert len({problem.sha256 for problem in problems}) == distinct
    assert problems[0].replace(limits=()).sha256 == Problem(frame, drop="A2", **THRESHOLDS).sha256


@pytest.mark.parametrize("where", ["A1=1 & C=0", "c = 0 and a1 = 1", "{A1=1,C=0}", {"C": 0, "A1": 1}])
def test_where_is_written_as_in_a_rule(where):
    (limit,) = paper_problem(limits=Limit(where, max_removed="50%")).group_limits
    assert (limit.rows, limit.demand.fewest, limit.text) == (
        3,
        2,
        "remove at most 50% of the rows with A1=1 & C=0",
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limits": Limit("A1=1")}, "requires nothing"),
        ({"limits": Limit(max_removed=1)}, "names no group"),
        ({"limits": Limit("A1=7", max_removed=1)}, "no value '7'"),
        ({"limits": Limit("A1=1 & B=1", max_removed=1)}, "no column 'B'"),
        ({"limits": Limit("A1=1 & A1=0", max_removed=1)}, "two values"),
        ({"limits": Limit("A1=1 -> C=0", max_removed=1)}, "Write it as"),
        ({"limits": Limit("A1", max_removed=1)}, "Write it as"),
        ({"limits": Limit(each="B", max_removed=1)}, "no column 'B'"),
        ({"limits": Limit(each="C", min_share=0.6, max_share=0.5)}, "above max_share"),
        ({"limits": Limit(each="C", min_share=30)}, "Did you mean 0.3"),
        ({"limits": "A1=1"}, "must be like Limit"),
        ({"max_drift": 5}, "Did you mean 0.05"),
        ({"max_drift": 0.1, "drift_columns": []}, "names no column"),
        ({"hide_confidence_below": 0.5}, "only with hide_by"),
        ({"hide_confidence_below": 0.95, "hide_by": "either"}, "above min_confidence"),
        ({"hide_longer": "no"}, "true or false"),
        ({"max_removed": 10**5000}, "ordinary size"),
        ({"rule_weights": [1]}, "must map rules"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        paper_problem(**settings)


@pytest.mark.parametrize(
    "index", [range(10), range(10, 0, -1), list("abcdefghij"), pd.date_range("2020", periods=10)]
)
def test_an_index_or_a_mask_names_those_rows(frame, index):
    frame.index = index
    mask = np.isin(np.arange(10), [3, 4])
    series = pd.Series(mask, index=frame.index)
    for rows in (
        frame.index[[3, 4]],
        mask,
        mask.tolist(),
        series,
        series[::-1],
        series.astype("boolean"),
        frame[mask],
        [4, 5],
    ):
        problem = Problem(frame, keep_rows=rows, **THRESHOLDS)
        assert problem.keep_rows == (4, 5)
        assert rulehide.evaluate(problem, rows).removed_rows == [4, 5]


def test_labels_that_name_no_certain_rows_are_refused(frame, tmp_path):
    (tmp_path / "t.csv").write_text(PAPER_CSV)
    from_file = rulehide.read_instance(tmp_path / "t.csv", keep_rows=frame.C == "0", **THRESHOLDS)
    assert (
        from_file.keep_rows
        == from_file.replace(keep_rows=from_file.to_frame().index[:3]).keep_rows
        == (1, 2, 3)
    )
    with pytest.raises(InputError, match="not given as a DataFrame"):
        from_file.replace(keep_rows=frame.index[[3]])
    for table, rows, message in (
        (frame, pd.Index([10]), "no label 10"),
        (frame, [True, False], "2 entries"),
        (pd.concat([frame, frame]), frame.index[[3]], "repeats"),
    ):
        with pytest.raises(InputError, match=message):
            Problem(table, keep_rows=rows, **THRESHOLDS)


def test_rules_may_be_rows_of_the_mined_frame(frame):
    mined = rulehide.mine(frame, **THRESHOLDS).to_frame()
    problem = Problem(frame, sensitive=mined[mined.support >= 4], keep_rules=mined.iloc[2], **THRESHOLDS)
    assert [rule.text for rule in problem.sensitive] == ["A3=0 -> C=1", "A1=0 -> C=1"]
    assert [rule.text for rule in problem.keep_rules] == [HARD_RULE]
    assert problem.supporters(HARD_RULE).tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="needs the column 'rule'"):
        problem.replace(sensitive=frame)


def test_rules_read_without_the_parser_are_those_that_it_reads():
    for seed in range(40):
        problem = random_problem(seed)
        for rule in problem.sensitive:
            assert resolve_rule(rule.text, problem.table) == resolve_rule(f"1. {rule}", problem.table) == rule
    frame = pd.DataFrame({"a": ["1", "1 & b=2"], "b": ["2", "2"], "c": ["x", "x"]})
    with pytest.raises(InputError, match="more than one way"):
        Problem(frame, sensitive="a=1 & b=2 -> c=x", **THRESHOLDS)


def test_python_shows_the_verdict_and_writes_the_release_with_bins_and_warnings(frame, tmp_path):
    problem = Problem(frame, sensitive=HARD_RULE, bins={"A2": [0.5]}, **THRESHOLDS)
    result = rulehide.solve(problem)
    assert str(result).startswith("OPTIMAL")
    with pytest.warns(UserWarning) as caught:
        result.write_release(tmp_path / "out.csv", release_bins=True)
    assert any("more than a quarter" in str(warning.message) for warning in caught)
    assert {str(warning.message) for warning in caught} <= set(result.warnings)
    written = pd.read_csv(tmp_path / "out.csv")
    assert (
        set(written.A2) == {"(-inf,0.5]", "(0.5,inf)"} and rulehide.evaluate(problem, released=written).valid
    )
    with pytest.raises(InputError, match="not hidden"):
        rulehide.evaluate(problem, []).write_release(tmp_path / "unsafe.csv")
    assert not (tmp_path / "unsafe.csv").exists()
