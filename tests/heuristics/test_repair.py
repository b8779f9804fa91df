"""A warm start that breaks a limit is mended, so that a first answer needs no search."""

import numpy as np
import pandas as pd
import pytest

import rulehide
from rulehide.base.deadline import Deadline
from rulehide.formulation.model import Model
from rulehide.heuristics.removal import removal_by
from rulehide.heuristics.repair import repaired
from tests.conftest import ROOT

WIPE = pd.read_csv(ROOT / "tests/release/cases/wipe.csv")
RATE = {"where": "marital=div", "rate_of": "income=low"}


def start_and_repair(**settings):
    secret = "marital=div -> income=low"
    problem = rulehide.Problem(WIPE, min_support="12%", min_confidence=0.8, sensitive=secret, **settings)
    model, rng = Model(problem, Deadline()), np.random.default_rng(0)
    start = removal_by("nlsa", model, rng, Deadline())
    removals = start, repaired(model, start, rng, Deadline())
    return [None if one is None else rulehide.evaluate(problem, model.edit.named(one)) for one in removals]


@pytest.mark.parametrize(
    "limit",
    [
        {**RATE, "min_rate": "40%", "max_rate": "50%"},
        {**RATE, "min_rate": "98%"},
        {"where": "marital=div", "min_share": "17%"},
    ],
)
def test_a_mended_start_is_a_sanitization(limit):
    start, mended = start_and_repair(limits=[limit])
    assert not start.valid and mended.valid


def test_no_start_is_mended_past_the_budget():
    assert start_and_repair(limits=[{**RATE, "max_rate": "50%"}], max_removed=40)[1] is None
