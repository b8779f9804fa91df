import datetime
import itertools
import pickle

import arff
import numpy as np
import openpyxl
import pandas as pd
import pytest

from rulehide.base.errors import InputError
from rulehide.data.encoding import encode
from rulehide.formats.tables import read_sheet
from rulehide.problem.problem import Problem
from rulehide.release.reading import read_release
from rulehide.release.writing import write_sheet
from tests.formats.tools import cells, items, released, saved, sheet_of

EXTENSIONS = ["csv", "tsv", "arff", "xlsx", "parquet"]
CONVERSIONS = list(itertools.product(EXTENSIONS, repeat=2))
AWKWARD = 'the name,n,class\n=1+1,007,a\n"it\'s, ""x""\n{%}\\",1.0,b\n<script>,7,a\né,-2.5,b\n'
ARFF = """% about
@RELATION 'a table'
@attribute\t'the colour' { red, 'dark, blue', '?' } % note
@attribute size numeric
@attribute class {no,yes}
@data
% first
'dark, blue', 007, yes
?,1.0,no % unknown
{1 3}
{0 '?', 1 ?, 2 yes}
"""


def digest(sheet):
    return Problem(sheet, min_support=1, min_confidence=1).sha256


@pytest.mark.parametrize(("first", "second"), CONVERSIONS)
def test_every_conversion_keeps_the_cells_and_the_hash(tmp_path, first, second):
    path, table = released(saved(tmp_path, AWKWARD), [0, 1, 2, 3], f"a.{first}")
    again = pickle.loads(pickle.dumps(read_sheet(released(path, [0, 1, 2, 3], f"b.{second}")[0])))
    assert cells(again) == cells(table.sheet)
    assert digest(again) == digest(table.sheet)


@pytest.mark.parametrize(("first", "second"), CONVERSIONS)
@pytest.mark.parametrize("missing", ["no-item", "value"])
def test_a_release_of_bins_encodes_to_the_same_items(tmp_path, first, second, missing):
    source = saved(tmp_path, "id,age,b,c\n1,30,x,p\n2,,?,q\n3,50,y,p\n4,41,y,q\n")
    path, _ = released(source, [0, 1, 2, 3], f"a.{first}")
    settings = {"drop": ["id"], "bins": {"age": 2}, "missing": missing}
    path, table = released(path, [0, 1, 2], f"b.{second}", release_bins=True, **settings)
    release = read_release(path, table)
    assert [row[0] for row in cells(release)[1::2]] == ["(-inf,41]", "(41,inf)"]
    encoding = type(table.encoding)(**{**vars(table.encoding), "drop": ()})
    assert items(encode(release, encoding)) == items(table)[:3]


def test_arff_with_comments_quotes_and_sparse_rows(tmp_path):
    path, table = released(saved(tmp_path, ARFF, "t.arff"), [0, 3])
    assert [conditions for conditions, _ in items(table)] == [
        {"the colour": "dark, blue", "size": "007"},
        {"size": "1.0"},
        {"the colour": "red", "size": "3"},
        {"the colour": "?"},
    ]
    assert path.read_text() == (
        "@RELATION 'a table'\n\n@attribute 'the colour' {'?','dark, blue'}\n@attribute size numeric\n"
        "@attribute class {yes}\n\n@data\n'dark, blue', 007, yes\n{0 '?', 1 ?, 2 yes}\n"
    )


def test_a_quoted_question_mark_survives_a_rewrite(tmp_path):
    source = saved(tmp_path, ARFF, "t.arff")
    path, _ = released(source, [1, 3], drop="size")
    assert arff.loads(path.read_text())["data"] == [[None, "no"], ["?", "yes"]]
    for name, kept in itertools.product(["o.csv", "o.arff"], ([1], [1, 3])):
        path, table = released(source, kept, name, missing="value")
        assert items(encode(read_release(path, table), table.encoding)) == [items(table)[at] for at in kept]


