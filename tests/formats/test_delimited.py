import csv
import gzip
import io
import pickle
import random
import subprocess
import sys

import pytest

import rulehide
from rulehide.base.errors import InputError
from rulehide.formats import delimited
from rulehide.formats.tables import read_sheet
from rulehide.release.reading import read_release
from tests.formats.tools import cells, released, saved, write_lines

CLEAN = "name,size,class\ncafé,007,NA\nNone,1.0,True\nnull,,yes\n"
CELLS = [line.split(",") for line in CLEAN.splitlines()]
SAVED = {
    "clean": CLEAN,
    "semicolon": CLEAN.replace(",", ";"),
    "tab": CLEAN.replace(",", "\t"),
    "bar": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + '","'.join(row) + '"\n' for row in CELLS),
    "spaces and quotes": "".join('"' + '", "'.join(row) + '"\n' for row in CELLS),
    "space separated": CLEAN.replace(",,", ',"",').replace(",", "  ").replace("\n", " \n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "mark": "\ufeff" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Survey\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title with a comma": "Survey, 2024\n\n" + CLEAN,
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


WITHOUT_NOTES = {
    **dict.fromkeys(("blank lines", "title", "padded title", "title with a comma"), CLEAN),
    "excel's sep line": SAVED["semicolon"],
}


@pytest.mark.parametrize("name", SAVED)
def test_reads_as_the_clean_file_and_releases_the_same_bytes(tmp_path, name):
    source = saved(tmp_path, SAVED[name])
    wanted = saved(tmp_path, WITHOUT_NOTES.get(name, SAVED[name]), "wanted.csv")
    assert cells(read_sheet(source)) == CELLS
    assert released(source, [0, 1, 2])[0].read_bytes() == wanted.read_bytes()
    assert cells(read_release(*released(source, [0, 2]))) == [CELLS[0], CELLS[1], CELLS[3]]
    assert cells(read_release(*released(source, [0], drop=["size"]))) == [["name", "class"], ["café", "NA"]]


def test_kept_lines_are_untouched(tmp_path):
    lines = ["Title\r\n", "a, b\n", '"x\r\n""y""",  1\n', '"gone\nrow",2\r\n', "\n", 'z ,"3"']
    path, table = released(saved(tmp_path, "".join(lines)), [0, 2])
    assert cells(table.sheet)[1] == ['x\r\n"y"', "1"]
    assert path.read_bytes().decode() == "".join(lines[1:3] + lines[5:])


def test_gzip_in_and_out(tmp_path):
    path, _ = released(saved(tmp_path, gzip.compress(b"a,b\n1,2\n3,4\n"), "t.csv.gz"), [1])
    assert gzip.decompress(path.read_bytes()) == b"a,b\n3,4\n"


def test_decimal_commas_do_not_pass_for_separators(tmp_path):
    sheet = read_sheet(saved(tmp_path, "1,5;2,5\n3,5;4,5\n"), header=False)
    assert cells(sheet) == [["A1", "A2"], ["1,5", "2,5"], ["3,5", "4,5"]]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.arff", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize(
    ("content", "read"),
    [
        ("1,x,p\n2,y,q\n", {"columns": ["A1", "A2", "A3"]}),
        ("1,x,p\n2,y,q\n", {"header": False}),
        ("a1,A2,A3\n1,x,p\n2,y,q\n", {"columns": ["A1", "A2", "A3"]}),
        ("u,v,w\n1,x,p\n2,y,q\n", {"columns": ["A1", "A2", "A3"], "header": True}),
        (",A2,A3\n1,x,p\n2,y,q\n", {}),
        ("1:x:p\n2:y:q\n", {"header": False, "separator": ":"}),
    ],
)
def test_names_given_by_the_user_carry_over_to_the_release(tmp_path, content, read, name):
    source = saved(tmp_path, content)
    assert cells(read_release(*released(source, [1], name, read=read))) == [
        ["A1", "A2", "A3"],
        ["2", "y", "q"],
    ]
    assert cells(read_release(*released(source, [1], name, read=read, drop="A1"))) == [
        ["A2", "A3"],
        ["y", "q"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n\n1,2\n", "line 4: the row has 2 cells, but the table has 3"),
        ("a,b\r\n1,2,3\r\n1,2\r\n", "line 2: the row has 3 cells"),
        ("a,b,c\n1,2,3,4\n5,6,7,8\n", "line 2: the row has 4 cells"),
        ("a,b,c\n\n1,2,3,4\n5,6,7,8\n", "line 3: the row has 4 cells"),
        ('a,b\n"1\n1",2\n3\n', "line 4: the row has 1 cell"),
        ('a,b\n1,"2\n3,4\n', "line 2: a quote is never closed"),
        ('a,b\n"1,2\n"3,4\n', "line 2: a quote is never closed"),
        ("a,b,a\n1,2,3\n", "line 1: the column name 'a' is repeated"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows"),
        (b"a,b\n1,\x00\n", "line 2: this is not text"),
        (b"\x1f\x8b\x08broken", "Cannot read"),
        (b"PK\x03\x04broken", "damaged"),
        pytest.param("a,b\n1," + "x" * 200_000, "more than 131,072 characters", id="long cell"),
        pytest.param("a," * 10_001 + "\n", "more than 10,000 columns", id="wide"),
    ],
)
def test_bad_files_name_the_file_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}|{message}.*table\.csv"):
        read_sheet(saved(tmp_path, content))


