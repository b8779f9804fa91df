"""What is written is what was verified, or nothing."""

import dataclasses
import datetime
import decimal
import random
import subprocess
import sys
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped
from rulehide.data.origin import ReadOptions
from rulehide.formats import tables, xlsx
from rulehide.formats.tables import read_sheet
from rulehide.release.reading import read_release
from tests.formats.tools import cells, released, saved, table_of, write_lines

EXTENSIONS = ["csv", "arff", "xlsx", "parquet"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_any_cell_is_released_unchanged_or_refused_by_name(tmp_path, extension):
    rng = random.Random(0)
    signs = [*"a1.-e ,\"'\\%{}<&=\t\n\r\x85\u2028\ufeff\uffff\0\x1b\ud800😀", "_x000D_", "_x005F_", "\r\n"]
    outcomes = set()
    for at in range(60):
        text = "a" + "".join(rng.choices(signs, k=2)) + "b"
        table = table_of(["u", "c"], ["gone\0", "x"], ["plain", "x"], [text, "y"])
        path = tmp_path / f"{at}.{extension}"
        try:
            write_lines(table, np.array([1, 2]), path)
        except InputError as error:
            assert "row 3, column 'u'" in str(error)
            assert not set(text).isdisjoint("\0\x1b\uffff\ud800")
            assert not path.exists()
        else:
            assert cells(read_sheet(path))[1:] == [["plain", "x"], [text, "y"]]
            if extension == "xlsx" and "_x005F_" not in text:  # openpyxl deletes those letters
                assert openpyxl.load_workbook(path).active["A3"].value == text
        outcomes.add(path.exists())
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"a,c\n1,x\n3,y\n", "row 2, column 'a' holds '2'.*as '3'"),
        (b"a,c\n1,x\n", "as 1 rows"),
        (b"", "empty"),
    ],
)
def test_a_release_that_reads_back_differently_never_takes_its_name(tmp_path, monkeypatch, fault, message):
    def write(output, origin, file):
        file.write(fault)
        return ReadOptions()

    monkeypatch.setattr(tables, "FORMATS", (dataclasses.replace(tables.DELIMITED, write=write),))
    old = saved(tmp_path, "old", "out.csv")
    with pytest.raises(InputError, match=message):
        write_lines(table_of(["a", "c"], ["1", "x"], ["2", "y"]), np.arange(2), old)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("settings", [{"missing": "value"}, {"missing_values": [""]}])
def test_a_question_mark_that_is_a_value_stays_one_in_arff(tmp_path, settings):
    path, _ = released(saved(tmp_path, "a,c\n?,x\n,y\n"), [0, 1], "out.arff", **settings)
    assert path.read_text().endswith("'?',x\n?,y\n")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_deadline_at_any_step_leaves_no_file(tmp_path, extension):
    class After(Deadline):
        def __init__(self, checks):
            self.checks = checks

        def check(self):
            self.checks -= 1
            if self.checks < 0:
                raise Stopped

    table, path = table_of(["a", "c"], ["1", "x"], ["2", "y"]), tmp_path / f"out.{extension}"
    counter = After(1000)
    write_lines(table, np.arange(2), path, deadline=counter)
    path.unlink()
    assert counter.checks < 995
    for checks in range(1000 - counter.checks):
        with pytest.raises(Stopped):
            write_lines(table, np.arange(2), path, deadline=After(checks))
        assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file-size limit")
def test_a_file_size_limit_is_a_clean_error(tmp_path):
    script = f"""
import resource, sys, numpy, rulehide.formats.xlsx, pyarrow.parquet
from tests.formats.tools import table_of, write_lines
table = table_of(["a", "c"], *([str(at**3), "x"] for at in range(3000)))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
for extension in {[*EXTENSIONS, "csv.gz"]}:
    try:
        write_lines(table, numpy.arange(3000), f"{{sys.argv[1]}}/out.{{extension}}")
    except ValueError as error:
        print(error)
"""
    ran = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True, text=True)
    assert (ran.stdout.count("File too large"), ran.stderr) == (5, "")
    assert not list(tmp_path.iterdir())


