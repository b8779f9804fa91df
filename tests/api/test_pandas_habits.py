"""What a user of pandas expects."""

import re
import warnings
from fractions import Fraction

import pandas as pd
import pytest

import rulehide
from rulehide.base.settings import SETTINGS
from rulehide.base.wording import for_python
from tests.problems import PAPER_CSV, PAPER_ROWS, paper_problem, random_problem
from tests.reports.cases import skewed_evaluation

RULE = "A1=1 & A3=1 -> C=0"
SETTINGS_OF_PAPER = {"min_support": 2, "min_confidence": 0.9, "sensitive": RULE}


def paper(index=None):
    return pd.DataFrame([list(map(int, row)) for row in PAPER_ROWS], index, ["A1", "A2", "A3", "C"])


@pytest.mark.parametrize(
    "index", [None, list("jihgfedcba"), pd.MultiIndex.from_product([["x", "y"], range(5)])]
)
def test_dropping_the_removed_index_gives_the_release(index):
    frame = paper(index)
    result = rulehide.solve(rulehide.Problem(frame, **SETTINGS_OF_PAPER), threads=1)
    assert len(result.removed_index) == 3
    assert frame.drop(result.removed_index).equals(result.released)
    assert rulehide.evaluate(result.problem, result.removed_index).removed_rows == result.removed_rows


def test_the_removed_index_of_a_file_and_of_no_answer():
    problem = paper_problem(RULE)
    evaluation = rulehide.evaluate(problem, [1, 2])
    assert problem.to_frame().drop(evaluation.removed_index).equals(evaluation.released)
    assert rulehide.solve(problem.replace(max_removed=0), threads=1).removed_index is None


def test_a_label_that_a_kept_row_shares_is_refused():
    problem = rulehide.Problem(paper([0, 0, *range(2, 10)]), **SETTINGS_OF_PAPER)
    assert list(rulehide.evaluate(problem, [1, 2]).removed_index) == [0, 0]
    with pytest.raises(rulehide.InputError, match="reset_index"):
        _ = rulehide.evaluate(problem, [2, 3]).removed_index


def test_rows_without_a_class_are_warned_of_once():
    frame = paper()
    frame["C"] = frame["C"].mask(frame.index == 4)
    with pytest.warns(UserWarning, match="'C' is missing in 1 of 10 rows") as caught:
        problem = rulehide.Problem(frame, **SETTINGS_OF_PAPER)
        problem.replace(min_support=3)
        rulehide.Problem(frame, **SETTINGS_OF_PAPER, missing="drop-row")
    assert [warning.filename for warning in caught] == [__file__]
    assert list(rulehide.evaluate(problem, [1, 6]).removed_index) == [0, 5]


@pytest.mark.parametrize(
    ("command", "python"),
    [
        ("Use --max-drift, as in --max-drift 5%.", 'Use `max_drift`, as in max_drift="5%".'),
        ("Use --support-of released.", 'Use support_of="released".'),
        ("--max-removed 12 would do", "max_removed=12 would do"),
        ("--hide-longer leaves none", "hide_longer=True leaves none"),
        ("use --no-header or --columns;", "use header=False or `columns`;"),
        ("it is the class (--class)", "it is the class (`class_column`)"),
        ("rulehide frontier shows", "rulehide.frontier() shows"),
        ("The table's column 'a --drop': --drop it", "The table's column 'a --drop': `drop` it"),
        ("option=--drop -> c=x, --dropped", "option=--drop -> c=x, --dropped"),
    ],
)
def test_flags_become_arguments(command, python):
    assert for_python(command) == python


def test_every_setting_is_reworded():
    assert all(re.match(rf"`?{s.name}\b", for_python(s.flag)) for s in SETTINGS)


def test_python_hears_of_no_flag(tmp_path):
    problem = skewed_evaluation().problem.replace(
        min_support="21%", min_confidence=0.6, support_of="original"
    )
    evaluation = rulehide.evaluate(problem, range(1, 11))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluation.write_release(tmp_path / "release.csv")
    issued = " ".join(str(warning.message) for warning in caught)
    for text in (issued, " ".join(evaluation.warnings), str(evaluation), evaluation._repr_html_()):
        assert "support_of=" in text and "--support" not in text
    with pytest.raises(rulehide.InputError, match="Use `min_support`"):
        rulehide.read_instance(tmp_path / "release.csv")