def test_a_file_that_unpacks_out_of_all_proportion_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rulehide.formats.text.MAX_OVERPACKED_BYTES", 2**21)
    with pytest.raises(InputError, match="unpacked, is larger"):
        read_sheet(saved(tmp_path, gzip.compress(b"a" * 2**22)))


def test_a_named_encoding_is_used_or_refused(tmp_path):
    source = saved(tmp_path, "a,b\nłódź,1\n".encode("cp1250"))
    assert cells(read_sheet(source, encoding="cp1250"))[1] == ["łódź", "1"]
    assert released(source, [0], read={"encoding": "cp1250"})[0].read_bytes() == source.read_bytes()
    for encoding, message in (("utf-8", "not text in utf-8"), ("klingon", "no encoding")):
        with pytest.raises(InputError, match=message):
            read_sheet(source, encoding=encoding)


def test_a_header_that_looks_like_data_is_pointed_out(tmp_path):
    assert "looks like a row" in read_sheet(saved(tmp_path, "x,3.5,yes\nx,1,no\ny,2,yes\n")).warnings[0]
    assert read_sheet(saved(tmp_path, CLEAN)).warnings == ()


def test_pyarrow_and_the_csv_module_agree(tmp_path, monkeypatch):
    rng = random.Random(0)
    pieces = ["a", "b", "é"] * 12 + [
        "",
        " ",
        '"',
        '"x"',
        ' "y"',
        '"p,q"',
        '"r\ns"',
        "\r",
        "\n",
        ",",
        '""',
        "\ufeff",
    ]

    def outcome(path):
        try:
            sheet = read_sheet(path, separator=",", header=True)
        except InputError as error:
            return str(error)
        return cells(sheet), sheet.origin.starts.tolist(), sheet.origin.ends.tolist()

    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30)
    for _ in range(700):
        rows = (",".join("".join(rng.choices(pieces, k=rng.randint(0, 2))) for _ in "ab") for _ in range(8))
        path = saved(tmp_path, rng.choice(["\n", "\r\n"]).join(["u,v", *rows, ""]))
        monkeypatch.setattr(delimited, "WORTH_PYARROW", 1)
        fast = outcome(path)
        monkeypatch.setattr(delimited, "WORTH_PYARROW", 10**9)
        assert fast == outcome(path), path.read_bytes()


def test_any_written_csv_reads_back(tmp_path):
    rng = random.Random(1)
    for _ in range(200):
        rows = [["u", "v", "w"]] + [
            ["".join(["a", *rng.choices('a ,;|"\n\t', k=rng.randint(0, 2)), "b"]) for _ in "uvw"]
            for _ in range(6)
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=rng.choice(",;|\t")).writerows(rows)
        assert cells(read_sheet(saved(tmp_path, text.getvalue()))) == rows


def test_a_sheet_pickles(tmp_path):
    assert cells(pickle.loads(pickle.dumps(read_sheet(saved(tmp_path, CLEAN))))) == CELLS