def test_python_gets_the_warnings_and_cannot_replace_its_table(tmp_path):
    source = saved(tmp_path, "age,c\n30,x\n50,y\n60,y\n")
    problem = rulehide.read_instance(source, min_support=1, min_confidence=1, bins={"age": [40]})
    evaluation = rulehide.evaluate(problem, [2])
    for release_bins in (False, True):
        with pytest.warns(UserWarning) as issued:
            evaluation.write_release(tmp_path / "out.csv", release_bins=release_bins)
        assert ("keeps the numbers in 'age'" in str(issued[0].message)) != release_bins
    assert (tmp_path / "out.csv").read_text() == 'age,c\n"(-inf,40]",x\n"(40,inf)",y\n'
    with pytest.raises(InputError, match="replace an input"):
        evaluation.write_release(source)


def workbook(tmp_path, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize("epoch", [datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)])
def test_openpyxl_reads_the_same_types_and_formats_from_a_release(tmp_path, epoch):
    moment = datetime.datetime(2024, 2, 1, 3, 4, 5)
    row = [7, True, moment, moment.time(), datetime.timedelta(hours=30), "#N/A", " a & b ", 1e-20, 10**15]

    def change(book):
        book.epoch = epoch
        book.active.title = 'a "b" & c'
        book.active["A2"].number_format = "000"

    source = workbook(tmp_path, [list("abcdefghi"), row, ["secret"] * 9], change)
    path, table = released(source, [0])
    assert cells(table.sheet)[1][:5] == ["007", "True", str(moment), "03:04:05", "1 day, 6:00:00"]
    before, after = (
        [(cell.value, cell.data_type, cell.number_format) for cell in openpyxl.load_workbook(file).active[2]]
        for file in (source, path)
    )
    assert before == after
    assert b"secret" not in zipfile.ZipFile(path).read("xl/sharedStrings.xml")


def test_notes_stay_notes_in_a_release_of_few_rows(tmp_path):
    rows = [["Region", "north"], ["a", "b", "c"], *[["x", "y", "z"]] * 9]
    for source in (workbook(tmp_path, rows), saved(tmp_path, "\n".join(map(",".join, rows)))):
        assert cells(read_release(*released(source, [0]))) == rows[1:3]


def test_plain_rows_read_as_the_xml_parser_reads_them(tmp_path, monkeypatch):
    rng = random.Random(0)
    values = [1, 2.5, -1e-9, True, "é", "7", "a b", datetime.datetime(2024, 2, 1)] * 6
    values += [None, " ", "a<b", "x_x000D_y", "a\nb", '"']
    source = workbook(tmp_path, [["a", "b", "c"], *([*rng.choices(values, k=2), "x"] for _ in range(300))])
    for path in (source, released(source, range(300))[0]):
        monkeypatch.setattr(xlsx, "BLOCK_BYTES", 2**30)
        parsed = cells(read_sheet(path))
        monkeypatch.setattr(xlsx, "BLOCK_BYTES", 200)
        assert cells(read_sheet(path)) == parsed


def test_hidden_rows_and_merged_cells_are_pointed_out(tmp_path):
    def change(book):
        book.active.merge_cells("A1:C1")
        book.active.merge_cells("A3:A4")
        book.active.row_dimensions[4].hidden = True
        book.active.column_dimensions.group("B", "C", hidden=True)

    sheet = read_sheet(workbook(tmp_path, [["Title"], ["a", "b", "c"], [1, 2, 3], [1, 5, 6]], change))
    _, rows, merged = sheet.warnings
    assert "(4 in the worksheet)" in rows
    assert "(A3:A4)" in merged
    assert sheet.hidden == ("b", "c")


