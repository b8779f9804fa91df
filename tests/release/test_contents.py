"""What a release leaves out, and the traces that the check `file` names."""

import datetime
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import rulehide
from rulehide.base.errors import InputError
from rulehide.data.data import Encoding
from rulehide.data.encoding import encode
from rulehide.formats.tables import read_sheet
from rulehide.formats.xlsx_parts import last_other_row
from rulehide.release.contents import plan_for
from rulehide.release.hints import table_hints
from rulehide.release.reading import read_release
from tests.formats.test_layouts import BASKETS, FOLDER, NAMES, read, release
from tests.formats.tools import cells, released, saved, table_of, write_lines
from tests.release.test_writing import KEEL, ORANGE, workbook

CASES = Path(__file__).parent.parent / "formats/cases"
ARFF = "@relation r\n@attribute a {q,p,r}\n@attribute c {x,y}\n@data\nq,x\np,y\nr,x\nq,y\nr,y\n"


def warnings_of(source, kept, name=None, read=None, **encoding):
    table = encode(read_sheet(source, **(read or {})), Encoding(**encoding))
    made = write_lines(table, kept, source.with_name(name or f"out-{source.name}"))
    return "\n".join([*table_hints(table), *made.changes, *(trace.text for trace in made.traces)])


@pytest.mark.parametrize(
    ("name", "text", "kept", "wanted"),
    [
        ("t.arff", ARFF, [0, 2], "a {q,r}\n@attribute c {x}\n\n@data\nq,x\nr,x\n"),
        ("t.arff", "% 5 patients\n" + ARFF.replace("p,y", "p,y % 2 of 5"), [1], "{y}\n\n@data\np,y\n"),
        ("t.dat", KEEL.replace("1,99", "1,30"), [1], "@attribute age integer\n"),
        ("t.tab", ORANGE, [1, 2], "string\tdiscrete\tc\nmeta\tclass\nl\tno\t1\n"),
        ("t.csv", "3 patients\na,b,c\np,q,x\n\np,r,y\n\np,q,y\n", [0, 2], "a,b,c\np,q,x\np,q,y\n"),
        ("t.csv", "a,c\np,x\nq,y\nr,x", [0, 1], "a,c\np,x\nq,y"),
    ],
)
def test_a_header_tells_only_of_the_kept_rows(tmp_path, name, text, kept, wanted):
    written = released(saved(tmp_path, text, name), kept)[0].read_text()
    assert wanted in written and "patients" not in written and "%" not in written


def test_a_sparse_row_keeps_the_value_that_it_implies(tmp_path):
    text = "@relation r\n@attribute n numeric\n@attribute a {z,b,a}\n@attribute c {y,x}\n@data\n"
    source = saved(tmp_path, text + "{0 5}\n{1 a, 2 x}\n{1 b}\n", "t.arff")
    assert cells(read_release(*released(source, [0, 1], drop="n"))) == [["a", "c"], ["z", "y"], ["a", "x"]]
    assert cells(read_release(*released(source, [1], drop="n")))[1:] == [["a", "x"]]


