"""A release depends on the kept rows alone, or a warning says what else it keeps."""

import datetime
import itertools
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.worksheet.table import Table

import rulehide
from rulehide.domain.data import Encoding
from rulehide.domain.encoding import encode
from rulehide.domain.errors import InputError
from rulehide.formats.tables import read_sheet
from rulehide.formats.xlsx_parts import last_other_row
from rulehide.release.hints import table_hints
from rulehide.release.writing import read_release, write_release
from tests.formats.test_release import KEEL, ORANGE, workbook
from tests.formats.tools import cells, released, saved, table_of

CASES = Path(__file__).parent / "cases"
NAMES = ["ward", "dose", "outcome"]
WARDS, DOSES, OUTCOMES = ["heart", "lung", "skin", "rare"], ["1.0", "1.00", "2.50", "7", "1", "2.5"], "zyx"


def as_text(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in [NAMES, *rows]))


def as_arff(path, rows):
    header = "@relation r\n@attribute ward {heart,lung,rare,skin}\n@attribute dose numeric\n"
    lines = "".join(f"{','.join(row)} % from {row[0]}\n" for row in rows)
    path.write_text(f"{header}@attribute outcome string\n@data\n{lines}")


def as_workbook(path, rows):
    """Everything beside the cells tells of every row."""
    book, secret = openpyxl.Workbook(), " ".join(map("".join, rows))
    for row in [NAMES, *([ward, float(dose), outcome] for ward, dose, outcome in rows)]:
        book.active.append(row)
    for ward, dose, _ in book.active.iter_rows(min_row=2):
        dose.number_format = f'0.0 "{ward.value}"'
        ward.comment = openpyxl.comments.Comment(secret, "")
    book.active.append(["Ergebnis", sum(float(row[1]) for row in rows), len(rows)])
    book.active.add_table(Table(displayName="T", ref=f"A1:C{len(rows) + 2}", totalsRowCount=1))
    book.defined_names["all"] = openpyxl.workbook.defined_name.DefinedName("all", attr_text=f'"{secret}"')
    book.properties.title = book.create_sheet("notes")["A1"].value = secret
    book.save(path)


def as_frame(rows):
    frame = pd.DataFrame(rows, columns=NAMES).astype({"dose": float, "outcome": "category"})
    return frame.assign(ward=pd.Categorical(frame["ward"], frame["ward"].unique()))


def as_pandas(path, rows):
    frame = as_frame(rows)
    frame.attrs["rows"] = rows
    frame.to_parquet(path, row_group_size=3)


def as_arrow(path, rows):
    arrays = [pa.array(column).dictionary_encode() for column in zip(*rows, strict=True)]
    fields = [pa.field(name, arrays[0].type, metadata={"rows": str(rows)}) for name in NAMES]
    pq.write_table(pa.table(arrays, pa.schema(fields, {"rows": str(rows)})), path)


SOURCES = {
    "t.csv": as_text,
    "t.arff": as_arff,
    "t.xlsx": as_workbook,
    "t.parquet": as_pandas,
    "t.pq": as_arrow,
}


def twins(seed):
    """Tables with the same kept rows, and those rows' positions. Only the removed rows differ."""
    rng = random.Random(seed)
    kept = [[rng.choice(WARDS[:3]), rng.choice(DOSES[:4]), rng.choice(OUTCOMES[:2])] for _ in range(7)]
    yield kept, range(7)
    yield [["rare", "1", "x"], [*kept[-1]], *kept], range(2, 9)
    at = rng.randrange(8)
    other = [rng.choice(WARDS), rng.choice(DOSES), rng.choice(OUTCOMES)]
    yield [*kept[:at], other, *kept[at:]], np.delete(np.arange(8), at)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("seed", range(3))
def test_tables_that_differ_in_removed_rows_give_the_same_bytes(tmp_path, source, seed):
    found = {}
    for rows, kept in twins(seed):
        SOURCES[source](tmp_path / source, rows)
        sheet = read_sheet(tmp_path / source)
        for name, drop in itertools.product(["csv", "tsv.gz", "arff", "xlsx", "parquet"], [[], ["outcome"]]):
            write_release(encode(sheet, Encoding(drop=drop)), np.array(kept), tmp_path / f"o.{name}")
            data = (tmp_path / f"o.{name}").read_bytes()
            assert found.setdefault((name, *drop), data) == data, name


