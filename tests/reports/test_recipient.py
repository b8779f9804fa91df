"""What a recipient can still find is shown."""

import html

import pandas as pd
import pytest

import rulehide
from tests.reports.cases import EVERY_REPORT

GROUPS = {
    ("boss", "wed", "it's high"): 40,
    ("boss", "wed", "low"): 12,
    ("boss", "single", "it's high"): 3,
    ("clerk", "wed", "it's high"): 2,
    ("clerk", "wed", "low"): 6,
    ("clerk", "single", "it's high"): 25,
    ("clerk", "single", "low"): 112,
}
FRAME = pd.DataFrame([row for row, n in GROUPS.items() for _ in range(n)], columns=["job", "home", "net pay"])
SECRET = "job=boss -> net pay=it's high"


def evaluation_without(rows, **settings):
    problem = rulehide.Problem(FRAME, min_support=30, min_confidence=0.6, sensitive=SECRET, **settings)
    return rulehide.evaluate(problem, rows)


def test_every_report_gives_the_lift_the_way_back_and_the_proxies():
    evaluation = evaluation_without([*range(1, 12), 53, 54, 55])
    for text in (html.unescape(show(evaluation)) for show in EVERY_REPORT):
        assert "2.23 → 2.35" in text and "29 rows" in text and "15.5%" in text
        assert "home=wed -> net pay=it's high (overlap 88%)" in text
        assert "survives for the most part" in text and "A proxy can still be mined" in text
    assert evaluation.to_frame()["lift_after"][0] == pytest.approx(29 / 41 / (56 / 186))
