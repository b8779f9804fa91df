"""The same twelve baskets, as people save them: reading, releasing, and the traps."""

import gzip
import json
import random
import shlex
import shutil
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rulehide
from rulehide.base.errors import InputError
from rulehide.cli import main
from rulehide.cli.options import add_problem_arguments, settings_from
from rulehide.data.layouts import kept_lines
from rulehide.data.layouts.encoding import encode_transactions
from rulehide.release.contents import Release
from rulehide.release.hints import table_hints
from rulehide.release.reading import read_release
from rulehide.release.writing import write_release
from tests.formats.tools import saved

FOLDER = Path(__file__).parent / "baskets"
CASES = json.loads((FOLDER / "cases.json").read_text())
NAMES = ["whole milk", "rye bread", "butter", "green tea", "baker's yeast", "jam/honey (jar)", "milk"]
NUMBERS = ["123", "4", "1235", "25", "1236", "467", "12", "134", "123", "46", "2357", "12346"]
BASKETS = [[NAMES[int(digit) - 1] for digit in basket] for basket in NUMBERS]
EXTENSIONS = ["csv", "tsv.gz", "arff", "xlsx", "parquet", "jsonl"]


def settings_of(flags):
    words, names = shlex.split(flags), {"--id": "id_columns", "--item": "item_column"}
    settings = {"header": True} if "--header" in words else {}
    settings |= {"header": False} if "--no-header" in words else {}
    words = [word for word in words if word not in ("--header", "--no-header")]
    for flag, value in zip(words[::2], words[1::2], strict=True):
        settings[names.get(flag, flag[2:])] = value.split(",") if flag == "--id" else value
    return settings


def read(path, flags="--layout baskets", **more):
    return rulehide.read_instance(path, min_support=3, **settings_of(flags), **more)


def row_ids(table):
    """Each transaction's cells in the id columns."""
    lines = np.arange(table.sheet.rows)
    if table.number_of_line is not None:
        lines = np.unique(table.number_of_line, return_index=True)[1]
    columns = map(table.sheet.column, table.encoding.id_columns)
    return list(zip(*(column.cells(lines).tolist() for column in columns), strict=True))


def baskets_of(table):
    return [{table.item_text(item) for item in table.holdings.at(at)} for at in table.distinct_of_row]


def pairs_of(table, removed):
    """`removed` maps a row's number to the names of the items that it loses."""
    pairs = sorted((row, table.item_numbers[name]) for row, names in removed.items() for name in names)
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


def release(table, path, rows=(), items=None):
    pairs = pairs_of(table, items or {})
    made = Release(table, kept_lines(table, np.array(rows, int), pairs), "items" if items else "rows", pairs)
    write_release(made, path)
    return made


def read_back(path, table):
    sheet = read_release(path, table)
    ignore = [name for name in table.encoding.ignore if name in sheet.names]
    return encode_transactions(sheet, replace(table.encoding, drop=(), ignore=ignore))


def in_any_order(baskets):
    return sorted(map(sorted, baskets))


@pytest.mark.parametrize("name", CASES["files"])
def test_every_file_holds_the_twelve_baskets(name):
    problem = read(FOLDER / name, CASES["files"][name])
    wanted = NUMBERS if name == "numbers.dat" else BASKETS
    assert in_any_order(baskets_of(problem.table)) == in_any_order(wanted)
    assert table_hints(problem.table) == []
    if name != "pairs_two_keys.csv":
        assert problem.sha256 == rulehide.Problem(list(map(list, wanted)), min_support=3).sha256