def test_the_number_of_the_sources_categories_is_not_released(tmp_path):
    found = set()
    for count in (2, 200):
        pd.DataFrame({"a": pd.Categorical(map(str, range(count))), "c": "x"}).to_parquet(
            tmp_path / "t.parquet"
        )
        found.add(released(tmp_path / "t.parquet", [0, 1])[0].read_bytes())
    assert len(found) == 1


def test_a_released_frame_has_the_kept_rows_categories_alone():
    found = []
    for rows, kept in twins(0):
        frame = as_frame(rows)
        frame["grade"] = pd.Categorical(frame["outcome"], list(OUTCOMES), ordered=True)
        frame.index = pd.MultiIndex.from_arrays(
            [frame["ward"], frame["outcome"].astype(str)], names=["w", "o"]
        )
        problem = rulehide.Problem(frame, min_support=1, min_confidence=1)
        found.append(rulehide.evaluate(problem, ~np.isin(np.arange(len(rows)), kept)).released)
        pd.testing.assert_frame_equal(found[-1], found[0])
        assert str(found[-1].index.levels) == str(found[0].index.levels)
        assert list(frame["ward"].cat.categories) == list(dict.fromkeys(row[0] for row in rows))
    assert list(found[1]["grade"].cat.categories) == ["z", "y"]


def warnings_of(source, kept, name=None, read=None, **encoding):
    table = encode(read_sheet(source, **(read or {})), Encoding(**encoding))
    traces = write_release(table, np.array(kept), source.with_name(name or f"out-{source.name}"))
    return "\n".join([*table_hints(table), *traces])


ARFF = "@relation r\n@attribute a {q,p,r}\n@attribute c {x,y}\n@data\nq,x\np,y\nr,x\nq,y\nr,y\n"


@pytest.mark.parametrize(
    ("name", "text", "kept", "warning"),
    [
        ("t.arff", ARFF, [0, 2], "the value 'p' of 'a', which only removed rows had"),
        ("t.arff", ARFF, [1, 2, 3], "values of 'a' in the order of the source's rows"),
        ("t.arff", "%\n% 5 patients\n" + ARFF, [0, 1, 2], "comments ('5 patients')"),
        ("t.arff", ARFF.replace("{x,y}", "{x,y} % 2 and 3"), [0, 1, 2], "comments ('2 and 3')"),
        ("t.dat", KEEL.replace("1,99", "1,30"), [1], "range of 'age' that ends at 30"),
        ("t.tab", ORANGE, [1, 2], "the value 'yes' of 'buy'"),
        ("t.csv", "3 patients\na,b,c\np,q,x\np,r,y\np,q,y\n", [0, 1], "titles ('3 patients')"),
        ("t.csv", "a,c\n\np,x\n\nq,y\n\nq,x\n", [0, 2], "spacing may show where rows went"),
        ("t.csv", "a,,c\np,,x\nq,see me,y\n", [0], "unnamed column 'A2'"),
    ],
)
def test_what_a_format_keeps_is_pointed_out(tmp_path, name, text, kept, warning):
    assert warning in warnings_of(saved(tmp_path, text, name), kept)


def test_a_release_that_keeps_nothing_more_has_no_warning(tmp_path):
    assert warnings_of(saved(tmp_path, ARFF, "t.arff"), [0, 1, 2]) == ""
    assert warnings_of(saved(tmp_path, "% 5 patients\n" + ARFF, "t.arff"), [0, 2], "o.csv") == ""