def test_parquet_keeps_unusual_types(tmp_path):
    columns = {
        "id": pa.array([uuid.UUID(int=at).bytes for at in range(3)], pa.uuid()),
        "json": pa.array(['{"a": 1}', None, "[]"], pa.json_()),
        "view": pa.array(["x", "y", None], pa.string_view()),
        "half": pa.array(np.float16([0.1, 2, 3])),
        "money": pa.array([decimal.Decimal("1.50")] * 3),
        "none": pa.nulls(3),
        "big": pa.array([2**53 + 1, 5, None]),
        "c": pa.array(["p", "q", "p"]),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    path, table = released(tmp_path / "t.parquet", [0, 1])
    expected = [str(uuid.UUID(int=0)), '{"a": 1}', "x", "0.1", "1.50", "", str(2**53 + 1), "p"]
    assert cells(table.sheet)[1] == expected
    assert pq.read_table(path).equals(pq.read_table(tmp_path / "t.parquet").slice(0, 2))


INDEXES = {
    "range": pd.RangeIndex(10, 16, 2, name="n"),
    "levels": pd.MultiIndex.from_arrays([["s", "s", "t"], [1, 2, 1]], names=["shop", "till"]),
    "periods": pd.period_range("2020", periods=3, freq="Y", name="year"),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_pandas_index_and_dtypes_come_back(tmp_path, index):
    columns = {
        "month": pd.period_range("2024-01", periods=3, freq="M"),
        "span": pd.interval_range(0, 3),
        "when": pd.date_range("2024-01-01", periods=3, tz="Europe/Paris"),
        "big": pd.array([2**53 + 1, 1, None], dtype="Int64"),
        "c": pd.array(["p", "q", "p"], dtype="string"),
    }
    frame = pd.DataFrame(columns).set_index(index)
    frame.to_parquet(tmp_path / "t.parquet")
    path, table = released(tmp_path / "t.parquet", [0, 2], ignore=index.names)
    assert (table.classes.name, table.encoding.ignore) == ("c", tuple(index.names))
    assert cells(table.sheet)[1][:2] == ["2024-01", "(0, 1]"]
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame.iloc[[0, 2]], check_index_type=False)
    path, _ = released(tmp_path / "t.parquet", [0, 2], drop=index.names)
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame.iloc[[0, 2]].reset_index(drop=True))


ORANGE = "id\tbuy\tage\nstring\tno yes\tc\nmeta\tclass\nk\tyes\t1.0\nl\tno\t1\nm\tno\t50\n"


def test_oranges_header_follows_the_columns_into_a_rewritten_release(tmp_path):
    source = saved(tmp_path, ORANGE, "t.tab")
    path, table = released(source, [0, 2], drop="id", bins={"age": [9]}, release_bins=True)
    assert (table.classes.name, table.sheet.column("age").values) == ("buy", ("1", "50"))
    assert path.read_text().splitlines()[:3] == ["buy\tage", "discrete\tdiscrete", "class"]
    assert released(source, [0], "out.csv")[0].read_text() == "id,buy,age\nk,yes,1.0\n"
    rows = [line.split("\t") for line in ORANGE.splitlines()]
    path, table = released(workbook(tmp_path, rows), [0, 2])
    assert cells(read_release(path, table))[1:] == [["k", "yes", "1"], ["m", "no", "50"]]


KEEL = """@relation r
@attribute buy {yes, no}
@attribute age integer[1,99]
@attribute x real [0.0, 1.0]
@inputs age, x
@output buy
@data
yes, 30, 0.5
no, <null>, 0.50
"""


def test_keel_keeps_its_roles_unless_it_is_released_for_weka(tmp_path):
    source = saved(tmp_path, KEEL, "t.dat")
    path, table = released(source, [0, 1], drop="x")
    assert (table.classes.name, cells(table.sheet)[2]) == ("buy", ["no", "?", "0.5"])
    assert "@attribute age integer[30, 30]\n@inputs age\n@outputs buy\n" in path.read_text()
    for_weka = released(source, [0, 1], "out.arff")[0].read_text()
    assert "@attribute age integer\n@attribute x real\n\n@data" in for_weka
