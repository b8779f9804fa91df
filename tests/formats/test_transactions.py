"""Forty baskets as the field's tools write them, and files that hold something else. See `transactions/`."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.errors import InputError
from rulehide.cli import main
from rulehide.release.hints import table_hints
from tests.formats.test_layouts import baskets_of, read, release
from tests.formats.tools import saved

FOLDER = Path(__file__).parent / "transactions"
BASKETS = [line.split(",") for line in (FOLDER / "baskets.csv").read_text().splitlines()]
NAMES = ["dark ale", "nappies", "oat milk", "rolls/buns", "tea", "jam", "red apples", "soap"]
SPELLINGS = {
    "names": NAMES,
    "numbers": list("12345678"),
    "capitals": [name.upper() for name in NAMES],
    "words": ["ale", "nappies", "milk", "rolls", "tea", "jam", "apples", "soap"],
}
SHAPES = {
    "baskets.csv": ("baskets", "names"),
    "records.jsonl": ("baskets", "names"),
    "lines.jsonl": ("pairs", "names"),
    "counts.basket": ("baskets", "names"),
    "returns.csv": ("pairs", "capitals"),
    "spmf_interleaved.txt": ("baskets", "names"),
    "spmf_mid_comment.txt": ("baskets", "numbers"),
    "spmf_named.txt": ("baskets", "names"),
    "pivot.csv": ("flags", "capitals"),
    "flags_note.csv": ("flags", "names"),
    "single.csv": ("pairs", "names"),
    "copy.tsv": ("baskets", "names"),
    "joined.csv": ("baskets", "names"),
    "id_spaces.csv": ("baskets", "words"),
    "numbered_lines.txt": ("baskets", "numbers"),
}
RETURNS = "--layout pairs --id InvoiceNo --item Description"


def spelt(spelling):
    names = dict(zip(NAMES, SPELLINGS[spelling], strict=True))
    return [{names[item] for item in basket} for basket in BASKETS]


def initialised(path, *flags, **settings):
    instance = path.with_name(f"{path.name}.toml")
    assert main(["init", str(path), "-o", str(instance), *flags]) == 0
    return rulehide.read_instance(instance, min_support=6, **settings)


def hidden_check(problem):
    return rulehide.evaluate(problem, []).checks[0]


@pytest.mark.parametrize(
    ("name", "flags"), [*((name, []) for name in SHAPES), ("single.csv", ["--no-header"])]
)
def test_init_finds_the_forty_baskets(tmp_path, name, flags):
    layout, spelling = SHAPES[name]
    problem = initialised(Path(shutil.copy(FOLDER / name, tmp_path)), *flags)
    assert (problem.table.encoding.layout, baskets_of(problem.table)) == (layout, spelt(spelling))
    assert len(rulehide.mine(problem)) == 29
    assert len(table_hints(problem.table)) == (name == "returns.csv")


@pytest.mark.parametrize("remove", ["rows", "items"])
@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_is_released_in_its_own_and_hides_the_pair(tmp_path, capsys, name, remove):
    pair, out = set(SPELLINGS[SHAPES[name][1]][:2]), tmp_path / f"out{Path(name).suffix}"
    source = initialised(Path(shutil.copy(FOLDER / name, tmp_path)))
    words = [str(tmp_path / f"{name}.toml"), "--min-support", "15", "--remove", remove, "--json"]
    words += ["--hide", f"{{{', '.join(pair)}}}"]
    capsys.readouterr()
    assert (
        main(
            ["solve", *words, "--no-advice", "--solver", "local-search", "--time-limit", "5", "-o", str(out)]
        )
        == 0
    )
    solution = json.loads(capsys.readouterr().out)
    assert [check["passed"] for check in solution["checks"][:2]] == [True, True]
    assert main(["verify", *words, "--released", str(out)]) == 0
    assert json.loads(capsys.readouterr().out)["cost"] == solution["cost"]
    lost = {one["row"]: set(one["items"]) for one in solution["removed_items"]}
    numbered = zip(source.table.row_numbers.tolist(), baskets_of(source.table), strict=True)
    wanted = [
        basket - lost.get(row, set()) for row, basket in numbered if row not in solution["removed_rows"]
    ]
    received = initialised(out).table
    assert (received.encoding.layout, baskets_of(received)) == (SHAPES[name][0], wanted)
    assert sum(pair <= basket for basket in wanted) < 15


def records(make):
    return "".join(json.dumps(one) + "\n" for at, basket in enumerate(BASKETS) for one in make(at, basket))


def lines(make, top=""):
    return top + "".join(make(at, basket) + "\n" for at, basket in enumerate(BASKETS))


def counts(basket, absent="0"):
    return ",".join(str(len(name) % 4 + 1) if name in basket else absent for name in NAMES)


OTHERS = {
    "part-00000.json": records(lambda at, b: [{"id": at, "items": b, "till": "t1"}]),
    "cart.ndjson": records(lambda at, b: [{"customer": at % 7, "cart": b, "paid": 1.5 * len(b), "day": 1}]),
    "unboxed.jsonl": records(lambda at, b: [{"basket": b if b[1:] else b[0]}]),
    "arrays.jsonl": records(lambda at, b: [b]),
    "json.txt": "\ufeff\r\n" + records(lambda at, b: [{"items": b}]).replace("\n", "\r\n\r\n"),
    "mixed.jsonl": records(lambda at, b: [{"InvoiceNo": at if at % 2 else f"A{at}", "item": i} for i in b]),
    "flags.jsonl": records(lambda at, b: [dict.fromkeys(b, True)]),
    "all_counted.basket": lines(lambda at, b: ", ".join(f"{item} = {at % 3 + 1}" for item in b)),
    "counts.csv": lines(lambda at, b: ",".join(item + "=2" * (at % 2) for item in b)),
    "zeros.basket": lines(lambda at, b: ", ".join([*b, "gin=0", "rum=-1"]), "#shop, May\n"),
    "comments.csv": lines(lambda at, b: "# next week,,\n" * (at == 20) + ",".join(b)),
    "blank_pivot.csv": lines(lambda at, b: f"A{at * at},{counts(b, '')}", f"order_id,{','.join(NAMES)}\n"),
    "customers.csv": lines(lambda at, b: f"{at * at},{counts(b)}", f"CustomerID,{','.join(NAMES)}\n"),
    "margins.csv": lines(lambda at, b: f"{at},{counts(b)},{len(b)}", f"Invoice,{','.join(NAMES)},All\n"),
    "single.tsv": lines(lambda at, b: "\n".join(f"trans{at}\t{item}" for item in b)),
    "titled.csv": lines(lambda at, b: "\n".join(f"{at},{item}" for item in b), "sep=,\nSales in May,\n,\n"),
    "swapped.csv": lines(lambda at, b: "\n".join(f"{item};{at}" for item in b), "Ware;Bon\n"),
    "bars.csv": lines(lambda at, b: f"u{at},{'|'.join(b)}", "user,tags\n"),
    "wide.csv": lines(lambda at, b: f'{at},mon,north,"{", ".join(b)}"', "order_id,day,store,products\n"),
    "copy.csv": lines(lambda at, b: f'{at},"{{{",".join(b)}}}"'),
    "joined.tsv": lines(lambda at, b: f"{at}\t{','.join(b)}"),
    "named_lines.csv": lines(lambda at, b: ",".join([f"T{at:03}", *b])),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OTHERS)
def test_other_files_of_these_kinds_are_read_and_released(tmp_path, name):
    (path := tmp_path / name).write_bytes(OTHERS[name].encode())
    problem = initialised(path, sensitive={"dark ale", "nappies"}, remove="items")
    assert baskets_of(problem.table) == spelt("names")
    items = {row: ["nappies"] for row in problem.supporters({"dark ale", "nappies"}).tolist()}
    rulehide.evaluate(problem, removed_items=items).write_release(out := tmp_path / f"out{path.suffix}")
    wanted = [basket - {"nappies"} if "dark ale" in basket else basket for basket in spelt("names")]
    assert baskets_of(initialised(out).table) == wanted
    assert "gin" not in out.read_text() and "rum" not in out.read_text()


@pytest.mark.parametrize(
    ("name", "flags", "before", "after"),
    [
        ("a.jsonl", "", '{"i": ["2", "é"]}\n{ "i":["2"] }', '{"i": ["é"]}\n{ "i":["2"] }'),
        ("a.jsonl", "", '{"i":["a\\/b","2","\\u00e9"],"n":3}\n', '{"i":["a\\/b","\\u00e9"]}\n'),
        ("a.jsonl", "--id k", '{"i": [1, 2.0, 3], "k": "7"}\r\n', '{"i": [1, 3], "k": "7"}\r\n'),
        ("a.jsonl", "--item i", '{"i":"2;a\\/b;c"}\n', '{"i":"a\\/b;c"}\n'),
        (
            "a.jsonl",
            "--layout flags",
            '{"1":1.0,"2":3.0}\n{"1":0.0,"2":1.0}\n',
            '{"1":1.0,"2":0.0}\n{"1":0.0,"2":1.0}\n',
        ),
        ("a.jsonl", "--layout flags", '{"2": true, "1": true}\n{"2": true}\n', '{"1": true}\n{"2": true}\n'),
        ("a.txt", "", "1\t-1\t2\t-1\t3\t-1\t-2\n1\t-1\t-2\n", "1\t-1\t3\t-1\t-2\n1\t-1\t-2\n"),
        ("a.basket", "", "2=3, a=2, b\n2, b=4\n", "a=2, b\n2, b=4\n"),
        ("a.txt", "", '1 2\n@ITEM=3=a "b\n% c\n 3 1\n#end', '@ITEM=3=a "b\n1\n 3 1\n'),
        ("a.csv", "--id k", "k,i\n1,2 a\n2,a\n", "k,i\n1,a\n2,a\n"),
        ("a.csv", "--id k", "k,i\n1,2,oat milk\n2,milk\n", "k,i\n1,oat milk\n2,milk\n"),
        ("a.csv", "--id k --item i", "k,i\n1,2;oat milk\n2,milk\n", "k,i\n1,oat milk\n2,milk\n"),
    ],
)
def test_item_2_leaves_the_first_line_which_keeps_its_spelling(tmp_path, name, flags, before, after):
    table = read(saved(tmp_path, before, name), f"--layout baskets {flags}").table
    release(table, out := tmp_path / f"out{Path(name).suffix}", items={1: ["2"]})
    assert out.read_bytes().decode() == after


@pytest.mark.parametrize(
    "last",
    [
        '{"k": 7, "i": ["2024-01-01T00:00:00", " b", null]}',
        '{"i": null, "k": 7}',
        '{"k": "x", "i": [1.0, "b"]}',
        '{"k": 7.50, "i": "b", "more": 1}',
        '\n{"k": 99999999999999999999, "i": []}',
    ],
)
def test_pyarrow_and_the_json_module_read_alike(tmp_path, monkeypatch, last):
    path, found = saved(tmp_path, '{"k": 1, "i": ["a", "b"]}\n' + last), []
    for least in (0, 2**20):
        monkeypatch.setattr("rulehide.formats.json_lines.WORTH_PYARROW", least)
        table = read(path, "--layout baskets --id k").table
        found.append((baskets_of(table), table.sheet.column("k").values, table.sheet.origin.starts.tolist()))
    assert found[0] == found[1]


def test_a_table_in_json_lines_has_the_hash_of_its_csv(tmp_path):
    frame = pd.DataFrame(
        {"day": ["2024-01-01T10:00:00", None, "x"], "n": [1, 2, 2], "c": [True, True, False]}
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    problems = [read(tmp_path / name, "", min_confidence=1) for name in ("t.csv", "t.jsonl")]
    assert problems[0].sha256 == problems[1].sha256


@pytest.mark.parametrize(
    "text", ["age=3,sex=1\nage=4\n", "#a #b\n#b @c\n", "Heat (1995),Up (2009)\nUp (2009)\n"]
)
def test_names_with_signs_and_numbers_stay_items(tmp_path, text):
    table = read(saved(tmp_path, text)).table
    assert baskets_of(table) == [set(line.split("," if "," in text else " ")) for line in text.splitlines()]
    assert table_hints(table) == []


def test_a_pivot_tables_first_column_is_its_id_in_a_file_and_in_a_frame():
    frame = pd.read_csv(FOLDER / "pivot.csv")
    for problem in (
        read(FOLDER / "pivot.csv", "--layout flags"),
        rulehide.Problem(frame, layout="flags", min_support=3),
    ):
        assert (problem.table.encoding.id_columns, baskets_of(problem.table)) == (
            ("InvoiceNo",),
            spelt("capitals"),
        )
        assert list(problem.to_frame()) == list(frame)


@pytest.mark.parametrize(("cell", "named"), [("n/a", "'n/a'"), ("-2.0", "If it is a return")])
def test_init_refuses_a_faulty_count_and_does_not_drop_its_item(tmp_path, capsys, cell, named):
    path = saved(tmp_path, (FOLDER / "pivot.csv").read_text().replace("700000,1.0", f"700000,{cell}"))
    assert main(["init", str(path), "-o", str(tmp_path / "i.toml")]) == 2
    assert named in capsys.readouterr().err


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: {"patient_id": range(80), "age": rng.integers(20, 80, 80), **flags_of(rng)},
        lambda rng: {"id": range(80), **flags_of(rng), "party": rng.choice(["d", "r"], 80)},
        lambda rng: {"customer": rng.integers(9, size=80), **flags_of(rng)},
        lambda rng: {
            "id": range(80),
            **{n: np.where(f, rng.random(80), None) for n, f in flags_of(rng).items()},
        },
        lambda rng: {"order_id": range(80), "item": rng.choice(["oat milk", "milk", "green tea"], 80)},
        lambda rng: {"ward": rng.choice(list("abcdef"), 80), "grade": rng.choice(list("uvwxyz"), 80)},
        lambda rng: {"id": range(80), "time": "10:30", "n": rng.integers(5, size=80)},
    ],
)
def test_tables_that_resemble_transactions_stay_tables(tmp_path, make):
    pd.DataFrame(make(np.random.default_rng(0))).to_csv(tmp_path / "t.csv", index=False)
    assert initialised(tmp_path / "t.csv").table.is_table


def flags_of(rng):
    return {name: rng.integers(2, size=80) for name in "abcdefg"}


def test_numbered_lines_without_an_id_get_a_message_that_names_it():
    assert "--id A1" in table_hints(read(FOLDER / "numbered_lines.txt").table)[0]


def test_a_file_in_windows_1250_names_the_encoding_that_was_assumed(tmp_path):
    path = saved(tmp_path, "Łódź,b\nb\n".encode("cp1250"))
    assert "Windows-1252" in (hint := table_hints(read(path).table)[0]) and "--encoding" in hint
    assert baskets_of(read(path, encoding="cp1250").table)[0] == {"Łódź", "b"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("remove", ["rows", "items"])
def test_a_recipient_finds_no_secret_whether_they_keep_returns_or_drop_them(tmp_path, remove):
    settings = {"sensitive": "{DARK ALE, NAPPIES}", "remove": remove, "ignore": ["Quantity"]}
    problem = read(FOLDER / "returns.csv", RETURNS, **settings).replace(min_support=0.2)
    assert (problem.table.rows, problem.table.rows_set_aside) == (40, 10)
    rulehide.solve(problem, solver="local-search", time_limit=5, advice=False).write_release(
        tmp_path / "o.csv"
    )
    sent = pd.read_csv(tmp_path / "o.csv")
    for lines in (sent, sent[sent["Quantity"] > 0]):
        baskets = lines.groupby("InvoiceNo")["Description"].agg(set)
        assert baskets.map({"DARK ALE", "NAPPIES"}.issubset).mean() < 0.2


@pytest.mark.parametrize("unsold", ["-2", "-1.5", '"-1,0"', "\u22122", "(2)", "2-", "0"])
@pytest.mark.parametrize(("name", "flags"), [("Qty", ""), ("Menge", "--drop Menge"), ("n", "--quantity n")])
def test_a_line_with_no_positive_quantity_is_set_aside(tmp_path, unsold, name, flags):
    text = f"k,p,qty_returned,{name}\n1,a,0,1\n1,b,0,{unsold}\n2,a,1,{unsold}\n3,b,0,2\n3,c,0,\n4,c,0,1\n"
    table = read(saved(tmp_path, text), f"--layout pairs --id k --item p {flags}").table
    assert (baskets_of(table), table.row_numbers.tolist()) == ([{"a"}, {"b", "c"}, {"c"}], [1, 3, 4])


def test_returns_in_a_frame_are_set_aside_and_a_release_that_keeps_them_is_rejected():
    frame = pd.read_csv(FOLDER / "returns.csv")
    with pytest.warns(UserWarning, match="15 lines are returns"):
        problem = rulehide.Problem(
            frame, layout="pairs", id_columns="InvoiceNo", item_column="Description", min_support=6
        )
    pd.testing.assert_frame_equal(rulehide.evaluate(problem, []).released, frame[frame["Quantity"] > 0])
    assert not rulehide.evaluate(problem, released=frame).valid


def test_negative_numbers_under_an_unknown_name_get_a_hint(tmp_path):
    path = saved(tmp_path, "k,p,n\n1,a,1\n1,b,1\n2,a,-1\n")
    assert "--quantity" in table_hints(read(path, "--layout pairs --id k --item p").table)[0]


def test_a_stored_problem_still_counts_its_returns_but_cannot_release_them(tmp_path):
    roles = "layout = 'pairs'\nid = 'InvoiceNo'\nitem = 'Description'"
    instance = saved(tmp_path, f"format = 1\n[data]\npath = '{FOLDER / 'returns.csv'}'\n{roles}\n", "i.toml")
    problem = rulehide.read_instance(instance, min_support=6)
    assert (problem.table.rows, problem.sha256[:16]) == (50, "7bc160c559434c3e")
    with pytest.raises(InputError, match="row 15 is a return"):
        rulehide.evaluate(problem, []).write_release(tmp_path / "o.csv")
    assert rulehide.read_instance(instance, min_support=6, quantity="Quantity").table.rows == 40


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("spmf_utility.txt", "utilities"),
        ("utility_tabs.csv", "utilities"),
        ("spmf_sequences.txt", "sequences"),
        ("spmf_uncertain.txt", "probabilities"),
        ("# chess\n1 3 5:9:2 3 4\n2 3 6:6:1 1 4\n", "utilities"),
        ("1[2] 3[4]\n2[1]\n", "utilities"),
        ("1,2 3,4\n2,1 5,1 6,3\n", "utilities"),
        ("1:2 3:4\n2:1\n", "utilities"),
        ("beer(0.5), dark ale(0.9)\nbeer(1.0)\n", "probabilities"),
        ("a\tb:0.5\t0.25\nb:0.75\n", "probabilities"),
        ("1 -1 -2\n" * 300 + "1 -1 2 3 -1 -2\n", "sequences of itemsets, as line 301"),
        ("a b -1 c -1 -2\nb -1 -2\n", "sequences"),
        ("<0> 1 -1 <3> 2 -1 -2\n", "sequences"),
        ("1[1] 2[4] -1 3[10] -1 -2 SUtility:15\n", "sequences"),
        ('{"sequence": [[1, 2], [3]]}\n{"sequence": [[1]]}\n', "sequences"),
        ('{"id": 1, "items": [{"sku": 1}]}\n{"id": 2, "items": []}\n{"id": 3, "items": []}', "records"),
        ('[{"items": ["a"]}, {"items": ["b"]}]', "lines=True"),
        ('{"items": {"0": ["a"], "1": ["b"]}}', "lines=True"),
        ('{\n "items": ["a"]\n}\n', "lines=True"),
        ('{"items": ["a"]}\n\n{"items": ["b"\n', "line 3 is not a whole JSON object"),
        ('Sales\n{"items": ["a"]}\n', "line 1 is not a whole JSON object"),
    ],
)
@pytest.mark.parametrize("command", ["init -o i.toml", "mine --min-support 1 --layout baskets"])
def test_a_file_that_holds_something_else_is_refused_by_name(
    tmp_path, monkeypatch, capsys, text, named, command
):
    monkeypatch.chdir(tmp_path)
    path = FOLDER / text if text.endswith((".txt", ".csv")) else saved(tmp_path, text, "data.txt")
    assert main([*shlex.split(command), str(path)]) == 2
    assert named in capsys.readouterr().err.replace(path.name, "")
    assert not (tmp_path / "i.toml").exists()


def test_utilities_are_named_where_a_table_was_expected():
    with pytest.raises(InputError, match="gives each item utilities"):
        read(FOLDER / "spmf_utility.txt", "", min_confidence=1)


@pytest.mark.parametrize(
    "text", ["1 -1 2 -1 3 -1 -2\n2 -1 -2\n", "1 2 3 -1 -2\n2 -1 -2\n", "1 -1 2 -1 3\n2\n"]
)
def test_one_itemset_or_a_mark_after_every_item_is_a_basket(tmp_path, text):
    assert baskets_of(read(saved(tmp_path, text)).table) == [set("123"), {"2"}]


@pytest.mark.parametrize(
    ("text", "flags", "secret", "piece"),
    [
        ("{'items': ['a', 'b', 'c', 'd']}\n['a', 'b', 'c', 'd'], 2\n", "", "{'b'}", "'d']"),
        ('k,i\n1,"a,b=2"\n2,"a,b"\n', "--id k --item i", "{a, b}", "b=2"),
        ("a,b\nb,a;c\na,c\n", "", "{a, b}", "a;c"),
        ("a,b\na,b(2)\nb\n", "", "{a, b}", "b(2)"),
        ("1,-1,2,-1,-2\n1,-1,-2\n", "", "{1, 2}", "-1"),
        ("k,p\n1,a\n1,\"['a', 'b']\"\n", "--layout pairs --id k --item p", "{a}", "['a', 'b']"),
    ],
)
def test_an_item_like_a_piece_of_syntax_fails_the_check_hidden(tmp_path, text, flags, secret, piece):
    problem = read(saved(tmp_path, text), f"--layout baskets {flags}", sensitive=secret).replace(
        min_support=1
    )
    for check in hidden_check(problem.replace(sensitive=())), hidden_check(problem.replace(min_support=9)):
        assert not check.passed and repr(piece) in check.text and "was read as" in check.text
    assert any(repr(piece) in hint for hint in table_hints(problem.table))


def test_a_pattern_that_is_not_interesting_is_never_called_hidden_already():
    result = rulehide.solve(rulehide.Problem(BASKETS, min_support=19, sensitive={"dark ale", "nappies"}))
    assert not result.checks[0].passed and "already" not in str(result)
    assert result.checks[0].text.endswith(
        "read as 40 transactions, of which the first holds 'dark ale', 'nappies', 'rolls/buns'."
    )
