"""Releases that once told what was removed, or could not be written. `cases/` holds the inputs."""

import json
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rulehide
from rulehide.cli import main
from tests.formats.tools import saved

CASES = Path(__file__).parent / "cases"
TILL = "till.csv --layout pairs --id receipt --item product --min-support 10 --hide '{dark ale, nappies}'"


@pytest.fixture
def release(tmp_path, capsys):
    """Solves, and verifies the file. Gives its path, and the solution."""

    def release(line):
        name, *words = shlex.split(line)
        problem, path = [str(CASES / name), *words, "--json"], tmp_path / name
        assert main(["solve", *problem, "--no-advice", "-o", str(path)]) == 0
        solution = json.loads(capsys.readouterr().out)
        assert main(["verify", *problem, "--released", str(path)]) == 0
        verdict = json.loads(capsys.readouterr().out)
        assert (verdict["cost"], verdict["worst_group"]) == (solution["cost"], solution["worst_group"])
        assert check(verdict, "file")["passed"] == check(solution, "file")["passed"]
        return path, solution

    return release


def check(solution, name):
    return next(one for one in solution["checks"] if one["name"] == name)


def cells(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_no_total_or_line_number_is_released_when_items_go(release):
    path, solution = release(f"{TILL} --remove items")
    assert list(pd.read_csv(path)) == ["receipt", "product"]
    said = check(solution, "file")
    assert said["passed"] and all(
        name in said["text"] for name in ("'line'", "running_total", "receipt_total")
    )


@pytest.mark.parametrize("name", ["line", "running_total", "receipt_total"])
def test_a_total_that_the_user_insists_on_fails_the_check(release, name):
    path, solution = release(f"{TILL} --remove items --ignore {name},day")
    assert {name, "day"} < set(pd.read_csv(path))
    assert not check(solution, "file")["passed"] and repr(name) in check(solution, "file")["text"]


def test_receipts_are_numbered_without_holes_when_rows_go(release):
    path, solution = release(f"{TILL} --remove rows")
    released = pd.read_csv(path)
    assert released["receipt"].unique().tolist() == list(range(1, 41 - len(solution["removed_rows"])))
    assert list(released) == list(pd.read_csv(CASES / "till.csv"))


@pytest.mark.parametrize(("remove", "named"), [("rows", "'receipt'"), ("items", "'receipt_total'")])
def test_verify_names_the_traces_in_another_methods_file(release, tmp_path, capsys, remove, named):
    solution, till = release(f"{TILL} --remove {remove}")[1], pd.read_csv(CASES / "till.csv")
    gone = {(5000 + one["row"], item) for one in solution["removed_items"] for item in one["items"]}
    stays = np.array([pair not in gone for pair in zip(till["receipt"], till["product"], strict=True)])
    till[stays & ~(till["receipt"] - 5000).isin(solution["removed_rows"])].to_csv(
        tmp_path / "own.csv", index=False
    )
    words = [*shlex.split(TILL)[1:], "--remove", remove, "--released", str(tmp_path / "own.csv"), "--json"]
    assert main(["verify", str(CASES / "till.csv"), *words]) == 0
    said = check(json.loads(capsys.readouterr().out), "file")
    assert not said["passed"] and named in said["text"]


def test_leading_baskets_of_one_item_are_no_titles(release):
    path, solution = release("first_single.xlsx --layout baskets --no-header --min-support 2 --hide {secret}")
    assert solution["rows"] == 7
    assert sum("secret" in row for row in cells(path)) == 1


@pytest.mark.parametrize("name", ["becomes_title.xlsx", "widest.xlsx"])
def test_the_first_or_the_widest_basket_may_shrink(release, name):
    path, _ = release(f"{name} --layout baskets --min-support 1 --hide '{{beer, nappies}}' --remove items")
    assert len(cells(path)) == len(cells(CASES / name))
    assert not any({"beer", "nappies"} <= set(row) for row in cells(path))


def test_cells_keep_their_types_when_items_move(release):
    path, _ = release("codes.xlsx --layout baskets --id id --min-support 2 --hide '{10, 20}' --remove items")
    assert {type(cell) for row in cells(path) for cell in row} <= {str, type(None)}
    assert cells(path)[3:] == cells(CASES / "codes.xlsx")[3:]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_moved_number_is_typed_like_its_new_column(tmp_path):
    book = openpyxl.Workbook()
    for row in (["10", 20, 30], ["10", 20, 50], ["40", 30, 50]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    settings = {"layout": "baskets", "min_support": 2, "sensitive": ["{10, 20}"], "remove": "items"}
    rulehide.evaluate(rulehide.read_instance(tmp_path / "t.xlsx", **settings), {1: "10"}).write_release(
        tmp_path / "o.xlsx"
    )
    assert cells(tmp_path / "o.xlsx") == [["20", 30, None], ["10", 20, 50], ["40", 30, 50]]


@pytest.mark.parametrize("seed", range(3))
def test_a_moved_item_keeps_its_quotes(tmp_path, seed):
    words = "--layout baskets --id id --min-support 2 --hide '{beer, nappies}' --remove items --no-advice"
    out = tmp_path / "o.arff"
    assert (
        main(["solve", str(CASES / "quoted.arff"), *shlex.split(words), "--seed", str(seed), "-o", str(out)])
        == 0
    )
    words = ",".join(out.read_text().partition("@data\n")[2].split()).split(",")
    assert all(word == "?" or word[0] == word[-1] == "'" for word in words)


def test_init_says_why_each_column_of_a_till_is_released_or_not(tmp_path):
    assert main(["init", str(CASES / "till.csv"), "-o", str(tmp_path / "i.toml")]) == 0
    problem = rulehide.read_instance(tmp_path / "i.toml")
    assert problem.table.named_ignore == ("day", "quantity", "price")
    assert problem.table.encoding.drop == ("line", "running_total", "receipt_total")
    assert '"price",  # follows from' in (tmp_path / "i.toml").read_text()
    assert problem.default_budgets


@pytest.mark.parametrize("name", ["patient_nbr", "PatientNo", "customer", "Account Number", "member_id"])
def test_init_drops_an_id_that_repeats_and_bins_no_code(tmp_path, name):
    rng = np.random.default_rng(0)
    people, weights = rng.integers(10**6, 10**8, 300), rng.integers(10**4, 10**6, 900)
    columns = {"ward_id": rng.integers(20, size=900), name: rng.choice(people, 900), "weight": weights}
    pd.DataFrame(columns | {"class": rng.choice(["x", "y"], 900)}).to_csv(tmp_path / "t.csv", index=False)
    assert main(["init", str(tmp_path / "t.csv"), "-o", str(tmp_path / "i.toml")]) == 0
    encoding = rulehide.read_instance(tmp_path / "i.toml").table.encoding
    assert (encoding.drop, list(encoding.bins)) == ((name,), ["weight"])


def test_init_drops_the_patients_of_the_diabetes_table(shared, tmp_path):
    assert main(["init", str(shared / "data/uci/diabetic_data.csv.gz"), "-o", str(tmp_path / "i.toml")]) == 0
    assert 'drop = ["encounter_id", "patient_nbr"]' in (tmp_path / "i.toml").read_text()


def test_on_adult_no_limit_on_a_rate_is_met_by_emptying_its_group(shared):
    problem = rulehide.read_instance(
        shared / "everyday/default-adult-s01-c50-k2.toml",
        min_confidence="80%",
        sensitive="marital-status=Divorced -> income=<=50K",
        hide_by="confidence",
        hide_confidence_below="78%",
        limits=[{"each": "marital-status", "rate_of": "income=>50K", "max_rate_drift": "5%"}],
    )
    assert rulehide.solve(problem.replace(max_removed=None)).status == "infeasible"
    divorced = problem.to_frame()["marital-status"] == "Divorced"
    assert "has no rate, but a limit says" in rulehide.evaluate(problem, divorced).faults[0]


STAFF = pd.DataFrame(
    {"name": list("ABCDEF"), "age": [20, 30, 41, 50, 63, 70], "a": list("ppppqq"), "c": list("xxxyyy")}
)


@pytest.mark.parametrize("from_file", [False, True])
def test_replace_applies_every_key_of_the_data(tmp_path, from_file):
    settings = {"min_support": 2, "min_confidence": 0.7, "sensitive": "a=p -> c=x"}
    path = saved(tmp_path, STAFF.to_csv(index=False))

    def problem(**more):
        if from_file:
            return rulehide.read_instance(path, **settings, **more)
        return rulehide.Problem(STAFF, **settings, **more)

    changes = [{"drop": ["name"]}, {"ignore": ["name"]}, {"bins": {"age": [45]}}, {"missing_values": ["q"]}]
    for change in (*changes, {"missing": "drop-row", "missing_values": ["q"]}):
        assert problem().replace(**change).sha256 == problem(**change).sha256 != problem().sha256
    assert "name" not in rulehide.solve(problem().replace(drop=["name"]), advice=False).released
    assert problem(drop=["name"]).replace(drop=[]).sha256 == problem().sha256
    assert "name" not in rulehide.Problem(problem().table, drop=["name"], **settings).to_frame()
    for change in ({"separator": ";"}, {"path": "other.csv"}, {"dorp": ["name"]}, {"layout": "flags"}):
        with pytest.raises(rulehide.InputError):
            problem().replace(**change)


def test_replace_cannot_turn_a_cell_of_baskets_into_a_column_unnoticed(tmp_path):
    path = saved(tmp_path, "k,day,i,j\nr,mon,a,b\ns,tue,a,\n")
    problem = rulehide.read_instance(path, layout="baskets", id_columns="k", ignore="day", min_support=1)
    assert list(problem.replace(drop=["day"]).to_frame()) == ["k", "item"]
    with pytest.raises(rulehide.InputError, match="read_instance"):
        problem.replace(drop=["i"])


def baskets():
    return [["a", "b"], ["a", "b"], ["a", "c"], ["b", "c"]]


def spoil_baskets(data):
    for basket in data["items"] if isinstance(data, pd.DataFrame) else data:
        (basket.update if isinstance(basket, set) else basket.extend)(["a", "b"])


def spoil_cells(frame):
    frame.iloc[:, :] = frame.iloc[[0] * len(frame)].to_numpy()


FORMS = {
    "lists": (baskets, {}, spoil_baskets),
    "sets": (lambda: list(map(set, baskets())), {}, spoil_baskets),
    "series": (lambda: pd.Series(baskets()), {}, spoil_baskets),
    "column": (lambda: pd.DataFrame({"items": baskets()}), {"layout": "baskets"}, spoil_baskets),
    "flags": (lambda: pd.DataFrame({"a": [1, 1, 1, 0], "b": [1, 1, 0, 1]}), {"layout": "flags"}, spoil_cells),
    "table": (STAFF.copy, {"min_confidence": 0.7, "sensitive": "a=p -> c=x"}, spoil_cells),
}


@pytest.mark.parametrize(("make", "settings", "spoil"), FORMS.values(), ids=FORMS)
def test_the_release_stays_what_was_verified_whatever_the_caller_changes(make, settings, spoil):
    data = make()
    problem = rulehide.Problem(data, **{"min_support": 2, "sensitive": "{a, b}", **settings})
    result = rulehide.solve(problem, advice=False)
    verified = repr(result.released)
    spoil(data)
    spoil(result.released)
    spoil(problem.to_frame())
    assert repr(result.released) == verified


def test_the_values_of_a_dictionary_of_patterns_are_not_passed_over():
    assert [*rulehide.Problem(baskets(), min_support=2, sensitive={"a, b": 1}).thresholds.values()] == [1]
    with pytest.raises(rulehide.InputError, match="dictionary"):
        rulehide.Problem(baskets(), min_support=2, keep_rules={"a, b": 2})