@pytest.mark.parametrize("name", CASES["files"])
@pytest.mark.parametrize("remove", ["rows", "items"])
def test_a_release_reads_back_in_every_format_or_is_refused(tmp_path, name, remove):
    table, rng = read(FOLDER / name, CASES["files"][name]).table, random.Random(name)
    before = baskets_of(table)
    rows = [1, 5, 12] if remove == "rows" else []
    items = {n: rng.sample(sorted(b), rng.randrange(len(b))) for n, b in enumerate(before, 1) if not rows}
    wanted = [b - set(items.get(n, ())) for n, b in enumerate(before, 1) if n not in rows]
    has_no_column = table.encoding.layout == "baskets" and table.encoding.item_column is None
    for extension in [Path(name).suffix[1:], *EXTENSIONS]:
        path = tmp_path / f"out.{extension}"
        if has_no_column and extension in ("arff", "xlsx"):
            with pytest.raises(InputError, match="go into text or Parquet"):
                release(table, path, rows, items)
            assert not path.exists()
            continue
        made = release(table, path, rows, items)
        back = read_back(path, table)
        if made.plan.renumbered:
            assert row_ids(back) == [(str(at + 1),) for at in range(len(wanted))]
        if table.encoding.id_columns and not made.plan.renumbered:
            ids = [own for n, own in enumerate(row_ids(table), 1) if n not in rows]
            assert dict(zip(row_ids(back), baskets_of(back), strict=True)) == dict(
                zip(ids, wanted, strict=True)
            )
        else:
            assert baskets_of(back) == wanted, extension


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("plain.csv", "rye bread,butter\n"),
        ("padded.csv", "rye bread,butter,,,\r\n"),
        ("header.csv", "rye bread,butter,,,\n"),
        ("with_id.csv", "R100,rye bread,butter\n"),
        ("untidy.csv", "rye bread, butter\n"),
        ("one_cell.csv", '"rye bread,butter"\n'),
        ("lists.csv", "501,\"['rye bread', 'butter']\"\n"),
        ("numbers.dat", "2 3 \n"),
        ("spmf.txt", "2 3\n"),
        ("pairs.csv", ""),
        ("flags.csv", "0,1,1,0,0,0,0\n"),
        ("flags_pandas.csv", "0,False,True,True,False,False,False,False\n"),
        ("flags.arff", "?,t,t,?,?,?,?\n"),
        ("sparse.arff", "{1 1, 2 1}\n"),
    ],
)
def test_only_the_edited_line_changes_and_it_is_spelt_as_the_others(tmp_path, name, first):
    carried = {"pairs.csv": ["quantity"], "flags_pandas.csv": ["A1"]}.get(name)
    table = read(FOLDER / name, CASES["files"][name], ignore=carried).table
    release(table, tmp_path / name, items={1: ["1" if name == "numbers.dat" else "whole milk"]})
    data, origin = (FOLDER / name).read_bytes(), table.sheet.origin
    top, rows = (
        data[: origin.starts[0]],
        first.encode() + b"".join(map(origin.line, range(1, table.sheet.rows))),
    )
    written = (tmp_path / name).read_bytes()
    if name.endswith(".arff"):  # Its header is written anew.
        top, written = b"", written.partition(b"@data\n")[2]
    assert written == top + rows


@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        ("1 -1 2 -1 3 -1 -2\n4 -1 -2\n", "", "1 -1 3 -1 -2\n4 -1 -2\n"),
        ("1 -1 2\r\n4\r\n", "--separator space", "1\r\n4\r\n"),
        ("2\t1\r4\t2", "", "1\r4\t2"),
        ('"2","a;b","c"\n"d","",""\n', "", '"a;b","c"\n"d",""\n'),
        ("2;x, y;z\nx;;\n", "", "x, y;z\nx;\n"),
        ("1,2.0,3.0\n4,,\n", "", "1,3.0\n4,\n"),
        ("a,2,c\nd,NA,NA\n", "--missing_values NA", "a,c\nd,NA\n"),
        ("[1, 2, 3]\n[4]\n", "", "[1, 3]\n[4]\n"),
        ("n,i,j,day\n2,2,b,mon\n1,b,,tue\n", "--header --drop n --ignore day", None),
        ('k,b\n1,"{2,tea}"\n2,{tea}\n', "--id k --item b", "k,b\n1,{tea}\n2,{tea}\n"),
        ("k,b\n1,['2' 'x y']\n2,['x y']\n", "--id k --item b", "k,b\n1,['x y']\n2,['x y']\n"),
        ("k,b\n1,2|a|b\n2,a\n", "--id k --item b", "k,b\n1,a|b\n2,a\n"),
        ("k,b\n1,2,a\n2,a\n", "--id k --item b", "k,b\n1,a\n2,a\n"),
        ("1,2\nYES,YES\nNO,YES\n", "--layout flags", "1,2\nYES,NO\nNO,YES\n"),
        ("1,2\n3,2\n,\n1,\n1,4\n", "--layout flags", "1,2\n3,\n,\n1,\n1,4\n"),
        (
            '1,2\n"y","y"\nNA,NA\nNA,"y"\n',
            "--layout flags --missing_values NA",
            '1,2\n"y",NA\nNA,NA\nNA,"y"\n',
        ),
    ],
)
def test_item_2_leaves_the_first_line_without_a_trace(tmp_path, before, flags, after):
    table = read(saved(tmp_path, before), f"--layout baskets {flags}").table
    release(table, tmp_path / "out.csv", items={1: ["2"]})
    assert (tmp_path / "out.csv").read_bytes().decode() == (after or "i,day\nb,mon\nb,tue\n")


