import json

import numpy as np
import pandas as pd
import pytest

from rulehide.base.errors import InputError
from rulehide.data import encoding
from rulehide.formats.tables import read_sheet
from rulehide.problem.problem import Problem
from rulehide.release.hints import table_hints
from tests.formats.tools import items, saved, table_of


def problem(data, **settings):
    return Problem(data, min_support=1, min_confidence=1, **settings)


def bins_of(numbers, bins, **settings):
    table = table_of(["n", "c"], *([number, "x"] for number in numbers), bins={"n": bins}, **settings)
    return [conditions.get("n") for conditions, _ in items(table)], json.loads(
        json.dumps(table.encoding.bins)
    )["n"]


def test_cut_points_compare_exactly():
    labels, cuts = bins_of(["28.42", "28.420000000000000001", "4e1", "40,5", "?", "-0"], [40, 28.42, 40.0])
    assert labels == ["(-inf,28.42]", "(28.42,40]", "(28.42,40]", "(40,inf)", None, "(-inf,28.42]"]
    assert cuts == [28.42, 40]


def test_stored_cut_points_give_the_same_bins():
    numbers = ["0.10000000000000000001", "0.10000000000000000002", "1e-7", "100"]
    labels, cuts = bins_of(numbers, 4)
    assert len(set(labels)) == 4
    assert bins_of(numbers, cuts) == bins_of(labels, cuts) == (labels, cuts)


def test_equal_frequency_cuts_are_numpys_quantiles_of_the_rows_in_the_table():
    rng = np.random.default_rng(0)
    for _ in range(100):
        numbers, bins = rng.integers(0, 30, rng.integers(1, 40)) / 4, int(rng.integers(2, 8))
        rows = [[str(number), "x"] for number in numbers] + [["999", "?"]] * 9
        expected = np.unique(np.quantile(numbers, np.arange(1, bins) / bins, method="inverted_cdf"))
        assert table_of(["n", "c"], *rows, bins={"n": bins}).encoding.bins["n"] == expected.tolist()


@pytest.mark.parametrize(
    ("numbers", "bins", "message"),
    [
        (["1", "n/a"], [1], "row 2, column 'n': 'n/a' is not a number"),
        (["1", "NaN"], 2, "row 2, column 'n'"),
        (["low", "high"], 2, "row 1, column 'n': 'low' is not a number"),
        (["950", "1,200"], [1], "row 2, column 'n': '1,200' is ambiguous"),
        (["41,5", "1.200"], [1], "row 2, column 'n': '1.200' is ambiguous"),
        (["?"], 2, "holds no number"),
        (["1"], 1, "cannot have 1 bins"),
        (["1"], 2.5, "list of cut points"),
        (["1"], [float("inf")], "finite"),
        (["1"], [], "cut points"),
    ],
)
def test_bad_bins(numbers, bins, message):
    with pytest.raises(InputError, match=message):
        bins_of(numbers, bins)


def test_a_semicolon_file_has_decimal_commas(tmp_path):
    table = problem(read_sheet(saved(tmp_path, "n;c\n1,200;x\n3;y\n")), bins={"n": [2]}).table
    assert [conditions["n"] for conditions, _ in items(table)] == ["(-inf,2]", "(2,inf)"]


@pytest.mark.parametrize(
    ("missing", "rows", "conditions"),
    [
        ("no-item", [1, 2], [{"a": "x"}, {}]),
        ("drop-row", [1], [{"a": "x"}]),
        ("value", [1, 2], [{"a": "x"}, {"a": ""}]),
    ],
)
def test_missing_cells(missing, rows, conditions):
    frame = pd.DataFrame({"a": ["x", None, "x"], "note": [None] * 3, "c": ["p", "q", None]})
    table = problem(frame, missing=missing, missing_values="NA", ignore="note").table
    assert table.row_numbers.tolist() == rows
    assert [found for found, _ in items(table)] == conditions


def test_a_frame_reads_as_its_csv_file(tmp_path):
    source = saved(tmp_path, "n,flag,kind,c\n1,True,u,0\n,False,v,1\n2,True,u,1\n")
    frame = pd.read_csv(source, dtype={"kind": "category"})
    rule = "n=1 & flag=true & kind=u -> c=0"
    assert frame["n"].dtype == float
    assert problem(frame, sensitive=rule).sha256 == problem(read_sheet(source), sensitive=rule).sha256
    assert problem(frame, sensitive="n=1.0 -> c=0").sensitive[0].text == "n=1 -> c=0"


def test_frames_with_unusual_columns():
    frame = pd.DataFrame(
        {0: [1, True, [2]], 1: np.float32([0.1, 0.1, 2]), 2: pd.array([1, None, 3], dtype="Int64")}
    )
    table = problem(frame, class_column=0).table
    assert items(table) == [
        ({"1": "0.1", "2": "1"}, "1"),
        ({"1": "0.1"}, "True"),
        ({"1": "2", "2": "3"}, "[2]"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignore": "alpha"}, "no column for rules"),
        ({"class_column": "c", "drop": ["c"]}, "is the class column"),
        ({"class_column": "alpah"}, "Did you mean 'alpha'"),
        ({"missing_values": ["x"]}, "no complete row"),
        ({"bins": [1]}, "bins must map"),
    ],
)
def test_bad_encodings(settings, message):
    with pytest.raises(InputError, match=message):
        table_of(["alpha", "c"], ["1", "x"], **settings)


def test_too_many_values_names_the_column(monkeypatch):
    monkeypatch.setattr(encoding, "MAX_VALUES", 5)
    with pytest.raises(InputError, match="'id' has 9"):
        table_of(["id", "c"], *([str(at), "x"] for at in range(9)))


def test_hints_and_their_remedies():
    header = ["id", "name", "age", "c"]
    rows = [[str(at), f"n{at * 7}", str(at % 4), ["Yes", "yes"][at % 2]] for at in range(1, 31)]
    hints = "\n".join(table_hints(table_of(header, *rows, bins={"age": [1]})))
    for expected in ("'Yes'", "'name' has 30 values", "keeps the numbers in 'age'"):
        assert expected in hints
    tidy = table_of(header, *([*row[:3], "yes"] for row in rows), bins={"age": [1]}, drop=["id", "name"])
    assert table_hints(tidy, release_bins=True) == []


def test_a_row_of_totals_is_pointed_out():
    (hint,) = table_hints(table_of(["a", "c"], ["x", "1"], ["y", "2"], ["Total", "3"]))
    assert "'Total'" in hint