@pytest.mark.parametrize("name", ["breast-cancer", "credit-g", "soybean", "vote"])
def test_real_arff_files_read_as_liac_arff_reads_them(shared, name):
    path = shared / "data" / "formats" / f"{name}.arff"
    rows = arff.loads(path.read_text())["data"]
    expected = [["?" if v is None else f"{v:g}" if isinstance(v, float) else v for v in row] for row in rows]
    assert cells(read_sheet(path))[1:] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("red,1", "has 2 cells"),
        ("green,1,no", "'green' is not a declared value"),
        ("'red,1,no", "not paired"),
        ("red,1,no,{2}", "weights"),
        ("{7 x}", "index"),
    ],
)
def test_bad_arff_rows_name_their_line(tmp_path, line, message):
    with pytest.raises(InputError, match=f"line 12: .*{message}"):
        read_sheet(saved(tmp_path, ARFF + line, "t.arff"))


def test_a_workbook_keeps_its_types_and_leaves_other_sheets_behind(tmp_path):
    day = datetime.datetime(2024, 2, 1)
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in (
        ["Survey"],
        [],
        ["n", "day", "text"],
        [1, day, "007"],
        [],
        [2.5, day, "=1+1"],
        [3, None, "gone"],
    ):
        sheet.append([None, *row])
    sheet["D6"].data_type = "s"
    book.save(tmp_path / "t.xlsx")
    path, table = released(tmp_path / "t.xlsx", [0, 1])
    assert cells(table.sheet)[:2] == [["n", "day", "text"], ["1", "2024-02-01", "007"]]
    release = openpyxl.load_workbook(path)
    assert release.sheetnames == ["data"]
    assert list(release.active.iter_rows(min_row=2, max_col=3, values_only=True)) == [
        (1, day, "007"),
        (2.5, day, "=1+1"),
    ]
    assert release.active["C3"].data_type == "s"
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_sheet(tmp_path / "t.xlsx", worksheet="dta")


def test_a_formula_with_no_stored_result_is_not_read_as_missing(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [2, "=A3*2"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"B3.*formula"):
        read_sheet(tmp_path / "t.xlsx")


def test_parquet_keeps_its_types_and_no_trace_of_removed_rows(tmp_path):
    frame = pd.DataFrame(
        {"n": [1.0, None, 2.5], "flag": [True, False, True], "c": pd.Categorical(["x", "y", "secret"])},
        index=[5, 9, 2],
    )
    frame.to_parquet(tmp_path / "t.parquet")
    path, table = released(tmp_path / "t.parquet", [0, 1])
    assert cells(table.sheet)[:3] == [["n", "flag", "c"], ["1", "True", "x"], ["", "False", "y"]]
    expected = frame[:2].reset_index(drop=True).assign(c=pd.Categorical(["x", "y"]))
    pd.testing.assert_frame_equal(pd.read_parquet(path), expected)


def test_edited_rows_keep_the_sources_types(tmp_path):
    pd.DataFrame({"n": [1, 2], "c": ["x", "y"]}).to_parquet(tmp_path / "t.parquet")
    edited = sheet_of(["n", "c"], ["2", "x"], ["2", "new"], ["1", "y"])
    write_sheet(edited, tmp_path / "o.parquet", like=read_sheet(tmp_path / "t.parquet"))
    result = pd.read_parquet(tmp_path / "o.parquet")
    assert result.to_dict("list") == {"n": [2, 2, 1], "c": ["x", "new", "y"]}
    assert result["n"].dtype == np.int64


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("table.csv", "replace an input"),
        ("no/out.csv", "does not exist"),
        ("o.xls", "choose"),
        ("o.xlsx", "control"),
    ],
)
def test_a_refused_release_leaves_nothing_behind(tmp_path, name, message):
    source = saved(tmp_path, "a,b\n\x1b,2\n3,4\n")
    with pytest.raises(InputError, match=message):
        released(source, [0], name)
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text() == "a,b\n\x1b,2\n3,4\n"
