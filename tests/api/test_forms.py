"""Data in other libraries' forms, and what Python callers are told."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulehide
from rulehide.experiments import audit, bench
from tests.formats.test_transactions import BASKETS, FOLDER

LINES = pd.read_json(FOLDER / "lines.jsonl", lines=True)
PAIRS = {"layout": "pairs", "id_columns": "order", "item_column": "product"}
FLAGS = pd.crosstab(LINES["order"], LINES["product"]).astype(bool).reset_index(drop=True)
FORMS = {
    "unique": (LINES.groupby("order")["product"].unique(), {}),
    "unique, with a layout": (LINES.groupby("order")["product"].unique(), {"layout": "baskets"}),
    "categories": (LINES.astype({"product": "category"}).groupby("order")["product"].unique(), {}),
    "a frame of arrays": (LINES.groupby("order")["product"].unique().reset_index(), {"layout": "baskets"}),
    "groups": ([group for _, group in LINES.groupby("order")["product"]], {}),
    "polars series": (pl.Series("b", BASKETS), {}),
    "polars lists": (pl.DataFrame({"b": BASKETS}), {"layout": "baskets"}),
    "polars pairs": (pl.from_pandas(LINES), PAIRS),
    "polars categories": (pl.from_pandas(LINES).cast({"product": pl.Categorical}), PAIRS),
    "polars flags": (pl.from_pandas(FLAGS), {"layout": "flags"}),
    "pyarrow array": (pa.array(BASKETS), {}),
    "pyarrow pairs": (pa.table(LINES), PAIRS),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_holds_the_baskets_and_is_released_in_its_own_type(name):
    data, roles = FORMS[name]
    settings = {"min_support": 18, "sensitive": {"dark ale", "nappies"}, "remove": "items"}
    problem = rulehide.Problem(data, **roles, **settings).replace(missing_values=["", "?", "none"])
    assert problem.sha256 == rulehide.Problem(BASKETS, **settings).sha256
    answer = rulehide.evaluate(problem, removed_items={1: ["nappies"]})
    assert answer.valid and type(answer.released) is type(data)
    assert rulehide.evaluate(problem, released=answer.released).removed_items == answer.removed_items


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, lambda cells: pa.table(cells).to_reader()])
def test_an_arrow_table_is_the_same_problem_as_its_text(make):
    cells = {"n": [2**60 + 1, None, 2**60 + 2], "a": ["x", "y", None], "c": ["p", "p", "q"]}
    texts = pd.DataFrame({name: [str(cell or "") for cell in own] for name, own in cells.items()})
    problems = [rulehide.Problem(data, min_support=1, min_confidence=1) for data in (make(cells), texts)]
    assert problems[0].sha256 == problems[1].sha256
    assert pa.table(rulehide.evaluate(problems[0], [2]).released)["n"].to_pylist() == cells["n"][::2]


@pytest.mark.parametrize("baskets", [[[["a", "b"], ["c"]]], [[("a", 0.5), ("b", 0.25)]]])
def test_sequences_and_items_with_numbers_are_refused(baskets):
    with pytest.raises(rulehide.InputError, match="sequences, utilities or probabilities"):
        rulehide.Problem(baskets, min_support=1)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: rulehide.Problem(LINES, layout="pairs", min_support=1), "`id_columns`"),
        (lambda: rulehide.Problem(LINES, layout="flags", min_support=1), "`missing_values`"),
        (lambda: rulehide.Problem(BASKETS, min_support=1, sensitive="{tea} => {jam}"), 'patterns="rules"'),
        (lambda: rulehide.Problem(BASKETS, min_support=1).replace(may_empty=True), 'remove="items"'),
        (lambda: rulehide.mine(BASKETS, min_support=1, predicts="tea"), "`uses`"),
        (
            lambda: rulehide.evaluate(rulehide.Problem(BASKETS, min_support=1), removed_items={1: ["tea"]}),
            "remove=",
        ),
    ],
)
def test_errors_name_arguments_and_not_flags(call, named):
    with pytest.raises(rulehide.InputError, match=named) as error:
        call()
    assert "--" not in str(error.value)


def test_repr_shows_the_cost_as_a_plain_number():
    problem = rulehide.Problem([[1, 2], [1, 2], [3]], min_support=2, sensitive={1, 2}, lost_weight=0.25)
    result, claim = rulehide.solve(problem), rulehide.check_claim(problem, 0.5)
    assert repr(result).startswith("Result(status='optimal', cost=0.5, cost_bound=0.5")
    assert all("cost=0.5" in repr(one) and "Fraction" not in repr(one) for one in (result.evaluation, claim))


def test_bench_takes_problems(tmp_path):
    problem = rulehide.Problem([[1, 2], [1, 2], [3]], min_support=2, sensitive={1, 2})
    found = bench([problem], output=tmp_path / "b.csv", fair_gaps=False)
    assert [(row["instance_sha256"], row["cost"]) for row in found.rows] == [(problem.sha256, 2)]
    assert audit(found.artefact).valid
    with pytest.raises(rulehide.InputError, match="instance files or Problems, and not a int"):
        bench([3], output=tmp_path / "b.csv")


def test_baskets_are_plain_sets_that_a_method_may_change():
    problem = rulehide.Problem([["b", "a"], ["c"], ["a", "b"]], min_support=1)
    problem.baskets()[0].clear()
    first, second, third = problem.baskets()
    assert first == third == {"a", "b"} and second == {"c"} and first is not third
    table = rulehide.Problem(pd.DataFrame({"a": ["1", ""], "c": ["x", "y"]}), min_support=1, min_confidence=1)
    assert table.baskets() == [{"a=1", "c=x"}, {"c=y"}]