def test_reading_and_releasing_text_does_not_import_pandas(tmp_path):
    source = saved(tmp_path, "a,b\n" + "left,right\n" * 60_000)
    script = (
        "import sys, pathlib; from tests.formats.tools import released; "
        "released(pathlib.Path(sys.argv[1]), [0]); print('pyarrow' in sys.modules, 'pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, source], text=True) == "True False\n"


def test_rows_set_aside_do_not_shift_the_release(tmp_path):
    source = saved(tmp_path, "a,c\n1,?\n2,x\n3,y\n4,y\n")
    problem = rulehide.read_instance(source, min_support=1, min_confidence=1)
    write_lines(problem.table, rulehide.evaluate(problem, [3]).kept_positions, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,c\n2,x\n4,y\n"


ROWS = "red,big,yes\nred,big,yes\nblue,big,no\nblue,small,no\n" * 2


@pytest.mark.parametrize(
    "notes",
    ["Region,north\n", "Survey\nRegion,north,\n", "Region,,north\n", "Made,by,us\n,,\n", "a,b\nc,d\n"],
)
def test_notes_above_a_clear_header_are_a_title(tmp_path, notes):
    sheet = read_sheet(saved(tmp_path, f"{notes}colour,size,buy\n{ROWS}"))
    assert (sheet.names, sheet.rows) == (["colour", "size", "buy"], 8)
    assert "taken for a title" in sheet.warnings[0]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (f"Made,by,us\ncolour,size,buy\n{ROWS}", "row 1 looks like a header"),
        (f"colour,size,buy\n{ROWS}colour,size,buy\n{ROWS}", "row 9 equals the header"),
        (f"colour,size,\n{ROWS}", "is called 'A3'"),
        ("a\tb\nc\td\nweight\tclass\n2\tx\n", "weights in 'a' are not used"),
    ],
)
def test_a_doubtful_top_is_pointed_out(tmp_path, content, warning):
    assert warning in read_sheet(saved(tmp_path, content)).warnings[-1]


@pytest.mark.parametrize(
    "content",
    ["a\tb\nd\tc\nc\tm\nx\ty\n", "a,b\nNew York,Los Angeles\n\nx,y\nz,z\n", "a\tb\nd\tc\nc\t\nd\tc\n"],
)
def test_rows_that_resemble_oranges_header_lines_stay_rows(tmp_path, content):
    assert read_sheet(saved(tmp_path, content)).rows == 3


@pytest.mark.parametrize(
    "content", ['"a","b"\n"x",1,2\n"y",3,4\n', "a\tb\nx\t1\t2\ny\t3\t4\n", "a b\n4 1 2\n9 3 4\n"]
)
def test_rs_row_names_are_a_column_that_no_rule_uses(tmp_path, content):
    path, table = released(saved(tmp_path, content), [1])
    assert ([a.name for a in table.attributes], table.encoding.ignore) == (["a"], ("A1",))
    assert cells(read_release(path, table)) == [["a", "b"], ["3", "4"]]
    path, table = released(saved(tmp_path, content), [1], ignore=["A1"])
    assert path.read_text().splitlines() == content.splitlines()[::2]


def test_the_encoding_does_not_depend_on_how_the_text_looks(tmp_path):
    rng = random.Random(0)
    words = ["café", "€5", "ñ", "½", "°C", "“q”", "µg", "±", "ÉÈ", "a", "charset=koi8-r"]
    for _ in range(40):
        rows = [["u", "v"], *(rng.choices(words, k=2) for _ in range(rng.choice([1, 3, 300])))]
        for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16"):
            content = "\n".join(map(",".join, rows)).encode(encoding)
            assert cells(read_sheet(saved(tmp_path, content), separator=",")) == rows
    for content in (b"a,b\n\x81,1\n", b"\xef\xbb\xbfa,b\n\xe9,1\n"):
        with pytest.raises(InputError, match="is not text in"):
            read_sheet(saved(tmp_path, content))


@pytest.mark.parametrize(
    "top", ["d\td\n\n\tc", "\nd\tdiscrete\n \n\tclass", "d\td\n", "x y\tp q\n\tclass", "\t\n\tclass", "d\nm"]
)
def test_oranges_header_lines_as_people_type_them(tmp_path, top):
    sheet = read_sheet(saved(tmp_path, f"a\tb\n{top}\nx\tp\ny\tq\nx\tq\n", "t.tab"))
    assert cells(sheet) == [["a", "b"], ["x", "p"], ["y", "q"], ["x", "q"]]


def test_an_assumed_encoding_is_named(tmp_path):
    text = "drink,c\ncafé,x\nthé,y\n"
    (note,) = read_sheet(saved(tmp_path, text.encode("cp1252"))).warnings
    assert "read as Windows-1252" in note
    assert not read_sheet(saved(tmp_path, text.encode("cp1252")), encoding="cp1252").warnings
    for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        sheet = read_sheet(saved(tmp_path, text.encode(codec)))
        assert (cells(sheet)[1], sheet.warnings) == (["café", "x"], ())


@pytest.mark.parametrize("content", [b"a,c\n\x81,x\n", b"\xef\xbb\xbfa,c\n\xe9,x\n"])
def test_no_other_encoding_is_guessed(tmp_path, content):
    with pytest.raises(InputError, match="is not text in"):
        read_sheet(saved(tmp_path, content))
