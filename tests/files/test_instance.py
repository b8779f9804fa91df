import csv
import json
from argparse import ArgumentParser
from fractions import Fraction

import pytest

from rulehide.base.atomic import atomic_path
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli.options import add_problem_arguments, settings_from
from rulehide.files.instance import load_settings, read_instance
from rulehide.files.resolved import write_resolved
from rulehide.files.solution import solution_json
from rulehide.files.spreadsheet import write_csv
from rulehide.files.starter import starter_instance
from rulehide.formats.tables import read_sheet
from rulehide.problem.records import Remedy
from rulehide.problem.result import Result
from rulehide.reports.settings import python_for
from tests.formats.tools import saved

TABLE = "1;x;p;30\n2;y;q;50\n3;x;p;40\n"
INSTANCE = """format = 1
[data]
path = "table.csv"
columns = ["id", "a", "c", "age"]
separator = "semicolon"
drop = "id"
[data.bins]
age = [35]
[mining]
min_support = 2
min_confidence = "50%"
[hiding]
rules = ["a=x -> c=p"]
keep_rules = ["a=y -> c=q"]
keep_rows = [2]
hide_below = 1
hide_by = "either"
[cost.rules]
"a=y -> c=q" = 2.5
"""


@pytest.fixture
def instance(tmp_path):
    saved(tmp_path, TABLE)
    return lambda content=INSTANCE: saved(tmp_path, content, "i.toml")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_keys_reach_the_problem(instance, codec):
    problem = read_instance(instance(INSTANCE.replace("\n", "\r\n").encode(codec)))
    assert (problem.table.classes.name, problem.table.encoding.bins) == ("c", {"age": [35]})
    assert (problem.min_support, problem.min_confidence, problem.keep_rows) == (2, Fraction(1, 2), (2,))
    assert (problem.hide_below, problem.hide_by) == (1, "either")
    assert problem.rule_weights == {problem.keep_rules[0]: Fraction(5, 2)}


LIMITS = """
[[hiding.limits]]
where = "a = X and c=p"
min_share = 0.25
[[hiding.limits]]
each = "id"
max_removed = "50%"
"""
NEW_KEYS = (
    'max_drift = "40%"\ndrift_columns = ["c", "age"]\nhide_longer = true\nhide_confidence_below = 0.4\n'
)


def from_flags(path, *flags):
    parser = ArgumentParser()
    add_problem_arguments(parser)
    return settings_from(parser.parse_args([str(path), *flags])).problem()


def test_keys_flags_and_the_reports_python_state_the_same_problem(instance):
    by_keys = read_instance(instance(INSTANCE.replace("[hiding]\n", "[hiding]\n" + NEW_KEYS) + LIMITS))
    flags = "--max-drift 0.4 --drift-columns age,c --hide-longer --hide-confidence-below 40%"
    limits = ["--limit", "each=id", "max-removed=0.5", "--limit", "where=c=p & a=x", "min_share=25%"]
    assert from_flags(instance(), *flags.split(), *limits).sha256 == by_keys.sha256
    names = {"table": by_keys.table.sheet}
    exec(python_for(by_keys, None).rpartition("\n")[0], names)
    assert names["problem"].sha256 == by_keys.sha256 != read_instance(instance()).sha256


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ignore", "a\nb"], "no column 'b'"),
        (["--keep-rows", "9" * 5000], "ordinary size"),
        (["--keep-rows", "9" * 25], "from 1 to 3"),
        (["--keep-rows", "x" * 5000], "Cannot read"),
        (["--bins", "age=" + "9" * 5000], "ordinary size"),
        (["--min-support", "9" * 5000], "ordinary size"),
        (["--min-support", "0." + "3" * 5000], "200 digits"),
        (["--limit", "each"], "give each key once"),
        (["--limit", "each=a", "max_remove=1"], "Did you mean 'max_removed'"),
    ],
)
def test_bad_flags_name_the_cause(instance, flags, message):
    with pytest.raises(InputError, match=message):
        from_flags(instance(), *flags)