def test_parquets_floats_and_index_do_not_tell_of_a_removed_row(tmp_path):
    frame = pd.DataFrame({"n": [1, None, 3], "c": "x"}, index=pd.RangeIndex(0, 30, 10, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert "Left out: 'id'" in warnings_of(tmp_path / "t.parquet", [0, 2])
    wanted = pd.DataFrame({"n": [1, 3], "c": "x"})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out-t.parquet"), wanted)


NUMBERINGS = {
    "from one": [str(at + 1) for at in range(6)],
    "shuffled": ["12", "10", "14", "11", "13", "15"],
    "with a prefix": [f"INV-2024-{at:04}" for at in range(6)],
    "as floats": [f"{at}.0" for at in range(6)],
    "in tens": [str(10 * at) for at in range(30)],
    "with holes and an outlier": [*(str(at) for at in range(40) if at % 5), "99999"],
    "days": [f"2025-03-{day:02}" for day in range(1, 31)],
}


@pytest.mark.parametrize("numbers", NUMBERINGS.values(), ids=NUMBERINGS)
def test_a_column_that_numbers_the_rows_is_left_out_unless_the_user_insists(numbers):
    rows = [[number, "pq"[at % 2], "xy"[at % 3 > 0]] for at, number in enumerate(numbers)]
    assert list(plan_for(table_of(["n", "a", "c"], *rows), "rows").left_out) == ["n"]
    insisted = plan_for(table_of(["n", "a", "c"], *rows, ignore=["n"]), "rows")
    assert (list(insisted.telling), insisted.left_out) == (["n"], {})


def test_quantities_and_scattered_ids_are_released():
    rows = [
        [str(at * at), f"K{at**3 * 7919 % 100_003}", str(20 + at % 9), str(1000 * at), "xy"[at % 2]]
        for at in range(30)
    ]
    table = table_of(["area", "key", "age", "pay", "c"], *rows, bins={"pay": [9000]})
    assert plan_for(table, "rows") == type(plan_for(table, "rows"))()


def test_a_numbering_that_has_bins_is_released_as_those(tmp_path):
    source = saved(tmp_path, "year,c\n" + "".join(f"{2000 + at},{'xy'[at % 2]}\n" for at in range(6)))
    assert (
        released(source, [0, 5], bins={"year": [2002]})[0].read_text()
        == 'year,c\n"(-inf,2002]",x\n"(2002,inf)",y\n'
    )


def test_a_column_that_is_left_out_takes_nothing_else_with_it(tmp_path):
    lines = ['"no", "name", class\r\n', *(f'{at}, "O\'Hara,\n{at % 2}" , x \r\n' for at in range(5))]
    assert released(saved(tmp_path, "".join(lines)), [0, 3])[0].read_bytes().decode() == (
        '"name", class\r\n"O\'Hara,\n0" , x \r\n"O\'Hara,\n1" , x \r\n'
    )


def till():
    price = dict(zip(NAMES, [1.2, 2.5, 2.1, 3.0, 0.8, 2.9, 1.1], strict=True))
    lines = [
        (f"R{n * n}", item, n % 2, 1 + (n + at) % 2)
        for n, b in enumerate(BASKETS)
        for at, item in enumerate(b)
    ]
    frame = pd.DataFrame(lines, columns=["k", "p", "till", "quantity"])
    frame["price"] = frame["p"].map(price)
    receipts = frame.groupby("k")
    return frame.assign(
        line=receipts.cumcount() + 1,
        pos=10 * receipts.cumcount(),
        n=receipts["p"].transform("size"),
        paid=receipts["price"].transform("sum").map("${:.2f}".format),
        so_far=receipts["price"].cumsum().round(2),
        part=(frame["price"] / receipts["price"].transform("sum")).round(3),
        summary=receipts["p"].transform(" + ".join),
    )


TELLING = ["line", "pos", "n", "paid", "so_far", "part", "summary"]
PAIRS = "--layout pairs --id k --item p"


def test_when_items_go_only_the_id_and_the_items_are_released(tmp_path):
    table = read(saved(tmp_path, till().to_csv()), PAIRS).table
    made = release(table, tmp_path / "out.csv", items={1: ["butter"]})
    assert list(pd.read_csv(tmp_path / "out.csv")) == ["k", "p"] and not made.traces
    assert all(repr(name) in made.changes[0] for name in ("A1", "till", "quantity", "price", *TELLING))


def test_an_ignored_column_is_released_and_fails_the_check_if_it_tells(tmp_path):
    frame = till()
    table = read(saved(tmp_path, frame.to_csv(index=False)), PAIRS, ignore=list(frame)[2:]).table
    made = release(table, tmp_path / "out.csv", items={1: ["butter"]})
    assert list(pd.read_csv(tmp_path / "out.csv")) == list(frame)
    assert [trace.column for trace in made.traces] == TELLING
    assert not release(table, tmp_path / "out.csv", rows=[1]).traces


def test_an_id_that_counts_within_each_till_is_numbered_again(tmp_path):
    lines = "".join(f"{at % 3},{100 + at // 3},{item}\n" for at in range(30) for item in "ab")
    table = read(saved(tmp_path, "till,k,p\n" + lines), "--layout pairs --id till,k --item p").table
    release(table, tmp_path / "out.csv", rows=[2, 9])
    assert pd.read_csv(tmp_path / "out.csv")["k"].unique().tolist() == list(range(1, 29))


def test_a_shape_that_no_file_can_hide_is_a_trace(tmp_path):
    table = read(saved(tmp_path, "1 3\n2 3\n" * 3)).table
    assert "had 2 items" in release(table, tmp_path / "out.csv", items={1: ["3"]}).traces[0].text


def test_padding_goes_with_the_basket_that_needed_it(tmp_path):
    table = read(FOLDER / "padded.csv").table
    for rows, width in (([3], 5), ([12], 4)):
        release(table, tmp_path / "out.csv", rows=rows)
        assert {line.count(",") + 1 for line in (tmp_path / "out.csv").read_text().splitlines()} == {width}


def test_a_tables_totals_row_is_not_data():
    sheet = read_sheet(CASES / "totals_de.xlsx")
    assert (sheet.rows, cells(sheet)[-1][-1]) == (10, "109")
    assert "totals row of a table (row 12 in the worksheet)" in sheet.warnings[0]


def with_results(path, changes=None):
    """openpyxl stores no result for a formula."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            for old, new in (changes or {}).items():
                data = data.replace(old.encode(), new.encode())
            archive.writestr(name, data.replace(b"<v />", b"<v>42</v>").replace(b"<v></v>", b"<v>42</v>"))
    return path


def test_a_row_of_formulas_over_other_rows_is_not_data(tmp_path):
    rows = [["Patients", "=COUNTA(A4:A9)"], [], list("abcde"), *[["p", 1, "q", "r", "x"]] * 4]
    source = with_results(workbook(tmp_path, [*rows, [None, "=MAX(B4:B7)", "q", "r", "x"]]))
    path, table = released(source, range(4))
    assert (table.rows, table.rows_set_aside) == (4, 1)
    assert [row[1] for row in openpyxl.load_workbook(path).active.values] == ["b", 1, 1, 1, 1]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_column_of_formulas_over_other_rows_is_not_data(tmp_path, is_shared):
    """Excel stores a formula that is filled down only once."""
    rows = [["p", at % 2, f"=B{at}/SUM(B$2:B$9)", f"=B{at}*2", "x"] for at in range(2, 10)]
    source = workbook(tmp_path, [["a", "n", "part", "twice", "c"], *rows])
    shared = {f"<f>B{at}/SUM(B$2:B$9)</f>": '<f t="shared" si="0"/>' for at in range(3, 10)}
    shared["<f>B2/"] = '<f t="shared" ref="C2:C9" si="0">B2/'
    path, table = released(with_results(source, shared if is_shared else {}), [0, 1])
    assert [column.name for column in table.attributes] == ["a", "n", "twice"]
    assert read_sheet(path).names == ["a", "n", "twice", "c"]
    assert "'part' has a formula" in warnings_of(source, [0, 1], totals="keep")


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


NORTH, SOUTH = ["North total", "106", "x"], ["South total", "106", "x"]


@pytest.mark.parametrize(
    ("rows", "set_aside", "in_doubt"),
    [
        ([*BODY, ["Total", "106", "x"]], [5], []),
        ([["All wards", "106", "x"], *BODY], [1], []),
        ([*BODY, ["", "106", "x"], ["Source", "", "x"]], [5], []),
        ([*BODY * 20, ["", "$2,120", "x"]], [81], []),
        ([*BODY, ["合計", "", "x"]], [5], []),
        ([*BODY, ["Sum", "106", "x"], ["Mean", "26.5", "x"]], [5, 6], []),
        ([*BODY, NORTH, *BODY, SOUTH, *BODY, NORTH, ["Grand total", "318", "x"]], [5, 10, 15, 16], []),
        ([*BODY, ["Kokku", "106", "x"]], [], [5]),
        ([*BODY, ["Total", "99", "x"]], [], [5]),
        ([*BODY, ["p", "7", "4"]], [], [5]),
        ([*BODY, ["summer", "107", "x"]], [], []),
        ([*BODY, ["average", "33", "x"], ["Total Recall", "12", "y"]], [], []),
        ([*(["p", n, "x"] for n in "1123"), ["q", "7", "y"]], [], []),
        ([*BODY, ["Total", "106", ""]], [], []),  # It has no class, so it is set aside for that.
    ],
)
def test_totals_are_set_aside_or_must_be_settled(tmp_path, rows, set_aside, in_doubt):
    table = table_of(["a", "n", "c"], *rows)
    assert [total.line + 1 for total in table.totals if total.is_set_aside] == set_aside
    assert [total.line + 1 for total in table.totals if not total.is_set_aside] == in_doubt
    assert not set(set_aside) & set(table.row_numbers.tolist())
    if in_doubt:
        with pytest.raises(InputError, match="--totals drop"):
            write_lines(table, [0], tmp_path / "out.csv")
        assert table_of(["a", "n", "c"], *rows, totals="drop").rows == len(rows) - 1
        assert not write_lines(
            table_of(["a", "n", "c"], *rows, totals="keep"), [0], tmp_path / "out.csv"
        ).traces


@pytest.mark.parametrize(
    ("text", "flags", "remove"),
    [
        ("k,p,paid\nr,a,10\nr,b,25\ns,a,10\ns,b,25\nt,a,31\n,Total,101\n", PAIRS, "rows"),
        ("k,p,paid\nr,a,10\nr,b,25\ns,a,10\ns,b,25\nt,a,31\nTotal,,101\n", PAIRS, "items"),
        ("k,a,b\nTotal,3,2\nr,1,1\ns,1,1\nt,1,0\n", "--layout flags --id k", "items"),
        ("k,a,b\nr,1,1\ns,1,1\nt,1,0\nTotal,3,2\n", "--layout flags --id k", "rows"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_totals_among_transactions_are_not_released(tmp_path, text, flags, remove):
    problem = read(saved(tmp_path, text), flags).replace(min_support=2, sensitive="{a, b}", remove=remove)
    assert (problem.table.rows, problem.table.item_names) == (3, ("a", "b"))
    rulehide.solve(problem, advice=False).write_release(tmp_path / "out.csv")
    assert "Total" not in (tmp_path / "out.csv").read_text()
    assert rulehide.evaluate(problem, released=read_release(tmp_path / "out.csv", problem.table)).valid


def test_format_1_keeps_its_totals_as_data_and_its_hash_but_does_not_release_them(tmp_path):
    saved(tmp_path, "a,n,c\n" + "".join(",".join(row) + "\n" for row in [*BODY, ["Total", "106", "x"]]))
    text = 'format = 1\n[data]\npath = "table.csv"\n[mining]\nmin_support = 2\nmin_confidence = 1\n'
    problem = rulehide.read_instance(saved(tmp_path, text, "old.toml"))
    assert problem.table.rows == 5 and problem.sha256 == problem.replace(totals="keep").sha256
    with pytest.raises(InputError, match='totals="drop"'):
        rulehide.evaluate(problem, [1]).write_release(tmp_path / "out.csv")
    assert problem.replace(totals="drop").table.rows == 4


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