def test_a_problem_shows_its_size_and_settings_briefly():
    assert repr(paper_problem(RULE, max_drift="5%", keep_rows=range(4, 10))).splitlines() == [
        "<Problem with rows: 10, attributes: 3, sensitive rules: 1",
        "  class_column='C'",
        "  min_support=2",
        "  min_confidence=0.9",
        f"  sensitive=['{RULE}']",
        "  keep_rows=[4, 5, 6, ...]",
        "  max_drift=0.05>",
    ]


def test_a_frontier_plots_itself(tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    frontier = rulehide.frontier(paper_problem(RULE), threads=1)
    axes = frontier.plot(tmp_path / "frontier.svg")
    assert axes.lines[0].get_xydata().tolist() == [[2, 2], [3, 1]]
    assert "<svg" in (tmp_path / "frontier.svg").read_text() and not pyplot.get_fignums()
    assert frontier.plot(ax=axes) is axes
    assert frontier.plot().figure is pyplot.gcf()
    pyplot.close()


def written_and_read(problem, path):
    rulehide.write_instance(problem, path)
    return rulehide.read_instance(path)


@pytest.mark.parametrize("seed", range(25))
def test_a_written_instance_has_the_same_hash(seed, tmp_path):
    problem = random_problem(seed)
    assert written_and_read(problem, tmp_path / "p.toml").sha256 == problem.sha256


@pytest.mark.parametrize(
    ("settings", "table"),
    [
        ({}, "p.table.csv"),
        ({"missing": "value"}, "p.table.csv"),
        ({"missing_values": ["NA"]}, "p.table.parquet"),
        ({"min_support": 1.0, "min_confidence": "0.1234567890123456789012"}, "p.table.csv"),
        ({"drop": "âge", "limits": rulehide.Limit(each="âge", max_removed="50%")}, "p.table.csv"),
    ],
)
def test_a_frame_is_written_beside_its_instance(settings, table, tmp_path):
    frame = paper(list("abcdefghij")).assign(
        âge=[20.5, None, *range(30, 38)],
        note=['a;"b"', None, "=1+1", "x\ny", "NA", "", "1,5", "01", "?", " é "],
        flag=[True, False] * 5,
        day=pd.date_range("2020-01-01", periods=10),
    )
    problem = rulehide.Problem(frame, **{**SETTINGS_OF_PAPER, "bins": {"âge": 2}, **settings})
    assert written_and_read(problem, tmp_path / "p.toml").sha256 == problem.sha256
    assert {path.name for path in tmp_path.iterdir()} == {"p.toml", table}


def test_a_table_from_a_file_is_named_and_must_be_unchanged(tmp_path):
    table, folder = tmp_path / "t.txt", tmp_path / "instances"
    table.write_text(PAPER_CSV.partition("\n")[2].replace(",", ";"))
    folder.mkdir()
    problem = rulehide.read_instance(table, columns=["A1", "A2", "A3", "C"], **SETTINGS_OF_PAPER)
    assert written_and_read(problem, folder / "p.toml").sha256 == problem.sha256
    assert 'path = "../t.txt"' in (folder / "p.toml").read_text()
    table.write_text(table.read_text() + "1;1;1;1\n")
    with pytest.raises(rulehide.InputError, match="another problem"):
        rulehide.write_instance(problem, folder / "q.toml")
    assert [path.name for path in folder.iterdir()] == ["p.toml"]


def test_what_no_instance_file_can_hold_is_refused(tmp_path):
    with pytest.raises(rulehide.InputError, match="min_confidence has 2/3"):
        rulehide.write_instance(paper_problem(RULE, min_confidence=Fraction(2, 3)), tmp_path / "p.toml")
    with pytest.raises(rulehide.InputError, match=r"end in \.toml"):
        rulehide.write_instance(paper_problem(RULE), tmp_path / "p.csv")
    assert not list(tmp_path.iterdir())