def write_cells(path, baskets):
    book = openpyxl.Workbook()
    for basket in baskets:
        book.active.append(basket)
    book.save(path)


def test_a_release_that_would_read_back_as_other_baskets_is_not_written(tmp_path, monkeypatch):
    table = read(FOLDER / "plain.csv").table
    monkeypatch.setattr("rulehide.formats.basket_lines._LineEditor.line", lambda *_: b"butter,milk\n")
    with pytest.raises(InputError, match="other transactions"):
        release(table, tmp_path / "out.csv", items={1: ["butter"]})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("plain.csv", "", '--layout baskets|layout="baskets"'),
        ("numbers.dat", "", 'layout="baskets"'),
        ("padded.csv", "", "give their `layout`"),
        ("header.csv", "--layout baskets", "header=True"),
        ("counted.csv", "--layout baskets", "header=True"),
        ("with_id.csv", "--layout baskets", "header=True"),
        ("0,1,2\na,b,\nb,,\n", "--layout baskets", "header=True"),
        (",0,1,2\n0,1,2,\n1,2,,\n", "--layout baskets", "header=True"),
        ("pairs.csv", "--layout pairs", "needs the columns"),
        ("pairs.csv", "--layout baskets --id order --item product", 'layout="pairs"'),
        ("pairs.csv", "--layout flags", "row 1, column 'product' holds 'whole milk'"),
        ("pairs.csv", "--layout pairs --id order --item product --drop order", "cannot be dropped"),
        ("with_id.csv", "--layout baskets --id reciept", "Did you mean 'receipt'"),
        ("k,p\n1,a\n,b\n", "--layout pairs --id k --item p", "row 2 has no 'k'"),
        ("1 2:9:4 5\n3:2:2\n", "--layout baskets", "utilities"),
        (" \n,,\n", "--layout baskets", "is empty"),
        ("k,p", "--layout baskets --id k", "no rows"),
        ("a,b\n0,0\n", "--layout flags", "no item in any"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, text, flags, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text) if "," in text or "\n" in text else FOLDER / text, flags)


def test_doubtful_items_get_a_warning(tmp_path):
    def hints(text, flags="--layout baskets", **more):
        return " ".join(table_hints(read(saved(tmp_path, text), flags, **more).table))

    assert "'Milk' and 'milk'" in hints("Milk,tea\nmilk\n")
    assert "'NA' counts as an item" in hints("a,b\nc,NA\n")
    assert "Transaction 2 has no item" in hints("k,i\n1,a,b\nEnd\n", "--layout baskets --id k")
    assert "--id A1" in hints("".join(f"T{n},a,b\n" for n in range(12)))
    assert "'TID' numbers the rows" in hints(
        "a,TID\n" + "".join(f"1,{n}\n" for n in range(1, 9)), "--layout flags"
    )
    assert "--layout baskets" in hints((FOLDER / "header.csv").read_text(), "", min_confidence=0.5)


@pytest.mark.parametrize("top", ["sep=,\n", "# Till 4\n# May\n", "Sales in May,,\n,,\n"])
def test_a_title_above_the_baskets_is_no_basket(tmp_path, top):
    table = read(saved(tmp_path, top + (FOLDER / "plain.csv").read_text())).table
    assert baskets_of(table) == list(map(set, BASKETS))
    assert "taken for a title" in table_hints(table)[0]
    assert "titles" in release(table, tmp_path / "out.csv").changes[0]
    assert (tmp_path / "out.csv").read_text() == (FOLDER / "plain.csv").read_text()