def test_what_parquet_keeps_is_pointed_out(tmp_path):
    frame = pd.DataFrame({"n": [1, None, 3], "c": "x"}, index=pd.RangeIndex(0, 30, 10, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    found = warnings_of(tmp_path / "t.parquet", [0, 2])
    assert "keeps 'n' as floats" in found
    assert "evenly spaced index 'id'" in found


def test_a_tables_totals_row_is_not_data():
    sheet = read_sheet(CASES / "totals_de.xlsx")
    assert (sheet.rows, cells(sheet)[-1][-1]) == (10, "109")
    assert "totals row of a table (row 12 in the worksheet)" in sheet.warnings[0]


def with_results(path):
    """openpyxl stores no result for a formula."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data.replace(b"<v />", b"<v>42</v>").replace(b"<v></v>", b"<v>42</v>"))
    return path


def test_formulas_over_other_rows_are_left_out_of_titles_and_pointed_out_in_the_table(tmp_path):
    rows = [["Patients", "=COUNTA(A4:A9)"], [], list("abcde"), *[["p", 1, "q", "r", "x"]] * 3]
    source = with_results(workbook(tmp_path, [*rows, ["?", "=MAX(B4:B6)", "q", "r", "x"]]))
    assert "column 'b' has a formula that draws on other rows (row 7 " in warnings_of(source, [0, 1])
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out-t.xlsx").active[1][:2]] == [
        "Patients",
        None,
    ]


@pytest.mark.parametrize(
    ("formula", "row"),
    [
        ("B5/SUM($B$2:$B$9)", 9),
        ("B5*$C$1", 1),
        ("RANK(B5,B:B)", 1_048_576),
        ("SUBTOTAL(109,T[cost])", 1_048_576),
        ('LOG10(B5)+SUM(B5:D5)&"A7"', 0),
        ("VLOOKUP(A5,codes!$A$1:$B$9,2)*T[[#This Row],[cost]]", 0),
    ],
)
def test_the_rows_that_a_formula_draws_on(formula, row):
    assert last_other_row(formula, 5) == row


BODY = [["p", "10", "x"], ["q", "25", "y"], ["p", "31", "x"], ["q", "40", "y"]]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([*BODY, ["Kokku", "106", "x"]], "The last row has the sum of 'n'"),
        ([["Kokku", "106", "x"], *BODY], "Row 1 has the sum of 'n'"),
        ([*BODY, ["", "106", "x"], ["Source", "", "x"]], "Row 5 has the sum of 'n'"),
        ([*BODY * 20, ["", "$2,120", "x"]], "The last row has the sum of 'n'"),
        ([*[*BODY, ["part", "106", "x"]] * 2, ["all", "212", "x"]], "The last row has the sum of 'n'"),
        ([*BODY, ["", "", "4"]], "The last row has the number of rows in 'c'"),
        ([*BODY, ["合計", "", "x"]], "The last row is labelled '合計'"),
        ([*BODY, ["summer", "107", "x"]], None),
        ([*BODY, ["Total", "106", ""]], None),
    ],
)
def test_totals_that_nothing_marks_are_pointed_out(rows, warning):
    hints = table_hints(table_of(["a", "n", "c"], *rows))
    assert [hint.partition(", but")[0] for hint in hints] == [warning] * bool(warning)


def test_strict_open_xml_reads_as_the_usual_kind():
    assert cells(read_sheet(CASES / "strict.xlsx")) == cells(read_sheet(CASES / "order.xlsx"))


def test_east_asian_dates_stay_dates(tmp_path):
    path, table = released(Path(shutil.copy(CASES / "cjk.xlsx", tmp_path)), [0, 1])
    assert cells(table.sheet)[1][-1] == cells(read_release(path, table))[1][-1] == "2024-01-01"
    assert openpyxl.load_workbook(path).active["E2"].value == datetime.datetime(2024, 1, 1)


def test_wekas_single_quotes_are_pointed_out(tmp_path):
    assert "single quotes in \"'dark red'\"" in read_sheet(CASES / "weka_quotes.csv").warnings[0]
    with pytest.raises(InputError, match="Single quotes"):
        read_sheet(saved(tmp_path, "a,c\np,x\nq,y\n'dark, red',x\n"))


@pytest.mark.parametrize("marker", [".", ".a", "NA", "NULL"])
def test_other_tools_missing_cells_are_pointed_out(tmp_path, marker):
    source = saved(tmp_path, (CASES / "sas_dot.csv").read_text().replace(".", marker))
    assert f"'buy' has {marker!r}" in warnings_of(source, [0])
    assert "--missing-values" in warnings_of(source, [0])
    assert warnings_of(source, [0], missing_values=[marker]) == ""


def test_dropping_from_a_table_with_no_header_moves_its_columns(tmp_path):
    source, read = saved(tmp_path, "p,q,x\np,r,y\n"), {"header": False}
    assert "have moved: 'A2' is its column 1, not 2" in warnings_of(source, [0], read=read, drop=["A1"])
    assert warnings_of(source, [0], read=read, drop=["A3"]) == ""
