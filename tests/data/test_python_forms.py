"""Transactions come back in the form in which Python gave them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.errors import InputError
from rulehide.data.layouts import kept_lines
from rulehide.data.layouts.flags import sparse_array
from rulehide.data.python_forms import released_form
from tests.formats.test_layouts import (
    BASKETS,
    NAMES,
    baskets_of,
    pairs_of,
    read_back,
    release,
)


def pairs_frame(baskets):
    return pd.DataFrame([(f"k{n}", item) for n, b in enumerate(baskets) for item in b], columns=["k", "p"])


def flags_frame(baskets, names):
    return pd.DataFrame({name: [name in basket for basket in baskets] for name in names})


LABELS = [f"r{n}" for n in range(12)]


def flags(baskets):
    return flags_frame(baskets, NAMES).set_axis(LABELS[: len(baskets)])


FORMS = {
    "lists": (lambda b: list(map(list, b)), {}),
    "sets": (lambda b: list(map(frozenset, b)), {}),
    "tuples": (lambda b: list(map(tuple, b)), {}),
    "series": (lambda b: pd.Series(b, LABELS[: len(b)], name="sold"), {}),
    "texts": (lambda b: pd.Series(list(map(",".join, b))), {"layout": "baskets"}),
    "column": (
        lambda b: pd.DataFrame({"k": LABELS[: len(b)], "b": b}),
        {"layout": "baskets", "id_columns": "k"},
    ),
    "cells": (
        lambda b: pd.DataFrame([[*basket, *[None] * (5 - len(basket))] for basket in b], dtype=object),
        {"layout": "baskets"},
    ),
    "one-hot": (flags, {"layout": "flags"}),
    "counts": (lambda b: flags(b).astype("uint8").assign(k="x"), {"layout": "flags", "ignore": "k"}),
    "sparse": (lambda b: flags(b).astype(pd.SparseDtype(bool, False)), {"layout": "flags"}),
    "long": (pairs_frame, {"layout": "pairs", "id_columns": "k", "item_column": "p"}),
}


def assert_same(found, wanted):
    if isinstance(wanted, list):
        assert found == wanted
    elif wanted.ndim == 1:
        pd.testing.assert_series_equal(found, wanted)
    else:
        pd.testing.assert_frame_equal(found if "p" not in found else found.reset_index(drop=True), wanted)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_comes_back_as_if_it_never_had_what_went(tmp_path, form):
    make, settings = FORMS[form]
    data = make(BASKETS)
    problem = rulehide.Problem(data, min_support=3, **settings)
    table, removed = problem.table, {1: ["whole milk", "butter"], 3: ["rye bread"]}
    assert problem.sha256 == rulehide.Problem(iter(BASKETS), min_support=3).sha256
    assert_same(problem.to_frame(), data)
    for rows, items in (([11, 12], {}), ([], removed)):
        pairs = pairs_of(table, items)
        left = [
            [i for i in b if i not in items.get(n, ())] for n, b in enumerate(BASKETS, 1) if n not in rows
        ]
        assert_same(released_form(table, kept_lines(table, np.array(rows, int), pairs), pairs), make(left))
        for name in ("out.csv", "out.parquet"):
            release(table, tmp_path / name, rows, items)
            assert baskets_of(read_back(tmp_path / name, table)) == list(map(set, left))
    assert_same(data, make(BASKETS))
    rulehide.write_instance(problem, tmp_path / "i.toml")
    assert rulehide.read_instance(tmp_path / "i.toml").sha256 == problem.sha256


def test_a_wide_sparse_frame_is_never_made_dense():
    rows, dtype = 1_000_000, pd.SparseDtype(bool, False)
    frame = pd.DataFrame(
        {n: sparse_array(np.ones(2, bool), np.array([0, n + 1]), rows, dtype) for n in range(200)}
    )
    tracemalloc.start()
    table = rulehide.Problem(frame, layout="flags", min_support=2).table
    released = released_form(table, np.arange(rows), pairs_of(table, {1: ["7"]}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * 200 / 2
    assert released[7].array.sp_index.indices.tolist() == [8]
    assert released[8].array.sp_index.indices.tolist() == [0, 9]


def test_an_empty_basket_keeps_its_number(tmp_path):
    problem = rulehide.Problem([["a"], [], None, ["a", None]], min_support=1)
    assert problem.supporters("{a}").tolist() == [1, 4]
    with pytest.raises(InputError, match="Release it as Parquet"):
        release(problem.table, tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([["a"], "b"], "Transaction 2 must be a list"),
        ([[True, False]], 'layout="flags"'),
        ({"k": ["a"]}, "must be a pandas DataFrame"),
        ([{"a": 1}], "must be a pandas DataFrame"),
    ],
)
def test_other_forms_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        rulehide.Problem(data, min_support=1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("remove", ["rows", "items"])
def test_what_is_released_scores_as_the_removal_does(form, remove):
    make, settings = FORMS[form]
    problem = rulehide.Problem(
        make(BASKETS), min_support=3, sensitive="{green tea, jam/honey (jar)}", remove=remove, **settings
    )
    removal = {"removed_rows": [10]} if remove == "rows" else {"removed_items": {10: ["green tea"]}}
    answer = rulehide.evaluate(problem, **removal)
    again = rulehide.evaluate(problem, released=answer.released)
    assert answer.valid
    assert (again.valid, again.cost, again.removal.tolist()) == (True, answer.cost, answer.removal.tolist())
    assert len(answer.removed_index) == len(problem.to_frame()) - len(answer.released)
    if not isinstance(answer.released, list):
        assert problem.to_frame().drop(answer.removed_index).index.equals(answer.released.index)