def test_the_resolved_problem_holds_each_limit_and_the_columns_that_it_names(instance, tmp_path):
    write_resolved(read_instance(instance(INSTANCE + LIMITS)), tmp_path / "p.json", Deadline())
    document = json.loads((tmp_path / "p.json").read_text())
    rows = [
        [*r, c, *g]
        for r, c, g in zip(document["rows"], document["classes"], document["group_rows"], strict=True)
    ]
    sizes = [
        sum(all(row[at] == v for at, v in limit["conditions"]) for row in rows)
        for limit in document["limits"]
    ]
    assert sizes == [limit["rows"] for limit in document["limits"]] == [2, 1, 1, 1]
    assert document["limits"][0]["min_share"] == {"numerator": 1, "denominator": 4}


def test_a_remedy_still_suffices_when_typed_back(instance):
    least = Fraction(1, 3)
    remedies = (Remedy("max_drift", least, least), Remedy("max_drift", Fraction(5, 7), None))
    result = Result(
        read_instance(instance()), "infeasible", "completed", None, None, None, {}, {}, remedies=remedies
    )
    proved, open_ended = solution_json(result)["remedies"]
    assert proved["at_least"] == proved["enough"] and Fraction(str(proved["enough"])) >= least
    assert Fraction(str(open_ended["at_least"])) <= Fraction(5, 7) and open_ended["enough"] is None


def test_overrides_win_unless_they_are_none(instance):
    problem = read_instance(instance(), min_support=3, min_confidence=None, bins={"age": 2})
    assert (problem.min_support, problem.min_confidence) == (3, Fraction(1, 2))
    assert problem.table.encoding.bins == {"age": [40]}


def test_a_table_elsewhere_is_found_through_data_dir(instance, tmp_path):
    path = instance(INSTANCE.replace('"table.csv"', "'..\\far\\table.csv'"))
    with pytest.raises(InputError, match="--data-dir"):
        load_settings(path)
    assert load_settings(path, data_dir=tmp_path).files == (path, tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min_support", "min_suport", "Did you mean 'min_support'"),
        ("[mining]", "[minning]", "Did you mean 'mining'"),
        ("hide_below", "max_length", r"belongs in \[mining\]"),
        ("\nrules =", "\nsensitive =", r"'rules' in \[hiding\]"),
        ("format = 1", "format = 3", "reads formats 1 to 2"),
        ("min_support = 2", "min_support = true", "must be a number"),
        ("min_support = 2", "", "--min-support"),
        ("[2]", '["two"]', "list of row numbers"),
        ('"50%"', "90", "Did you mean 0.9"),
        ('"table.csv"', '"C:\\data"', "single quotes"),
        ('path = "table.csv"', "", "names no table"),
        ("format = 1", "format =\u00a01", "no-break spaces"),
        ("[hiding]", "[hiding", "line 12"),
        ("a=x ->", "a=z ->", "no value 'z'"),
    ],
)
def test_bad_instances_name_the_file_and_the_cause(instance, old, new, message):
    with pytest.raises(InputError, match=message) as error:
        read_instance(instance(INSTANCE.replace(old, new)))
    assert "i.toml" in str(error.value)


def test_every_benchmark_instance_loads(shared):
    problems = [read_instance(path) for path in (shared / "bench").glob("*.toml")]
    assert len(problems) == 50
    assert all(problem.sensitive for problem in problems)


def test_the_starter_instance_loads_with_its_suggestions(tmp_path):
    rows = "".join(f"{at};n{at * 7};{at * 3};{at % 2};{'ab'[at % 2]}\n" for at in range(1, 31))
    source = saved(tmp_path, 'No;Name;"the ""age""\n😀";Class;x\n' + rows)
    (tmp_path / "sub").mkdir()
    path = tmp_path / "sub" / "i.toml"
    path.write_text(starter_instance(read_sheet(source, separator=";"), source, path), encoding="utf-8")
    encoding = read_instance(path).table.encoding
    assert (encoding.class_column, encoding.drop) == ("Class", ("No", "Name"))
    assert encoding.bins == {'the "age"\n😀': [30, 60]}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = saved(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_input_is_protected_behind_a_link(tmp_path):
    source = saved(tmp_path, "old")
    (tmp_path / "link").symlink_to(source)
    with pytest.raises(InputError, match="replace an input"), atomic_path(tmp_path / "link", [source]):
        pass


def test_result_cells_stay_text(tmp_path):
    write_csv(tmp_path / "r.csv", ["@a", "b", "c", "d"], [["=1+1", -2, "-0.5", "x\ny"]])
    with (tmp_path / "r.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'@a", "b", "c", "d"], ["'=1+1", "-2", "-0.5", "x\ny"]]