def test_a_number_is_one_item_however_it_is_typed(tmp_path):
    write_cells(tmp_path / "b.xlsx", [[4103.0, "7"], ["4103", 7]])
    text = saved(tmp_path, gzip.compress(b"4103,7.0\n7,4103\n"), "b.dat.gz")
    problems = [
        read(tmp_path / "b.xlsx"),
        read(text),
        rulehide.Problem([[4103, 7], ["4103", 7.0]], min_support=3),
    ]
    assert [baskets_of(problem.table) for problem in problems] == [[{"4103", "7"}] * 2] * 3


def test_sizes_past_the_limits_are_refused(monkeypatch):
    monkeypatch.setattr("rulehide.data.layouts.encoding.MAX_BASKET", 4)
    with pytest.raises(InputError, match="transaction 12 has more than 4 items"):
        read(FOLDER / "plain.csv")
    monkeypatch.setattr("rulehide.data.layouts.encoding.MAX_ITEMS", 6)
    with pytest.raises(InputError, match="more than 6 different items"):
        read(FOLDER / "plain.csv")


@pytest.mark.parametrize("name", CASES["files"])
def test_init_finds_the_layout(tmp_path, capsys, name):
    shutil.copy(FOLDER / name, tmp_path)
    assert main(["init", str(tmp_path / name), "-o", str(tmp_path / "i.toml")]) == 0
    wanted = read(FOLDER / name, CASES["files"][name])
    assert (
        f'12 transactions of 7 items: the layout is "{wanted.table.encoding.layout}"'
        in capsys.readouterr().out
    )
    assert rulehide.read_instance(tmp_path / "i.toml", min_support=3).sha256 == wanted.sha256


@pytest.mark.parametrize("name", CASES["patterns"])
def test_the_command_reads_each_file_of_patterns(name):
    table, family = CASES["patterns"][name]
    add_problem_arguments(parser := ArgumentParser())
    words = [str(FOLDER / table), *shlex.split(CASES["files"][table]), "--min-support", "3"]
    words += [
        "--hide-file",
        str(FOLDER / "patterns" / name),
        *["--min-confidence", "0.6"] * (family == "rules"),
    ]
    found = [{*rule.body, *rule.head} for rule in settings_from(parser.parse_args(words)).problem().sensitive]
    names = "1234567" if table == "numbers.dat" else NAMES
    assert found == [{names[1], names[2]}, {names[3], names[5]}]


@pytest.mark.filterwarnings("ignore:The check", "ignore:Left out")
@pytest.mark.parametrize("name", CASES["files"])
def test_verify_reads_a_release_in_the_inputs_layout(tmp_path, capsys, name):
    items = ["4", "6"] if name == "numbers.dat" else [NAMES[3], NAMES[5]]
    problem = read(FOLDER / name, CASES["files"][name], sensitive=[set(items)], remove="items")
    answer = rulehide.evaluate(problem, removed_items={int(problem.supporters(set(items))[0]): items[:1]})
    answer.write_release(tmp_path / name)
    words = ["verify", str(FOLDER / name), *shlex.split(CASES["files"][name]), "--min-support", "3", "--json"]
    words += ["--remove", "items", "--hide", f"{{{', '.join(items)}}}", "--released", str(tmp_path / name)]
    assert main(words) == 0
    assert json.loads(capsys.readouterr().out)["removed_items"] == answer.removed_items


def test_the_shop_example_has_its_secret(tmp_path):
    assert main(["example", str(tmp_path), "--shop"]) == 0
    problem = rulehide.read_instance(tmp_path / "shop.toml")
    assert problem.table.rows == 400
    assert len(problem.supporters("{beer, nappies}")) > problem.support_threshold.at(400)
    assert table_hints(problem.table) == []


def test_reconstruction_refuses_transactions_and_other_families_by_name(capsys):
    frame = pd.DataFrame({"a": list("xyxy"), "c": list("pqpq")})
    with pytest.raises(InputError, match='layout = "baskets"'):
        rulehide.reconstruct(rulehide.Problem(BASKETS, min_support=3, sensitive="{butter}"))
    with pytest.raises(InputError, match='layout = "baskets"'):
        rulehide.learn_rules(BASKETS)
    with pytest.raises(InputError, match='patterns = "itemsets"'):
        rulehide.learn_rules(rulehide.Problem(frame, min_support=1, patterns="itemsets"))
    assert main(["reconstruct", str(FOLDER / "flags.csv"), "--layout", "flags", "--hide", "{butter}"]) == 2
    assert 'layout = "flags"' in capsys.readouterr().err
